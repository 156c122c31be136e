"""Seeing writes to the tables of DuckDB databases, copying them first, and putting them back.

Start with `watch.py`, which wraps DuckDB's functions and methods during an attempt, and then read
`session.py`. A table is copied and restored whole.

Limits
------
- If the user has a transaction open, every table is copied when the step first uses that
  connection, even to read, because any error aborts the transaction.
- These are reported but not put back: a replaced macro or view of a frame, `DETACH`, an appender
  from before the step, and on DuckDB 1 a write through a relation.
- An `execute` that was imported or bound before the step is seen only as a changed file.
- `SET`, `register` and registered functions stay after a rollback.
"""

from .storage import DuckdbTables

__all__ = ["DuckdbTables"]
