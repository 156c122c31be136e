"""Seeing writes to the tables of SQLite databases, copying them first, and putting them back."""

from jupyter_planner.kernel.writes.sqlite.storage import SqliteTables

__all__ = ["SqliteTables"]
