"""Describe tables that are in memory: pandas, Polars and PyArrow."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from .kinds import is_a
from .outputs import shorten
from .privacy import Privacy
from .table_view import TableView
from .values import counted, fit, is_scalar, show, size

_CHEAP_CELLS = 1_000_000
"""Up to this size, the library counts missing values exactly."""
_EXACT_CELLS = 250_000
"""Up to this size, statistics come from every row."""
_BLOCKS, _BLOCK_ROWS = 40, 25
"""A sample is short runs of rows: slicing costs the same at any size, and `take` does not."""
_FEWEST = 5
"""An aggregate of fewer values all but gives them away."""


def shape(frame: TableView, privacy: Privacy) -> str:
    """What follows the table's type: its size and its index."""
    text = ""
    if privacy.allows(Privacy.STATS):
        text = f", {counted(frame.rows, 'row')} x {counted(len(frame.schema), 'column')}"
    if frame.is_pandas:
        index = frame.table.index
        if names := [label(str(name)) for name in index.names if name is not None]:
            text += f", index {', '.join(names)}"
        elif is_a(index, "pandas", "DatetimeIndex", "PeriodIndex", "MultiIndex"):
            text += f", with a {type(index).__name__}"
    return text


def _values(frame: TableView, name: str, spans: Sequence[tuple[int, int]]) -> list[Any]:
    column = frame.column(name)
    return [value for start, end in spans for value in column.to_list(start, end)]


def _missing(frame: TableView, name: str) -> str:
    """How many values are missing, exactly where that is cheap. Empty for none."""
    if frame.is_pandas and frame.rows > _CHEAP_CELLS // min(len(frame.schema), 50):
        sample = _values(frame, name, _sample(frame.rows))
        share = sum(map(_is_missing, sample)) / len(sample)
        return f"about {share:.1%} missing in a sample" if share else ""
    count = frame.column(name).nulls()
    return f"{count} missing" if count else ""


def _sample(rows: int) -> list[tuple[int, int]]:
    if rows <= _BLOCKS * _BLOCK_ROWS:
        return [(0, rows)]
    starts = (n * (rows - _BLOCK_ROWS) // (_BLOCKS - 1) for n in range(_BLOCKS))
    return [(start, start + _BLOCK_ROWS) for start in starts]


def label(name: str) -> str:
    """A column's name, quoted where spaces or punctuation would otherwise be lost."""
    short = shorten(name, 80)
    return short if name.isidentifier() or name.startswith("(") else repr(short)


def column_list(
    types: dict[str, str], names: Sequence[str], budget: int, counted_in: TableView | None = None
) -> str:
    """`name (type, 2 missing)` for as many columns as fit."""

    def entry(name: str) -> str:
        facts = [shorten(types[name], 60), _missing(counted_in, name) if counted_in else ""]
        return f"{label(name)} ({', '.join(filter(None, facts))})"

    return fit(map(entry, names), len(names), budget, "columns")


def details(frame: TableView, names: Sequence[str], privacy: Privacy, budget: int) -> str:
    """A line for each column, and the first rows where they may be shown."""
    if not privacy.allows(Privacy.STATS) or not frame.rows:
        return "Columns: " + column_list(frame.types, names, budget - 10)
    exact = frame.rows * min(len(names), 50) <= _EXACT_CELLS
    spans = [(0, frame.rows)] if exact else _sample(frame.rows)
    taken = sum(end - start for start, end in spans)
    note = "" if taken == frame.rows else f"Statistics are from a sample of {taken} rows.\n"
    rows = ""
    if privacy.allows(Privacy.SAMPLES) and names:
        rows = "\n" + fit(_first_rows(frame, names[:12]), min(frame.rows, 3) + 2, 900, "rows", "\n")
        rows = rows if size(rows) < budget // 2 else ""

    def line(name: str) -> str:
        facts = [_missing(frame, name), *statistics(_values(frame, name, spans), name, privacy)]
        head = f"- {label(name)} ({shorten(frame.types[name], 60)})"
        return f"{head}: {'; '.join(filter(None, facts))}".removesuffix(": ")

    room = budget - size(note) - size(rows)
    return note + fit(map(line, names), len(names), room, "columns: inspect them", "\n") + rows


def _first_rows(frame: TableView, names: Sequence[str]) -> Iterator[str]:
    columns = [[show(v, name, depth=1) for v in _values(frame, name, [(0, 3)])] for name in names]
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
