"""Reading a SQLite table, for its digest and for its copy.

A copy is a SQLite file. It has the table under its own name, with no types or constraints that
could alter a value, and a second table with the statements that define the original.
"""

from __future__ import annotations

import hashlib
import marshal
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..target import ABSENT, Unavailable, Version
from .catalog import Entry, read_catalog, unknown_module
from .connections import Database, quoted

DEFINITIONS = "jupyter_planner_definitions"

SETTINGS = ("PRAGMA user_version", "PRAGMA application_id")
"""Numbers in a database's header. Migrations go by them, so each is a target like a table."""

_BATCH_ROWS = 256
_MARSHAL_FORMAT = 2  # Later formats depend on which objects happen to be shared.


@dataclass(frozen=True)
class Definition:
    """All about a target but its rows."""

    entries: list[Entry]
    counter: int | None = None
    """The AUTOINCREMENT counter of a table, or the value of a setting."""


def read_table(database: Database, table: str, copy: Database | None = None) -> Version:
    """The table's version. Its rows also go to `copy`, if that is given."""
    definition = _definition_of(database, table)
    if not definition.entries:
        return ABSENT
    if copy:
        _save_definition(copy, definition)
    described = (sorted(tuple(entry) for entry in definition.entries), definition.counter)
    digest = hashlib.sha256(marshal.dumps(described, _MARSHAL_FORMAT))
    counts = {}
    for name in sorted(entry.name for entry in definition.entries if entry.holds_rows):
        columns, order = stored_columns(database, name)
        if copy:
            copy.run(f"CREATE TABLE {quoted(name)} ({', '.join(columns)})")
        counts[name] = 0
        for rows in batches(database, name, columns, order):
            digest.update(marshal.dumps(rows, _MARSHAL_FORMAT))
            counts[name] += len(rows)
            if copy:
                insert(copy, name, columns, rows)
    # A virtual table has one row for each of its own in the first of these that it has.
    counted = [table, f"{table}_docsize", f"{table}_content", f"{table}_rowid"]
    size = next((counts[name] for name in counted if name in counts), None)
    return Version(digest.hexdigest(), size)


def copy_table(database: Database, table: str, to: Path) -> Version:
    """Write the table's copy. No file is left if the table is absent or cannot be read."""
    version = ABSENT
    try:
        with closing(sqlite3.connect(to, isolation_level=None)) as connection:
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
            copied = read_table(database, table, Database(connection))
            connection.commit()
        version = copied
    finally:
        if version == ABSENT:
            to.unlink(missing_ok=True)
    return version


def saved_definition(copy: Database) -> Definition:
    rows = copy.run(f"SELECT type, name, sql, counter FROM {DEFINITIONS} ORDER BY rowid").fetchall()
    return Definition([Entry(*row[:3]) for row in rows], counter=rows[0][3])


def stored_columns(database: Database, table: str) -> tuple[list[str], str]:
    """The quoted names of what a row stores, its rowid included, and the order of the rows."""
    pragma = f"PRAGMA {quoted(database.schema)}.table_xinfo({quoted(table)})"
    described = database.run(pragma).fetchall()
    columns = [quoted(name) for _, name, *_, generated in described if not generated]
    taken = {name.lower() for _, name, *_ in described}
    rowid = next((name for name in ("rowid", "_rowid_", "oid") if name not in taken), "")
    if rowid and _has_column(database, table, rowid):
        return [rowid, *columns], rowid
    key = sorted((position, quoted(name)) for _, name, *_, position, _ in described if position)
    return columns, ", ".join(name for _, name in key) or "NULL"


def batches(
    database: Database, table: str, columns: list[str], order: str
) -> Iterator[list[tuple[Any, ...]]]:
    # The plus sign and the alias hide a column's type and name from `detect_types`.
    values = ", ".join(f"+{column} AS jupyter_planner_value" for column in columns)
    query = f"SELECT {values} FROM {database.qualified(table)} ORDER BY {order}"
    with closing(database.run(query)) as cursor:
        while rows := cursor.fetchmany(_BATCH_ROWS):
            yield rows


def insert(database: Database, table: str, columns: list[str], rows: list[tuple[Any, ...]]) -> None:
    marks = ", ".join("?" * len(columns))
    into = f"{database.qualified(table)} ({', '.join(columns)})"
    sqlite3.Cursor(database.connection).executemany(
        f"INSERT OR ABORT INTO {into} VALUES ({marks})", rows
    )


def has_counter(entries: list[Entry]) -> bool:
    return any(entry.type == "table" and "AUTOINCREMENT" in entry.sql.upper() for entry in entries)


def _definition_of(database: Database, table: str) -> Definition:
    if table in SETTINGS:
        value = database.pragma(table.removeprefix("PRAGMA "))
        return Definition([Entry("setting", table, "")] if value else [], value)
    entries = read_catalog(database).get(table, [])
    if module := unknown_module(entries):
        raise Unavailable(f"it is a virtual table of the module {module}")
    if not has_counter(entries) or not _has_column(database, "sqlite_sequence", "seq"):
        return Definition(entries)
    query = f"SELECT max(seq) FROM {database.qualified('sqlite_sequence')} WHERE name = ?"
    return Definition(entries, database.run(query, table).fetchone()[0])


def _save_definition(copy: Database, definition: Definition) -> None:
    copy.run(f"CREATE TABLE {DEFINITIONS} (type, name, sql, counter)")
    for entry in definition.entries:
        copy.run(f"INSERT INTO {DEFINITIONS} VALUES (?, ?, ?, ?)", *entry, definition.counter)


def _has_column(database: Database, table: str, column: str) -> bool:
    try:
        database.run(f"SELECT {column} FROM {database.qualified(table)} LIMIT 0")
    except sqlite3.OperationalError as error:
        if str(error).startswith("no such"):
            return False
        raise
    return True
