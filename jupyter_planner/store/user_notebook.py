"""What a user's notebook says of its plans: its `%%plan` cells, and the results saved under them.

The file is only ever read. One that cannot be read counts as a notebook with no cells.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from ..data.credentials import redact
from ..errors import PlannerError
from ..plan import goals
from .files import is_notebook, read_bytes
from .ipynb import read_output
from .plan_file import Stamp, stamp

_MAGIC = re.compile(r"\s*%%plan(?:[ \t][^\r\n]*)?(?:[\r\n]|\Z)")
_FOOTER = re.compile(r"\nPlan file: ([^\r\n]{1,500}\.ipynb)(?:\r?\nNext: [^\r\n]*)?\s*\Z")


@dataclass(frozen=True)
class SavedResult:
    """A checklist as the notebook saved it. Anyone may have written it."""

    file: str
    """The plan's file, from the folder that the notebook was in."""
    html: str
    text: str

    @property
    def plan_id(self) -> str:
        return PurePosixPath(self.file).stem.rpartition("-")[2]

    def names(self, path: Path, plan_id: str) -> bool:
        """Whether it is the result of this plan, whose file may have been renamed since."""
        return plan_id == self.plan_id or path.name == PurePosixPath(self.file).name


@dataclass(frozen=True)
class GoalCell:
    id: str
    """Empty in notebooks from before nbformat 4.5, and in a request from no browser."""
    goal: str
    result: SavedResult | None = None


@dataclass(frozen=True)
class Notebook:
    name: str
    inode: int = 0
    """A file keeps it when it is renamed, moved or saved by Jupyter. 0 if it is not known."""
    cell_ids: frozenset[str] = frozenset()
    goal_cells: tuple[GoalCell, ...] = ()

    def cell_like(self, running: GoalCell) -> GoalCell | None:
        """The running cell as it was saved, which may have been before a small edit."""
        for cell in self.goal_cells:
            if running.id and cell.id == running.id:
                return cell if goals.is_similar(cell.goal, running.goal) else None
        same = (cell for cell in self.goal_cells if goals.is_same(cell.goal, running.goal))
        return next(same, None)


def notebooks_in(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError:
        return []
    return [path for path in paths if is_notebook(path) and not path.name.startswith(".")]


def inode_of(path: Path) -> int:
    try:
        return path.stat().st_ino
    except OSError:
        return 0


def read_user_notebook(path: Path) -> Notebook:
    return _read(path, stamp(path))


@lru_cache(maxsize=256)
def _read(path: Path, _seen: Stamp | None) -> Notebook:
    ids, goal_cells = set(), []
    # Most notebooks in a folder have nothing to do with us, and need not be parsed.
    for cell in saved_cells(path, if_it_holds=b"plan"):
        cell_id = cell["id"] if isinstance(cell.get("id"), str) else ""
        ids.add(cell_id)
        source = source_of(cell)
        if cell.get("cell_type") == "code" and (magic := _MAGIC.match(source)):
            goal = redact(source[magic.end() :].strip())
            goal_cells.append(GoalCell(cell_id, goal, _result(cell.get("outputs"))))
    return Notebook(path.name, inode_of(path), frozenset(ids - {""}), tuple(goal_cells))


def saved_cells(path: Path, if_it_holds: bytes = b"") -> list[dict[str, Any]]:
    try:
        content = read_bytes(path)
        notebook = json.loads(content) if if_it_holds in content else None
    except (PlannerError, ValueError, RecursionError):
        return []
    match notebook:
        case {"cells": list(cells)}:
            return [cell for cell in cells if isinstance(cell, dict)]
    return []


def source_of(cell: dict[str, Any]) -> str:
    match cell.get("source"):
        case str(source):
            return source
        case list(lines):
            return "".join(line for line in lines if isinstance(line, str))
    return ""


def _result(outputs: Any) -> SavedResult | None:
    """The first output that ends by naming a plan's file, as a checklist's text does."""
    for output in outputs if isinstance(outputs, list) else []:
        try:
            data = read_output(output, "an output").get("data", {})
        except PlannerError:
            continue
        text = data.get("text/plain", "")
        if footer := _FOOTER.search(text):
            return SavedResult(footer[1], data.get("text/html", ""), text[: footer.end(1)])
    return None
