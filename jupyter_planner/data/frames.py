"""Describe tables that are in memory: pandas, Polars and PyArrow."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from .kinds import column_types, is_a
from .outputs import shorten
from .privacy import Privacy
from .values import counted, fit, is_scalar, show, size

_CHEAP_CELLS = 1_000_000
"""Up to this size, the library counts missing values exactly."""
_EXACT_CELLS = 250_000
"""Up to this size, statistics come from every row."""
_BLOCKS, _BLOCK_ROWS = 40, 25
"""A sample is short runs of rows: slicing costs the same at any size, and `take` does not."""
_FEWEST = 5
"""An aggregate of fewer values all but gives them away."""


class Frame:
    """One way to read the columns of any in-memory table."""

    def __init__(self, table: Any) -> None:
        self.table = table
        self.is_pandas = is_a(table, "pandas", "DataFrame")
        self.types = column_types(table)
        self.rows, self.width = table.shape

    @cached_property
    def _positions(self) -> dict[str, int]:
        is_arrow = is_a(self.table, "pyarrow", "Table", "RecordBatch")
        names = self.table.column_names if is_arrow else list(self.table.columns)
        return {str(name): position for position, name in enumerate(names)}

    def column(self, name: str) -> Any:
        position = self._positions[name]
        if self.is_pandas:
            return self.table.iloc[:, position]
        if is_a(self.table, "polars", "DataFrame"):
            return self.table.to_series(position)
        return self.table.column(position)

    def values(self, name: str, spans: Sequence[tuple[int, int]]) -> list[Any]:
        column = self.column(name)
        if self.is_pandas:
            is_plain = is_a(column.dtype, "numpy", "dtype") and column.dtype.kind not in "mM"
            array = column.to_numpy() if is_plain else column.array
            return [value for start, end in spans for value in array[start:end].tolist()]
        convert = "to_list" if is_a(column, "polars", "Series") else "to_pylist"
        return [value for start, end in spans for value in getattr(column[start:end], convert)()]

    def missing(self, name: str) -> str:
        """How many values are missing, exactly where that is cheap. Empty for none."""
        if self.is_pandas and self.rows > _CHEAP_CELLS // min(self.width, 50):
            sample = self.values(name, self.sample)
            share = sum(map(_is_missing, sample)) / len(sample)
            return f"about {share:.1%} missing in a sample" if share else ""
        column = self.column(name)
        count = column.isna().sum() if self.is_pandas else column.null_count
        count = count() if callable(count) else count
        return f"{count} missing" if count else ""

    @property
    def sample(self) -> list[tuple[int, int]]:
        if self.rows <= _BLOCKS * _BLOCK_ROWS:
            return [(0, self.rows)]
        starts = (n * (self.rows - _BLOCK_ROWS) // (_BLOCKS - 1) for n in range(_BLOCKS))
        return [(start, start + _BLOCK_ROWS) for start in starts]

    def shape(self, privacy: Privacy) -> str:
        """What follows the table's type: its size and its index."""
        text = ""
        if privacy.allows(Privacy.STATS):
            text = f", {counted(self.rows, 'row')} x {counted(self.width, 'column')}"
        if self.is_pandas:
            index = self.table.index
            if names := [label(str(name)) for name in index.names if name is not None]:
                text += f", index {', '.join(names)}"
            elif is_a(index, "pandas", "DatetimeIndex", "PeriodIndex", "MultiIndex"):
                text += f", with a {type(index).__name__}"
        return text


def label(name: str) -> str:
    """A column's name, quoted where spaces or punctuation would otherwise be lost."""
    short = shorten(name, 80)
    return short if name.isidentifier() or name.startswith("(") else repr(short)


def column_list(
    types: dict[str, str], names: Sequence[str], budget: int, counted_in: Frame | None = None
) -> str:
    """`name (type, 2 missing)` for as many columns as fit."""

    def entry(name: str) -> str:
        facts = [shorten(types[name], 60), counted_in.missing(name) if counted_in else ""]
        return f"{label(name)} ({', '.join(filter(None, facts))})"

    return fit(map(entry, names), len(names), budget, "columns")


def details(frame: Frame, names: Sequence[str], privacy: Privacy, budget: int) -> str:
    """A line for each column, and the first rows where they may be shown."""
    if not privacy.allows(Privacy.STATS) or not frame.rows:
        return "Columns: " + column_list(frame.types, names, budget - 10)
    exact = frame.rows * min(len(names), 50) <= _EXACT_CELLS
    spans = [(0, frame.rows)] if exact else frame.sample
    taken = sum(end - start for start, end in spans)
    note = "" if taken == frame.rows else f"Statistics are from a sample of {taken} rows.\n"
    rows = ""
    if privacy.allows(Privacy.SAMPLES) and names:
        rows = "\n" + fit(_first_rows(frame, names[:12]), min(frame.rows, 3) + 2, 900, "rows", "\n")
        rows = rows if size(rows) < budget // 2 else ""

    def line(name: str) -> str:
        facts = [frame.missing(name), *statistics(frame.values(name, spans), name, privacy)]
        head = f"- {label(name)} ({shorten(frame.types[name], 60)})"
        return f"{head}: {'; '.join(filter(None, facts))}".removesuffix(": ")

    room = budget - size(note) - size(rows)
    return note + fit(map(line, names), len(names), room, "columns: inspect them", "\n") + rows


def _first_rows(frame: Frame, names: Sequence[str]) -> Iterator[str]:
    columns = [[show(v, name, depth=1) for v in frame.values(name, [(0, 3)])] for name in names]
    header = [label(name) for name in names]
    if frame.is_pandas and not is_a(frame.table.index, "pandas", "RangeIndex"):
        header.insert(0, "(index)")
        columns.insert(0, [show(value) for value in frame.table.index[:3]])
    yield "First rows:"
    yield from map(" | ".join, [header, *zip(*columns, strict=True)])


def statistics(values: Sequence[Any], name: str, privacy: Privacy) -> list[str]:
    """Facts about some values. A minimum or a commonest value is a sample, not a statistic."""
    # Checking a few thousand types is cheap, and checking a million values is not.
    if not all(map(is_scalar, {type(value): value for value in values}.values())):
        kinds = sorted({type(value).__name__ for value in values})
        return [f"holds {', '.join(kinds[:4])}"]
    counts = Counter(values)
    present = [value for value in counts if not _is_missing(value)]
    if not present:
        return []
    facts = [f"{len(present)} distinct"]
    kinds = sorted({type(value).__name__ for value in present})
    is_numeric = all(type(value) in (int, float, Decimal) for value in present)
    if len(kinds) > 1 and not is_numeric:
        facts.append(f"mixes {', '.join(kinds[:4])}")
    if is_numeric:
        facts += _moments({float(v): counts[v] for v in present if abs(v) < 1e150})
    if not privacy.allows(Privacy.SAMPLES):
        return facts
    is_time = kinds in (["Timestamp"], ["datetime"], ["date"], ["Timedelta"], ["timedelta"])
    if (is_numeric or is_time) and len(present) > 6:
        return [*facts, f"min {show(min(present))}, max {show(max(present))}"]
    common = sorted(present, key=counts.__getitem__, reverse=True)[: 6 if len(present) <= 6 else 3]
    listed = ", ".join(f"{show(value, name)} ({counts[value]})" for value in common)
    return [*facts, f"{'values' if len(common) == len(present) else 'commonest'} {listed}"]


def _moments(counts: dict[float, int]) -> list[str]:
    total = sum(counts.values())
    if total < _FEWEST or len(counts) < 2:
        return []
    mean = math.fsum(value * count for value, count in counts.items()) / total
    variance = sum((value - mean) ** 2 * count for value, count in counts.items()) / (total - 1)
    return [f"mean {mean:.5g}, std {math.sqrt(variance):.5g}"]


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | Decimal):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")
