"""Find the numbers in an answer that no output supports."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from decimal import Context, Decimal

_EXACT = Context(prec=500)
"""The thread's own context is the user's, who may have lowered its precision."""
_GAP = "[ \u00a0\u202f\u2009'’_]"
_NUMBER = re.compile(
    rf"""(?<![A-Za-z0-9_])(?<![0-9][.,])
    (?P<digits>[0-9]{{1,3}}(?:{_GAP}[0-9]{{3}})+(?![0-9])(?:[.,][0-9]+)?
              |[0-9]++(?:[.,][0-9]++)*+|\.[0-9]++)
    (?:(?:[eE]|\s?[×x*]\s?10\^)(?P<exponent>[-+−]?[0-9]{{1,3}})(?![0-9]))?
    (?P<unit>\s?%|\s?(?:percent|per\ cent|pp|thousand|million|billion|trillion)|[kKMB]\b|bn\b)?""",
    re.VERBOSE,
)
_PLAIN = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3}(?![0-9]))?")
_POWERS = {
    **dict.fromkeys(("%", "percent", "per cent", "pp"), -2),
    **dict.fromkeys(("k", "K", "thousand"), 3),
    **dict.fromkeys(("M", "million"), 6),
    **dict.fromkeys(("B", "bn", "billion"), 9),
    "trillion": 12,
}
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


def ungrounded_numbers(answer: str, sources: Iterable[str]) -> list[str]:
    """The answer's numbers, as written, that no source holds in any usual spelling."""
    known = sorted({value for source in sources for value in _source_values(source)})
    text = _NOT_CLAIMS.sub(" # ", _with_carets(answer))
    missing = []
    for match in _NUMBER.finditer(text):
        before = text[max(0, match.start() - 20) : match.start()]
        if _THRESHOLD.search(before) and re.fullmatch(r"0?[.,]0*[15]", match["digits"]):
            continue  # `p < 0.05` names a convention, not a result.
        if not _is_grounded(match, known):
            missing.append(match[0])
    return list(dict.fromkeys(missing))


def _with_carets(text: str) -> str:
    return re.sub("(?<=10)[⁻⁰¹²³⁴-⁹]+", lambda m: "^" + m[0].translate(_SUPERSCRIPTS), text)


def _is_grounded(match: re.Match[str], known: list[Decimal]) -> bool:
    if any(_is_near(value, slack, known) for value, slack in _readings(match)):
        return True
    # `1,2,3` and `344 152` may be lists, and `1.2.2024` a date.
    parts = re.split(r"[ ,]" if match["digits"].count(".") < 2 else r"\.", match["digits"])
    is_list = len(parts) > 2 or " " in match["digits"]
    return is_list and all(
        _PLAIN.fullmatch(part) and _is_near(Decimal(part), Decimal(0), known) for part in parts
    )


def _is_near(value: Decimal, slack: Decimal, known: list[Decimal]) -> bool:
    index = bisect_left(known, _EXACT.subtract(value, slack))
    return index < len(known) and known[index] <= _EXACT.add(value, slack)


def _readings(match: re.Match[str]) -> Iterator[tuple[Decimal, Decimal]]:
    """Each value that the number may stand for, with how far rounding may have moved it."""
    exponent = int((match["exponent"] or "0").replace("−", "-"))
    unit = (match["unit"] or "").strip()
    for spelling in _spellings(match["digits"]):
        whole, _, fraction = spelling.partition(".")
        place = -len(fraction)
        if not fraction and len(whole) > 2:  # 3,700 may be 3,733 rounded, but 4,000 is too rough.
            place = min(len(whole) - len(whole.rstrip("0")), len(whole) - 2)
        for power in {exponent, exponent + _POWERS.get(unit, 0)}:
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
    """Signs are dropped throughout: "fell by 2" reports a −2."""
    yield from (Decimal(number) for number in set(_PLAIN.findall(source)) if len(number) < 400)
    for match in _NUMBER.finditer(_with_carets(source)):
        digits = match["digits"]
        if len(digits) > 400:
            continue
        if digits.count(".") > 1:
            yield from (Decimal(part) for part in re.findall(r"\d+", digits))
        # An output's `3.733` is never three thousand.
        if match["unit"] or match["exponent"] or not _PLAIN.fullmatch(digits):
            yield from (value for value, _ in _readings(match))
