"""Convert dataclasses to plain JSON values and back, following their annotations.

A new field of `Plan`, `Step` or `Cell` is therefore saved, checked and signed with no change here.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from ..errors import PlannerError


def dump(record: Any, without: Collection[str] = ()) -> dict[str, Any]:
    """The fields that differ from their defaults. Those left out of `==` are never stored.

    For the records within a record, give this function to `json.dumps` as its `default`.
    """
    return {
        name: value
        for name, default in _defaults(record.__class__).items()
        if name not in without and (value := getattr(record, name)) != default
    }


def load_fields(kind: Any, stored: Any, where: str, skip: Collection[str] = ()) -> dict[str, Any]:
    """Checked values for those fields of `kind` that `stored` has. Other keys are ignored."""
    expect(stored, dict, where)
    return {
        name: _load(hint, stored[name], f"{where}.{name}")
        for name, hint in _hints(kind).items()
        if name in stored and name not in skip
    }


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A deep copy with every string changed, but for ids. Outputs are shared, not copied."""
    if isinstance(value, str):
        return value if isinstance(value, Enum) else change(value)
    if isinstance(value, list | tuple):
        return type(value)(map_text(item, change) for item in value)
    if isinstance(value, dict):
        return {change(key): map_text(item, change) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = _defaults(value.__class__).keys() - {"id", "outputs"}
        return dataclasses.replace(value, **{n: map_text(getattr(value, n), change) for n in names})
    return value


def expect(value: Any, kind: type, where: str) -> Any:
    if not isinstance(value, kind):
        names = {dict: "an object", list: "a list", str: "text", bool: "true or false"}
        raise damaged(f"{where} should be {names.get(kind, 'a number')}")
    return value


def damaged(problem: str) -> PlannerError:
    return PlannerError(f"The file is damaged: {problem}. Correct that, or restore a good copy.")


def _load(hint: Any, value: Any, where: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return value
    if origin is UnionType:
        if value is None and NoneType in arguments:
            return None
        return _load(arguments[0], value, where)
    if origin in (list, tuple):
        return origin(
            _load(arguments[0], item, f"{where}[]") for item in expect(value, list, where)
        )
    if origin is dict:
        items = expect(value, dict, where).items()
        return {key: _load(arguments[1], item, f"{where}[]") for key, item in items}
    if issubclass(hint, Enum):
        try:
            return hint(expect(value, str, where).lower())
        except ValueError:
            raise damaged(f"{where} should be one of {', '.join(m.value for m in hint)}") from None
    if hint in (str, bool, int, float):
        return value if hint is float and isinstance(value, int) else expect(value, hint, where)
    try:
        return hint(**load_fields(hint, value, where))
    except TypeError:
        raise damaged(f"{where} is incomplete") from None


@cache
def _hints(kind: Any) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(kind).items() if name in _defaults(kind)}


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    # An id has a factory but no default, and MISSING equals no value.
    return {
        field.name: field.default
        if field.default_factory is dataclasses.MISSING or field.name == "id"
        else field.default_factory()
        for field in dataclasses.fields(kind)
        if field.compare
    }
