"""Code that the model tries out: an attempt that is always rolled back, and joins no step."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..agent import parts
from ..agent.news import News
from ..errors import PlannerError, Stopped
from ..kernel.workspace import Work
from ..plan.attempt import Failure, Result
from ..plan.events import EventKind
from ..plan.model import Cell, Option, Question, QuestionKind, Remark
from ..plan.rollback import Rollback, listed
from .autosave import Autosave
from .consent import Consent, Verdict
from .display import Attempt
from .execute import Executor
from .part import RunPart
from .questions import Heard, Questions
from .risk_gate import Permit, RiskGate
from .written import Earlier

ONCE = Option("Allow once")
FOR_THIS_PLAN = Option("Allow for this plan", "The agent may try more code without asking")
DO_NOT_ALLOW = Option(
    "Do not allow", "Planning goes on without running this code", recommended=True
)
_INSTEAD = "Go on without it, or make it a step."


@dataclass(eq=False)
class Explorer(RunPart):
    consent: Consent
    gate: RiskGate
    executor: Executor
    questions: Questions
    autosave: Autosave
    news: News

    def explore(self, code: str, may_precede_a_plan: bool) -> Result:
        """Run the code and roll it back. Raises `PlannerError` if the code may not run."""
        verdict = self.consent.may_explore(self.config.options)
        is_early = not self.consent.covers_the_plan
        cannot_ask = verdict == Verdict.ASK and not self.config.can_ask
        if verdict == Verdict.REFUSE or cannot_ask or (is_early and not may_precede_a_plan):
            raise PlannerError(
                "explore needs the user's consent, and cannot have it now. Look with the other "
                "tools, or make this a step."
            )
        shown, permit = code, self.gate.admit_to_explore(Cell(code))
        if isinstance(permit, Permit) and verdict == Verdict.ASK:
            heard = self._ask(code)
            if heard.choice == DO_NOT_ALLOW.label:
                return self._declined(heard.reason)
            if (shown := heard.code.strip()) != code:
                permit = self.gate.admit_to_explore(Cell(shown))
        if isinstance(permit, Failure):
            self.display.record(EventKind.REFUSAL, f"Did not explore: {permit}", code=shown)
            result = Result(failure=permit)
        else:
            result = self._run(shown, permit)
        return replace(result, code=shown, edited=shown != code)

    def _ask(self, code: str) -> Heard:
        options = [ONCE, DO_NOT_ALLOW]
        if not self.consent.shows_all_code(self.config.options):
            options.insert(1, FOR_THIS_PLAN)
        text = "Let the agent try this code? It is rolled back afterwards, and leaves no cell."
        heard = self.questions.confirm(Question(text, (*options,), QuestionKind.CODE, code))
        if not heard.choice:
            if heard.code.strip() != code:
                edit = parts.source(heard.code, self.config.options.privacy)
                self._tell("The user changed the code that you wanted to try, to this:", edit)
            raise Stopped
        if heard.choice == FOR_THIS_PLAN.label:
            self.consent.allow_exploring()
        return heard

    def _declined(self, reason: str) -> Result:
        if reason:
            with self.autosave.changing() as plan:
                plan.remarks.append(Remark(reason))
        hint = f"They said: {reason}" if reason else _INSTEAD
        return Result(failure=Failure("The user declined this", hint=hint), feedback=reason)

    def _run(self, code: str, permit: Permit) -> Result:
        self.autosave.require_saved()
        rules = replace(self.gate.rules(permit, Earlier()), all_goes_back=True)
        result = self.executor.watch(Attempt("", code), Work(code, rules), "trying code")
        if result.pause:
            failure = Failure("Not allowed in explore", result.pause.reason, hint=_INSTEAD)
            result = replace(result, failure=failure)
        rollback = Rollback(result)
        self.display.record(
            EventKind.ATTEMPT,
            f"Tried code, and rolled it back: {result.failure or 'it ran'}",
            code=code,
            not_restored=rollback.not_restored,
        )
        if rollback.lost:
            self._tell("The code that you tried was not all rolled back.", *parts.rollback(result))
            raise Stopped(
                "Code that the model tried may have changed data that could not be restored: "
                f"{listed(rollback.lost)}. Check or recreate that data, then resume."
            )
        if rollback.not_restored:
            stay = listed(rollback.not_restored)
            self.display.notice(f"The model tried some code. Not put back: {stay}.")
        if result.interrupted:
            self._tell("The user interrupted the code that you tried. It was rolled back.")
            raise Stopped("Code that the model was trying was interrupted, and rolled back.")
        return result

    def _tell(self, *news: parts.Part | str) -> None:
        with self.display.lock:
            self.news.tell(*news)
