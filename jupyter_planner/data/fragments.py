"""Find a known secret in text where a display has escaped, wrapped or shortened it."""

from __future__ import annotations

import functools
import html.entities
import re
from collections.abc import Iterator

Span = tuple[int, int]

ELLIPSIS = r"(?: ?\[\.\.\.\]|\.\.\.|…)"
LINE_BREAK = r"""[ \t│┆|'"\\]{0,200}+(?:\r?\n|<br ?/?>)[ \t│┆|'"]{0,200}+"""
"""With the quotes of `pprint` or the borders of a table around it."""
TELLING = 10
"""Characters of a secret that do not turn up by chance."""

_ELLIPSIS = re.compile(ELLIPSIS)
_LINE_BREAK = re.compile(LINE_BREAK)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9_+/=-]{16,}")
_TURN = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_START = 4
_BLOCK = TELLING // 2
"""Any telling piece of a key holds one whole block of this size."""


def turns(text: str) -> int:
    """How often the text goes from lower case to upper, or between letters and digits."""
    return len(_TURN.findall(text))


def is_random(text: str) -> bool:
    """Whether it looks generated, and not like words."""
    return turns(text) >= max(3, len(text) // 5)


class KnownSecret:
    def __init__(self, value: str) -> None:
        self._value = value
        self._start = re.compile("".join(_spellings(c).pattern for c in value[:_START]))
        self._blocks = [
            (position, value[position : position + _BLOCK])
            for key in _KEY_MATERIAL.finditer(value)
            if is_random(key[0])
            for position in range(key.start(), key.end() - _BLOCK + 1, _BLOCK)
        ]

    def find(self, text: str) -> Iterator[Span]:
        yield from self._from_its_start(text)
        yield from self._pieces_of_keys(text)

    def _from_its_start(self, text: str) -> Iterator[Span]:
        """Find the whole secret, or its start before an ellipsis. A start alone may be a word."""
        enough = min(TELLING, max(6, len(self._value) // 2))
        for start in self._start.finditer(text):
            end, matched = self._follow(text, start.start(), 0)
            if matched == len(self._value):
                yield start.start(), end
            elif matched >= enough and _ELLIPSIS.match(text, end):
                yield start.start(), self._past_the_cut(text, end)

    def _pieces_of_keys(self, text: str) -> Iterator[Span]:
        """Any long piece of the parts that are random."""
        covered: set[int] = set()
        for position, block in self._blocks:
            found = text.find(block)
            while found >= 0:
                if found not in covered and (span := self._piece_at(text, found, position)):
                    covered.update(range(*span))
                    yield span
                found = text.find(block, found + 1)

    def _piece_at(self, text: str, start: int, first: int) -> Span | None:
        end, last = self._follow(text, start, first)
        while start and first and text[start - 1] == self._value[first - 1]:
            start, first = start - 1, first - 1
        piece = self._value[first:last]
        # A maker's prefix, such as `sk-ant-api03-`, is no secret.
        if len(piece) < TELLING or turns(piece) < (2 if first == 0 else 1):
            return None
        return start, self._past_the_cut(text, end)

    def _follow(self, text: str, place: int, position: int) -> tuple[int, int]:
        """Follow the match between text and secret, and return where it ends in each."""
        while position < len(self._value):
            spellings = _spellings(self._value[position])
            match = spellings.match(text, place)
            if not match and (gap := _LINE_BREAK.match(text, place)):
                # What looks like the line's opening quote may be the secret's own.
                places = range(gap.end(), gap.start(), -1)
                match = next(filter(None, (spellings.match(text, one) for one in places)), None)
            if not match:
                break
            place, position = match.end(), position + 1
        return place, position

    def _past_the_cut(self, text: str, end: int) -> int:
        """Extend a match past an ellipsis, after which `reprlib` shows the value's end."""
        if not (cut := _ELLIPSIS.match(text, end)):
            return end
        tails = (self._value[-size:] for size in range(min(len(self._value), 200), 0, -1))
        return cut.end() + next((len(t) for t in tails if text.startswith(t, cut.end())), 0)


@functools.cache
def _spellings(character: str) -> re.Pattern[str]:
    """A character as it is, or as Python, JSON, a URL or HTML escapes it, once or twice."""
    if character.isascii() and character.isalnum():
        return re.compile(character)
    code, utf8 = ord(character), character.encode(errors="replace")
    utf16 = character.encode("utf-16-be", errors="replace").hex(" ", 2).split()
    entity = html.entities.codepoint2name.get(code, "apos" if character == "'" else "")
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in utf8),
        "".join(rf"\\+x{byte:02x}" for byte in utf8),
        "".join(rf"\\+u{unit}" for unit in utf16),
        rf"\\+x{code:02x}",
        rf"&(?:amp;)?(?:#0*{code}|#x0*{code:x}{f'|{entity}' if entity else ''});",
    ]
    if character in "\n\r\t":
        escapes.append(rf"\\+{repr(character)[2]}")
    if character == " ":
        escapes += [r"\+", "&nbsp;"]
    plain = r"\\{1,4}" if character == "\\" else rf"\\{{0,3}}{re.escape(character)}"
    if character == " ":  # A line break takes its place.
        plain += f"|(?={LINE_BREAK})"
    return re.compile(f"(?:(?i:{'|'.join(escapes)})|{plain})")
