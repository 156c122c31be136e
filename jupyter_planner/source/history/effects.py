"""Which objects a statement may change, through aliases and the user's own functions.

Each `Thing` stands for the objects that one evaluation of an expression makes. Where the code
leaves it open, we assume that names share an object and that a call changes it: a set-up with a
statement too many still gives the right values.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from ..mutation import CONTAINER_CHANGERS, reachable
from ..names import Function, defaults_of, is_provided, parameter_names, uses_of_function
from ..syntax import TIMED, dotted_name, imported, last_name
from . import libraries
from .libraries import SharedState, Trait, is_unknown

_MAX_CALLS = 200
_RESULT = "return"
"""The name under which a function's scope gathers what it returns or yields."""


@dataclass(eq=False)
class Thing:
    holds: set[Thing] = field(default_factory=set)
    origin: str = ""
    """The full name of an imported module or function."""
    code: Function | None = None
    closure: Scope = field(default_factory=dict)
    trait: Trait | None = None
    unknown: bool = False
    """It comes from code that we cannot see, so calling it or its methods may change arguments."""
    built_from: set[Thing] = field(default_factory=set)
    """For an instance of an unknown class, the constructor's arguments."""


Things = set[Thing]
Scope = dict[str, Things]


@dataclass
class Effects:
    """What some statements may do to objects, globals and shared state."""

    changed: Things = field(default_factory=set)
    rebound: set[str] = field(default_factory=set)
    """Globals that the functions which they call may bind."""
    seeds: set[SharedState] = field(default_factory=set)
    advances: set[SharedState] = field(default_factory=set)
    needs: set[SharedState] = field(default_factory=set)
    """The state that they use without seeding it first."""


def reach(things: Iterable[Thing]) -> Things:
    return reachable(things, lambda thing: thing.holds)


class Heap:
    def __init__(self) -> None:
        self.globals: Scope = {}
        self._packages: defaultdict[str, Thing] = defaultdict(Thing)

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
        self._effects, self._calls = Effects(), 0
        self._scope, self._branching = self.globals, 0
        self._stack: list[Function] = []
        with suppress(RecursionError):
            self._values(statements)
        return self._effects

    def import_of(self, origin: str) -> Things:
        trait = Trait.INTERACTIVE if origin.startswith(libraries.INTERACTIVE_PACKAGES) else None
        return {Thing({self._package(origin)}, origin, trait=trait, unknown=is_unknown(origin))}

    def _package(self, origin: str) -> Thing:
        """Stands for a package's settings."""
        return self._packages[origin.partition(".")[0]]

    def _values(self, nodes: Iterable[ast.AST]) -> Things:
        return {thing for node in nodes for thing in self._value(node)}

    def _value(self, node: ast.AST) -> Things:
        """Follow a statement or an expression, and give the objects that it may result in."""
        match node:
            case ast.Constant(str()):
                return {Thing(trait=Trait.IMMUTABLE)}
            case ast.Name(name):
                things = self._lookup(name)
                self._consult(self._origin(node))
                self._effects.changed |= {t for t in things if t.trait is Trait.USED_UP}
                return things
            case ast.Subscript(ctx=ast.Del()) | ast.Attribute(ctx=ast.Del()):
                self._assign(node, set())
            case ast.Attribute() if origin := self._origin(node):
                self._consult(origin)
                return {Thing(unknown=is_unknown(origin))}
            case ast.Attribute(owner, name) if name not in libraries.FACTS:
                things = self._value(owner)
                return things if name in libraries.INDEXERS else reach(things)
            case ast.Subscript(owner, index):
                things = reach(self._value(owner))
                self._value(index)
                return {Thing(trait=Trait.TABLE)} if libraries.selects_a_copy(index) else things
            case ast.Call():
                return self._call(node, for_effect=False)
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                self._call(call, for_effect=True)
            case ast.List() | ast.Tuple() | ast.Set() | ast.Dict():
                return {Thing(self._values(ast.iter_child_nodes(node)))}
            case ast.BinOp(left, _, right):
                return {Thing(_inside(self._values([left, right])))}
            case ast.IfExp() | ast.BoolOp() | ast.Starred() | ast.Await():
                return self._values(ast.iter_child_nodes(node))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                outer = self._scope
                self._scope = {} if outer is self.globals else dict(outer)
                self._values(node.generators)
                parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
                things, self._scope = self._values(parts), outer
                lazy = isinstance(node, ast.GeneratorExp)
                return {Thing(things, trait=Trait.USED_UP if lazy else None)}
            case ast.Lambda():
                return self._function(node)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                self._bind(name, self._function(node))
            case ast.ClassDef(name, bases, _, body) if name != TIMED:
                methods = [self._function(item) for item in body if isinstance(item, Function)]
                self._bind(name, {Thing(self._values(bases).union(*methods), trait=Trait.CLASS)})
            case ast.Import() | ast.ImportFrom():
                for name, origin in imported(node).items():
                    self._bind(name, self.import_of(origin))
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(parts)) if len(targets) == len(parts):
                for part, things in zip(targets, [self._value(p) for p in parts], strict=True):
                    self._assign(part, things)
            case ast.Assign(targets, value):
                things = self._value(value)
                for target in targets:
                    self._assign(target, things)
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.withitem(value, target):
                self._assign(target, self._value(value))
            case ast.NamedExpr(target, value):
                self._assign(target, self._value(value))
                return self._value(target)
            case ast.AugAssign(target, _, value):
                things = self._value(target)
                self._change(things, _inside(self._value(value)))
                self._assign(target, things)
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                results = self._values(ast.iter_child_nodes(node))
                self._scope[_RESULT] = results | self._scope.get(_RESULT, set())
            case ast.With(items, body) | ast.AsyncWith(items, body):
                self._values([*items, *body])
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                elements = reach(self._value(node.iter))
                rest = [n for n in ast.iter_child_nodes(node) if n not in (node.target, node.iter)]
                self._branching += 1
                for _ in range(2 if self._branching < 4 else 1):  # A name may outlive its round.
                    self._assign(node.target, elements)
                    self._values(rest)
                self._branching -= 1
            case _:
                self._branching += 1
                self._values(ast.iter_child_nodes(node))
                self._branching -= 1
        return {Thing()}

    def _function(self, node: Function) -> Things:
        closure = {} if self._scope is self.globals else self._scope
        captured = {t for name in uses_of_function(node).reads for t in closure.get(name, ())}
        defaults = {name: self._value(default) for name, default in defaults_of(node).items()}
        decorators = {t for t in self._values(getattr(node, "decorator_list", ())) if t.code}
        holds = captured.union(decorators, *defaults.values())
        return {Thing(holds, code=node, closure=closure | defaults)}

    def _lookup(self, name: str) -> Things:
        if name in self._scope:
            return self._scope[name]
        return self.globals.setdefault(name, {Thing(unknown=not is_provided(name))})

    def _origin(self, node: ast.expr) -> str:
        root, dot, rest = dotted_name(node).partition(".")
        origins = sorted(thing.origin for thing in self._lookup(root) if thing.origin)
        return origins[0] + dot + rest if origins else ""

    def _bind(self, name: str, things: Things) -> None:
        scope, weak = self._scope, self._branching > 0
        if self._stack and name in uses_of_function(self._stack[-1]).declared:
            scope, weak = self.globals, True
            self._effects.rebound.add(name)
        scope[name] = things | scope.get(name, set()) if weak else things

    def _assign(self, target: ast.expr | None, things: Things) -> None:
        match target:
            case ast.Name(name):
                self._bind(name, things)
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    kept = {t for t in reach(things) if t not in things or t.trait}
                    self._assign(part, kept or {Thing()})
            case ast.Starred(inner):
                self._assign(inner, {Thing(set(things))})
            case ast.Subscript(owner) | ast.Attribute(owner):
                self._values([target.slice] if isinstance(target, ast.Subscript) else [])
                origin = self._origin(target) or self._origin(owner)
                if origin in (SharedState.IMPORT_PATH, SharedState.ENVIRONMENT):
                    self._advance(SharedState(origin))
                elif origin:
                    self._change(self._value(owner) | {self._package(origin)}, things)
                else:
                    self._change(self._value(owner), things)

    def _change(self, things: Things, added: Things) -> None:
        self._effects.changed |= things
        for thing in things:
            if thing.trait is not Trait.TABLE:
                thing.holds |= _without_known_imports(added)

    def _advance(self, state: SharedState) -> None:
        self._effects.advances.add(state)
        self._effects.needs |= {state} - self._effects.seeds

    def _consult(self, origin: str) -> None:
        if origin.startswith(("os.environ", "os.getenv")):
            self._effects.needs.add(SharedState.ENVIRONMENT)

    def _change_state(self, call: ast.Call, origin: str, used: Things, for_effect: bool) -> None:
        self._consult(origin)
        if state := libraries.seeds(origin):
            self._effects.seeds.add(state)
        elif state := libraries.advances(call, origin, _any_is(Trait.STOCHASTIC, reach(used))):
            self._advance(state)
        elif origin and libraries.changes_package(call, origin, for_effect):
            self._effects.changed.add(self._package(origin))

    def _call(self, node: ast.Call, for_effect: bool) -> Things:
        origin = self._origin(node.func)
        name = origin.rpartition(".")[2] or last_name(node.func)
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        source = self._value(owner or node.func)
        args = [self._value(argument) for argument in node.args]
        named = {keyword.arg or "": self._value(keyword.value) for keyword in node.keywords}
        if own := self._own_call(name if owner else "", source, args, named):
            return own
        given: Things = set().union(*args, *named.values())
        for function in (thing for thing in given if thing.code):  # `apply` or the like calls it.
            passed = reach(source | given) - {function} if name in ("pipe", "map") else {Thing()}
            result = self._invoke(function, [passed], {})
            if name == "pipe":
                return result
        self._change_state(node, origin, source | given, for_effect)
        self._effects.changed |= named.get("out", set())
        if name == "to_sql":
            self._effects.changed |= args[1] if args[1:] else named.get("con", set())
        elif name in libraries.CHANGES_ARGUMENT and args:
            self._change(args[0], given - args[0])
        if owner and not origin:
            result = self._method_call(node, source, given, for_effect)
        elif name in libraries.PASSES_ON:
            result = reach(given) or {Thing()}
        else:
            held = _without_known_imports(given) if libraries.GATHERS.fullmatch(name) else set()
            held = _inside(held) if name in libraries.COPIES else held
            result = {Thing(held, trait=libraries.trait_of_result(node, origin or name))}
        return result | self._unknown_call(node, name, source, given)

    def _method_call(
        self, node: ast.Call, source: Things, given: Things, for_effect: bool
    ) -> Things:
        method = last_name(node.func)
        if method in CONTAINER_CHANGERS:
            self._change(source, given)
        elif libraries.is_in_place(node):
            self._change(source, set())
        elif libraries.changes_object(node, for_effect):
            self._change(reach(source), set() if "fit" in method else given)
        if _any_is(Trait.INTERACTIVE, source):
            return {Thing(trait=Trait.INTERACTIVE)}
        if method in libraries.SHARES:
            return reach(source) | (given if method in ("get", "setdefault") else set())
        if libraries.is_query(node):
            return {Thing(set(source))}
        if all(thing.trait is Trait.TABLE for thing in source):
            return {Thing(trait=None if libraries.LEAVES_TABLE.fullmatch(method) else Trait.TABLE)}
        return {Thing(_inside(source) if method == "copy" else set())}

    def _unknown_call(self, node: ast.Call, name: str, source: Things, given: Things) -> Things:
        """If the call runs code that we cannot see, mark all that this code is given as changed.

        `source` is the function, or the method's object. The result may be any of the arguments.
        """
        is_method = isinstance(node.func, ast.Attribute)
        objects = {thing for thing in source if not thing.origin}
        if name in libraries.CALLS_BACK and any(thing.unknown for thing in reach(given)):
            passed = {thing for thing in given if not thing.origin}
            if name == "pipe":
                passed |= objects
        elif any(thing.unknown for thing in (source if is_method else reach(source))):
            passed = given.union(*(thing.built_from for thing in objects))
            if not is_method or libraries.changes_object(node, for_effect=True):
                passed |= objects
        else:
            return set()
        changed = {thing for thing in reach(passed) if thing.trait is not Trait.IMMUTABLE}
        self._effects.changed |= changed
        data = {t for t in changed if not (t.origin or t.code or t.trait is Trait.CLASS)}
        built_from = data if name[:1].isupper() else set()
        return {Thing(changed - data, unknown=True, built_from=built_from)} | data

    def _own_call(self, method: str, source: Things, args: list[Things], named: Scope) -> Things:
        """The result, if this calls a function, class or method that the user wrote."""
        if not method and _any_is(Trait.CLASS, source):
            unknown = any(thing.unknown for thing in reach(source))
            made = {Thing(source.union(*args, *named.values()), unknown=unknown)}
            self._own_call("__init__", made, args, named)
            return made
        results = [self._invoke(t, args, named) for t in source if t.code and not method]
        classes = {thing for thing in source | _inside(source) if thing.trait is Trait.CLASS}
        for thing in reach(classes):
            if getattr(thing.code, "name", None) == (method or "__call__"):
                static = "staticmethod" in map(last_name, getattr(thing.code, "decorator_list", ()))
                results.append(self._invoke(thing, args if static else [source, *args], named))
        return set().union(*results)

    def _invoke(self, function: Thing, args: list[Things], named: Scope) -> Things:
        code = function.code
        self._calls += 1
        if code is None or code in self._stack:
            return {Thing()}
        given: Things = set().union(*args, *named.values())
        if self._calls > _MAX_CALLS:
            self._effects.changed |= reach(given)
            return reach(given) or {Thing()}
        positional = [parameter.arg for parameter in code.args.posonlyargs + code.args.args]
        scope = {name: {Thing(set(given))} for name in parameter_names(code)} | function.closure
        scope |= dict(zip(positional, args, strict=False)) | named | {_RESULT: set()}
        outer = self._scope, self._branching
        self._scope, self._branching = scope, 0
        self._stack.append(code)
        self._values([ast.Return(code.body)] if isinstance(code, ast.Lambda) else code.body)
        self._stack.pop()
        self._scope, self._branching = outer
        kinds = {type(node) for node in ast.walk(code)}
        if ast.Nonlocal in kinds:
            self._effects.changed.add(function)
        if kinds & {ast.Yield, ast.YieldFrom}:
            return {Thing(scope[_RESULT] | {function}, trait=Trait.USED_UP)}
        return scope[_RESULT] or {Thing()}


def _any_is(trait: Trait, things: Things) -> bool:
    return any(thing.trait is trait for thing in things)


def _inside(things: Things) -> Things:
    return {held for thing in things for held in thing.holds}


def _without_known_imports(things: Things) -> Things:
    return {thing for thing in things if thing.unknown or not thing.origin}
