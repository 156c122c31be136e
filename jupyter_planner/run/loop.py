"""What a run does in each of its states.

A live run, a replay, a resume and an opened file differ only in the plan that they start from.
"""

from __future__ import annotations

import traceback
from dataclasses import replace

from ..agent.parts import from_the_data
from ..data.credentials import redact
from ..errors import Declined, LeftForReview, PlannerError, Stopped
from ..plan import edits, lifecycle
from ..plan.commands import Approve, Reject, Revise
from ..plan.events import EventKind
from ..plan.model import Cell, PlanStatus, Step, StepStatus
from ..source.values import statements_of
from .agent_host import NoModel
from .assembly import Assembly
from .consent import Verdict
from .machine import Cause, Phase
from .open_plan import Opened, Opener, Start, has_all_code, is_complete, open_file, plan_again
from .prepare import KernelIs


class Loop(Assembly):
    _owes_an_answer = True
    """False for a plan that only has to run the code that it came with."""

    def begin(self) -> None:
        """Move to the state that the plan was opened for. The caller holds the run's lock."""
        opened, plan, start = self.opened, self.plan, self.opened.start
        self.applied.register()
        self.display.log_to(self.autosave.log)
        if opened.news:
            self.news.tell(opened.news)
        if opened.source is None:
            if opened.earlier:
                lifecycle.inherit(plan, opened.earlier)
            self.machine.fire(Cause.NEEDS_DRAFT)
            return
        self.display.record(EventKind.PLAN, f"Opened {opened.source.name}")
        if plan.reason:
            self.news.tell("When it last stopped, the user was told:", from_the_data(plan.reason))
        by_a_model = bool(plan.provenance.model) or not has_all_code(plan)
        was_at_work = by_a_model and not is_complete(plan) and start != Start.REPLAY
        self._owes_an_answer = was_at_work or bool(plan.answer)
        if start == Start.HOLD:
            trigger = self._saved_state()
        else:
            trigger = Cause.NEEDS_REVIEW if start == Start.REVIEW else Cause.NEEDS_KERNEL
            self.display.update(replay=is_complete(plan) and start != Start.REVIEW)
            lifecycle.reopen_failed(plan)
        if start == Start.REVIEW:
            self.earlier.remember()
            self.repeats.rewind()
            self.consent.withdraw()
        if start != Start.HOLD and (given := self.config.named.get("parameters")):
            self.reruns.values.ask_for(given)
        self.autosave.opened(for_review=start == Start.REVIEW)
        self.machine.fire(trigger, plan.reason if start == Start.HOLD else "")

    def move(self, opener: Opener) -> Opened | None:
        """Do the next piece of work. Return another plan if the run should switch to it."""
        self.autosave.claim()
        with self.display.lock:
            state = self.machine.state
            if not state.is_idle:
                self.stop.check()
        if not state.is_idle:
            self.autosave.require_saved()
        match state.phase:
            case Phase.OPENING:
                return opener(self.finder)
            case Phase.REPLANNING:
                return plan_again(self.finder, self.applied, "", self.opened.earlier)
            case Phase.DRAFTING:
                return self._draft()
            case Phase.PRESENTING:
                self._present()
            case Phase.PREPARING:
                self._prepare()
            case Phase.EXECUTING:
                self._execute()
            case Phase.ANSWERING:
                self._answer()
            case Phase.UNDOING:
                self.undoer.undo()
            case _ if any(cell.edited for cell in self.plan.cells):  # Idle, after an edit.
                self._update_provenance()
        return None

    def halt(self, error: Exception) -> None:
        """Stop the run because of this error."""
        reason = redact(str(error))
        if not isinstance(error, Stopped | PlannerError):
            self.display.record(EventKind.ERROR, repr(error), traceback=traceback.format_exc())
            reason = redact(
                f"jupyter_planner hit an internal error: {error!r}. Please report it, with the "
                "traceback from the events (`%plan events --full`)."
            )
        with self.display.lock:
            step, _ = lifecycle.due(self.plan)
            if isinstance(error, LeftForReview):
                self.machine.fire(Cause.LEFT_FOR_REVIEW)
            elif step and step.halts and self.machine.phase == Phase.EXECUTING:
                self._fail(step)
            else:
                self.machine.fire(Cause.HALTED, reason)
                self.display.record(EventKind.PLAN, f"Stopped. {reason}")
                if reason and reason != self.plan.reason:
                    self.display.notice(reason)
                if isinstance(error, Declined) and self.plan.one_shot:
                    self.commands.drop_follow_up()

    def _draft(self) -> Opened | None:
        if self.plan.question:
            self._ask_again()
        elif self.reruns.answer_stands:
            self.machine.fire(Cause.STEPS_ENDED)
        elif self.plan.one_shot and self.plan.open_steps:  # The user has opened one meanwhile.
            self.machine.fire(Cause.NEEDS_KERNEL)
        else:
            self.host.take_turn()
        command, self.reruns.for_the_earlier_plan = self.reruns.for_the_earlier_plan, None
        if not command:
            return None
        opened = open_file(self.finder, self.config.plans.locate(self.plan.continues), Start.HOLD)
        return replace(opened, command=command if opened.consent.trusted else None)

    def _present(self) -> None:
        """Let `--yes` or the `approve` callback decide on the draft, or leave it for review."""
        self._update_provenance()
        with self.autosave.changing():
            if self.machine.phase == Phase.PRESENTING and self.news.user_spoke:
                self.consent.begin_draft()  # This draft does not know of their last words.
                self.machine.fire(Cause.NEEDS_DRAFT)
            if self.machine.phase != Phase.PRESENTING:
                return
        self.limits.warn_if_short(self.plan)
        by, verdict = self._verdict()
        with self.display.lock:
            if self.machine.phase != Phase.PRESENTING:  # The person was quicker.
                return
            self.stop.check()
            if not by:
                self.machine.fire(Cause.LEFT_FOR_REVIEW)
                return
            self.display.record(EventKind.COMMAND, f"Reviewed by {by}: {verdict}")
            if isinstance(verdict, str) and verdict.strip():
                self.commands.apply(Revise(verdict))
            else:
                self.commands.apply(Approve() if verdict else Reject())

    def _verdict(self) -> tuple[str, object]:
        """Who decides on the draft, if anyone does, and what they say: yes, no, or feedback."""
        options, approve = self.config.options, self.config.approve
        if options.yes and self.consent.trusted and not options.draft:
            return "--yes", True
        if approve is None or options.draft:
            return "", None
        before = edits.wording(self.plan)
        verdict = self.questions.call("approve", approve, self.plan)
        edits.note_direct_edits(self.plan, before)
        return "the approve callback", verdict

    def _update_provenance(self) -> None:
        """Update the set-up and inputs, but only if the kernel's state matches the plan."""
        if self.consent.trusted and self.preparation.kernel == KernelIs.IN_STEP:
            self.provenance.update()

    def _prepare(self) -> None:
        if self.consent.may_prepare:
            self.preparation.prepare()
        self.machine.fire(Cause.STEP_IS_DUE)

    def _execute(self) -> None:
        step, cell = lifecycle.due(self.plan)
        is_stored = bool(step and (cell or step.written))
        if step and step.halts:
            self._fail(step)
        elif step and is_stored and self._may_run(cell):
            self.executor.run_stored(step, cell)
        elif self.plan.question:
            self._ask_again()
        elif step is None:
            self._end_the_steps()
        elif not is_stored and self.consent.may_ask_for_code:
            self.host.take_turn()
        else:
            self.machine.fire(Cause.NEEDS_REVIEW)

    def _may_run(self, cell: Cell | None) -> bool:
        if cell is None:
            return self.consent.may_prepare
        return self.consent.may_run(cell, self.config.options) != Verdict.REFUSE

    def _ask_again(self) -> None:
        """Ask the model's question again, if it was open when the run stopped."""
        question = self.plan.question
        assert question
        choice = self.questions.decide(question)
        with self.display.lock:
            self.news.tell(f"You asked: {question.text} The answer: {choice}")

    def _end_the_steps(self) -> None:
        with self.display.lock:
            self.reruns.report()
            self.machine.fire(Cause.STEPS_ENDED)

    def _answer(self) -> None:
        plan = self.plan
        is_owed = self._owes_an_answer or self.host.has_been_asked or self.news.user_spoke
        if lifecycle.due(plan)[0]:
            self.machine.fire(Cause.STEP_IS_DUE)
        elif self.reruns.answer_stands or (plan.steps and not plan.answer and not is_owed):
            self._finish()
        elif not plan.approved:  # A follow-up.
            self.machine.fire(Cause.NEEDS_DRAFT)
        else:
            try:
                self.host.take_turn()
            except NoModel:
                self.display.notice("No model is set up, so no answer is written.")
                self._finish()

    def _finish(self) -> None:
        answer = self.plan.answer
        if not self.autosave.is_as_opened:
            self.provenance.update()
        with self.display.lock:
            if self.plan.answer != answer:  # The user has just spoken.
                return
            self.consent.end_follow_up()
            self.repeats.differences.clear()
            self.reruns.wants_a_new_answer = False
            if self.host.has_been_asked:
                lifecycle.note_answers_values(self.plan, statements_of(self.plan.parameters))
            if failed := [step for step in self.plan.steps if step.status == StepStatus.FAILED]:
                self._fail(failed[0])
            else:
                self.machine.fire(Cause.FINISHED)
                self.display.record(EventKind.PLAN, "The plan has completed")

    def _fail(self, step: Step) -> None:
        errors = [attempt.error for attempt in self.display.live.failed if attempt.step == step.id]
        why = [step.note, *errors[-1:], *self.provenance.changed_inputs]
        sentences = " ".join(f"{text.rstrip('.')}." for text in why if text)
        with self.display.lock:
            reason = f"Step {self.plan.number(step)} failed: {sentences}"
            self.machine.fire(Cause.STEP_FAILED, reason if sentences else f"{reason[:-2]}.")
            self.display.record(EventKind.PLAN, "The plan has failed")

    def _saved_state(self) -> Cause:
        plan = self.plan
        if not plan.approved and plan.open_steps and not plan.question and not plan.rejected:
            return Cause.NEEDS_REVIEW
        saved = {PlanStatus.COMPLETED: Cause.FINISHED, PlanStatus.FAILED: Cause.STEP_FAILED}
        return saved.get(plan.status, Cause.OPENED_STOPPED)
