"""The values of parameters: reading the `parameters` cell, and setting other values in it."""

from __future__ import annotations

import ast
import datetime
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from ..data.credentials import MARK, redact
from ..errors import PlannerError
from .syntax import lines_of, plain_tree, replaced, span

_SCALARS = (bool, int, float, str)
_MOST_ITEMS = 1000
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def is_literal(value: object) -> bool:
    """Whether a parameter can hold it: text, a finite number, a truth value, or a list of them."""
    items = value if type(value) is list and len(value) <= _MOST_ITEMS else [value]
    return all(
        type(item) in _SCALARS and (type(item) is not float or math.isfinite(item))
        for item in items
    )


def is_same(one: object, other: object) -> bool:
    """Whether two literals are equal, and of one type: `1 == 1.0 == True` does not count."""
    return is_literal(one) and is_literal(other) and repr(one) == repr(other)


def assignment(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
            return name, value
    return None


def parameter_lines(parameters: str) -> dict[str, str]:
    """Each parameter's statement. Other lines, and broken ones, are passed over."""
    return dict(_lines(parameters))


@lru_cache(16)
def _lines(parameters: str) -> dict[str, str]:
    pieces = [parameters] if plain_tree(parameters) else [s.strip() for s in lines_of(parameters)]
    return {
        assigned[0]: piece[slice(*span(piece, statement))]
        for piece in pieces
        for statement in getattr(plain_tree(piece), "body", ())
        if (assigned := assignment(statement))
    }


def parameter_values(parameters: str) -> dict[str, Any]:
    """The value of each parameter that is a literal. Only these can be set."""
    values = {}
    for name, line in parameter_lines(parameters).items():
        with suppress(ValueError, TypeError, SyntaxError):
            if is_literal(value := ast.literal_eval(line.partition("=")[2].strip())):
                values[name] = value
    return values


def statements_of(parameters: str) -> list[str]:
    """`name = value` for each parameter that can be set, however the cell lays it out."""
    return [f"{name} = {value!r}" for name, value in parameter_values(parameters).items()]


def differing(parameters: str, others: str) -> list[str]:
    """The parameters that both cells have, with different values."""
    one, two = parameter_values(parameters), parameter_values(others)
    return [name for name in one if name in two and not is_same(one[name], two[name])]


def with_values(parameters: str, values: Mapping[str, object]) -> str:
    """The `parameters` cell with these values. Its comments and its other lines stay."""
    now = parameter_values(parameters)
    for name, line in parameter_lines(parameters).items():
        tree = plain_tree(line)
        if name in values and not is_same(values[name], now.get(name)) and tree:
            assigned = assignment(tree.body[0])
            assert assigned
            new = replaced(line, [(*span(line, assigned[1]), repr(values[name]))])
            above, _, below = f"\n{parameters}".rpartition(f"\n{line}")
            parameters = f"{above}\n{new}{below}"[1:] if _ else parameters.replace(line, new)
    return parameters


def as_text(value: object) -> str:
    """What a person would type for it, which `checked` reads back."""
    return value if isinstance(value, str) else repr(value)


def from_pairs(pairs: list[str]) -> dict[str, str]:
    """Values that were given as `NAME=VALUE`."""
    for pair in pairs:
        if "=" not in pair:
            raise PlannerError(f"Give a parameter as NAME=VALUE. {redact(pair)!r} has no “=”.")
    return {pair.partition("=")[0].strip(): pair.partition("=")[2] for pair in pairs}


def checked(parameters: str, given: Mapping[str, object]) -> dict[str, Any]:
    """The given values, each as its parameter's type. Raises `PlannerError` if one is wrong."""
    now, values = parameter_values(parameters), {}
    known = ", ".join(f"{name} ({_kind(value)})" for name, value in now.items())
    choices = f"Its parameters are: {known}." if now else "It has none that can be set."
    for name, value in given.items():
        if name not in now:
            lower = {one.lower(): one for one in now}
            close = get_close_matches(str(name).lower(), lower, 1)
            advice = f" Did you mean {lower[close[0]]}?" if close else ""
            raise PlannerError(f"The plan has no parameter {name!r}.{advice} {choices}")
        if MARK in redact(str(value)):
            raise PlannerError(
                f"The value of {name} holds a credential, and parameters are saved in the plan's "
                "file. Have the code read it from an environment variable."
            )
        try:
            values[name] = _read(value, now[name])
        except (ValueError, KeyError, SyntaxError, OverflowError):
            problem = f"{name} takes {_kind(now[name])}, and {value!r:.80} is not that."
            raise PlannerError(f"{problem} {choices}") from None
    return values


def fits(value: object, like: object) -> bool:
    """Whether a value has a type that can replace the parameter's. All numbers are one type."""
    kinds = {type(value), type(like)}
    return is_literal(value) and (len(kinds) == 1 or kinds == {int, float})


def _kind(value: object) -> str:
    if not isinstance(value, list):
        return _KINDS[type(value)]
    kind = _item_type(value)
    return f"a list, each item {_KINDS[kind]}" if kind else "a list"


def _item_type(items: list[Any]) -> type | None:
    kinds = set(map(type, items))
    if kinds == {int, float}:
        return float
    return kinds.pop() if len(kinds) == 1 else None


def _read(value: Any, like: object) -> object:
    if not isinstance(like, list):
        return _scalar(value, type(like))
    items = _items(value) if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not len(items) <= _MOST_ITEMS:
        raise ValueError(value)
    kind = _item_type(like)
    read = [_scalar(item, kind) if kind else item for item in items]
    if not is_literal(read):
        raise ValueError(value)
    return like if read == like and kind is float else read


def _items(text: str) -> Any:
    """A list in Python or JSON, or items between commas."""
    if not text.lstrip().startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text.strip())
    with suppress(ValueError):
        return json.loads(text)
    if not text.rstrip().endswith("]"):
        raise ValueError(text)
    return _items(text.strip()[1:-1])  # A shell has taken the quotes.


def _scalar(value: Any, kind: type) -> object:
    if type(value).__module__ == "numpy":
        value = value.item()
    if isinstance(value, PurePath | datetime.date):
        value = str(value)
    if isinstance(value, str) and kind is not str:
        value = _TRUTH[value.strip().lower()] if kind is bool else kind(value)
    elif type(value) is int and kind is float:
        value = float(value)
    if type(value) is not kind or not is_literal(value):
        raise ValueError(value)
    return value
