"""Run a load line safely: it includes text from a file, and runs without the user's approval."""

from __future__ import annotations

import ast
import warnings
from typing import Any

_NAMES = {"pd", "source", "d", "c", "name", "str"}
_ATTRIBUTES = {
    *("read_csv", "read_excel", "read_json", "read_parquet", "to_datetime", "to_numeric"),
    *("assign", "dropna", "isin", "mask", "rename", "replace", "reset_index"),
    *("str", "normalize", "strip"),
}


def evaluate(line: str, pandas: Any, source: object = None) -> Any:
    """The table that the line gives, with `pandas` as `pd`.

    Raises `ValueError` if it does more than one read and our own conversions. So a fault in the
    quoting of a file's text cannot make code of that text.
    """
    tree = ast.parse(line, mode="eval")
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    attributes = [node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    reads = [attribute for attribute in attributes if attribute.startswith("read_")]
    if not (names <= _NAMES and set(attributes) <= _ATTRIBUTES and len(reads) == 1):
        raise ValueError("This is not a load line.")
    with warnings.catch_warnings(action="ignore"):
        return eval(compile(tree, "<load line>", "eval"), {"pd": pandas, "source": source})
