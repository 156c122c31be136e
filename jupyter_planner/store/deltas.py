"""Store a JSON value as its difference from an earlier one, which it mostly repeats."""

from __future__ import annotations

import json
from typing import Any


def make_delta(old: Any, new: Any) -> list[Any]:
    if isinstance(old, dict) and isinstance(new, dict):
        return ["keys", {key: make_delta(old.get(key), value) for key, value in new.items()}]
    if isinstance(old, list) and isinstance(new, list):
        start = _common_length(old, new)
        if all(map(_is_the_same, old[:start], new[:start])):
            return ["splice", start, new[start:], 0]
    if isinstance(old, str) and isinstance(new, str):
        start = _common_length(old, new)
        end = _common_length(old[start:][::-1], new[start:][::-1])
        if start + end > 16:
            return ["splice", start, new[start : len(new) - end], end]
    return ["new", new]


def apply_delta(old: Any, delta: list[Any]) -> Any:
    match delta:
        case ["keys", deltas]:
            return {key: apply_delta(old.get(key), inner) for key, inner in deltas.items()}
        case ["splice", start, middle, end]:
            return old[:start] + middle + old[len(old) - end :]
    return delta[1]


def _is_the_same(old: Any, new: Any) -> bool:
    """Compare two values as JSON, because `==` ignores key order and takes 1 for true."""
    return old is new or json.dumps(old) == json.dumps(new)


def _common_length(old: str | list[Any], new: str | list[Any]) -> int:
    low, high = 0, min(len(old), len(new))
    while low < high:  # Slices compare far faster than a loop over their items.
        middle = (low + high + 1) // 2
        if old[low:middle] == new[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low
