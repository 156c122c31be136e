"""Taking steps back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..plan import lifecycle
from ..plan.events import EventKind
from ..plan.model import Option, PlanStatus, StepStatus
from . import attempts, gate

if TYPE_CHECKING:
    from .run import Run

KEEP = Option("Keep my changes", "Undo the rest", recommended=True)
OVERWRITE = Option("Overwrite them")
CANCEL = Option("Cancel")


def undo(run: Run, step_id: str, overwrite: bool) -> None:
    plan, workspace = run.plan, run.workspace
    first = plan.number(plan.step(step_id)) - 1
    cells = [cell for step in plan.steps[first:] for cell in step.cells if cell.ran]
    keys = [attempts.key_of(run, cell) for cell in cells]
    keep = [] if overwrite else workspace.conflicts(keys, run.stopping)
    if keep:
        text = f"You have changed {', '.join(keep)} since. What should undo do with that?"
        choice = run.person.choose(text, KEEP, OVERWRITE, CANCEL, yes_answers=False)
        if choice is CANCEL:
            return
        keep = keep if choice is KEEP else []
    not_restored = list(map(str, workspace.undo(keys, keep, run.stopping)))
    not_restored += [f"{name} (you changed it)" for name in keep]
    not_restored += [effect for cell in cells for effect in gate.outside_effects(run, cell.code)]
    run.keeper.resume()
    run.live.replay = False
    with run.changing():
        for index, step in enumerate(plan.steps[first:]):
            if step.status == StepStatus.FAILED or (index == 0 and not step.status.is_open):
                step.written = step.status == StepStatus.COMPLETED
                step.status, step.note = StepStatus.PENDING, ""
        lifecycle.rewind(plan, first)
        lifecycle.clear_answer(plan)
        plan.status, plan.reason = PlanStatus.STOPPED, f"Undone to before step {first + 1}."
        if not_restored:
            plan.reason += f" Not restored: {'; '.join(not_restored)}."
        undone = {step.id for step in plan.steps[first:]}
        run.live.failed = [attempt for attempt in run.live.failed if attempt.step not in undone]
        attempts.mark_undoable(run)
        run.record(EventKind.UNDO, plan.reason, not_restored=not_restored)
    run.tell_model(f"The user undid step {first + 1} and all after it.", afresh=True)
