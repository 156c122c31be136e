"""Find a project's root folder."""

from __future__ import annotations

import os
from pathlib import Path


def project_root(folder: Path, started_in: Path | None = None) -> Path:
    """The nearest folder at or above this one with `.git` or `pyproject.toml`, else this one.

    If the kernel `started_in` a folder above this one, such as an editor's workspace, the search
    starts there. It never reaches the user's home folder.
    """
    folder, home = folder.resolve(), Path(os.path.expanduser("~")).resolve()
    start = started_in.resolve() if started_in else folder
    if folder.is_relative_to(start) and not home.is_relative_to(start):
        folder = start
    for candidate in (folder, *folder.parents):
        if home.is_relative_to(candidate):
            break
        if any(os.path.exists(candidate / name) for name in (".git", "pyproject.toml")):
            return candidate
    return folder
