"""Seed the source analyser's heap from the live variables, without calling the user's objects."""

from __future__ import annotations

import os
import sys
import types
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from ...data.kinds import PLOTTING, is_a, package_of
from ...source.history.libraries import SharedState, Trait
from ...source.history.sharing import SharingHeap
from ...source.history.things import Thing
from ...source.mutation import CHANGERS, KNOWN_LIBRARIES
from .classify import is_data, is_immutable, is_users

_SAMPLE = 8
"""How many of a container's items are looked at, to see whether it holds unknown objects."""
_BOUND = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)


def bind_live(heap: SharingHeap, names: Iterable[str], namespace: Mapping[str, Any]) -> None:
    """Give each of these variables a `Thing`. Names of the same object share one."""
    things: dict[int, Thing] = {}
    for name in names:
        if name in namespace:
            value = namespace[name]
            if id(value) not in things:
                origin = _origin(value)
                (things[id(value)],) = heap.import_of(origin) if origin else [_thing(value)]
            heap.globals[name] = {things[id(value)]}


def _origin(value: Any) -> str:
    """The full name of a module, of a known library's function or class, or of shared state."""
    cls = type(value)
    if issubclass(cls, types.ModuleType):
        return str(vars(value).get("__name__"))
    if value is os.environ:
        return SharedState.ENVIRONMENT
    if value is sys.path:
        return SharedState.IMPORT_PATH
    if is_a(value, "matplotlib", "RcParams"):
        return "matplotlib.rcParams"
    if is_a(value, "pandas", "CallableDynamicDoc"):  # `set_option` and its like, in pandas 2.
        return _origin(value.__func__)
    if _is_unknown(value) or not issubclass(cls, (types.FunctionType, type, *_BOUND)):
        return ""
    module = _module_of(value)
    return f"{'os' if module == os.name else module}.{_name_of(value).lstrip('_')}"


def _name_of(code: Any) -> str:
    return str(getattr(code, "__name__", ""))


def _module_of(value: Any) -> str:
    cls = type(value)
    if issubclass(cls, _BOUND) and not isinstance(value.__self__, types.ModuleType | None):
        return str(type(value.__self__).__module__)
    is_code = issubclass(cls, (types.FunctionType, types.BuiltinFunctionType, type))
    return str((value if is_code else cls).__module__)


def _is_unknown(value: Any, depth: int = 2) -> bool:
    """Whether calling it, its methods or its items may run code that changes the arguments."""
    cls = type(value)
    if cls in (list, tuple, dict):
        items = islice(value.values() if cls is dict else value, _SAMPLE if depth else 0)
        return any(_is_unknown(item, depth - 1) for item in items)
    module = _module_of(value)
    if issubclass(cls, _BOUND) and _name_of(value) in CHANGERS:
        return True
    # A wrapper may hold any function, and what `exec` makes claims to be built in.
    if callable(value) and (package_of(cls) == "functools" or is_a(value, "numpy", "vectorize")):
        return True
    if module == "builtins" and issubclass(cls, (types.FunctionType, type)):
        return value is not getattr(sys.modules["builtins"], _name_of(value), None)
    return module.partition(".")[0] not in KNOWN_LIBRARIES or is_users(cls)


def _thing(value: Any) -> Thing:
    """A `Thing` for an object. It holds itself, so that it stands for the contents too."""
    thing = Thing(trait=_trait(value), unknown=_is_unknown(value))
    thing.holds.add(thing)
    return thing


def _trait(value: Any) -> Trait | None:
    if callable(value):
        return Trait.CALLABLE
    if is_immutable(value):
        return Trait.IMMUTABLE
    if is_data(value) or (is_a(value, "numpy", "ndarray") and not value.dtype.hasobject):
        return Trait.TABLE
    return Trait.USED_UP if package_of(type(value)) in PLOTTING else None
