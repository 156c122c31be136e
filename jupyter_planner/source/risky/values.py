"""What can be known of a value without running any code."""

from __future__ import annotations

import ast
import re
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from ..names import Function

GAP = "\ue000"
"""Stands in a text for a part that is not known."""
SCRATCH = "\ue001"
"""Stands in a path for a new temporary file or folder."""
MAX_ITEMS = 64

_ALIASES = {"posix": "os", "nt": "os", "_io": "io", "posixpath": "os.path", "ntpath": "os.path"}


@dataclass(frozen=True)
class Database:
    remote: bool = False
    place: str = ""
    """The host or the file: empty for memory, and with a gap where it is not known."""
    on_localhost: bool = False
    """It is a server, although not a remote one."""


@dataclass(frozen=True)
class Value:
    origin: str = ""
    """How it was reached from an import, for example `requests.Session().post`."""
    text: str = GAP
    number: int | float | None = None
    is_path: bool = False
    literal: bool = False
    """All of it is spelled out in the code."""
    carries_data: bool = False
    """A text with something other than literals after its first part."""
    items: tuple[Value, ...] | None = None
    entries: dict[str, Value] | None = None
    element: Value | None = None
    """What a loop over it gives, where the items are not known."""
    code: Function | ast.ClassDef | None = None
    """Its definition or, for an instance, its class's."""
    closure: dict[str, Value] | None = field(default=None, compare=False, repr=False)
    is_live: bool = field(default=False, compare=False, repr=False)
    """It describes an object in the kernel. It must not hold that, or it would keep it alive."""
    database: Database | None = None
    open_file: Value | None = None
    """For a file object, its path."""
    distributed: bool = False
    reduced: bool = False
    """It comes from an aggregate or a limit."""

    @property
    def known(self) -> bool:
        return GAP not in self.text

    @property
    def package(self) -> str:
        return re.split(r"[.(]", self.origin, maxsplit=1)[0]

    def blurred(self) -> Value:
        """What still holds once code that we cannot follow may have changed it."""
        return replace(self, text=GAP, number=None, literal=False, items=None, entries=None)


UNKNOWN = Value()


@dataclass(frozen=True)
class Call:
    function: Value
    method: str
    """The last part of the function's name."""
    receiver: Value = UNKNOWN
    args: Sequence[Value] = ()
    keywords: dict[str, Value] = field(default_factory=dict)
    unpacked: bool = False
    """It may have more arguments than these."""

    @property
    def name(self) -> str:
        return self.function.origin

    def argument(self, position: int | None, *names: str) -> Value | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.keywords[name] for name in names if name in self.keywords), None)


def constant(value: object) -> Value:
    if isinstance(value, int | float):
        return Value(text=str(value), number=value, literal=True)
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return Value("None" if value is None else "", text, literal=True)


def either(one: Value, other: Value) -> Value:
    """A value that may be one or the other. It keeps what could make either of them risky."""
    if one is other or one == other:
        return one
    ranked = sorted((one, other), key=_weight, reverse=True)
    return replace(ranked[0].blurred(), reduced=one.reduced and other.reduced)


def _weight(value: Value) -> tuple[object, ...]:
    database = value.database and (value.database.remote, bool(value.database.place))
    named = value.origin not in ("", "None") and "io." not in value.origin
    return database or (), value.distributed, value.code is not None, named, value.is_path


def of_object(thing: object, enrich: Callable[[Value, object], Value], depth: int = 0) -> Value:
    """Describe a live object. Only objects of the standard library's own types are touched.

    `enrich` adds what else is known of an object that is no text, number, path or container.
    """
    kind: Any = type(thing)
    if thing is None or any(kind is plain for plain in (str, int, float, bool)):
        too_long = kind is int and abs(thing) > 2**64  # type: ignore[arg-type]
        return UNKNOWN if too_long else replace(constant(thing), literal=False)
    live: Any = thing
    module = str(type.__dict__["__module__"].__get__(kind))
    if issubclass(kind, PurePath) and module.startswith("pathlib"):
        return Value(text=live.as_posix(), is_path=True)
    if (kind is list or kind is tuple) and len(live) <= MAX_ITEMS and depth < 2:
        return Value(items=tuple(of_object(item, enrich, depth + 1) for item in live))
    if kind is dict and len(live) <= MAX_ITEMS and depth < 2 and all(type(k) is str for k in live):
        return Value(entries={k: of_object(item, enrich, depth + 1) for k, item in live.items()})
    if issubclass(kind, types.ModuleType):
        origin = str(object.__getattribute__(live, "__dict__").get("__name__"))
    elif kind is types.FunctionType or kind is types.BuiltinFunctionType:
        origin = f"{live.__module__}.{live.__name__}"
    elif issubclass(kind, type):
        origin = ".".join(str(type.__dict__[k].__get__(live)) for k in ("__module__", "__name__"))
    else:
        origin = f"{module}.{type.__dict__['__name__'].__get__(kind)}()"
    return enrich(Value(canonical(origin), is_live=True), thing)


def canonical(origin: str) -> str:
    package, dot, rest = origin.partition(".")
    return (_ALIASES.get(package, package) + dot + rest).removeprefix("builtins.")


def shown(text: str, unknown: str = "something") -> str:
    """A target as one short line. An address loses its credentials and its query."""
    if text == GAP:
        return unknown
    text = re.sub(r"(://)[^/\s]*@", r"\1", " ".join(text.replace(GAP, "*").split()))
    text = re.sub(r"(://[^?\s]*)\?\S*", r"\1", text)
    # Whole words only: a secret that is cut in two would escape redaction.
    return text if len(text) <= 160 else text[:160].rpartition(" ")[0] + " …"
