"""A table prepared for DuckDB: the user's own arrays, with column names made unique for SQL."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..credentials import MARK, is_credentials_label, is_secret_beside, redact
from ..kinds import is_a, plain_type
from ..table_view import ArrowColumn, Column, PandasColumn, PolarsColumn, TableView


@dataclass
class Field:
    name: str
    """Its name in SQL."""
    label: str
    """Its label in the user's table, as text."""
    column: Column
    is_index: bool = False
    sql_type: str = ""
    """If its values have been rewritten as text, the type that SQL is to read that as."""


class Source:
    """A table or a series. Replacing a field's column changes nothing of the user's."""

    def __init__(self, name: str, table: Any) -> None:
        self.name = name
        self.rows = len(table)
        self.notes: list[str] = []
        self.unread: list[str] = []
        """The columns of its file that were not loaded, since the query does not name them."""
        self._view = TableView(table)
        self._is_polars = is_a(table, "polars", "DataFrame", "Series")
        self.fields = self._named(self._index_columns(), self._own_columns())

    def table_of(self, fields: Sequence[Field]) -> Any:
        """A new table, of the same library, that shares these fields' memory."""
        arrays = {field.name: field.column.values for field in fields}
        if self._view.is_pandas:
            pandas = sys.modules["pandas"]
            series = {n: pandas.Series(a, dtype=a.dtype, copy=False) for n, a in arrays.items()}
            return pandas.DataFrame(series, copy=False)
        if self._is_polars:
            return sys.modules["polars"].DataFrame(arrays)
        return sys.modules["pyarrow"].table(arrays)

    def text_column(self, texts: list[str | None]) -> Column:
        if self._view.is_pandas:
            return PandasColumn(sys.modules["numpy"].array(texts, dtype=object), "object")
        if self._is_polars:
            polars = sys.modules["polars"]
            return PolarsColumn(polars.Series(texts, dtype=polars.String), "String")
        pyarrow = sys.modules["pyarrow"]
        return ArrowColumn(pyarrow.array(texts, pyarrow.large_string()), "large_string")

    def _own_columns(self) -> list[tuple[object, Column]]:
        view = self._view
        labels = [label for label, _ in view.schema]
        if view.series:
            is_unnamed = view.table.name is None or view.table.name == ""
            labels = ["value" if is_unnamed else view.table.name]
        return [(label, view.column_at(position)) for position, label in enumerate(labels)]

    def _index_columns(self) -> list[tuple[object, Column]]:
        """The levels of a pandas index, unless it only numbers the rows."""
        if not self._view.is_pandas:
            return []
        index = self._view.table.index
        # A filtered frame keeps its old row numbers. Those of a series are often its keys.
        is_numbering = is_a(index, "pandas", "RangeIndex") or (
            index.dtype.kind in "iu" and not self._view.series
        )
        if is_numbering and index.name is None:
            return []
        columns: list[tuple[object, Column]] = []
        for level, name in enumerate(index.names):
            values = index.get_level_values(level)
            unnamed = "index" if index.nlevels == 1 else f"level_{level}"
            column = PandasColumn(values._values, plain_type(values.dtype))
            columns.append((unnamed if name is None else name, column))
        return columns

    def _named(
        self, index: list[tuple[object, Column]], own: list[tuple[object, Column]]
    ) -> list[Field]:
        """Give the columns unique names.

        SQL ignores case, so of `a` and `A` the second is `A_2`.
        """
        fields = [Field("", _as_text(label), column, is_index=True) for label, column in index]
        fields += [Field("", _as_text(label), column) for label, column in own]
        if len(fields) == 2 and _is_key_and_secret(fields[0].label, fields[1].label):
            fields[1].label = MARK
        labels = {field.label.lower() for field in fields}
        taken: set[str] = set()
        for field in [*fields[len(index) :], *fields[: len(index)]]:
            field.name, number = field.label, 1
            while field.name.lower() in taken or (number > 1 and field.name.lower() in labels):
                number += 1
                field.name = f"{field.label}_{number}"
            taken.add(field.name.lower())
            if number > 1:
                self.notes.append(f"In {self.name}, another {field.label!r} is {field.name!r}.")
        return fields


def _as_text(label: object) -> str:
    """A label as a redacted column name: `("mass", "min")` becomes `mass_min`."""
    parts = label if isinstance(label, tuple) else [label]
    text = "_".join(filter(None, map(str, parts))).replace("\0", " ")
    return redact(text.encode(errors="replace").decode()) or "unnamed"


def _is_key_and_secret(first: str, second: str) -> bool:
    """Whether two labels are a name and its secret, as when a file has no header row."""
    return is_credentials_label(first) and is_secret_beside(first, second, certain=False)
