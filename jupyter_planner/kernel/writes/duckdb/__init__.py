"""Seeing writes to the tables of DuckDB databases, copying them first, and putting them back."""

from .storage import DuckdbTables

__all__ = ["DuckdbTables"]
