"""Describe tables that are in memory, briefly: their shape, and their columns' names and types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .credentials import redact
from .kinds import Schema, is_a
from .outputs import shorten
from .privacy import Privacy
from .table_view import Column, TableView
from .values import counted, fit, is_missing, is_scalar, show_exactly

_CHEAP_CELLS = 1_000_000
"""Up to this size, missing values are counted in every row."""
_BLOCKS, _BLOCK_ROWS = 40, 25
"""A sample is short runs of rows: slicing costs the same at any size, and `take` does not."""
_NOT_TEXT = ("True", "False", "None", "nan", "inf", "NaT")
"""Without quotes, these would be taken for labels that are not text."""


def shape(frame: TableView, privacy: Privacy) -> str:
    """What follows the table's type: its size and its index."""
    text = ""
    if privacy.allows(Privacy.STATS):
        text = f", {counted(frame.rows, 'row')} x {counted(len(frame.schema), 'column')}"
    if frame.is_pandas:
        index = frame.table.index
        if names := [label(name) for name in index.names if name is not None]:
            text += f", index {', '.join(names)}"
        elif is_a(index, "pandas", "DatetimeIndex", "PeriodIndex", "MultiIndex"):
            text += f", with a {type(index).__name__}"
    return text


def label(name: object) -> str:
    """A column's label as Python writes it. Only text that is a plain name goes without quotes."""
    if isinstance(name, str) and name.isidentifier() and name not in _NOT_TEXT:
        return redact(str(name))
    return _as_python(name)


def _as_python(name: object) -> str:
    """A label as Python writes it, never shortened: half a label is of no use in code."""
    if isinstance(name, str):
        return repr(redact(str(name)))
    if type(name) is tuple:
        parts = ", ".join(map(_as_python, name))
        return f"({parts},)" if len(name) == 1 else f"({parts})"
    if is_scalar(name) and not is_a(name, "numpy", "generic"):
        return repr(name)
    return show_exactly(name)


def column_list(types: Mapping[Any, str], names: Sequence[Any], budget: int) -> str:
    """`name (type)` for as many of these columns as fit."""
    return schema_list([(name, types[name]) for name in names], range(len(names)), budget)


def schema_list(
    schema: Schema, positions: Sequence[int], budget: int, counted_in: TableView | None = None
) -> str:
    """`name (type, 2 missing)` for as many of the columns at these positions as fit."""

    def entry(position: int) -> str:
        name, dtype = schema[position]
        notes = [shorten(dtype, type_width(budget))]
        if counted_in and (missing := _missing(counted_in, position)):
            notes.append(missing)
        return f"{label(name)} ({', '.join(notes)})"

    return fit(map(entry, positions), len(positions), budget, "columns")


def type_width(budget: int) -> int:
    """The most characters for one column's type, since a nested type can run to pages."""
    return max(60, budget // 100)


def sample_of(column: Column) -> list[Any]:
    """Values from all parts of the column."""
    rows = len(column.values)
    if rows <= _BLOCKS * _BLOCK_ROWS:
        return column.to_list(0, rows)
    starts = (n * (rows - _BLOCK_ROWS) // (_BLOCKS - 1) for n in range(_BLOCKS))
    return [value for start in starts for value in column.to_list(start, start + _BLOCK_ROWS)]


def _missing(frame: TableView, position: int) -> str:
    """How many values are missing, exactly where that is cheap. Empty for none."""
    column = frame.column_at(position)
    if frame.is_pandas and frame.rows > _CHEAP_CELLS // min(len(frame.schema), 50):
        sample = sample_of(column)
        share = sum(map(is_missing, sample)) / len(sample)
        return f"about {share:.1%} missing in a sample" if share else ""
    count = column.nulls()
    return f"{count} missing" if count else ""
