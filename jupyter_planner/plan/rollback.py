"""Describe what the rollback of a failed attempt restored, and what it could not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .attempt import Result
from .model import Write

_MOST_NAMED = 8


@dataclass(frozen=True)
class Rollback:
    result: Result

    @property
    def put_back(self) -> list[str]:
        """The names of the files and tables that were restored."""
        return [write.name for write in self.result.writes if not write.stays]

    @property
    def writes_that_stay(self) -> list[str]:
        return [_with_reason(write) for write in self.result.writes if write.stays]

    @property
    def lost(self) -> list[str]:
        """The data that was not restored, and that a second attempt would change twice.

        Writes to a server are not included, because code that would repeat one asks first.
        """
        writes = [w for w in self.result.writes if w.stays and w.adds_up and w.kind != "outside"]
        return [*self.result.lost, *map(_with_reason, writes)]

    @property
    def not_restored(self) -> list[str]:
        return [*self.result.lost, *self.result.left, *self.writes_that_stay]

    def for_the_user(self) -> str:
        said = []
        if self.put_back:
            said.append(f"Put back: {listed(self.put_back)}.")
        if self.not_restored:
            said.append(f"Not put back: {listed(self.not_restored)}.")
        return " ".join([*said, *self.result.notes])


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _with_reason(write: Write) -> str:
    return f"{write.name} ({write.stays})"
