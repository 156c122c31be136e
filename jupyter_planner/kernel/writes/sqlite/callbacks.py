"""Setting the callbacks of a SQLite connection, and running code just after one has returned."""

from __future__ import annotations

import _thread
import gc
import sqlite3
import sys
import threading
from collections.abc import Callable
from typing import Any

Callback = Callable[..., Any]


def swap_authorizer(connection: sqlite3.Connection, new: Callback | None) -> Callback | None:
    """Set the connection's authorizer, and return the one that it had."""
    return _swap(connection, sqlite3.Connection.set_authorizer, new)


def swap_trace(connection: sqlite3.Connection, new: Callback | None) -> Callback | None:
    """Set the connection's trace callback, and return the one that it had."""
    return _swap(connection, sqlite3.Connection.set_trace_callback, new)


def _swap(
    connection: sqlite3.Connection, setter: Callback, new: Callback | None
) -> Callback | None:
    # `sqlite3` has no getters, but the garbage collector lists the callbacks in a fixed order.
    before = gc.get_referents(connection)
    setter(connection, _placeholder)
    after = gc.get_referents(connection)
    setter(connection, new)
    if len(before) != len(after):
        return None
    changed = (old for old, now in zip(before, after, strict=True) if now is _placeholder)
    return next(changed, None)


def _placeholder(*_: object) -> int:
    return sqlite3.SQLITE_OK


class _NextCall(threading.local):
    """A profile function that runs this thread's actions before its next builtin call."""

    def __init__(self) -> None:
        self.actions: list[Callable[[], None]] = []

    def __call__(self, frame: object, event: str, argument: object) -> None:
        if event == "c_call":
            sys.setprofile(None)
            actions, self.actions = self.actions, []
            for action in actions:
                action()


_NEXT_CALL = _NextCall()
"""It must never be freed. Python 3.11 may collect garbage just before it calls a profile function,
and still calls it if code that ran in that collection has removed it."""


def before_next_call(action: Callable[[], None]) -> bool:
    """Run `action` before this thread next calls a builtin, such as a connection's `execute`.

    Returns False, and does nothing, while a profiler is running.
    """
    if sys.getprofile() not in (None, _NEXT_CALL):
        return False
    _NEXT_CALL.actions.append(action)
    sys.setprofile(_NEXT_CALL)
    return True


class RepeatInterrupt:
    """Returned by a callback that was interrupted, to interrupt the code that ran the statement.

    `sqlite3` swallows whatever a callback raises. It drops the callback's result after the last
    Python frame has ended, so a signal that is sent then reaches the caller.
    """

    __del__ = staticmethod(_thread.interrupt_main)
