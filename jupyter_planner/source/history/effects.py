"""Which objects a statement may change, through aliases and the user's own functions.

Each `Thing` stands for the objects that one evaluation of an expression makes. Where the code
leaves it open, we assume that names share an object and that a call changes it: a set-up with a
statement too many still gives the right values.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence

from ..mutation import CONTAINER_CHANGERS, DATA_CHANGERS
from ..names import Function, defaults_of, is_provided, parameter_names, uses_of_function
from ..syntax import TIMED, dotted_name, imported, last_name, magic_of, text_of
from . import libraries
from .abstract_objects import Effects, Thing, Things, Trait, reach
from .libraries import SharedState

_MAX_CALLS = 200
_VIEWS = ("loc", "iloc", "at", "iat")
_ACCESSORS = ("plot", "style", "str", "dt", "cat")
_FACTS = ("shape", "ndim", "dtype", "dtypes", "empty")
_SHARED = {"sys.path": SharedState.IMPORT_PATH, "os.environ": SharedState.ENVIRONMENT}


class Heap:
    def __init__(self) -> None:
        self.globals: dict[str, Things] = {}
        self._scope = self.globals
        self._packages: dict[str, Thing] = {}
        self._effects = Effects()
        self._stack: list[Thing] = []
        self._returned: Things = set()
        self._branching = 0
        self._calls = 0

    def copy_of_names(self) -> Heap:
        """A heap in which to try code, knowing only this one's imports and functions."""
        other = Heap()
        for name, things in self.globals.items():
            other.globals[name] = {
                Thing(origin=t.origin, code=t.code, methods=t.methods, trait=t.trait)
                for t in things
            }
        return other

    def run(self, statements: Sequence[ast.stmt]) -> Effects:
        self._effects, self._calls = Effects(), 0
        try:
            self._block(statements)
        except RecursionError:
            self._scope, self._stack, self._branching = self.globals, [], 0
        return self._effects

    def _block(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            self._statement(node)

    def _statement(self, node: ast.AST) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                for name, origin in imported(node).items():
                    self.bind_import(name, origin)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(parts)) if len(targets) == len(parts):
                for target, things in zip(targets, [self._value(p) for p in parts], strict=True):
                    self._assign(target, things)
            case ast.Assign(targets, value):
                things = self._value(value)
                for target in targets:
                    self._assign(target, things)
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                self._assign(target, self._value(value))
            case ast.AugAssign(target, _, value):
                things = self._value(target)
                self._change(things, _inside(self._value(value)))
                self._assign(target, things)
            case ast.Delete(targets):
                for target in targets:
                    if not isinstance(target, ast.Name):
                        self._assign(target, set())
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                self._call(call, for_effect=True)
            case ast.Return(value) | ast.Yield(value) | ast.YieldFrom(value):
                self._returned |= self._value(value)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                self._bind(name, {self._function(node)})
            case ast.ClassDef(name, bases, _, body) if name != TIMED:
                made = Thing({thing for base in bases for thing in self._value(base)})
                for parent in made.holds:
                    made.methods |= parent.methods
                    made.unknown |= parent.unknown
                functions = (ast.FunctionDef, ast.AsyncFunctionDef)
                made.methods |= {
                    f.name: self._function(f) for f in body if isinstance(f, functions)
                }
                made.holds |= set(made.methods.values())
                self._bind(name, {made})
            case ast.withitem(source, target):
                self._assign(target, self._value(source))
            case ast.With(items, body) | ast.AsyncWith(items, body):
                self._block([*items, *body])
            case (
                ast.For(target, source)
                | ast.AsyncFor(target, source)
                | ast.comprehension(target, source)
            ):
                elements = reach(self._value(source))
                self._branching += 1
                for _ in range(2 if self._branching < 4 else 1):  # A name may outlive its round.
                    self._assign(target, elements)
                    self._block(
                        n for part in ("body", "orelse", "ifs") for n in getattr(node, part, ())
                    )
                self._branching -= 1
            case ast.expr():
                self._value(node)
            case _:
                self._branching += 1
                self._block(ast.iter_child_nodes(node))
                self._branching -= 1

    def bind_import(self, name: str, origin: str) -> None:
        package = origin.partition(".")[0]
        made = Thing({self._packages.setdefault(package, Thing())}, origin)
        made.unknown = libraries.is_unknown(origin)
        if package in libraries.INTERACTIVE_PACKAGES:
            made.trait = Trait.INTERACTIVE
        self._bind(name, {made})

    def _function(self, node: Function) -> Thing:
        closure = {} if self._scope is self.globals else self._scope
        captured = {t for name in uses_of_function(node).reads for t in closure.get(name, ())}
        defaults = {name: self._value(default) for name, default in defaults_of(node).items()}
        made = Thing(captured.union(*defaults.values()), code=node, closure=closure | defaults)
        for decorator in getattr(node, "decorator_list", ()):
            made.holds |= {thing for thing in self._value(decorator) if thing.code}
        return made

    def _bind(self, name: str, things: Things) -> None:
        scope, weak = self._scope, self._branching > 0
        if (
            self._stack
            and (code := self._stack[-1].code)
            and name in uses_of_function(code).declared
        ):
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
                self._value(getattr(target, "slice", None))
                if state := _SHARED.get(self._origin(owner)) or _SHARED.get(self._origin(target)):
                    self._effects.advances.add(state)
                else:
                    owners = self._value(owner)
                    self._change(reach(owners) if self._origin(owner) else owners, things)

    def _change(self, things: Things, added: Things) -> None:
        self._effects.changed |= things
        for thing in things:
            if thing.trait is not Trait.TABLE:
                thing.holds |= _without_known_imports(added)

    def _origin(self, node: ast.expr) -> str:
        root, dot, rest = dotted_name(node).partition(".")
        origins = sorted(thing.origin for thing in self._lookup(root) if thing.origin)
        return origins[0] + dot + rest if origins else ""

    def _lookup(self, name: str) -> Things:
        if name in self._scope:
            return self._scope[name]
        return self.globals.setdefault(name, {Thing(unknown=not is_provided(name))})

    def _value(self, node: ast.AST | None) -> Things:
        match node:
            case ast.Constant(str()):
                return {Thing(trait=Trait.IMMUTABLE)}
            case None | ast.Constant():
                return {Thing()}
            case ast.Name(name):
                things = self._lookup(name)
                self._effects.changed |= {t for t in things if t.trait is Trait.USED_UP}
                return things
            case ast.Attribute(owner, name):
                if origin := self._origin(node):
                    if origin in ("os.environ", "os.getenv"):
                        self._effects.consults.add(SharedState.ENVIRONMENT)
                    return {Thing(unknown=libraries.is_unknown(origin))}
                things = self._value(owner)
                return things if name in _VIEWS else {Thing()} if name in _FACTS else reach(things)
            case ast.Subscript(owner, index):
                things = self._value(owner)
                self._value(index)
                if _selects_a_copy(index):
                    return {Thing(trait=Trait.TABLE)}
                return reach(things)
            case ast.Call():
                return self._call(node, for_effect=False)
            case ast.Lambda():
                return {self._function(node)}
            case ast.NamedExpr(target):
                self._statement(node)
                return self._value(target)
            case ast.Yield() | ast.YieldFrom():
                self._statement(node)
                return {Thing()}
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                outer, self._scope = (
                    self._scope,
                    {} if self._scope is self.globals else dict(self._scope),
                )
                for loop in node.generators:
                    self._assign(loop.target, reach(self._value(loop.iter)))
                    self._block(loop.ifs)
                parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
                made = Thing({thing for part in parts for thing in self._value(part)})
                if isinstance(node, ast.GeneratorExp):
                    made.trait = Trait.USED_UP
                self._scope = outer
                return {made}
        parts = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        things = {thing for part in parts for thing in self._value(part)}
        if isinstance(node, ast.IfExp | ast.BoolOp | ast.Starred | ast.Await):
            return things
        if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict):
            return {Thing(things)}
        return {Thing(_inside(things) if isinstance(node, ast.BinOp) else set())}

    def _call(self, node: ast.Call, for_effect: bool) -> Things:
        if magic := magic_of(node):
            if magic.name in ("cd", "pushd", "popd"):
                self._effects.advances.add(SharedState.FOLDER)
            elif magic.name == "dotenv" or (
                magic.name in ("env", "set_env") and re.search(r"\w[= ]\S", magic.line)
            ):
                self._effects.advances.add(SharedState.ENVIRONMENT)
            return {Thing()}
        origin, method = self._origin(node.func), last_name(node.func)
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        source = self._value(owner or node.func)
        args = [self._value(argument) for argument in node.args]
        named = {keyword.arg or "": self._value(keyword.value) for keyword in node.keywords}
        if own := self._own_call(source, method if owner else None, args, named):
            return own
        given: Things = set().union(*args, *named.values())
        self._effects.changed |= named.get("out", set())
        for thing in given:
            if thing.code:  # Handed to `apply` or the like, which calls it.
                passed = reach(source | given) - {thing} if method in ("pipe", "map") else {Thing()}
                result = self._invoke(thing, [passed], {})
                if method == "pipe":
                    return result
        if origin:
            method = origin.rpartition(".")[2]
        seeded = bool({"random_state", "seed", "rng"} & named.keys())
        self._randomness(origin, method, seeded, source | given)
        if origin or not owner:
            result = self._function_call(node, origin, method, args, given, for_effect, seeded)
        else:
            result = self._method_call(node, owner, source, args, named, for_effect)
        return result | self._unknown_call(node, method, source, given)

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
            if _may_change_its_object(node):
                passed |= objects
        else:
            return set()
        changed = {thing for thing in reach(passed) if thing.trait is not Trait.IMMUTABLE}
        self._effects.changed |= changed
        data = {thing for thing in changed if not (thing.origin or thing.code or thing.methods)}
        made = Thing(changed - data, unknown=True)
        if name[:1].isupper():
            made.built_from = data
        return {made} | data

    def _method_call(
        self,
        node: ast.Call,
        owner: ast.expr,
        source: Things,
        args: list[Things],
        named: dict[str, Things],
        for_effect: bool,
    ) -> Things:
        method = last_name(node.func)
        given: Things = set().union(*args, *named.values())
        in_place = any(
            k.arg in ("inplace", "in_place") and getattr(k.value, "value", True) is not False
            for k in node.keywords
        )
        if last_name(owner) in ("plot", "style"):
            return {Thing()}
        if method == "to_sql":
            self._effects.changed |= args[1] if args[1:] else named.get("con", set())
        elif method in ("sql", "execute") and _is_query(node):
            return {Thing(set(source))}
        elif method in CONTAINER_CHANGERS or in_place:
            self._change(source, set() if in_place else given)
        elif (
            method in DATA_CHANGERS
            or libraries.CHANGER.fullmatch(method)
            or (for_effect and not libraries.only_looks(method))
        ):
            self._change(reach(source), set() if "fit" in method else given)
        if any(thing.trait is Trait.INTERACTIVE for thing in source):
            return {Thing(trait=Trait.INTERACTIVE)}
        if method in libraries.SHARES:
            return reach(source) | (given if method in ("get", "setdefault") else set())
        if all(thing.trait is Trait.TABLE for thing in source):
            return {Thing(trait=None if libraries.LEAVES_TABLE.fullmatch(method) else Trait.TABLE)}
        return {Thing(_inside(source) if method == "copy" else set())}

    def _function_call(
        self,
        node: ast.Call,
        origin: str,
        name: str,
        args: list[Things],
        given: Things,
        for_effect: bool,
        seeded: bool,
    ) -> Things:
        package = origin.partition(".")[0]
        unknown = bool(origin) and libraries.is_unknown(origin)
        if state := libraries.changes_state(origin):
            self._effects.advances.add(state)
        elif origin == "os.getenv" or origin.startswith("os.environ."):
            self._effects.consults.add(SharedState.ENVIRONMENT)
        elif name in libraries.CHANGES_ARGUMENT and args:
            self._change(args[0], given - args[0])
        elif for_effect and unknown and not libraries.only_looks(name):
            self._effects.changed.add(self._packages[package])
        elif origin and not libraries.seeds(origin):
            is_sql = package == "duckdb" and name in ("sql", "execute") and not _is_query(node)
            if is_sql or (
                for_effect and (libraries.SETTING.fullmatch(name) or "rcParams" in origin)
            ):
                self._effects.changed.add(self._packages[package])
        if name in libraries.PASSES_ON:
            return reach(given) or {Thing()}
        made = Thing(_without_known_imports(given) if libraries.GATHERS.fullmatch(name) else set())
        if name in ("list", "tuple", "set", "sorted", "copy"):
            made.holds = _inside(made.holds)
        if (
            name in libraries.USED_UP
            or package == "itertools"
            or "chunksize" in {k.arg for k in node.keywords}
        ):
            made.trait = Trait.USED_UP
        elif libraries.MAKES_TABLE.fullmatch(origin):
            made.trait = Trait.TABLE
        elif libraries.STOCHASTIC.search(name) and not seeded:
            made.trait = Trait.STOCHASTIC
        elif package in libraries.INTERACTIVE_PACKAGES:
            made.trait = Trait.INTERACTIVE
        elif package == "pathlib":
            made.trait = Trait.IMMUTABLE
        return {made}

    def _randomness(self, origin: str, method: str, seeded: bool, involved: Things) -> None:
        if state := libraries.seeds(origin):
            self._effects.seeds.add(state)
        elif state := libraries.draws(origin, method, seeded):
            self._effects.advances.add(state)
        elif re.match("fit|cross_val|split", method) and any(
            thing.trait is Trait.STOCHASTIC for thing in reach(involved)
        ):
            self._effects.advances.add(SharedState.NUMPY_RANDOM)

    def _own_call(
        self, source: Things, method: str | None, args: list[Things], named: dict[str, Things]
    ) -> Things:
        """The result, if this calls a function, class or method that the user wrote."""
        result: Things = set()
        for thing in source:
            classes = [held for held in (thing, *thing.holds) if held.methods]
            if method is None and thing.code:
                result |= self._invoke(thing, args, named)
            elif method is None and thing.methods:
                made = Thing({thing}.union(*args, *named.values()), unknown=thing.unknown)
                if "__init__" in thing.methods:
                    self._invoke(thing.methods["__init__"], [{made}, *args], named)
                result.add(made)
            elif found := next(
                filter(None, (c.methods.get(method or "__call__") for c in classes)), None
            ):
                static = "staticmethod" in map(last_name, getattr(found.code, "decorator_list", ()))
                result |= self._invoke(found, args if static else [{thing}, *args], named)
        return result

    def _invoke(self, function: Thing, args: list[Things], named: dict[str, Things]) -> Things:
        code = function.code
        self._calls += 1
        if code is None or function in self._stack:
            return {Thing()}
        given: Things = set().union(*args, *named.values())
        if self._calls > _MAX_CALLS:
            self._effects.changed |= reach(given)
            return reach(given) or {Thing()}
        scope = {name: {Thing(set(given))} for name in parameter_names(code)} | function.closure
        positional = [parameter.arg for parameter in code.args.posonlyargs + code.args.args]
        scope |= dict(zip(positional, args, strict=False)) | named
        outer = self._scope, self._returned, self._branching
        self._scope, self._returned, self._branching = scope, set(), 0
        self._stack.append(function)
        self._block([ast.Return(code.body)] if isinstance(code, ast.Lambda) else code.body)
        self._stack.pop()
        result = self._returned or {Thing()}
        self._scope, self._returned, self._branching = outer
        kinds = {type(node) for node in ast.walk(code)}
        if ast.Nonlocal in kinds:
            self._effects.changed.add(function)
        if kinds & {ast.Yield, ast.YieldFrom}:
            return {Thing(result | {function}, trait=Trait.USED_UP)}
        return result


def _inside(things: Things) -> Things:
    return {held for thing in things for held in thing.holds}


def _without_known_imports(things: Things) -> Things:
    return {thing for thing in things if thing.unknown or not thing.origin}


def _may_change_its_object(call: ast.Call) -> bool:
    """For an object of unknown type. It may well be a table, so a table's methods only look."""
    if not isinstance(call.func, ast.Attribute):
        return True
    if last_name(call.func.value) in _ACCESSORS or _is_query(call):
        return False
    return not libraries.only_looks(call.func.attr)


def _selects_a_copy(index: ast.expr) -> bool:
    """A mask or a list of columns."""
    if isinstance(index, ast.Tuple):
        return any(map(_selects_a_copy, index.elts))
    operator = getattr(index, "op", None)
    return isinstance(index, ast.Compare | ast.List) or isinstance(
        operator, ast.BitAnd | ast.BitOr | ast.Invert
    )


def _is_query(call: ast.Call) -> bool:
    text = next(filter(None, map(text_of, ast.walk(call))), "")
    return re.match(r"(?i)\s*(select|with|from|show|describe|summarize)\b", text) is not None
