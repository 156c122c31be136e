"""How much of the user's data a model may see."""

from __future__ import annotations

from enum import StrEnum


class Privacy(StrEnum):
    SCHEMA = "schema"
    """Names and types only."""
    STATS = "stats"
    """Also the counts and numeric aggregates that we compute ourselves."""
    SAMPLES = "samples"
    """Also a few rows, outputs, error messages and the text of files."""

    def allows(self, needed: Privacy) -> bool:
        levels = list(Privacy)
        return levels.index(self) >= levels.index(needed)
