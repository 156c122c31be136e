"""Tell from a table's labels which of its cells hold credentials."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .credentials import is_credentials_label, is_secret_beside

_SECRET_NAME = re.compile(
    r"""(?: passw(?:or)?d | passphrase | (?:^|_)pwd | secret
      | (?:api|access|secret|private|auth|subscription)_?key
      | (?:api|access|auth|bearer|refresh|session|secret)_?token
    ) s? (?:_?(?:hash|value|plain|text|\d+))? $""",
    re.VERBOSE,
)
_KEY_COLUMN = re.compile(r"(?i)(?:.*[_ ])?(?:key|name|setting|param\w*|var\w*|option|field|0)")
_VALUE_COLUMN = re.compile(r"(?i)(?:.*[_ ])?(?:values?|val|setting)")
LONGEST_KEY = 60


def names_credentials(label: str) -> bool:
    """Whether every value under this label is secret. Not so for `token`, which may be a word."""
    name = re.sub(r"[\W_]+", "_", label.lower()).strip("_")
    is_about_one = name.startswith(("has_", "is_", "n_", "num_"))
    return bool(_SECRET_NAME.search(name[-LONGEST_KEY:])) and not is_about_one


# In a table of names and values, the row `password | hunter2` holds a credential. The cell
# `password` is called its key here.


def is_key(cell: str) -> bool:
    if len(cell) > LONGEST_KEY:
        return False
    is_short = len(cell.split()) <= 3
    return is_credentials_label(cell.strip()) or (is_short and names_credentials(cell))


def names_values(labels: Sequence[str], keys: int, values: int, index_levels: int) -> bool:
    """Whether the cells of one column name those of another, and do not merely share their rows.

    `keys` and `values` are positions among the labels, of which the first few are the index's.
    """
    if values < index_levels:
        return False
    if keys < index_levels or _VALUE_COLUMN.fullmatch(labels[values]):
        return True
    is_next = values == keys + 1
    return is_next and (len(labels) == 2 or bool(_KEY_COLUMN.fullmatch(labels[keys])))


def is_secret_of(key: str, cell: str, is_named: bool) -> bool:
    """Whether a cell in a key's row is secret. Unless the key names it, it must look so."""
    if names_credentials(key):
        return bool(cell) if is_named else is_secret_beside("password", cell, certain=False)
    return is_secret_beside(key.strip(), cell, certain=is_named)
