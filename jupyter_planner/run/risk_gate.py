"""The last look at code before it runs: its flaws, its risks, and the user's yes where needed."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..data.credentials import MARK, redact
from ..data.files import project_root
from ..data.kinds import is_distributed, remote_database
from ..errors import Stopped
from ..plan.attempt import Failure
from ..plan.code_box import box_text
from ..plan.events import EventKind
from ..plan.model import Cell, Option, Question, QuestionKind
from ..source.parameters import parameter_lines
from ..source.syntax import syntax_error
from ..source.verdict import Assessment, RiskKind, Scene
from .part import RunPart
from .questions import Questions

APPROVE = Option("Approve", recommended=True)
REJECT = Option("Reject")
RUN = Option("Run it")
ALLOW_READS = Option("Allow reads on this connection")
LEAVE_OUT = Option("Go on without it", "Keep the code in the plan, and do not run it this time")
DO_NOT_RUN = Option("Do not run it", recommended=True)
ADVICE = "Do it another way, or skip it."


@dataclass(frozen=True)
class Permit:
    is_risky: bool = False
    new_files: list[Path] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    """Globs for further files that it may make."""
    was_shown: bool = False
    left_out: bool = False
    """The user wants the plan to go on without running it."""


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
    questions: Questions

    def admit(
        self,
        cell: Cell,
        on_edit: Callable[[str], None],
        *,
        parameters: str = "",
        show: bool = False,
        again: str = "",
        error: str = "",
    ) -> Permit | Rejection | Failure:
        """Decide whether a cell runs now.

        `show` asks even if it is not risky, `again` says why running it would be a repeat, and
        `error` is how it has just failed. `on_edit` has to put the text of the box into the cell.
        """
        can_correct = self.config.has_a_box and cell.edited and show
        if flaw := _flaw(cell):
            if not can_correct:
                return flaw
            error = f"{flaw} {flaw.hint}"
        found = Assessment() if flaw else self._assess(cell, parameters)
        is_risky = bool(found.risks) and not self.config.options.allow_risky
        if not is_risky and not show:
            return self._permit(found)
        if is_risky and not self.config.can_ask:
            return self._refuse(found)

        question = _question(cell, found, is_risky, again, error)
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
        if _flaw(cell):
            return self.admit(cell, on_edit, parameters=parameters, show=True, again=again)
        found = self._assess(cell, parameters) if is_edited else found
        return replace(self._permit(found), was_shown=True)

    def outside_effects(self, cell: Cell) -> list[str]:
        """What code that has run did beyond the variables, which no undo takes back."""
        found = self._assess(cell, "")
        passing = (RiskKind.OVERWRITE, RiskKind.DATABASE_READ, RiskKind.COLLECT)
        effects = [risk.reason.rstrip(".") for risk in found.risks if risk.kind not in passing]
        return [*(f"the file {name}" for name in found.writes), *effects]

    def _assess(self, cell: Cell, parameters: str) -> Assessment:
        config = self.config

        def see(namespace: dict[str, Any]) -> Assessment:
            scene = Scene(
                config.workdir or Path.cwd(),
                project_root(config.folder),
                {**namespace, **_values(parameters)},
                [str(config.folder / name) for name in self.plan.own_files],
                config.session.readable_hosts,
                remote_database,
                is_distributed,
                [entry.code for entry in config.workspace.history.entries],
            )
            return assess_cell(cell, scene, parameters)

        return config.workspace.look(see, self.stop)

    def _permit(self, found: Assessment) -> Permit:
        folder = self.config.workdir or Path.cwd()
        paths = [folder / name for name in found.writes if name not in found.appends]
        new_files = [path for path in paths if not path.exists()]
        return Permit(bool(found.risks), new_files, [] if found.risks else found.patterns)

    def _refuse(self, found: Assessment) -> Failure:
        reasons = [redact(risk.reason) for risk in found.risks]
        kinds = ", ".join(dict.fromkeys(risk.kind for risk in found.risks))
        first = reasons[0].rstrip(".")
        self.display.notice(f"Risky code was refused ({first}). --allow-risky allows it.")
        # A reason can quote a path or a host from the data, so it is no part of the hint.
        failure = Failure("Refused as risky", " ".join(reasons), hint=f"({kinds}) {ADVICE}")
        self.display.record(EventKind.REFUSAL, f"{str(failure).rstrip('.')}. {failure.hint}")
        return failure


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
    return Question(text, (*options,), QuestionKind.CODE, code, reasons, diff, error=redact(error))


def _flaw(cell: Cell) -> Failure | None:
    texts = [cell.code, *cell.checks]
    if any(MARK in redact(text) for text in texts):
        advice = f"The code holds a credential or {MARK}. Read secrets from os.environ."
        return Failure("Refused", hint=advice)
    for text in texts:
        if error := syntax_error(text):
            return Failure("SyntaxError", error, hint="Nothing ran.")
    return None


def _values(parameters: str) -> dict[str, object]:
    values = {}
    for name, line in parameter_lines(parameters).items():
        with suppress(ValueError, SyntaxError):
            values[name] = ast.literal_eval(line.partition("=")[2].strip())
    return values
