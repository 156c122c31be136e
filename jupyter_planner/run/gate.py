"""May this code run? Nothing reaches the kernel without passing here."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.credentials import MARK, redact
from ..data.files import project_root
from ..data.kinds import is_distributed, remote_database
from ..errors import Declined
from ..plan.attempt import Failure
from ..plan.events import EventKind
from ..plan.model import Option, Question, QuestionKind
from ..source.parameters import parameter_lines
from ..source.syntax import syntax_error
from ..source.verdict import Assessment, RiskKind, Scene

if TYPE_CHECKING:
    from .run import Run

APPROVE = Option("Approve", recommended=True)
REJECT = Option("Reject")
RUN = Option("Run it")
ALLOW_READS = Option("Allow reads on this connection")
LEAVE_OUT = Option("Go on without it", "Keep the code in the plan, and do not run it this time")
DO_NOT_RUN = Option("Do not run it", recommended=True)
_ADVICE = "Do it another way, or skip it."


@dataclass(frozen=True)
class Permit:
    code: str
    """As the user may have edited it."""
    risks: list[str] = field(default_factory=list)
    new_files: list[Path] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    """Globs for further files that it may make."""
    left_out: bool = False


def admit(
    run: Run,
    code: str,
    checks: Sequence[str] = (),
    *,
    parameters: str = "",
    show: bool = False,
    again: str = "",
) -> Permit | Failure:
    """`show`: ask even if it is not risky. `again`: why running it would be a repeat."""
    if flaw := _flaw(code, checks):
        return flaw
    options = run.wiring.options
    found = _assess(run, code, checks, parameters)
    risky = bool(found.risks) and not options.allow_risky
    if not risky and not show:
        return _permit(run, code, found)
    reasons = tuple(redact(risk.reason) for risk in found.risks)
    if risky and not run.person.reachable:
        run.notice(f"Risky code was refused ({reasons[0].rstrip('.')}). --allow-risky allows it.")
        kinds = ", ".join(dict.fromkeys(risk.kind for risk in found.risks))
        # A reason can quote a path or a host from the data, so it is no part of the hint.
        return _refuse(
            run, Failure("Refused as risky", " ".join(reasons), hint=f"({kinds}) {_ADVICE}")
        )

    hosts = {risk.host for risk in found.risks if risk.kind == RiskKind.DATABASE_READ}
    only_reads = all(risk.kind == RiskKind.DATABASE_READ and risk.host for risk in found.risks)
    choices: tuple[Option, ...] = (APPROVE, REJECT)
    text = "Run this code?"
    if risky:
        choices = (RUN, *[ALLOW_READS] * only_reads, *[LEAVE_OUT] * bool(again), DO_NOT_RUN)
        text = f"{again} Run it again?" if again else "This code is risky. Run it?"
    shown = "\n".join([code, *(f"assert {check}" for check in checks)])
    question = Question(text, choices, QuestionKind.CODE, shown, reasons, redact(found.diff))
    heard = run.person.ask(question, yes_answers=False)

    if heard.choice == LEAVE_OUT.label:
        return Permit(code, left_out=True)
    if heard.choice == ALLOW_READS.label:
        run.wiring.session.readable_hosts.update(hosts)
    elif heard.choice == REJECT.label:
        raise Declined("You rejected the code. Resume, or say what to do instead.")
    elif heard.choice != choices[0].label:
        return declined(run, "" if heard.choice == DO_NOT_RUN.label else heard.choice)
    if heard.code is None or heard.code.strip() == shown.strip():
        return _permit(run, code, found)
    code = heard.code.removesuffix(shown.removeprefix(code))
    return _flaw(code, ()) or _permit(run, code, _assess(run, code, checks, parameters))


def declined(run: Run, words: str) -> Failure:
    hint = f"They said: {words}" if words else _ADVICE
    return _refuse(run, Failure("The user declined this code", hint=hint))


def outside_effects(run: Run, code: str) -> list[str]:
    """What code that has run did beyond the variables, which no undo takes back."""
    found = _assess(run, code, (), "")
    passing = (RiskKind.OVERWRITE, RiskKind.DATABASE_READ, RiskKind.COLLECT)
    effects = [risk.reason.rstrip(".") for risk in found.risks if risk.kind not in passing]
    return [*(f"the file {name}" for name in found.writes), *effects]


def _flaw(code: str, checks: Sequence[str]) -> Failure | None:
    if any(MARK in redact(text) for text in (code, *checks)):
        advice = f"The code holds a credential or {MARK}. Read secrets from os.environ."
        return Failure("Refused", hint=advice)
    for text in (code, *checks):
        if error := syntax_error(text):
            return Failure("SyntaxError", error, hint="Nothing ran.")
    return None


def _assess(run: Run, code: str, checks: Sequence[str], parameters: str) -> Assessment:
    from ..source.risk import assess  # Here, so that the first request need not wait for it.

    def see(namespace: dict[str, Any]) -> Assessment:
        scene = Scene(
            run.wiring.workdir or Path.cwd(),
            project_root(run.folder),
            {**namespace, **_values(parameters)},
            [str(run.folder / name) for name in run.plan.own_files],
            run.wiring.session.readable_hosts,
            remote_database,
            is_distributed,
            [entry.code for entry in run.workspace.history.entries],
        )
        found = assess(code, scene)
        after = replace(scene, earlier=[*scene.earlier, code])
        others = [
            risk for text in (parameters, *checks) if text for risk in assess(text, after).risks
        ]
        return replace(found, risks=[*found.risks, *others])

    return run.workspace.look(see, run.stopping)


def _values(parameters: str) -> dict[str, object]:
    values = {}
    for name, line in parameter_lines(parameters).items():
        with suppress(ValueError, SyntaxError):
            values[name] = ast.literal_eval(line.partition("=")[2].strip())
    return values


def _permit(run: Run, code: str, found: Assessment) -> Permit:
    folder = run.wiring.workdir or Path.cwd()
    paths = [folder / name for name in found.writes if name not in found.appends]
    reasons = [risk.reason for risk in found.risks]
    new_files = [path for path in paths if not path.exists()]
    return Permit(code, reasons, new_files, [] if reasons else found.patterns)


def _refuse(run: Run, failure: Failure) -> Failure:
    run.record(EventKind.REFUSAL, f"{str(failure).rstrip('.')}. {failure.hint}")
    return failure
