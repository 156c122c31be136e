"""The attributes of a library's objects, which are watched but never written to.

Undo does not know which of them may safely be set back. Comparing them still tells an object
that the code changed from one that it only used.
"""

from __future__ import annotations

import logging
import struct
import types
from collections.abc import Container
from typing import Any

from .object_graph import LARGE, CodeGraph, ObjectGraph
from .objects import Attributes
from .reach import Access
from .state import State
from .streams import Unknown

MOST_OBJECTS = 20_000
"""The most objects inspected in one attempt. Any beyond that count as changed."""

_POINTER = struct.calcsize("P")


class _Fields(Attributes):
    """An object's attributes, without the caches that reading fills."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        classes = [vars(cls) for cls in type(target).__mro__]
        self.fields = {
            name: value for name, value in self.fields.items() if not _is_cache(name, classes)
        }


def _is_cache(name: object, classes: list[Any]) -> bool:
    if not isinstance(name, str):
        return False
    if name.startswith("_") and "cache" in name:
        return True
    # A cached property leaves its value under its own name.
    declared = type(next((members[name] for members in classes if name in members), None))
    computes = hasattr(declared, "__get__") and not hasattr(declared, "__set__")
    return computes and declared is not types.FunctionType


def _has_hidden_state(cls: type) -> bool:
    """Whether its objects are larger than their attributes, as those written in C or Rust are."""
    members = [vars(base).values() for base in cls.__mro__ if "__slots__" in vars(base)]
    slots = sum(type(one) is types.MemberDescriptorType for each in members for one in each)
    pointers = slots + (cls.__dictoffset__ > 0) + (cls.__weakrefoffset__ > 0)
    return cls.__basicsize__ > object.__basicsize__ + pointers * _POINTER


class Interior(ObjectGraph):
    """All that one object holds, as it is now."""

    def __init__(self, root: Any, skip: Container[int], limit: int) -> None:
        """`skip` has the objects that undo restores, whose changes therefore do not count."""
        super().__init__(skip)
        self._root, self._limit = root, limit
        self._opaque = False
        self.add(root)
        if self._opaque:
            self.states = {}
        self.watch()

    def may_have_changed(self) -> bool:
        states = (state for states in self.states.values() for state in states)
        return self._opaque or not all(state.holds() for state in states)

    def _states_of(self, value: Any) -> list[State]:
        if isinstance(value, logging.Logger) and value is not self._root:
            return []  # Through it, every other logger and stream could be reached.
        states = super()._states_of(value)
        if any(isinstance(state, Unknown) for state in states):
            self._opaque |= _has_hidden_state(type(value))
            return [_Fields(value)]
        self._opaque |= not all(state.tracked for state in states)
        self._opaque |= any(state.cost(raw=False) > LARGE for state in states)  # Slow to compare.
        return states

    def _children(self, value: Any) -> list[Any]:
        self._opaque |= len(self.objects) > self._limit
        return [] if self._opaque else super()._children(value)


class LibraryObjects:
    """Tells which of the objects that undo cannot copy an attempt may have changed."""

    def __init__(self, graph: CodeGraph) -> None:
        self._graph = graph
        self._interiors: dict[int, Interior] = {}
        unknown = {key for key, states in graph.states.items() if isinstance(states[0], Unknown)}
        restored = {key for key, states in graph.states.items() if states[0].tracked}
        self._handled = {key for key in unknown if graph.is_handled(key)}
        left = MOST_OBJECTS
        for key in self._handled:
            if left > 0:
                self._interiors[key] = Interior(graph.objects[key], restored, left)
                left -= len(self._interiors[key].objects)

    def may_have_changed(self, state: Unknown) -> bool:
        key = id(state.target)
        if state.data:  # Known libraries leave an array alone, though it is their argument.
            return self._graph.access[key] is not Access.READ
        if key in self._interiors:
            return self._interiors[key].may_have_changed()
        return key in self._handled

    def forget(self) -> None:
        """Let go of all that was watched."""
        self._interiors.clear()
