"""The hooks on DuckDB's functions and methods, for the length of one attempt."""

from __future__ import annotations

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

from ..patches import Function, Wrap, calling_first, patched
from ..target import Target, Watcher
from .calling import call_from
from .connections import (
    Connection,
    LiveConnections,
    drop_result,
    duckdb_error,
    is_aborted,
    is_busy,
)
from .scripts import parts_of
from .session import (
    Session,
    before_file,
    new_file,
)
from .tokens import (
    Statement,
    parse_name,
    quoted,
    split_statements,
)

_QUERY_NAMES = ("query", "dml")
_TABLE_NAMES = ("table_name", "table")


@dataclass(frozen=True)
class Method:
    """One way to make a connection run SQL."""

    sql: Callable[[Any], str]
    """The SQL that it runs, from its first argument."""
    drops_result: bool = False
    """Whether it discards the unfetched rows of `execute`. The others refuse to run beside them."""
    takes_script: bool = False


def _text(query: object) -> str:
    """The text of a string, or of a statement that DuckDB has parsed."""
    text = getattr(query, "query", query)
    return text if isinstance(text, str) else ""


def _insert_into(table: object) -> str:
    """The SQL for an insert into `table`, where a dot may or may not mark a schema."""
    return f"INSERT INTO {quoted(*parse_name(str(table)))}; INSERT INTO {quoted(str(table))}"


_METHODS = {
    "execute": Method(_text, drops_result=True, takes_script=True),
    "executemany": Method(_text, drops_result=True),
    "sql": Method(_text, takes_script=True),
    "query": Method(_text, takes_script=True),
    "from_query": Method(_text, takes_script=True),
    "append": Method(_insert_into, drops_result=True),
    "appender": Method(_insert_into),
    "query_appender": Method(_text),
    "begin": Method(lambda _: "BEGIN", drops_result=True),
    "commit": Method(lambda _: "COMMIT", drops_result=True),
    "rollback": Method(lambda _: "ROLLBACK", drops_result=True),
    "close": Method(lambda _: "", drops_result=True),
}
"""Each is a method of a connection, and a function of the module for the default connection."""

_RELATION_METHODS = {
    "_submit": Method(_text),
    "_prepare_script": Method(_text),
    "_bind": Method(lambda _: ""),
    "_create_view": Method(lambda name: f"CREATE OR REPLACE VIEW {quoted(str(name))}"),
}
"""The methods of a connection through which the relations of DuckDB 2 run all their SQL."""

_RELATION_TABLE_WRITES = ("create", "to_table", "insert", "insert_into", "update")
_RELATION_FILE_WRITES = ("to_csv", "write_csv", "to_parquet", "write_parquet")


class DuckdbWatch:
    """The hooks of one attempt, and what its rollback has to know of each connection."""

    def __init__(self, live: LiveConnections, watcher: Watcher) -> None:
        self._live = live
        self._watcher = watcher
        self._sessions: weakref.WeakKeyDictionary[Connection, Session] = weakref.WeakKeyDictionary()
        self._copied: set[Target] = set()
        self._running: set[tuple[int, int]] = set()
        """Each thread and connection that is inside a hooked call, which may make others."""
        self._inspecting = threading.RLock()
        self._appenders: set[int] = set()
        self._is_hooked = False
        self.is_rolling_back = False

    @contextmanager
    def hooked(self) -> Iterator[None]:
        self._is_hooked = True
        try:
            with patched(self._wraps()):
                yield
        finally:
            self._is_hooked = False

    @contextmanager
    def rolling_back(self) -> Iterator[list[str]]:
        sessions = list(self._sessions.items())
        notes = []
        for connection, session in sessions:
            notes += session.prepare_for_restore(connection)
        self.is_rolling_back = True
        try:
            yield notes
        finally:
            self.is_rolling_back = False
            for connection, session in sessions:
                session.restore_context(connection)

    def _wraps(self) -> dict[str, Wrap]:
        wraps = {"duckdb:connect": calling_first(self._before_connect)}
        for name, method in _METHODS.items():
            wraps[f"duckdb:{name}"] = functools.partial(self._wrap, method, is_method=False)
        for name, method in {**_METHODS, **_RELATION_METHODS}.items():
            wrap = functools.partial(self._wrap, method, is_method=True)
            wraps[f"duckdb:DuckDBPyConnection.{name}"] = wrap
        for name in ("cursor", "duplicate"):
            wraps[f"duckdb:DuckDBPyConnection.{name}"] = self._wrap_cursor
        for name in ("append_row", "append_rows"):
            wraps[f"duckdb:Appender.{name}"] = calling_first(self._before_append)
        for name in _RELATION_TABLE_WRITES:
            wraps[f"duckdb:DuckDBPyRelation.{name}"] = _in_duckdb_1(self._before_relation_write)
        for name in _RELATION_FILE_WRITES:
            wraps[f"duckdb:DuckDBPyRelation.{name}"] = _in_duckdb_1(self._before_relation_file)
        wraps["duckdb:write_csv"] = _in_duckdb_1(self._before_relation_file)
        return wraps

    def _is_watching(self) -> bool:
        """Whether to watch this call. `from duckdb import sql` keeps a wrapper past the attempt."""
        return self._is_hooked and self._watcher.is_watched()

    def _wrap(self, method: Method, function: Function, is_method: bool) -> Function:
        @functools.wraps(function)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            caller = sys._getframe(1)
            connection = self._connection_of(args, kwargs, is_method)
            running = (threading.get_ident(), id(connection))
            if connection is None or running in self._running:
                return call_from(caller, function, *args, **kwargs)
            self._running.add(running)
            try:
                bound = functools.partial(function, *args[:is_method])
                return self._run(caller, connection, method, bound, args[is_method:], kwargs)
            finally:
                self._running.discard(running)

        return replacement

    def _connection_of(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], is_method: bool
    ) -> Connection:
        """The connection that a call will use, or None if the call is not watched."""
        if not self._is_watching():
            return None
        duckdb = sys.modules["duckdb"]
        given = next(iter(args), None) if is_method else kwargs.get("connection")
        connection = duckdb.default_connection() if given is None else given
        return connection if isinstance(connection, duckdb.DuckDBPyConnection) else None

    def _run(
        self,
        caller: FrameType,
        connection: Connection,
        method: Method,
        function: Function,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        __tracebackhide__ = True
        first = args[0] if args else _named(kwargs, *_QUERY_NAMES, *_TABLE_NAMES)
        parameters = args[1] if len(args) > 1 else _named(kwargs, "parameters", "params")
        statements = list(split_statements(method.sql(first)))
        if method.takes_script and len(statements) > 1:
            rest = self._run_earlier_parts(caller, connection, method, statements)
            if len(rest) < len(statements):
                statements = rest
                args = (_script(rest), *args[1:])
                kwargs.pop("query", None)
        session = self._before(connection, method, statements, parameters)
        result = call_from(caller, function, *args, **kwargs)
        if session:
            session.after_success()
        if type(result).__name__ == "Appender":
            self._appenders.add(id(result))
        return result

    def _run_earlier_parts(
        self, caller: FrameType, connection: Connection, method: Method, script: list[Statement]
    ) -> list[Statement]:
        """Run a script up to its last part, and return that."""
        __tracebackhide__ = True
        session = self._before(connection, method, [], None)
        if session is None:
            return script
        *earlier, last = parts_of(script, session.began_in_transaction)
        for part in earlier:
            self._before(connection, method, part, None)
            call_from(caller, connection.execute, _script(part)).fetchall()
            session.after_success()
        return last

    def _before(
        self,
        connection: Connection,
        method: Method,
        statements: list[Statement],
        parameters: object,
    ) -> Session | None:
        """Tell the watcher what the statements are about to write."""
        with self._inspecting, self._watcher.muted():
            for is_second_try in (False, True):
                try:
                    session = self._session(connection)
                    for statement in statements:
                        session.before(connection, statement, parameters)
                    return session
                except duckdb_error() as error:
                    if is_busy(error) and method.drops_result and not is_second_try:
                        drop_result(connection)
                        continue
                    if not _stops_the_call_too(connection, error):
                        reason = f"its tables could not be listed ({error})"
                        self._watcher.note_loss("a DuckDB database", reason)
                    break
        return None

    def _session(self, connection: Connection) -> Session:
        if connection not in self._sessions:
            self._sessions[connection] = Session(
                connection, self._live, self._watcher, self._copied
            )
        return self._sessions[connection]

    def _wrap_cursor(self, function: Function) -> Function:
        @functools.wraps(function)
        def replacement(connection: Connection) -> Connection:
            __tracebackhide__ = True
            cursor = function(connection)
            if self._is_watching():
                with self._inspecting, self._watcher.muted():
                    self._live.adopt_cursor(connection, cursor)
            return cursor

        return replacement

    def _before_connect(
        self, database: object = "", read_only: bool = False, *_: Any, **__: Any
    ) -> None:
        if read_only or not isinstance(database, str | os.PathLike) or not self._is_watching():
            return
        if path := new_file(os.fspath(database)):
            self._watcher.before_database("duckdb", path)

    def _before_append(self, appender: object, *_: Any, **__: Any) -> None:
        if id(appender) not in self._appenders and self._is_watching():
            self._appenders.add(id(appender))
            self._watcher.note_loss("a DuckDB table", "its appender was made before the step")

    def _before_relation_write(
        self, relation: Any, table_name: object = None, *_: Any, **__: Any
    ) -> None:
        if self._is_watching():
            name = table_name if isinstance(table_name, str) else relation.alias
            self._watcher.note_loss(
                name,
                "it was written through a relation, whose connection DuckDB 1.x does not reveal",
            )

    def _before_relation_file(self, _source: object = None, *args: Any, **kwargs: Any) -> None:
        name = args[0] if args else _named(kwargs, "file_name", "filename")
        if isinstance(name, str) and self._is_watching():
            before_file(self._watcher, name)


def _in_duckdb_1(hook: Function) -> Wrap:
    """Call a hook first, where relations do not run their SQL through the connection's methods."""

    def wrap(function: Function) -> Function:
        is_seen = hasattr(sys.modules["duckdb"].DuckDBPyConnection, "_submit")
        return function if is_seen else calling_first(hook)(function)

    return wrap


def _script(statements: list[Statement]) -> str:
    return "".join(statement.text for statement in statements)


def _named(kwargs: Mapping[str, Any], *names: str) -> Any:
    return next((kwargs[name] for name in names if name in kwargs), None)


def _stops_the_call_too(connection: Connection, error: Exception) -> bool:
    """Whether the connection is closed, busy or aborted, so that the user's call writes nothing."""
    is_closed = type(error).__name__ == "ConnectionException"
    return is_closed or is_busy(error) or is_aborted(connection)
