"""Turn one cell into plain data with its credentials masked, and that into text."""

from __future__ import annotations

import ast
import json
import math
import warnings
from contextlib import suppress
from typing import Any

from ..credentials import MARK, is_secret_beside, redact
from ..kinds import is_a
from ..secret_columns import is_key, is_secret_of, names_credentials
from ..values import COLLECTIONS, MAPPINGS, is_missing, is_scalar

_DEEPEST = 30
_LONGEST_PARSED = 100_000


def plain(value: Any, name: str = "", masking: bool = True, depth: int = _DEEPEST) -> Any:
    """The value as JSON's types. No method of an object that we do not know is called."""
    if type(value) is str and not masking and value.isascii():
        return value
    if is_a(value, "numpy", "ndarray", "bool", "bool_", "number") and value.dtype.kind not in "mM":
        value = value.tolist()
    if is_missing(value):
        return None
    if type(value) is bool:
        return value
    if masking and names_credentials(name):
        return MARK
    if depth and type(value) in MAPPINGS:
        return _plain_mapping(value, masking, depth - 1)
    if depth and (type(value) in COLLECTIONS or is_a(value, "numpy", "ndarray")):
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
    text = redact(text)
    record = _parsed(text)
    masked = plain(record)
    return text if masked == plain(record, masking=False) else json.dumps(masked)


def _parsed(text: str) -> Any:
    """The lists and records that a cell spells in JSON or in Python, or else None."""
    if not text.startswith(("{", "[")) or len(text) > _LONGEST_PARSED:
        return None
    for parse in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return parse(text)
    return None


def _plain_mapping(mapping: Any, masking: bool, depth: int) -> dict[str, Any]:
    entries = {}
    for key, item in mapping.items():
        name = str(plain(key, "", masking, 0))
        entries[name] = plain(item, name, masking, depth)
    # As in {"name": "password", "value": "..."}.
    labels = [item for item in entries.values() if type(item) is str and is_key(item)]
    for label in labels if masking else ():
        for name, item in entries.items():
            is_value = name.lower() in ("value", "val")
            if type(item) is str and item != label and is_secret_of(label, item, is_value):
                entries[name] = MARK
    return entries
