"""Handle requests to run a plan again, or to rewrite its answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..agent import parts
from ..agent.news import News
from ..data.privacy import Privacy
from ..errors import PlannerError
from ..plan import lifecycle
from ..plan.commands import Rerun
from ..plan.model import Plan, Remark
from ..source.values import checked, differing, with_values
from .autosave import Autosave
from .consent import Consent
from .machine import Cause, Machine
from .new_values import NewValues
from .part import RunPart
from .repeats import Repeats


def can_run_again(plan: Plan) -> bool:
    """Whether the plan was approved, and every step that is still to run has its code."""
    unfinished = [step for step in plan.steps if step.status.is_open or step.halts]
    return plan.approved and bool(plan.cells) and all(step.written for step in unfinished)


@dataclass(eq=False)
class Reruns(RunPart):
    """Handles requests to run again. Each raises `PlannerError` if it is not possible.

    The caller holds the run's lock.
    """

    earlier_plan: Plan | None
    consent: Consent
    machine: Machine
    repeats: Repeats
    values: NewValues
    autosave: Autosave
    news: News

    def __post_init__(self) -> None:
        self.wants_a_new_answer = False
        self.for_the_earlier_plan: Rerun | None = None
        """Set when the model follows a plan up by running it again. That plan then takes over."""
        self.count = 0
        """How often the user has had it run again. What a model saw before no longer holds."""
        self._is_the_models = False

    @property
    def answer_stands(self) -> bool:
        """Whether the plan has an answer, and no new one has been requested."""
        return bool(self.plan.answer) and not (self.wants_a_new_answer and self.plan.stale)

    def request(self, command: Rerun) -> None:
        plan = self.plan
        if not (self.consent.trusted and can_run_again(plan)):
            raise PlannerError("Only an approved plan whose steps all have code can run again.")
        self.values.ask_for(command.parameters)
        self.count += 1
        self.display.update(notices=(), failed=())
        if not self.repeats.pending:
            self.autosave.opened(for_review=False)
        lifecycle.reopen_failed(plan)
        if command.request:
            plan.remarks.append(Remark(command.request, plan.answer or "Done."))
            lifecycle.clear_answer(plan)
            self.news.quote_user("The plan has run again, for the user's words:", command.request)

    def request_an_answer(self) -> None:
        if not self.plan.stale:
            raise PlannerError("The answer is up to date. To change it, ask a follow-up.")
        self.wants_a_new_answer = True
        old = parts.Part(f"The old answer: {self.plan.answer}", Privacy.SAMPLES)
        told = (
            "The user has run the plan again since you answered. Answer anew from the results "
            "above, for the parameters as they are now, whatever values the goal names."
        )
        self.news.tell(told, old, afresh=True)

    def request_as_the_model(self, given: Mapping[str, object]) -> None:
        plan = self.plan if self.plan.steps else self.earlier_plan
        if not plan or not plan.cells or plan.open_steps or any(s.halts for s in plan.steps):
            raise PlannerError("rerun is for a plan whose steps have all run.")
        if self.config.options.draft:
            raise PlannerError("The user wants a draft, and nothing run. Call create_plan.")
        values = checked(plan.parameters, given)
        if not differing(plan.parameters, with_values(plan.parameters, values)):
            raise PlannerError("The results are for these values already. Give the final answer.")
        if plan is not self.plan:
            self.for_the_earlier_plan = Rerun(values, self.plan.goal)
            return
        self.consent.end_follow_up()
        if not plan.approved:
            raise PlannerError("The user has not approved this plan. Call create_plan.")
        self.values.ask_for(values)
        self._is_the_models = True
        self.machine.fire(Cause.NEEDS_KERNEL)

    def request_after_a_repair(self) -> None:
        """Run the steps again, because a repaired cell has changed data that they used."""
        self.values.ask_for({})
        self.machine.fire(Cause.NEEDS_KERNEL)

    def report(self) -> None:
        """After a rerun that the model asked for, tell the model the new results."""
        if not self._is_the_models:
            return
        self._is_the_models, self.news.afresh = False, False
        privacy, reused = self.config.options.privacy, self.display.live.reused
        self.news.tell("The plan has run again, with:", parts.source(self.plan.parameters, privacy))
        for number, step in enumerate(self.plan.steps, 1):
            if any(cell.id not in reused for cell in step.cells):
                writes = [write for cell in step.cells for write in cell.writes]
                self.news.tell(f"Step {number} now gives:", parts.outputs(step.outputs))
                self.news.tell(parts.writes(writes))
