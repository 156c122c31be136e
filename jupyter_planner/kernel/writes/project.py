"""Which files are the project's, and which of them changed while code ran."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ...user_files import user_folder

MOST_FILES = 200_000
MOST_SECONDS = 5
"""For one pass over the files. On a network drive, far fewer take that long."""
_NOT_THE_USERS = frozenset({"__pycache__", "node_modules", "site-packages"})
_CLOCK_TICK = 0.01
"""A file's time comes from a clock that may be this many seconds behind."""
_COARSEST_TICK = 2.0
"""On some file systems, two changes within this many seconds leave the same time."""
_Times = tuple[float, float]
_Measures = dict[str, tuple[int, float]]
"""The size and the time of change of each file in one folder, by its name."""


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
        """Whether undo must never restore this path: the open notebook, or anything in `.git`."""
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
    So are the names, if no folder has changed since.
    """

    def __init__(self, project: Project) -> None:
        self.is_too_large = False
        self._root = str(project.root)
        self._passed_over = {str(folder) for folder in project.tools_folders()}
        self._known: dict[str, _Measures] = {}
        self._names: dict[str, list[str]] = {}
        self._began = 0.0
        self._listed: dict[str, _Times] = {}
        """The times of each folder, from just before it was last measured."""
        self._listed_at = 0.0

    def begin(self, not_before: float) -> None:
        """Start watching. Changes up to the time `not_before` are not the attempt's."""
        self._began = max(time.time() - _CLOCK_TICK, not_before)
        if not self._known:
            self._known = self._measure()
        elif self._may_have_other_names():
            self._names = {folder: [f.name for f in files] for folder, files in self._folders({})}
            return
        self._names = {folder: list(files) for folder, files in self._known.items()}

    def _may_have_other_names(self) -> bool:
        """Whether a folder's times have changed, as they do on an add, a removal or a rename."""
        settled = self._listed_at - _COARSEST_TICK
        try:
            return any(
                max(times) > settled or _times(folder) != times
                for folder, times in self._listed.items()
            )
        except OSError:
            return True

    def end(self) -> list[Seen]:
        known, now = self._known, self._measure()
        self._known = now
        if self.is_too_large:
            return []
        seen: list[Seen] = []
        for folder in self._names.keys() | now.keys():
            seen += self._changes(folder, known.get(folder, {}), now.get(folder, {}))
        return sorted(seen, key=lambda one: one.path)

    def _changes(self, folder: str, known: _Measures, now: _Measures) -> Iterator[Seen]:
        if now == known and list(now) == self._names.get(folder):
            return
        names = set(self._names.get(folder, ()))
        for name in names - now.keys():
            yield Seen(os.path.join(folder, name), 0, None)
        for name, (size, changed) in now.items():
            if name not in names:
                yield Seen(os.path.join(folder, name), None, size)
            elif changed > self._began and (size, changed) != known.get(name):
                yield Seen(os.path.join(folder, name), known.get(name, (0, 0))[0], size)

    def _measure(self) -> dict[str, _Measures]:
        found: dict[str, _Measures] = {}
        self._listed, self._listed_at = {}, time.time()
        for folder, files in self._folders(self._listed):
            found[folder] = measures = {}
            for file in files:
                try:
                    status = file.stat(follow_symlinks=False)
                except OSError:  # It has just been removed.
                    continue
                measures[file.name] = status.st_size, status.st_ctime
        return found

    def _folders(self, times: dict[str, _Times]) -> Iterator[tuple[str, list[os.DirEntry[str]]]]:
        """Each of the project's folders, with the files in it. Its own times go into `times`.

        Measure the files before asking for the next folder, which closes this one.
        """
        folders, count = [self._root], 0
        deadline = time.monotonic() + MOST_SECONDS
        while folders and not self.is_too_large:
            folder, files = folders.pop(), []
            if folder in self._passed_over:
                continue
            with suppress(OSError):
                times[folder] = _times(folder)
            with suppress(OSError), _listing(folder) as listing:
                for entry in listing:
                    if not entry.is_dir(follow_symlinks=False):
                        files.append(entry)
                    elif not _is_passed_over(entry.name):
                        folders.append(os.path.join(folder, entry.name))
                yield folder, files
            count += 1 + len(files)
            self.is_too_large = count > MOST_FILES or time.monotonic() > deadline


@contextmanager
def _listing(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """A folder's entries. It is held open where the system allows, so they measure quicker."""
    with ExitStack() as stack:
        opened: int | str = folder
        if os.scandir in os.supports_fd:
            stack.callback(os.close, opened := os.open(folder, os.O_RDONLY))
        yield stack.enter_context(os.scandir(opened))


def _times(folder: str) -> _Times:
    status = os.stat(folder)
    return status.st_mtime, status.st_ctime


def _is_passed_over(folder: str) -> bool:
    return folder.startswith(".") or folder in _NOT_THE_USERS
