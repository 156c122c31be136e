"""Executing an attempt: gate, run as a transaction, check, record."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..agent.host import Proposal
from ..errors import Stopped
from ..kernel.workspace import Work
from ..plan import lifecycle
from ..plan.attempt import Failure, Result
from ..plan.events import EventKind
from ..plan.model import Cell, Output, PlanStatus, Step, StepStatus
from ..source.names import bound_names
from ..store.results import difference
from . import gate, recipe
from .live import Attempt

if TYPE_CHECKING:
    from .run import Run

FAILURES_SHOWN = 20


def key_of(run: Run, cell: Cell) -> str:
    """What the undo journal knows a cell by."""
    return f"{run.progress.tag}:{cell.id}"


def execute_new(run: Run, step: Step, proposal: Proposal) -> Result:
    """Code that the model has just written."""
    code = proposal.code
    checks = [*proposal.checks, *(step.checks if proposal.ends_step else ())]
    cell = Cell(code, list(dict.fromkeys(c.strip() for c in checks)), worker=proposal.worker)
    verdict = not run.plan.one_shot or _approve_outside_a_plan(run, step, cell, proposal.ends_step)
    if isinstance(verdict, Failure):
        return _failed(run, step, Attempt(step.id, cell.code), Result(failure=verdict))
    return _execute(run, step, cell, proposal, show=not verdict)


def execute_stored(run: Run, step: Step, cell: Cell) -> Result:
    """Code that the plan already holds."""
    ends_step = step.written and step.status.is_open and cell is step.cells[-1]
    if ends_step:
        cell.checks = list(dict.fromkeys([*cell.checks, *step.checks]))
    return _execute(run, step, cell, Proposal(cell.code, ends_step=ends_step), show=False)


def _approve_outside_a_plan(run: Run, step: Step, cell: Cell, ends_step: bool) -> bool | Failure:
    """Whether the code is approved already, so that the gate need not show it."""
    wiring = run.wiring
    if wiring.options.yes:
        return True
    if wiring.attended or (wiring.ask_user and not wiring.approve):
        return False
    with run.changing() as plan:
        step.cells.append(cell)
        step.written, plan.approved, plan.status = ends_step, False, PlanStatus.REVIEW
        run.progress.reviewed = True
    verdict = wiring.approve and run.person.call_safely("approve", wiring.approve, plan)
    if not verdict:
        raise Stopped  # It stays a draft of one step, for someone to approve later.
    with run.lock:
        lifecycle.drop_waiting_code(step)
        plan.status, run.progress.reviewed = PlanStatus.RUNNING, False
    return gate.declined(run, verdict) if isinstance(verdict, str) else True


def _execute(run: Run, step: Step, cell: Cell, proposal: Proposal, show: bool) -> Result:
    progress, stored = run.progress, any(cell is other for other in step.cells)
    again = ""
    if cell.id in progress.repeats:
        again = "This risky code has run before."
    elif step.started:
        again = "Risky code of this step had started before, and may have had its effect."
    show |= _is_step_by_step(run, cell)
    parameters = recipe.parameters_for(run.plan, cell, run.plan.parameters)
    permit = gate.admit(run, cell.code, cell.checks, parameters=parameters, show=show, again=again)
    if isinstance(permit, Failure):
        return _failed(run, step, Attempt(step.id, cell.code), Result(failure=permit))
    if permit.left_out:
        left_out = Result(progress.repeats.get(cell.id, []))
        return _keep(run, step, cell, left_out, proposal.ends_step)

    code, all_parameters = permit.code, run.plan.parameters
    if not stored:
        code, all_parameters = recipe.lift_parameters(run, code)
    recipe.note_inputs(run, [code, *cell.checks])
    run.plan.approved |= not stored
    if permit.risks or permit.new_files:
        with run.changing():
            step.started = permit.code if permit.risks else ""
            _own(run, permit.new_files)

    parameters = recipe.parameters_for(run.plan, replace(cell, code=code), all_parameters)
    work = Work(code, cell.checks, parameters, progress.tag, key_of(run, cell), proposal.protected)
    attempt = Attempt(step.id, permit.code, worker=cell.worker)
    result = watch(run, attempt, work)
    _own(run, [path for pattern in permit.patterns for path in sorted(glob.glob(pattern))])
    result = replace(
        result, changes=[c for c in result.changes if c.name not in bound_names(parameters)]
    )
    if result.failure is None:
        cell.code, run.plan.parameters = code, all_parameters
        return _keep(run, step, cell, result, proposal.ends_step)
    if permit.risks:
        advice = f"{result.failure.hint} What it did to files or databases was not undone."
        result = replace(result, failure=replace(result.failure, hint=advice.strip()))
    return _failed(run, step, attempt, result)


def _is_step_by_step(run: Run, cell: Cell) -> bool:
    options, is_new = run.wiring.options, cell.id not in run.progress.repeats
    wanted = options.step or (run.plan.step_by_step and is_new)
    if wanted and is_new and not run.person.reachable and not options.yes:
        raise Stopped(
            "The code is to be shown before it runs, and nobody is attached. Resume it in a "
            "notebook, or add --yes."
        )
    return wanted and run.person.reachable


def _own(run: Run, paths: Iterable[str | Path]) -> None:
    made = [os.path.relpath(path, run.folder).replace(os.sep, "/") for path in paths]
    run.plan.own_files = list(dict.fromkeys([*run.plan.own_files, *made]))


def watch(run: Run, attempt: Attempt, work: Work) -> Result:
    """Run it in the kernel, with its output in view as it comes."""

    def show(outputs: list[Output]) -> None:
        attempt.outputs = outputs
        run.notify()

    run.check_stop()
    run.live.running = attempt
    run.doing("running code")
    try:
        result = run.workspace.attempt(work, run.stopping, show, run.wiring.workdir)
    finally:
        run.live.running = None
    if result.interrupted:
        run.stopping.set()
    return result


def _keep(run: Run, step: Step, cell: Cell, result: Result, ends_step: bool) -> Result:
    progress = run.progress
    with run.lock:
        cell.ran, cell.outputs, cell.changes = True, result.outputs, result.changes
        cell.seconds, step.started, progress.last_failure = result.seconds, "", ""
        if not any(cell is other for other in step.cells):
            step.cells.append(cell)
        before = progress.repeats.pop(cell.id, None)
        number = run.plan.number(step)
    if before and (differs := difference(before, cell.outputs)):
        progress.differences.append(f"step {number}: {differs}")
    if before is None:
        recipe.update(run)
    run.record(EventKind.ATTEMPT, f"Step {number}: the code ran", code=cell.code)
    with run.changing():
        if ends_step:
            complete(run, step)
        mark_undoable(run)
    return result


def complete(run: Run, step: Step) -> None:
    lifecycle.end(step, StepStatus.COMPLETED)
    run.record(EventKind.STEP, f"Step {run.plan.number(step)} completed")
    if not run.stopping.is_set():
        lifecycle.start_next(run.plan)


def mark_undoable(run: Run) -> None:
    """A step can be undone if the snapshots of it and of all later code are still kept."""
    undoable = set()
    for step in reversed(run.plan.steps):
        if not all(run.workspace.journal.has(key_of(run, c)) for c in step.cells if c.ran):
            break
        if step.has_run or step.status == StepStatus.COMPLETED:
            undoable.add(step.id)
    run.live.undoable = undoable


def _failed(run: Run, step: Step, attempt: Attempt, result: Result) -> Result:
    number, failure = run.plan.number(step), result.failure
    assert failure
    attempt.outputs = result.outputs
    attempt.error = str(failure) if failure.message else f"{failure}. {failure.hint}".strip()
    run.live.failed = [*run.live.failed[-FAILURES_SHOWN + 1 :], attempt]
    run.progress.last_failure = attempt.error
    summary = f"Step {number} failed: {attempt.error}"
    run.record(
        EventKind.ATTEMPT, summary, code=attempt.code, not_restored=result.lost + result.left
    )
    if result.lost:
        run.keeper.resume()
        with run.changing() as plan:
            step.status, plan.status = StepStatus.FAILED, PlanStatus.FAILED
            plan.reason = (
                f"Step {number} failed ({failure.kind}), and may have changed what could not be "
                f"restored: {', '.join(result.lost)}. Check or remake that, then retry."
            )
        raise Stopped
    if result.interrupted:
        raise Stopped(f"Step {number} was interrupted, and its variables were put back.")
    return result
