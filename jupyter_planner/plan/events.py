"""The record of what happened in a run, and what it cost."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class EventKind(StrEnum):
    REQUEST = "request"
    """`data` has `url`, and `body` exactly as it was sent."""
    REPLY = "reply"
    TOOL = "tool"
    REFUSAL = "refusal"
    QUESTION = "question"
    COMMAND = "command"
    PLAN = "plan"
    REPLAN = "replan"
    STEP = "step"
    ATTEMPT = "attempt"
    RETRY = "retry"
    REMINDER = "reminder"
    COMPACTION = "compaction"
    LIMIT = "limit"
    UNDO = "undo"
    NOTICE = "notice"
    ERROR = "error"


@dataclass(frozen=True)
class Event:
    kind: EventKind
    summary: str
    """One line."""
    data: dict[str, Any] = field(default_factory=dict)
    """The details, as plain JSON values."""
    tokens: int = 0
    time: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Usage:
    requests: int = 0
    input_tokens: int = 0
    """All of them, the cached ones too."""
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """In US dollars. None where the price is unknown."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )
