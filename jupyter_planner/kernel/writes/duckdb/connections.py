"""Querying the user's DuckDB connections, and finding the one that has a database open."""

from __future__ import annotations

import gc
import os
import sys
import uuid
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from ..open_files import is_open_here
from ..target import Unavailable

Connection = Any
"""A `duckdb.DuckDBPyConnection`. DuckDB is optional, and is imported only for a target."""


def duckdb_error() -> type[Exception]:
    """The base class of DuckDB's errors."""
    error: type[Exception] = sys.modules["duckdb"].Error
    return error


def query(connection: Connection, sql: str) -> list[Any]:
    """Run a statement. Unlike `execute`, this leaves the connection's last result as it is."""
    relation = connection.sql(sql)
    return [] if relation is None else list(relation.fetchall())


def is_busy(error: Exception) -> bool:
    """Whether DuckDB refused a query because the connection has a result that is partly read."""
    return type(error).__name__ == "ResourceInUseException" and "result" in str(error)


def drop_result(connection: Connection) -> None:
    """Discard the rows of `execute` that were not fetched. DuckDB 2 runs no query before that."""
    try:
        query(connection, "SELECT 1")
    except duckdb_error() as error:
        if is_busy(error):
            connection.abort()


def transaction_id(connection: Connection) -> int | None:
    """The number of the open transaction, if there is one. Raises if it has been aborted."""
    first = _current_id(connection)
    return first if _current_id(connection) == first else None


def is_aborted(connection: Connection) -> bool:
    """Whether an error has ended its transaction, so that it takes nothing but ROLLBACK."""
    try:
        query(connection, "SELECT 1")
    except duckdb_error() as error:
        return "aborted" in str(error)
    return False


def _current_id(connection: Connection) -> int:
    return int(query(connection, "SELECT txid_current()")[0][0])


def _share_an_instance(one: Connection, other: Connection) -> bool:
    """Whether both draw their transaction numbers from one counter."""
    with closing(one.cursor()) as outer, closing(other.cursor()) as inner:
        numbers = [_current_id(each) for each in (outer, inner, inner, outer)]
    return numbers[0] < numbers[1] < numbers[2] < numbers[3]


def _new_name() -> str:
    return f":duckdb-{uuid.uuid4().hex}"


@dataclass(frozen=True)
class Database:
    """One database, and a connection that has it attached under this name."""

    connection: Connection
    name: str
    in_transaction: bool = False
    """Whether the connection is the user's own, with a transaction open."""

    def query(self, sql: str) -> list[Any]:
        return query(self.connection, sql)


@dataclass(frozen=True)
class Attached:
    """A database in a connection's list."""

    name: str
    place: str
    is_local: bool
    """False for a server, or a file in another format, that an extension has attached."""
    is_read_only: bool


@dataclass
class Known:
    """What is remembered of a connection."""

    name: str = field(default_factory=_new_name)
    """Names the place of its temporary tables."""
    instance: str = ""
    """Names the places in memory, which it shares with its cursors."""
    may_be_in_transaction: bool = False


class LiveConnections:
    """The connections that the hooks have seen. They are held weakly, so a dropped one closes."""

    def __init__(self) -> None:
        self._known: weakref.WeakKeyDictionary[Connection, Known] = weakref.WeakKeyDictionary()
        self.last_writers: weakref.WeakValueDictionary[str, Connection] = (
            weakref.WeakValueDictionary()
        )
        """The connection that last wrote to each database, by the database's place."""
        self._default: Connection = None

    def known(self, connection: Connection) -> Known:
        return self._known.setdefault(connection, Known())

    def attached(self, connection: Connection, through: Connection = None) -> list[Attached]:
        """A connection's databases. A cursor of it may be given to do the asking."""
        rows = query(
            through or connection,
            "SELECT database_name, database_oid, path, type, readonly FROM duckdb_databases()"
            " WHERE database_name <> 'system'",
        )
        attached = []
        for name, oid, path, kind, is_read_only in rows:
            is_remote = bool(path) and ("://" in path or path.startswith("md:"))
            if name == "temp":
                place = f"{self.known(connection).name}/temp"
            elif not path or path.startswith(":memory:"):
                place = f"{self._instance_of(connection)}/{oid}"
            else:
                place = os.path.realpath(path)
            attached.append(Attached(name, place, kind == "duckdb" and not is_remote, is_read_only))
        return attached

    def keep_if_default(self, connection: Connection) -> None:
        """Hold on to the default connection, which would outlive the object we know it by."""
        with suppress(duckdb_error()):
            if connection is sys.modules["duckdb"].default_connection():
                self._default = connection

    @contextmanager
    def open(self, place: str, to_write: bool = False) -> Iterator[Database]:
        """Open the database so that it shows what the user's code sees."""
        for connection in self._candidates(place):
            try:
                cursor = connection.cursor()
            except duckdb_error():  # It is closed.
                continue
            with closing(cursor):
                names = [
                    each.name for each in self.attached(connection, cursor) if each.place == place
                ]
                if names:
                    yield self._choose(connection, cursor, names[0], to_write)
                    return
        if place.startswith(":"):
            raise Unavailable("its connection is closed")
        with closing(
            sys.modules["duckdb"].connect(place, read_only=_opens_read_only(place, to_write))
        ) as own:
            yield Database(own, query(own, "SELECT current_database()")[0][0])

    def _choose(
        self, connection: Connection, cursor: Connection, name: str, to_write: bool
    ) -> Database:
        """Choose the user's connection or our cursor.

        Only the user's connection sees its temporary tables and its uncommitted changes.
        """
        if name == "temp" or to_write or self.known(connection).may_be_in_transaction:
            drop_result(connection)
        try:
            in_transaction = transaction_id(connection) is not None
        except duckdb_error():  # It is busy, or its transaction is aborted and so will be lost.
            in_transaction = False
        if in_transaction or name == "temp":
            return Database(connection, name, in_transaction)
        return Database(cursor, name)

    def _candidates(self, place: str) -> Iterator[Connection]:
        if (writer := self.last_writers.get(place)) is not None:
            yield writer
        yield from list(self._known)
        if not place.startswith(":") and is_open_here(place):
            kind = sys.modules["duckdb"].DuckDBPyConnection
            yield from [each for each in gc.get_referrers(kind) if type(each) is kind]
            yield sys.modules["duckdb"].default_connection()

    def _instance_of(self, connection: Connection) -> str:
        known = self.known(connection)
        if not known.instance:
            named = [each for each in list(self._known.items()) if each[1].instance]
            for other, other_known in named:
                with suppress(duckdb_error()):  # It is closed.
                    if _share_an_instance(connection, other):
                        known.instance = other_known.instance
                        break
        known.instance = known.instance or _new_name()
        return known.instance

    def adopt_cursor(self, parent: Connection, cursor: Connection) -> None:
        """Let what a short-lived cursor writes in memory be found through its parent."""
        self.known(cursor).instance = self._instance_of(parent)
        self.keep_if_default(parent)


def _opens_read_only(path: str, to_write: bool) -> bool:
    # Within a process, every connection to a file must be opened in the same way.
    return not to_write and not is_open_here(path)
