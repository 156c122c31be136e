"""Files that code has left open: what it wrote may still be in a buffer."""

from __future__ import annotations

import gc
import io
import os
import sys
import traceback
from collections.abc import Collection, Iterable
from contextlib import suppress


def open_for_writing() -> set[str]:
    """The paths of the files that this process has open, and may write to."""
    import psutil

    with suppress(psutil.Error, OSError):
        files = psutil.Process().open_files()
        return {file.path for file in files if getattr(file, "mode", "w") != "r"}
    return set()


def appended_to(values: Iterable[object]) -> list[str]:
    """The paths of those of these values that are files opened for appending."""
    files = [value for value in values if issubclass(type(value), io.IOBase)]
    return [_path(file) for file in files if _path(file) and "a" in str(getattr(file, "mode", ""))]


def flush(paths: Collection[str]) -> None:
    """Have all that was written to these files reach them."""
    if not (paths and open_for_writing().intersection(paths)):
        return
    for value in gc.get_objects():
        if type(value) in (io.TextIOWrapper, io.BufferedWriter) and _path(value) in paths:
            with suppress(OSError, ValueError):
                value.flush()


def release_failed_code() -> None:
    """Close what only the last error's traceback keeps open, so that it writes no more."""
    traceback.clear_frames(getattr(sys, "last_traceback", None))
    gc.collect()


def _path(file: object) -> str:
    with suppress(AttributeError, ValueError, TypeError):  # It is closed, or has only a number.
        return "" if file.closed else os.path.realpath(file.name)  # type: ignore[attr-defined]
    return ""
