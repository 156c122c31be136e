"""Run a plan in a fresh kernel, and compare what happens with what its file says."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..data.credentials import redact, redact_json
from ..plan.model import Cell, Plan, Step, StepStatus
from .fresh_kernel import CellResult
from .generated import write_checks, write_go_home
from .results import difference

Execute = Callable[[str], CellResult]
_LEFT_OUT = "left out"


@dataclass
class StepReport:
    number: int
    """0 for the set-up."""
    title: str
    ran: bool = False
    error: str = ""
    skipped: str = ""
    """Why it, or a part of it, was not run."""
    checks_held: bool | None = None
    """None if it has no checks, or they were not reached."""
    failed_checks: list[str] = field(default_factory=list)
    matches: bool | None = None
    """None if there are no saved results to compare with."""
    difference: str = ""
    ok: bool = True

    def line(self) -> str:
        name = f"{self.number}. {self.title}" if self.number else self.title
        checks = "check failed: " + "; ".join(self.failed_checks)
        results = f"results differ: {self.difference}"
        findings = [
            f"failed: {self.error}" if self.error else "ran" if self.ran else "",
            self.skipped and f"not run: {self.skipped}",
            {True: "checks held", False: checks, None: ""}[self.checks_held],
            {True: "results match", False: results, None: ""}[self.matches],
        ]
        icon = "–" if self.skipped and not self.error else "✓" if self.ok else "✗"
        return f"{icon} {name} — {', '.join(filter(None, findings))}"


@dataclass(frozen=True)
class Verification:
    path: Path
    setup: StepReport
    steps: list[StepReport]
    compared: bool
    """Whether the file had outputs to compare with."""

    @property
    def ok(self) -> bool:
        return all(report.ok for report in (self.setup, *self.steps))

    def text(self) -> str:
        verdict = "is verified" if self.ok else "could not be verified"
        lines = [f"{self.path.name} {verdict} in a fresh kernel."]
        lines += [report.line() for report in (self.setup, *self.steps)]
        if not self.compared:
            lines.append("It has no saved outputs, so results were not compared.")
        if self.ok and any(report.skipped == _LEFT_OUT for report in self.steps):
            lines.append("Code that was left out is not verified.")
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        steps = [asdict(report) for report in self.steps]
        return {"path": str(self.path), "ok": self.ok, "setup": asdict(self.setup), "steps": steps}


def verify(
    path: Path,
    plan: Plan,
    *,
    kernel: AbstractContextManager[Execute],
    skip: Collection[str] = (),
) -> Verification:
    """Run the plan and compare its results. `skip` holds cell ids, or `setup-1`, `setup-2`…"""
    compared = any(cell.outputs for cell in plan.cells)
    reports: list[StepReport] = []
    with kernel as execute:
        for number, step in enumerate([_setup_step(plan), *plan.steps]):
            report = StepReport(number, step.title)
            if any(earlier.error for earlier in reports):
                report.skipped, report.ok = "earlier code failed", False
            else:
                _run_step(step, report, execute, skip, compared)
            reports.append(report)
    return Verification(path, reports[0], reports[1:], compared)


def _setup_step(plan: Plan) -> Step:
    cells = [Cell(cell.code, id=f"setup-{n}") for n, cell in enumerate(plan.setup, 1)]
    return Step("Set-up", cells=[Cell(plan.parameters), Cell(write_go_home(".", ".")), *cells])


def _run_step(
    step: Step, report: StepReport, execute: Execute, skip: Collection[str], compared: bool
) -> None:
    cancelled = step.status == StepStatus.CANCELLED
    cells = [cell for cell in step.cells if cell.ran or not cancelled]
    if not cells:
        report.skipped = "cancelled" if cancelled else "it has no code"
        report.ok = cancelled or step.status == StepStatus.COMPLETED
        return
    for cell in cells:
        if cell.id in skip:
            report.skipped = _LEFT_OUT
            continue
        outcome = execute(cell.code)
        report.ran, report.error = not outcome.error, redact(outcome.error)
        if outcome.error:
            break
        # The user's own checks join the last cell when it first runs.
        own = step.checks if cell is cells[-1] and step.written and not cancelled else []
        _check(list(dict.fromkeys([*cell.checks, *own])), report, execute)
        if compared and (cell.ran or cell.outputs) and report.matches is not False:
            report.difference = difference(cell.outputs, redact_json(outcome.outputs))
            report.matches = not report.difference
    report.ok = not report.error and report.checks_held is not False and report.matches is not False


def _check(checks: list[str], report: StepReport, execute: Execute) -> None:
    for check in checks:
        if error := execute(write_checks([check])).error:
            said = check if error == "AssertionError" else f"{check} ({redact(error)})"
            report.failed_checks.append(said)
        report.checks_held = not report.failed_checks
