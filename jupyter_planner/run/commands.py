"""Apply the user's commands. This is the only way in which a person changes a run."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ..agent import intent, parts
from ..agent.news import News
from ..data.credentials import redact_json
from ..errors import PlannerError
from ..plan import commands as c
from ..plan import edits, lifecycle
from ..plan.code_box import box_text
from ..plan.events import EventKind
from ..plan.model import Remark, Step, StepStatus
from .consent import Consent
from .execute import Executor
from .limits import Limits
from .machine import TABLE, Cause, Machine, Move, Phase
from .part import RunPart
from .questions import Heard, Questions
from .repeats import Repeats
from .reruns import Reruns
from .undo import Undoer


@dataclass(eq=False)
class Commands(RunPart):
    """Applies commands to a run. The caller holds the run's lock."""

    machine: Machine
    consent: Consent
    repeats: Repeats
    executor: Executor
    undoer: Undoer
    reruns: Reruns
    questions: Questions
    limits: Limits
    news: News

    def apply(self, command: c.Command) -> None:
        """Apply a command. If it is not possible now, raise `PlannerError` and change nothing."""
        command = type(command)(**redact_json(asdict(command)))
        self._check(type(command))
        meant, before = self._meant_by(command), self.machine.state
        kind = type(meant)
        goes_on = TABLE[before.phase][kind] == Move.RESUME or kind is c.Rerun
        if goes_on:
            self.config.refresh(self.plan)
        self._carry_out(meant)
        if before.is_idle:
            self.stop.clear()
        if goes_on or kind is c.PlanAgain:
            self.limits.renew()
        self.machine.fire(kind, "You rejected the plan." if kind is c.Reject else "")
        if kind is c.Reject and self.plan.rejected and not self.repeats.pending:
            self.drop_follow_up()
        if not isinstance(command, c.Answer):
            self.display.record(EventKind.COMMAND, type(command).__name__, **asdict(command))

    def drop_follow_up(self) -> None:
        """Remove a rejected follow-up, if none of it has run, and so restore the earlier plan."""
        if lifecycle.drop_follow_up(self.plan):
            self.consent.end_follow_up()
            self.machine.fire(Cause.FINISHED)
            self.news.take()
            self.news.tell(afresh=True)

    def _check(self, kind: type[c.Command]) -> None:
        if self.machine.accepts(kind):
            return
        if question := self.display.live.question:
            raise PlannerError(
                f"A question is waiting: {question.text} Answer it, or stop the plan."
            )
        if kind is c.Answer:
            raise PlannerError("No question is waiting for that answer.")
        refusal = f"The plan is {self.machine.phase.words}, so {kind.__name__} is not possible now."
        is_in_the_way = not self.machine.state.is_idle and kind is not c.Resume
        advice = " Stop it first." if is_in_the_way and kind in TABLE[Phase.STOPPED] else ""
        raise PlannerError(refusal + advice)

    def _meant_by(self, command: c.Command) -> c.Command:
        """Interpret a message sent during review: "just run it" approves, the rest is feedback."""
        if not self.machine.accepts(c.Revise):
            return command
        match command:
            case c.Reject(words) if not words.strip():
                return command
            case c.Reject(words):
                return c.Revise(words)
            case c.Revise(words) | c.Say(words) if intent.says_only_just_run(words):
                self.config.session.just_run.append(self.plan.goal)
                return c.Approve()
            case c.Say(words):
                return c.Revise(words)
        return command

    def _carry_out(self, command: c.Command) -> None:
        question = self.display.live.question
        match command:
            case c.Approve() if question:
                self.questions.close(Heard(question.options[0].label, question.code))
            case c.Reject(reason) if question:
                no = question.options[-1].label
                self.questions.close(Heard(no, question.code, reason.strip()))
            case c.EditCode(text, "") if question:
                self.questions.edit_code(text)
            case c.EditCode() if question:
                raise PlannerError(
                    f"A question is waiting: {question.text} Answer it, or stop the plan."
                )
            case c.Answer() if not question and self.plan.question:
                self.questions.answer_later(self.plan.question, command)
                self.news.tell(f"The user has answered: {self.plan.decisions[-1].choice}")
            case c.Answer():
                self.questions.answer(command)
            case c.Approve(step_by_step):
                self._approve(step_by_step)
            case c.Revise(feedback):
                self._revise(_words(feedback))
            case c.Say(text):
                self._say(_words(text))
            case c.Stop() | c.Interrupt():
                self._stop(interrupt=isinstance(command, c.Interrupt))
            case c.Resume():
                self._resume()
            case c.Retry(step):
                self._retry(self._step_to_force(step))
            case c.Skip(step):
                self._skip(self._step_to_force(step))
            case c.Undo():
                self.undoer.request(command)
            case c.Rerun():
                self.reruns.request(command)
            case c.RewriteAnswer():
                self.reruns.request_an_answer()
            case c.Reject() | c.PlanAgain():
                pass  # The change of state is all that there is to them.
            case _:
                self._edit(command)

    def _approve(self, step_by_step: bool) -> None:
        if not self.plan.steps:
            raise PlannerError("The plan has no steps. Add one, or ask for a revision.")
        self.consent.approve(step_by_step)
        self.news.tell("The user approved this plan. Work from their version.")

    def _revise(self, feedback: str) -> None:
        self.plan.remarks.append(Remark(feedback))
        lifecycle.clear_answer(self.plan)
        self.consent.begin_draft()
        self.news.quote_user("The user wants the plan revised:", feedback)

    def _say(self, text: str) -> None:
        plan, follows_up = self.plan, self.machine.phase == Phase.COMPLETED
        if follows_up:
            self.consent.begin_follow_up()
        plan.remarks.append(Remark(text, (plan.answer or "Done.") if follows_up else ""))
        if self.machine.state.is_idle:
            self._hand_back_open_steps()
        else:
            self.news.queued_notes.append(text)
        lifecycle.clear_answer(plan)
        self.news.quote_user("The user now says:", text)

    def _hand_back_open_steps(self) -> None:
        """Have the model rewrite the open steps' stored code, so that it heeds the user's message.

        Code that the user has just typed is kept, and so is code that rebuilds the finished steps.
        """
        failed = [step for step in self.plan.steps if step.halts]
        lifecycle.reopen_failed(self.plan)
        for step in self.plan.open_steps:
            rebuilds = step not in failed and any(cell in self.repeats for cell in step.cells)
            if not rebuilds and not self._has_untried_edit(step):
                self.executor.hand_back(step)

    def _stop(self, interrupt: bool) -> None:
        live = self.display.live
        self.stop.set()
        if live.question:
            self.questions.close(Heard("", live.question.code))
        if interrupt and live.running:
            self.config.workspace.interrupt()

    def _resume(self) -> None:
        lifecycle.reopen_failed(self.plan)
        self.news.tell("The run had stopped, and the user has resumed it.")

    def _step_to_force(self, step_id: str) -> Step:
        """The step to retry or skip: by default a halting one, else a failed or the current one."""
        plan = self.plan
        failed = [step for step in plan.steps if step.status == StepStatus.FAILED]
        candidates = [*(step for step in failed if step.halts), *failed, *plan.open_steps]
        step = plan.step(step_id) if step_id else next(iter(candidates), None)
        if step is None or step.status == StepStatus.COMPLETED:
            raise PlannerError("No step has failed or is open. Undo a step to do it again.")
        return step

    def _retry(self, step: Step) -> None:
        if not self._has_untried_edit(step):
            self.executor.hand_back(step)
        if not step.status.is_open:
            lifecycle.reopen(self.plan, step)
        self.news.tell(f"The user wants you to try step {self.plan.number(step)} again.")

    def _skip(self, step: Step) -> None:
        lifecycle.end(step, StepStatus.CANCELLED, "skipped by the user")
        lifecycle.clear_answer(self.plan)
        self.news.tell(f"The user has skipped step {self.plan.number(step)}.")

    def _has_untried_edit(self, step: Step) -> bool:
        failed = {attempt.code for attempt in self.display.live.failed if attempt.step == step.id}
        return any(cell.edited and cell.code not in failed for cell in step.waiting)

    def _edit(self, edit: c.Edit) -> None:
        plan, before = self.plan, edits.wording(self.plan)
        edits.apply_edit(plan, edit)
        if not isinstance(edit, c.EditStep | c.EditCode):
            return
        step = plan.step(edit.step)
        has_users_code = any(cell.edited for cell in step.waiting)
        if has_users_code and (isinstance(edit, c.EditCode) or edit.code is not None):
            code = parts.source(box_text(step.waiting), self.config.options.privacy)
            self.news.tell(f"The user has written the code of step {plan.number(step)}:", code)
        elif not has_users_code and plan.approved and before != edits.wording(plan):
            self.executor.hand_back(step)  # Its stored code did what the old words said.


def _words(text: str) -> str:
    if not text.strip():
        raise PlannerError("Say in a sentence what you would like.")
    return text.strip()
