"""Reading, copying and restoring files, folders and links."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .target import ABSENT, Target, Unavailable, Version

FOLDER = Version("folder")
_MOST_HASHED = 64 << 20
"""A larger file is known by its size and time, so that it need not be read."""


class Files:
    def __init__(self) -> None:
        self._put_back: list[str] = []

    def version(self, target: Target) -> Version:
        with _explained():
            return _version(target.place)

    def copy(self, target: Target, to: Path) -> Version:
        with _explained():
            shutil.copy2(target.place, to, follow_symlinks=False)
            return _version(target.place)

    def suffix(self, target: Target) -> str:
        return ""

    def put_back(self, copies: Mapping[Target, Path | None]) -> list[str]:
        with _explained():
            for target, copy in copies.items():
                _put_back(Path(target.place), copy)
                self._put_back.append(target.place)
        return []

    def take_put_back(self) -> list[str]:
        """The paths that have been put back since this was last called."""
        paths, self._put_back = self._put_back, []
        return paths

    def make_folder(self, target: Target) -> None:
        with _explained():
            if _version(target.place) not in (ABSENT, FOLDER):
                os.unlink(target.place)
            os.makedirs(target.place, exist_ok=True)


def file_target(path: str | Path, follow_link: bool = True) -> Target:
    """The target for a path. Opening a link writes to its target, but removing it does not."""
    folder, name = os.path.split(os.path.abspath(path))
    place = os.path.realpath(path) if follow_link else os.path.join(os.path.realpath(folder), name)
    return Target("file", place)


def size_of(path: str) -> int:
    try:
        status = os.lstat(path)
    except OSError:
        return 0
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def _version(path: str) -> Version:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    if stat.S_ISLNK(status.st_mode):
        return Version("link-" + hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest()[:16])
    if not stat.S_ISREG(status.st_mode):
        raise Unavailable("it is not an ordinary file")
    if status.st_size > _MOST_HASHED:
        return Version(f"{status.st_size}-{status.st_mtime_ns}", status.st_size)
    with open(path, "rb") as file:
        return Version(hashlib.file_digest(file, "sha256").hexdigest()[:16], status.st_size)


def _put_back(path: Path, copy: Path | None) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.is_dir():
        shutil.rmtree(path / "__pycache__", ignore_errors=True)
        path.rmdir()  # It refuses if anything else has been put there.
    elif copy is None or copy.is_symlink():
        path.unlink(missing_ok=True)
    if copy is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if copy.is_symlink():
        path.symlink_to(os.readlink(copy))
        return
    # In place and never empty, so that open files, memory maps and hard links go on working.
    with copy.open("rb") as source, path.open("r+b" if path.exists() else "wb") as file:
        shutil.copyfileobj(source, file)
        file.truncate()
    try:
        shutil.copystat(copy, path)
    except PermissionError:  # Only its owner may set a file's times.
        return


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable((error.strerror or str(error)).lower()) from error
