"""Undo's states for database connections. Their tables are restored by `kernel/writes`."""

from __future__ import annotations

from typing import Any, Self

from ...data.kinds import LOCAL_DATABASES, engine_url, is_a
from .state import State
from .streams import Outside, Unknown


class LocalConnection(State):
    """A SQLite or DuckDB connection or cursor. It is reported only if the code closed it."""

    reason = "it is a connection, and was closed"
    data = False

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.closed = _is_closed(target)

    def matches(self, other: Self) -> bool:
        return self.closed == other.closed

    def shows_change(self, other: Self | None = None) -> bool:
        return False


def _is_closed(connection: Any) -> bool:
    try:
        if is_a(connection, "sqlalchemy", "Engine", "Connection"):
            return bool(getattr(connection, "closed", False))
        if is_a(connection, "duckdb", "DuckDBPyConnection"):
            connection.extract_statements("")  # It runs nothing, and keeps a pending result.
        else:
            getattr(connection, "connection", connection).total_changes  # noqa: B018
    except Exception:
        return True
    return False


def state_of(connection: Any) -> State:
    if not _is_local(connection):
        return Outside(
            connection, "it is a connection, and what was done through it cannot be undone"
        )
    if is_a(connection, "sqlalchemy", "Session"):
        return Unknown(connection, "it is a session, and its objects and pending changes stay")
    return LocalConnection(connection)


def _is_local(connection: Any) -> bool:
    if is_a(connection, "sqlalchemy", "Engine", "Connection", "Session"):
        url = engine_url(connection)
        return url is not None and url.get_backend_name() in LOCAL_DATABASES
    is_sqlite = is_a(connection, "sqlite3", "Connection", "Cursor")
    return is_sqlite or is_a(connection, "duckdb", "DuckDBPyConnection")
