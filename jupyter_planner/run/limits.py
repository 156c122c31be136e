"""Count a run's model requests and cost, and enforce the limits on them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..errors import Stopped
from ..plan.events import EventKind, Usage
from ..plan.model import Plan
from .config import Config
from .display import Display


@dataclass(eq=False)
class Limits:
    config: Config
    display: Display
    usage: Usage = field(default_factory=Usage)
    _counted_from: Usage = field(default_factory=Usage)

    @property
    def requests_left(self) -> int:
        made = self.usage.requests - self._counted_from.requests
        return self.config.options.max_iterations - made

    def renew(self) -> None:
        """Allow the same number of requests, and the same cost, again."""
        self._counted_from = self.usage

    def warn_if_short(self, plan: Plan) -> None:
        needed = sum(not step.written for step in plan.open_steps) + 1
        if needed > max(self.requests_left, 1):
            self.display.notice(
                f"This plan needs at least {needed} more model requests, and --max-iterations "
                f"leaves {max(self.requests_left, 0)}. It will stop there and offer to go on."
            )

    def count_request(self) -> None:
        """Count one more request. Raises `Stopped` if a limit has been reached."""
        with self.display.lock:
            if reached := self._reached():
                self.display.record(EventKind.LIMIT, f"Reached the limit of {reached}")
                raise Stopped(
                    f"The run reached the limit of {reached}. Resume to allow the same amount "
                    "again."
                )
            self.usage += Usage(requests=1)

    def charge(self, usage: Usage) -> None:
        with self.display.lock:
            self.usage += replace(usage, requests=0)
        if usage.cost is None and self.config.options.max_cost is not None:
            self.display.notice(
                f"The price of {self.display.live.model} is unknown, so --max-cost cannot be "
                "enforced. Use --max-iterations."
            )

    def _reached(self) -> str:
        options = self.config.options
        if self.requests_left <= 0:
            return f"{options.max_iterations} model requests (--max-iterations)"
        spent = (self.usage.cost or 0) - (self._counted_from.cost or 0)
        if options.max_cost is not None and spent >= options.max_cost:
            return f"${options.max_cost:g} (--max-cost)"
        return ""
