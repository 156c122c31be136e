"""The last check before code runs: find its flaws and risks, and ask the user if needed."""

from __future__ import annotations

import os
from collections import ChainMap
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..data.credentials import MARK, redact
from ..data.kinds import is_distributed, remote_database
from ..errors import Stopped
from ..kernel import modules
from ..kernel.writes.files import size_of
from ..kernel.writes.recorder import too_large
from ..kernel.writes.rules import Rules
from ..kernel.writes.target import Target
from ..plan.attempt import Failure, Pause
from ..plan.code_box import box_text
from ..plan.events import EventKind
from ..plan.model import Cell, Option, Question, QuestionKind
from ..source.file_changes import change_in
from ..source.syntax import syntax_error
from ..source.values import parameter_values
from ..source.verdict import Assessment, Risk, RiskKind, Scene
from .config import Config
from .part import RunPart
from .questions import Questions
from .written import Earlier, Written

APPROVE = Option("Approve", recommended=True)
REJECT = Option("Reject")
RUN = Option("Run it")
ALLOW_READS = Option("Allow reads on this connection")
LEAVE_OUT = Option("Go on without it", "Keep the code in the plan, and do not run it this time")
DO_NOT_RUN = Option("Do not run it", recommended=True)
ADVICE = "Do it another way, or leave it out and say so."


@dataclass(frozen=True)
class Permit:
    was_shown: bool = False
    left_out: bool = False
    """The user wants the plan to go on without running it."""
    found: Assessment = field(default_factory=Assessment)
    """What the code was found to do. All of its risks have been agreed to."""


@dataclass(frozen=True)
class Rejection:
    reason: str
    stops: bool
    """The user wants the run to stop, and not the model to try something else."""


def assess_cell(cell: Cell, scene: Scene, parameters: str = "") -> Assessment:
    """The risks of a cell's code, together with those of its checks and its parameters."""
    from ..source.risk import assess  # Here, so that the first request need not wait for it.

    found = assess(cell.code, scene)
    after = replace(scene, earlier=[*scene.earlier, cell.code])
    others = [
        risk for text in (parameters, *cell.checks) if text for risk in assess(text, after).risks
    ]
    return replace(found, risks=[*found.risks, *others])


@dataclass(eq=False)
class RiskGate(RunPart):
    written: Written
    questions: Questions

    def rules(self, permit: Permit, earlier: Earlier, step: str = "", cell: str = "") -> Rules:
        """The rules that the kernel enforces on the writes of admitted code."""
        found, options = permit.found, self.config.options
        agreed = {risk.kind for risk in found.risks}
        foreseen = {Target("file", path): line for path, line in found.unhooked.items()}
        foreseen |= {Target("outside", what): line for what, line in found.outside.items()}
        return Rules(
            self.written.project,
            self.written.ledger,
            step,
            cell,
            {*real_paths(found.writes, self.config), *earlier.places},
            foreseen,
            earlier.rewinds,
            earlier.done,
            earlier.is_unrecorded,
            may_repeat=options.allow_repeats or RiskKind.REPEAT in agreed,
            may_go_uncopied=options.allow_risky or RiskKind.TOO_LARGE in agreed,
        )

    def admit(
        self,
        cell: Cell,
        on_edit: Callable[[str], None],
        earlier: Earlier,
        *,
        pauses: Sequence[Pause] = (),
        parameters: str = "",
        show: bool = False,
        again: str = "",
        error: str = "",
    ) -> Permit | Rejection | Failure:
        """Decide whether a cell runs now, asking the user if needed.

        - `show`: ask even if the code is not risky.
        - `again`: why running it would be a repeat.
        - `error`: how it has just failed.
        - `pauses`: the writes that stopped it on earlier tries.
        - `on_edit`: called with the user's edited text, which it has to put into the cell.
        """
        can_correct = self.config.has_a_box and cell.edited and show
        if flaw := _flaw(cell):
            if not can_correct:
                return flaw
            error = f"{flaw} {flaw.hint}"
        assess = partial(self._assess, cell, parameters, earlier, pauses)
        found = Assessment() if flaw else assess()
        to_ask = [risk for risk in found.risks if not self._is_allowed(risk)]
        if not to_ask and not show:
            return Permit(found=found)
        if to_ask and not self.config.can_ask:
            return self._refuse(to_ask)

        if any(risk.kind == RiskKind.REPEAT for risk in to_ask):
            again = "This code would repeat a write that cannot be undone."
        question = _question(cell, found, bool(to_ask), again, error)
        heard = self.questions.confirm(question)
        if is_edited := heard.code.strip() != question.code.strip():
            on_edit(heard.code)
        if not heard.choice:
            raise Stopped
        if heard.choice == LEAVE_OUT.label:
            return Permit(left_out=True)
        if heard.choice in (REJECT.label, DO_NOT_RUN.label):
            self.display.record(EventKind.REFUSAL, f"The user declined this code. {heard.reason}")
            return Rejection(heard.reason, stops=heard.choice == REJECT.label and not heard.reason)
        if heard.choice == ALLOW_READS.label:
            self.config.session.readable_hosts.update(risk.host for risk in found.risks)
        is_out_of_date = found.diff and not is_edited and assess().diff != found.diff
        show = _flaw(cell) is not None
        if show or is_out_of_date:  # The user may have saved the file while they read.
            return self.admit(
                cell, on_edit, earlier, pauses=pauses, parameters=parameters, show=show, again=again
            )
        return Permit(was_shown=True, found=assess() if is_edited else found)

    def admit_to_explore(self, cell: Cell) -> Permit | Failure:
        """Admit code for `explore`. Risky code is always refused, whatever the options."""
        if flaw := _flaw(cell):
            return flaw
        found = self._assess(cell, "", Earlier(), ())
        if not found.risks:
            return Permit(found=found)
        reasons = " ".join(redact(risk.reason) for risk in found.risks)
        kinds = ", ".join(dict.fromkeys(risk.kind for risk in found.risks))
        hint = f"({kinds}) explore runs no risky code. Leave that part out, or make it a step."
        return Failure("Refused as risky", reasons, hint=hint)

    def other_effects(self, cell: Cell) -> list[str]:
        """The cell's effects beyond variables, files and tables, such as a command or install."""
        risks = self._read(cell, "", []).risks
        unseen = [RiskKind.SHELL, RiskKind.INSTALL, RiskKind.DYNAMIC]
        if not any(write.kind == "outside" for write in cell.writes):
            unseen.append(RiskKind.NETWORK)
        return [risk.reason.rstrip(".") for risk in risks if risk.kind in unseen]

    def _is_allowed(self, risk: Risk) -> bool:
        options = self.config.options
        return options.allow_repeats if risk.kind == RiskKind.REPEAT else options.allow_risky

    def _assess(
        self, cell: Cell, parameters: str, earlier: Earlier, pauses: Sequence[Pause]
    ) -> Assessment:
        """The risks in the source, and those that come of what the files and tables hold now."""
        own = [os.path.realpath(self.config.folder / name) for name in self.plan.own_files]
        found = self._read(cell, parameters, [*own, *earlier.places])
        paths = real_paths(found.writes, self.config)
        if changed := self.written.changed_by_others(set(paths) - set(earlier.places)):
            found = self._read(cell, parameters, {*own, *earlier.places} - set(changed))
        risks = []
        if earlier.is_same_code or found.outside or any(p.is_repeat for p in pauses):
            risks += [Risk(RiskKind.REPEAT, sentence) for sentence in earlier.done.values()]
        if earlier.is_unrecorded:
            risks += [Risk(RiskKind.REPEAT, f"Perhaps done already: {x}.") for x in found.outside]
        for name, path in zip(found.writes, paths, strict=True):
            if (size := size_of(path)) > self.config.workspace.writes.storages.shelf.largest:
                risks.append(Risk(RiskKind.TOO_LARGE, too_large(name, size)))
        for pause in pauses:
            risks.append(
                Risk(RiskKind.REPEAT if pause.is_repeat else RiskKind.TOO_LARGE, pause.reason)
            )
        return replace(found, risks=[*risks, *found.risks])

    def _read(self, cell: Cell, parameters: str, own_files: Collection[str]) -> Assessment:
        config = self.config

        def see(namespace: dict[str, Any]) -> Assessment:
            scene = Scene(
                config.working_folder,
                self.written.project.root,
                # Not a copy, which would keep replaced variables alive for as long as the scene.
                ChainMap(parameter_values(parameters), namespace),
                own_files,
                config.session.readable_hosts,
                remote_database,
                is_distributed,
                config.workspace.history.sources(),
                lambda file: bool(modules.loaded_from(os.path.realpath(file))),
            )
            return assess_cell(cell, scene, parameters)

        return config.workspace.look(see, self.stop)

    def _refuse(self, risks: list[Risk]) -> Failure:
        if repeats := [risk.reason for risk in risks if risk.kind == RiskKind.REPEAT]:
            raise Stopped(
                f"{' '.join(repeats)} That cannot be undone, so the code did not run again. To "
                "repeat it, add --allow-repeats."
            )
        reasons = [redact(risk.reason) for risk in risks]
        kinds = ", ".join(dict.fromkeys(risk.kind for risk in risks))
        first = reasons[0].rstrip(".")
        self.display.notice(f"Risky code was refused ({first}). To allow it, add --allow-risky.")
        # A reason can quote a path or a host from the data, so it is no part of the hint.
        failure = Failure("Refused as risky", " ".join(reasons), hint=f"({kinds}) {ADVICE}")
        self.display.record(EventKind.REFUSAL, f"{str(failure).rstrip('.')}. {failure.hint}")
        return failure


def real_paths(names: Collection[str], config: Config) -> list[str]:
    """Where the paths in a step's code lead."""
    return [os.path.realpath(config.working_folder / name) for name in names]


def _question(cell: Cell, found: Assessment, is_risky: bool, again: str, error: str) -> Question:
    text, options = "Run this code?", [APPROVE, REJECT]
    if is_risky:
        text = f"{again} Run it again?" if again else "This code is risky. Run it?"
        options = [RUN]
        if all(risk.kind == RiskKind.DATABASE_READ and risk.host for risk in found.risks):
            options.append(ALLOW_READS)
        if again:
            options.append(LEAVE_OUT)
        options.append(DO_NOT_RUN)
    reasons = tuple(redact(risk.reason) for risk in found.risks)
    code, diff = box_text([cell]), redact(found.diff)
    question = Question(text, (*options,), QuestionKind.CODE, code, reasons, diff)
    if (change := change_in(cell.code)) and diff and not (again or error or cell.checks):
        text = f"{'Change' if change.old else 'Write'} {change.path}?"
        return replace(question, text=text, diff_says_all=True)
    return replace(question, error=redact(error))


def _flaw(cell: Cell) -> Failure | None:
    texts = [cell.code, *cell.checks]
    if any(MARK in redact(text) for text in texts):
        advice = f"The code holds a credential or {MARK}. Read secrets from os.environ."
        return Failure("Refused", hint=advice)
    for text in texts:
        if error := syntax_error(text):
            return Failure("SyntaxError", error, hint="Nothing ran.")
    return None
