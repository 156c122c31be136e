"""Finding the process's SQLite connections, and querying one without the user noticing."""

from __future__ import annotations

import gc
import os
import sqlite3
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from ..audit import listen
from .callbacks import swap_authorizer, swap_trace

_NAME_FUNCTION = "jupyter_planner_connection"
"""A SQL function that returns a connection's name. A connection takes no attribute or weakref."""


def quoted(name: str) -> str:
    """A name as SQL needs it."""
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Database:
    """One database of a connection: `main`, `temp`, or one that is attached."""

    connection: sqlite3.Connection
    schema: str = "main"

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        """Execute a statement on a plain cursor, whatever the connection's class and factories."""
        return sqlite3.Cursor(self.connection).execute(sql, parameters)

    def qualified(self, name: str) -> str:
        return f"{quoted(self.schema)}.{quoted(name)}"

    def pragma(self, name: str) -> int:
        return int(self.run(f"PRAGMA {quoted(self.schema)}.{name}").fetchone()[0])

    def nbytes(self) -> int:
        return self.pragma("page_count") * self.pragma("page_size")


@contextmanager
def borrowed(connection: sqlite3.Connection) -> Iterator[None]:
    """Switch off the connection's callbacks and text factory for our queries in this block."""
    authorizer = swap_authorizer(connection, None)
    trace = swap_trace(connection, None)
    text_factory = connection.text_factory
    connection.text_factory = str
    try:
        yield
    finally:
        connection.text_factory = text_factory
        sqlite3.Connection.set_trace_callback(connection, trace)
        sqlite3.Connection.set_authorizer(connection, authorizer)


def name_of(connection: sqlite3.Connection) -> str:
    """The name that `give_name` gave to a borrowed connection, or else a new one."""
    try:
        return str(Database(connection).run(f"SELECT {_NAME_FUNCTION}()").fetchone()[0])
    except sqlite3.OperationalError:
        return f":sqlite-{uuid.uuid4().hex}"


def give_name(connection: sqlite3.Connection, name: str) -> None:
    """Mark a connection, so that its databases in memory can be found again."""
    with suppress(sqlite3.OperationalError):  # It has the name already, and is running a query.
        sqlite3.Connection.create_function(connection, _NAME_FUNCTION, 0, lambda: name)


def places_of(connection: sqlite3.Connection, name: str) -> dict[str, str]:
    """The place of each database of a borrowed connection, by its schema name."""
    places = {"temp": f"{name}/temp"}
    for _, schema, file in Database(connection).run("PRAGMA database_list").fetchall():
        on_disk = os.path.isabs(file) and os.path.exists(file)
        places[schema] = os.path.realpath(file) if on_disk else f"{name}/{schema}"
    return places


def open_file(path: str, wait: float = 0, mode: str = "rw") -> sqlite3.Connection:
    """A connection of our own. It waits this many seconds for a lock."""
    uri = f"{Path(path).absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=wait, isolation_level=None)


def new_file(filename: str) -> str | None:
    """The file that opening this name or URI would create, if any."""
    if filename.startswith("file:"):
        uri = urlsplit(filename)
        options = dict(parse_qsl(uri.query))
        if options.get("mode", "rwc") != "rwc" or options.get("vfs") == "memdb":
            return None
        filename = unquote(uri.path)
    if filename in ("", ":memory:") or os.path.exists(filename):
        return None
    return filename


def is_usable(connection: sqlite3.Connection) -> bool:
    """Whether the connection is open, and this thread may use it."""
    try:
        sqlite3.Connection.getlimit(connection, sqlite3.SQLITE_LIMIT_LENGTH)
    except sqlite3.ProgrammingError:
        return False
    return True


def end_queries(connections: list[sqlite3.Connection]) -> None:
    """End the queries whose rows have not all been fetched. Each of them holds a lock."""
    if not connections:
        return
    for cursor in gc.get_referrers(*connections):
        if issubclass(type(cursor), sqlite3.Cursor) and cursor.description:
            with suppress(sqlite3.Error), borrowed(cursor.connection):
                sqlite3.Cursor.execute(cursor, "")


def flush_search_indexes(connection: sqlite3.Connection) -> None:
    """Make full-text tables store the uncommitted terms that they still hold in memory."""
    if connection.in_transaction:
        with suppress(sqlite3.OperationalError):  # A statement is writing.
            Database(connection).run("SAVEPOINT jupyter_planner_flush")
            Database(connection).run("RELEASE jupyter_planner_flush")


class LiveConnections:
    """Finds the user's connections. It keeps none of them, so a dropped one closes."""

    def __init__(self) -> None:
        self._may_exist = True
        sample = Database(sqlite3.connect(":memory:"))
        self.references_of_one_holder = sys.getrefcount(sample.connection)
        """The count of a connection that one object holds. Its statement cache refers to it too."""
        sample.connection.close()
        listen({"sqlite3.connect/handle": self._note_new}, when=lambda: True)

    def find(self) -> list[sqlite3.Connection]:
        """The open connections that this thread may use, apart from IPython's own."""
        if not self._may_exist:
            return []
        self._may_exist = False
        classes = _with_subclasses(sqlite3.Connection)
        history = _history_connections()
        found = [
            candidate
            for candidate in gc.get_referrers(*classes)
            if issubclass(type(candidate), sqlite3.Connection)
            and not any(candidate is connection for connection in history)
            and is_usable(candidate)
        ]
        if found:
            self._may_exist = True
        return found

    def to(self, place: str) -> list[Database]:
        """The connections that have this database open."""
        databases = []
        for connection in self.find():
            with suppress(sqlite3.Error), borrowed(connection):
                for schema, its_place in places_of(connection, name_of(connection)).items():
                    if its_place == place:
                        databases.append(Database(connection, schema))
        return databases

    def _note_new(self, connection: sqlite3.Connection) -> None:
        self._may_exist = True


def _with_subclasses(base: type) -> list[type]:
    children: list[type] = base.__subclasses__()
    return [base, *(each for child in children for each in _with_subclasses(child))]


def _history_connections() -> list[object]:
    """The connections through which IPython records the cells that were run."""
    ipython = sys.modules.get("IPython")
    history = getattr(ipython and ipython.get_ipython(), "history_manager", None)
    saving_thread = getattr(history, "save_thread", None)
    return [getattr(history, "db", None), getattr(saving_thread, "db", None)]
