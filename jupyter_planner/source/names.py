"""Which global names code reads and binds."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from .syntax import CACHED_CELLS, TIMED, imported, last_name, magic_of, parse, text_of, words

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

PAST_CELLS = re.compile(r"_{1,3}|_i{1,3}|_i?\d+|_[iod]h|In|Out")
_PROVIDED = frozenset(dir(builtins)) | words(
    "get_ipython display exit quit __builtins__ __builtin__ __file__ __IPYTHON__ _exit_code"
)
_SQL_TABLE = re.compile(r"(?:\bfrom|\bjoin|,)\s+\"?([^\W\d]\w*)", re.IGNORECASE)


@dataclass
class Uses:
    """What a statement, or a function's body, does with the names outside it."""

    reads: dict[str, None] = field(default_factory=dict)
    """In order, and before it binds them."""
    may_read: set[str] = field(default_factory=set)
    """Names that it uses if they exist: a table in SQL, or one that it binds on some paths."""
    binds: set[str] = field(default_factory=set)
    """On every path."""
    may_bind: set[str] = field(default_factory=set)
    deletes: set[str] = field(default_factory=set)
    later: dict[str, dict[str, None]] = field(default_factory=dict)
    """What each function or class that it defines will read when it is called."""
    declared: set[str] = field(default_factory=set)
    """Names in `global` statements."""
    stars: list[str] = field(default_factory=list)
    """The modules from which it imports `*`."""


def is_provided(name: str) -> bool:
    return name in _PROVIDED or PAST_CELLS.fullmatch(name) is not None


def free_names(codes: Sequence[str]) -> list[str]:
    """Names that these cells, run in order, read before they bind them."""
    return [name for name in uses_of_cells(codes).reads if not is_provided(name)]


def bound_names(code: str) -> set[str]:
    return set(uses(*parse(code).body).may_bind)


def names_read(codes: Sequence[str]) -> frozenset[str]:
    """Every name whose earlier value these cells may use, the built-in ones too."""
    used = uses_of_cells(codes)
    return frozenset([*used.reads, *used.may_read])


def imported_modules(codes: Sequence[str]) -> set[str]:
    return {module for code in codes for module in _imported_by(code)}


@lru_cache(CACHED_CELLS)
def _imported_by(code: str) -> frozenset[str]:
    return frozenset(modules_of(parse(code)))


def uses_of_cells(codes: Sequence[str]) -> Uses:
    return _uses_of_cells(tuple(codes))


@lru_cache(16)
def _uses_of_cells(codes: tuple[str, ...]) -> Uses:
    scope = _Scope()
    for code in codes:
        scope.block(parse(code).body)
    for names in scope.uses.later.values():
        scope.read(name for name in names if name not in scope.uses.may_bind)
    return scope.uses


@lru_cache(CACHED_CELLS * 8)
def uses(*nodes: ast.AST) -> Uses:
    """What these do when they are run in order, in a scope of their own."""
    scope = _Scope()
    scope.block(nodes)
    return scope.uses


@lru_cache(CACHED_CELLS)
def uses_of_function(function: Function) -> Uses:
    """The outer names that a function reads, and the globals that it binds."""
    inner = uses(function.body) if isinstance(function, ast.Lambda) else uses(*function.body)
    local = (inner.may_bind | inner.deletes | set(parameter_names(function))) - inner.declared
    names = [*inner.reads, *(name for names in inner.later.values() for name in names)]
    return Uses(
        reads={name: None for name in names if name not in local},
        may_read=inner.may_read - local,
        may_bind=inner.may_bind & inner.declared,
        declared=inner.declared,
    )


def parameter_names(function: Function) -> list[str]:
    given = function.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [parameter.arg for parameter in every if parameter]


def defaults_of(function: Function) -> dict[str, ast.expr]:
    given = function.args
    pairs = [
        *zip(reversed(given.posonlyargs + given.args), reversed(given.defaults), strict=False),
        *zip(given.kwonlyargs, given.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default}


def modules_of(node: ast.AST) -> Iterator[str]:
    for child in ast.walk(node):
        if isinstance(child, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in child.names)
        elif isinstance(child, ast.ImportFrom) and child.module and not child.level:
            yield child.module.partition(".")[0]


def names_in(node: ast.AST, context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


class _Scope:
    """Follows one scope's code in the order in which it runs."""

    def __init__(self) -> None:
        self.uses = Uses()
        self._perhaps: set[str] = set()
        """Bound on some path to here."""
        self._last_round: set[str] = set()
        """Bound by an earlier round of the loop that we are in."""

    def read(self, names: Iterable[str]) -> None:
        pending, seen = list(names)[::-1], set()
        while pending:
            if (name := pending.pop()) in seen:
                continue
            seen.add(name)
            pending += self.uses.later.get(name, ())
            if name in self.uses.binds:
                continue
            if name in self._perhaps:
                self.uses.may_read.add(name)
            else:
                self.uses.reads[name] = None

    def bind(self, name: str | None) -> None:
        if name:
            self.uses.binds.add(name)
            self.uses.may_bind.add(name)
            self._perhaps.add(name)

    def block(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def branches(self, *paths: Sequence[ast.AST | None]) -> None:
        bound, perhaps = self.uses.binds, self._perhaps
        ends = []
        for path in paths:
            self.uses.binds, self._perhaps = set(bound), set(perhaps)
            self.block(path)
            ends.append((self.uses.binds, self._perhaps))
        self.uses.binds = set.intersection(*(end[0] for end in ends))
        self._perhaps = set.union(*(end[1] for end in ends))

    def visit(self, node: ast.AST) -> None:
        match node:
            case ast.Name(name, ast.Store()):
                self.bind(name)
            case ast.Name(name, context):
                self.read([name])
                if isinstance(context, ast.Del):
                    self.uses.deletes.add(name)
            case ast.BinOp():
                operands = []
                while isinstance(node, ast.BinOp):  # A long sum would exhaust the stack.
                    operands.append(node.right)
                    node = node.left
                self.block([node, *reversed(operands)])
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                self._define(name, function)
            case ast.Assign(targets, value):
                self.block([value, *targets])
            case ast.AugAssign(target, _, value):
                self.read([target.id] if isinstance(target, ast.Name) else [])
                self.block([value, target])
            case ast.AnnAssign(target, annotation, value):
                self.block([value, annotation, target if value else None])
            case ast.NamedExpr(target, value):
                self.block([value, target])
            case ast.ImportFrom(module, [ast.alias("*")]):
                self.uses.stars.append(module or "")
            case ast.Import() | ast.ImportFrom():
                for name in imported(node):
                    self.bind(name)
            case ast.Global(names):
                self.uses.declared.update(names)
            case ast.Nonlocal(names):
                self.read(names)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                self._define(name, node)
            case ast.Lambda():
                self.block(defaults_of(node).values())
                self.read(uses_of_function(node).reads)
            case ast.ClassDef():
                self._class(node)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._comprehension(node)
            case ast.If(test, body, orelse):
                self.visit(test)
                self._perhaps |= self._last_round
                self.branches(body, orelse)
            case ast.For(target, source, body, orelse) | ast.AsyncFor(target, source, body, orelse):
                self._loop(source, [target, *body], orelse)
            case ast.While(test, body, orelse):
                self._loop(test, body, orelse)
            case ast.Try(body, handlers) | ast.TryStar(body, handlers):
                if any(h.type and "NameError" in names_in(h.type) for h in handlers):
                    self._perhaps |= {name for line in body for name in names_in(line)}
                self.branches([*body, *node.orelse], *([handler] for handler in handlers))
                self.block(node.finalbody)
            case ast.ExceptHandler(kind, alias, body):
                self.block([kind])
                is_new = alias not in self.uses.may_bind
                self.bind(alias)
                self.block(body)
                if alias and is_new:
                    self.uses.may_bind.discard(alias)
            case ast.Match(subject, cases):
                self.visit(subject)
                self.branches([], *([case] for case in cases))
            case ast.MatchAs(name=alias) | ast.MatchStar(alias) | ast.MatchMapping(rest=alias):
                self.block(ast.iter_child_nodes(node))
                self.bind(alias)
            case ast.Call():
                self.block(ast.iter_child_nodes(node))
                self._names_in_text(node)
            case _:
                self.block(ast.iter_child_nodes(node))

    def _define(self, name: str, function: Function) -> None:
        self.block(defaults_of(function).values())
        generic = {parameter.name for parameter in getattr(function, "type_params", ())}
        if not isinstance(function, ast.Lambda):
            notes = [n.annotation for n in ast.walk(function.args) if isinstance(n, ast.arg)]
            self.block(function.decorator_list)
            for note in filter(None, [*notes, function.returns]):
                self.read(sorted(names_in(note) - generic))
        inner = uses_of_function(function)
        self.bind(name)
        self.uses.later[name] = {n: None for n in inner.reads if n not in generic}
        self.uses.may_read |= inner.may_read - self.uses.binds
        self.uses.may_bind |= inner.may_bind
        self._perhaps |= inner.may_bind - inner.reads.keys()

    def _class(self, node: ast.ClassDef) -> None:
        self.block([*node.decorator_list, *node.bases, *node.keywords])
        body = uses(*node.body)
        self.read(body.reads)
        self.uses.may_read |= body.may_read - body.may_bind
        if node.name != TIMED:
            self.bind(node.name)
            methods = body.later.values()
            self.uses.later[node.name] = {n: None for m in methods for n in m if n != "__class__"}

    def _comprehension(self, node: Comprehension) -> None:
        loops = [part for loop in node.generators for part in (loop.iter, loop.target, *loop.ifs)]
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        inner = uses(*loops, *results)
        self.read(inner.reads)
        own = {name for loop in node.generators for name in names_in(loop.target)}
        self.uses.may_read |= inner.may_read - own
        self.uses.may_bind |= inner.may_bind - own  # `:=` binds outside.
        self._perhaps |= inner.may_bind - own

    def _loop(self, head: ast.expr, body: Sequence[ast.AST], orelse: list[ast.stmt]) -> None:
        self.visit(head)
        outer = self._last_round
        plain = [node for node in body if isinstance(node, ast.Assign)]
        self._last_round = outer | {
            name for node in plain for name in names_in(node, ast.Store) - names_in(node, ast.Load)
        }
        self.branches(body, [])
        self._last_round = outer
        self.branches(orelse, [])

    def _names_in_text(self, call: ast.Call) -> None:
        """Magics, pandas and DuckDB look up variables that are named inside strings."""
        if magic := magic_of(call):
            if magic.name in ("plan", "config"):
                return
            for expression in re.findall(r"(?<![{$])\{([^{}]+)\}", magic.line):
                self.block(s for s in parse(expression).body if isinstance(s, ast.Expr))
            for name in re.findall(r"(?<!\$)\$([^\W\d]\w*)", magic.line):
                if name.isupper():  # More likely the shell's own.
                    self.uses.may_read.add(name)
                else:
                    self.read([name])
            return
        method = last_name(call.func)
        if call.args and method in ("query", "eval", "sql", "execute"):
            text = " ".join(filter(None, map(text_of, ast.walk(call.args[0]))))
            if re.search(r"\b(select|from)\s", text, re.IGNORECASE):
                self.uses.may_read |= set(_SQL_TABLE.findall(text)) - self.uses.binds
            elif method in ("query", "eval"):
                text = re.sub(r"'[^']*'|\"[^\"]*\"|`[^`]*`", "", text)
                self.read(re.findall(r"(?<!\w)@([^\W\d]\w*)", text))
                if last_name(getattr(call.func, "value", call)) in ("", "pd", "pandas"):
                    self.uses.may_read |= set(re.findall(r"[^\W\d]\w*", text)) - self.uses.binds
