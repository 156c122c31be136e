"""Find the columns or tables that the model has asked for, or say which there are."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches

from ..errors import PlannerError
from .frames import label
from .outputs import shorten
from .values import listed

_MOST_LISTED = 40


def chosen(kind: str, wanted: Sequence[str], labels: Sequence[object]) -> list[int]:
    """The positions of the wanted labels, or of all. `1` and `('a', 'b')` are asked for as text."""
    if not wanted:
        return list(range(len(labels)))
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(labels):
        for spelling in {str(name), label(name)}:
            positions.setdefault(spelling, []).append(position)
    for name in wanted:
        if name not in positions:
            raise PlannerError(unknown(kind, name, labels))
    return list(dict.fromkeys(position for name in wanted for position in positions[name]))


def unknown(kind: str, name: str, known: Sequence[object]) -> str:
    by_lower = {str(other).lower(): other for other in known}
    close = [by_lower[match] for match in get_close_matches(name.lower()[:100], by_lower, 3, 0.5)]
    problem = f"There is no {kind} {shorten(name, 80)!r}."
    if close:
        return f"{problem} Did you mean {' or '.join(map(label, close))}?"
    if not known:
        return f"{problem} There are none."
    return f"{problem} There are: {listed(map(label, known), _MOST_LISTED)}."
