"""Undo steps: restore their variables, files and tables, and reopen them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..agent import parts
from ..agent.news import News
from ..errors import PlannerError, Stopped
from ..plan import lifecycle
from ..plan.commands import Undo
from ..plan.events import EventKind
from ..plan.model import Cell, Option, Step, StepStatus
from ..plan.rollback import listed
from .applied import AppliedWork
from .autosave import Autosave
from .machine import Cause, Machine
from .part import RunPart
from .questions import Questions
from .risk_gate import RiskGate
from .written import Written

KEEP = Option("Keep my changes", "Undo everything else", recommended=True)
OVERWRITE = Option("Overwrite them")
CANCEL = Option("Cancel")


@dataclass(frozen=True)
class Undone:
    put_back: list[str]
    """Files and tables, by name."""
    not_restored: list[str]
    lost: list[str]
    """The data among `not_restored`, which running the steps again would change twice."""

    def __str__(self) -> str:
        said = [f"Put back: {listed(self.put_back)}."] if self.put_back else []
        if self.not_restored:
            said.append(f"Not restored: {'; '.join(self.not_restored)}.")
        return " ".join(said)


@dataclass(eq=False)
class Undoer(RunPart):
    applied: AppliedWork
    written: Written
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
        steps = self.plan.steps[self._number - 1 :]
        cells = _kept_code(steps)
        undone = self.take_back(steps, self._to_keep(self.changed_since(steps)))
        with self.autosave.changing() as plan:
            lifecycle.undo(plan, self._number - 1)
            lifecycle.forget_writes(plan, cells, undone.put_back)
            self.machine.fire(
                Cause.UNDONE, f"Undone to before step {self._number}. {undone}".strip()
            )
            self.display.forget_failures({step.id for step in steps})
            self.display.update(replay=False)
            self.display.record(EventKind.UNDO, plan.reason, not_restored=undone.not_restored)
            told = f"The user undid step {self._number} and all after it."
            self.news.tell(told, parts.from_the_data(str(undone)), afresh=True)

    def changed_since(self, steps: Sequence[Step]) -> list[str]:
        """The variables, files and tables of these steps that someone else has changed."""
        cells = _kept_code(steps)
        keys = [self.applied.key_of(cell) for cell in cells]
        chains = self.written.of_cells({cell.id for cell in cells})
        changed = [chain.target for chain in chains if chain.is_changed and not chain.stays]
        return [*self.config.workspace.conflicts(keys, self.stop), *map(self.written.name, changed)]

    def take_back(self, steps: Sequence[Step], keep: list[str]) -> Undone:
        """Put back what these steps did, but for the names in `keep`. The plan is left as it is."""
        cells, name = _kept_code(steps), self.written.name
        keys = [self.applied.key_of(cell) for cell in cells]
        other_effects = [effect for cell in cells for effect in self.gate.other_effects(cell)]
        chains = self.written.of_cells({cell.id for cell in cells})

        # The variables go first, which closes the files and connections that the steps opened.
        losses = self.config.workspace.undo(keys, keep, self.stop)
        chains = [chain for chain in chains if name(chain.target) not in keep]
        restored = self.written.put_back(chains)
        put_back = [name(chain.target) for chain in chains if chain.target not in restored.stays]
        stays = {write.name: write.stays for cell in cells for write in cell.writes if write.stays}
        stays |= {name(target): why for target, why in restored.stays.items()}
        stays |= dict.fromkeys(keep, "you changed it")
        for note in restored.notes:  # Not in the result, which is saved and may be shared.
            self.display.notice(note)
        return Undone(
            put_back,
            [*map(str, losses), *(f"{one} ({why})" for one, why in stays.items()), *other_effects],
            [str(loss) for loss in losses if loss.data],
        )

    def _to_keep(self, changed: list[str]) -> list[str]:
        """Ask about data that the user changed after the step. Return the names to keep."""
        if self._overwrite or not changed:
            return []
        text = (
            f"You have changed {listed(changed)} since the step ran. Should undo keep your "
            "changes or overwrite them?"
        )
        choice = self.questions.choose(text, KEEP, OVERWRITE, CANCEL, yes_answers=False)
        if choice is CANCEL:
            raise Stopped
        return changed if choice is KEEP else []


def _kept_code(steps: Sequence[Step]) -> list[Cell]:
    return [cell for step in steps for cell in step.cells if cell.ran]
