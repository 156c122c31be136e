"""Whether a step that the model proposes is one that the user has removed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

_FILLERS = {"a", "an", "the", "all", "any", "of", "out"}
_SYNONYMS = {
    **dict.fromkeys(("remove", "delete", "discard", "exclude"), "drop"),
    **dict.fromkeys(("chart", "draw", "graph"), "plot"),
    **dict.fromkeys(("calculate", "find"), "compute"),
}
_ALIKE = 0.7


def repeated(title: str, removed: Sequence[str]) -> str:
    """Return the removed title that this one repeats, perhaps in other words, or ""."""
    words = set(_words(title))
    for other in removed:
        others = set(_words(other))
        if words == others or (len(others) > 1 and others < words):
            return other
    return ""


def resembled(title: str, removed: Sequence[str]) -> str:
    """Return a removed title that is similar enough for the user to compare the two, or ""."""
    for other in removed:
        new, old = (" ".join(sorted(_words(text))) for text in (title, other))
        if SequenceMatcher(None, new, old).ratio() >= _ALIKE:
            return other
    return ""


def _words(title: str) -> list[str]:
    words = [word for word in re.findall(r"\w+", title.casefold()) if word not in _FILLERS]
    return [_SYNONYMS.get(word, word).removesuffix("s") for word in words] or [title.casefold()]
