"""Telling whether this process has a file open, without opening it."""

from __future__ import annotations

import os
from pathlib import Path


def is_open_here(path: str | Path) -> bool:
    """Whether any thread or library of this process has the file open. True if it cannot tell."""
    import psutil  # It takes a while to load, and few attempts need it.

    real = os.path.realpath(path)
    try:
        return any(file.path == real for file in psutil.Process().open_files())
    except psutil.Error:
        return True
