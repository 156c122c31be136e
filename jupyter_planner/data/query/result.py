"""Run a query, and write its result as text."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ..values import counted, size
from .database import Connection

MOST_ROWS = 1000
_TEXT_TYPES = ("VARCHAR", "ENUM")
_ROOM_FOR_NOTES = 300


def result_text(connection: Connection, sql: str, budget: int) -> str:
    """The number of rows, the columns with their types, and as many rows as may be shown."""
    relation = connection.sql(sql)
    types = [str(sql_type).partition("ENUM(")[0] or "ENUM" for sql_type in relation.types]
    header = " | ".join(
        f"{_quoted_if_needed(name)} ({sql_type})"
        for name, sql_type in zip(relation.columns, types, strict=True)
    )
    room = budget - size(header) - _ROOM_FOR_NOTES
    # DuckDB's own text is exact, where Python's types would lose nanoseconds or need pytz.
    cells = ", ".join(f"#{position}::VARCHAR" for position in range(1, len(types) + 1))
    rows = relation.limit(MOST_ROWS + 1).project(cells).fetchall()
    longest_cell = max(room // (8 * len(types)), 20)
    lines = []
    for row in rows[:MOST_ROWS]:
        shown = (_cell(*pair, longest_cell) for pair in zip(row, types, strict=True))
        line = " | ".join(shown)
        room -= size(line) + 1
        if room < 0:
            break
        lines.append(line)
    total = len(rows) if len(rows) <= MOST_ROWS else _count(relation)
    return "\n".join([_summary(total, len(lines)), header, *lines])


def _count(relation: Any) -> int | None:
    """The number of rows, or None if a limit is passed in counting them."""
    import duckdb

    with suppress(duckdb.InterruptException, duckdb.OutOfMemoryException):
        return int(relation.aggregate("count(*)").fetchall()[0][0])
    return None


def _summary(total: int | None, shown: int) -> str:
    if total == shown:
        return counted(shown, "row")
    advice = f"Group or filter them, or add ORDER BY and OFFSET {shown} for the next."
    if total is None:
        return f"Too many rows to count in time. The first {shown} are shown. {advice}"
    return f"{counted(total, 'row')}: {shown} shown, {total - shown} left out. {advice}"


def _cell(text: str | None, sql_type: str, longest: int) -> str:
    if text is None:
        return "NULL"
    start = text[:longest]
    is_text = sql_type in _TEXT_TYPES or not start.isprintable()
    shown = _quoted_if_needed(start) if is_text else start
    if len(text) > longest:
        return f"{shown} [{len(text) - longest} more characters: use substr]"
    return shown


def _quoted_if_needed(text: str) -> str:
    """Text is written as Python writes it if it could be misread, or has something unseen in it."""
    is_plain = text.isprintable() and text == text.strip() and "|" not in text
    is_mistakable = text in ("", "NULL") or text.startswith(("'", '"'))
    return text if is_plain and not is_mistakable else repr(text)
