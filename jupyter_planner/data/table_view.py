"""One way to read the in-memory tables of pandas, Polars and PyArrow, without copying them."""

from __future__ import annotations

import re
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property
from typing import Any

from . import buffers
from .kinds import is_a, is_series, is_table, plain_type, schema

_WITHOUT_TEXT = re.compile(r"(?i)(?:u?int\d|float|double|bool|date|time|duration|decimal|period).*")


class Column(ABC):
    def __init__(self, values: Any, dtype: str) -> None:
        self.values = values
        self.type = dtype

    @abstractmethod
    def to_list(self, start: int, end: int) -> list[Any]: ...

    @abstractmethod
    def missing(self, first: int | None = None) -> int:
        """How many values are missing, among the first few or among all."""

    @abstractmethod
    def same(self, other: Column) -> bool: ...

    def nulls(self) -> int:
        """As `missing`, but without the NaNs of a library that keeps its own count of nulls."""
        return self.missing()

    def allocations(self) -> dict[Hashable, int]:
        """Bytes by address, which is None where it is not known."""
        return buffers.allocations(self.values)

    @property
    def may_hold_text(self) -> bool:
        """False if its type alone shows that it holds numbers, times or flags."""
        return not _WITHOUT_TEXT.fullmatch(self.type)

    @property
    def all_missing(self) -> bool:
        return self.missing(first=1) == 1 and self.missing() == len(self.values)


class PandasColumn(Column):
    def to_list(self, start: int, end: int) -> list[Any]:
        return list(self.values[start:end].tolist())

    def missing(self, first: int | None = None) -> int:
        if is_a(self.values, "numpy", "ndarray") and self.values.dtype.kind in "iub":
            return 0
        values = self.values if first is None else self.values[:first]
        return int(sys.modules["numpy"].count_nonzero(sys.modules["pandas"].isna(values)))

    def same(self, other: Column) -> bool:
        return buffers.same(self.values, other.values)


class PolarsColumn(Column):
    def to_list(self, start: int, end: int) -> list[Any]:
        return list(self.values[start:end].to_list())

    def nulls(self) -> int:
        return int(self.values.null_count())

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
        if place is not None and place == PolarsColumn(two, other.type)._place():
            return True
        return bool(one.equals(two))

    def allocations(self) -> dict[Hashable, int]:
        return {self._place(): int(self.values.estimated_size())}

    def _place(self) -> int | None:
        """The address of the column's memory, which Polars reveals only through NumPy."""
        if "numpy" in sys.modules and self.values.dtype.is_numeric():
            with suppress(Exception):  # It has nulls, or is in several pieces.
                return int(self.values.to_numpy(allow_copy=False).__array_interface__["data"][0])
        return None


class ArrowColumn(Column):
    def to_list(self, start: int, end: int) -> list[Any]:
        return list(self.values[start:end].to_pylist())

    def missing(self, first: int | None = None) -> int:
        return int(self.values[:first].null_count)

    def same(self, other: Column) -> bool:
        return bool(self.values.equals(other.values))


class TableView:
    """A table that is in memory. A series is a table with one column, which has no name."""

    def __init__(self, table: Any) -> None:
        self.table = table
        self.rows = len(table)
        self.series = not is_table(table)
        self.is_pandas = is_a(table, "pandas", "DataFrame", "Series")
        self._is_polars = is_a(table, "polars", "DataFrame", "Series")

    @staticmethod
    def of(value: Any) -> TableView | None:
        if is_table(value) or is_series(value) or is_a(value, "pyarrow", "Array", "ChunkedArray"):
            return TableView(value)
        return None

    @cached_property
    def schema(self) -> list[tuple[object, str]]:
        """The name and the type of each column. Names may repeat, and need not be text."""
        if not self.series:
            return schema(self.table)
        has_dtype = self.is_pandas or self._is_polars
        return [("", plain_type(self.table.dtype if has_dtype else self.table.type))]

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Every column. The second one named `a` is `a (2)`."""
        found: dict[str, Column] = {}
        seen: Counter[str] = Counter()
        for position, (name, _) in enumerate(self.schema):
            seen[str(name)] += 1
            count = seen[str(name)]
            found[str(name) if count == 1 else f"{name} ({count})"] = self.column_at(position)
        return found

    def column_at(self, position: int) -> Column:
        table, dtype = self.table, self.schema[position][1]
        if self.is_pandas:
            array = table._values if self.series else table._get_column_array(position)
            return PandasColumn(array, dtype)
        if self._is_polars:
            return PolarsColumn(table if self.series else table.to_series(position), dtype)
        return ArrowColumn(table if self.series else table.column(position), dtype)


def pandas_arrays(table: Any) -> list[Any]:
    """The array of each column. The public ways to get them build a Series each, or copy."""
    if table.ndim == 1:
        return [table._values]
    return [table._get_column_array(i) for i in range(table.shape[1])]
