"""One view of the tables of pandas, Polars and PyArrow, for comparing them."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

from . import buffers
from .kinds import is_a


class Column(ABC):
    def __init__(self, values: Any) -> None:
        self.values = values

    @property
    @abstractmethod
    def type(self) -> str:
        """The name of its type, without categories or anything else that comes from the data."""

    @abstractmethod
    def missing(self, first: int | None = None) -> int:
        """How many values are missing, among the first few or among all."""

    @abstractmethod
    def same(self, other: Column) -> bool: ...

    @abstractmethod
    def allocations(self) -> dict[Hashable, int]:
        """Bytes by address, which is None where it is not known."""

    @property
    def all_missing(self) -> bool:
        return self.missing(first=1) == 1 and self.missing() == len(self.values)


class PandasColumn(Column):
    @property
    def type(self) -> str:
        return str(self.values.dtype)

    def missing(self, first: int | None = None) -> int:
        if is_a(self.values, "numpy", "ndarray") and self.values.dtype.kind in "iub":
            return 0
        values = self.values if first is None else self.values[:first]
        return int(sys.modules["numpy"].count_nonzero(sys.modules["pandas"].isna(values)))

    def same(self, other: Column) -> bool:
        return buffers.same(self.values, other.values)

    def allocations(self) -> dict[Hashable, int]:
        return buffers.allocations(self.values)


class PolarsColumn(Column):
    @property
    def type(self) -> str:
        return str(self.values.dtype.base_type())

    def missing(self, first: int | None = None) -> int:
        values = self.values if first is None else self.values.head(first)
        return int(values.null_count() + (values.is_nan().sum() if values.dtype.is_float() else 0))

    def same(self, other: Column) -> bool:
        one, two = self.values, other.values
        if one.dtype != two.dtype or len(one) != len(two):
            return False
        if one.dtype.is_object():  # Polars would call the objects' own __eq__.
            return all(a is b for a, b in zip(one, two, strict=True))
        place = self._place()
        if place is not None and place == PolarsColumn(two)._place():
            return True
        return bool(one.equals(two))

    def allocations(self) -> dict[Hashable, int]:
        return {self._place(): int(self.values.estimated_size())}

    def _place(self) -> int | None:
        """Polars shows where its memory is only by lending it to NumPy."""
        if "numpy" in sys.modules and self.values.dtype.is_numeric():
            with suppress(Exception):  # It has nulls, or is in several pieces.
                return int(self.values.to_numpy(allow_copy=False).__array_interface__["data"][0])
        return None


class ArrowColumn(Column):
    @property
    def type(self) -> str:
        return str(self.values.type)

    def missing(self, first: int | None = None) -> int:
        return int(self.values[:first].null_count)

    def same(self, other: Column) -> bool:
        return bool(self.values.equals(other.values))

    def allocations(self) -> dict[Hashable, int]:
        return buffers.allocations(self.values)


class Grid:
    """A table that is in memory. A series is a table with one column, which has no name."""

    def __init__(
        self, rows: int, names: Iterable[object], columns: Iterable[Column], series: bool = False
    ) -> None:
        self.rows = rows
        self.series = series
        self.columns: dict[str, Column] = {}
        seen: Counter[str] = Counter()
        for name, column in zip(map(str, names), columns, strict=True):
            seen[name] += 1
            self.columns[name if seen[name] == 1 else f"{name} ({seen[name]})"] = column

    @staticmethod
    def of(value: Any) -> Grid | None:
        if is_a(value, "pandas", "DataFrame"):
            return Grid(len(value), value.columns, map(PandasColumn, pandas_arrays(value)))
        if is_a(value, "pandas", "Series"):
            return Grid(len(value), [""], map(PandasColumn, pandas_arrays(value)), series=True)
        if is_a(value, "polars", "DataFrame"):
            return Grid(value.height, value.columns, map(PolarsColumn, value.get_columns()))
        if is_a(value, "polars", "Series"):
            return Grid(len(value), [""], [PolarsColumn(value)], series=True)
        if is_a(value, "pyarrow", "Table", "RecordBatch"):
            return Grid(value.num_rows, value.schema.names, map(ArrowColumn, value.columns))
        if is_a(value, "pyarrow", "Array", "ChunkedArray"):
            return Grid(len(value), [""], [ArrowColumn(value)], series=True)
        return None


def pandas_arrays(table: Any) -> list[Any]:
    """The array of each column. The public ways to get them build a Series each, or copy."""
    if table.ndim == 1:
        return [table._values]
    return [table._get_column_array(i) for i in range(table.shape[1])]
