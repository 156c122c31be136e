"""Files that this process has open. What code wrote to them may still be in a buffer."""

from __future__ import annotations

import gc
import io
import os
import sys
import traceback
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path


def open_for_writing() -> set[str]:
    """The paths of the files that this process has open, and may write to."""
    import psutil

    with suppress(psutil.Error, OSError):
        files = psutil.Process().open_files()
        return {file.path for file in files if getattr(file, "mode", "w") != "r"}
    return set()


def is_open_here(path: str | Path) -> bool:
    """Whether any thread or library of this process has the file open. True if it cannot tell."""
    import psutil  # It takes a while to load, and few attempts need it.

    real = os.path.realpath(path)
    try:
        return any(file.path == real for file in psutil.Process().open_files())
    except psutil.Error:
        return True


def appended_to(values: Iterable[object]) -> list[str]:
    """The paths of those of these values that are files opened for appending."""
    files = [value for value in values if issubclass(type(value), io.IOBase)]
    return [_path(file) for file in files if _path(file) and "a" in str(getattr(file, "mode", ""))]


def flush(paths: Collection[str]) -> None:
    """Flush this process's buffers for these files."""
    if not (paths and open_for_writing().intersection(paths)):
        return
    for value in gc.get_objects():
        if type(value) in (io.TextIOWrapper, io.BufferedWriter) and _path(value) in paths:
            with suppress(OSError, ValueError):
                value.flush()


def release_failed_code(paths: Collection[str]) -> None:
    """Close those of these files that only the last traceback keeps open, so they write no more."""
    if paths and open_for_writing().intersection(paths):
        traceback.clear_frames(getattr(sys, "last_traceback", None))
        gc.collect()


def _path(file: object) -> str:
    with suppress(AttributeError, ValueError, TypeError):  # It is closed, or has only a number.
        return "" if file.closed else os.path.realpath(file.name)  # type: ignore[attr-defined]
    return ""
