"""Records of how the user's own cells ran. `%load_ext` imports this, so it stays small."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    """One line of a traceback."""

    place: str
    """A cell, a file or a library's module, with the function."""
    number: int = 0
    source: str = ""
    """The user's code, from its top to this line. Empty in a library."""


@dataclass(frozen=True)
class Trace:
    """How a cell failed. It refers to none of the cell's objects."""

    kind: str
    message: str = ""
    """The error's message. It may hold data."""
    frames: tuple[Frame, ...] = ()
    line: int = 0
    """The line of the cell itself that failed, or 0 if it is not known."""
    error_id: int = 0
    """The id of the exception."""


@dataclass(frozen=True)
class UserCell:
    """One run of one of the user's cells."""

    count: int
    """Its execution count."""
    source: str
    id: str = ""
    """Empty if the front end sent none, or if it ran before we were loaded."""
    trace: Trace | None = None
