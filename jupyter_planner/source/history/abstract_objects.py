"""Stand-ins for the objects that code would make, for following it without running it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from ..names import Function
from .libraries import SharedState


class Trait(Enum):
    USED_UP = auto()
    TABLE = auto()
    """A frame or an array: it copies what is put into it."""
    STOCHASTIC = auto()
    """An estimator that draws from NumPy's global generator."""
    INTERACTIVE = auto()
    """It holds what a person entered or a plan produced, which no code can make again."""
    IMMUTABLE = auto()
    """A string or a path, which no function can change."""


@dataclass(eq=False)
class Thing:
    """Stands for the objects that one evaluation of an expression makes."""

    holds: set[Thing] = field(default_factory=set)
    origin: str = ""
    """The full name of an imported module or function."""
    code: Function | None = None
    closure: dict[str, set[Thing]] = field(default_factory=dict)
    methods: dict[str, Thing] = field(default_factory=dict)
    trait: Trait | None = None
    unknown: bool = False
    """It comes from code that we cannot see, so calling it or its methods may change arguments."""
    built_from: set[Thing] = field(default_factory=set)
    """For an instance of an unknown class, the constructor's arguments."""


Things = set[Thing]


@dataclass
class Effects:
    """What one statement may do to objects, globals and shared state."""

    changed: Things = field(default_factory=set)
    rebound: set[str] = field(default_factory=set)
    """Globals that the functions which it calls may bind."""
    seeds: set[SharedState] = field(default_factory=set)
    advances: set[SharedState] = field(default_factory=set)
    consults: set[SharedState] = field(default_factory=set)


def reach(things: Iterable[Thing]) -> Things:
    found, pending = set(things), list(things)
    while pending:
        new = pending.pop().holds - found
        found |= new
        pending += new
    return found
