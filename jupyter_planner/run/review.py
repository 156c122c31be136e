"""Putting a draft to whoever decides: `--yes`, the `approve` callback, or the person."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import StopSignal
from ..plan import edits
from ..plan.commands import Approve, Reject, Revise
from ..plan.events import EventKind
from ..plan.model import Plan
from .callbacks import Callbacks
from .commands import Commands
from .config import Config
from .consent import Consent
from .display import Display
from .limits import Limits
from .machine import Machine, Phase, Trigger


@dataclass(eq=False)
class Review:
    plan: Plan
    config: Config
    machine: Machine
    consent: Consent
    commands: Commands
    limits: Limits
    callbacks: Callbacks
    display: Display
    stop: StopSignal

    def present(self) -> None:
        """If nobody decides here, the plan is left in review until a command comes."""
        self._warn_of_the_limit()
        by, verdict = self._verdict()
        with self.display.lock:
            if self.machine.phase != Phase.PRESENTING:  # The person was quicker.
                return
            self.stop.check()
            if not by:
                self.machine.fire(Trigger.LEFT_FOR_REVIEW)
                return
            self.display.record(EventKind.COMMAND, f"Reviewed by {by}: {verdict}")
            if isinstance(verdict, str) and verdict.strip():
                self.commands.apply(Revise(verdict))
            else:
                self.commands.apply(Approve() if verdict else Reject())

    def _verdict(self) -> tuple[str, object]:
        """Who decides, if anyone does, and what they say: yes, no, or feedback."""
        options, approve = self.config.options, self.config.approve
        if options.yes and self.consent.trusted and not options.draft:
            return "--yes", True
        if approve is None or options.draft:
            return "", None
        before = edits.wording(self.plan)
        verdict = self.callbacks.call_or_stop("approve", approve, self.plan)
        edits.note_direct_edits(self.plan, before)
        return "the approve callback", verdict

    def _warn_of_the_limit(self) -> None:
        needed = sum(not step.written for step in self.plan.open_steps) + 1
        left = max(self.limits.requests_left, 0)
        if needed > max(left, 1):
            self.display.notice(
                f"This plan needs at least {needed} more model requests, and --max-iterations "
                f"leaves {left}. It will stop at the limit and offer to go on."
            )
