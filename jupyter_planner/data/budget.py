"""How much a model is sent. Every size follows from its context window."""

from __future__ import annotations

import math
from dataclasses import dataclass

_SMALL_WINDOW, _SMALL_RESULT = 8_000, 4_000
_LARGE_WINDOW, _LARGE_RESULT = 200_000, 40_000
_GROWTH = math.log(_LARGE_RESULT / _SMALL_RESULT, _LARGE_WINDOW / _SMALL_WINDOW)
_LEAST_RESULT = 600

WHOLE = 250_000
"""The most bytes of one result that are kept, for the model to read a page at a time."""


@dataclass(frozen=True)
class Budget:
    """The sizes of what a model is sent, in UTF-8 bytes unless they say otherwise."""

    result: int
    """One tool's result."""

    @classmethod
    def for_window(cls, tokens: int) -> Budget:
        """A result has 4 KB at 8,000 tokens, rising to 40 KB at 200,000."""
        growth = math.pow(min(tokens, _LARGE_WINDOW) / _SMALL_WINDOW, _GROWTH)
        return cls(round(_SMALL_RESULT * growth))

    def within(self, room: int) -> Budget:
        """This budget, scaled down if a result would not fit in `room`."""
        return Budget(max(min(self.result, room), _LEAST_RESULT))

    @property
    def page(self) -> int:
        """The size of one text in a result. The rest is left for our own lines around it."""
        return self.result * 7 // 8

    @property
    def variables(self) -> int:
        """The size of the overview of the live variables."""
        return self.result // 2

    @property
    def preview(self) -> int:
        """The size of a preview of a file that the goal names, or of the notebook's last cells."""
        return self.result * 3 // 8

    @property
    def excerpt(self) -> int:
        """The size of one cell, one error or one earlier answer."""
        return self.result // 3

    @property
    def rules(self) -> int:
        """The size of the project's standing instructions."""
        return self.result * 3 // 4

    @property
    def history(self) -> int:
        """The size of a plan's code and outputs so far."""
        return self.result * 3

    @property
    def images(self) -> int:
        """How many images one result may hold. A conversation keeps twice as many."""
        return min(max(self.result // 2_000, 1), 8)

    @property
    def image_pixels(self) -> int:
        """The longer side of an image."""
        return 768 if self.result < 10_000 else 1_280


LED = Budget(1_800)
"""The budget under the small-model guide. Such a model does better on a short request."""
