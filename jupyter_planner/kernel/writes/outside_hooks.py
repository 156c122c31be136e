"""Seeing that code is about to write to a server: an HTTP request, or SQL that changes data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from ...data.kinds import remote_database
from .audit import listening
from .patches import calling_first, patched
from .psycopg2_hooks import watching_psycopg2
from .target import Watcher

_WRITING_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_CLIENTS = ("Client", "AsyncClient")
_EXECUTORS = (
    "sqlalchemy.engine.base:Connection.execute",
    "sqlalchemy.engine.base:Connection.exec_driver_sql",
    "pymysql.cursors:Cursor.execute",
    *(
        f"psycopg:{cursor}.{method}"
        for cursor in ("Cursor", "AsyncCursor")
        for method in ("execute", "executemany", "copy")
    ),
)
_STATEMENT = re.compile(
    r"(?i)\b(insert\s+into|update|delete\s+from|merge\s+into|truncate(?:\s+table)?|copy|call"
    r"|(?:create|drop|alter)\s+(?:table|view|index))\s+(?:if\s+(?:not\s+)?exists\s+)?([\w.\"`]+)"
)


@contextmanager
def watching_outside(watcher: Watcher) -> Iterator[None]:
    def request(method: object, host: object) -> None:
        if str(method).upper() in _WRITING_METHODS:
            watcher.before_outside(f"a {str(method).upper()} to {host}")

    def http_client(connection: Any, data: object) -> None:
        if isinstance(data, bytes) and (start := re.match(rb"([A-Z]+) \S+ HTTP/1", data)):
            request(start[1].decode(), connection.host)

    def httpx(client: Any, /, *args: Any, **kwargs: Any) -> None:
        if watcher.is_watched():
            sent = args[0] if args else kwargs["request"]
            request(sent.method, sent.url.host)

    def aiohttp(session: Any, method: object = "", url: object = "", /, **_: Any) -> None:
        if watcher.is_watched():
            request(method, urlsplit(str(url)).hostname)

    def sql(executor: Any, statement: object = "", /, *_: Any, **__: Any) -> None:
        if watcher.is_watched() and (what := _change_on_a_server(executor, statement)):
            watcher.before_outside(what)

    hooks = {
        **{f"{name}:{client}.send": httpx for name in ("httpx", "httpx2") for client in _CLIENTS},
        "aiohttp:ClientSession._request": aiohttp,
        **dict.fromkeys(_EXECUTORS, sql),
    }
    wraps = {name: calling_first(hook) for name, hook in hooks.items()}
    events = {"http.client.send": http_client}
    with listening(events, watcher.is_watched), patched(wraps), watching_psycopg2(sql):
        yield


def _change_on_a_server(executor: Any, statement: object) -> str:
    """What a statement does, with no values, if it changes a database that is not a local file."""
    from ...source.risky.databases import changes_data
    from ...source.risky.values import Value

    with suppress(Exception):  # The library itself will say what is wrong with the call.
        is_cursor = not hasattr(executor, "engine")
        host = remote_database(executor.connection if is_cursor else executor)
        if not host or getattr(statement, "is_select", False):
            return ""
        text = _text(executor, statement)
        if changes_data(Value(text=text)) and not re.search(r"(?i)\bto\s+stdout\b", text):
            found = _STATEMENT.search(text)
            what = f"{' '.join(found[1].upper().split())} {found[2]}" if found else "a change"
            return f"{what} in the database on {host}"
    return ""


def _text(executor: Any, statement: Any) -> str:
    if hasattr(statement, "as_string"):  # psycopg's composed SQL.
        return str(statement.as_string(executor))
    if hasattr(statement, "compile"):  # SQLAlchemy's.
        return str(statement.compile(dialect=executor.dialect))
    return statement.decode() if isinstance(statement, bytes) else str(statement)
