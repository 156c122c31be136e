"""The one loop: a step that has trusted code runs it, and any other step asks the model.

A live run, a replay, a resume and an opened file differ only in the plan that they start from.
"""

from __future__ import annotations

import traceback
from typing import TYPE_CHECKING

from ..agent import intent, parts
from ..data.credentials import redact
from ..errors import Declined, PlannerError, Stopped
from ..plan import lifecycle
from ..plan.events import EventKind
from ..plan.model import Cell, PlanStatus, Step, StepStatus
from . import attempts, preparing, recipe, requests, reviewing, stored
from .hosting import RunHost

if TYPE_CHECKING:
    from ..agent.agent import Agent
    from .run import Run
    from .session import Wiring

_GOING = (PlanStatus.DRAFTING, PlanStatus.RUNNING)


class Loop:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._agent: tuple[Wiring, Agent] | None = None

    def has_work(self) -> bool:
        run = self._run
        unreviewed = run.status == PlanStatus.REVIEW and not run.progress.reviewed
        return bool(run.errands) or run.status in _GOING or unreviewed

    def work(self) -> None:
        run = self._run
        try:
            run.keeper.claim()
            while self.has_work():
                run.check_stop()
                self._move()
        except Declined as stop:
            with run.lock:
                if not (run.plan.one_shot and lifecycle.drop_follow_up(run.plan)):
                    self._halt(str(stop))
        except Stopped as stop:
            self._halt(str(stop))
        except PlannerError as fault:
            self._agent = None  # The user may put a key or an address right before they resume.
            self._halt(str(fault))
        except Exception as error:
            run.record(EventKind.ERROR, repr(error), traceback=traceback.format_exc())
            self._halt(
                f"jupyter_planner hit a fault of its own: {error!r}. Please report it, with the "
                "traceback from the events."
            )
        finally:
            with run.changing() as plan:
                if plan.status == PlanStatus.FAILED and not plan.reason:
                    plan.reason = self._why_it_failed()

    def _move(self) -> None:
        run, plan, progress = self._run, self._run.plan, self._run.progress
        step, cell = lifecycle.due(plan) or (None, None)
        if run.errands:
            try:
                run.errands[0]()
            finally:
                run.errands.popleft()
        elif not run.keeper.settled:
            run.opener(run)
        elif plan.status == PlanStatus.REVIEW:
            reviewing.review(run)
        elif plan.status == PlanStatus.DRAFTING and not plan.question:
            self._ask_the_model()
        elif (progress.unprepared or progress.resumed) and self._has_consent():
            preparing.prepare(run)
        elif step and self._may_run(step, cell):
            self._run_stored(step, cell)
        elif plan.question:
            run.keeper.resume()
            question = plan.question.text
            run.tell_model(f"You asked: {question} The answer: {run.person.decide(plan.question)}")
        elif not step and (plan.answer or (plan.steps and not progress.wants_answer)):
            self._finish()
        elif plan.approved or (plan.one_shot and step and not cell and run.live.trusted):
            self._ask_the_model()
        else:
            plan.status = PlanStatus.REVIEW if step else PlanStatus.DRAFTING

    def _has_consent(self) -> bool:
        """The user has approved the plan, or code of it that has run before."""
        run, plan = self._run, self._run.plan
        ran = bool(run.progress.repeats) or any(cell.ran for cell in plan.cells)
        return run.live.trusted and (plan.approved or ran)

    def _may_run(self, step: Step, cell: Cell | None) -> bool:
        """The step has stored code, or needs none, and that code has been approved."""
        run = self._run
        if cell is None:
            return step.written and self._has_consent()
        return run.live.trusted and (run.plan.approved or cell.id in run.progress.repeats)

    def _run_stored(self, step: Step, cell: Cell | None) -> None:
        run = self._run
        repeat = cell is not None and cell.id in run.progress.repeats
        if cell and not repeat:
            run.keeper.resume()
        with run.changing() as plan:
            if step.status.is_open:
                lifecycle.start_next(plan)
            if cell is None and set(step.checks) <= {c for k in step.cells for c in k.checks}:
                return attempts.complete(run, step)
            if cell is None:
                step.cells.append(cell := Cell(""))
        run.tell_model(afresh=True)
        failure = attempts.execute_stored(run, step, cell).failure
        if failure is None:
            return None
        run.tell_model(
            "The step's stored code failed.", *parts.failure(failure, run.wiring.options.privacy)
        )
        if plan.one_shot and not repeat and step.id not in run.progress.users_code:
            return stored.rewrite(run, step)
        with run.changing():
            step.status, plan.status = StepStatus.FAILED, PlanStatus.FAILED
        return None

    def _ask_the_model(self) -> None:
        run, plan, progress = self._run, self._run.plan, self._run.progress
        if self._agent is None or self._agent[0] is not run.wiring:
            from ..agent.agent import Agent

            try:
                model = run.wiring.new_model(run.wiring.values)
            except PlannerError:
                if (
                    plan.status != PlanStatus.RUNNING
                    or plan.open_steps
                    or not progress.wants_answer
                ):
                    raise
                progress.wants_answer = False
                run.notice("No model is set up, so the steps have run and no answer is written.")
                return
            requests.connect(run, model)
            direct = any(intent.alike(plan.goal, goal) for goal in run.wiring.session.just_run)
            self._agent = run.wiring, Agent(RunHost(run, model), direct)
        agent = self._agent[1]
        with run.lock:
            run.keeper.resume()
            run.live.replay, progress.wants_answer, plan.options = False, True, run.wiring.lasting
            if plan.status == PlanStatus.RUNNING and plan.open_steps and not plan.active:
                with run.changing():
                    lifecycle.start_next(plan)
            news, afresh = progress.news, progress.afresh
            progress.news, progress.afresh = [], False
        if news:
            agent.tell(news, afresh)
        remarks = len(plan.remarks)
        agent.turn()
        if len(plan.remarks) > remarks:  # The user spoke while the answer was being written.
            lifecycle.clear_answer(plan)

    def _finish(self) -> None:
        run, progress = self._run, self._run.progress
        if not run.keeper.paused:
            recipe.update(run)
        with run.changing() as plan:
            if progress.differences:
                run.notice(f"The results differ from the saved ones, in {progress.differences[0]}")
                if run.live.replay or run.keeper.paused:
                    plan.stale = bool(plan.answer)
                    run.keeper.resume()
                progress.differences = []
            if progress.newly_trusted:
                run.keeper.resume()
            failed = any(step.status == StepStatus.FAILED for step in plan.steps)
            plan.approved = True
            plan.status = PlanStatus.FAILED if failed else PlanStatus.COMPLETED
            run.record(EventKind.PLAN, f"The plan has {'failed' if failed else 'completed'}")

    def _halt(self, reason: str) -> None:
        run, plan, reason = self._run, self._run.plan, redact(reason)
        with run.lock:
            run.errands.clear()
            run.progress.was_drafting |= run.keeper.settled and plan.status == PlanStatus.DRAFTING
            if run.status in (*_GOING, PlanStatus.WAITING) or (reason and not run.status.at_rest):
                plan.status, plan.reason = PlanStatus.STOPPED, reason
            elif run.status == PlanStatus.REVIEW and not run.progress.reviewed:
                plan.status = PlanStatus.STOPPED
            elif reason:
                run.notice(reason)
        run.record(EventKind.PLAN, f"Stopped. {reason}")

    def _why_it_failed(self) -> str:
        plan, progress = self._run.plan, self._run.progress
        step = next((s for s in reversed(plan.steps) if s.status == StepStatus.FAILED), None)
        if step is None:
            return ""
        why = [step.note, progress.last_failure, *progress.changed_inputs]
        said = [f"Step {plan.number(step)} failed:", *why]
        return " ".join(text.rstrip(".") + "." * (n > 0) for n, text in enumerate(said) if text)
