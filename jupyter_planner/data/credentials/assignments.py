"""Credentials that are given to a name, in code, settings or a connection string."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .mark import SHORTEST, Secret
from .names import is_assigned_secret, is_placeholder

_ASSIGNED = re.compile(
    r"""(?:\\?["']\]?)?(?::\ ?str)?(?P<sign>[ \t]{0,20}+[=:][ \t]{0,20}+)
    (?:[rbu]?(?P<quote>\\?["'])(?P<quoted>[^\n]{1,4096}?)(?<!\\)(?P=quote)
    |\\?["'](?P<cut>[^\s"']{4,256}?)(?:\.\.\.|…)
    |(?P<bare>[^\s"'\\;&,()<>]{1,4096}+)(?P<after>.?))""",
    re.VERBOSE,
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"


def assignments(text: str, lower: str, ending: str) -> Iterator[Secret]:
    """Values given to a name with this ending, in code, settings or a connection string."""
    end = 0
    while (start := lower.find(ending, end)) >= 0:
        end = start + len(ending)
        if not (match := _ASSIGNED.match(text, end)):
            continue
        before = lower[max(0, start - 40) : end]
        lead = before.rstrip(_NAME_CHARACTERS)
        name = before[len(lead) :]
        group = next(group for group in ("quoted", "cut", "bare") if match[group])
        if group == "cut":
            is_secret = is_assigned_secret(name, match[group])
        elif group == "quoted":
            # In `input("Password: ")`, the quote closes a string and opens none.
            opens = not (lead.endswith(match["quote"]) and match.start("sign") == end)
            value = match[group]
            is_secret = opens and value[0] not in " ),]+" and is_assigned_secret(name, value)
        else:
            is_secret = _is_bare_secret(name, lead, match)
        if is_secret:
            yield Secret(*match.span(group))
        if is_secret or len(match[group]) > 256:  # Reading it again would be quadratic.
            end = match.end(group)


def _is_bare_secret(name: str, lead: str, match: re.Match[str]) -> bool:
    """Whether an unquoted value is a secret, and not Python as in `connect(password=pw)`."""
    value = match["bare"]
    if match["after"] == "(" or "[" in value or value[0] in "={" or is_placeholder(value):
        return False
    in_connection_string = re.search(r"[;?&]$|\b(?:host|user|dbname|port)=[^\s,]+ $", lead)
    if match["sign"] == "=" and in_connection_string:
        return name == "pwd" or is_assigned_secret(name, value)
    if name == "pwd" or re.fullmatch(r"[A-Za-z_][A-Za-z_.]*\d?[:}]?|[\d.]{1,5}", value):
        return False
    is_python = value.replace(".", "_").isidentifier() and (
        match["sign"].startswith(" ") or match["after"] in tuple(",)")
    )
    return not is_python and len(value) >= SHORTEST and is_assigned_secret(name, value)
