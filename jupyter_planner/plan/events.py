"""The record of what happened in a run, and what it cost."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class EventKind(StrEnum):
    """What an event records. Each member equals its string."""

    REQUEST = "request"
    """A request to the model. `data` has `url`, and `body` exactly as it was sent."""
    REPLY = "reply"
    TOOL = "tool"
    """The model called a tool."""
    REFUSAL = "refusal"
    """A call or a reply of the model's was refused."""
    QUESTION = "question"
    COMMAND = "command"
    PLAN = "plan"
    REPLAN = "replan"
    STEP = "step"
    ATTEMPT = "attempt"
    """Code ran."""
    RETRY = "retry"
    """A request to the model failed, and will be sent again."""
    REMINDER = "reminder"
    """The model was reminded of the open steps."""
    COMPACTION = "compaction"
    """The conversation was shortened to fit the model's context window."""
    LIMIT = "limit"
    UNDO = "undo"
    NOTICE = "notice"
    ERROR = "error"


@dataclass(frozen=True)
class Event:
    """One thing that happened in a run. `Run.events` and `%plan events` list them."""

    kind: EventKind
    summary: str
    """What happened, in one line."""
    data: dict[str, Any] = field(default_factory=dict)
    """The details, as plain JSON values."""
    tokens: int = 0
    time: float = field(default_factory=time.time)
    """When it happened, in seconds since the epoch."""


@dataclass(frozen=True)
class Usage:
    """The model requests that a run has made, with their tokens and cost. Usages can be added."""

    requests: int = 0
    input_tokens: int = 0
    """All input tokens, including `cached_tokens`."""
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """In US dollars. None where the price is unknown."""

    @property
    def total_tokens(self) -> int:
        """The sum of the input and output tokens."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )
