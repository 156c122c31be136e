"""Undo's states for arrays and tables. Only this module writes to their private attributes."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterable
from typing import Any, Self

from ...data import buffers
from ...data.kinds import is_a
from ...data.table_view import TableView, pandas_arrays
from .objects import attributes, same_entries
from .state import Detail, State

_FLAT = frozenset({"string", "bytes", "empty", "integer", "floating", "boolean", "date", "decimal"})


def _objects_in(array: Any) -> Iterable[Any]:
    """The objects in an array's cells, unless they are plainly all immutable."""
    if not is_a(array, "numpy", "ndarray") or not array.dtype.hasobject:
        return ()
    if array.dtype.names:
        return [item for name in array.dtype.names for item in _objects_in(array[name])]
    flat = sys.modules["numpy"].asarray(array).ravel("K")
    pandas = sys.modules.get("pandas")
    if array.dtype.kind != "O" or (pandas and pandas.api.types.infer_dtype(flat) in _FLAT):
        return ()
    return list(flat)


def memory_of(value: Any) -> set[Hashable]:
    """The addresses of the NumPy allocations behind an array or a pandas table."""
    if is_a(value, "pandas", "DataFrame", "Series"):
        return {address for block in value._mgr.blocks for address in memory_of(block.values)}
    arrays = (part for part in buffers.parts(value) if is_a(part, "numpy", "ndarray"))
    return {address for array in arrays for address in buffers.allocations(array)}


def _write(target: Any, source: Any) -> None:
    """Copy values into a NumPy or pandas array, so that its views see them."""
    if buffers.same(target, source):
        return
    if hasattr(target, "_pa_array"):
        target._pa_array = source._pa_array
        return
    for into, values in zip(buffers.parts(target), buffers.parts(source), strict=True):
        locked = not into.flags.writeable
        into.flags.writeable = True
        into[...] = values
        into.flags.writeable = not locked


class Array(State):
    """A NumPy array, or a pandas extension array."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.numpy = is_a(target, "numpy", "ndarray")
        # Subclasses, such as masked arrays, keep the rest in attributes.
        self.content = sys.modules["numpy"].asarray(target) if self.numpy else target
        self.shape, self.dtype = target.shape, target.dtype
        self.writeable = self.numpy and target.flags.writeable
        self.digest: object = None

    def cost(self, raw: bool) -> int:
        return int(self.content.nbytes)

    def keep(self, detail: Detail, raw: bool) -> None:
        super().keep(detail, raw)
        if detail is Detail.COPY:
            self.content = _copy(self.content)
        else:
            self.digest = buffers.digest(self.content, sampled=detail is Detail.SAMPLE)
            self.content = None

    def children(self) -> Iterable[Any]:
        return _objects_in(self.target)

    def exposed(self, raw: bool) -> Iterable[Hashable]:
        return memory_of(self.target)

    def matches(self, other: Self) -> bool:
        if self.writeable != other.writeable:
            return False
        if self.content is not None and other.content is not None:
            return buffers.same(self.content, other.content)
        sampled = Detail.SAMPLE in (self.detail, other.detail)
        one, two = (s.digest or buffers.digest(s.content, sampled=sampled) for s in (self, other))
        return one == two

    def restore(self) -> None:
        target = self.target
        if self.content is None:
            return
        if not self.numpy:
            _write(target, self.content)
            return
        if target.nbytes != self.content.nbytes:
            self.reason = "it was resized in place"  # Resizing it back would corrupt its views.
            return
        if target.dtype != self.dtype:
            target.dtype = self.dtype
        if target.shape != self.shape:
            target.shape = self.shape
        if self.writeable:
            target.flags.writeable = True
        _write(target, self.content)
        target.flags.writeable = self.writeable


class PandasIndex(State):
    """A pandas index, of which only the names can change."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.names = list(target.names)

    def matches(self, other: Self) -> bool:
        return self.names == other.names

    def restore(self) -> None:
        self.target.names = self.names


def _copies_on_write() -> bool:
    pandas = sys.modules["pandas"]
    return int(pandas.__version__.split(".")[0]) >= 3 or pandas.options.mode.copy_on_write is True


class Pandas(State):
    """A DataFrame or Series.

    `layout` is a shallow copy, which holds the labels and the very memory that the table had.
    With copy-on-write that is all it takes. Without it, `content` keeps what was in that memory.
    """

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.layout = self.content = target
        self.axes = list(target.axes)
        self.names = [list(axis.names) for axis in self.axes]
        self.attrs = dict(target.attrs)
        self.own = {
            k: v for k, v in attributes(target).items() if k in ("_name", *target._metadata)
        }
        self.duplicates = target.flags.allows_duplicate_labels
        self.digests: list[object] = []

    def cost(self, raw: bool) -> int:
        if _copies_on_write() and not raw:
            return 0
        return sum(int(block.values.nbytes) for block in self.target._mgr.blocks)

    def keep(self, detail: Detail, raw: bool) -> None:
        super().keep(detail, raw)
        self.layout = self.content = _shallow(self.target)
        if _copies_on_write() and not raw:
            return
        if detail is Detail.COPY:
            # Block by block, since a deep copy would merge them and lose which memory is which.
            self.content = _shallow(self.target)
            for block in self.content._mgr.blocks:
                block.values = _copy(block.values)
        else:
            self.digests = self._digests(detail is Detail.SAMPLE)

    def exposed(self, raw: bool) -> Iterable[Hashable]:
        return memory_of(self.target) if self.cost(raw) else ()

    def _digests(self, sampled: bool) -> list[object]:
        return self.digests or [
            buffers.digest(array, sampled=sampled) for array in pandas_arrays(self.content)
        ]

    def children(self) -> Iterable[Any]:
        cells = [item for block in self.target._mgr.blocks for item in _objects_in(block.values)]
        return [*cells, *self.attrs.values()]

    def matches(self, other: Self) -> bool:
        if (self.names, self.own, self.duplicates) != (other.names, other.own, other.duplicates):
            return False
        if list(self.attrs) != list(other.attrs) or not same_entries(self.attrs, other.attrs):
            return False
        for a, b in zip(self.content.axes, other.content.axes, strict=True):
            if not (a.is_(b) or (a.dtype == b.dtype and a.equals(b))):
                return False
        # A state that only shares the memory sees later writes to it, as the other's layout does.
        shares = self.content is self.layout and not self.digests
        if shares and other.detail is not Detail.LIVE and _same_values(self.layout, other.layout):
            return True
        if self.digests or other.digests:
            sampled = Detail.SAMPLE in (self.detail, other.detail)
            return self._digests(sampled) == other._digests(sampled)
        return _same_values(self.content, other.content)

    def restore(self) -> None:
        target = self.target
        if self.content is not self.layout:
            for into, saved in zip(self.layout._mgr.blocks, self.content._mgr.blocks, strict=True):
                _write(into.values, saved.values)
        object.__setattr__(target, "_mgr", _shallow(self.layout)._mgr)
        # The very objects, which other tables may share. The manager has the columns first.
        target._mgr.axes = self.axes[::-1]
        own = attributes(target)
        own.update(self.own)
        own.get("_item_cache", {}).clear()  # pandas 2 remembers the columns that it handed out.
        for axis, names in zip(target.axes, self.names, strict=True):
            axis.names = names
        target.attrs = self.attrs
        target.flags.allows_duplicate_labels = self.duplicates

    def kept(self) -> Iterable[Any]:
        return [self.layout, self.content]

    def value(self) -> Any:
        overwritten = self.digests and _same_values(self.layout, self.target)
        return self.target if overwritten else self.content


def _same_values(one: Any, other: Any) -> bool:
    if one.shape != other.shape:
        return False
    blocks = one._mgr.blocks, other._mgr.blocks
    places = [[block.mgr_locs.as_array.tobytes() for block in each] for each in blocks]
    if places[0] == places[1]:  # The usual case, and far quicker for a wide table.
        return all(buffers.same(a.values, b.values) for a, b in zip(*blocks, strict=True))
    return all(map(buffers.same, pandas_arrays(one), pandas_arrays(other)))


def _copy(array: Any) -> Any:
    return array.copy("K") if is_a(array, "numpy", "ndarray") else array.copy()


def _shallow(table: Any) -> Any:
    """A plain shallow copy: `copy` would run a subclass's code, and deep-copy `attrs`."""
    pandas = sys.modules["pandas"]
    blocks = table._mgr.copy(deep=False)
    twin = (pandas.Series if table.ndim == 1 else pandas.DataFrame)._from_mgr(blocks, blocks.axes)
    if table.ndim == 1:
        twin._name = table.name
    return twin


class Polars(State):
    """A DataFrame or Series. A clone shares its memory, which Polars copies before writing."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.content = target.clone()
        self.frame = is_a(target, "polars", "DataFrame")

    def children(self) -> Iterable[Any]:
        columns = self.content.get_columns() if self.frame else [self.content]
        return [item for column in columns if column.dtype.is_object() for item in column]

    def matches(self, other: Self) -> bool:
        one, two = TableView(self.content), TableView(other.content)
        if list(one.columns) != list(two.columns):
            return False
        if not self.frame and self.content.name != other.content.name:
            return False
        return all(column.same(two.columns[name]) for name, column in one.columns.items())

    def restore(self) -> None:
        inner = "_df" if self.frame else "_s"
        setattr(self.target, inner, getattr(self.content.clone(), inner))
