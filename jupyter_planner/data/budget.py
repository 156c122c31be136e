"""How much a model is sent. Every size follows from its context window."""

from __future__ import annotations

import math
from dataclasses import dataclass

_SMALL_WINDOW, _SMALL_RESULT = 8_000, 4_000
_LARGE_WINDOW, _LARGE_RESULT = 200_000, 40_000
_GROWTH = math.log(_LARGE_RESULT / _SMALL_RESULT, _LARGE_WINDOW / _SMALL_WINDOW)

WHOLE = 1_000_000
"""The most bytes of one result that are kept, for the model to read a page at a time."""


@dataclass(frozen=True)
class Budget:
    """Sizes are in UTF-8 bytes, unless their name says otherwise."""

    window: int
    """In tokens."""

    @property
    def result(self) -> int:
        """One tool's result: 4 KB at 8,000 tokens, rising to 40 KB at 200,000."""
        window = min(self.window, _LARGE_WINDOW)
        return round(_SMALL_RESULT * math.pow(window / _SMALL_WINDOW, _GROWTH))

    @property
    def page(self) -> int:
        """What a tool may fill of a result. The rest is for our own lines around it."""
        return self.result * 7 // 8
