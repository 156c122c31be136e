"""Read from code which variables it can reach, and which of them it may change in place."""

from __future__ import annotations

import ast
import builtins
import re
import types
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from ...source.mutation import ADDERS, ARGUMENT_CHANGERS, CHANGERS, KNOWN_LIBRARIES, reachable
from ...source.names import modules_of
from ...source.syntax import imported, last_name, plain_tree, text_of
from . import calls

ANYTHING = frozenset(
    {"globals", "locals", "vars", "eval", "exec", "user_ns", "__main__", "_getframe"}
)
"""Code that uses one of these can reach variables that it does not name."""
ESCAPES = frozenset(
    {"array", "values", "to_numpy", "asarray", "__array__", "_values", "_mgr", "base", "codes"}
)
"""Ways to the memory of a table or a view, which copy-on-write does not guard."""
_RUNS_ANYTHING = frozenset({"run", "store", "macro", "rerun", "reset", "reset_selective", "xdel"})
_WRITING_KEYWORD = re.compile(r"out|output|in_?place|copy|copy_[xX]|overwrite_\w+")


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


def reach(code: str, namespace: Mapping[str, Any]) -> Reach:
    """Code that cannot be read may reach anything: its pieces may still run one by one."""
    with suppress(RecursionError):
        if tree := plain_tree(code):
            return _Reader(namespace).read(tree)
    return Reach(everything=True)


def names_in(code: types.CodeType) -> set[str]:
    """The global names and attributes in a function, and in the functions inside it."""
    inner = (names_in(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return set(code.co_names).union(*inner)


class _Write(NamedTuple):
    node: ast.AST
    deep: bool = True
    """Things inside it may be written to as well."""
    raw: bool = False


class _Reader:
    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self.namespace = namespace
        self.found = Reach()
        self.writes: list[_Write] = []
        self.exposed: list[_Write] = []
        """What is given to code of which we do not know that it only reads."""
        self.handled: list[ast.AST] = []
        self.aliases: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self.contents: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self.imports: dict[str, str] = {}
        self.defined: set[str] = set()

    def read(self, tree: ast.AST) -> Reach:
        nodes = list(ast.walk(tree))
        for node in nodes:
            self._statement(node)
        for node in nodes:  # Last, when all imports and definitions are known.
            if isinstance(node, ast.Call):
                self._call(node)
        for node, _, raw in reachable([*self.writes, *self.exposed], self._also_written):
            for name, is_raw in _roots(node, raw):
                self._mention(name, Access.RAW if is_raw else Access.WRITE)
        handled = [*self.handled, *(write.node for write in self.writes)]
        self.found.handled |= reachable(_owners(handled), self._made_from)
        return self.found

    def _made_from(self, name: str) -> list[str]:
        return _owners([*self.aliases[name], *self.contents[name]])

    def _also_written(self, write: _Write) -> Iterator[_Write]:
        """Follow a write back through the assignments that may have made an alias."""
        for name, raw in _roots(write.node, write.raw):
            for source in self.aliases[name] + (self.contents[name] if write.deep else []):
                yield _Write(source, raw=raw)

    def _mention(self, name: str, access: Access = Access.READ) -> None:
        self.found.names[name] = max(access, self.found.names.get(name, access))

    def _statement(self, node: ast.AST) -> None:
        match node:
            case ast.Name(name, ast.Load()):
                self._mention(name)
                self.found.everything |= name in ANYTHING - {"vars"}
            case ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
                self._write(node.value)
            case ast.Attribute(attr=name):
                self.found.bases |= name == "base"
                self.found.everything |= name in ("user_ns", "f_globals", "__globals__")
            case ast.AugAssign(target):
                self._write(target)
            case ast.Assign(targets, value):
                for target in targets:
                    self._bind(target, value)
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                self._bind(target, value)
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                self._bind(node.target, node.iter)
            case ast.withitem(value, target):
                self.handled.append(value)
                if target:
                    self._bind(target, value)
            case ast.Match(subject):
                self.writes.append(_Write(subject))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.defined.add(node.name)
            case ast.Return(ast.expr() as value):
                for name in self.defined:
                    self.aliases[name].append(value)
            case ast.Import() | ast.ImportFrom():
                self.imports |= imported(node)
                self.found.everything |= "__main__" in modules_of(node)

    def _write(self, node: ast.expr) -> None:
        self.writes.append(_Write(node, deep=not isinstance(node, ast.Name)))

    def _bind(self, target: ast.AST, value: ast.AST) -> None:
        match target:
            case ast.Name(name):
                self.aliases[name].append(value)
            case ast.Tuple(items) | ast.List(items):
                for item in items:
                    self._bind(item, value)
            case ast.Starred(item):
                self._bind(item, value)
            case ast.Subscript(holder) if self._is_table(holder):
                pass  # A table copies what is put into it.
            case _:
                for name, _ in _roots(target):
                    self.contents[name].append(value)

    def _is_table(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute) and node.attr in ("loc", "iloc"):
            return True
        value = self.namespace.get(node.id) if isinstance(node, ast.Name) else None
        return type(value).__name__ == "DataFrame"

    def _call(self, call: ast.Call) -> None:
        function = call.func
        name = last_name(function)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        self.handled += calls.handed_over(call)
        if name in ("run_line_magic", "run_cell_magic", "run_cell", "ex", "ev"):
            self._magic(call)
        elif name == "vars" and not arguments:
            self.found.everything = True
        elif name in ("query", "eval"):  # pandas reads `@name` from the caller's variables.
            for text in _strings(call):
                for variable in re.findall(r"@(\w+)", text):
                    self._mention(variable)
        if isinstance(function, ast.Attribute):
            if name in CHANGERS or (name.endswith("_") and not name.endswith("__")):
                self._write(function.value)
            if name in ADDERS:
                for argument in arguments:
                    self._bind(function, argument)
        for argument in arguments:
            if isinstance(argument, ast.Lambda):
                for parameter in argument.args.args:
                    self.aliases[parameter.arg] += [function, *arguments]
        keywords = [k for k in call.keywords if _WRITING_KEYWORD.fullmatch(k.arg or "")]
        if keywords and all(k.arg == "out" for k in keywords):
            self.writes += [_Write(keyword.value) for keyword in keywords]
        elif keywords or name in ARGUMENT_CHANGERS:
            self.writes += map(_Write, [function, *arguments])
        if self._is_foreign(function) or any(map(self._is_callback, arguments)):
            self.exposed += map(_Write, [function, *arguments])

    def _magic(self, call: ast.Call) -> None:
        texts = _strings(call)
        if len(texts) < len(call.args) or (texts and texts[0] in _RUNS_ANYTHING):
            self.found.everything = True
        for text in texts:  # Options and code are mixed here, so take every word.
            for word in re.findall(r"[^\W\d]\w*", text):
                self._mention(word, Access.RAW)
                self.found.handled.add(word)
                self.found.everything |= word in ANYTHING or (
                    word in _RUNS_ANYTHING and f"%{word}" in text
                )

    def _is_callback(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute):
            return node.attr in CHANGERS | ARGUMENT_CHANGERS
        if not isinstance(node, ast.Name):
            return False
        known = node.id in self.defined or callable(self.namespace.get(node.id))
        return known and self._is_foreign(node)

    def _is_foreign(self, function: ast.AST, seen: set[str] | None = None) -> bool:
        """Whether a call runs code of which we do not know that it only reads."""
        direct = seen is None and not isinstance(function, ast.Attribute)
        seen = set() if seen is None else seen
        for name, _ in _roots(function):
            value = self.namespace.get(name)
            if name in self.defined:
                return True
            if name not in seen:  # What the code makes is as foreign as what it is made from.
                seen.add(name)
                if any(self._is_foreign(source, seen) for source in self.aliases[name]):
                    return True
            if name in self.imports:
                module = self.imports[name]
            elif name not in self.namespace:
                module = "builtins" if not direct or hasattr(builtins, name) else ""
            elif issubclass(type(value), types.ModuleType):
                module = vars(value).get("__name__", "")
            elif issubclass(type(value), types.FunctionType | type):
                module = value.__module__ if value.__module__ != "builtins" else ""
            else:
                held = direct and not isinstance(function, ast.Name)
                module = "" if held else type(value).__module__
            if str(module).partition(".")[0] not in KNOWN_LIBRARIES:
                return True
        return isinstance(function, ast.Lambda)


def _owners(nodes: list[ast.AST]) -> list[str]:
    return [name for node in nodes for name in calls.owners(node)]


def _strings(call: ast.Call) -> list[str]:
    return [text for argument in call.args if (text := text_of(argument)) is not None]


def _roots(node: ast.AST, raw: bool = False) -> Iterator[tuple[str, bool]]:
    """The variables whose memory an expression may share, and whether it is their raw memory."""
    match node:
        case ast.Name(name):
            yield name, raw
        case ast.Attribute(value, name):
            yield from _roots(value, raw or name in ESCAPES)
        case ast.Subscript(value):
            yield from _roots(value, raw)
        case ast.Call(ast.Attribute(value, "values")):  # A dict's, not a table's.
            yield from _roots(value, raw)
        case ast.BinOp() | ast.Call(ast.Attribute(attr="copy")):
            # New memory, though a new list holds the same objects.
            for child in ast.iter_child_nodes(node):
                yield from ((name, False) for name, _ in _roots(child))
        case ast.Call(function, arguments, keywords):
            raw |= getattr(function, "attr", None) in ESCAPES
            for inner in (function, *arguments, *(keyword.value for keyword in keywords)):
                yield from _roots(inner, raw)
        case ast.Compare() | ast.UnaryOp() | ast.JoinedStr() | ast.Constant():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _roots(child, raw)
