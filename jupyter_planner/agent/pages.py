"""Cutting what is too long for a model, and keeping the part that was cut for `read_output`."""

from __future__ import annotations

import threading

from ..data.budget import WHOLE
from ..data.outputs import clip
from ..data.privacy import Privacy
from ..data.values import size
from ..errors import PlannerError
from .parts import Part, Parts, render

_MOST_KEPT = 64
_MARK_BYTES = 110
"""Room for the line that stands for a cut, and for the tags around data."""


class Pages:
    """Cuts long texts and keeps the rest. It holds only redacted text that may be sent."""

    def __init__(self, privacy: Privacy) -> None:
        self._privacy = privacy
        self._kept: dict[str, str] = {}
        self._count = 0
        self._lock = threading.Lock()

    def fit(self, parts: Parts, budget: int) -> list[Part | str]:
        """The parts in about `budget` bytes. The longest are cut, each to the same length.

        A plain string is never cut.
        """
        texts = [p if isinstance(p, str) else clip(p.at(self._privacy), WHOLE) for p in parts]
        share = _share([size(text) for text in texts], budget)
        return [
            part if isinstance(part, str) else part.saying(self._cut(text, share))
            for part, text in zip(parts, texts, strict=True)
        ]

    def leave_out(self, parts: Parts) -> str:
        """A line that stands for all of these parts."""
        return self._mark(clip(render(parts, self._privacy), WHOLE))

    def read(self, name: str, offset: int, budget: int) -> tuple[Part, str]:
        """A page of what was cut, from this character on, and how to get the next."""
        with self._lock:
            text = self._kept.get(name.strip().strip("\"'"))
        if text is None:
            raise PlannerError("Nothing is kept under that id. Make the call that gave it again.")
        if not 0 <= offset < len(text):
            raise PlannerError(f"The offset has to be from 0 to {len(text) - 1}.")
        page = _start(text[offset:], budget - _MARK_BYTES)
        end = offset + len(page)
        more = f'[{len(text) - end:,} more characters: read_output(id="{name}", offset={end})]'
        return Part(page.removesuffix("\n"), data=True), more if end < len(text) else ""

    def _cut(self, text: str, budget: int) -> str:
        """The text's start and end, around a line that says how to get the rest."""
        budget = max(budget, 2 * _MARK_BYTES)
        if size(text) <= budget:
            return text
        room = budget - _MARK_BYTES
        head, tail = _start(text, room - room // 3), _end(text, room // 3)
        middle = text[len(head) : len(text) - len(tail)]
        return "\n".join([head.removesuffix("\n"), self._mark(middle), tail])

    def _mark(self, text: str) -> str:
        return f'[{len(text):,} characters are cut here: read_output(id="{self._keep(text)}")]'

    def _keep(self, text: str) -> str:
        with self._lock:
            if name := next((name for name, kept in self._kept.items() if kept == text), ""):
                return name
            self._count += 1
            self._kept[name := f"o{self._count}"] = text
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
            return name


def _share(sizes: list[int], budget: int) -> int:
    """The most that any one text may have, if the short ones are to stay whole."""
    left = len(sizes)
    for one in sorted(sizes):
        if one * left > budget:
            return budget // left
        budget, left = budget - one, left - 1
    return max(sizes, default=0)


def _start(text: str, budget: int) -> str:
    """The start of the text, cut at a line or word if possible, so that no number is split."""
    start = text.encode()[:budget].decode(errors="ignore")
    if start == text:
        return text
    ends = (start.rfind(gap) + 1 for gap in "\n ")
    return start[: next((end for end in ends if end > len(start) // 2), len(start))]


def _end(text: str, budget: int) -> str:
    end = text.encode()[-budget:].decode(errors="ignore")
    starts = (end.find(gap) + 1 for gap in "\n ")
    return end[next((start for start in starts if 0 < start < len(end) // 2), 0) :]
