"""Describe a database or a cluster: briefly for the overview, or with all its tables and keys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import engines
from .catalogs import Depth, ForeignKey, Table
from .choosing import chosen
from .frames import column_list, label
from .kinds import engine_url, is_cluster
from .objects import type_name
from .privacy import Privacy
from .relevance import named_first
from .values import counted, fit, size

_SHORTEST_COLUMN_LIST = 120


def database_line(connection: Any, goal: str, budget: int) -> str:
    """Describe a database for the overview, after its type's name. No server is contacted."""
    head = _head(connection)
    tables = engines.tables(connection, Depth())
    if tables is None:
        return f"{head} Inspect it for its tables." if _url(connection) is not None else head
    if not tables:
        return f"{head} No tables found."
    names = named_first(tables, goal)
    room = budget - size(head) - len(" Tables: ")
    each = max(room // len(names) - 40, _SHORTEST_COLUMN_LIST)

    def entry(name: str) -> str:
        columns = tables[name].columns
        return f"{label(name)} [{column_list(columns, named_first(columns, goal), each)}]"

    return f"{head} Tables: {fit(map(entry, names), len(names), room, 'tables', '; ')}"


def database_details(connection: Any, wanted: Sequence[str], privacy: Privacy, budget: int) -> str:
    """The names of all its tables, and then a line for each one that is wanted."""
    head = _head(connection)
    depth = Depth(keys=True, rows=privacy.allows(Privacy.STATS), only=frozenset(wanted))
    tables = engines.tables(connection, depth)
    if tables is None:
        return head if is_cluster(connection) else f"{head} Its tables could not be listed."
    if not tables:
        return f"{head} No tables found."
    every = list(tables)
    names = [every[position] for position in chosen("table", wanted, every)]
    listed = fit(map(label, every), len(every), budget // 3, "tables")
    head += f"\n{counted(len(every), 'table')}: {listed}\n"
    room = budget - size(head)
    # If all do not fit, each table gives up columns before any table is left out.
    for each in (room, max(room // len(names) // 2, _SHORTEST_COLUMN_LIST)):
        lines = [_table_line(name, tables[name], depth, each) for name in names]
        if sum(size(line) + 1 for line in lines) <= room:
            break
    return head + fit(lines, len(lines), room, "tables: name them in `columns`", "\n")


def _url(connection: Any) -> Any:
    return engine_url(connection) if type_name(connection).startswith("SQLAlchemy") else None


def _head(connection: Any) -> str:
    url = _url(connection)
    backend = "" if url is None else f" ({url.get_backend_name()})"
    return f"{backend}. {engines.advice(connection)}"


def _table_line(name: str, table: Table, depth: Depth, budget: int) -> str:
    notes = []
    if table.is_view:
        notes.append("a view")
    elif table.rows is not None:
        more = "more than " if table.has_more_rows else ""
        notes.append(more + counted(table.rows, "row"))
    elif depth.rows:
        notes.append("rows not counted")
    if table.primary_key:
        notes.append(f"primary key {_names(table.primary_key)}")
    notes += map(_foreign_key, table.foreign_keys)
    line = f"- {label(name)} [{column_list(table.columns, list(table.columns), budget)}]"
    return f"{line}: {'; '.join(notes)}" if notes else line


def _foreign_key(key: ForeignKey) -> str:
    theirs = f" {_names(key.table_columns)}" if key.table_columns else ""
    return f"{_names(key.columns)} references {label(key.table)}{theirs}"


def _names(columns: Sequence[str]) -> str:
    return f"({', '.join(map(label, columns))})"
