"""Credentials that a table has under or beside a name such as `password`."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator

from ..labelled import Labelled, labelled_cells
from .mark import Secret
from .names import NAME_ENDINGS, is_assigned_secret, is_credentials_name

_LABEL_ENDINGS = [re.compile(rf'{ending}(?="?[\s<])') for ending in NAME_ENDINGS]
_NOT_IN_A_NAME = re.compile(r"[^\w.-]")
_NO_SECRET = re.compile(
    r"""-?\d{1,5} | -?\d*\.\d+(?:e[+-]?\d+)?%? | \d+\ non-null.* | [.…:─-]+
    | true|false|yes|no|none|null|nan|<na>|nat | [uif]\d{1,2}
    | (?:var)?char(?:\(\d+\))? | (?:str|string|large_string)(?:\[\w+\])? | cat""",
    re.VERBOSE | re.IGNORECASE,
)
"""What stands by such a name in a table of counts, types or missing values."""
_LIKE_A_PASSWORD = re.compile(r"(?=.*[A-Za-z])(?=.*[\d!@#$%^&*])[^\s(\[]{6,}")


def is_credentials_label(label: str) -> bool:
    """Whether a table's cell is a name such as `password`, which makes a value beside it secret."""
    name = label.strip('"').lower()
    is_name = name.endswith(NAME_ENDINGS) and re.fullmatch(r"[\w. -]{1,40}", name)
    return bool(is_name) and is_credentials_name(name)


def is_secret_beside(label: str, value: str, certain: bool) -> bool:
    """Whether the value under or beside a label is a credential.

    `certain` says that the label names this value. If it may not, the value has to look secret.
    """
    if not value or _NO_SECRET.fullmatch(value):
        return False
    if not certain and not _LIKE_A_PASSWORD.fullmatch(value):
        return False
    return is_assigned_secret(label, value)


def in_tables(text: str) -> Iterator[Secret]:
    """Values that a displayed table has under or beside a name such as `password`."""
    if _has_credentials_label(text.lower()):
        for found in labelled_cells(text, is_credentials_label):
            if _is_secret_cell(found):
                yield Secret(found.cell.start, found.cell.start + len(found.cell.text))


def _has_credentials_label(lower: str) -> bool:
    """A quick test for such a label, so that most text need not be parsed for tables."""
    ends = (match.end() for ending in _LABEL_ENDINGS for match in ending.finditer(lower))
    return any(
        is_credentials_name(_NOT_IN_A_NAME.split(lower[max(0, e - 40) : e])[-1]) for e in ends
    )


def _is_secret_cell(found: Labelled) -> bool:
    value = html.unescape(found.cell.text).strip('"').removesuffix("...").removesuffix("…")
    return is_secret_beside(found.label.strip('"'), value, found.certain)
