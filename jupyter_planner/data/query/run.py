"""One query, from its SQL to the text of its result."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any

from ...errors import PlannerError
from ..budget import WHOLE
from ..credentials import redact
from ..files import Files
from ..values import fit, size
from .database import Connection, identifier, lock, sealed_database
from .limits import LimitReached, Limits
from .result import result_text
from .statement import Statement
from .tables import Tables
from .variables import what_there_is


def run_query(
    sql: str,
    namespace: Mapping[str, Any],
    files: Files,
    stopping: threading.Event | None = None,
    budget: int = WHOLE,
) -> str:
    """The result of one SELECT over variables and table files, in about `budget` bytes at most.

    It shows values, so it is for the privacy level `samples` only. Whatever goes wrong, a stop
    included, is a `PlannerError` that says what to do next.
    """
    import duckdb

    limits = Limits(stopping)
    try:
        with sealed_database(limits) as connection:
            statement = Statement(sql, connection)
            if statement.lists_tables:
                return what_there_is(namespace)
            tables = Tables(statement, connection, namespace, files, limits)
            tables.provide()
            lock(connection, tables.time_zone)
            return _answer(statement, connection, tables, limits, budget)
    except PlannerError:
        raise
    except (MemoryError, duckdb.OutOfMemoryException):
        raise LimitReached(limits.out_of_memory) from None
    except Exception as error:  # Its message may quote a table that was not yet masked.
        limits.check()
        raise PlannerError(
            f"The query or its tables could not be read ({type(error).__name__}). "
            "Name only the columns that you need, or use explore (Python)."
        ) from None


def _answer(
    statement: Statement, connection: Connection, tables: Tables, limits: Limits, budget: int
) -> str:
    import duckdb

    notes = fit(tables.notes, len(tables.notes), budget // 4, "notes", "\n")
    try:
        result = result_text(connection, statement.sql(), budget - size(notes))
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        limits.check()
        raise PlannerError(_explained(error, tables, notes, budget)) from None
    return "\n".join(filter(None, [notes, result]))


def _explained(error: Exception, tables: Tables, notes: str, budget: int) -> str:
    """DuckDB's message, and the columns that there are if it may be about those."""
    # DuckDB suggests names only from the columns that it was given, which are not all.
    lines = [line for line in str(error).splitlines() if not line.startswith("Candidate bindings")]
    message = redact("\n".join(filter(str.strip, lines)))[: budget // 4]
    parts = [message, notes]
    if type(error).__name__ == "BinderException":
        room = budget // 4 // max(len(tables.sources), 1)
        for source in tables.sources:
            names = [field.name for field in source.fields] + source.unread
            quoted = (name if name.isidentifier() else identifier(name) for name in names)
            parts.append(f"{source.name} has: {fit(quoted, len(names), room, 'columns')}")
    parts.append("Correct the SQL, which is DuckDB's dialect, and send it again.")
    return "\n".join(filter(None, parts))
