"""Where the model may read, and how a path there is spelled in code."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import PlannerError
from .credentials import is_credential_file
from .outputs import shorten

_MOST_ENTRIES = 20_000
_WALK_SECONDS = 3.0
_SKIPPED = {"node_modules", "__pycache__", "site-packages"}


class Places:
    def __init__(self, roots: Sequence[Path], working: Callable[[], Path]) -> None:
        """The first of the `roots` is the project. `working` gives the kernel's folder."""
        self.roots = roots
        self._working = working

    @property
    def folder(self) -> Path:
        """Where relative paths start now."""
        return self._working().resolve()

    def resolve(self, path: str) -> Path:
        """The file or folder that the model means. Raises `PlannerError` if it may not read it."""
        spelled = self.folder / os.path.expanduser(path.strip() or ".")
        # On Windows, merely resolving another machine's share would sign in to it.
        is_foreign = spelled.drive.startswith("\\\\") and all(
            spelled.drive != root.drive for root in self.roots
        )
        target, name = spelled if is_foreign else spelled.resolve(), shorten(path, 200)
        if not any(map(target.is_relative_to, self.roots)):
            raise PlannerError(
                f"{name} is outside the project. The user can add its folder to Planner.read_paths."
            )
        if not self.may_read(spelled):
            raise PlannerError(f"{name} may hold credentials, so it is never read.")
        if not target.exists():
            raise PlannerError(f"There is no {name}. Use ls or glob to find it.")
        if not (target.is_file() or target.is_dir()):
            raise PlannerError(f"{name} is not a regular file, so it is not read.")
        return target

    def may_read(self, path: Path) -> bool:
        target = Path(os.path.realpath(path))
        is_inside = any(map(target.is_relative_to, self.roots))
        return is_inside and not (is_credential_file(path) or is_credential_file(target))

    def walk(self, start: Path) -> tuple[list[Path], bool]:
        """The readable files under a folder, the nearest first, and whether that is all of them."""
        if not start.is_dir():
            return [start] if start.is_file() and self.may_read(start) else [], True
        files: list[Path] = []
        queue, seen = deque([start]), {start}
        room, deadline = _MOST_ENTRIES, time.monotonic() + _WALK_SECONDS
        while queue:
            with suppress(OSError):
                for child in children(queue.popleft()):
                    room -= 1
                    if room <= 0 or time.monotonic() > deadline:
                        return files, False
                    if child.name.startswith(".") or not self.may_read(child):
                        continue
                    if os.path.isfile(child):
                        files.append(child)
                    elif os.path.isdir(child) and not _is_skipped(child):
                        queue += [] if child.resolve() in seen else [child]
                        seen.add(child.resolve())
        return files, True

    def shown(self, path: Path) -> str:
        """The path as code should spell it."""
        folder = self.folder
        is_near = path.is_relative_to(self.roots[0]) or path.is_relative_to(folder)
        if is_near and path.drive == folder.drive:
            return Path(os.path.relpath(path, folder)).as_posix()
        return path.as_posix()


def children(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        names = [entry.name for _, entry in zip(range(_MOST_ENTRIES), entries, strict=False)]
    return [folder / name for name in sorted(names)]


def _is_skipped(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))
    return is_environment or folder.name in _SKIPPED
