"""Read the tables of a database: their columns, and if asked their keys and numbers of rows."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from .kinds import plain_type

SECONDS = 2.0
"""No count is started after this time."""
MOST_LOCAL_ROWS = 10_000_000
MOST_REMOTE_ROWS = 1_000_000
"""A count stops here, so that it cannot take long."""
_STOPS_AT_A_LIMIT = ("postgresql", "mysql", "mariadb", "mssql", "oracle", "sqlite", "duckdb")
"""A warehouse may charge for the whole table whatever the LIMIT, so its rows are not counted."""


@dataclass(frozen=True)
class Depth:
    """What to read besides the columns."""

    keys: bool = False
    rows: bool = False
    only: frozenset[str] = frozenset()
    """The tables whose rows are counted. All, if it is empty."""


@dataclass(frozen=True)
class ForeignKey:
    columns: list[str]
    table: str
    table_columns: list[str]
    """Empty if they are that table's primary key, and it does not say so."""


@dataclass
class Table:
    columns: dict[str, str] = field(default_factory=dict)
    is_view: bool = False
    """Its rows are never counted, since that would run its query."""
    primary_key: list[str] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    rows: int | None = None
    has_more_rows: bool = False
    """The count stopped at `rows`."""


Tables = dict[str, Table]


def sqlite_tables(connection: Any, depth: Depth) -> Tables:
    found: Tables = {}
    with closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        # A view and a virtual table have no page of their own.
        names = cursor.execute(
            "SELECT name, NOT rootpage"
            " FROM (SELECT * FROM sqlite_master UNION SELECT * FROM sqlite_temp_master)"
            " WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"
        ).fetchall()
        for name, is_view in names:
            with suppress(connection.OperationalError):  # A view of a dropped table.
                found[name] = _sqlite_table(cursor, name, depth)
                found[name].is_view = bool(is_view)

        def count(name: str, most: int) -> int:
            query = f"SELECT count(*) FROM (SELECT 1 FROM {_quoted(name)} LIMIT {most})"
            return int(cursor.execute(query).fetchall()[0][0])

        _count_rows(found, depth, count, MOST_LOCAL_ROWS)
    return found


def _sqlite_table(cursor: Any, name: str, depth: Depth) -> Table:
    columns = cursor.execute("SELECT name, type, pk FROM pragma_table_info(?)", (name,)).fetchall()
    table = Table({column: plain_type(dtype) or "any" for column, dtype, _ in columns})
    if not depth.keys:
        return table
    in_key = sorted((place, column) for column, _, place in columns if place)
    table.primary_key = [column for _, column in in_key]
    query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'
    for _, group in groupby(cursor.execute(query, (name,)).fetchall(), key=lambda row: row[0]):
        _, targets, sources, theirs = zip(*group, strict=True)
        table.foreign_keys.append(ForeignKey(list(sources), targets[0], list(filter(None, theirs))))
    return table


_DUCKDB_NAME = """concat_ws('.', nullif(database_name, current_database()),
                            nullif(schema_name, 'main'), table_name)"""


def duckdb_tables(connection: Any, depth: Depth) -> Tables:
    found: Tables = {}
    # A cursor is a second connection, so a result that the user has yet to fetch survives.
    with closing(connection.cursor()) as cursor:
        columns = f"""SELECT {_DUCKDB_NAME}, column_name, data_type
                      FROM duckdb_columns() WHERE NOT internal ORDER BY 1, column_index"""
        for name, column, dtype in cursor.execute(columns).fetchall():
            found.setdefault(name, Table()).columns[column] = plain_type(dtype)
        if depth.keys:
            _add_duckdb_keys(cursor, found)
            _add_duckdb_rows(cursor, found, depth)
    return found


def _add_duckdb_keys(cursor: Any, found: Tables) -> None:
    keys = f"""SELECT {_DUCKDB_NAME}, constraint_type, constraint_column_names,
                      referenced_table, referenced_column_names
               FROM duckdb_constraints() ORDER BY constraint_index"""
    for name, kind, columns, target, theirs in cursor.execute(keys).fetchall():
        if kind == "PRIMARY KEY" and name in found:
            found[name].primary_key = columns
        elif kind == "FOREIGN KEY" and name in found:
            found[name].foreign_keys.append(ForeignKey(columns, target, theirs))


def _add_duckdb_rows(cursor: Any, found: Tables, depth: Depth) -> None:
    """Add the row counts of DuckDB's own tables. An attached database may be a server."""
    listing = f"""SELECT {_DUCKDB_NAME}, type, database_name, schema_name, table_name
                  FROM duckdb_tables() JOIN duckdb_databases() USING (database_name)"""
    stored = {name: rest for name, *rest in cursor.execute(listing).fetchall()}
    for name, table in found.items():
        table.is_view = name not in stored

    def count(name: str, most: int) -> int:
        path = ".".join(map(_quoted, stored[name][1:]))
        return int(cursor.execute(f"SELECT count(*) FROM {path}").fetchall()[0][0])

    own = {name: found[name] for name in found if name in stored and stored[name][0] == "duckdb"}
    _count_rows(own, depth, count, sys.maxsize)


def reflected_tables(engine: Any) -> Tables:
    """The tables of a SQLAlchemy engine's default schema, with only their columns."""
    sqlalchemy = sys.modules["sqlalchemy"]
    with engine.connect() as connection:
        kind = sqlalchemy.engine.ObjectKind.ANY
        columns = sqlalchemy.inspect(connection).get_multi_columns(kind=kind)
    found = {
        name: Table({column["name"]: type(column["type"]).__name__ for column in listed})
        for (_, name), listed in columns.items()
    }
    return dict(sorted(found.items()))


def add_reflected_keys(engine: Any, found: Tables) -> set[str]:
    """Fill in the keys, and return the names of the tables that are not views."""
    with engine.connect() as connection:
        inspector = sys.modules["sqlalchemy"].inspect(connection)
        stored = set(inspector.get_table_names())
        primary_keys = inspector.get_multi_pk_constraint()
        foreign_keys = inspector.get_multi_foreign_keys()
    for name, table in found.items():
        table.is_view = name not in stored
    for (_, name), key in primary_keys.items():
        found[name].primary_key = key["constrained_columns"]
    for (_, name), keys in foreign_keys.items():
        for key in keys:
            target = ".".join(filter(None, [key["referred_schema"], key["referred_table"]]))
            foreign = ForeignKey(key["constrained_columns"], target, key["referred_columns"])
            found[name].foreign_keys.append(foreign)
    return stored


def count_reflected_rows(engine: Any, found: Tables, depth: Depth) -> None:
    """Fill in the numbers of rows one by one, so that a caller who stops waiting has some."""
    sqlalchemy = sys.modules["sqlalchemy"]

    def count(name: str, most: int) -> int:
        one = sqlalchemy.literal_column("1").label("one")
        rows = sqlalchemy.select(one).select_from(sqlalchemy.table(name)).limit(most).subquery()
        with engine.connect() as connection:
            if engine.dialect.name == "postgresql":  # It would wait for a lock for ever.
                connection.exec_driver_sql(f"SET LOCAL statement_timeout = {SECONDS * 1000:.0f}")
            return int(
                connection.scalar(sqlalchemy.select(sqlalchemy.func.count()).select_from(rows))
            )

    if engine.dialect.name in _STOPS_AT_A_LIMIT:
        _count_rows(found, depth, count, MOST_REMOTE_ROWS)


def _count_rows(found: Tables, depth: Depth, count: Callable[[str, int], int], most: int) -> None:
    """Add the row counts. `count` takes a table's name, and a number at which it may stop."""
    if not depth.rows:
        return
    deadline = time.monotonic() + SECONDS
    for name, table in found.items():
        is_wanted = name in depth.only or not depth.only
        if is_wanted and not table.is_view and time.monotonic() < deadline:
            with suppress(Exception):  # It is locked, or not ours to read.
                rows = count(name, most + 1)
                table.has_more_rows = rows > most
                table.rows = min(rows, most)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
