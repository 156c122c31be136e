"""The difference between two texts, as it is shown."""

from __future__ import annotations

import difflib

from .syntax import lines_of


def unified(old: str, new: str, name: str = "") -> str:
    """A unified diff. Without a file's `name` it has no header, nor a note on the last line."""
    lines = list(difflib.unified_diff(lines_of(old), lines_of(new), f"a/{name}", f"b/{name}"))
    unended = "\n\\ No newline at end of file\n" if name else "\n"
    return "".join(s if s.endswith("\n") else s + unended for s in lines[0 if name else 2 :])


def without_line_numbers(old: str, new: str) -> str:
    """For a cell, or for a part of a file. `…` stands for the lines that are left out."""
    old, new = (text and text.removesuffix("\n") + "\n" for text in (old, new))
    lines = lines_of(unified(old, new))[1:]
    return "".join("…\n" if line.startswith("@@") else line for line in lines)
