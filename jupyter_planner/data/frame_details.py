"""Describe a table that is in memory in depth: exact figures for each column, and first rows."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from typing import Any

from .facts import MOST_COUNTED, facts, shown_cell
from .frames import label, sample_of, schema_list, type_width
from .kinds import is_a
from .outputs import shorten
from .privacy import Privacy
from .secret_columns import is_key, is_secret_of, names_values
from .summary import Summary, summarise, summarise_values
from .table_view import Column, TableView
from .values import fit, size, value_width

SECONDS = 10.0
"""Columns that are not reached in this time get figures from a sample."""
_FIRST_ROWS = 3
_MOST_THREADS = 4
_ROWS_FOR_THREADS = 100_000
_SHORTEST_LINE = 15
_KEY_ROWS, _KEY_COLUMNS = 1000, 10
"""How much of a table is searched for rows such as `password | hunter2`."""


def details(frame: TableView, positions: Sequence[int], privacy: Privacy, budget: int) -> str:
    """A line for each of these columns, and the first rows where they may be shown."""
    if not privacy.allows(Privacy.STATS) or not frame.rows:
        return "Columns: " + schema_list(frame.schema, positions, budget - len("Columns: "))
    width = value_width(budget, len(positions))
    secrets = _secrets_beside_keys(frame)
    rows = ""
    if privacy.allows(Privacy.SAMPLES) and positions:
        rows = _first_rows(frame, positions, width, secrets, budget // 3)

    def line(position: int, summary: Summary) -> str:
        name, dtype = frame.schema[position]
        text = facts(summary, str(name), privacy, width, secrets)
        if summary.length < frame.rows:
            text = f"in a sample of {summary.length} rows, {text}"
        return f"- {label(name)} ({shorten(dtype, type_width(budget))}): {text}"

    room = budget - size(rows)
    may_fit = positions[: max(room, 0) // _SHORTEST_LINE]
    lines = map(line, may_fit, _summaries(frame, may_fit))
    return fit(lines, len(positions), room, "columns: inspect them", "\n") + rows


def _summaries(frame: TableView, positions: Sequence[int]) -> list[Summary]:
    deadline = time.monotonic() + SECONDS

    def summary(column: Column) -> Summary:
        if frame.rows > MOST_COUNTED or time.monotonic() > deadline:
            return summarise_values(sample_of(column))
        return summarise(column)

    columns = [frame.column_at(position) for position in positions]
    if frame.rows < _ROWS_FOR_THREADS:
        return list(map(summary, columns))
    # The libraries sort and count without Python's lock. Text takes longest, so it starts first.
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
        order = sorted(columns, key=lambda column: not column.may_hold_text)
        found = dict(zip(order, pool.map(summary, order), strict=True))
    return [found[column] for column in columns]


def _first_rows(
    frame: TableView, positions: Sequence[int], width: int, secrets: set[str], budget: int
) -> str:
    """The first rows, with as many columns as fit."""
    columns: list[list[str]] = []
    room = budget - len("\nFirst rows, without the last 100000 columns:\n")
    has_index = frame.is_pandas and not is_a(frame.table.index, "pandas", "RangeIndex")

    def candidates() -> Iterator[tuple[str, str, list[Any]]]:
        if has_index:
            yield "(index)", "", list(frame.table.index[:_FIRST_ROWS])
        for position in positions:
            name = frame.schema[position][0]
            yield label(name), str(name), frame.column_at(position).to_list(0, _FIRST_ROWS)

    for heading, name, values in candidates():
        cells = [heading, *(shown_cell(value, name, width, secrets) for value in values)]
        room -= sum(size(cell) + len(" | ") for cell in cells)
        if room < 0:
            break
        columns.append(cells)
    left_out = len(positions) + has_index - len(columns)
    if left_out >= len(positions):
        return ""
    title = f"First rows, without the last {left_out} columns:" if left_out else "First rows:"
    return "\n".join(["", title, *map(" | ".join, zip(*columns, strict=True))])


def _secrets_beside_keys(frame: TableView) -> set[str]:
    """The credentials in a table of names and values, such as one of settings."""
    labels = [str(name) for name, _ in frame.schema]
    texts: dict[int, list[Any]] = {}
    levels = frame.table.index.nlevels if frame.is_pandas else 0
    if levels and frame.table.index.dtype.kind in "iufmM":
        levels = 0
    for level in range(levels):
        texts[level] = frame.table.index[:_KEY_ROWS].get_level_values(level).tolist()
    for position in range(min(len(labels), _KEY_COLUMNS)):
        if (column := frame.column_at(position)).may_hold_text:
            texts[levels + position] = column.to_list(0, _KEY_ROWS)
    keys = {
        position: set(filter(is_key, {cell for cell in cells if type(cell) is str}))
        for position, cells in texts.items()
    }
    secrets = set()
    for first, second in permutations(texts, 2):
        is_named = names_values([""] * levels + labels, first, second, levels)
        for key, cell in zip(texts[first], texts[second], strict=True):
            is_pair = type(key) is str and type(cell) is str and key in keys[first]
            if is_pair and is_secret_of(key, cell, is_named):
                secrets.add(cell)
    return secrets
