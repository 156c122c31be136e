"""The user's own cells: how they ran, and the changes that a plan has proposed to them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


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
    """It may hold data."""
    frames: tuple[Frame, ...] = ()
    line: int = 0
    """Of the cell itself. 0 if that is not known."""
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


class Fate(StrEnum):
    """What became of a proposed change."""

    CHANGED = "changed"
    DECLINED = "declined"
    EDITED_MEANWHILE = "edited_meanwhile"
    OUT_OF_REACH = "out_of_reach"
    """It was accepted, and no page said that it had changed the cell."""
    UNANSWERED = "unanswered"
    """Nobody was attached to accept it."""

    @property
    def is_accepted(self) -> bool:
        return self in (Fate.CHANGED, Fate.OUT_OF_REACH)


@dataclass
class CellEdit:
    count: int
    code: str
    diff: str
    """Empty if the cell is only to run again."""
    fate: Fate
    ran: bool = False
    """The new code ran to its end."""
    note: str = ""
    """Why it did not, or which cells are out of date now that it has."""
    step: str = ""
    """The id of the step that was open."""
    outputs: list[dict[str, Any]] = field(default_factory=list, compare=False)
    """Those that could not be put under the cell. Never stored."""
    warnings: list[str] = field(default_factory=list)
    """What looks wrong in the data that it made, such as a join that multiplied rows."""

    @property
    def is_proven(self) -> bool:
        """The cell holds the new code, and that has run."""
        return self.ran and (self.fate == Fate.CHANGED or not self.diff)
