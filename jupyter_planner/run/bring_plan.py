"""Find or copy a cell's plan when its notebook was duplicated, moved, or shared without it."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import PlannerError
from ..plan import goals
from ..plan.model import Option
from ..store.folder import Entry, PlanFolder, in_use
from ..store.ownership import Tie
from ..store.private import known_folders, sightings
from ..store.user_notebook import SavedResult
from .config import MissingPlan
from .open_plan import Finder, read


@dataclass(frozen=True)
class _Source:
    """A plan to copy, and the folder that holds it."""

    folder: PlanFolder
    entry: Entry


def bring_plan(finder: Finder, saved: SavedResult | None) -> Path | None:
    """Give the notebook a copy of the cell's plan, if another notebook or folder has it.

    The original stays as it is, since its notebook may still be in use.
    """
    source = _in_this_folder(finder, saved) or _in_another_folder(finder, saved)
    if source is None:
        return None
    path = _copy(finder, source)
    if source.folder is finder.config.plans:
        owner = finder.config.ownership().owner(source.entry)
        origin = owner.name if owner else source.entry.notebook
        finder.display.notice(f"This notebook now has its own copy of the plan from {origin}.")
    else:
        finder.display.notice(f"This cell's plan was copied from {_spell(finder, source.folder)}/.")
    return path


def offer_stray(finder: Finder, entries: list[Entry]) -> Path | None:
    """Offer a plan with the cell's goal, whose notebook cannot be found."""
    ownership = finder.config.ownership()
    stray = next((entry for entry in entries if ownership.tie(entry) == Tie.STRAY), None)
    if stray is None:
        return None
    text = (
        f"{stray.path.name} has this goal. It was made in a notebook named {stray.notebook}, "
        "which may not be this one."
    )
    use = Option("Use that plan", "This notebook takes the plan over", recommended=True)
    if finder.questions.choose(text, use, Option("Draft a new plan"), yes_answers=False) is not use:
        return None
    finder.display.notice(f"This cell has taken over a plan that was made in {stray.notebook}.")
    return stray.path


def require_file(finder: Finder, saved: SavedResult | None) -> None:
    """Stop if the cell shows the result of a plan whose file is missing, or cannot be read."""
    if saved is None:
        return
    config = finder.config
    entries = config.plans.entries()
    named = [entry for entry in entries if saved.names(entry.path, entry.id)]
    if any(not entry.problem and not entry.imported for entry in named):
        return
    others: dict[str, SavedResult] = {}
    for cell in config.ownership().notebook.goal_cells:
        if cell.id and cell.id != config.cell and cell.result:
            others[cell.id] = cell.result
    config.missing = MissingPlan(saved, others)
    if problem := next((entry.problem for entry in named if entry.problem), ""):
        raise PlannerError(f"This cell's plan cannot be read, so nothing ran. {problem}")
    place = f"{_spell(finder, config.plans)}/"
    raise PlannerError(
        f"This cell's plan file, {saved.file}, is missing, so nothing ran. Get it from whoever "
        f"made the plan, put it in {place} and run the cell again. Or draft a new plan, which "
        "needs a model: press Plan again, or add --fresh after %%plan."
    )


def is_this_cells(finder: Finder, entry: Entry, saved: SavedResult | None) -> bool:
    """Whether the plan was made in this cell, or the cell shows the plan's result."""
    if entry.cell and entry.cell == finder.plan.cell:
        return True
    return saved is not None and saved.names(entry.path, entry.id)


def _in_this_folder(finder: Finder, saved: SavedResult | None) -> _Source | None:
    plans, ownership = finder.config.plans, finder.config.ownership()
    for entry in _candidates(finder, plans.entries(), saved):
        if ownership.tie(entry) == Tie.INHERITED and _fits_the_cell(finder, entry, saved):
            return _Source(plans, entry)
    return None


def _in_another_folder(finder: Finder, saved: SavedResult | None) -> _Source | None:
    """Look for the plan in other plans folders. Only those with a likely id are read."""
    plans, inode = finder.config.plans, finder.config.ownership().notebook.inode
    ids = {saved.plan_id} if saved else set()
    for seen in sightings():
        if (seen.cell and seen.cell == finder.plan.cell) or (inode and seen.inode == inode):
            ids.add(seen.plan)
    ids -= {entry.id for entry in plans.entries() if not entry.imported}
    if not ids:
        return None
    folders = [PlanFolder(path, home) for path, home in known_folders()]
    folders = [folder for folder in folders if folder.may_hold(ids)]
    homes = {entry: folder for folder in folders for entry in folder.entries()}
    newest_first = sorted(homes, key=lambda entry: entry.modified, reverse=True)
    for entry in _candidates(finder, newest_first, saved):
        if entry.id in ids and _fits_the_cell(finder, entry, saved):
            return _Source(homes[entry], entry)
    return None


def _candidates(finder: Finder, entries: list[Entry], saved: SavedResult | None) -> list[Entry]:
    """The plans with this goal or a close one. The one that the cell shows comes first."""
    shown = [entry for entry in entries if saved and saved.names(entry.path, entry.id)]
    found, goal = [*in_use(shown), *in_use(entries)], finder.plan.goal
    return [entry for entry in found if not goal or goals.is_similar(goal, entry.goal)]


def _fits_the_cell(finder: Finder, entry: Entry, saved: SavedResult | None) -> bool:
    return is_this_cells(finder, entry, saved) or goals.is_same(entry.goal, finder.plan.goal)


def _copy(finder: Finder, source: _Source, copying: tuple[str, ...] = ()) -> Path:
    """Copy a plan into this notebook's folder. It keeps its trust, and its id if that is free.

    `copying` holds the follow-ups of this plan that are being copied.
    """
    config = finder.config
    plan, _, consent = read(config, source.entry.path, source.folder)
    plan.notebook, plan.replaces = config.notebook, ""
    plan.continues = _own_parent(finder, source, (*copying, source.entry.id))
    if source.folder is not config.plans:
        plan.own_files = []  # Files of those names here are not the ones that it made.
    file = config.plans.new()
    file.save(plan, sign=consent.trusted)
    config.note_whose(plan)
    assert file.path
    return file.path


def _own_parent(finder: Finder, source: _Source, copying: tuple[str, ...]) -> str:
    """The id of this notebook's copy of the plan that a follow-up continues, made if need be."""
    config, continues = finder.config, source.entry.continues
    entries = [entry for entry in source.folder.entries() if not (entry.problem or entry.imported)]
    parent = next((entry for entry in entries if entry.id == continues), None)
    if parent is None or parent.id in copying:
        return continues
    ownership = config.ownership()
    for entry in in_use(config.plans.entries()):
        is_its_copy = goals.is_same(entry.goal, parent.goal) or entry.id == parent.id
        if is_its_copy and ownership.tie(entry) == Tie.OWN:
            return entry.id
    return config.plans.open(_copy(finder, _Source(source.folder, parent), copying))[0].id


def _spell(finder: Finder, folder: PlanFolder) -> str:
    """A folder's path relative to the notebook, so that saved output reveals no absolute path."""
    with suppress(ValueError):  # On another Windows drive.
        return Path(os.path.relpath(folder.path, finder.config.folder)).as_posix()
    return folder.path.as_posix()
