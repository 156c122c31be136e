"""A change that a plan has proposed to one of the user's cells, and what became of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Fate(StrEnum):
    """What became of a proposed change."""

    CHANGED = "changed"
    DECLINED = "declined"
    EDITED_MEANWHILE = "edited_meanwhile"
    OUT_OF_REACH = "out_of_reach"
    """The edit was accepted, but no browser confirmed that it changed the cell."""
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
    """Why the code did not run to its end, or which cells are now out of date."""
    step: str = ""
    """The id of the step that was open."""
    outputs: list[dict[str, Any]] = field(default_factory=list, compare=False)
    """The outputs that could not be shown under the cell. They are never saved."""
    warnings: list[str] = field(default_factory=list)
    """What looks wrong in the data that it made, such as a join that multiplied rows."""

    @property
    def is_proven(self) -> bool:
        """Whether the user's cell holds the new code, and that code has run."""
        return self.ran and (self.fate == Fate.CHANGED or not self.diff)
