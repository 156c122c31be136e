"""Show values briefly, without ever calling the `repr` of an object that we do not know."""

from __future__ import annotations

import datetime
import decimal
import math
import pathlib
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from .credentials import MARK, redact, redact_json
from .kinds import package_of
from .outputs import shorten
from .secret_columns import names_credentials

MAPPINGS = (dict, OrderedDict, defaultdict, Counter)
COLLECTIONS = (list, tuple, set, frozenset, deque)
_PRINTABLE = {
    *(type(None), bool, float, complex, range, decimal.Decimal, uuid.UUID),
    *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta),
}
_PANDAS_SCALARS = {"Timestamp", "Timedelta", "Period", "Interval", "NAType", "NaTType"}
_ITEMS = 5
_BRIEF = 40
_LONGEST_CREDENTIAL = 20_000


def is_scalar(value: object) -> bool:
    return is_scalar_type(type(value))


def is_scalar_type(cls: type) -> bool:
    return (
        cls in _PRINTABLE
        or cls in (str, int)
        or (package_of(cls) == "pathlib" and issubclass(cls, pathlib.PurePath))
        or (package_of(cls) == "pandas" and cls.__name__ in _PANDAS_SCALARS)
        or (
            package_of(cls) == "numpy"
            and cls.__name__ not in ("void", "record", "bytes_")
            and any(base.__name__ == "generic" for base in cls.__mro__)
        )
    )


def is_missing(value: Any) -> bool:
    """Whether a scalar is None, NaN or one of pandas's marks for a missing value."""
    cls = type(value)
    if issubclass(cls, float):
        return math.isnan(value)
    if cls is str or cls is int:
        return False
    if cls is decimal.Decimal:
        return bool(value.is_nan())
    if cls.__module__ == "numpy" and is_scalar_type(cls):
        return bool(value != value)
    return value is None or cls.__name__ in ("NAType", "NaTType")


def show(value: Any, name: str = "", width: int = _BRIEF, depth: int = 2) -> str:
    """The value briefly, much as Python writes it. Its `name` may give it away as a credential."""
    return _Writer(width, _ITEMS, is_exact=False).write(value, name, depth)


def show_exactly(value: Any, name: str = "", width: int = _BRIEF) -> str:
    """As `show`, but a number has all its digits, and a cut says how much is missing."""
    return _Writer(width, max(width // 10, _ITEMS), is_exact=True).write(value, name, depth=2)


def value_width(budget: int, values: int) -> int:
    """How many characters each of so many values may take, in a text of that many bytes."""
    return max(_BRIEF, min(budget // (20 * max(values, 1)), budget // 2000))


@dataclass(frozen=True)
class _Writer:
    width: int
    """The most characters of one scalar."""
    items: int
    """The most items of one container."""
    is_exact: bool

    def write(self, value: Any, name: str, depth: int) -> str:
        cls = type(value)
        if is_scalar(value):
            return self._scalar(value, name)
        if depth and cls in MAPPINGS:
            entries = [
                f"{self.write(key, '', 1)}: {self.write(item, name_of(key), depth - 1)}"
                for key, item in islice(value.items(), self.items)
            ]
            return "{" + self._joined(entries, len(value)) + "}"
        if depth and cls in COLLECTIONS:
            entries = [self.write(item, name, depth - 1) for item in islice(value, self.items)]
            opening, closing = "()" if cls is tuple else "{}" if cls in (set, frozenset) else "[]"
            comma = "," if cls is tuple and len(value) == 1 else ""
            return opening + self._joined(entries, len(value)) + comma + closing
        return f"<{cls.__name__}>"

    def _joined(self, entries: list[str], total: int) -> str:
        if total > len(entries):
            entries = [*entries, f"... {total - len(entries)} more" if self.is_exact else "..."]
        return ", ".join(entries)

    def _scalar(self, value: Any, name: str) -> str:
        if isinstance(value, str | pathlib.PurePath):
            return self._text(str(value), name)
        is_flag = type(value).__name__ in ("bool", "bool_")
        if name and names_credentials(name) and not is_flag and not is_missing(value):
            return MARK
        if type(value) is int and value.bit_length() > 256:
            return "<huge int>"
        if isinstance(value, float):
            return repr(float(value)) if self.is_exact else f"{value:.10g}"
        return shorten(str(value), self.width)

    def _text(self, text: str, name: str) -> str:
        """Write text with its line breaks and tabs escaped, as Python does."""
        read = text[: self.width + _LONGEST_CREDENTIAL]
        (safe,) = redact_json({name: read}).values()
        if len(safe) <= self.width:
            return repr(safe)
        left_out = len(safe) - (self.width - 1) + len(text) - len(read)
        start = repr(safe[: self.width - 1] + "…")
        return f"{start} ({left_out} more characters)" if self.is_exact else start


def name_of(key: object) -> str:
    """The name by which a mapping's value goes, if its key is text."""
    return key if type(key) is str else ""


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 12) -> str:
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def fit(items: Iterable[str], total: int, budget: int, noun: str, joint: str = ", ") -> str:
    """As many items as fit in that many bytes, then how many are left. Never takes more items."""
    kept: list[str] = []
    room = budget
    for item in map(redact, items):
        room -= size(item) + len(joint)
        is_last = len(kept) + 1 == total
        if room < (0 if is_last else size(f"... {total} more {noun}")):
            break
        kept.append(item)
    if len(kept) < total:
        kept.append(f"... {total - len(kept)} more {noun}")
    return joint.join(kept)
