"""A quick search for the few values that may hold a credential."""

from __future__ import annotations

import re

from ..fragments import TELLING, is_random
from .known import known_secrets
from .mark import SHORTEST
from .names import NAME_HINT
from .shapes import KEY_SHAPES


def hint_pattern() -> str:
    """A regular expression, for `re` or RE2, that is found in any text that holds a credential.

    It lets a database pick out, from millions of values, the few that `redact` has to read.
    """
    word_start = r"(?:^|[^A-Za-z0-9]|\\\w{1,5})"  # It may follow an escape, as in JSON.
    hints = [
        f"(?i:{NAME_HINT})",
        r"(?i:bearer |basic )",
        r"PRIVATE KEY",
        r"://[^\s:/]*:",
        r"gh[pousr]_",
        *(f"{word_start}{re.escape(prefix)}" for prefix in KEY_SHAPES if prefix != "gh"),
    ]
    for value in known_secrets():
        hints += _hints_of(value)
    return "|".join(hints)


def _hints_of(value: str) -> list[str]:
    """Patterns of which one is found wherever a known value is: whole, escaped, cut or in part."""
    start = value[:SHORTEST]
    # A display may escape any character but a letter or a digit.
    escaped = (c if c.isascii() and c.isalnum() else "(?s:.{1,16})" for c in start)
    has_letters = len(re.findall(r"[A-Za-z0-9]", start)) >= 3
    hints = ["".join(escaped) if has_letters else re.escape(start)]
    for key in re.findall(r"[A-Za-z0-9_+/=-]{16,}", value):
        if is_random(key):
            hints += map(re.escape, re.findall(rf".{{{TELLING // 2}}}", key))
    return hints
