"""Comparing goals: the same, nearly the same, or the same but for a typo."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from functools import lru_cache

_SIMILAR_GOALS = 0.8
_SIMILAR_WORDS = 0.7
_COMPARED = 2000
"""How many characters of a goal are compared, since that takes quadratic time."""


def is_same(goal: str, other: str) -> bool:
    """Whether two goals are the same, ignoring line breaks and spacing."""
    return goal.split() == other.split()


@lru_cache(maxsize=4096)
def is_similar(goal: str, other: str) -> bool:
    first, second = (" ".join(text.casefold().split())[:_COMPARED] for text in (goal, other))
    return _is_close(first, second, _SIMILAR_GOALS)


def is_respelt(goal: str, other: str) -> bool:
    """Whether two goals seem to differ only in spelling: no new word, and no changed number."""
    words, others = (re.findall(r"\w+", text[:_COMPARED].casefold()) for text in (goal, other))
    edits = SequenceMatcher(None, words, others).get_opcodes()
    for kind, start, end, other_start, other_end in edits:
        old, new = "".join(words[start:end]), "".join(others[other_start:other_end])
        if kind == "equal":
            continue
        if re.search(r"\d", old + new):
            return False
        if sorted(old) != sorted(new) and not _is_close(old, new, _SIMILAR_WORDS):
            return False
    return True


def _is_close(text: str, other: str, least: float) -> bool:
    if text == other:
        return True
    matcher = SequenceMatcher(None, text, other)
    return matcher.quick_ratio() >= least and matcher.ratio() >= least
