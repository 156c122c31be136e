"""Decide which notebook a plan belongs to now, since notebooks get renamed and copied."""

from __future__ import annotations

from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from ..plan import goals
from .folder import Entry, PlanFolder
from .private import Sighting, sightings
from .user_notebook import Notebook, notebooks_in, read_user_notebook
from .whereabouts import Whereabouts


class Tie(Enum):
    """How a plan is related to the notebook that this kernel serves."""

    OWN = auto()
    INHERITED = auto()
    """It is another notebook's, and this one has its cell too, as a duplicate does."""
    STRAY = auto()
    """No notebook in the folder can be shown to be its own."""
    FOREIGN = auto()


class Ownership:
    """Finds each plan's notebook. Others are read only if the one that it names does not fit."""

    def __init__(self, plans: PlanFolder, name: str, whereabouts: Whereabouts) -> None:
        """With no `name`, as on the command line, every plan counts as its own."""
        self._plans, self._name, self._whereabouts = plans, name, whereabouts

    @cached_property
    def notebook(self) -> Notebook:
        return self._whereabouts.notebook(self._name)

    def tie(self, entry: Entry) -> Tie:
        if not self._name or not entry.notebook:
            return Tie.OWN
        owner = self.owner(entry)
        if owner is None:
            return Tie.STRAY
        if owner is self.notebook:
            return Tie.OWN
        return Tie.INHERITED if self._holds(self.notebook, entry) else Tie.FOREIGN

    def owner(self, entry: Entry) -> Notebook | None:
        named = self._named(entry.notebook)
        if named and (_shows(named, entry) or named.cell_ids & self._cell_ids(entry)):
            return named
        inodes = [seen.inode for seen in self._sightings.get(entry.id, []) if seen.inode][-1:]
        if holders := [one for one in self._notebooks if self._holds(one, entry)]:
            # Where nothing else tells them apart, a duplicate has the longer name.
            return max(holders, key=lambda n: (n.inode in inodes, _shows(n, entry), -len(n.name)))
        if inodes:  # Its cell was never saved, or has been deleted.
            return next((one for one in self._notebooks if one.inode in inodes), None)
        with_its_goal = [one for one in self._notebooks if _has_goal(one, entry)]
        return named if named in with_its_goal or not with_its_goal else None

    def _holds(self, notebook: Notebook, entry: Entry) -> bool:
        """Whether the notebook has the plan's cell.

        A matching cell id is not enough: some tools give the cells of every notebook the same ids.
        """
        ids = self._cell_ids(entry)
        cells = [cell for cell in notebook.goal_cells if cell.id in ids]
        return _shows(notebook, entry) or any(goals.is_similar(c.goal, entry.goal) for c in cells)

    def _cell_ids(self, entry: Entry) -> set[str]:
        return {entry.cell, *(seen.cell for seen in self._sightings.get(entry.id, []))} - {""}

    def _named(self, name: str) -> Notebook | None:
        if name == self._name:
            return self.notebook
        paths = (path for path in self._paths if path.name == name)
        return next(map(read_user_notebook, paths), None)

    @cached_property
    def _paths(self) -> list[Path]:
        return [path for path in notebooks_in(self._plans.home) if path != self._whereabouts.file]

    @cached_property
    def _notebooks(self) -> list[Notebook]:
        return [self.notebook, *map(read_user_notebook, self._paths)]

    @cached_property
    def _sightings(self) -> dict[str, list[Sighting]]:
        """The sightings of plans in this folder, by the plan's id."""
        home = str(self._plans.home.resolve())
        by_plan: dict[str, list[Sighting]] = {}
        for seen in sightings():
            if seen.home == home:
                by_plan.setdefault(seen.plan, []).append(seen)
        return by_plan


def _shows(notebook: Notebook, entry: Entry) -> bool:
    results = (cell.result for cell in notebook.goal_cells if cell.result)
    return any(result.names(entry.path, entry.id) for result in results)


def _has_goal(notebook: Notebook, entry: Entry) -> bool:
    return any(goals.is_same(cell.goal, entry.goal) for cell in notebook.goal_cells)
