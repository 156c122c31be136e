"""A scratch copy of a project, in which a plan runs as it first did, and harms nothing.

The copy is at the project's own absolute path below another folder. Small files and all that the
plan writes are copied. The rest are links, so gigabytes of input cost nothing.
"""

from __future__ import annotations

import os
import shutil
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from .ledger import Entry
from .project import Project
from .storages import Saved, Storages
from .target import Target

SMALL = 4 << 20
MOST_COPIED = 256 << 20
"""Bytes of small files. Further ones are linked."""
MOST_ENTRIES = 20_000
"""From here on, a folder is one link, unless the plan writes in it."""
_SIDE_FILES = ("-wal", "-journal", ".wal")


@dataclass(frozen=True)
class Scratch:
    base: Path
    project: Project
    entries: Sequence[Entry]
    """What the plan has written to the real project, the oldest first."""
    named: Collection[str]
    """The real paths that its source says it writes."""

    def twin(self, path: str | Path) -> Path:
        """The path in the scratch copy that corresponds to a real path."""
        return self.base.joinpath(*Path(path).parts[1:])

    def fill(self, storages: Storages) -> None:
        """Make the copy, as the project was before the plan wrote to it."""
        root = self.project.root
        written = {Path(p) for p in (*self.named, *(e.target.place for e in self.entries))}
        written = {path for path in written if path.is_relative_to(root)}
        self._mirror(written)
        for parent in root.parents:  # For paths such as `../data`.
            with suppress(OSError):
                for path in parent.iterdir():
                    if path != self.base and not os.path.lexists(self.twin(path)):
                        self.twin(path).symlink_to(path)
        starts: dict[Target, Saved] = {}
        for entry in self.entries:
            if Path(entry.target.place) in written:
                twin = replace(entry.target, place=str(self.twin(entry.target.place)))
                starts.setdefault(twin, entry.before)
        # A link that still leads to the real project must not be followed.
        inside = {t: s for t, s in starts.items() if os.path.realpath(t.place) == t.place}
        storages.restore({t: s for t, s in inside.items() if s.is_available}, keep_in=None)

    def _mirror(self, written: set[Path]) -> None:
        needed = {self.project.home, *self.project.home.parents}
        needed |= {folder for path in written for folder in (path, *path.parents)}
        folders, count, copied = deque([self.project.root]), 0, 0
        while folders:
            folder = folders.popleft()
            self.twin(folder).mkdir(parents=True, exist_ok=True)
            for path in _listing(folder):
                if path == self.base:  # The project holds the temporary folder.
                    continue
                count += 1
                size = path.lstat().st_size if path.is_file() else 0
                has_room = count <= MOST_ENTRIES and copied + size <= MOST_COPIED
                if path.is_symlink():
                    self._link(path)
                elif path.is_dir():
                    if path in needed or (has_room and self.project.holds(str(path))):
                        folders.append(path)
                    else:
                        self._link(path)
                elif path.is_file() and (_must_copy(path, written) or (has_room and size <= SMALL)):
                    copied += size
                    with suppress(OSError):  # What cannot be read is missing, as it is unreadable.
                        shutil.copy2(path, self.twin(path))
                else:
                    self._link(path)

    def _link(self, path: Path) -> None:
        real = path.resolve()
        is_inner = path.is_symlink() and real.is_relative_to(self.project.root)
        self.twin(path).symlink_to(self.twin(real) if is_inner else real)


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _must_copy(path: Path, written: set[Path]) -> bool:
    """Whether to copy a file and not link it. Even reading a DuckDB file replays its log."""
    main = next((Path(str(path)[: -len(s)]) for s in _SIDE_FILES if path.name.endswith(s)), path)
    return main in written or os.path.exists(f"{main}.wal")
