"""Match a model's regular expression against lines, without ever hanging the kernel."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import warnings

from ..errors import PlannerError

_SECONDS = 5.0
# `re` holds the GIL and cannot be stopped from another thread, so it runs in a process of its own.
_PROGRAM = """
import itertools, json, re, sys
pattern, flags, lines, limit = json.load(sys.stdin)
search = re.compile(pattern, flags).search
print(list(itertools.islice((n for n, line in enumerate(lines) if search(line)), limit)))
"""


def matching_lines(pattern: str, lines: list[str], limit: int) -> list[int]:
    """The positions of the first lines that match. A pattern in lower case ignores case."""
    flags = re.IGNORECASE if pattern == pattern.lower() else re.NOFLAG
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        pattern = re.escape(pattern)  # `read_csv(` is meant as it is written.
    try:
        result = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _PROGRAM],
            input=json.dumps([pattern, flags, lines, limit]).encode(),
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except (subprocess.SubprocessError, OSError):
        raise PlannerError("The search did not finish. Use a simpler pattern.") from None
    return list(json.loads(result.stdout))
