"""The `query` tool: one read-only SELECT over the user's tables and table files.

DuckDB runs it on a connection that can reach nothing but the tables that we hand to it. We load
the files ourselves, and mask credentials first, so no SQL can get at anything else.
"""

from .run import run_query

__all__ = ["run_query"]
