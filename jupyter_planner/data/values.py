"""Show values briefly, without ever calling the `repr` of an object that we do not know."""

from __future__ import annotations

import datetime
import decimal
import math
import pathlib
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from itertools import islice
from typing import Any

from .credentials import redact, redact_json
from .kinds import package_of
from .outputs import shorten

MAPPINGS = (dict, OrderedDict, defaultdict, Counter)
COLLECTIONS = (list, tuple, set, frozenset, deque)
_PRINTABLE = {
    *(type(None), bool, float, complex, range, decimal.Decimal, uuid.UUID),
    *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta),
}
_PANDAS_SCALARS = {"Timestamp", "Timedelta", "Period", "Interval", "NAType", "NaTType"}
_ITEMS = 5


def is_scalar(value: object) -> bool:
    cls = type(value)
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
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def show(value: Any, name: str = "", width: int = 40, depth: int = 2) -> str:
    """The value much as Python writes it. Its `name` may give it away as a credential."""
    cls = type(value)
    if is_scalar(value):
        if isinstance(value, str | pathlib.PurePath):
            # No credential that starts in the part shown reaches this far.
            text = str(value)[:20_000]
            (text,) = redact_json({name: text}).values()
            return repr(shorten(text, width))
        if cls is int and value.bit_length() > 256:
            return "<huge int>"
        return shorten(f"{value:.10g}" if isinstance(value, float) else str(value), width)
    if depth and cls in MAPPINGS:
        items = [
            f"{show(key, depth=0)}: {show(item, key if type(key) is str else '', 40, depth - 1)}"
            for key, item in islice(value.items(), _ITEMS)
        ]
        return "{" + ", ".join(items + ["..."] * (len(value) > _ITEMS)) + "}"
    if depth and cls in COLLECTIONS:
        items = [show(item, depth=depth - 1) for item in islice(value, _ITEMS)]
        opening, closing = "()" if cls is tuple else "{}" if cls in (set, frozenset) else "[]"
        return opening + ", ".join(items + ["..."] * (len(value) > _ITEMS)) + closing
    return f"<{cls.__name__}>"


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 12) -> str:
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def fit(items: Iterable[str], total: int, budget: int, noun: str, joint: str = ", ") -> str:
    """As many items as fit in that many bytes, then a word on the rest. Never takes more items."""
    kept: list[str] = []
    room = budget
    for item in map(redact, items):
        room -= size(item) + len(joint)
        is_last = len(kept) + 1 == total
        if room < (0 if is_last else len(f"... more {noun}")):
            break
        kept.append(item)
    return joint.join(kept + [f"... more {noun}"] * (len(kept) < total))
