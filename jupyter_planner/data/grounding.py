"""Find the numbers in an answer that no output supports."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal
from itertools import chain, repeat

from .number_words import SCALE_WORD, joined_scales, powers_of

_EXACT = Context(prec=500)
"""The thread's own context is the user's, who may have lowered its precision."""
_GAP = "[ \u00a0\u202f\u2009'’_]"
_NUMBER = re.compile(
    rf"""(?<![A-Za-z0-9_])(?<![0-9][.,])
    (?P<digits>[0-9]{{1,3}}(?:{_GAP}[0-9]{{3}})+(?![0-9])(?:[.,][0-9]+)?
              |[0-9]++(?:[.,][0-9]++)*+|\.[0-9]++)
    (?:(?:[eE]|\s?[×x*]\s?10\^)(?P<exponent>[-+−]?[0-9]{{1,3}})(?![0-9]))?
    (?P<unit>{SCALE_WORD})?""",
    re.VERBOSE,
)
_PLAIN = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3}(?![0-9]))?")
_NOT_CLAIMS = re.compile(
    r"""^[ \t>#*-]*+\(?\d{1,2}[.)](?=[\s*])
    | \b(?:steps?|figures?|fig\.|tables?|cells?|options?)\ \d{1,2}\b(?![.,]\d)
        (?:(?:,\ |\ and\ |\ to\ |[-–])\d{1,2}\b(?![.,]?\d|%))*
    | \b\d+(?:st|nd|rd|th)\b | \b[23]D\b | \b9[059]\ ?%\ (?:CI|confidence)
    | https?://\S+ | (?<![\w./-])[\w./-]+\.(?:csv|tsv|xlsx?|parquet|jsonl?|png|svg|pdf|ipynb|py)\b
    | \b[a-z]\w*+(?:[-.]\d++)++(?![%.,]\d) | \b\d+_[a-z]\w*""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE | re.ASCII,
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_THRESHOLD = re.compile(r"\b(?:p|p-value|alpha|α)\W{0,3}(?:[<>≤≥]|below|above|less than)\W{0,3}$")
_LEAD = 3
"""How many characters before a number can hold its sign: ` -$`."""
_SIGN = re.compile(r"""(?:^|[\s(\[{=:,|*_`'"≈~<>$€£])([-−+])[$€£]?\Z""")
_STATED = re.compile(r"(?:[=:\[|≈]|\b(?:is|are|was|were|of))[\s*`$€£]*\Z")
_DIRECTION = re.compile(
    r"""\b(?:negativ|minus|inverse|absolute|magnitude|differ|gap|deficit|short|los[st]|drop|fall
    |fell|de(?:cr|cl)|reduc|remov|shr[iau]nk|down|below|under|less|fewer|\w+er\ than|lower)""",
    re.VERBOSE | re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?;]\s|\n")


def ungrounded_numbers(answer: str, sources: Sequence[str]) -> list[str]:
    """The answer's numbers, as written, that no source holds in any usual spelling."""
    known = sorted({value for source in sources for value in _source_values(source)})
    text, as_written = joined_scales(_NOT_CLAIMS.sub(" # ", _with_carets(answer)))
    missing = []
    for match in _NUMBER.finditer(text):
        before = text[max(0, match.start() - 20) : match.start()]
        if _THRESHOLD.search(before) and re.fullmatch(r"0?[.,]0*[15]", match["digits"]):
            continue  # `p < 0.05` names a convention, not a result.
        signs = _claimed_signs(match)
        if not any(_is_grounded(match, s, known) or _is_quoted(match, s, sources) for s in signs):
            missing.append(("-" if signs == (-1,) else "") + as_written.get(match[0], match[0]))
    return list(dict.fromkeys(missing))


def _with_carets(text: str) -> str:
    return re.sub("(?<=10)[⁻⁰¹²³⁴-⁹]+", lambda m: "^" + m[0].translate(_SUPERSCRIPTS), text)


def _lead(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - _LEAD) : match.start()]


def _claimed_signs(match: re.Match[str]) -> tuple[int, ...]:
    """Prose may put the sign in words, as "fell by 2" reports a −2. "It is 2" does not."""
    if written := _SIGN.search(_lead(match)):
        return (1,) if written[1] == "+" else (-1,)
    text, start, end = match.string, match.start(), match.end()
    before = _SENTENCE_END.split(text[max(0, start - 200) : start])[-1]
    after = _SENTENCE_END.split(text[end : end + 200])[0]
    is_plain = _STATED.search(before) and not _DIRECTION.search(f"{before} {after}")
    return (1,) if is_plain else (1, -1)


def _is_grounded(match: re.Match[str], sign: int, known: list[Decimal]) -> bool:
    readings = list(_readings(match))
    if any(_is_near(value.copy_sign(sign), slack, known) for value, slack in readings):
        return True
    # `1,2,3`, `344 152` and `39.1,18.7` may be lists, and `1.2.2024` a date.
    digits = match["digits"]
    is_date = digits.count(".") > 1 and "," not in digits
    parts = re.split(r"\." if is_date else "[ ,]", digits)
    is_list = len(parts) > 2 or " " in digits or not readings
    return is_list and all(
        _PLAIN.fullmatch(part) and _is_near(Decimal(part).copy_sign(each), Decimal(0), known)
        for part, each in zip(parts, chain([sign], repeat(1)), strict=False)
    )


def _is_quoted(match: re.Match[str], sign: int, sources: Sequence[str]) -> bool:
    """What is copied from an output needs no reading, as with a version or a row of a file."""
    holders = (source for source in sources if match[0] in source)
    found = chain.from_iterable(map(_NUMBER.finditer, holders))
    return any(other[0] == match[0] and sign in _shown_signs(other) for other in found)


def _is_near(value: Decimal, slack: Decimal, known: list[Decimal]) -> bool:
    index = bisect_left(known, _EXACT.subtract(value, slack))
    return index < len(known) and known[index] <= _EXACT.add(value, slack)


def _readings(match: re.Match[str]) -> Iterator[tuple[Decimal, Decimal]]:
    """Each value that the number may stand for, with how far rounding may have moved it."""
    exponent = int((match["exponent"] or "0").replace("−", "-"))
    powers = {exponent, *(exponent + power for power in powers_of(match["unit"] or ""))}
    for spelling in _spellings(match["digits"]):
        whole, _, fraction = spelling.partition(".")
        place = -len(fraction)
        if not fraction and len(whole) > 2:  # 3,700 may be 3,733 rounded, but 4,000 is too rough.
            place = min(len(whole) - len(whole.rstrip("0")), len(whole) - 2)
        for power in powers:
            yield (
                Decimal(spelling).scaleb(power, _EXACT),
                Decimal("0.5").scaleb(place + power, _EXACT),
            )


def _spellings(digits: str) -> Iterator[str]:
    """The number in Python's notation, read with a decimal point and with a decimal comma."""
    digits = re.sub(_GAP, "", digits)
    for group, point in (",.", ".,"):
        whole, _, fraction = digits.partition(point)
        grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
        if re.fullmatch(rf"\d*|{grouped}", whole) and re.fullmatch(r"\d*", fraction):
            yield f"{whole.replace(group, '')}.{fraction}"


def _source_values(source: str) -> Iterator[Decimal]:
    plain = {(match[0], _shown_signs(match)) for match in _PLAIN.finditer(source)}
    for number, signs in plain:
        if len(number) < 400:
            yield from map(Decimal(number).copy_sign, signs)
    for match in _NUMBER.finditer(joined_scales(_with_carets(source))[0]):
        digits = match["digits"]
        if len(digits) > 400:
            continue
        if digits.count(".") > 1:
            yield from (Decimal(part) for part in re.findall(r"\d+", digits))
        # An output's `3.733` is never three thousand.
        if match["unit"] or match["exponent"] or not _PLAIN.fullmatch(digits):
            for value, _ in _readings(match):
                yield from map(value.copy_sign, _shown_signs(match))


def _shown_signs(match: re.Match[str]) -> tuple[int, ...]:
    """A dash that may be a hyphen, as in `2024-03`, leaves the sign open."""
    lead = _lead(match)
    if not lead.rstrip("$€£").endswith(("-", "−")):
        return (1,)
    return (-1,) if _SIGN.search(lead) else (1, -1)
