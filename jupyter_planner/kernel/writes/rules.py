"""The rules that say which writes an attempt may make."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from .chains import Chain
from .ledger import Ledger
from .project import Project
from .target import Target


@dataclass(frozen=True)
class Rewind:
    """Earlier writes to undo before the code runs, so that an append is not done twice."""

    chain: Chain
    is_replaced: bool
    """Whether the code replaces these writes. If not, they are a later step's, and return."""
    is_spared: bool = False
    """The user has changed the target, and gets their own version back afterwards."""


@dataclass(frozen=True)
class Rules:
    project: Project
    ledger: Ledger
    step: str = ""
    cell: str = ""
    """Empty for a set-up cell, whose writes are never taken back once it has ended well."""
    named: Collection[str] = ()
    """The real paths that the source says it writes. They count wherever they are."""
    foreseen: Mapping[Target, int] = field(default_factory=dict)
    """The writes in the source that no hook may see, each with its line."""
    rewinds: Sequence[Rewind] = ()
    done: Collection[Target] = ()
    """Written before and not put back, so that writing again pauses."""
    is_unrecorded: bool = False
    """The code has run before, and what it wrote then is not known."""
    may_repeat: bool = False
    may_go_uncopied: bool = False
    """The user has agreed to writes that are too large to copy."""
    all_goes_back: bool = False
    """The attempt is always rolled back, so it may make no write that cannot be undone."""

    def forbids(self, target: Target) -> bool:
        """Whether a write to the target must stop the code, usually as an unapproved repeat.

        Any write to a server counts as a repeat of any other, since code can reach one in many
        ways.
        """
        if self.all_goes_back:
            return target.kind == "outside"
        if self.may_repeat:
            return False
        if target.kind == "outside":
            return self.is_unrecorded or any(done.kind == "outside" for done in self.done)
        return target in self.done
