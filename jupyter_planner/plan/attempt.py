"""The result of an attempt, which is one try at running a piece of code."""

from __future__ import annotations

from dataclasses import dataclass, field

from .model import Change, Output, Write


@dataclass(frozen=True)
class Failure:
    kind: str
    """The exception's name, or what else went wrong. It holds no data."""
    message: str = ""
    """The error's message. It may hold data."""
    where: str = ""
    """The line or check that failed, as the model wrote it."""
    hint: str = ""
    """Advice that holds only names and types."""
    code: str = ""
    """The code up to the line that failed, which by itself may be the inside of a string."""

    def __str__(self) -> str:
        first_line = self.message.strip().partition("\n")[0]
        return f"{self.kind}: {first_line}" if first_line else self.kind


@dataclass(frozen=True)
class Pause:
    """Code was stopped and rolled back, because one of its writes needs the user's approval."""

    reason: str
    is_repeat: bool
    """True if the write may be a repeat. False if its target is too large to copy."""


@dataclass(frozen=True)
class Result:
    outputs: list[Output] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    failure: Failure | None = None
    interrupted: bool = False
    lost: list[str] = field(default_factory=list)
    """Data that the attempt may have changed, and that could not be rolled back."""
    left: list[str] = field(default_factory=list)
    """What else a rollback leaves as it is."""
    touched: frozenset[str] = frozenset()
    seconds: float = 0.0
    code: str = ""
    """The code as it ran, with its parameters and checks."""
    edited: bool = False
    """The user changed the code before it ran."""
    feedback: str = ""
    """What the user said when they turned the code down."""
    writes: list[Write] = field(default_factory=list)
    """What the code wrote. After a failure, each write without a `stays` reason is undone."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about the files and tables that were put back."""
    pause: Pause | None = None
    unabridged: list[Output] = field(default_factory=list)
    """The outputs for a model to read, with long streams and tables whole. Never saved."""
    not_reloaded: list[str] = field(default_factory=list)
    """Imported modules whose files it changed, and which the kernel still has as they were."""
