"""Undo's states for Python's own objects. None of them runs a method that the user wrote."""

from __future__ import annotations

import io
import operator
import types
from array import array
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, Self

from .state import Detail, State

CONTAINERS = (OrderedDict, dict, list, set, deque)


class Items(State):
    """A list, dict, set or deque, or a subclass."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.base: Any = type(target)
        if self.base not in CONTAINERS:
            self.base = next(base for base in CONTAINERS if issubclass(self.base, base))
        if issubclass(self.base, dict):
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
        same_length = len(self.items) == len(other.items)
        return same_length and all(map(operator.is_, self.items, other.items))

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
    """The `__dict__` and slots of an object, by name and by descriptor."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.fields: dict[Any, Any] = dict(attributes(target))
        for slot in self._slots():
            with suppress(AttributeError, ValueError):  # It is empty.
                self.fields[slot] = slot.__get__(target)

    def _slots(self) -> list[Any]:
        if type(self.target) is types.CellType:  # A closure's variable.
            return [types.CellType.cell_contents]
        classes = (vars(cls) for cls in type(self.target).__mro__ if "__slots__" in vars(cls))
        return [v for c in classes for v in c.values() if type(v) is types.MemberDescriptorType]

    def children(self) -> Iterable[Any]:
        return self.fields.values()

    def matches(self, other: Self) -> bool:
        return same_entries(self.fields, other.fields)

    def shows_change(self, other: Self | None = None) -> bool:
        other = other or self.now()
        if self.holds(other):
            return False
        caches = {"_has_canonical_format", "_has_sorted_indices"}  # SciPy's.
        for cls in type(self.target).__mro__:
            caches.update(k for k, v in vars(cls).items() if type(v) is cached_property)
        one, two = ({k: v for k, v in s.fields.items() if k not in caches} for s in (self, other))
        return not same_entries(one, two)

    def kept(self) -> Iterable[Any]:
        return self.children()

    def restore(self) -> None:
        self._fill(self.target)

    def _fill(self, target: Any) -> Any:
        live, named = attributes(target), dict(self.fields)
        for slot in self._slots():
            with suppress(AttributeError):
                if slot in named:
                    slot.__set__(target, named.pop(slot))
                else:
                    slot.__delete__(target)
        live.clear()
        live.update(named)
        return target


class Graph(Attributes):
    """A Dask collection: assigning a column swaps its graph, and the graph never changes."""

    def children(self) -> Iterable[Any]:
        return ()

    def matches(self, other: Self) -> bool:
        # The other attributes are caches, which reading fills.
        names = ("_expr", "dask", "_dask", "_name", "_Array__name")
        one, two = (
            {getattr(key, "__name__", key): value for key, value in state.fields.items()}
            for state in (self, other)
        )
        return all(one.get(name) is two.get(name) for name in names)

    def value(self) -> Any:
        return self._fill(object.__new__(type(self.target)))


class ClassAttributes(State):
    def __init__(self, target: type) -> None:
        super().__init__(target)
        # Python adds some special names of its own accord.
        self.named = {k: v for k, v in vars(target).items() if callable(v) or k[:2] != "__"}

    def children(self) -> Iterable[Any]:
        return [*self.named.values(), *self.target.__bases__]

    def matches(self, other: Self) -> bool:
        return same_entries(self.named, other.named)

    def restore(self) -> None:
        live = self.now().named
        for name in live.keys() - self.named.keys():
            type.__delattr__(self.target, name)
        for name, value in self.named.items():
            if name not in live or live[name] is not value:
                type.__setattr__(self.target, name, value)


def same_entries(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> bool:
    return one.keys() == other.keys() and all(other[key] is value for key, value in one.items())


class Bytes(State):
    """A bytearray, an array from the standard library, or a file in memory."""

    TYPES = (bytearray, array, io.BytesIO, io.StringIO)

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        stream = isinstance(target, io.IOBase)
        self.content = target.getvalue() if stream else bytes(target)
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

    def value(self) -> Any:
        return self.target

    def restore(self) -> None:
        target, content = self.target, self.content
        if self.position is not None:
            if content is not None:
                target.seek(0)
                target.truncate()
                target.write(content)
            target.seek(self.position)
        elif content is not None:
            target[:] = array(target.typecode, content) if type(target) is array else content
