"""Replace each credential with the mark, in text or in nested lists and dicts."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from .cells import in_tables
from .known import known_values
from .mark import MARK, SHORTEST, Secret
from .names import is_assigned_secret
from .shapes import recognised

_BINARY_TYPE = re.compile(r"image/(?!svg)|application/pdf|audio/|video/")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]*+")
_LONGEST_REMEMBERED = 2_000


def redact(text: str, *, keep_lines: bool = False, before: int | None = None) -> str:
    """The text with a mark in place of each credential.

    `keep_lines` leaves the line breaks of a private key, so that line numbers still hold.
    `before` leaves those that start from that position on, for text that is still growing.
    """
    pieces, position = [], 0
    for secret in find_secrets(text):
        if before is not None and secret.start >= before:
            break
        breaks = text.count("\n", secret.start, secret.end) if keep_lines else 0
        pieces += [text[position : secret.start], MARK, "\n" * breaks]
        position = secret.end
    return "".join([*pieces, text[position:]])


def redact_json(value: Any) -> Any:
    """A copy of nested lists and dicts with every string redacted, but for base64 images."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {redact_json(key): _redact_entry(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_json(item) for item in value]
    if isinstance(value, tuple):
        return tuple(redact_json(item) for item in value)
    return value


def _redact_entry(key: object, item: Any) -> Any:
    if isinstance(key, str) and isinstance(item, str):
        if _BINARY_TYPE.match(key) and _BASE64.fullmatch(item):
            return item
        if is_assigned_secret(key, item):
            return MARK
    return redact_json(item)


def find_secrets(text: str) -> list[Secret]:
    """The credentials in the text, in order and without overlaps."""
    if len(text) < SHORTEST:
        return []
    search = _by_looks_remembered if len(text) <= _LONGEST_REMEMBERED else _by_looks
    found = [*known_values(text), *search(text)]
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda s: (s.start, -s.end, not s.variable)):
        if not merged or secret.start >= merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = Secret(merged[-1].start, secret.end)
    return merged


def _by_looks(text: str) -> tuple[Secret, ...]:
    """The credentials that can be recognised from the text alone, without the environment."""
    return (*recognised(text), *in_tables(text))


_by_looks_remembered = lru_cache(4096)(_by_looks)
"""Each save of a plan searches the same short texts again."""
