"""Follow code without running it, and report each call with what is known of its arguments."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from ..mutation import CONTAINER_CHANGERS
from ..names import Function, defaults_of, names_in, parameter_names, uses_of_function
from ..syntax import TIMED, Magic, imported, last_name, magic_of
from . import databases, distributed
from .operations import combined, computed, derived, formatted, item_of, joined, path_part
from .values import MAX_ITEMS, SCRATCH, UNKNOWN, Call, Value, canonical, constant, either

_MAX_ROUNDS = 256
_MAX_DEPTH = 12


class Walker:
    """Works out values. Subclasses watch calls and magics, and know the names from before."""

    def __init__(self, follow_calls: bool = True) -> None:
        self.globals: dict[str, Value] = {}
        self.scope = self.globals
        self.line = 1
        self.uncertain = 0
        """Above zero in code that may run any number of times."""
        self.called: set[ast.AST] = set()
        self.stack: list[Function] = []
        self._follow_calls = follow_calls
        self.own_nodes: set[ast.AST] = set()
        self._rounds = 1
        self._returned: list[Value] = []

    def on_call(self, call: Call) -> Value:
        return self.result_of(call, folder=None)

    def result_of(self, call: Call, folder: Path | None) -> Value:
        if result := computed(call, folder):
            return result
        name = call.name
        first, second = (call.argument(n) or UNKNOWN for n in (0, 1))
        if name == "getattr" and second.known:
            return self.attribute(first, second.text)
        if name in ("__import__", "importlib.import_module") and first.known:
            return Value(canonical(first.text))
        if distributed.collects(call):
            return UNKNOWN
        return Value(
            origin=name and name[:400] + "()",
            database=databases.connected(call),
            distributed=distributed.is_distributed(call),
            reduced=distributed.is_reduced(call),
        )

    def on_magic(self, magic: Magic) -> None:
        pass

    def from_before(self, name: str) -> Value | None:
        return None

    def lookup(self, name: str) -> Value:
        if found := self.scope.get(name) or self.globals.get(name) or self.from_before(name):
            return found
        for star in (self.globals.get("*") or self.from_before("*") or UNKNOWN).items or ():
            module = sys.modules.get(star.origin)
            exported = getattr(module, "__all__", dir(module))
            if name in exported if module else name not in vars(builtins):
                return Value(f"{star.origin}.{name}")
        return Value(name) if name in vars(builtins) or name == "get_ipython" else UNKNOWN

    def block(self, statements: Sequence[ast.AST]) -> None:
        for statement in statements:
            self._statement(statement)

    def invoke(self, function: Value, call: Call | None = None) -> Value:
        """Follow a call of the user's own function. With no call, its arguments are unknown."""
        node = function.code
        if isinstance(node, ast.ClassDef):
            for name, method in self._methods(node).items():
                if name.startswith("__"):
                    self._invoke_method(method, function, call if name == "__init__" else None)
            return Value("instance", code=node)
        if node is None or not self._follow_calls or node in self.stack:
            return UNKNOWN
        if len(self.stack) > _MAX_DEPTH:
            raise RecursionError
        self.called.add(node)
        scope = dict(function.closure or {}) | dict.fromkeys(parameter_names(node), UNKNOWN)
        if call:
            if not call.unpacked:
                scope |= {name: self.value(default) for name, default in defaults_of(node).items()}
            positional = [parameter.arg for parameter in node.args.posonlyargs + node.args.args]
            scope |= dict(zip(positional, call.args, strict=False)) | call.keywords
        outer = self.scope, self._returned, self.line
        self.scope, self._returned = scope, []
        self.stack.append(node)
        self.block([ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body)
        self.stack.pop()
        returned = self._returned or [UNKNOWN]
        self.scope, self._returned, self.line = outer
        for name in uses_of_function(node).may_bind & scope.keys():
            self.globals[name] = either(scope[name], self.lookup(name))
        return reduce(either, returned)

    def value(self, node: ast.AST | None) -> Value:
        match node:
            case None:
                return UNKNOWN
            case ast.Constant(value):
                return constant(value)
            case ast.Name(name):
                return self.lookup(name)
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner), name)
            case ast.Call():
                return self._call(node)
            case ast.JoinedStr(parts):
                return joined([self.value(part) for part in parts])
            case ast.FormattedValue(inner, conversion, spec):
                shown = formatted(self.value(inner), self.value(spec).text if spec else "")
                return shown if conversion in (-1, ord("s")) else UNKNOWN
            case ast.BinOp(left, operator, right):
                return combined(self.value(left), operator, self.value(right))
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                items = tuple(self.value(part) for part in parts)
                if any(isinstance(part, ast.Starred) for part in parts):
                    return UNKNOWN
                return Value(items=items, literal=all(item.literal for item in items))
            case ast.Dict(keys, values):
                pairs = [(self.value(k), self.value(v)) for k, v in zip(keys, values, strict=True)]
                entries = {k.text: v for k, v in pairs} if all(k.known for k, _ in pairs) else None
                return Value(
                    entries=entries, literal=all(k.literal and v.literal for k, v in pairs)
                )
            case ast.Subscript(owner, index):
                return item_of(self.value(owner), self.value(index))
            case ast.IfExp(test, one, other):
                self.value(test)
                return either(self.value(one), self.value(other))
            case ast.BoolOp(_, parts):
                return reduce(either, [self.value(part) for part in parts])
            case ast.NamedExpr(target, inner):
                self._assign(target, result := self.value(inner))
                return result
            case ast.Await(inner):
                return self.value(inner)
            case ast.Lambda():
                return self._function(node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                body: list[ast.AST] = (
                    [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
                )
                for loop in reversed(node.generators):
                    body = [ast.For(loop.target, loop.iter, [*loop.ifs, *body], [])]  # type: ignore[list-item]
                outer, self.scope = self.scope, dict(self.scope)
                self.block(body)
                self.scope = outer
                return UNKNOWN
        for child in ast.iter_child_nodes(node):
            self.value(child)
        return UNKNOWN

    def attribute(self, owner: Value, name: str) -> Value:
        if owner.is_path and (part := path_part(owner, name)):
            return part
        if owner.text == SCRATCH and name == "name":
            return Value(text=SCRATCH)
        origin = f"{owner.origin}.{name}" if owner.origin else ""
        if owner.origin and "(" not in owner.origin and name in ("os", "subprocess", "shutil"):
            origin = name  # A module that another module imported.
        if owner.is_path:
            return Value(f"pathlib.Path().{name}", element=owner)
        return replace(derived(owner), origin=canonical(origin))

    def _statement(self, node: ast.AST) -> None:
        if node in self.own_nodes:
            self.line = getattr(node, "lineno", self.line)
        match node:
            case ast.Import() | ast.ImportFrom():
                for name, origin in imported(node).items():
                    if name == "*":
                        stars = (Value(origin[:-2]), *(self.lookup("*").items or ()))
                        self.globals["*"] = Value(items=stars)
                    else:
                        self.scope[name] = Value(canonical(origin))
            case ast.Assign(targets, source):
                value = self.value(source)
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target, _, ast.expr() as source):
                self._assign(target, self.value(source))
            case ast.AugAssign(target, operator, source):
                self._assign(target, combined(self.value(target), operator, self.value(source)))
            case ast.Return(result):
                self._returned.append(self.value(result))
            case ast.ClassDef(name) if name == TIMED:
                self._branches(node.body, [])
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                self.scope[name] = defined = self._function(node)
                for decorator in node.decorator_list:
                    self.invoke(self.value(decorator), Call(UNKNOWN, "", args=[defined]))
                if isinstance(node, ast.ClassDef):
                    outer, self.scope = self.scope, dict(self.scope)
                    self.block(node.body)
                    self.scope = outer
                else:
                    self.block(list(defaults_of(node).values()))
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self._assign(item.optional_vars, self.value(item.context_expr))
                self.block(body)
            case ast.If(test, body, orelse):
                self.value(test)
                self._branches(body, orelse)
            case ast.For() | ast.AsyncFor():
                self._for(node)
            case ast.While(test, body, orelse):
                self._repeat(node, [test, *body, *orelse])
            case ast.Try() | ast.TryStar():
                self._branches(node.body + node.orelse, *(h.body for h in node.handlers))
                self.block(node.finalbody)
            case ast.Match(subject, cases):
                self.value(subject)
                self._branches([], *([*filter(None, [c.guard]), *c.body] for c in cases))
            case _:
                self.value(node)

    def _function(self, node: Function | ast.ClassDef) -> Value:
        return Value(code=node, closure=None if self.scope is self.globals else self.scope)

    def _assign(self, target: ast.expr | None, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.scope[name] = value
            case ast.Tuple(parts) | ast.List(parts):
                fits = value.items is not None and len(value.items) == len(parts)
                for n, part in enumerate(parts):
                    self._assign(part, value.items[n] if value.items and fits else derived(value))
            case ast.Starred(inner):
                self._assign(inner, UNKNOWN)
            case ast.Subscript(owner) | ast.Attribute(owner):
                self.value(target)
                self._forget_contents(owner)

    def _forget_contents(self, node: ast.expr) -> None:
        while isinstance(node, ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            value = self.lookup(node.id)
            if value.items is not None or value.entries is not None:
                self.scope[node.id] = value.blurred()

    def _branches(self, *paths: Sequence[ast.AST]) -> None:
        scope, before = self.scope, dict(self.scope)
        ends = []
        self.uncertain += 1
        for path in paths:
            self.block(path)
            ends.append(dict(scope))
            scope.clear()
            scope.update(before)
        self.uncertain -= 1
        for name in {n for end in ends for n, v in end.items() if v is not before.get(n)}:
            old = before.get(name) or self.from_before(name)
            scope[name] = reduce(either, filter(None, (end.get(name, old) for end in ends)))

    def _for(self, node: ast.For | ast.AsyncFor) -> None:
        source = self.value(node.iter)
        items = source.items or tuple(map(constant, source.entries or ()))
        jumps = any(isinstance(n, ast.Break | ast.Continue) for n in ast.walk(node))
        if self._follow_calls and 0 < len(items) <= min(MAX_ITEMS, _MAX_ROUNDS // self._rounds):
            self._rounds *= len(items)
            for item in items:
                self._assign(node.target, item)
                if jumps:
                    self._branches(node.body, [])
                else:
                    self.block(node.body)
            self._rounds //= len(items)
        else:
            element = source.element or item_of(Value(items=source.items), UNKNOWN)
            self._repeat(node, node.body, element)
        self.block(node.orelse)

    def _repeat(self, loop: ast.AST, body: Sequence[ast.AST], element: Value = UNKNOWN) -> None:
        changing = names_in(loop, ast.Store)
        self.scope.update({name: self.lookup(name).blurred() for name in changing})
        self.uncertain += 1
        self._assign(getattr(loop, "target", None), element)
        self.block(body)
        self.uncertain -= 1
        self.scope.update({name: self.lookup(name).blurred() for name in changing})

    def _call(self, node: ast.Call) -> Value:
        if magic := magic_of(node):
            self.on_magic(magic)
            return UNKNOWN
        if isinstance(node.func, ast.Attribute):
            receiver, method = self.value(node.func.value), node.func.attr
            function = self.attribute(receiver, method)
            if method in CONTAINER_CHANGERS:
                self._forget_contents(node.func.value)
        else:
            function = self.value(node.func)
            receiver = function.element or UNKNOWN
            method = function.origin.rpartition(".")[2] or last_name(node.func)
        args = [self.value(argument) for argument in node.args]
        keywords: dict[str, Value] = {}
        unpacked = any(isinstance(argument, ast.Starred) for argument in node.args)
        for keyword in node.keywords:
            value = self.value(keyword.value)
            keywords |= {keyword.arg: value} if keyword.arg else value.entries or {}
            unpacked |= keyword.arg is None and value.entries is None
        if node in self.own_nodes:
            self.line = node.lineno
        call = Call(function, method, receiver, args, keywords, unpacked)
        if function.code:
            return self.invoke(function, call)
        if isinstance(receiver.code, ast.ClassDef) and (
            own := self._methods(receiver.code).get(method)
        ):
            return self._invoke_method(own, receiver, call)
        for given in (*args, *keywords.values()):
            self._pass_on(given)
        return self.on_call(call)

    def _pass_on(self, function: Value) -> None:
        """A function that is handed to other code, such as `map`, is taken to be called."""
        if function.code and function.origin != "instance":
            self.uncertain += 1
            self.invoke(function)
            self.uncertain -= 1
        elif function.origin and ("(" not in function.origin or function.element):
            method = function.origin.rpartition(".")[2]
            self.on_call(Call(function, method, function.element or UNKNOWN, [UNKNOWN]))

    def _methods(self, node: ast.ClassDef) -> dict[str, Function]:
        methods: dict[str, Function] = {}
        for base in node.bases:
            parent = self.value(base).code
            if isinstance(parent, ast.ClassDef) and parent.name != node.name:
                methods |= self._methods(parent)
        functions = (ast.FunctionDef, ast.AsyncFunctionDef)
        return methods | {item.name: item for item in node.body if isinstance(item, functions)}

    def _invoke_method(self, method: Function, owner: Value, call: Call | None) -> Value:
        if "staticmethod" not in map(last_name, getattr(method, "decorator_list", ())):
            this = Value("instance", code=owner.code)
            call = replace(call, args=[this, *call.args]) if call else None
        return self.invoke(Value(code=method), call)
