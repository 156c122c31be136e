"""Running a query in the test's project, and reading its result back."""

from pathlib import Path

from jupyter_planner.data.files import Files
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.data.query import run_query


def query(sql, folder=None, /, **variables):
    return run_query(sql, variables, Files(folder or Path.cwd(), [], Privacy.SAMPLES))


def rows(sql, folder=None, /, **variables):
    """The lines of the result, after its notes, its count and its header."""
    lines = query(sql, folder, **variables).split("\n")
    count = next(number for number, line in enumerate(lines) if " row" in line[:15])
    return lines[count + 2 :]
