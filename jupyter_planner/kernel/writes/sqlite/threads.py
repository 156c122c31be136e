"""Connections that several threads may use at once, on which no hook can stay.

`sqlite3` waits for a connection's mutex while it holds the GIL, and a callback waits for the GIL
while it holds that mutex. So two threads and any callback can freeze the whole process. Such a
connection loses its hooks when the code starts a thread.
"""

from __future__ import annotations

import gc
import os
import sqlite3
import threading
import traceback

from .connections import Database, borrowed, is_usable
from .hooks import ConnectionHooks

LARGEST_COPIED_BYTES = 16 * 2**20
"""A larger database is not copied on the mere chance of a write."""

_POOL_MODULE = "sqlalchemy.pool"


def may_be_shared(connection: sqlite3.Connection) -> bool:
    """Whether other threads may use it, with no pool to lend it to one at a time."""
    if not is_usable(connection):
        return False
    answers = []
    thread = threading.Thread(target=lambda: answers.append(is_usable(connection)))
    thread.start()
    thread.join()
    if not any(answers):
        return False
    holders = gc.get_referrers(connection)
    return not any(type(holder).__module__.startswith(_POOL_MODULE) for holder in holders)


def is_inside_pool() -> bool:
    """Whether a pool is calling. It does not yet hold a connection that it is opening."""
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return any(str(module).startswith(_POOL_MODULE) for module in modules)


def is_progress_monitor(thread: object) -> bool:
    """Whether it is the thread that comes with a tqdm bar, which runs none of the user's code."""
    return type(thread).__module__.startswith("tqdm.")


def hand_over(hooks: ConnectionHooks) -> bool:
    """Take the hooks off. Returns whether every table was copied first.

    A file is not copied whole: a rollback would then undo what other processes write to it.
    """
    connection = hooks.connection
    tables = hooks.tables
    try:
        with borrowed(connection):
            tables.find_attached(connection)
            if not all(place.startswith(":") for place in tables.places.values()):
                return False
            nbytes = sum(Database(connection, schema).nbytes() for schema in tables.places)
            if nbytes > LARGEST_COPIED_BYTES:
                return False
            hooks.copy_everything()
            return True
    except sqlite3.Error:
        return False
    finally:
        hooks.take_off()


class Unwatched:
    """Tells afterwards whether a connection may have written since it lost its hooks."""

    def __init__(self, hooks: ConnectionHooks) -> None:
        self._hooks = hooks
        self._total_changes = hooks.connection.total_changes
        self._times = self._modification_times()

    def may_have_written(self) -> bool:
        connection = self._hooks.connection
        if is_usable(connection) and connection.total_changes != self._total_changes:
            return True
        return self._modification_times() != self._times

    def _modification_times(self) -> dict[str, int]:
        places = [each for each in self._hooks.tables.places.values() if not each.startswith(":")]
        files = [place + ending for place in places for ending in ("", "-wal")]
        written = [file for file in files if os.path.exists(file) and os.path.getsize(file)]
        return {file: os.stat(file).st_mtime_ns for file in written}
