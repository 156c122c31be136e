"""Seeing writes to the tables of SQLite databases, copying them first, and putting them back."""

from .storage import SqliteTables

__all__ = ["SqliteTables"]
