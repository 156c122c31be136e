"""Recognise what a cell holds, however it is spelled."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection
from datetime import date, datetime
from enum import StrEnum

PANDAS_MISSING = {
    *("", "NA", "N/A", "n/a", "NaN", "nan", "-nan", "-NaN", "NULL", "null", "None", "<NA>"),
    *("#N/A", "#NA"),
}
OTHER_MISSING = {
    *("-", "--", "–", "—", "?", ".", "..", "na", "n.a.", "N.A.", "Null", "none", "\\N"),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
}
"""These mean "missing" among numbers or dates, and pandas has to be told so."""

UNIT = " ?[%$€£¥₹] ?|[ \u00a0][A-Za-z°µ][A-Za-z/²³]{0,3}$"
DECORATIONS = {
    UNIT: "",
    "[−–]": "-",
    r"^\((.+)\)$": r"-\1",
    r"^(.+)-$": r"-\1",
    "[ \u00a0\u202f'’]": "",
}
"""Replacements that, in this order, leave a number with only its point and commas."""

_EXPONENT = r"(?:[eE][-+]?\d+)?"
WITH_POINT = re.compile(
    rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:,\d{{2,3}})*,\d{{3}}|\d+)(?:\.\d*)?{_EXPONENT}|\.\d+{_EXPONENT}"
    r"|(?i:inf|infinity))",
    re.ASCII,
)
WITH_COMMA = re.compile(
    rf"[-+]?(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+|\d+)(?:,\d+)?{_EXPONENT}|-?,\d+", re.ASCII
)
_DATE = re.compile(
    r"(?:\d{1,4}([-/.])\d{1,2}\1\d{2,4}|\d{4}([-/.])\d{1,2}\2\d|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d{2,4}"
    r"|[A-Za-z]{3,9} \d{1,2}, \d{4})(?:[ T]\d{1,2}:\d\d.{0,20})?"
)
_DAY_FORMATS = [
    *(f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in ("%Y", "%y")),
    *(f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%Y", "%y")),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%b %d, %Y", "%B %d, %Y"),
]
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


class CellKind(StrEnum):
    """The type of value that a cell, or a whole column, holds."""

    EMPTY = "empty"
    NUMBER = "number"
    DATE = "date"
    BOOLEAN = "boolean"
    TEXT = "text"


def is_blank(cell: object) -> bool:
    return isinstance(cell, str) and not cell.strip()


def kind_of(cell: object) -> CellKind:
    if not isinstance(cell, str):
        if isinstance(cell, float) and math.isnan(cell):
            return CellKind.EMPTY
        if isinstance(cell, int | float):
            return CellKind.BOOLEAN if isinstance(cell, bool) else CellKind.NUMBER
        return CellKind.DATE if isinstance(cell, date) else CellKind.TEXT
    text = cell.strip()
    if text in PANDAS_MISSING or text in OTHER_MISSING:
        return CellKind.EMPTY
    if len(text) > 50:
        return CellKind.TEXT
    if WITH_POINT.fullmatch(text):
        return CellKind.NUMBER
    if text.lower() in ("true", "false"):
        return CellKind.BOOLEAN
    if _DATE.fullmatch(text):
        return CellKind.DATE
    if text[0].isalpha() or re.search(r"\d\s(?!\d{3}(?!\d))\d|\d{4}\s\d|\d ?[%$€£¥₹] ?\d", text):
        return CellKind.TEXT
    bare = undecorated(text)[0]
    is_number = WITH_POINT.fullmatch(bare) or WITH_COMMA.fullmatch(bare)
    return CellKind.NUMBER if is_number else CellKind.TEXT


def undecorated(text: str) -> tuple[str, set[str]]:
    """The bare number, and which of the `DECORATIONS` it had."""
    used = set()
    if not re.fullmatch(r"-?[\d.,]+", text):
        for pattern, replacement in DECORATIONS.items():
            text, count = re.subn(pattern, replacement, text)
            used |= {pattern} if count else set()
    return text, used


def date_formats(texts: Collection[str]) -> list[str]:
    """The formats that read every one of the texts. Two mean that day and month could swap."""
    if _reads_all(texts, datetime.fromisoformat):
        return ["ISO8601"]
    formats = (day + time for day in _DAY_FORMATS for time in _TIME_FORMATS)
    found = [form for form in formats if _reads_all(texts, datetime.strptime, form)]
    return found[:1] if any("%b" in form for form in found) else found


def _reads_all(texts: Collection[str], parse: Callable[..., datetime], *form: str) -> bool:
    try:
        return all(parse(text, *form) for text in texts)
    except ValueError:
        return False
