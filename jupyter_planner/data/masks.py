"""Restore hidden values in text that a model has edited, since it saw only their masks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from ..errors import PlannerError
from .credentials import MARK, redact
from .literals import masked_pieces
from .privacy import Privacy

Piece = tuple[str, str]
"""Some of the real text, and what is shown in its place."""

_MASKS = ('"..."', "# ...", "...")
_TOKEN = re.compile(r'"\.\.\."|# \.\.\.|\.\.\.|\w+|[\s\S]')
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def as_shown(text: str, privacy: Privacy) -> str:
    return "".join(shown for line in _lines(text, privacy) for _, shown in line)


def unmasked(real: str, edited: str, privacy: Privacy) -> str:
    """Put the real text back for each mask that is left in `edited`.

    `edited` is a new version of `as_shown(real)`. Raises `PlannerError` for a mask that stands for
    nothing in `real`.
    """
    if privacy == Privacy.SAMPLES and MARK not in edited and redact(real) == real:
        return edited
    old, new = _lines(real, privacy), _LINE.findall(edited)
    shown = ["".join(shown for _, shown in line) for line in old]
    text = []
    for kind, start, end, first, last in SequenceMatcher(None, shown, new, False).get_opcodes():
        if kind == "equal":
            text += [piece for line in old[start:end] for piece, _ in line]
        elif end - start == last - first:
            for line, changed in zip(old[start:end], new[first:last], strict=True):
                text += _by_tokens(line, changed, privacy)
        else:
            pieces = [piece for line in old[start:end] for piece in line]
            text += _by_tokens(pieces, "".join(new[first:last]), privacy)
    return "".join(text)


def _lines(text: str, privacy: Privacy) -> list[list[Piece]]:
    """The pieces of each line that is shown."""
    if privacy == Privacy.SAMPLES:
        pairs = zip(_LINE.findall(text), _redacted_lines(text), strict=True)
        return [[pair] for pair in pairs]
    lines: list[list[Piece]] = [[]]
    for real, shown in masked_pieces(text):
        for piece in [(s, s) for s in _LINE.findall(real)] if real == shown else [(real, shown)]:
            lines[-1].append((piece[0], redact(piece[1])))
            if piece[1].endswith("\n"):
                lines.append([])
    return [line for line in lines if line]


def _redacted_lines(text: str) -> list[str]:
    lines = _LINE.findall(redact(text, keep_lines=True))
    return lines + [""] * (len(_LINE.findall(text)) - len(lines))


def _by_tokens(pieces: list[Piece], edited: str, privacy: Privacy) -> Iterator[str]:
    if MARK in edited and not any(MARK in real for real, _ in pieces):
        raise PlannerError(
            f"{MARK} stands for a credential. Leave its line as it is, or have it read os.environ."
        )
    if privacy == Privacy.SAMPLES:
        yield edited
        return
    old, new = list(_tokens(pieces)), _TOKEN.findall(edited)
    matcher = SequenceMatcher(None, [shown for _, shown in old], new, False)
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind == "equal":
            yield from (real for real, _ in old[start:end])
        elif mask := next((token for token in new[first:last] if token in _MASKS), None):
            raise PlannerError(
                f"{mask} stands for a value that is hidden from you, and it is not clear which. "
                "Keep each where it was, change less at once, or write the real value."
            )
        else:
            yield from new[first:last]


def _tokens(pieces: list[Piece]) -> Iterator[Piece]:
    for real, shown in pieces:
        if real == shown:
            yield from ((token, token) for token in _TOKEN.findall(real))
        elif shown == " ...":  # The arguments of a magic.
            yield from [(real[:1], " "), (real[1:], "...")]
        else:
            yield real, shown
