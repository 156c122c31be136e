"""Restore objects of a DuckDB database from their copies: all of them, or none.

Each is dropped and created again, and so is whatever depends on it. DuckDB cannot empty and refill
tables with foreign keys in one transaction: https://github.com/duckdb/duckdb/issues/13819
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from ..target import ABSENT, Unavailable, Version
from .catalog import (
    KINDS,
    Catalog,
    Definition,
    Key,
    read_catalog,
)
from .connections import Database, duckdb_error, is_aborted
from .copying import (
    copy_object,
    read_version,
    require_file_access,
    saved_definition,
    saved_rows,
    stored_columns,
)
from .tokens import literal, quoted

Copies = Mapping[Key, Path | None]


def restore_objects(database: Database, copies: Copies) -> None:
    """Restore objects from their copies. An open transaction stays open."""
    require_file_access(database)
    if database.in_transaction:
        _rebuild(database, copies)
        return
    database.query("BEGIN")
    try:
        _rebuild(database, copies)
    except BaseException:
        database.query("ROLLBACK")
        raise
    database.query("COMMIT")


@contextmanager
def transaction_insured(databases: list[Database]) -> Iterator[None]:
    """Rebuild the uncommitted work on one connection's databases if the block aborts it.

    DuckDB has no savepoints, and any error aborts the whole transaction.
    """
    with tempfile.TemporaryDirectory() as folder:
        saved: list[tuple[Database, Key, Path, Version]] = []
        for database in databases:
            for key in every_object(database):
                to = Path(folder, f"{len(saved)}.parquet")
                saved.append((database, key, to, copy_object(database, key, to)))
        try:
            yield
        except (duckdb_error(), KeyboardInterrupt):
            databases[0].query("ROLLBACK")
            databases[0].query("BEGIN")
            for database in databases:
                lost = {
                    key: None if version == ABSENT else to
                    for owner, key, to, version in saved
                    if owner is database and read_version(database, key) != version
                }
                _rebuild(database, lost)
            raise


def every_object(database: Database) -> list[Key]:
    """The objects that a ROLLBACK could change, with those that the open transaction dropped."""
    catalog = read_catalog(database, set(KINDS))
    with closing(database.connection.cursor()) as cursor:
        committed = read_catalog(Database(cursor, database.name), set(KINDS))
    objects = {**committed, **catalog}
    return [key for key in objects if not objects[key].reads_python_object]


def with_dependents(catalog: Catalog, keys: list[Key]) -> list[Key]:
    """These objects, and the tables that keep DuckDB from dropping them."""
    found = list(keys)
    for needed in found:  # It grows as dependents are found.
        if needed.kind in ("table", "sequence"):
            for key, definition in catalog.items():
                if key not in found and definition.keyword == "TABLE" and definition.needs(needed):
                    found.append(key)
    return found


def _rebuild(database: Database, copies: Copies) -> None:
    catalog = read_catalog(database, {"table", *(key.kind for key in copies)})
    with tempfile.TemporaryDirectory() as folder, _as_default(database):
        sources = {key: path for key, path in copies.items() if path}
        dropped = with_dependents(catalog, [key for key in copies if key in catalog])
        for key in dropped:
            if key not in copies:
                sources[key] = Path(folder, f"{len(sources)}.parquet")
                copy_object(database, key, sources[key])
        wanted = {key: saved_definition(database, path) for key, path in sources.items()}
        if any(definition.reads_python_object for definition in wanted.values()):
            raise Unavailable("it is a view of a Python object")
        for key in reversed(_in_order({key: catalog[key] for key in dropped})):
            database.query(f"DROP {catalog[key].keyword} {key.in_database(database.name)}")
        for key in _in_order(wanted):
            _create(database, key, wanted[key], sources[key])
        # Triggers come last, so that no row of ours fires one.
        for definition in wanted.values():
            for trigger in definition.triggers:
                database.query(trigger)


def _create(database: Database, key: Key, definition: Definition, copy: Path) -> None:
    database.query(definition.create)
    if columns := stored_columns(database, key, definition):
        names = ", ".join(quoted(column.name) for column in columns)
        rows = saved_rows(database, columns, copy)
        insert = f"INSERT INTO {key.in_database(database.name)} ({names}) {rows}"
        if Definition("TABLE", definition.create).needs(key):
            # A row cannot refer to another row of the same statement.
            for offset in range(database.query(f"SELECT count(*) FROM ({rows})")[0][0]):
                database.query(f"{insert} LIMIT 1 OFFSET {offset}")
        else:
            database.query(insert)
    for extra in definition.extras:
        database.query(extra)


def _in_order(objects: Catalog) -> list[Key]:
    """Each object after those that it needs."""
    ordered: list[Key] = []
    visited = set()

    def visit(key: Key) -> None:
        if key not in visited:
            visited.add(key)
            for other in objects:
                if other.kind == key.kind and objects[key].needs(other):
                    visit(other)
            ordered.append(key)

    for key in sorted(objects, key=lambda key: (KINDS.index(key.kind), objects[key].keyword)):
        visit(key)
    return ordered


@contextmanager
def _as_default(database: Database) -> Iterator[None]:
    """Make this the default database for the block, as definitions do not name theirs."""
    if database.name == "temp":
        yield
        return
    ((search_path,),) = database.query("SELECT current_setting('search_path')")
    database.query(f"USE {quoted(database.name, 'main')}")
    try:
        yield
    except BaseException:
        # An aborted transaction takes no statement, not even SET.
        if database.in_transaction and is_aborted(database.connection):
            database.query("ROLLBACK")
            database.query("BEGIN")
        raise
    finally:
        if database.in_transaction:  # Any other connection is a cursor of our own.
            database.query(f"SET search_path = {literal(search_path)}")
