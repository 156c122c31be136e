"""The folder from which a plan's relative paths start, which need not be its notebook's."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from ..plan.model import Plan, SetupCell
from ..source.folder_changes import changes_folder
from ..store.rendering import relative
from .config import Config


def set_up_moves(plan: Plan) -> bool:
    return changes_folder(_codes(plan.setup))


def steps_have_moved(plan: Plan) -> bool:
    return changes_folder([cell.code for cell in plan.cells if cell.ran], _codes(plan.setup))


def steps_folder(plan: Plan, home: Path) -> Path:
    """The working folder that the steps were written for. `home` is the notebook's folder."""
    return Path(os.path.realpath(home / plan.works_in))


def start_folder(plan: Plan, home: Path) -> Path:
    """The working folder that the set-up was written for."""
    way = plan.starts_in if set_up_moves(plan) else plan.works_in
    return Path(os.path.realpath(home / way))


def note_working_folder(plan: Plan, config: Config) -> None:
    plan.works_in = _spelled(config.working_folder, config)


def note_start_folder(plan: Plan, config: Config) -> None:
    """Record the set-up's working folder. Call this after rebuilding the set-up."""
    if not set_up_moves(plan):
        plan.starts_in = plan.works_in
        return
    plan.starts_in = _spelled(config.kernel_folder or config.folder, config)
    if config.workdir:  # The history leads to the kernel's folder, and the steps ran elsewhere.
        plan.setup = [*plan.setup, *_move(Path.cwd(), config.workdir)]


def way_to_the_start(plan: Plan, cells: list[SetupCell], config: Config) -> list[SetupCell]:
    """A cell that changes to the set-up's start folder, so that a `%cd ..` is not done twice."""
    if config.workdir or plan.starts_in == plan.works_in:
        return []
    if not changes_folder(_codes(cells), after=_codes(plan.setup)):
        return []
    return _move(config.working_folder, start_folder(plan, config.folder))


def better_folder(plan: Plan, config: Config) -> Path | None:
    """The folder that the code was written for, if it should run there instead of here.

    The location of the data files decides. Failing that, a user's own change of folder is kept.
    """
    here, there = config.working_folder.resolve(), steps_folder(plan, config.folder)
    if here == there or not os.path.isdir(there):
        return None
    files = plan.provenance.data_files
    lead = sum(os.path.exists(there / path) - os.path.exists(here / path) for path in files)
    return there if lead > 0 or (lead == 0 and here == config.folder.resolve()) else None


def _codes(cells: Iterable[SetupCell]) -> list[str]:
    return [cell.code for cell in cells]


def _move(here: Path, there: Path) -> list[SetupCell]:
    way = relative(there, here)
    return [] if way == "." else [SetupCell(f"import os\nos.chdir({way!r})")]


def _spelled(folder: Path, config: Config) -> str:
    way = relative(folder, config.folder)
    return "" if way == "." else way
