"""Connections that several threads may use at once, on which no hook can stay.

`sqlite3` waits for a connection's mutex while it holds the GIL, and a callback waits for the GIL
while it holds that mutex. So two threads and any callback can freeze the whole process. Such a
connection has its tables copied when the code starts a thread, and then loses its hooks.
"""

from __future__ import annotations

import gc
import sqlite3
import threading

from jupyter_planner.kernel.writes.sqlite.connections import Database, borrowed, is_usable
from jupyter_planner.kernel.writes.sqlite.hooks import ConnectionHooks

LARGEST_COPIED_BYTES = 16 * 2**20
"""A larger database is not copied on the mere chance of a write."""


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
    return not any(type(holder).__module__.startswith("sqlalchemy.pool") for holder in holders)


def hand_over(hooks: ConnectionHooks) -> bool:
    """Take the hooks off, after copying every table if that is cheap. Returns whether it was."""
    connection = hooks.connection
    tables = hooks.tables
    try:
        with borrowed(connection):
            tables.find_attached(connection)
            nbytes = sum(Database(connection, schema).nbytes() for schema in tables.places)
            if nbytes > LARGEST_COPIED_BYTES:
                return False
            hooks.copy_everything()
            tables.complete.update(tables.places)
            return True
    except sqlite3.Error:
        return False
    finally:
        hooks.take_off()
