"""A run as a view sees it: one consistent copy, to be read without the run's lock."""

from __future__ import annotations

import itertools
import os
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..plan.events import Usage
from ..plan.model import Cell, Plan, PlanStatus, Remark, Step, StepStatus
from ..run.display import Live
from ..run.reruns import can_run_again
from ..run.run import Run

_serials = itertools.count(1)


@dataclass(frozen=True)
class RunView:
    plan: Plan
    live: Live = field(default_factory=Live)
    usage: Usage = field(default_factory=Usage)
    file: str = ""
    """The plan's file, relative to the notebook's folder."""
    busy: bool = False
    editable: frozenset[str] = frozenset()
    events: int = 0
    serial: int = 0
    """Higher in a later snapshot."""

    @classmethod
    def of(cls, run: Run) -> RunView:
        with run.lock:
            plan = run.plan
            return cls(
                replace(
                    plan,
                    steps=[replace(s, cells=[copy(c) for c in s.cells]) for s in plan.steps],
                    decisions=list(plan.decisions),
                    remarks=list(plan.remarks),
                    cell_edits=[copy(edit) for edit in plan.cell_edits],
                ),
                run.live,
                run.usage,
                relative_path(run.path, run.folder),
                run.busy,
                frozenset(step.id for step in plan.steps if run.can_edit(step)),
                len(run.events),
                next(_serials),
            )

    @property
    def in_review(self) -> bool:
        return self.plan.status == PlanStatus.REVIEW

    @property
    def halted(self) -> bool:
        """Whether the plan ended early, and can be resumed."""
        return self.plan.status in (PlanStatus.STOPPED, PlanStatus.FAILED)

    @property
    def under_way(self) -> bool:
        """Whether to show the plan as working. A paused plan is briefly busy after an edit."""
        return self.busy and not (self.in_review or self.plan.status.at_rest)

    @property
    def replaying(self) -> bool:
        return self.live.replay and not self.live.untrusted and not self.in_review

    @property
    def stuck(self) -> list[Step]:
        """The steps at which a halted plan can be retried or skipped."""
        stuck = (StepStatus.FAILED, StepStatus.IN_PROGRESS)
        return [step for step in self.plan.steps if self.halted and step.status in stuck]

    @property
    def heard_remarks(self) -> list[Remark]:
        """What the user has said, without the latest notes if those are still queued."""
        remarks = self.plan.remarks
        return remarks[: max(0, len(remarks) - len(self.live.queued_notes))]

    @property
    def tone(self) -> str:
        """The status that gives the plan its colour. Green means that nothing needs a look."""
        plan = self.plan
        if plan.status != PlanStatus.COMPLETED:
            return plan.status.value
        if self.live.stale or plan.stale:
            return "stale"
        if plan.not_done or plan.cells_not_repaired:
            return "partial"
        if plan.ungrounded or plan.answer_has_no_code or any(step.warnings for step in plan.steps):
            return "warned"
        return "completed"

    @property
    def can_rerun(self) -> bool:
        """Whether to show the parameters as editable fields, beside Run again."""
        is_at_rest = self.plan.status.at_rest and not self.live.question
        return is_at_rest and not self.live.untrusted and can_run_again(self.plan)

    @property
    def code_in_view(self) -> bool:
        """Whether approving would run stored code, which the user must then see first."""
        unrun = any(not cell.ran for cell in self.plan.cells)
        return self.live.untrusted or (self.in_review and unrun)


def ran_here(cell: Cell) -> bool:
    """Whether this kernel made the cell's outputs. A file never holds a duration."""
    return cell.ran and cell.seconds > 0


def relative_path(path: Path | None, folder: Path) -> str:
    if path is None:
        return ""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # On another Windows drive.
        return path.as_posix()
