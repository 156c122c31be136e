"""The shelf: undo's copies, kept outside the project for seven days, within a disk budget."""

from __future__ import annotations

import os
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

from ...user_files import make_folder, user_folder

DAYS = 7
BEFORE, REPLACED = "before", "replaced"
"""What a folder holds: things as they were before a write, or before they were put back."""


class Shelf:
    def __init__(self, budget: int = 4096 << 20) -> None:
        self.budget = budget
        """Bytes, for all projects together."""
        self._sizes: dict[Path, int] = {}

    @property
    def largest(self) -> int:
        """The bytes of the largest file or table that is copied."""
        return self.budget // 4

    def new_folder(self, holds: str) -> Path:
        """The path of a folder for one attempt's or one undo's copies. It is made on first use."""
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}-{holds}"
        return user_folder() / "copies" / name

    def make_room(self, keep: list[Path]) -> None:
        """Remove the folders that are too old, and then the oldest of those over the budget.

        What undo has replaced goes last, since it may be the only copy of someone's work.
        """
        expired = time.time() - DAYS * 86400
        folders = []
        for folder in (user_folder() / "copies").glob("*"):
            with suppress(OSError):
                folders.append((folder.name.endswith(REPLACED), folder.stat().st_mtime, folder))
        for folder in keep:
            self._sizes.pop(folder, None)
        total = sum(self._size(folder) for _, _, folder in folders)
        for _, modified, folder in sorted(folders):
            if folder not in keep and (modified < expired or total > self.budget):
                total -= self._sizes.pop(folder)
                shutil.rmtree(folder, ignore_errors=True)

    def renew(self, copy: str) -> None:
        """Start a copy's seven days again, because it is still needed."""
        for folder in Path(copy).parents:
            if folder.parent == user_folder() / "copies":
                with suppress(OSError):
                    os.utime(folder)

    def _size(self, folder: Path) -> int:
        if folder not in self._sizes:
            self._sizes[folder] = 0
            for parent, _, names in os.walk(folder):
                for name in names:
                    with suppress(OSError):
                        self._sizes[folder] += os.lstat(os.path.join(parent, name)).st_size
        return self._sizes[folder]


def free_path(folder: Path, name: str) -> Path:
    """A new path in one of the shelf's folders, for a file with this name. Raises OSError."""
    make_folder(folder)
    path = folder / name
    if os.path.lexists(path):
        path = folder / secrets.token_hex(4) / name
        path.parent.mkdir()
    return path


def kept_note(folder: Path) -> list[str]:
    """The sentence that says where replaced things are, if there are any."""
    if not folder.exists():
        return []
    return [f"Replaced files and tables are kept for {DAYS} days in {folder}"]
