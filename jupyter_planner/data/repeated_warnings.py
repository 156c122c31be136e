"""Collapse repeated warnings in stderr into one each, with a count."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

_PYTHON_WARNING = re.compile(r"(?P<file>\S.{0,500}?):(?P<line>\d+): (?P<message>\w*Warning: .*)")
_SOURCE_LINE = re.compile(r"  \S")
_LONGEST_WARNING = 40
"""The most lines that one warning can have."""
_LOGGED_WARNING = re.compile(r"(?i)\bwarn(?:ing)?\b")
_VARYING = re.compile(r"\\N\{[^{}]*\}|\d+(?:\.\d+)?(?:e[-+]?\d+)?")
"""What may differ between near repeats: numbers, and the names of characters."""


@dataclass
class _Message:
    text: str
    """As it first came."""
    gist: str | None
    """What its repeats have in common. None for a line that only makes sense where it stands."""
    count: int = 1
    varies: bool = False

    def __str__(self) -> str:
        if self.count == 1:
            return self.text
        if self.varies:
            return f"{self.text}\n[and {self.count - 1:,} more like it]"
        return f"{self.text}\n[{self.count:,} times]"


def once_each(stderr: str) -> str:
    kept: list[_Message] = []
    seen: dict[str, _Message] = {}
    for message in _messages(stderr.split("\n")):
        if message.gist in seen:
            first = seen[message.gist]
            first.count += 1
            first.varies |= first.text != message.text
            continue
        kept.append(message)
        if message.gist:
            seen[message.gist] = message
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str, kept))).strip("\n")


def _messages(lines: list[str]) -> Iterator[_Message]:
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        if "Warning: " in line and (warning := _PYTHON_WARNING.fullmatch(line)):
            rest = _rest_of_warning(lines[position : position + _LONGEST_WARNING])
            position += len(rest)
            file = re.split(r"[\\/]", warning["file"])[-1]
            text = "\n".join([f"{file}:{warning['line']}: {warning['message']}", *rest])
            yield _Message(text, _VARYING.sub("#", "\n".join([warning["message"], *rest[:-1]])))
        elif _LOGGED_WARNING.search(line):
            yield _Message(line, _VARYING.sub("#", line))
        else:  # Other logs may be results, so only exact repeats count.
            yield _Message(line, line if line[:1].strip() else None)


def _rest_of_warning(following: list[str]) -> list[str]:
    """Python ends a warning with the line of source that caused it, if it has that line."""
    for count, line in enumerate(following, 1):
        if _PYTHON_WARNING.fullmatch(line):
            break
        if _SOURCE_LINE.match(line):
            return following[:count]
    return []
