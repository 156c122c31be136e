"""A folder of plans: list them, find one, open one, start one."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ..errors import PlannerError
from ..plan.model import Plan, PlanStatus, new_id
from . import trust
from .files import is_notebook, parse_plan, read_bytes
from .locks import PlanLock
from .plan_file import PlanFile, Stamp, stamp

_LIVE = (PlanStatus.DRAFTING, PlanStatus.WAITING, PlanStatus.RUNNING)


@dataclass(frozen=True)
class Entry:
    path: Path
    id: str = ""
    """For a file that is no plan notebook, the id in its name, if there is one."""
    title: str = ""
    goal: str = ""
    status: PlanStatus = PlanStatus.FAILED
    done: int = 0
    total: int = 0
    modified: float = 0.0
    notebook: str = ""
    continues: str = ""
    problem: str = ""
    """Why the file cannot be opened."""
    replaces: str = ""
    rejected: bool = False
    imported: bool = False
    """It is Markdown, an ordinary notebook or a copy, so opening it makes a new plan."""
    cell: str = ""


def in_use(entries: list[Entry]) -> list[Entry]:
    """The plans that a cell can use: all but those that were rejected or replaced."""
    entries = [e for e in entries if not (e.problem or e.imported or e.rejected)]
    replaced = {entry.replaces for entry in entries}
    return [entry for entry in entries if entry.id not in replaced]


class PlanFolder:
    def __init__(self, path: Path, home: Path, outputs: bool = True) -> None:
        """`home` is the notebook's folder, from which relative paths start."""
        self.home = Path(home).absolute()
        self.path = self.home / path
        self.outputs = outputs

    def entries(self) -> list[Entry]:
        """List the folder's plans, newest first."""
        entries = []
        for path in self._files():
            if not (seen := stamp(path)):
                continue
            entry = _summarise(path, seen)
            if entry.status in _LIVE and not PlanLock(self.path, entry.id).is_taken():
                entry = replace(entry, status=PlanStatus.STOPPED)
            if not (entry.problem or entry.imported or self._owns(path, entry.id)):
                entry = replace(entry, imported=True)
            entries.append(entry)
        return sorted(entries, key=lambda entry: entry.modified, reverse=True)

    def may_hold(self, plan_ids: Collection[str]) -> bool:
        """Whether a file is named for one of these plans. No file is read."""
        return any(path.stem.rpartition("-")[2] in plan_ids for path in self._files())

    def locate(self, reference: str) -> Path:
        """The file that an id, the start of one, a file's stem or a path means."""
        if not (reference := reference.strip()):
            raise PlannerError("Name a plan by its id or its path. `%plan list` shows them.")
        given = Path(os.path.expanduser(reference))
        for path in (self.home / given, self.path / given, given.absolute()):
            if os.path.isfile(path) and (path.suffix or given.parent != Path()):
                return _notebook_of(path)
        wanted, entries = reference.lower(), self.entries()
        for matches in (
            [e for e in entries if e.id.lower() == wanted and not e.imported],
            [e for e in entries if wanted in (e.id.lower(), e.path.stem.lower())],
            [e for e in entries if e.id.lower().startswith(wanted) and not e.imported],
            [e for e in entries if e.path.stem.lower().startswith(wanted)],
            [e for e in entries if e.id.lower().startswith(wanted)],
        ):
            if len(matches) == 1:
                return matches[0].path
            if matches:
                names = ", ".join(entry.path.name for entry in matches[:5])
                raise PlannerError(f"Several plans match {reference!r}: {names}. Name one in full.")
        raise PlannerError(
            f"There is no plan or file {reference!r}. `%plan list` shows the plans in {self.path}."
        )

    def open(self, path: Path) -> tuple[Plan, PlanFile, bool]:
        """The plan, its file, and whether it is trusted. Takes no lock and writes nothing."""
        path = _notebook_of(self.home / path)
        content = read_bytes(path)
        plan, is_plan = parse_plan(path, content)
        trusted = is_plan and trust.is_trusted(plan)
        file = self.new()
        if is_plan and self._owns(path, plan.id):
            file.adopt(self.path / path.name, content, plan, trusted)
        else:
            plan.id = new_id()
        return plan, file, trusted

    def new(self) -> PlanFile:
        return PlanFile(self.path, self.home, self.outputs)

    def _files(self) -> list[Path]:
        try:
            paths = sorted(path for path in self.path.iterdir() if not path.name.startswith("."))
        except OSError:
            return []
        stems = {path.stem for path in paths if is_notebook(path)}
        alone = [path for path in paths if path.suffix.lower() == ".md" and path.stem not in stems]
        return [*filter(is_notebook, paths), *alone]

    def _owns(self, path: Path, plan_id: str) -> bool:
        """Whether this file is the plan itself, perhaps renamed, and not a copy beside it."""
        if not is_notebook(path) or path.is_symlink():
            return False
        if os.path.realpath(path.parent) != os.path.realpath(self.path):
            return False
        return path.stem.endswith(f"-{plan_id}") or not any(self.path.glob(f"*-{plan_id}.ipynb"))


def _notebook_of(path: Path) -> Path:
    is_twin = path.suffix.lower() == ".md" and os.path.isfile(path.with_suffix(".ipynb"))
    return path.with_suffix(".ipynb") if is_twin else path


@lru_cache(maxsize=4096)
def _summarise(path: Path, seen: Stamp) -> Entry:
    named = re.search(r"-([0-9a-f]{6})$", path.stem)
    entry = Entry(path, named[1] if named else "", path.stem, modified=seen[0] / 1e9)
    try:
        plan, is_plan = parse_plan(path, read_bytes(path))
    except PlannerError as error:
        return replace(entry, problem=str(error))
    done, total = plan.progress
    return replace(
        entry,
        id=plan.id if is_plan else entry.id,
        title=plan.title,
        goal=plan.goal,
        status=plan.status,
        done=done,
        total=total,
        notebook=plan.notebook,
        cell=plan.cell,
        continues=plan.continues,
        replaces=plan.replaces,
        rejected=plan.rejected,
        imported=not is_plan,
    )
