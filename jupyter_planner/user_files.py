"""The user's private folder, outside every project, and the append-only files in it."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any


def user_folder() -> Path:
    from jupyter_core.paths import jupyter_data_dir

    return Path(jupyter_data_dir(), "jupyter_planner")


def file_name(plan_id: str) -> str:
    """A name for a file about this plan, which no id can turn into a path or a device."""
    is_plain = plan_id.isascii() and plan_id.isalnum() and len(plan_id) <= 32
    return "plan-" + (plan_id if is_plain else hashlib.sha256(ascii(plan_id).encode()).hexdigest())


def make_folder(path: Path) -> None:
    """Make a folder within the user's, which only they can read. Raises OSError."""
    for folder in (user_folder(), path):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    ignore = user_folder() / ".gitignore"  # Some people keep their home folder in git.
    if not ignore.exists():
        ignore.touch(0o600)
        ignore.write_text("*\n")


def append_line(path: Path, line: bytes, *, durable: bool = False) -> None:
    """Append a line to a private file. Safe across processes. Raises `OSError`."""
    if is_new := not path.exists():
        make_folder(path.parent)
    with open(path, "a+b", opener=partial(os.open, mode=0o600)) as file:
        end = file.seek(0, os.SEEK_END)
        file.seek(max(0, end - 1))
        is_torn = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * is_torn + line + b"\n")
        if durable:
            file.flush()
            os.fsync(file.fileno())
    if durable and is_new:
        sync_folder(path.parent)


def read_records(path: Path) -> list[Any]:
    records = []
    with suppress(OSError), path.open("rb") as file:
        for line in file:
            with suppress(ValueError, RecursionError):  # A kill can tear the last line.
                records.append(json.loads(line))
    return records


def sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
