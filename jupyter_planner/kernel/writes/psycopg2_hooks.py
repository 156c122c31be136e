"""Seeing psycopg2's statements. Its classes cannot be patched, so cursors get a subclass."""

from __future__ import annotations

import gc
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .patches import Function, calling_first, patched


@contextmanager
def watching_psycopg2(hook: Function) -> Iterator[None]:
    """Call `hook` with the cursor and the statement, before each one runs."""
    own_factories: weakref.WeakKeyDictionary[Any, tuple[Any, type]] = weakref.WeakKeyDictionary()

    def watch(connection: Any) -> None:
        base = connection.cursor_factory or sys.modules["psycopg2.extensions"].cursor
        if isinstance(base, type):
            names = ("execute", "executemany", "copy_expert")
            methods = {name: calling_first(hook)(getattr(base, name)) for name in names}
            cursor = type(base.__name__, (base,), methods | {"__module__": base.__module__})
            own_factories[connection] = connection.cursor_factory, cursor
            connection.cursor_factory = cursor

    def watching_new(connect: Function) -> Function:
        def replacement(*args: Any, **kwargs: Any) -> Any:
            watch(connection := connect(*args, **kwargs))
            return connection

        return replacement

    if extensions := sys.modules.get("psycopg2.extensions"):
        for value in gc.get_objects():
            if issubclass(type(value), extensions.connection):
                watch(value)
    try:
        with patched({"psycopg2:_connect": watching_new}):
            yield
    finally:
        for connection, (own, ours) in list(own_factories.items()):
            if connection.cursor_factory is ours:
                connection.cursor_factory = own
