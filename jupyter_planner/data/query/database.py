"""A DuckDB database of our own, which can reach no file, no server and no Python variable."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from .limits import Limits

Connection = Any


@contextmanager
def sealed_database(limits: Limits) -> Iterator[Connection]:
    """A connection to an empty database in memory. Passing a limit interrupts it."""
    import duckdb

    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": f"{limits.memory}B",
    }
    with closing(duckdb.connect(":memory:", config=settings)) as connection:
        connection.execute("SET python_enable_replacements = false")
        connection.execute("SET enable_progress_bar = false")
        connection.execute("SET temp_directory = ''")
        connection.execute("SET enable_external_access = false")
        with limits.watching(connection.interrupt):
            yield connection


def lock(connection: Connection, time_zone: str) -> None:
    """Set the zone in which times are shown and cut into days, and then allow no more changes."""
    known = "SELECT count(*) FROM pg_timezone_names() WHERE name = ?"
    if time_zone != "UTC" and not connection.execute(known, [time_zone]).fetchall()[0][0]:
        time_zone = "UTC"
    connection.execute(f"SET TimeZone = {literal(time_zone)}")
    connection.execute("SET lock_configuration = true")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
