"""Seeing writes to the tables of SQLite databases, copying them first, and putting them back.

Start with `watch.py`, which puts the hooks of `hooks.py` on every connection during an attempt. A
table is copied and restored whole, with its indexes, triggers and counters.

Limits
------
- If the user has a transaction open, every table is copied before the step rolls it back.
- These are reported but not put back: writes on a `check_same_thread=False` connection once the
  step has started threads, a transaction lost by `close()`, and text that is not valid UTF-8.
- These are seen only as a changed file: `blobopen`, `backup`, other drivers, and another thread's
  connection.
- `ATTACH` and registered functions stay after a rollback.
"""

from .storage import SqliteTables

__all__ = ["SqliteTables"]
