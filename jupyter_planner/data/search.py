"""Match a model's regular expression against lines, without ever hanging the kernel."""

from __future__ import annotations

import math
import re
import time
from typing import NamedTuple

from ..errors import PlannerError

_SECONDS = 5.0
_MOST_REPEATS = 100_000
"""`regex` unrolls `a{1000}` as it compiles, which takes memory and has no timeout."""
_FUZZY_BRACE = re.compile(r"(?<!\\)\{(?=\d*<?=?[deis])")
"""To `regex`, the `{e}` of an f-string would ask for a fuzzy match."""
_TOO_HARD = "The search did not finish. Use a simpler pattern."


class Match(NamedTuple):
    line: int
    column: int


def matching_lines(pattern: str, lines: list[str]) -> list[Match]:
    """The first match in each line that has one. A pattern in lower case ignores case."""
    import regex  # Unlike `re`, it can time out, and lets other threads run meanwhile.

    if math.prod(map(int, re.findall(r"\{0*([1-9]\d{0,8})", pattern))) > _MOST_REPEATS:
        raise PlannerError(_TOO_HARD)
    flags = regex.IGNORECASE if pattern == pattern.lower() else 0
    try:
        compiled = regex.compile(_FUZZY_BRACE.sub(r"\\{", pattern), flags)
    except (regex.error, ValueError, RecursionError):
        compiled = regex.compile(regex.escape(pattern), flags)  # `read_csv(` is meant as written.
    deadline = time.monotonic() + _SECONDS

    matches = []
    try:
        for position, line in enumerate(lines):
            left = max(deadline - time.monotonic(), 0)  # A negative timeout would mean no limit.
            if found := compiled.search(line, timeout=left):
                matches.append(Match(position, found.start()))
    except (TimeoutError, MemoryError):
        raise PlannerError(_TOO_HARD) from None
    return matches
