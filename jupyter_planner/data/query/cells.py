"""Turn one cell into plain data with its credentials masked, and that into text."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from ..credentials import MARK, is_credentials_label, is_secret_beside, redact
from ..kinds import is_a
from ..values import COLLECTIONS, MAPPINGS, is_missing, is_scalar

_DEEPEST = 30
_SECRET_NAME = re.compile(
    r"""(?: passw(?:or)?d | passphrase | (?:^|_)pwd | secret
      | (?:api|access|secret|private|auth|subscription)_?key
      | (?:api|access|auth|bearer|refresh|session|secret)_?token
    ) s? (?:_?(?:hash|value|plain|text|\d+))? $""",
    re.VERBOSE,
)


def names_credentials(label: str) -> bool:
    """Whether all that goes by this name is secret. A `token` may be a word, so it is not."""
    name = re.sub(r"[\W_]+", "_", label.lower()).strip("_")
    is_about_one = name.startswith(("has_", "is_", "n_", "num_"))
    return bool(_SECRET_NAME.search(name[-60:])) and not is_about_one


def plain(value: Any, name: str = "", masking: bool = True, depth: int = _DEEPEST) -> Any:
    """The value as JSON's types. No method of an object that we do not know is called."""
    if is_a(value, "numpy", "ndarray", "bool", "bool_", "number") and value.dtype.kind not in "mM":
        value = value.tolist()
    if is_scalar(value) and is_missing(value):
        return None
    if type(value) is bool:
        return value
    if masking and names_credentials(name):
        return MARK
    if depth and type(value) in MAPPINGS:
        return _plain_mapping(value, masking, depth - 1)
    if depth and type(value) in COLLECTIONS:
        items = [plain(item, name, masking, depth - 1) for item in value]
        is_pair = len(items) == 2 and type(items[0]) is str  # As Arrow gives the entry of a map.
        if masking and is_pair and type(items[1]) is str:
            items[1] = _masked_text(items[1], items[0])
        return items
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, bytes | bytearray):
        text = bytes(value).decode(errors="backslashreplace")
    elif isinstance(value, str):
        text = str.encode(value, errors="replace").decode()
    elif is_scalar(value):
        text = str(value)
    else:
        return f"<{type(value).__name__}>"
    return _masked_text(text, name) if masking else text


def as_text(value: Any) -> str | None:
    """A plain value as the cell of a text column."""
    if value is None or type(value) is str:
        return value
    return str(value) if type(value) is bool else as_json(value)


def as_json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False)


def _masked_text(text: str, name: str) -> str:
    if names_credentials(name) or is_secret_beside(name, text, certain=True):
        return MARK
    return redact(text)


def _plain_mapping(mapping: Any, masking: bool, depth: int) -> dict[str, Any]:
    entries = {}
    for key, item in mapping.items():
        name = str(plain(key, "", masking, 0))
        entries[name] = plain(item, name, masking, depth)
    # As in {"name": "password", "value": "..."}.
    labels = [item for item in entries.values() if type(item) is str and is_credentials_label(item)]
    for label in labels if masking else ():
        for name, item in entries.items():
            is_value = name.lower() in ("value", "val")
            if type(item) is str and item != label and is_secret_beside(label, item, is_value):
                entries[name] = MARK
    return entries
