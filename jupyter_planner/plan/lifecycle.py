"""How steps start, end and reopen.

Two things always hold: at most one step is in progress, and the cells that have run stand in
the order in which they ran, ahead of all that have not.
"""

from __future__ import annotations

from .model import Cell, Plan, PlanStatus, Step, StepStatus


def start_next(plan: Plan) -> Step | None:
    """Put the first open step in progress, unless one is."""
    step = plan.active or next(iter(plan.open_steps), None)
    if step:
        step.status = StepStatus.IN_PROGRESS
    return step


def end(step: Step, status: StepStatus, note: str = "") -> None:
    step.status = status
    step.note = note or step.note
    step.started = ""
    drop_waiting_code(step)
    step.written = status == StepStatus.COMPLETED


def drop_waiting_code(step: Step) -> None:
    """Leave the rest of the step to the model."""
    step.cells = [cell for cell in step.cells if cell.ran]
    step.written = False


def due(plan: Plan) -> tuple[Step, Cell | None] | None:
    """What comes next: a step, and its stored code if it has some that has not run.

    A step that was skipped or failed may have kept code too, which a replay has to run.
    """
    for step in plan.steps:
        cell = next((cell for cell in step.cells if not cell.ran), None)
        if cell or step.status.is_open:
            return step, cell
    return None


def reopen(plan: Plan, step: Step) -> Step:
    """Make an ended step pending again, after all that has run. Returns the step to work on."""
    index = plan.number(step) - 1
    behind = [s for s in plan.steps[index + 1 :] if s.has_run or s.status == StepStatus.IN_PROGRESS]
    if behind and step.has_run:
        # Its kept code has to stay where it ran, so the retry is a step of its own.
        end(step, StepStatus.CANCELLED, "tried again below")
        step = Step(
            step.title,
            step.details,
            step.files,
            step.action,
            checks=step.checks,
            edited=step.edited,
        )
    elif behind:
        del plan.steps[index]
    if behind:
        plan.steps.insert(plan.number(behind[-1]), step)
    step.status, step.note = StepStatus.PENDING, ""
    if not step.written:
        clear_answer(plan)
    return step


def reopen_failed(plan: Plan) -> None:
    for step in reversed([step for step in plan.steps if step.status == StepStatus.FAILED]):
        reopen(plan, step)


def rewind(plan: Plan, first: int = 0) -> None:
    """Make the code of the steps from this index on wait to run again."""
    for step in plan.steps[first:]:
        if step.status == StepStatus.COMPLETED:
            step.written = True
        if step.status in (StepStatus.COMPLETED, StepStatus.IN_PROGRESS):
            step.status = StepStatus.PENDING
        for cell in step.cells:
            cell.ran, cell.outputs, cell.changes = False, [], []


def drop_follow_up(plan: Plan) -> bool:
    """Leave the plan as it was before its last follow-up, if none of that has run."""
    asked = [n for n, remark in enumerate(plan.remarks) if remark.earlier_answer]
    if not asked or plan.answer or any(step.has_run for step in plan.open_steps):
        return False
    plan.steps = [step for step in plan.steps if not step.status.is_open]
    plan.answer, plan.remarks = plan.remarks[asked[-1]].earlier_answer, plan.remarks[: asked[-1]]
    plan.approved, plan.status = True, PlanStatus.COMPLETED
    return True


def clear_answer(plan: Plan) -> None:
    plan.answer, plan.answered_at, plan.ungrounded, plan.stale = "", "", [], False
