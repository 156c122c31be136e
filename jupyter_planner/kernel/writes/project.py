"""Which files are the project's, and which of them changed while code ran."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...user_files import user_folder

MOST_FILES = 200_000
MOST_SECONDS = 5
"""For one pass over the files. On a network drive, far fewer take that long."""
_NOT_THE_USERS = frozenset({"__pycache__", "node_modules", "site-packages"})
_CLOCK_TICK = 0.01
"""A file's time comes from a clock that may be this many seconds behind."""


@dataclass(frozen=True)
class Project:
    root: Path
    home: Path
    """The notebook's folder, from which paths are spelled."""
    plans: Path
    notebook: Path | None = None

    def holds(self, path: str) -> bool:
        """Whether this is one of the project's own files, and no cache or installed package."""
        return Path(path).is_relative_to(self.root) and not self.is_a_tools(path)

    def is_a_tools(self, path: str) -> bool:
        """Whether it is in a folder that tools keep for themselves, ours included."""
        place = Path(path)
        inside = place.is_relative_to(self.root)
        folders = place.relative_to(self.root).parts if inside else place.parts
        if not os.path.isdir(path):
            folders = folders[:-1]
        if any(map(_is_passed_over, folders)) or place.name in _NOT_THE_USERS:
            return True
        return any(place.is_relative_to(folder) for folder in self.tools_folders())

    def tools_folders(self) -> list[Path]:
        folders = [self.plans, user_folder(), Path(sys.prefix)]
        return [folder for folder in folders if not self.home.is_relative_to(folder)]

    def is_untouchable(self, path: str) -> bool:
        """The open notebook and `.git` are never restored."""
        return Path(path) == self.notebook or ".git" in Path(path).parts

    def spell(self, path: str) -> str:
        """A path as the plan records it."""
        if Path(path).is_relative_to(self.root):
            return Path(os.path.relpath(path, self.home)).as_posix()
        return path


@dataclass(frozen=True)
class Seen:
    """A file that changed while code ran, by that code or by anything else."""

    path: str
    size_before: int | None
    size_after: int | None
    """None where the file was not there."""


class Survey:
    """Finds the files of one project that changed during an attempt.

    Asking for a file's size and time is what costs, so that is done once for each attempt, at its
    end. The start needs only the names: the times and sizes from the last attempt are at hand.
    """

    def __init__(self, project: Project) -> None:
        self.is_too_large = False
        self._root = str(project.root)
        self._passed_over = {str(folder) for folder in project.tools_folders()}
        self._known: dict[str, tuple[int, float]] = {}
        self._names: set[str] = set()
        self._began = 0.0

    def begin(self, not_before: float) -> None:
        """Changes up to the time `not_before` are known not to be the attempt's."""
        self._began = max(time.time() - _CLOCK_TICK, not_before)
        if self._known:
            self._names = {folder + entry.name for folder, entry in self._files()}
        else:
            self._known = self._measure()
            self._names = set(self._known)

    def end(self) -> list[Seen]:
        known, now = self._known, self._measure()
        self._known = now
        if self.is_too_large:
            return []
        seen = [Seen(path, 0, None) for path in self._names - now.keys()]
        seen += [Seen(path, None, now[path][0]) for path in now.keys() - self._names]
        for path, (size, changed) in now.items() - known.items():
            if path in self._names and changed > self._began:
                seen.append(Seen(path, known.get(path, (0, 0))[0], size))
        return sorted(seen, key=lambda one: one.path)

    def _measure(self) -> dict[str, tuple[int, float]]:
        found = {}
        for folder, entry in self._files():
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:  # It has just been removed.
                continue
            found[folder + entry.name] = status.st_size, status.st_ctime
        return found

    def _files(self) -> Iterator[tuple[str, os.DirEntry[str]]]:
        folders, count = [self._root], 0
        deadline = time.monotonic() + MOST_SECONDS
        while folders and not self.is_too_large:
            folder, entries = folders.pop(), []
            with suppress(OSError), os.scandir(folder) as listing:
                entries = list(listing)
            count += len(entries)
            self.is_too_large = count > MOST_FILES or time.monotonic() > deadline
            prefix = os.path.join(folder, "")
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield prefix, entry
                elif not _is_passed_over(entry.name) and entry.path not in self._passed_over:
                    folders.append(entry.path)


def _is_passed_over(folder: str) -> bool:
    return folder.startswith(".") or folder in _NOT_THE_USERS
