"""States of Python's own objects. None of them runs a method that the user wrote."""

from __future__ import annotations

import io
import operator
import types
from array import array
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, Self

from .state import Detail, State

CONTAINERS = (OrderedDict, dict, list, set, deque)


def _identical(one: Sequence[Any], other: Sequence[Any]) -> bool:
    return len(one) == len(other) and all(map(operator.is_, one, other))


def _base(container: object) -> Any:
    if type(container) in CONTAINERS:
        return type(container)
    return next(base for base in CONTAINERS if issubclass(type(container), base))


class Items(State):
    """A list, dict, set or deque, or a subclass."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.base: Any = _base(target)
        if issubclass(type(target), dict):
            self.items = list(chain.from_iterable(self.base.items(target)))
        else:
            self.items = list(self.base.__iter__(target))
        self.digest: int | None = None

    def cost(self, raw: bool) -> int:
        return 8 * len(self.items)

    def keep(self, detail: Detail, raw: bool) -> None:
        super().keep(detail, raw)
        # An id can be used again once its object is gone, so only bulk is worth the doubt.
        if detail is not Detail.COPY and len(self.items) > 1000:
            self.digest, self.items = self._digest(), []

    def _digest(self) -> int:
        if self.digest is not None:
            return self.digest
        marks = (i if type(i) in (int, float, str) else id(i) for i in self.items)
        return hash(frozenset(marks) if self.base is set else tuple(marks))

    def children(self) -> Iterable[Any]:
        return self.items

    def matches(self, other: Self) -> bool:
        if self.digest is not None or other.digest is not None:
            return self._digest() == other._digest()
        if self.base is set:
            return set(map(id, self.items)) == set(map(id, other.items))
        return _identical(self.items, other.items)

    def restore(self) -> None:
        if self.digest is None:
            self._fill(self.target)

    def _fill(self, container: Any) -> Any:
        self.base.clear(container)
        if issubclass(self.base, dict):
            for key, value in zip(self.items[::2], self.items[1::2], strict=True):
                self.base.__setitem__(container, key, value)
        else:
            (set.update if self.base is set else self.base.extend)(container, self.items)
        return container

    def kept(self) -> Iterable[Any]:
        return [self.items]

    def value(self) -> Any:
        plain = type(self.target) is self.base and self.digest is None
        return self._fill(self.base()) if plain else self.target


def attributes(target: object) -> dict[str, Any]:
    """An object's own `__dict__`, without a call to its `__getattr__`."""
    with suppress(Exception):
        found = object.__getattribute__(target, "__dict__")
        if type(found) is dict:
            return found
    return {}


class Attributes(State):
    """The `__dict__` and slots of an object."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.named = dict(attributes(target))
        self.slots = {}
        for slot in self._slots():
            with suppress(AttributeError):
                self.slots[slot] = slot.__get__(target)

    def _slots(self) -> list[Any]:
        classes = (vars(cls) for cls in type(self.target).__mro__ if "__slots__" in vars(cls))
        return [v for c in classes for v in c.values() if type(v) is types.MemberDescriptorType]

    def children(self) -> Iterable[Any]:
        return [*self.named.values(), *self.slots.values()]

    def matches(self, other: Self) -> bool:
        return _same_entries(self.named, other.named) and _same_entries(self.slots, other.slots)

    def shows_change(self, other: Self | None = None) -> bool:
        other = other or self.now()
        if self.holds(other):
            return False
        caches = {"_has_canonical_format", "_has_sorted_indices"}  # SciPy's.
        for cls in type(self.target).__mro__:
            caches.update(k for k, v in vars(cls).items() if type(v) is cached_property)
        one, two = ({k: v for k, v in s.named.items() if k not in caches} for s in (self, other))
        return not (_same_entries(one, two) and _same_entries(self.slots, other.slots))

    def kept(self) -> Iterable[Any]:
        return self.children()

    def restore(self) -> None:
        live = attributes(self.target)
        live.clear()
        live.update(self.named)
        for slot in self._slots():
            with suppress(AttributeError):
                if slot in self.slots:
                    slot.__set__(self.target, self.slots[slot])
                else:
                    slot.__delete__(self.target)


class Graph(Attributes):
    """A Dask collection: assigning a column swaps its graph, and the graph never changes."""

    def children(self) -> Iterable[Any]:
        return ()

    def matches(self, other: Self) -> bool:
        # The other attributes are caches, which reading fills.
        names = ("_expr", "dask", "_dask", "_name", "_Array__name")
        one, two = (
            {**state.named, **{slot.__name__: v for slot, v in state.slots.items()}}
            for state in (self, other)
        )
        return all(one.get(name) is two.get(name) for name in names)

    def value(self) -> Any:
        twin = object.__new__(type(self.target))
        attributes(twin).update(self.named)
        for slot, value in self.slots.items():
            slot.__set__(twin, value)
        return twin


class ClassAttributes(State):
    def __init__(self, target: type) -> None:
        super().__init__(target)
        # Python adds some special names of its own accord.
        self.named = {k: v for k, v in vars(target).items() if callable(v) or k[:2] != "__"}

    def children(self) -> Iterable[Any]:
        return [*self.named.values(), *self.target.__bases__]

    def matches(self, other: Self) -> bool:
        return _same_entries(self.named, other.named)

    def restore(self) -> None:
        live = self.now().named
        for name in live.keys() - self.named.keys():
            type.__delattr__(self.target, name)
        for name, value in self.named.items():
            if name not in live or live[name] is not value:
                type.__setattr__(self.target, name, value)


def _same_entries(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> bool:
    return one.keys() == other.keys() and all(other[key] is value for key, value in one.items())


class ClosureCell(State):
    def __init__(self, target: types.CellType) -> None:
        super().__init__(target)
        self.contents = []
        with suppress(ValueError):
            self.contents.append(target.cell_contents)

    def children(self) -> Iterable[Any]:
        return self.contents

    def matches(self, other: Self) -> bool:
        return _identical(self.contents, other.contents)

    def restore(self) -> None:
        if self.contents:
            self.target.cell_contents = self.contents[0]
        else:
            del self.target.cell_contents


class Bytes(State):
    """A bytearray, an array from the standard library, or a file in memory."""

    TYPES = (bytearray, array, io.BytesIO, io.StringIO)

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        stream = isinstance(target, io.IOBase)
        self.content: Any = target.getvalue() if stream else bytes(target)
        self.position = target.tell() if stream else None
        self.digest = hash(self.content)

    def cost(self, raw: bool) -> int:
        return len(self.content)

    def keep(self, detail: Detail, raw: bool) -> None:
        super().keep(detail, raw)
        if detail is not Detail.COPY:
            self.content = None

    def matches(self, other: Self) -> bool:
        return (self.digest, self.position) == (other.digest, other.position)

    def kept(self) -> Iterable[Any]:
        return [self.content]

    def restore(self) -> None:
        target = self.target
        if self.position is not None:
            if self.content is not None:
                target.seek(0)
                target.truncate()
                target.write(self.content)
            target.seek(self.position)
        elif self.content is not None:
            target[:] = (
                array(target.typecode, self.content) if type(target) is array else self.content
            )
