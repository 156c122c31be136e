"""Stand-ins for the objects that code makes, and which of them hold which."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from ..names import Function
from .libraries import Trait


@dataclass(eq=False, slots=True)
class Thing:
    """The objects that one evaluation of an expression makes."""

    holds: set[Thing] = field(default_factory=set)
    origin: str = ""
    """The full name of an imported module or function."""
    code: Function | None = None
    scopes: tuple[Scope, ...] = ()
    """For a function: the scope that encloses it, and its defaults."""
    trait: Trait | None = None
    unknown: bool = False
    """It comes from code that we cannot see, so calling it or its methods may change arguments."""
    built_from: frozenset[Thing] = frozenset()
    """For an instance of an unknown class, the constructor's arguments."""
    name: str = ""
    """The first variable that it was bound to."""
    summary: Thing | None = None
    """What stands for it, and for many others, in the containers that hold it."""


Things = set[Thing]
Scope = dict[str, Things]
_trait_of = attrgetter("trait")


def reach(things: Iterable[Thing]) -> Things:
    """These, and all that they hold, however deep."""
    found = set(things)
    pending = list(found)
    for thing in pending:
        if not thing.holds <= found:
            pending += thing.holds - found
            found |= thing.holds
    return found


def inside(things: Things) -> Things:
    found: Things = set()
    for thing in things:
        found |= thing.holds
    return found


def any_is(trait: Trait, things: Things) -> bool:
    return trait in map(_trait_of, things)


def are_tables(things: Things) -> bool:
    return all(thing.trait is Trait.TABLE for thing in things)


def with_summaries(things: Things) -> Things:
    summaries = {thing.summary for thing in things if thing.summary}
    return things | with_summaries(summaries) if summaries else things
