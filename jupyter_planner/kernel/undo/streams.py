"""Undo's states for random generators, iterators, and resources such as open files."""

from __future__ import annotations

import operator
import random
import types
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self

from ...data.kinds import is_a
from .state import State


class RandomState(State):
    """A random generator of Python's or NumPy's."""

    data = False

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self._set: Callable[[Any], None]
        if isinstance(target, random.Random):
            self.state = random.Random.getstate(target)
            self._set = partial(random.Random.setstate, target)
        elif is_a(target, "numpy", "RandomState"):
            self.state, self._set = target.get_state(legacy=False), target.set_state
        else:
            self.state, self._set = target.state, partial(setattr, target, "state")

    def matches(self, other: Self) -> bool:
        return bool(_comparable(self.state) == _comparable(other.state))

    def restore(self) -> None:
        self._set(self.state)


def _comparable(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _comparable(value) for key, value in state.items()}
    return state.tobytes() if hasattr(state, "tobytes") else state


class Position(State):
    """An iterator over a list, tuple, range or string, which can be wound back until it ends."""

    TYPES = tuple(type(iter(sequence)) for sequence in ([0], (0,), range(0), "", "é", b""))
    reason = "it is an iterator, and was used up"

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.left = operator.length_hint(target)
        self.recipe = target.__reduce__()

    def children(self) -> Iterable[Any]:
        return tuple(self.recipe[1])

    def matches(self, other: Self) -> bool:
        return self.left == other.left

    def restore(self) -> None:
        if len(self.recipe) > 2 and self.recipe[2] is not None:
            self.target.__setstate__(self.recipe[2])


class Stream(State):
    """Any other iterator. It cannot be rewound, and only a generator reveals its position."""

    reason = "it is an iterator, and what was read from it cannot be put back"

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.place: int | None = None
        self.tracked = False
        if type(target) is types.GeneratorType:
            self.place = target.gi_frame.f_lasti if target.gi_frame else None
            self.tracked = not target.gi_suspended

    def matches(self, other: Self) -> bool:
        return self.tracked and self.place == other.place


class Outside(State):
    """Something whose state we do not hold: a connection, a file, an unknown library's object."""

    tracked = False

    def __init__(self, target: Any, reason: str = "", data: bool = False) -> None:
        super().__init__(target)
        self.reason, self.data = reason, data


class Unknown(Outside):
    """An object that cannot be copied. It is reported only if the code may have changed it."""
