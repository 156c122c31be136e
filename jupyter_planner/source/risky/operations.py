"""What operators and the standard text and path functions make of partly known values."""

from __future__ import annotations

import ast
import os
import posixpath
import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from ..syntax import words
from .values import GAP, MAX_ITEMS, SCRATCH, UNKNOWN, Call, Value, canonical, constant, either

_STRING_METHODS = words("replace strip lstrip rstrip lower upper title removeprefix removesuffix")
_PATH_MAKERS = words("Path PurePath PosixPath WindowsPath")
_SAME_PATH = words("resolve absolute expanduser abspath realpath normpath fspath as_posix")


def derived(value: Value) -> Value:
    return Value(database=value.database, distributed=value.distributed, reduced=value.reduced)


def item_of(owner: Value, index: Value) -> Value:
    if owner.entries and index.text in owner.entries:
        return owner.entries[index.text]
    if owner.items and isinstance(index.number, int) and index.number < len(owner.items):
        return owner.items[index.number]
    if parts := owner.items or tuple((owner.entries or {}).values()):
        return reduce(either, parts).blurred()
    if owner.origin == "sys.modules" and index.known:
        return Value(canonical(index.text))
    if owner.origin.endswith(".__dict__") or owner.origin == "__builtins__":
        name = f"{owner.origin.removesuffix('.__dict__')}.{index.text}"
        return Value(canonical(name.replace("__builtins__", "builtins")))
    origin = owner.origin and owner.origin + "()"
    return owner.element or replace(derived(owner), origin=origin)


def combined(left: Value, operator: ast.operator, right: Value) -> Value:
    if left.number is not None or right.number is not None:
        if isinstance(operator, ast.Add) and left.number is not None and right.number is not None:
            return replace(
                constant(left.number + right.number), literal=left.literal and right.literal
            )
    elif isinstance(operator, ast.Div) and (left.is_path or right.text != GAP):
        return joined_path([left, right])
    elif isinstance(operator, ast.Add) and (left.text != GAP or right.text != GAP):
        return joined([left, right])
    if isinstance(operator, ast.Mod) and left.text != GAP and left.number is None:
        holes = r"%(?:\((\w+)\))?([\d.]*[a-z])"
        return filled(left, holes, right.items or [right], right.entries or {})
    whole = [side for side in (left, right) if side.distributed and not side.reduced]
    return Value(
        distributed=left.distributed or right.distributed,
        reduced=not whole and left.reduced | right.reduced,
    )


def joined(parts: Sequence[Value], separator: str = "") -> Value:
    return Value(
        text=re.sub(f"{GAP}+", GAP, separator.join(part.text for part in parts)),
        literal=all(part.literal for part in parts),
        carries_data=any(p.carries_data for p in parts) or not all(p.literal for p in parts[1:]),
    )


def joined_path(parts: Sequence[Value], is_path: bool = True) -> Value:
    absolute = [n for n, part in enumerate(parts) if re.match(r"/|[A-Za-z]:[/\\]", part.text)]
    path = joined(parts[max(absolute, default=0) :] or [constant(".")], "/")
    return replace(path, is_path=is_path)


def formatted(value: Value, spec: str) -> Value:
    if not spec:
        return value
    try:
        text = format(value.text if value.number is None else value.number, spec)
    except ValueError:
        return UNKNOWN
    return replace(value, text=text, number=None) if value.known else UNKNOWN


def filled(template: Value, holes: str, args: Sequence[Value], named: dict[str, Value]) -> Value:
    """The result of `format` or `%`, whose holes match a pattern with a name and a spec."""
    parts, remaining, position = [], iter(args), 0
    named = named | {str(n): argument for n, argument in enumerate(args)}
    for hole in re.finditer(holes, template.text):
        value = named.get(hole[1], UNKNOWN) if hole[1] else next(remaining, UNKNOWN)
        parts += [replace(template, text=template.text[position : hole.start()])]
        parts += [formatted(value, "" if hole[2] in (None, "s") else hole[2])]
        position = hole.end()
    return joined([*parts, replace(template, text=template.text[position:])])


def path_part(path: Value, name: str) -> Value | None:
    folder, file = posixpath.split(path.text.rstrip("/"))
    stem, suffix = posixpath.splitext(file)
    if name == "parent":
        return replace(path, text=GAP if path.text == GAP else folder or ".")
    part = {"name": file, "stem": stem, "suffix": suffix or (GAP if GAP in file else "")}.get(name)
    return None if part is None else Value(text=part, literal=path.literal)


def computed(call: Call, folder: Path | None) -> Value | None:
    """The result of a call that only builds a text, a path or a short sequence."""
    name, method, receiver, args = call.name, call.method, call.receiver, call.args
    first = args[0] if args else UNKNOWN
    if call.function.package == "tempfile" and "dir" not in call.keywords and "(" not in name:
        return None if method.startswith("gettemp") else Value(name + "()", SCRATCH)
    if call.function.package == "pathlib" and method in _PATH_MAKERS:
        return joined_path([UNKNOWN] if call.unpacked else args)
    if name == "os.getcwd" or (call.function.package == "pathlib" and method == "cwd"):
        return Value(text=folder.as_posix() if folder else GAP, is_path=method == "cwd")
    if call.function.package == "pathlib" and method == "home":
        return Value(text="~", is_path=True)
    if name == "os.path.join":
        return joined_path([UNKNOWN] if call.unpacked else args, is_path=False)
    if name == "str" or (call.function.package == "os" and method in _SAME_PATH):
        return Value(text=first.text, literal=first.literal, carries_data=first.carries_data)
    if name in ("textwrap.dedent", "os.path.basename", "os.path.dirname") and first.known:
        function = textwrap.dedent if method == "dedent" else getattr(os.path, method)
        return replace(first, text=function(first.text), is_path=False)
    if call.function.package == "sqlalchemy" and method == "text":
        return first
    if name in ("glob.glob", "glob.iglob"):
        return Value(element=Value(text=re.sub(r"[*?]+", GAP, first.text)))
    if receiver.is_path:
        return _path_method(receiver, method, args)
    if receiver.text != GAP and receiver.number is None:
        return _string_method(call)
    return _sequence(call)


def _path_method(path: Value, method: str, args: Sequence[Value]) -> Value | None:
    first = args[0] if args else UNKNOWN
    if method in _SAME_PATH:
        return path
    if method == "joinpath":
        return joined_path([path, *args])
    if method in ("glob", "rglob", "iterdir"):
        return Value(element=joined_path([path, Value(text=re.sub(r"[*?]+", GAP, first.text))]))
    if method in ("with_suffix", "with_name", "with_stem") and path.text != GAP:
        stem, suffix = posixpath.splitext(posixpath.basename(path.text))
        names = {"with_suffix": stem + first.text, "with_stem": first.text + suffix}
        text = posixpath.join(posixpath.dirname(path.text), names.get(method, first.text))
        return Value(text=text, is_path=True)
    return None


def _string_method(call: Call) -> Value | None:
    text, args = call.receiver, call.args
    if call.method == "format":
        return filled(text, r"\{(\w*)[^{}:]*(?::([^{}]*))?\}", args, call.keywords)
    if call.method == "join" and args and args[0].items is not None:
        return joined(args[0].items, text.text)
    if call.method == "encode":
        return text
    if call.method in _STRING_METHODS and text.known and not call.keywords:
        given = [a.text if a.number is None else a.number for a in args]
        try:
            result = getattr(text.text, call.method)(*given)
        except TypeError:
            return None
        return replace(joined([text, *args]), text=result)
    return None


def _sequence(call: Call) -> Value | None:
    name, args, entries = call.name, call.args, call.receiver.entries
    items = [argument.items for argument in args]
    if entries is not None and call.method in ("items", "keys", "values"):
        pairs = [(constant(key), value) for key, value in entries.items()]
        side = {"keys": 0, "values": 1}.get(call.method)
        return Value(items=tuple(Value(items=p) if side is None else p[side] for p in pairs))
    if name in ("list", "tuple", "sorted", "reversed", "set", "tqdm.tqdm") and len(args) == 1:
        return Value(items=items[0], element=args[0].element)
    bounds = [a.number for a in args if type(a.number) is int]
    if name == "range" and 0 < len(bounds) == len(args) < 3:
        numbers = range(*bounds)[: MAX_ITEMS + 1]
        return Value(items=tuple(map(constant, numbers))) if len(numbers) <= MAX_ITEMS else None
    if name == "enumerate" and items and items[0] is not None:
        start = (call.argument(1, "start") or constant(0)).number
        counted = enumerate(items[0], start) if isinstance(start, int) else ()
        return Value(items=tuple(Value(items=(constant(n), v)) for n, v in counted) or None)
    if name == "zip" and items and None not in items:
        rows = zip(*(item or () for item in items), strict=False)
        return Value(items=tuple(Value(items=row) for row in rows))
    return None
