"""Describe lazy collections and databases from their schemas, starting no job.

Nothing here may disturb the user's connection: no commit, no rollback, no lost pending result.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from .kinds import (
    bind_of,
    column_types,
    engine_url,
    is_a,
    is_cluster,
    is_dask,
    is_spark,
    plain_type,
    remote_database,
)

Tables = dict[str, dict[str, str]]
"""Column types by table name."""
T = TypeVar("T")

_PATIENCE = 3.0
_MOST_TABLES = 500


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
    return "Compute in SQL there, and fetch only small results."


def lazy_columns(value: object) -> dict[str, str]:
    """Even a schema may need a word with a server, which may be gone."""
    return _patiently(lambda: column_types(value)) or {}


def tables(connection: Any, ask_server: bool) -> Tables | None:
    """The tables of a database, or None where they cannot be listed safely and soon."""
    with suppress(Exception):  # Closed, locked, or made on another thread.
        if is_a(connection, "sqlite3", "Connection"):
            return _sqlite_tables(connection)
        if is_a(connection, "duckdb", "DuckDBPyConnection"):
            return _patiently(lambda: _duckdb_tables(connection))
        if is_a(connection, "sqlalchemy", "Engine", "Connection", "Session"):
            if engine_url(connection).get_backend_name() == "sqlite":
                return _sqlalchemy_sqlite_tables(connection)
            if ask_server or not remote_database(connection):
                return _patiently(lambda: _reflected_tables(bind_of(connection).engine))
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


def _grouped(rows: Iterable[tuple[str, str, str]]) -> Tables:
    found: Tables = {}
    for table, column, dtype in rows:
        found.setdefault(table, {})[column] = plain_type(dtype) or "any"
    return found


def _sqlite_tables(connection: Any) -> Tables:
    found: Tables = {}
    with closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        names = cursor.execute(
            "SELECT name FROM (SELECT * FROM sqlite_master UNION SELECT * FROM sqlite_temp_master)"
            " WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name LIMIT ?",
            (_MOST_TABLES,),
        ).fetchall()
        for (name,) in names:
            with suppress(connection.OperationalError):  # A view of a dropped table.
                query = "SELECT ?1, name, type FROM pragma_table_info(?1)"
                found |= _grouped(cursor.execute(query, (name,)).fetchall())
    return found


def _duckdb_tables(connection: Any) -> Tables:
    # A cursor is a second connection, so a result that the user has yet to fetch survives.
    with closing(connection.cursor()) as cursor:
        query = """
            SELECT concat_ws('.', nullif(database_name, current_database()),
                             nullif(schema_name, 'main'), table_name), column_name, data_type
            FROM duckdb_columns() WHERE NOT internal ORDER BY 1, column_index LIMIT 20000"""
        return _grouped(cursor.execute(query).fetchall())


def _sqlalchemy_sqlite_tables(connection: Any) -> Tables:
    """Reflection ends with a rollback, and in memory it would share the user's transaction."""
    bind = bind_of(connection)
    if is_a(bind, "sqlalchemy", "Connection"):
        return _sqlite_tables(bind.connection.dbapi_connection)
    if is_a(bind.pool, "sqlalchemy", "StaticPool"):
        return _sqlite_tables(bind.pool.connection.dbapi_connection)
    database = bind.url.database
    if database and not database.startswith((":memory:", "file:")) and not Path(database).exists():
        return {}  # Connecting would create the file.
    with closing(bind.raw_connection()) as pooled:
        return _sqlite_tables(pooled.dbapi_connection)


def _reflected_tables(engine: Any) -> Tables:
    sqlalchemy = sys.modules["sqlalchemy"]
    with engine.connect() as connection:
        kind = sqlalchemy.engine.ObjectKind.ANY
        columns = sqlalchemy.inspect(connection).get_multi_columns(kind=kind)
    return _grouped(
        (table, column["name"], type(column["type"]).__name__)
        for (_, table), found in columns.items()
        for column in found
    )
