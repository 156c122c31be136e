"""The changes that the user may make to the list of steps."""

from __future__ import annotations

from ..errors import PlannerError
from . import code_box, lifecycle
from .commands import AddStep, Edit, EditCode, EditStep, MoveStep, RemoveStep
from .model import Cell, Plan, Step, StepStatus


def apply_edit(plan: Plan, edit: Edit) -> None:
    """Apply the user's edit. If it is not allowed, raise `PlannerError` and change nothing."""
    match edit:
        case EditStep():
            _change(plan, edit)
        case EditCode():
            step = _editable(plan, edit.step)
            cell = Cell("", [check for waiting in step.waiting for check in waiting.checks])
            retype(step, cell, edit.text)
            _replace_waiting_code(step, cell)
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
            step.moved = True
    if (active := plan.active) and active is not plan.open_steps[0]:
        active.status = StepStatus.PENDING
        lifecycle.start_next(plan)
    lifecycle.mark_answer_stale(plan)


def retype(step: Step, cell: Cell, text: str) -> None:
    """Replace a cell with the text that the user typed. Checks that they deleted are dropped."""
    shown = cell.checks
    code_box.take_text(cell, text)
    step.checks = [check for check in step.checks if check in cell.checks or check not in shown]


def wording(plan: Plan) -> dict[str, tuple[str, str]]:
    """Each step's title and details by its id, in order."""
    return {step.id: (step.title, step.details) for step in plan.steps}


def note_direct_edits(plan: Plan, before: dict[str, tuple[str, str]]) -> None:
    """Mark the steps that an `approve` callback changed as edited by the user.

    `before` is the result of `wording` from before the callback ran.
    """
    now = wording(plan)
    reordered = [key for key in now if key in before] != [key for key in before if key in now]
    for step in plan.steps:
        step.edited |= before.get(step.id) != now[step.id]
        step.moved |= reordered
    plan.removed += [title for key, (title, _) in before.items() if key not in now]


def is_editable(step: Step) -> bool:
    return step.status.is_open or step.status == StepStatus.FAILED


def _editable(plan: Plan, step_id: str) -> Step:
    step = plan.step(step_id)
    if not is_editable(step):
        raise PlannerError(f"Step {plan.number(step)} has ended. Undo it first to change it.")
    return step


def _change(plan: Plan, edit: EditStep) -> None:
    step = _editable(plan, edit.step)
    title = step.title if edit.title is None else _title(edit.title)
    details = step.details if edit.details is None else edit.details.strip()
    checks = step.checks if edit.checks is None else [_check(c) for c in edit.checks if c.strip()]
    if edit.code is not None:
        kept_checks = [check for cell in step.waiting for check in cell.checks]
        _replace_waiting_code(step, Cell(edit.code, kept_checks, edited=True))
    for cell in step.waiting:
        cell.checks = [c for c in cell.checks if c in checks or c not in step.checks]
    step.title, step.details, step.checks, step.edited = title, details, checks, True


def _replace_waiting_code(step: Step, cell: Cell) -> None:
    """Replace the step's code that has not run. An empty cell leaves the step to the model."""
    lifecycle.drop_waiting_code(step)
    step.edited, step.passed_over = True, False
    if cell.code.strip():
        lifecycle.add_waiting_code(step, cell, ends_step=True)


def _title(text: str) -> str:
    if not text.strip():
        raise PlannerError("A step needs a title. To drop the step, remove it.")
    return " ".join(text.split())


def _check(text: str) -> str:
    expression = text.strip().removeprefix("assert ").strip()
    if not code_box.is_expression(expression):
        raise PlannerError(
            f"A check is a Python expression, such as df['id'].is_unique. This is not: {text}"
        )
    return expression


def _movable(plan: Plan, step_id: str) -> Step:
    step = plan.step(step_id)
    if step.has_run or not is_editable(step):
        raise PlannerError(f"Step {plan.number(step)} has run. Undo it first to move or remove it.")
    return step


def _place(plan: Plan, step: Step, position: int) -> None:
    """Insert the step at this position, but never ahead of finished work."""
    done = [n for n, s in enumerate(plan.steps, 1) if s.has_run or s.status == StepStatus.COMPLETED]
    plan.steps.insert(max([position, 0, *done]), step)
