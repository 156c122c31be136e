"""Let the model undo its own latest work: a wrong step, or code that only inspected data."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import PlannerError, Stopped
from ..plan import lifecycle
from ..plan.events import EventKind
from ..plan.model import Cell, Step
from ..plan.rollback import listed
from .applied import AppliedWork
from .autosave import Autosave
from .execute import Executor
from .part import RunPart
from .provenance import ProvenanceTracker
from .undo import Undoer

_INSTEAD = (
    'Add a step that corrects it with todo_write, or give up with advance(status="failed", '
    "stop=true)."
)


@dataclass(eq=False)
class SecondThoughts(RunPart):
    applied: AppliedWork
    executor: Executor
    undoer: Undoer
    provenance: ProvenanceTracker
    autosave: Autosave

    def redo(self, note: str) -> tuple[Step, str]:
        """Undo the step that the model has just run, and reopen it with no code.

        Returns the step, and what could not be restored. Raises `PlannerError` if it cannot be
        undone.
        """
        step = self._just_run()
        number, code = self.plan.number(step), step.code
        if obstacle := self._obstacle([step]):
            self.display.notice(
                f"The model doubts the result of step {number}, which cannot be undone: "
                f"{obstacle}. {note}".strip()
            )
            raise PlannerError(f"Step {number} cannot be undone: {obstacle}. {_INSTEAD}")
        undone = self.undoer.take_back([step], keep=[])
        with self.autosave.changing() as plan:
            lifecycle.forget_writes(plan, step.cells, undone.put_back)
            lifecycle.redo(plan, step)
            self.executor.recent.clear()
            self.provenance.update()
            summary = f"The model undid a try at step {number}. {note} {undone}"
            self.display.record(
                EventKind.UNDO, summary, code=code, not_restored=undone.not_restored
            )
            self.display.notice(" ".join(summary.split()))
            if undone.lost:
                lifecycle.halt(
                    step, f"Not restored: {listed(undone.lost)}. Recreate that data, then retry."
                )
                raise Stopped
        return step, "; ".join(undone.not_restored)

    def drop_probes(self) -> list[str]:
        """Undo the code that only inspected data before a plan was drafted.

        Returns the names that it had set. Code that changed or wrote anything is kept.
        """
        plan = self.plan
        if not plan.one_shot:
            return []
        probes: list[Step] = []
        for step in reversed(plan.steps):
            if step.edited or not all(map(self._only_looked, step.cells)):
                break
            if not (step.cells or step.status.is_open):
                break
            probes.insert(0, step)
        if not probes or self._obstacle([step for step in probes if step.has_run]):
            return []
        changes = [change for step in probes for cell in step.cells for change in cell.changes]
        self.undoer.take_back(probes, keep=[])
        with self.autosave.changing():
            lifecycle.remove(plan, probes)
            self.display.forget_failures({step.id for step in probes})
            code = "\n\n".join(step.code for step in probes)
            self.display.record(
                EventKind.UNDO, "Undid the code that ran before the plan", code=code
            )
        return list(dict.fromkeys(change.name for change in changes if change.is_of_a_variable))

    def _just_run(self) -> Step:
        recent, steps = self.executor.recent, self.plan.steps
        ran = [step for step in steps if step.has_run]
        if ran and recent and ran[-1].cells[-1].id == recent[-1]:
            step, later = ran[-1], steps[self.plan.number(ran[-1]) :]
            is_the_models = all(cell.id in recent for cell in step.cells)
            if is_the_models and not any(one.written and not one.cells for one in later):
                return step
        raise PlannerError(
            f"redo is only for your own code, in the step that you have just run. {_INSTEAD}"
        )

    def _only_looked(self, cell: Cell) -> bool:
        only_made = all(change.kind == "made" for change in cell.changes)
        did_more = cell.writes or self.undoer.gate.other_effects(cell)
        return cell.id in self.executor.recent and only_made and not did_more

    def _obstacle(self, steps: list[Step]) -> str:
        """Why undoing these steps would not leave things as they were, if so."""
        if not {step.id for step in steps} <= self.applied.undoable_steps():
            return "its data did not fit in the undo memory"
        if self.undoer.changed_since(steps):
            return "the user has changed its results since"
        writes = [write for step in steps for cell in step.cells for write in cell.writes]
        if any(write.stays and write.adds_up for write in writes):
            return "not all of its writes can be put back"
        return ""
