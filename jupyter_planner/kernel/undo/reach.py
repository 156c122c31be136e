"""Read from code which variables it can reach, and which of them it may change in place."""

from __future__ import annotations

import ast
import re
import types
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from ...source.mutation import ESCAPES
from ...source.names import modules_of
from ...source.syntax import last_name, parse, plain_tree, text_of, words

__all__ = ["ANYTHING", "ESCAPES", "Access", "Reach", "names_in", "reach"]

ANYTHING = words("globals locals vars eval exec user_ns __main__ _getframe")
"""Code that uses one of these can reach variables that it does not name."""
_RUNS_ANYTHING = words("run store macro rerun reset reset_selective xdel")
_RUNS_TEXT = words("run_line_magic run_cell_magic run_cell ex ev")


class Access(IntEnum):
    READ = 0
    WRITE = 1
    RAW = 2
    """Writes that may get round copy-on-write."""


@dataclass
class Reach:
    names: dict[str, Access] = field(default_factory=dict)
    handled: set[str] = field(default_factory=set)
    """The variables in which it may change a library's object, by a method or as an argument."""
    everything: bool = False
    bases: bool = False
    """It goes from a view to the whole array."""
    packages: set[str] = field(default_factory=set)
    """The top-level packages whose settings or module state it may change."""
    process: bool = False
    """It may change `os.environ`, `sys.path` or the working folder."""


def reach(code: str, namespace: Mapping[str, Any]) -> Reach:
    """What the code can reach. Code that cannot be parsed is taken to reach everything."""
    tree = parse(code)
    if tree.body or ((plain := plain_tree(code)) and not plain.body):
        with suppress(Exception):  # Code that is nested too deeply, or a hostile metaclass.
            found = Reach()
            for node in ast.walk(tree):
                _note_names(node, found)
            _note_changes(tree, namespace, found)
            return found
    return Reach(everything=True)


def names_in(code: types.CodeType) -> set[str]:
    """The global names and attributes in a function, and in the functions inside it."""
    inner = (names_in(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return set(code.co_names).union(*inner)


def _note_changes(tree: ast.Module, namespace: Mapping[str, Any], found: Reach) -> None:
    # A first request does without the heap.
    from ...source.history.libraries import PROCESS
    from ...source.history.sharing import SharingHeap
    from .live import bind_live

    heap = SharingHeap()
    bind_live(heap, found.names, namespace)
    live = {name: set(things) for name, things in heap.globals.items()}
    in_magics = [name for name, access in found.names.items() if access is Access.RAW]
    effects = heap.run(tree.body)
    heap.write_raw(in_magics)
    written, raw, handled = heap.written(), heap.written_raw(), heap.handled()
    for name, things in live.items():
        if things & raw:
            found.names[name] = Access.RAW
        elif things & written:
            found.names[name] = Access.WRITE
        if things & handled:
            found.handled.add(name)
    found.packages = effects.packages
    found.process = not effects.advances.isdisjoint(PROCESS)


def _note_names(node: ast.AST, found: Reach) -> None:
    match node:
        case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)):
            found.names.setdefault(name, Access.READ)
            found.everything |= name in ANYTHING and name != "vars"
        case ast.Attribute(attr=name):
            found.bases |= name == "base"
            found.everything |= name in ("user_ns", "f_globals", "__globals__")
        case ast.Import() | ast.ImportFrom():
            found.everything |= "__main__" in modules_of(node)
        case ast.Call():
            _note_names_in_text(node, found)


def _note_names_in_text(call: ast.Call, found: Reach) -> None:
    name = last_name(call.func)
    texts = [text for argument in call.args if (text := text_of(argument)) is not None]
    if name in ("vars", "dir"):
        found.everything |= not (call.args or call.keywords)
    elif name in ("query", "eval"):  # pandas reads `@name` from the caller's variables.
        for variable in re.findall(r"@(\w+)", " ".join(texts)):
            found.names.setdefault(variable, Access.READ)
    elif name in _RUNS_TEXT:
        found.everything |= len(texts) < len(call.args) or not _RUNS_ANYTHING.isdisjoint(texts[:1])
        for text in texts:  # Options and code are mixed here, so take every word.
            for word in re.findall(r"[^\W\d]\w*", text):
                found.names[word] = Access.RAW
                found.everything |= word in ANYTHING
                found.everything |= word in _RUNS_ANYTHING and f"%{word}" in text
