"""Taking steps back."""

from __future__ import annotations

from dataclasses import dataclass

from ..agent import parts
from ..agent.news import News
from ..errors import PlannerError, Stopped
from ..plan import lifecycle
from ..plan.commands import Undo
from ..plan.events import EventKind
from ..plan.model import Option, StepStatus
from .applied import AppliedWork
from .autosave import Autosave
from .machine import Cause, Machine
from .part import RunPart
from .questions import Questions
from .risk_gate import RiskGate

KEEP = Option("Keep my changes", "Undo the rest", recommended=True)
OVERWRITE = Option("Overwrite them")
CANCEL = Option("Cancel")


@dataclass(eq=False)
class Undoer(RunPart):
    applied: AppliedWork
    gate: RiskGate
    machine: Machine
    questions: Questions
    autosave: Autosave
    news: News

    def request(self, command: Undo) -> None:
        """Note what `undo` is to do. Raises `PlannerError` if that is not possible."""
        plan = self.plan
        ran = [step for step in plan.steps if step.has_run]
        step = plan.step(command.step) if command.step else next(reversed(ran), None)
        if step is None or not (step.has_run or step.status == StepStatus.COMPLETED):
            raise PlannerError("That step has not run, so there is nothing to undo.")
        if step.id not in self.applied.undoable_steps():
            raise PlannerError(
                f"Step {plan.number(step)} cannot be undone: it ran in another kernel, or its "
                "data did not fit in the undo memory. Run the notebook again from the top."
            )
        self._number, self._overwrite = plan.number(step), command.overwrite

    def undo(self) -> None:
        workspace, steps = self.config.workspace, self.plan.steps[self._number - 1 :]
        cells = [cell for step in steps for cell in step.cells if cell.ran]
        keys = [self.applied.key_of(cell) for cell in cells]
        outside = [effect for cell in cells for effect in self.gate.outside_effects(cell)]
        keep = [] if self._overwrite else self._to_keep(workspace.conflicts(keys, self.stop))
        not_restored = [str(loss) for loss in workspace.undo(keys, keep, self.stop)]
        not_restored += [*(f"{name} (you changed it)" for name in keep), *outside]
        left = f" Not restored: {'; '.join(not_restored)}." if not_restored else ""
        with self.autosave.changing() as plan:
            lifecycle.undo(plan, self._number - 1)
            self.machine.fire(Cause.UNDONE, f"Undone to before step {self._number}.{left}")
            self.display.forget_failures({step.id for step in steps})
            self.display.update(replay=False)
            self.display.record(EventKind.UNDO, plan.reason, not_restored=not_restored)
            told = f"The user undid step {self._number} and all after it."
            self.news.tell(told, parts.from_the_data(left.strip()), afresh=True)

    def _to_keep(self, changed: list[str]) -> list[str]:
        """Ask about the variables that the user has changed since. Returns those that stay."""
        if not changed:
            return []
        text = f"You have changed {', '.join(changed)} since. What should undo do with that?"
        choice = self.questions.choose(text, KEEP, OVERWRITE, CANCEL, yes_answers=False)
        if choice is CANCEL:
            raise Stopped
        return changed if choice is KEEP else []
