"""Which database a connection leads to, and whether a call reads or changes it."""

from __future__ import annotations

import re
from typing import Any

from ...data.engines import database_file
from ...data.kinds import LOCAL_DATABASES
from ..syntax import words
from .values import GAP, UNKNOWN, Call, Database, Value

SQL_METHODS = words(
    "execute executemany executescript exec_driver_sql sql query raw_sql scalar scalars fetch "
    "query_and_wait"
)
_READERS = words("read_sql read_sql_query read_sql_table read_database read_database_uri read_gbq")
_TABLE_WRITERS = words(
    "to_sql write_database to_gbq write_pandas saveAsTable insertInto create_all drop_all "
    "insert_one insert_many update_one update_many replace_one delete_one delete_many bulk_write "
    "drop_collection drop_database load_table_from_dataframe insert_rows insert_rows_json "
    "delete_table delete_dataset flushall flushdb"
)
_CONNECTION_WRITERS = words(
    "add add_all merge delete drop insert append create create_table drop_table copy_from "
    "copy_expert set insert_into"
)
_CONNECTION_READERS = words("find find_one aggregate count_documents list_rows")
_DRIVERS = words(
    "psycopg psycopg2 asyncpg pg8000 pymysql MySQLdb mysql mariadb pyodbc pymssql oracledb "
    "cx_Oracle snowflake redshift_connector trino databricks clickhouse_connect clickhouse_driver "
    "pymongo redis pyathena"
)
_NOISE = re.compile(r"'(?:[^']|'')*'|\"[^\"]*\"|`[^`]*`|--[^\n]*|/\*.*?\*/", re.DOTALL)
_READING = words(
    "select with from show describe desc explain summarize values table pivot unpivot use set "
    "begin commit rollback pragma load install"
)
_NESTED_WRITE = re.compile(r"\b(into|delete\s+from|update\s+\S+\s+set)\b")
_CHANGING = re.compile(r"\s*(insert|update|delete|drop|create|alter|truncate|merge|replace)\s+\w")


def changes_data(sql: Value) -> bool:
    """Whether SQL may write. Unknown SQL is assumed to."""
    if sql.package == "sqlalchemy":
        return not re.search(r"\b[sS]elect\(", sql.origin) or bool(
            re.search(r"\b(insert|update|delete)\(", sql.origin)
        )
    for statement in _NOISE.sub(" _ ", re.sub(r"(?m)^\s*--.*", "", sql.text)).lower().split(";"):
        verb = re.search(rf"[a-z]+|{GAP}", statement)
        if verb and (verb[0] not in _READING or _NESTED_WRITE.search(statement)):
            return True
        if verb and verb[0] == "pragma" and "=" in statement:
            return True
    return False


def use_of(call: Call) -> tuple[Database, Value, bool] | None:
    """The database that a call uses, its SQL if it has any, and whether it writes."""
    method, database = call.method, call.receiver.database
    sql = call.argument(0, "sql", "query", "statement", "operation") or UNKNOWN
    if call.name in ("duckdb.sql", "duckdb.execute", "duckdb.query"):
        database = (call.keywords.get("connection") or UNKNOWN).database or Database()
    if method in _READERS or method in _TABLE_WRITERS:
        given = call.argument(
            0 if method.endswith(("_all", "pandas")) else 1, "con", "connection", "uri", "bind"
        )
        if given and "://" in given.text:
            database = from_url(given.text)
        database = (given and given.database) or database or Database("gbq" in method, GAP)
        if method in _TABLE_WRITERS:
            return database, UNKNOWN, True
        table_only = sql.text == GAP or re.fullmatch(r"[\w.]+", sql.text)
        return database, sql, not table_only and changes_data(sql)
    if method in ("drop", "create") and (bind := call.argument(0, "bind")) and bind.database:
        return bind.database, UNKNOWN, True  # SQLAlchemy's `Table`, `Index` or `Sequence`.
    if call.function.package == "polars" and method in ("execute", "sql"):
        return None  # Its SQL works on frames in memory.
    if method in SQL_METHODS and (call.args or sql is not UNKNOWN):
        if database:
            reads = method == "query" and sql.text == GAP  # An ORM query names classes.
            return database, sql, not reads and changes_data(sql)
        if _CHANGING.match(sql.text.lower()) and not re.match(r"(?i)[\w\s]{0,30} temp", sql.text):
            return Database(place=GAP), sql, True
    if database and method in _CONNECTION_WRITERS | _CONNECTION_READERS:
        return database, UNKNOWN, method in _CONNECTION_WRITERS
    return None


def connected(call: Call) -> Database | None:
    """The database that a call's result is connected to."""
    package, method = call.function.package, call.method
    first = call.argument(0, "database", "url", "dsn", "conninfo")
    if package in ("sqlite3", "_sqlite3", "duckdb", "_duckdb") and call.name.count("(") == 0:
        if method != "connect":
            return None
        path = first.text if first else GAP if call.unpacked else ""
        if path.startswith(("md:", "motherduck:")):
            return Database(True, "motherduck")
        return _local(path)
    if method in ("create_engine", "create_async_engine"):
        return from_url((first or UNKNOWN).text)
    opens = method in ("connect", "Connection", "Redis", "get_client") or method.endswith("Client")
    if opens and (package in _DRIVERS or "bigquery" in call.name) and not call.receiver.database:
        host = call.argument(None, "host", "server", "server_hostname", "account")
        address = (first or UNKNOWN).text
        if "://" in address:
            return from_url(address)
        if host:
            return _server(host.text)
        named = re.search(r"(?i)\b(?:host|server)=([^\s;,]+)", address)
        fallback = "bigquery" if "bigquery" in call.name else GAP
        return _server(named[1] if named else fallback)
    if method in ("Session", "sessionmaker", "closing"):
        return (call.argument(0, "bind") or UNKNOWN).database
    if re.match(r"fetch|to_|read_|(df|pl|arrow|all|first|one|scalar|find\w*|aggregate)$", method):
        return None
    return call.function.database


def from_url(url: str) -> Database:
    scheme, found, rest = url.partition("://")
    if not found:
        return Database(True, GAP)
    if scheme.startswith(LOCAL_DATABASES):
        return _local(rest[1:])
    return _server(re.split(r"[/?:]", rest.rpartition("@")[2])[0])


def of_connection(connection: Any, origin: str) -> Database | None:
    """Where a live connection that is not remote keeps its data. Only known classes are asked."""
    try:
        if (file := database_file(connection)) is not None:
            return _local(file)
    except Exception:  # Closed, or bound to another thread.
        return Database(place=GAP)
    package = origin.partition(".")[0].lstrip("_")
    is_connection = re.search(r"(?i)(connection|cursor|client)\(\)$", origin)
    return _server("localhost") if package in _DRIVERS and is_connection else None


def _local(path: str) -> Database:
    in_memory = ":memory:" in path or "mode=memory" in path
    return Database(place="" if in_memory else path.removeprefix("file:").partition("?")[0])


def _server(host: str) -> Database:
    if host in ("", "localhost", "127.0.0.1"):
        return Database(place=GAP, on_localhost=True)
    return Database(True, host.lower())
