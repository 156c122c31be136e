"""What a step read from outside its plan, and whether that is still as the step found it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ..data.kinds import is_table
from ..source.values import is_literal
from . import fingerprints
from .fingerprints import Fingerprint
from .footprint import Footprint
from .undo.reach import Access, Reach

_LONGEST_VALUE = 60


class Source(Enum):
    VARIABLE = auto()
    FILE = auto()
    MODULE = auto()


@dataclass(frozen=True, eq=False)
class Input:
    source: Source
    name: str
    """For a file, its real path."""
    fingerprint: Fingerprint
    identity: int = 0
    """The id of a variable's object."""
    literal: str = ""
    """A variable's value, if that is a short literal."""

    @classmethod
    def now(cls, source: Source, name: str, namespace: Mapping[str, Any]) -> Input:
        if source is Source.FILE:
            return cls(source, name, fingerprints.of_place(name))
        if source is Source.MODULE:
            return cls(source, name, fingerprints.of_module(name))
        if name not in namespace:
            return cls(source, name, Fingerprint(""))
        value = namespace[name]
        return cls(source, name, fingerprints.of_value(value), id(value), short_literal(value))

    @property
    def footprint(self) -> Footprint:
        """The footprint that counts as written when this input changes."""
        if self.source is Source.FILE:
            return Footprint(files=frozenset([self.name]))
        if self.source is Source.MODULE:
            return Footprint(packages=frozenset([self.name.partition(".")[0]]))
        return Footprint(frozenset([self.name]))

    def difference(self, now: Input, may_be_written: bool, home: str) -> str:
        """How it has changed, in a few words, or nothing if it has not.

        `may_be_written`: code has run since that may have changed it in place.
        """
        name = self.name
        if self.source is Source.FILE and name.startswith(home + os.sep):
            name = name.removeprefix(home + os.sep)
        if self.source is Source.VARIABLE and not now.identity:
            return f"{name} is gone"
        if now.fingerprint != self.fingerprint and self.literal and now.literal:
            return f"{name} was {self.literal}, and is now {now.literal}"
        if now.fingerprint != self.fingerprint:
            return f"{name} has changed"
        if not self.fingerprint.is_whole and (may_be_written or now.identity != self.identity):
            return f"{name} may have changed"
        return ""

    def may_be_written_by(self, reached: Reach, namespace: Mapping[str, Any]) -> bool:
        """Whether code may change this variable in place: by a name for it, or in a function."""
        names = {name for name, access in reached.names.items() if access > Access.READ}
        values = [namespace.get(name) for name in names | reached.handled]
        return reached.everything or any(
            id(value) == self.identity or self._may_lead_to_it(value) for value in values
        )

    def _may_lead_to_it(self, value: Any) -> bool:
        if type(value) in (list, tuple, dict):
            items = value.values() if type(value) is dict else value
            return any(id(item) == self.identity for item in items)
        code = getattr(value, "__code__", None) if callable(value) and not is_table(value) else None
        return self.name in getattr(code, "co_names", ())


def short_literal(value: object) -> str:
    text = repr(value) if is_literal(value) else ""
    return text if len(text) <= _LONGEST_VALUE else ""
