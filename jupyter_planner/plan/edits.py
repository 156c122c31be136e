"""The changes that the user may make to the list of steps."""

from __future__ import annotations

import ast

from ..errors import PlannerError
from .commands import AddStep, Edit, EditStep, MoveStep, RemoveStep
from .lifecycle import start_next
from .model import Cell, Plan, Step, StepStatus


def apply_edit(plan: Plan, edit: Edit) -> None:
    """Raises `PlannerError`, and changes nothing, if the edit is not allowed."""
    match edit:
        case EditStep():
            _change(plan, edit)
        case AddStep():
            step = Step(_title(edit.title), edit.details.strip(), edited=True)
            _place(plan, step, len(plan.steps) if edit.position is None else edit.position)
            plan.removed = [title for title in plan.removed if title != step.title]
        case RemoveStep():
            step = _movable(plan, edit.step)
            plan.steps.remove(step)
            plan.removed.append(step.title)
        case MoveStep():
            step = _movable(plan, edit.step)
            plan.steps.remove(step)
            _place(plan, step, edit.position)
    if (active := plan.active) and active is not plan.open_steps[0]:
        active.status = StepStatus.PENDING
        start_next(plan)


def is_editable(step: Step) -> bool:
    return step.status.is_open or step.status == StepStatus.FAILED


def _change(plan: Plan, edit: EditStep) -> None:
    step = plan.step(edit.step)
    if not is_editable(step):
        raise PlannerError(f"Step {plan.number(step)} has ended. Undo it first to change it.")
    title = step.title if edit.title is None else _title(edit.title)
    details = step.details if edit.details is None else edit.details.strip()
    checks = step.checks if edit.checks is None else [_check(c) for c in edit.checks if c.strip()]
    if edit.code is not None:
        waiting = [cell for cell in step.cells if not cell.ran]
        step.cells = [cell for cell in step.cells if cell.ran]
        step.written = bool(edit.code.strip())
        if step.written:
            step.cells.append(Cell(edit.code, [c for cell in waiting for c in cell.checks]))
    for cell in step.cells:
        if not cell.ran:
            cell.checks = [c for c in cell.checks if c in checks or c not in step.checks]
    step.title, step.details, step.checks, step.edited = title, details, checks, True


def _title(text: str) -> str:
    if not text.strip():
        raise PlannerError("A step needs a title. To drop the step, remove it.")
    return " ".join(text.split())


def _check(text: str) -> str:
    expression = text.strip().removeprefix("assert ").strip()
    try:
        ast.parse(expression, mode="eval")
    except (SyntaxError, ValueError):
        raise PlannerError(
            f"A check is a Python expression, such as df['id'].is_unique. This is not: {text}"
        ) from None
    return expression


def _movable(plan: Plan, step_id: str) -> Step:
    step = plan.step(step_id)
    if step.has_run or not is_editable(step):
        raise PlannerError(f"Step {plan.number(step)} has run. Undo it first to move or remove it.")
    return step


def _place(plan: Plan, step: Step, position: int) -> None:
    """Insert it there, but never ahead of work that is done."""
    done = [n for n, s in enumerate(plan.steps, 1) if s.has_run or s.status == StepStatus.COMPLETED]
    plan.steps.insert(max([position, 0, *done]), step)
