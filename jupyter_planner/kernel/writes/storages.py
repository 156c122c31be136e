"""Copying and restoring any target, through the storage of its kind."""

from __future__ import annotations

import gc
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .. import modules
from .files import FOLDER, Files, size_of
from .open_files import is_open_here
from .shelf import Shelf, free_path
from .target import ABSENT, UNKNOWN, Databases, Target, Unavailable, Version

DATABASE = Version("database")
"""A database's own file, as opposed to its tables, only exists or does not."""
_DATABASE_NAME = re.compile(r"\.(db|sqlite3?|duckdb|ddb)$")
TOO_LARGE = "it is too large to copy"


@dataclass(frozen=True)
class Saved:
    """A version of a target, with the copy that brings it back."""

    version: Version
    copy: str = ""

    @property
    def is_available(self) -> bool:
        return self.version in (ABSENT, FOLDER, DATABASE) or os.path.lexists(self.copy)


@dataclass
class Restored:
    """What came of putting targets back."""

    stays: dict[Target, str] = field(default_factory=dict)
    """Why, for each that could not be put back."""
    notes: list[str] = field(default_factory=list)


class Storages:
    def __init__(self) -> None:
        self.shelf = Shelf()
        self.files = Files()
        self.last_restored = 0.0
        """The time at which a file was last put back."""

    @cached_property
    def databases(self) -> dict[str, Databases]:
        """The database engines' storages, loaded late so as not to delay the first request."""
        from .duckdb import DuckdbTables
        from .sqlite import SqliteTables

        return {"sqlite": SqliteTables(), "duckdb": DuckdbTables()}

    def version(self, target: Target) -> Version:
        """The target's current version. Raises `Unavailable`."""
        if target.is_only_named:
            return UNKNOWN
        if target.is_database:
            return DATABASE if os.path.exists(target.place) else ABSENT
        return self._storage(target).version(target)

    def save(self, target: Target, folder: Path) -> Saved:
        """Copy a target into one of the shelf's folders. Raises `Unavailable`."""
        name = os.path.basename(target.place)
        has_contents = os.path.isfile(target.place) or os.path.islink(target.place)
        if target.is_database or (target.kind == "file" and not has_contents):
            return Saved(self.version(target))
        if target.kind == "file" and size_of(target.place) > self.shelf.largest:
            raise Unavailable(TOO_LARGE)
        if target.table:
            name = re.sub(r"[^\w.]+", "-", f"{name}.{target.table}").strip("-")[-100:]
        try:
            path = free_path(folder, name + self._storage(target).suffix(target))
        except OSError as error:
            raise Unavailable(f"no copy can be kept in {folder.parent}") from error
        return Saved(self._storage(target).copy(target, path), str(path))

    def restore(self, wanted: Mapping[Target, Saved], keep_in: Path | None) -> Restored:
        """Put targets back, the last first. What they hold now is first copied to `keep_in`."""
        groups: dict[tuple[str, str, bool], dict[Target, Saved]] = {}
        for target, saved in reversed(list(wanted.items())):
            groups.setdefault((target.kind, target.place, target.is_database), {})[target] = saved
        restored = Restored()
        for group in groups.values():
            try:
                restored.notes += self._restore_together(group, keep_in)
            except Unavailable as error:
                restored.stays |= dict.fromkeys(group, str(error))
            self.last_restored = time.time()
        for path in self.files.take_put_back():  # Only now, since one may import another.
            restored.notes += modules.follow(path)
        return restored

    def modified(self, target: Target) -> float:
        """When a target's files last changed. For one that is gone, when its folder did."""
        paths = [Path(target.place)]
        if target.kind in self.databases:
            paths = self.databases[target.kind].files_of(target.place)
        times = []
        for path in paths:
            if not path.name.endswith("-shm"):  # SQLite writes to this one as it reads.
                with suppress(OSError):
                    times.append(path.lstat().st_ctime)
        return max(times, default=0.0)

    def _restore_together(self, group: dict[Target, Saved], keep_in: Path | None) -> list[str]:
        """Put back one file, or the tables of one database."""
        now = {target: self.version(target) for target in group}
        group = {t: saved for t, saved in group.items() if now[t].digest != saved.version.digest}
        if not group:
            return []
        if not all(saved.is_available for saved in group.values()):
            raise Unavailable("its copy is no longer kept")
        first = next(iter(group))
        if first.is_database:
            if group[first].version == ABSENT:  # Else putting its tables back makes it.
                self._remove_database(first)
            return []
        if first.kind == "file" and _DATABASE_NAME.search(first.place):
            gc.collect()  # A connection that nothing refers to closes.
            if is_open_here(first.place):
                raise Unavailable("it is a database that is open")
        for target in group:
            if keep_in and now[target] != ABSENT:
                self.save(target, keep_in)
        if group[first].version == FOLDER:
            self.files.make_folder(first)
            return []
        copies = {t: None if s.version == ABSENT else Path(s.copy) for t, s in group.items()}
        notes = self._storage(first).put_back(copies)
        if any(self.version(t).digest != saved.version.digest for t, saved in group.items()):
            raise Unavailable("it did not come back exactly as it was")
        return notes

    def _remove_database(self, target: Target) -> None:
        """Remove a new database that is empty again. One that is still open stays, empty."""
        databases = self.databases[target.kind]
        if not databases.is_in_use(Path(target.place)):
            for path in databases.files_of(target.place):
                with suppress(OSError):
                    path.unlink()

    def _storage(self, target: Target) -> Files | Databases:
        return self.files if target.kind == "file" else self.databases[target.kind]
