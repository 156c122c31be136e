"""How long a server asks us to wait before the next try."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping

_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|milli|s|m|h)(?:ec|econd|second|in|inute|our)?s?(?![a-z])"
# Some say it only in the body: https://github.com/googleapis/python-genai/issues/2044
_STATED = re.compile(
    rf"(?:retrydelay\W+|(?:try again|retry) (?:in|after) |wait )((?:{_AMOUNT} ?)+)"
)


def wait_in_headers(headers: Mapping[str, str]) -> float | None:
    """The seconds in `Retry-After`, which may be a date, or in `Retry-After-Ms`."""
    from email.utils import parsedate_to_datetime

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    try:
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    except (KeyError, ValueError):
        return None


def wait_in_words(words: str) -> float | None:
    """The seconds in an error's lower-case text, such as "try again in 1m26.4s".

    Gemini states its wait twice, once rounded down, so the longest counts.
    """
    waits = [_seconds(stated[1]) for stated in _STATED.finditer(words)]
    return max(waits, default=None)


def _seconds(duration: str) -> float:
    return sum(float(count) * _SECONDS_IN[unit] for count, unit in re.findall(_AMOUNT, duration))
