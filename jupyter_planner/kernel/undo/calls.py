"""Guess from a call which of a library's objects it may change."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...source.syntax import last_name, text_of, words

_READING_FUNCTIONS = words(
    "print display repr str format len type id hash bool int float dir help isinstance hasattr "
    "list tuple set dict sorted enumerate zip"
)
_READING_METHODS = words(
    "show save savefig write_html write_image summary describe info head tail keys values items "
    "tables collect query predict predict_proba score copy export tell hexdigest digest qsize "
    "sum mean median min max std var count size debug warning error exception critical"
)
_READING_PREFIXES = ("get_", "is_", "has_", "iter_", "list_", "to_", "_repr_")
_QUERY = re.compile(r"\s*(select|show|describe|explain)\b[^;]*;?\s*", re.IGNORECASE)


def handed_over(call: ast.Call) -> list[ast.expr]:
    """The parts of a call whose objects it may change: what is called, and the arguments."""
    function, name = call.func, last_name(call.func)
    if isinstance(function, ast.Name) and name in _READING_FUNCTIONS:
        return []
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    reads = name in _READING_METHODS or name.startswith(_READING_PREFIXES) or _is_query(call)
    return arguments if reads and isinstance(function, ast.Attribute) else [function, *arguments]


def owners(node: ast.AST) -> Iterator[str]:
    """The variables that the value of an expression may be a part of."""
    match node:
        case ast.Name(name):
            yield name
        case ast.Attribute(value) | ast.Subscript(value):
            yield from owners(value)
        case ast.Call() if _gives_new_object(node):
            pass
        case ast.Compare() | ast.JoinedStr():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from owners(child)


def _gives_new_object(call: ast.Call) -> bool:
    return last_name(call.func).startswith("to_") or _is_query(call)


def _is_query(call: ast.Call) -> bool:
    if last_name(call.func) not in ("execute", "sql") or not call.args:
        return False
    return bool(_QUERY.fullmatch(text_of(call.args[0]) or ""))
