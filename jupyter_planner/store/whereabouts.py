"""Track which notebook file a kernel serves, across renames.

Jupyter tells a kernel the notebook's name only when the kernel starts:
https://github.com/jupyter-server/jupyter_server/pull/1341

After a rename that name leads to nothing, or to a newer notebook, so the file is followed by its
inode and by its cells' ids. For a cell that is not saved yet, only the browser knows the notebook.
"""

from __future__ import annotations

import re
import threading
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ..plan import goals
from .private import Sighting, remember_sighting
from .user_notebook import (
    GoalCell,
    Notebook,
    SavedResult,
    inode_of,
    notebooks_in,
    read_user_notebook,
)


def lasting_id(cell: str) -> str:
    """The cell's id if the notebook saves it, else "". VS Code sends a URI instead."""
    return cell if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", cell) else ""


class Whereabouts:
    def __init__(self) -> None:
        self.file: Path | None = None
        """None if no notebook is known, or it has left the folder."""
        self._inode = 0
        self._is_certain = False
        """The file holds a cell that ran here, or the page has named it."""
        self._cell_ids: set[str] = set()
        self._goals: dict[str, str] = {}
        """By cell id, as they last ran. The file may not have them yet."""
        self._guesses: list[Sighting] = []
        """The sightings that were recorded while the file was not certain."""
        self._recording = threading.Lock()
        """A run's thread records sightings, while the main thread may be correcting them."""

    def follow(self, folder: Path, first_name: str, cell: str) -> str:
        """The notebook's present name, given its name when the kernel started and a cell of it."""
        if not first_name:
            self.file = None
            return ""
        if lasting_id(cell):
            self._cell_ids.add(cell)
        file = self._last_seen(folder, first_name)
        if not self._is_certain and self._cell_ids and not (file and self._has_our_cells(file)):
            file = self._found_by_cells(folder) or file
        self.file = file
        if file:
            self._inode = inode_of(file)
            self._is_certain = self._is_certain or self._has_our_cells(file)
        return file.name if file else first_name

    def hear(self, folder: Path, path: str) -> str:
        """Accept the notebook's path from the browser, relative to the server's root.

        Plans that were tied to a wrongly guessed file are tied to this one.
        Returns the notebook's name if that is new information.
        """
        file = folder / PurePosixPath(path).name
        is_here = file.as_posix().endswith(f"/{path}") and file.is_file()
        if self._is_certain or not is_here:
            return ""
        is_news = file != self.file
        with self._recording:
            self.file, self._inode, self._is_certain = file, inode_of(file), True
            for guess in self._guesses:
                remember_sighting(replace(guess, inode=self._inode))
        return file.name if is_news else ""

    def record_sighting(self, plan_id: str, folder: Path, cell: str) -> None:
        """Record that this notebook, which is in `folder`, made or used the plan in this cell."""
        with self._recording:
            inode = inode_of(self.file) if self.file else 0
            seen = Sighting(plan_id, str(folder.resolve()), cell, inode)
            remember_sighting(seen)
            if not self._is_certain:
                self._guesses.append(seen)

    def note(self, running: GoalCell) -> None:
        if running.id:
            self._goals[running.id] = running.goal

    def notebook(self, name: str) -> Notebook:
        """The notebook as it was saved, with the cells that have run here as they ran."""
        saved = read_user_notebook(self.file) if self.file else Notebook(name)
        cells = [cell for cell in saved.goal_cells if cell.id not in self._goals]
        for cell_id, goal in list(self._goals.items()):
            running = GoalCell(cell_id, goal)
            cells.append(replace(running, result=_result_in(saved, running)))
        return Notebook(name, saved.inode, saved.cell_ids | self._cell_ids, tuple(cells))

    def saved_result(self, running: GoalCell) -> SavedResult | None:
        """What the cell showed when the notebook was saved."""
        if self.file is None:
            return None
        cell = read_user_notebook(self.file).cell_like(running)
        if cell is None or cell.result:
            return cell.result if cell else None
        # Run All clears every output at once, and an autosave may come before this cell's turn.
        checkpoint = self.file.parent / ".ipynb_checkpoints" / f"{self.file.stem}-checkpoint.ipynb"
        earlier = read_user_notebook(checkpoint)
        return _result_in(earlier, running) if running.id in earlier.cell_ids else None

    def _last_seen(self, folder: Path, first_name: str) -> Path | None:
        last = folder / (self.file.name if self.file else first_name)
        inode = inode_of(last)
        if last.is_file() and self._inode in (0, inode):
            return last
        for path in notebooks_in(folder) if self._inode else []:
            if inode_of(path) == self._inode:
                return path
        # git and some editors put a new file in the old one's place.
        is_rewritten = not self._is_certain or self._has_our_cells(last)
        return last if last.is_file() and is_rewritten else None

    def _found_by_cells(self, folder: Path) -> Path | None:
        """Find the notebook by its cells' ids. None if a duplicate notebook has them too."""
        began = _kernel_start()
        touched = [path for path in notebooks_in(folder) if _last_touched(path) >= began]
        holders = [path for path in touched if self._has_our_cells(path)]
        return holders[0] if len(holders) == 1 else None

    def _has_our_cells(self, path: Path) -> bool:
        if not self._cell_ids:
            return False
        return not self._cell_ids.isdisjoint(read_user_notebook(path).cell_ids)


def agreed_result(folder: Path, goal: str) -> SavedResult | None:
    """The saved result for this goal, if all the folder's notebooks with the goal agree on it.

    This is for a kernel that is not told its notebook's name.
    """
    notebooks = map(read_user_notebook, notebooks_in(folder))
    cells = [cell for notebook in notebooks for cell in notebook.goal_cells]
    results = [cell.result for cell in cells if goals.is_same(cell.goal, goal)]
    files = {result and result.file for result in results}
    return results[0] if len(files) == 1 else None


def _result_in(notebook: Notebook, running: GoalCell) -> SavedResult | None:
    cell = notebook.cell_like(running)
    return cell.result if cell else None


def _kernel_start() -> float:
    import psutil

    return psutil.Process().create_time()


def _last_touched(path: Path) -> float:
    """When the file was last saved or, except on Windows, renamed."""
    try:
        status = path.stat()
    except OSError:
        return 0.0
    return max(status.st_mtime, status.st_ctime)
