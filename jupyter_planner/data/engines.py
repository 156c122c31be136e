"""Describe lazy collections and databases from their schemas, starting no job.

Nothing here may disturb the user's connection: no commit, no rollback, no lost pending result.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from .catalogs import (
    Depth,
    Tables,
    add_reflected_keys,
    count_reflected_rows,
    duckdb_tables,
    reflected_tables,
    sqlite_tables,
)
from .kinds import (
    Schema,
    bind_of,
    engine_url,
    is_a,
    is_cluster,
    is_dask,
    is_spark,
    remote_database,
    schema,
)

T = TypeVar("T")

_PATIENCE = 3.0


def advice(value: object) -> str:
    """How the model should work with a lazy collection or a connection."""
    if is_spark(value):
        return "Lazy: compute in Spark, and bring only small results to pandas."
    if is_dask(value):
        return "Lazy: compute in Dask, and call .compute() only on small results."
    if is_a(value, "polars", "LazyFrame"):
        return "Lazy: compute in Polars, and call .collect() only on small results."
    if is_a(value, "duckdb", "DuckDBPyRelation"):
        return "Lazy: compute in DuckDB, and call .df() only on small results."
    if is_cluster(value):
        return "Compute on this cluster, and fetch only small results."
    return "Compute in SQL there, from Python and not with query. Fetch only small results."


def lazy_schema(value: object) -> Schema:
    """A lazy collection's schema. Even this may contact a server, which may be gone."""
    return _patiently(lambda: schema(value)) or []


def tables(connection: Any, depth: Depth) -> Tables | None:
    """The tables of a database, or None where they cannot be listed safely and soon.

    A server is asked only for a depth that includes the keys.
    """
    with suppress(Exception):  # Closed, locked, or made on another thread.
        if is_a(connection, "sqlite3", "Connection"):
            return sqlite_tables(connection, depth)
        if is_a(connection, "duckdb", "DuckDBPyConnection"):
            return _patiently(lambda: duckdb_tables(connection, depth))
        if is_a(connection, "sqlalchemy", "Engine", "Connection", "Session"):
            if engine_url(connection).get_backend_name() == "sqlite":
                return _sqlalchemy_sqlite_tables(connection, depth)
            if depth.keys or not remote_database(connection):
                return _server_tables(bind_of(connection).engine, depth)
    return None


def database_file(connection: Any) -> str | None:
    """The file that a connection to SQLite or DuckDB writes to, or "" if it has none.

    None for any other value. A connection that is closed raises its library's error.
    """
    if is_a(connection, "sqlite3", "Connection", "Cursor"):
        rows = getattr(connection, "connection", connection).execute("PRAGMA database_list")
        rows.row_factory = None
        return next((row[2] for row in rows.fetchall() if row[2]), "")
    if is_a(connection, "duckdb", "DuckDBPyConnection"):
        with connection.cursor() as cursor:  # So that a result that is yet to be fetched survives.
            query = "SELECT path FROM duckdb_databases() WHERE path IS NOT NULL AND NOT readonly"
            return next((row[0] for row in cursor.execute(query).fetchall()), "")
    if is_a(connection, "sqlalchemy", "Engine", "Connection", "Session"):
        return None if remote_database(connection) else engine_url(connection).database or ""
    return None


def _patiently(work: Callable[[], T]) -> T | None:
    results: list[T] = []

    def attempt() -> None:
        with suppress(Exception):
            results.append(work())

    thread = threading.Thread(target=attempt, name="jupyter-planner-schema", daemon=True)
    thread.start()
    thread.join(_PATIENCE)
    return results[0] if results else None


def _sqlalchemy_sqlite_tables(connection: Any, depth: Depth) -> Tables:
    """List the tables without SQLAlchemy's reflection.

    Reflection ends with a rollback, which in memory would discard the user's transaction.
    """
    bind = bind_of(connection)
    if is_a(bind, "sqlalchemy", "Connection"):
        return sqlite_tables(bind.connection.dbapi_connection, depth)
    if is_a(bind.pool, "sqlalchemy", "StaticPool"):
        return sqlite_tables(bind.pool.connection.dbapi_connection, depth)
    database = bind.url.database
    if database and not database.startswith((":memory:", "file:")) and not Path(database).exists():
        return {}  # Connecting would create the file.
    with closing(bind.raw_connection()) as pooled:
        return sqlite_tables(pooled.dbapi_connection, depth)


def _server_tables(engine: Any, depth: Depth) -> Tables | None:
    """List a server's tables. Each stage has its own timeout, so a slow one still gives columns."""
    found = _patiently(lambda: reflected_tables(engine))
    if found and depth.keys:
        stored = _patiently(lambda: add_reflected_keys(engine, found))
        if stored:  # Nothing is counted until it is known not to be a view.
            _patiently(lambda: count_reflected_rows(engine, found, depth))
    return found
