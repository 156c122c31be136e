"""Where a project begins."""

from __future__ import annotations

import os
from pathlib import Path


def project_root(folder: Path) -> Path:
    """The nearest folder at or above this one with `.git` or `pyproject.toml`, else this one."""
    folder, home = folder.resolve(), Path(os.path.expanduser("~")).resolve()
    for candidate in (folder, *folder.parents):
        if home.is_relative_to(candidate):
            break
        if any(os.path.exists(candidate / name) for name in (".git", "pyproject.toml")):
            return candidate
    return folder
