"""Applying a command: the one way in which a person changes a run."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

from ..agent import intent
from ..data.credentials import redact, redact_json
from ..errors import PlannerError
from ..plan import commands as c
from ..plan import lifecycle
from ..plan.edits import apply_edit
from ..plan.events import EventKind
from ..plan.model import PlanStatus, QuestionKind, Remark, StepStatus
from . import opening, stored, undoing

if TYPE_CHECKING:
    from .run import Run

_RESUMABLE = [status for status in PlanStatus if status.resumable]


def apply(run: Run, command: c.Command) -> None:
    with run.lock:
        if run.closed:
            raise PlannerError("A later cell has taken this plan over. Use its checklist.")
        if not isinstance(command, c.Answer):  # The gate refuses code that holds a credential.
            command = type(command)(**redact_json(asdict(command)))
        _dispatch(run, command)
        if not isinstance(command, c.Answer):
            run.record(EventKind.COMMAND, type(command).__name__, **asdict(command))
    run.notify()


def _dispatch(run: Run, command: c.Command) -> None:
    question = run.live.question
    match command:
        case c.Answer() if not question and run.plan.question and run.status.resumable:
            run.person.answer_later(run.plan.question, command)
            _go_on(run, f"The user has answered: {run.plan.decisions[-1].choice}")
        case c.Answer():
            run.person.hear(command)
        case c.Approve() | c.Reject() if question and question.kind == QuestionKind.CODE:
            option = question.options[0 if isinstance(command, c.Approve) else -1]
            run.person.hear(c.Answer(option.label))
        case c.Stop() | c.Interrupt():
            _stop(run, interrupt=isinstance(command, c.Interrupt))
        case c.Say():
            _say(run, _words(command.text))
        case _ if question:
            raise PlannerError(f"A question is waiting: {question.text} Answer it, or stop.")
        case c.Approve():
            approve(run, command.step_by_step)
        case c.Reject():
            reject(run)
        case c.Revise():
            revise(run, _words(command.feedback))
        case c.Resume():
            _require(run, "resume", *_RESUMABLE)
            lifecycle.reopen_failed(run.plan)
            _go_on(run)
        case c.Retry() | c.Skip():
            _force(run, command)
        case c.Undo():
            _undo(run, command)
        case c.PlanAgain():
            _require(run, "plan again", PlanStatus.REVIEW, PlanStatus.COMPLETED, *_RESUMABLE)
            run.granted = run.usage
            run.wake(lambda: opening.plan_again(run))
        case _:
            _edit(run, command)


def _require(run: Run, verb: str, *statuses: PlanStatus) -> None:
    if run.status not in statuses or run.errands or run.live.stopping:
        busy = " Stop it first." if run.busy and verb not in ("resume", "approve") else ""
        state = {"review": "under review"}.get(run.status, run.status)
        raise PlannerError(f"The plan is {state}, so there is nothing to {verb} now.{busy}")


def _words(text: str) -> str:
    if not text.strip():
        raise PlannerError("Say in a sentence what you would like.")
    return redact(text.strip())


def approve(run: Run, step_by_step: bool = False) -> None:
    _require(run, "approve", PlanStatus.REVIEW)
    plan = run.plan
    if not plan.steps:
        raise PlannerError("The plan has no steps. Add one, or ask for a revision.")
    plan.approved, plan.step_by_step, run.live.trusted = True, step_by_step, True
    _go_on(run, "The user approved this plan. Work from their version:")


def reject(run: Run) -> None:
    _require(run, "reject", PlanStatus.REVIEW)
    plan = run.plan
    if run.progress.repeats or not lifecycle.drop_follow_up(plan):
        plan.status, plan.reason, plan.rejected = PlanStatus.STOPPED, "You rejected the plan.", True
    if not run.progress.from_the_top:  # A file that was opened for review stays as it is.
        run.keeper.resume()
    run.wake()


def revise(run: Run, feedback: str) -> None:
    _require(run, "revise", PlanStatus.REVIEW)
    if intent.says_only_just_run(feedback):
        run.wiring.session.just_run.append(run.plan.goal)
        return approve(run)
    plan = run.plan
    plan.remarks.append(Remark(feedback))
    lifecycle.clear_answer(plan)
    plan.status, plan.one_shot, run.progress.reviewed = PlanStatus.DRAFTING, False, False
    run.tell_model(f"The user wants the plan revised: {feedback}")
    run.wake()
    return None


def _go_on(run: Run, news: str = "") -> None:
    plan, progress = run.plan, run.progress
    if run.status.at_rest:
        run.granted, progress.resumed = run.usage, run.status.resumable
        run.rewire()
    plan.status = PlanStatus.DRAFTING if progress.was_drafting else PlanStatus.RUNNING
    plan.reason, plan.rejected, progress.reviewed, progress.was_drafting = "", False, False, False
    run.tell_model(news or "The user stopped the run, and has resumed it.")
    run.wake()


def _stop(run: Run, interrupt: bool) -> None:
    if run.working:
        run.stopping.set()
        run.live.stopping = run.live.running is not None
        run.person.stir()
        if interrupt and run.live.running:
            run.workspace.interrupt()
    elif run.status == PlanStatus.REVIEW:
        run.plan.status = PlanStatus.STOPPED
        run.wake()


def _say(run: Run, text: str) -> None:
    plan = run.plan
    if run.status == PlanStatus.REVIEW:
        return revise(run, text)
    at_rest = run.status.at_rest
    if at_rest:
        _require(run, "follow up", run.status)
    follows_up = run.status == PlanStatus.COMPLETED
    plan.remarks.append(Remark(text, plan.answer or "Done." if follows_up else ""))
    lifecycle.clear_answer(plan)
    run.progress.wants_answer = True
    if at_rest:
        run.progress.was_drafting |= bool(plan.open_steps) and not (plan.approved or plan.one_shot)
        plan.approved &= not follows_up
        lifecycle.reopen_failed(plan)
        for step in plan.open_steps:
            if step.id not in run.progress.users_code and not stored.is_repeat(run, step):
                stored.rewrite(run, step)
        _go_on(run, f"The user now says: {text}")
    else:
        run.tell_model(f"The user now says: {text}")
    return None


def _force(run: Run, command: c.Retry | c.Skip) -> None:
    retry = isinstance(command, c.Retry)
    _require(run, "retry" if retry else "skip", *_RESUMABLE)
    plan = run.plan
    failed = [step for step in plan.steps if step.status == StepStatus.FAILED]
    step = plan.step(command.step) if command.step else next(iter(failed + plan.open_steps), None)
    if step is None or step.status == StepStatus.COMPLETED:
        raise PlannerError("No step has failed or is open. Undo a step to do it again.")
    run.keeper.resume()
    if retry:
        stored.rewrite(run, step)
        step = step if step.status.is_open else lifecycle.reopen(plan, step)
    else:
        lifecycle.end(step, StepStatus.CANCELLED, "skipped by the user")
        lifecycle.clear_answer(plan)
    verb = "try again" if retry else "skip"
    _go_on(run, f"The user wants you to {verb} step {plan.number(step)}.")


def _undo(run: Run, command: c.Undo) -> None:
    _require(run, "undo", PlanStatus.COMPLETED, *_RESUMABLE)
    ran = [step for step in run.plan.steps if step.has_run]
    step = run.plan.step(command.step) if command.step else next(reversed(ran), None)
    if step is None or not (step.has_run or step.status == StepStatus.COMPLETED):
        raise PlannerError("That step has not run, so there is nothing to undo.")
    if step.id not in run.live.undoable:
        raise PlannerError(
            f"Step {run.plan.number(step)} cannot be undone: it ran in another kernel, or its "
            "data did not fit in the undo memory. Run the notebook again from the top."
        )
    run.wake(lambda: undoing.undo(run, step.id, command.overwrite))


def _edit(run: Run, edit: c.Edit) -> None:
    _require(run, "edit", PlanStatus.REVIEW, *_RESUMABLE)
    plan, progress = run.plan, run.progress
    wording = [(step.title, step.details) for step in plan.steps]
    apply_edit(plan, edit)
    if isinstance(edit, c.EditStep):
        step = plan.step(edit.step)
        reworded = wording != [(step.title, step.details) for step in plan.steps]
        if edit.code is not None:
            progress.users_code.add(step.id)
        elif reworded and plan.approved and step.id not in progress.users_code:
            stored.rewrite(run, step)  # Its stored code did what the old words said.
    plan.stale = bool(plan.answer)
    run.keeper.resume()
    run.wake()
