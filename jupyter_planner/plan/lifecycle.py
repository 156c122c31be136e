"""How steps start, end and reopen, and how their code is kept.

At most one step is in progress, and no step changes its place here.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from .attempt import Result
from .model import Cell, Plan, Step, StepStatus

UNKNOWN_RESULTS = "?"


def due(plan: Plan) -> tuple[Step | None, Cell | None]:
    """The step that comes next, and its next piece of stored code if it has one.

    That may be a failed step which halts the plan. It may also be an ended step, whose kept code
    a replay has to run.
    """
    for step in plan.steps:
        if step.waiting or step.status.is_open or step.halts:
            return step, next(iter(step.waiting), None)
    return None, None


def start_next(plan: Plan) -> None:
    """Put the first open step in progress, unless one is, or a failed step halts the plan."""
    step = next((s for s in plan.steps if s.status.is_open or s.halts), None)
    if step and not step.halts and not plan.active:
        step.status = StepStatus.IN_PROGRESS


def append_step(plan: Plan, title: str, mark: str = "") -> Step:
    """Add and start a step for code that the model runs with no step open."""
    repeats = sum(step.title.startswith(title) for step in plan.steps)
    step = Step(f"{title} ({repeats + 1})" if repeats else title, mark=mark)
    plan.steps.append(step)
    plan.title = plan.title or title
    start_next(plan)
    return step


def end(step: Step, status: StepStatus, note: str = "") -> None:
    """End a step so that the plan goes on past it."""
    step.status = status
    step.passed_over = status == StepStatus.FAILED
    step.note = note or step.note
    step.started = ""
    drop_waiting_code(step)
    step.written = status == StepStatus.COMPLETED


def halt(step: Step, note: str = "") -> None:
    """Fail a step so that no later one runs. Its waiting code stays, for the user to correct."""
    step.status, step.passed_over = StepStatus.FAILED, False
    step.note = note or step.note


def reopen(plan: Plan, step: Step) -> None:
    """Make an ended step pending again, where it stands."""
    if plan.active and plan.number(plan.active) > plan.number(step):
        plan.active.status = StepStatus.PENDING
    step.status, step.note, step.passed_over = StepStatus.PENDING, "", False
    if not step.written:
        clear_answer(plan)


def reopen_failed(plan: Plan) -> None:
    """Reopen the steps that halt the plan or, if it has run to its end, all that failed."""
    failed = [step for step in plan.steps if step.status == StepStatus.FAILED]
    halting = [step for step in failed if step.halts]
    for step in failed if plan.answer and not halting else halting:
        reopen(plan, step)


def add_waiting_code(step: Step, cell: Cell, ends_step: bool) -> None:
    step.cells.append(cell)
    step.written = ends_step


def drop_waiting_code(step: Step) -> None:
    """Discard the step's code that has not run, so that the model writes the rest."""
    step.cells = [cell for cell in step.cells if cell.ran]
    step.written = False


def add_users_checks(step: Step, cell: Cell) -> None:
    """Add the user's checks on a step to the cell that ends the step."""
    cell.checks = list(dict.fromkeys([*cell.checks, *step.checks]))


def note_risky_start(step: Step, code: str) -> None:
    step.started = code


def keep(step: Step, cell: Cell, code: str, result: Result) -> None:
    """Add a cell that has run to its step, with the code that ran and its result."""
    cell.code, cell.ran, cell.edited = code, True, False
    show(cell, result)
    step.started = ""
    if cell not in step.cells:
        step.cells.append(cell)


def show(cell: Cell, result: Result) -> None:
    cell.outputs, cell.changes, cell.seconds = result.outputs, result.changes, result.seconds
    cell.writes = result.writes


def rewind(plan: Plan, first: int = 0) -> None:
    """Mark the code of the steps from index `first` on as not run, so that it runs again."""
    for step in plan.steps[first:]:
        if step.status == StepStatus.COMPLETED:
            step.written = True
        if step.status in (StepStatus.COMPLETED, StepStatus.IN_PROGRESS):
            step.status = StepStatus.PENDING
        for cell in step.cells:
            cell.ran, cell.outputs, cell.changes = False, [], []


def undo(plan: Plan, first: int) -> None:
    """Open the step at this index and those after it again. Later skipped ones stay skipped."""
    for step in plan.steps[first:]:
        if step.status == StepStatus.FAILED or step is plan.steps[first]:
            step.written |= step.status == StepStatus.COMPLETED
            reopen(plan, step)
    rewind(plan, first)
    clear_answer(plan)


def redo(plan: Plan, step: Step) -> None:
    """Open a step again, with none of its code."""
    step.cells, step.written = [], False
    reopen(plan, step)
    start_next(plan)


def remove(plan: Plan, steps: Collection[Step]) -> None:
    plan.steps = [step for step in plan.steps if step not in steps]


def forget_writes(plan: Plan, cells: Iterable[Cell], put_back: Collection[str]) -> None:
    """Drop these cells' writes to the files and tables in `put_back`, which were restored."""
    for cell in cells:
        made = {write.place for write in cell.writes if write.action == "made" and not write.table}
        plan.own_files = [name for name in plan.own_files if name not in made & set(put_back)]
        cell.writes = [write for write in cell.writes if write.name not in put_back]


def inherit(plan: Plan, earlier: Plan) -> None:
    """Start a follow-up with the decisions of the plan that it follows."""
    plan.decisions = list(dict.fromkeys([*earlier.decisions, *plan.decisions]))


def drop_follow_up(plan: Plan) -> bool:
    """Leave the plan as it was before its last follow-up, if none of that has run."""
    asked = [n for n, remark in enumerate(plan.remarks) if remark.earlier_answer]
    if not asked or plan.answer or any(step.has_run for step in plan.open_steps):
        return False
    plan.steps = [step for step in plan.steps if not step.status.is_open]
    plan.answer, plan.remarks = plan.remarks[asked[-1]].earlier_answer, plan.remarks[: asked[-1]]
    plan.stale = bool(plan.answered_from)
    return True


def set_answer(plan: Plan, text: str, ungrounded: list[str]) -> None:
    """Keep the model's answer, followed by a line for each step that was not done."""
    lines = [text]
    for step in plan.not_done:
        ending = "failed" if step.status == StepStatus.FAILED else "was cancelled"
        why = f": {(step.note or step.mark).rstrip('.')}" if step.note or step.mark else ""
        lines.append(f"Not done: step {plan.number(step)}, “{step.title}”, {ending}{why}.")
    plan.answer, plan.ungrounded, plan.stale = "\n\n".join(lines), ungrounded, False
    plan.answered_for, plan.answered_from = [], ""
    plan.answered_at = datetime.now(UTC).isoformat(timespec="seconds")


def note_answers_values(plan: Plan, values: list[str]) -> None:
    if plan.answer and not plan.stale:
        plan.answered_for = values


def mark_answer_stale(plan: Plan, results: str = UNKNOWN_RESULTS) -> None:
    """Mark the answer as out of date. `results` is a digest of the results that it was based on."""
    if plan.answer:
        plan.stale, plan.answered_from = True, results


def mark_answer_fresh(plan: Plan) -> None:
    plan.stale, plan.answered_from = False, ""


def clear_answer(plan: Plan) -> None:
    plan.answer, plan.answered_at, plan.ungrounded, plan.stale = "", "", [], False
