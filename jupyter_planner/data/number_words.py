"""Words and signs that scale a number, as in `1.2 million`, `1,23 Mio.` and `123.5万`."""

from __future__ import annotations

import re
from decimal import Context, Decimal
from functools import cache

_WORDS = {
    -3: r"per\ ?mille|promille",
    -2: r"per\ ?cent(?:age\ points?|o)?|pp|pro[cz]ent\w*|pour\ ?cents?|por\ ?ci?ento|процент\w*",
    3: r"thousands?|tsd|tausend|duizend|mil|mila|mille|milliers?|tusen|tusind|tys|tysi[ąę]c\w*"
    r"|tis|tisíc\w*|bin|ribu|rb|nghìn|ngàn|тыс|тысяч\w*|тис|тисяч\w*|ألف|آلاف|हज़ार|हजार",
    5: r"lakhs?|lacs?|लाख",
    6: r"mill?i[oó]n\w*|millon(?:es)?|milh(?:ão|ões)|milj(?:oe|o)n\w*|milyon|mio|mill?|mln|mn|mi|mm"
    r"|juta|jt|triệu|млн|миллион\w*|мільйон\w*|مليون|ملايين",
    7: r"crores?|cr|करोड़",
    9: r"billions?|bn|bln|bi|mill?iard\w*|miljard\w*|milyar|miliar|bilh(?:ão|ões)|mrd|mia|mld|mds?"
    r"|mil\ (?:millones|milhões)|tỷ|tỉ|млрд|миллиард\w*|мільярд\w*|مليار|अरब",
    12: r"trill?i[oó]n\w*|trilh(?:ão|ões)|tn|trn|bill?i[oó]n(?:e[ns]|i|e)?|bill[oó]n(?:es)?|bio"
    r"|biljoen\w*|triliun|трлн|триллион\w*",
}
"""By power of ten. A word may have two: an English billion is 10⁹, and a German one 10¹²."""
_LETTERS = {"k": 3, "K": 3, "m": 6, "M": 6, "B": 9, "G": 9, "T": 12}
_SIGNS = {"%": -2, "％": -2, "‰": -3}
_CHARACTERS = {
    **dict.fromkeys("十십", 1),
    **dict.fromkeys("百백", 2),
    **dict.fromkeys("千천", 3),
    **dict.fromkeys("万萬만", 4),
    **dict.fromkeys("亿億억", 8),
    **dict.fromkeys("兆조", 12),
}
"""Chinese, Japanese and Korean. They multiply: 千万 is ten million."""
_CHARACTER = f"[{''.join(_CHARACTERS)}]"

SCALE_WORD = (
    rf"\s?(?:[{''.join(_SIGNS)}]|{_CHARACTER}{{1,3}}"
    rf"|(?=[^\W\d])(?i:mil\ (?:millones|milhões)|{'|'.join(_WORDS.values())})(?!\w)"
    rf"|[{''.join(_LETTERS)}](?![A-Za-z0-9]))"
)
"""A pattern for what may follow a number's digits."""

_PART = rf"([0-9][0-9,]{{0,5}}(?:\.[0-9]{{1,8}})?)({_CHARACTER}{{0,2}})"
_COMPOUND = re.compile(
    rf"(?<![0-9.,])(?:[0-9][0-9,]{{0,5}}{_CHARACTER}{{1,2}}\ ?){{1,6}}"
    rf"[0-9](?:,?[0-9]){{0,3}}(?:\.[0-9]{{1,8}})?(?![0-9]){_CHARACTER}{{0,2}}"
)
_EXACT = Context(prec=100)


@cache
def powers_of(scale: str) -> frozenset[int]:
    """The powers of ten that a match of `SCALE_WORD` may stand for."""
    word = scale.strip()
    if not word:
        return frozenset()
    if word in _LETTERS or word in _SIGNS:
        return frozenset({(_LETTERS | _SIGNS)[word]})
    if word[0] in _CHARACTERS:
        return frozenset({sum(map(_CHARACTERS.__getitem__, word))})
    return frozenset(p for p, words in _WORDS.items() if re.fullmatch(words, word, re.IGNORECASE))


def joined_scales(text: str) -> tuple[str, dict[str, str]]:
    """The text with each number in parts, such as `1億2345万`, written as one: `12345万`.

    Also returns how each of those was written before.
    """
    as_written = {}

    def join(match: re.Match[str]) -> str:
        joined = _joined(re.findall(_PART, match[0]))
        if joined is None:
            return match[0]
        as_written[joined] = match[0]
        return joined

    return _COMPOUND.sub(join, text), as_written


def _joined(parts: list[tuple[str, str]]) -> str | None:
    """Join the parts in the unit of the last, to keep its rounding. None for two numbers."""
    total = below_10_000 = Decimal(0)
    last_large = 99
    for digits, scale in parts:
        value, large = Decimal(digits.replace(",", "")), 0
        for power in map(_CHARACTERS.__getitem__, scale):
            if power < 4:
                value = value.scaleb(power, _EXACT)
            else:
                large += power
        below_10_000 = _EXACT.add(below_10_000, value)
        if large >= last_large:
            return None
        if large:  # It multiplies all since the one before: 2千3百万 is 2300万.
            total = _EXACT.add(total, below_10_000.scaleb(large, _EXACT))
            below_10_000, last_large = Decimal(0), large
    unit = parts[-1][1]
    in_unit = _EXACT.add(total, below_10_000).scaleb(-sum(powers_of(unit)), _EXACT)
    places = len(parts[-1][0].partition(".")[2])
    return f"{in_unit:.{places}f}{unit}"
