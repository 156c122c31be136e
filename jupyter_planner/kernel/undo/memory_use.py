"""Estimate the memory that values keep alive, counting shared memory once."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

from ...data import buffers
from ...data.kinds import is_a
from ...data.table_view import TableView
from .objects import CONTAINERS, attributes

_SAMPLE = 100
_DEPTH = 4


def memory_use(values: Iterable[Any]) -> dict[Hashable, int]:
    """Bytes by allocation. Two values that share memory give the same key for it."""
    found: dict[Hashable, int] = {}
    for value in values:
        _add(value, found, 1.0, _DEPTH)
    return found


def _add(value: Any, found: dict[Hashable, int], scale: float, depth: int) -> None:
    """`scale` is how many objects this one stands for, in a container that is only sampled."""
    if ("object", id(value)) in found:
        return
    with suppress(Exception):  # It is only an estimate.
        sizes, children, count = _measure(value)
        found.update((key, int(size * scale)) for key, size in sizes.items())
        if depth:
            sample = list(islice(children, max(3, int(_SAMPLE / scale))))
            for child in sample:
                _add(child, found, scale * count / len(sample), depth - 1)


def _measure(value: Any) -> tuple[dict[Hashable, int], Iterable[Any], int]:
    cls, key = type(value), ("object", id(value))
    if cls in (str, bytes, bytearray, int, float):
        return {key: sys.getsizeof(value)}, (), 0
    for base in (*CONTAINERS, tuple, frozenset):
        if issubclass(cls, base):
            items = dict.values(value) if issubclass(cls, dict) else base.__iter__(value)
            return {key: base.__sizeof__(value)}, items, base.__len__(value)
    sizes: dict[Hashable, int] = {key: 0}
    if is_a(value, "numpy", "ndarray"):
        sizes.update(buffers.allocations(value))
    elif is_a(value, "pandas", "DataFrame", "Series"):
        for block in value._mgr.blocks:
            sizes.update(buffers.allocations(block.values))
        if not is_a(value.index, "pandas", "RangeIndex", "MultiIndex"):
            sizes.update(buffers.allocations(value.index._values))
    elif table := TableView.of(value):
        for column in table.columns.values():
            sizes.update(column.allocations())
            sizes[key] += sizes.pop(None, 0)
    elif not callable(value) and cls is not type(sys):
        own = attributes(value)
        return sizes, own.values(), len(own)
    return sizes, (), 0
