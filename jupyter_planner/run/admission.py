"""Decide whether a step's code may run now: check the plan's approval, then the code's risks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from ..errors import LeftForReview, Stopped
from ..plan import edits, lifecycle
from ..plan.attempt import Failure, Pause
from ..plan.model import Cell, Step
from .autosave import Autosave
from .consent import Consent, Verdict
from .parameters import Parameters
from .part import RunPart
from .questions import Questions
from .repeats import Repeats
from .risk_gate import Permit, Rejection, RiskGate
from .written import Earlier


@dataclass(eq=False)
class Admission(RunPart):
    consent: Consent
    gate: RiskGate
    parameters: Parameters
    repeats: Repeats
    questions: Questions
    autosave: Autosave

    def check_consent(self, step: Step, cell: Cell, ends_step: bool) -> None:
        """Raise if the plan has halted, or if this code has to wait for the user's review."""
        if step.halts:  # Another worker's attempt has lost data.
            raise Stopped
        if self.consent.may_run(cell, self.config.options) == Verdict.REFUSE:
            self.leave_waiting(step, cell, ends_step)
            raise LeftForReview

    def admit(
        self,
        step: Step,
        cell: Cell,
        ends_step: bool,
        error: str,
        earlier: Earlier,
        pauses: list[Pause],
    ) -> Permit | Rejection | Failure:
        """Show the code to whoever has to see it, and return what they decide."""
        config = self.config
        verdict = self.consent.may_run(cell, config.options)
        is_unplanned = self.consent.needs_its_own_yes(cell) and not config.options.yes
        is_unplanned &= verdict != Verdict.RUN
        can_show = config.attended or (config.ask_user and not config.approve)
        if is_unplanned and not can_show:
            if feedback := self._put_up_for_review(step, cell, ends_step):
                return Rejection(feedback, stops=False)
            verdict = Verdict.RUN
        may_go_unseen = config.options.yes or self.consent.ran_before(cell)
        if verdict == Verdict.ASK and not config.can_ask and not may_go_unseen:
            raise Stopped(
                "This code needs approval before it runs, and nobody is there to give it. Resume "
                "the plan in a notebook, or add --yes."
            )
        again = ""
        if cell in self.repeats:
            again = "This risky code has run before."
        elif step.started:
            again = "This step's risky code was started earlier, and may already have taken effect."
        return self.gate.admit(
            cell,
            partial(edits.retype, step, cell),
            earlier,
            pauses=pauses,
            parameters="\n".join(self.parameters.due().values()),
            show=bool(error) or (verdict == Verdict.ASK and config.can_ask),
            again=again,
            error=error,
        )

    def _put_up_for_review(self, step: Step, cell: Cell, ends_step: bool) -> str:
        """Give new code to the `approve` callback as a draft. Returns its feedback, if any."""
        self.leave_waiting(step, cell, ends_step)
        approve = self.config.approve
        verdict = approve and self.questions.call("approve", approve, self.plan)
        if not verdict:
            raise LeftForReview
        with self.autosave.changing():
            lifecycle.drop_waiting_code(step)
        return verdict if isinstance(verdict, str) else ""

    def leave_waiting(self, step: Step, cell: Cell, ends_step: bool) -> None:
        """Keep the code in the step, as code that has not run."""
        with self.autosave.changing():
            if self.consent.needs_its_own_yes(cell):
                self.consent.withdraw()
            if cell not in step.cells:
                lifecycle.add_waiting_code(step, cell, ends_step)
