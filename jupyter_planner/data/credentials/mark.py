"""A credential's position in a text, and the mark that replaces it."""

from __future__ import annotations

from dataclasses import dataclass

MARK = "[REDACTED]"
SHORTEST = 6
"""No credential has fewer characters."""


@dataclass(frozen=True)
class Secret:
    start: int
    end: int
    variable: str = ""
    """The environment variable whose whole value this is, if any."""
