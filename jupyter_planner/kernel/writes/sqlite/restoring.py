"""Restore tables of a SQLite database from their copies: all of them, or none."""

from __future__ import annotations

import re
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from .catalog import Entry, read_catalog
from .connections import Database, open_file, quoted
from .copying import (
    SETTINGS,
    Definition,
    batches,
    copy_table,
    has_counter,
    insert,
    saved_definition,
    stored_columns,
)

_REMOVED = Definition([])
_DROPPED_AS = {"table": "TABLE", "virtual": "TABLE", "index": "INDEX", "view": "VIEW"}


def restore_tables(database: Database, copies: Mapping[str, Path | None]) -> None:
    """Restore tables from their copies, by name. An open transaction stays open."""
    with ExitStack() as stack:
        stack.enter_context(_foreign_keys_relaxed(database))
        stack.enter_context(_savepoint(database))
        if database.pragma("foreign_keys"):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            copies = {**copies, **_copy_dependents(database, list(copies), folder)}
        sources = {
            table: Database(stack.enter_context(closing(open_file(str(path), mode="ro"))))
            for table, path in copies.items()
            if path
        }
        wanted = dict.fromkeys(copies, _REMOVED)
        wanted.update({table: saved_definition(copy) for table, copy in sources.items()})
        stack.enter_context(_temporary_triggers_lifted(database, wanted))
        _clear(database, wanted)
        for definition in wanted.values():
            _create_missing(database, definition.entries, ("table", "virtual", "view"))
        for table, definition in wanted.items():
            if table in SETTINGS:
                setting = table.removeprefix("PRAGMA ")
                database.run(
                    f"PRAGMA {quoted(database.schema)}.{setting}={definition.counter or 0}"
                )
            elif table in sources:
                _fill(database, table, definition, sources[table])
        # Triggers come last, so that no row of ours fires one.
        for definition in wanted.values():
            _create_missing(database, definition.entries, ("index", "trigger"))
    if any(entry.type == "virtual" for each in wanted.values() for entry in each.entries):
        # A virtual table caches what its shadow tables held. This makes it read them again.
        database.run("PRAGMA writable_schema = RESET")


def _clear(database: Database, wanted: dict[str, Definition]) -> None:
    """Empty the tables, and drop their triggers and whatever is not defined as it should be."""
    # With foreign keys on, no row can be deleted while the table that it refers to is missing.
    names = {entry.name.lower() for group in read_catalog(database).values() for entry in group}
    for table, definition in wanted.items():
        if table.lower() not in names:
            _create_missing(database, definition.entries, ("table",))
    catalog = read_catalog(database)
    present = [(table, entry) for table in wanted for entry in catalog.get(table, [])]
    for _, entry in present:
        if entry.type == "trigger":
            database.run(f"DROP TRIGGER {database.qualified(entry.name)}")
    # In reverse, dependent tables go before those they refer to, and indexes before their table.
    for table, entry in reversed(present):
        if entry.type == "table" and entry in wanted[table].entries:
            database.run(f"DELETE FROM {database.qualified(entry.name)}")
    for table, entry in reversed(present):
        if entry.type in _DROPPED_AS and entry not in wanted[table].entries:
            database.run(f"DROP {_DROPPED_AS[entry.type]} {database.qualified(entry.name)}")


def _fill(database: Database, table: str, definition: Definition, copy: Database) -> None:
    present = read_catalog(database).get(table, [])
    for entry in present:
        if entry.type == "shadow":
            clear = "DELETE FROM" if entry in definition.entries else "DROP TABLE"
            database.run(f"{clear} {database.qualified(entry.name)}")
    _create_missing(database, definition.entries, ("shadow",))
    for entry in definition.entries:
        if entry.holds_rows:
            columns, _ = stored_columns(database, entry.name)
            for rows in batches(copy, entry.name, columns, order="NULL"):
                insert(database, entry.name, columns, rows)
    if has_counter(definition.entries):
        counters = database.qualified("sqlite_sequence")
        with suppress(sqlite3.OperationalError):  # The word was only in a name or a comment.
            database.run(f"DELETE FROM {counters} WHERE name = ?", table)
        if definition.counter is not None:
            database.run(f"INSERT INTO {counters} VALUES (?, ?)", table, definition.counter)


def _create_missing(database: Database, entries: list[Entry], types: tuple[str, ...]) -> None:
    present = {entry for group in read_catalog(database).values() for entry in group}
    for entry in entries:
        if entry.type in types and entry not in present:
            # SQLite stores each statement with these words in capitals, and with no schema name.
            opening = re.match(r"CREATE (UNIQUE |VIRTUAL )?[A-Z]+ ", entry.sql)
            position = opening.end() if opening else 0
            database.run(f"{entry.sql[:position]}{quoted(database.schema)}.{entry.sql[position:]}")


def _copy_dependents(database: Database, tables: list[str], folder: Path) -> dict[str, Path]:
    """Copy the other tables that emptying these would change, through ON DELETE actions."""
    parents = {}
    for name in read_catalog(database):
        keys = database.run(f"PRAGMA {quoted(database.schema)}.foreign_key_list({quoted(name)})")
        parents[name] = {
            parent.lower()
            for _, _, parent, *_, on_delete, _ in keys.fetchall()
            if on_delete not in ("NO ACTION", "RESTRICT")
        }
    copies = {}
    emptied = list(tables)
    for table in emptied:  # It grows as dependents are found.
        for name in parents:
            if name not in emptied and table.lower() in parents[name]:
                emptied.append(name)
                copies[name] = folder / f"{len(emptied)}.sqlite"
                copy_table(database, name, copies[name])
    return copies


@contextmanager
def _foreign_keys_relaxed(database: Database) -> Iterator[None]:
    """Turn foreign keys off. In a transaction SQLite can only put off checking them."""
    if database.connection.in_transaction:
        pragma, relaxed = "defer_foreign_keys", 1
    else:
        pragma, relaxed = "foreign_keys", 0
    before = database.pragma(pragma)
    database.run(f"PRAGMA {pragma} = {relaxed}")
    try:
        yield
    finally:
        database.run(f"PRAGMA {pragma} = {before}")


@contextmanager
def _savepoint(database: Database) -> Iterator[None]:
    was_in_transaction = database.connection.in_transaction
    database.run("SAVEPOINT jupyter_planner")
    try:
        yield
        database.run("RELEASE jupyter_planner")
    except BaseException:
        if was_in_transaction:
            database.run("ROLLBACK TO jupyter_planner")
            database.run("RELEASE jupyter_planner")
        elif database.connection.in_transaction:
            database.run("ROLLBACK")
        raise


@contextmanager
def _temporary_triggers_lifted(database: Database, wanted: dict[str, Definition]) -> Iterator[None]:
    """Take off the connection's temporary triggers on tables that are not temporary themselves."""
    temp = Database(database.connection, "temp")
    kept = {table.lower() for table, definition in wanted.items() if definition.entries}
    triggers = []
    if database.schema != "temp":
        for table, entries in read_catalog(temp).items():
            if table.lower() in kept and all(entry.type == "trigger" for entry in entries):
                triggers += entries
    for trigger in triggers:
        temp.run(f"DROP TRIGGER {temp.qualified(trigger.name)}")
    yield
    _create_missing(temp, triggers, ("trigger",))
