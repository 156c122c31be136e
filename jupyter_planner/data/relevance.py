"""Order names so that those which the goal mentions come first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence


def named_first(names: Iterable[str], goal: str) -> list[str]:
    """Names in the goal, then names that share words with it, then the rest, each in order."""
    every = list(names)
    return [every[position] for position in positions_named_first(every, goal)]


def positions_named_first(names: Sequence[str], goal: str) -> list[int]:
    text = goal.casefold()
    words = {word.removesuffix("s") for word in re.findall(r"[^\W\d_]{3,}", text)}

    def rank(name: str) -> float:
        if mentions(text, name.casefold()):
            return -2
        parts = re.findall(r"[^\W\d_]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
        return -sum(part.removesuffix("s") in words for part in parts) / (len(parts) or 1)

    positions = list(range(len(names)))
    return sorted(positions, key=lambda position: rank(names[position])) if text else positions


def mentions(text: str, name: str) -> bool:
    # ASCII boundaries, because Chinese and Japanese put no spaces round a name.
    whole = rf"(?<!\w){re.escape(name)}(?!\w)" if name and name in text else ""
    return bool(whole and re.search(whole, text, re.ASCII))
