"""The storage of SQLite tables. It chooses the connection through which to read or restore one."""

from __future__ import annotations

import gc
import os
import sqlite3
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from ..open_files import is_open_here
from ..target import ABSENT, Target, Unavailable, Version, Watcher
from .catalog import read_catalog
from .connections import (
    Database,
    LiveConnections,
    borrowed,
    end_queries,
    flush_search_indexes,
    open_file,
)
from .copying import copy_table, read_table
from .restoring import restore_tables
from .watch import SqliteWatch

Result = TypeVar("Result")
Candidates = Generator[Database, None, None]
"""Connections to try in turn. Each is opened or looked for only when its turn comes."""

LOCK_WAIT_SECONDS = 5.0


class SqliteTables:
    """Reads, copies and restores the tables of SQLite databases, on disk and in memory."""

    def __init__(self) -> None:
        self._live = LiveConnections()
        self._watch: SqliteWatch | None = None

    def version(self, target: Target) -> Version:
        return self._read(target, lambda database: read_table(database, target.table))

    def copy(self, target: Target, to: Path) -> Version:
        return self._read(target, lambda database: copy_table(database, target.table, to))

    def suffix(self, target: Target) -> str:
        return ".sqlite"

    def put_back(self, copies: Mapping[Target, Path | None]) -> list[str]:
        if not copies:
            return []
        target = next(iter(copies))
        by_name = {each.table: path for each, path in copies.items()}
        if _is_missing(target) and not any(by_name.values()):
            return []
        live = self._live.to(target.place)
        notes = []

        def restore(database: Database) -> None:
            restore_tables(database, by_name)
            is_rollback = self._watch and self._watch.is_rolling_back
            if database.connection.in_transaction and not is_rollback:
                notes.append(
                    f"Your connection to {_label(target)} has a transaction open. "
                    "The tables were put back inside it: commit to keep that."
                )

        try:
            _first_success(_writers(target, live, wait=0), restore)
        except Unavailable as error:
            if "locked" not in str(error):
                raise
            end_queries([database.connection for database in live])
            _first_success(_writers(target, live, LOCK_WAIT_SECONDS), restore)
            if live:
                notes.append(f"Any query on {_label(target)} with rows left to fetch was ended.")
        return notes

    @contextmanager
    def watching(self, watcher: Watcher) -> Iterator[SqliteWatch]:
        self._watch = SqliteWatch(self._live, watcher)
        with self._watch.hooked():
            yield self._watch

    def is_in_use(self, path: Path) -> bool:
        """Whether this process has the database open, or it holds any table or view."""
        gc.collect()
        if not path.exists():
            return False
        if is_open_here(path):
            return True
        try:
            return bool(_first_success(_own_connection(str(path), wait=0), read_catalog))
        except Unavailable:
            return True

    def files_of(self, place: str) -> list[Path]:
        """The database's file, and those that SQLite may keep beside it."""
        if place.startswith(":"):
            return []
        return [Path(place + ending) for ending in ("", "-wal", "-shm", "-journal")]

    def _read(self, target: Target, read: Callable[[Database], Version]) -> Version:
        if _is_missing(target) or (self._watch and target in self._watch.made_unseen):
            return ABSENT
        return _first_success(self._readers(target), read)

    def _readers(self, target: Target) -> Candidates:
        """Connections that can read the table as the user's code sees it, the best first."""
        watch = self._watch if self._watch and self._watch.is_hooked else None

        def live() -> list[Database]:
            return watch.connections_to(target.place) if watch else self._live.to(target.place)

        if target.in_memory:
            yield from live()
            return
        if _is_write_locked(target.place):
            # During an attempt a table is read before its first write, so only changes from
            # before the attempt can be uncommitted.
            yield from watch.with_earlier_work(target.place) if watch else _in_transaction(live())
        # A read on the user's connection would keep its next write from waiting for a lock.
        yield from _own_connection(target.place, wait=0)
        # Theirs may hold the lock, or have a collation that the table needs.
        yield from live()
        yield from _own_connection(target.place, LOCK_WAIT_SECONDS)


def _writers(target: Target, live: list[Database], wait: float) -> Candidates:
    """Connections through which the table may be restored, the best first."""
    if target.in_memory:
        yield from live
        return
    if _is_missing(target):
        yield from _own_connection(target.place, wait, mode="rwc")
        return
    if _is_write_locked(target.place):
        yield from _in_transaction(live)
    yield from _own_connection(target.place, wait)
    # Theirs may hold a lock, or have a function or a collation that the table needs.
    for database in live:
        if not database.connection.in_transaction:
            with borrowed(database.connection):
                # Our own connection has done the waiting.
                patience = database.pragma("busy_timeout")
                database.run("PRAGMA busy_timeout = 0")
                try:
                    yield database
                finally:
                    database.run(f"PRAGMA busy_timeout = {patience}")


def _first_success(databases: Candidates, action: Callable[[Database], Result]) -> Result:
    """Try the action on each connection in turn."""
    reasons = []
    try:
        for database in databases:
            try:
                with borrowed(database.connection):
                    flush_search_indexes(database.connection)
                    return action(database)
            except sqlite3.Error as error:
                reasons.append(str(error))
    except sqlite3.Error as error:  # The file cannot be opened.
        reasons.append(str(error))
    finally:
        databases.close()
    if any("locked" in reason for reason in reasons):
        raise Unavailable("it is locked")
    raise Unavailable(reasons[0] if reasons else "its connection is closed")


def _own_connection(path: str, wait: float, mode: str = "rw") -> Candidates:
    with closing(open_file(path, wait, mode)) as connection:
        yield Database(connection)


def _is_write_locked(path: str) -> bool:
    """Whether some connection has uncommitted changes to this file."""
    with closing(open_file(path, wait=0)) as connection:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            return "locked" in str(error)
    return False


def _in_transaction(live: list[Database]) -> list[Database]:
    """The connections with a transaction open. Those that have written most come first."""
    in_transaction = [database for database in live if database.connection.in_transaction]
    return sorted(in_transaction, key=lambda database: -database.connection.total_changes)


def _is_missing(target: Target) -> bool:
    return not target.in_memory and not os.path.exists(target.place)


def _label(target: Target) -> str:
    return "the SQLite database in memory" if target.in_memory else Path(target.place).name
