"""Follow code without running it, through aliases and the user's own functions.

Where the code leaves it open, we assume that names share an object and that a call changes it: a
statement too many in a set-up, or a copy too many for undo, still gives the right values.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..mutation import CHANGERS
from ..names import (
    Comprehension,
    Function,
    defaults_of,
    parameter_names,
    uses,
    uses_of_function,
)
from ..syntax import TIMED, imported, last_name
from . import libraries
from .calls import SPREAD, Call, library_call
from .effects import Effects
from .libraries import SharedState, Trait, is_unknown
from .scopes import Scopes
from .things import Scope, Thing, Things, any_is, inside, reach

_MAX_CALLS = 200
_RESULT = "return"
"""The name under which a function's scope gathers what it returns or yields."""
_YIELDS = "yield"
"""The name that a function's scope has once it has yielded."""


class Heap:
    def __init__(self) -> None:
        self.globals: Scope = {}
        self._packages: defaultdict[str, Thing] = defaultdict(lambda: Thing(trait=Trait.PACKAGE))

    def copy_of_names(self) -> Heap:
        """A heap in which to try code, knowing only this one's imports and functions."""
        other = Heap()
        for name, things in self.globals.items():
            other.globals[name] = {
                Thing({h for h in t.holds if h.code}, t.origin, t.code, trait=t.trait)
                for t in things
            }
        return other

    def run(self, statements: Iterable[ast.stmt]) -> Effects:
        self._effects, self._calls, self._loops = Effects(), 0, 0
        self._scopes = Scopes(self.globals)
        self._stack: list[Function] = []
        self._follow(statements)
        self._effects.changed.update(self._packages[name] for name in self._effects.packages)
        return self._effects

    def import_of(self, origin: str) -> Things:
        interactive = origin.startswith(libraries.INTERACTIVE_PACKAGES)
        trait = Trait.INTERACTIVE if interactive else Trait.CALLABLE
        package = self._packages[origin.partition(".")[0]]
        return {Thing({package}, origin, trait=trait, unknown=is_unknown(origin))}

    def _follow(self, statements: Iterable[ast.stmt]) -> None:
        try:
            self._values(statements)
        except RecursionError:  # What came before the deepest expression is still known.
            return

    def _values(self, nodes: Iterable[ast.AST]) -> Things:
        things: Things = set()
        for node in nodes:
            things |= self._value(node)
        return things

    def _value(self, node: ast.AST) -> Things:
        """Follow a statement or an expression, and give the objects that it may result in."""
        match node:
            case ast.Name():
                return self._read(node.id)
            case ast.Constant():
                return {Thing(trait=Trait.IMMUTABLE if isinstance(node.value, str) else None)}
            case ast.stmt():
                self._statement(node)
            case ast.Call():
                return self._call(node, for_effect=False)
            case ast.Attribute() if origin := self._scopes.origin(node):
                self._effects.consult(origin)
                if node.attr in libraries.KEEPS_ITS_NAME:
                    return self.import_of(origin)
                return {Thing(trait=Trait.CALLABLE, unknown=is_unknown(origin))}
            case ast.Attribute():
                return self._attribute(self._value(node.value), node.attr)
            case ast.Subscript():
                owner = self._value(node.value)
                self._value(node.slice)
                if libraries.selects_a_copy(node.slice):
                    return self._selection(owner, node.slice)
                return reach(owner)
            case ast.List() | ast.Tuple() | ast.Set():
                return {Thing(self._values(node.elts))}
            case ast.Dict():
                return {Thing(self._values([*filter(None, node.keys), *node.values]))}
            case ast.BinOp():
                return {Thing(inside(self._value(node.left) | self._value(node.right)))}
            case ast.Compare():
                self._values([node.left, *node.comparators])
            case ast.IfExp() | ast.BoolOp() | ast.Await():
                return self._values(ast.iter_child_nodes(node))
            case ast.Starred():
                return reach(self._value(node.value))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node)
            case ast.Lambda():
                return self._function(node)
            case ast.NamedExpr(ast.Name(name), value):  # It may lie in a part that is skipped.
                things = self._value(value)
                self._bind(name, things | self._scopes.current.get(name, set()))
                return self._read(name)
            case ast.Yield() | ast.YieldFrom():
                self._scopes.current[_YIELDS] = set()
                self._give(node.value)
            case _:
                self._parts(node)
        return {Thing()}

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(parts)) if len(targets) == len(parts):
                for part, things in zip(targets, [self._value(p) for p in parts], strict=True):
                    self._assign(part, things)
            case ast.Assign():
                things = self._value(node.value)
                for target in node.targets:
                    self._assign(target, things)
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                self._call(call, for_effect=True)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._value(value))
            case ast.AugAssign(target, _, value):
                things = self._value(target)
                self._effects.write(things, inside(self._value(value)))
                self._assign(target, things)
            case ast.Delete(targets):
                for target in targets:
                    self._assign(target, set())
            case ast.Return(value):
                self._give(value)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                self._bind(name, self._function(node))
            case ast.ClassDef(name) if name != TIMED:
                self._bind(name, self._class(node))
            case ast.Import() | ast.ImportFrom():
                for name, origin in imported(node).items():
                    self._import(name, origin)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self._assign(item.optional_vars, self._enter(item.context_expr))
                callees = (getattr(item.context_expr, "func", item) for item in items)
                if "suppress" in map(last_name, callees):
                    self._perhaps(body)
                else:
                    self._values(body)
            case ast.For() | ast.AsyncFor():
                self._loop(node.body, node.target, reach(self._value(node.iter)))
                self._perhaps(node.orelse)
            case ast.While(test, body, orelse):
                self._loop([test, *body], None, set())
                self._perhaps(orelse)
            case ast.Match(subject, cases):
                things = reach(self._value(subject))
                for case in cases:
                    for name in uses(case.pattern).may_bind:
                        self._scopes.add(name, things)
                    self._perhaps([case])
            case _:
                self._parts(node)

    def _parts(self, node: ast.AST) -> None:
        """Follow all that a node is made of. Each list in it is a branch."""
        for _, part in ast.iter_fields(node):
            if isinstance(part, ast.AST):
                self._value(part)
            elif isinstance(part, list):
                self._perhaps([item for item in part if isinstance(item, ast.AST)])

    def _perhaps(self, nodes: Iterable[ast.AST]) -> None:
        with self._scopes.branch():
            self._values(nodes)

    def _loop(self, body: Sequence[ast.AST], target: ast.expr | None, elements: Things) -> None:
        rounds = _rounds(body, self._loops)
        self._loops += 1
        for _ in range(rounds):
            with self._scopes.branch():
                self._assign(target, elements)
                self._values(body)
        self._loops -= 1

    def _comprehension(self, node: Comprehension) -> Things:
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        with self._scopes.inner(self._scopes.locals) as scope:
            for loop in node.generators:
                self._assign(loop.target, reach(self._value(loop.iter)))
                self._values(loop.ifs)
            things = self._values(parts)
        for name in uses(node).may_bind & scope.keys():  # `:=` binds outside.
            self._scopes.add(name, scope[name])
        return {Thing(things, trait=Trait.USED_UP if isinstance(node, ast.GeneratorExp) else None)}

    def _attribute(self, owner: Things, name: str) -> Things:
        if name in libraries.FACTS:
            return {Thing()}
        return owner if name in libraries.INDEXERS else reach(owner)

    def _selection(self, owner: Things, index: ast.expr) -> Things:
        """What a mask or a list of columns selects."""
        return {Thing(trait=Trait.TABLE)}

    def _import(self, name: str, origin: str) -> None:
        self._bind(name, self.import_of(origin))

    def _enter(self, context: ast.expr) -> Things:
        return self._value(context)

    def _give(self, value: ast.expr | None) -> None:
        self._scopes.add(_RESULT, self._value(value) if value else set())

    def _function(self, node: Function) -> Things:
        closure = self._scopes.locals
        captured = {t for name in uses_of_function(node).reads for t in closure.get(name, ())}
        defaults = {name: self._value(default) for name, default in defaults_of(node).items()}
        decorators = self._values(getattr(node, "decorator_list", ()))
        holds = captured.union((t for t in decorators if t.code), *defaults.values())
        return {Thing(holds, code=node, scopes=(closure, defaults))}

    def _class(self, node: ast.ClassDef) -> Things:
        self._values([*node.decorator_list, *node.keywords])
        holds = self._values(node.bases)
        holds.update(*(self._function(item) for item in node.body if isinstance(item, Function)))
        with self._scopes.inner(self._scopes.locals) as scope:
            self._values(item for item in node.body if not isinstance(item, Function))
        holds.update(*(scope[name] for name in uses(*node.body).may_bind & scope.keys()))
        return {Thing(holds, trait=Trait.CLASS)}

    def _read(self, name: str) -> Things:
        things = self._scopes.lookup(name)
        for thing in things:
            if thing.origin:
                self._effects.consult(thing.origin)
            elif thing.trait is Trait.USED_UP:
                self._effects.changed.add(thing)
        return set(things)

    def _bind(self, name: str, things: Things) -> None:
        if self._stack and name in uses_of_function(self._stack[-1]).declared:
            self.globals.setdefault(name, set()).update(things)
            self._effects.rebound.add(name)
        else:
            self._scopes.bind(name, things)

    def _assign(self, target: ast.expr | None, things: Things) -> None:
        match target:
            case ast.Name() if things:
                self._bind(target.id, things)
            case ast.Subscript() | ast.Attribute():
                if isinstance(target, ast.Subscript):
                    self._value(target.slice)
                origin = self._scopes.origin(target) or self._scopes.origin(target.value)
                if origin in (SharedState.IMPORT_PATH, SharedState.ENVIRONMENT):
                    self._effects.advance(SharedState(origin))
                    return
                if origin:
                    self._effects.configure(origin)
                    self._effects.change({self._packages[origin.partition(".")[0]]}, things)
                self._effects.write(self._value(target.value), things)
            case ast.Tuple(parts) | ast.List(parts):
                kept = reach(inside(things)) | {thing for thing in things if thing.trait}
                for part in parts:
                    self._assign(part, kept or {Thing()})
            case ast.Starred(inner):
                self._assign(inner, {Thing(set(things))})

    def _call(self, node: ast.Call, for_effect: bool) -> Things:
        function = node.func
        origin = self._scopes.origin(function)
        name = origin.rpartition(".")[2] or last_name(function)
        source = self._value(function.value if isinstance(function, ast.Attribute) else function)
        args: list[Things] = []
        named: Scope = {}
        for argument in node.args:
            if named or isinstance(argument, ast.Starred):
                named[SPREAD] = self._value(argument) | named.get(SPREAD, set())
            else:
                args.append(self._value(argument))
        for keyword in node.keywords:
            things = self._value(keyword.value)
            named[keyword.arg or SPREAD] = (
                things if keyword.arg else reach(things) | named.get(SPREAD, set())
            )
        given: Things = set().union(*args, *named.values())
        return self._apply(Call(node, name, origin, source, args, named, given, for_effect))

    def _apply(self, call: Call) -> Things:
        method = call.name if call.is_dotted else ""
        if own := self._own_call(method, call.source, call.args, call.named):
            if method in CHANGERS and len(call.source) > 1:  # It may be a part's own method.
                own |= library_call(call, self._effects)
            return own
        for function in [thing for thing in call.given if thing.code]:  # `apply` or the like.
            passed = self._called_back_with(call) - {function}
            result = self._invoke(function, [], {SPREAD: passed})
            if call.name == "pipe":
                return result
        return library_call(call, self._effects)

    def _called_back_with(self, call: Call) -> Things:
        return reach(call.source | call.given) if call.name in ("pipe", "map") else {Thing()}

    def _own_call(self, method: str, source: Things, args: list[Things], named: Scope) -> Things:
        """The result, if this calls a function, class or method that the user wrote."""
        if not method and any_is(Trait.CLASS, source):
            unknown = any(thing.unknown for thing in reach(source))
            made = {Thing(source.union(*args, *named.values()), unknown=unknown)}
            self._own_call("__init__", made, args, named)
            return made
        results = [self._invoke(t, args, named) for t in source if t.code and not method]
        classes = [thing for thing in source | inside(source) if thing.trait is Trait.CLASS]
        for thing in reach(classes) if classes else ():
            if getattr(thing.code, "name", None) == (method or "__call__"):
                static = "staticmethod" in map(last_name, getattr(thing.code, "decorator_list", ()))
                results.append(self._invoke(thing, args if static else [source, *args], named))
        return set().union(*results)

    def _invoke(self, function: Thing, args: list[Things], named: Scope) -> Things:
        code = function.code
        self._calls += 1
        if code is None or code in self._stack:
            return {Thing()}
        if self._calls > _MAX_CALLS:
            given = reach(set().union(*args, *named.values()))
            self._effects.write(given, set())
            return given or {Thing()}
        closure, defaults = function.scopes or ({}, {})
        with self._scopes.inner(closure | _parameters(code, defaults, args, named)) as scope:
            scope[_RESULT] = set()
            scope.pop(_YIELDS, None)
            self._stack.append(code)
            self._values([ast.Return(code.body)] if isinstance(code, ast.Lambda) else code.body)
            self._stack.pop()
        for name in _nonlocals(code) & closure.keys() if closure else ():
            closure[name] = closure[name] | scope[name]
            self._effects.change({function}, scope[name])
        if _YIELDS in scope:
            return {Thing(scope[_RESULT] | {function}, trait=Trait.USED_UP)}
        return scope[_RESULT] or {Thing()}


def _rounds(body: Sequence[ast.AST], depth: int) -> int:
    """How often to follow a loop that lies inside `depth` others.

    A value takes a round to pass through a container, and through each name that outlives its
    round. Inner loops get fewer rounds, since theirs multiply.
    """
    used = uses(*body)
    if carried := used.may_bind & {*used.reads, *used.may_read}:
        nodes = (node for statement in body for node in ast.walk(statement))
        carried -= {last_name(node.target) for node in nodes if isinstance(node, ast.AugAssign)}
    if depth == 0:
        return max(2, 1 + len(carried))
    return 2 if depth == 1 or (carried and depth < 4) else 1


def _parameters(code: Function, defaults: Scope, args: list[Things], named: Scope) -> Scope:
    given: Things = set().union(*args, *named.values())
    positional = [parameter.arg for parameter in code.args.posonlyargs + code.args.args]
    passed = dict(zip(positional, args, strict=False)) | named
    scope: Scope = {}
    for name in parameter_names(code):
        otherwise = defaults.get(name) or {Thing(set(given))}
        scope[name] = set(passed.get(name) or otherwise | named.get(SPREAD, set()))
    return scope


def _nonlocals(code: Function) -> set[str]:
    return {
        name for node in ast.walk(code) if isinstance(node, ast.Nonlocal) for name in node.names
    }
