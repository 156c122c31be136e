"""The heap analysis for undo, which must not miss anything that code could write to.

For the set-up, a library's result is a new object unless it is known to share memory. Here it may
be a view of any of its arguments, and every function that the code defines may be called.
"""

from __future__ import annotations

import ast
from collections.abc import Container, Iterable

from ..mutation import ADDERS, ARGUMENT_CHANGERS, CHANGERS, ESCAPES, reachable
from ..names import Function
from . import libraries
from .calls import SPREAD, Call
from .heap import Heap
from .libraries import Trait
from .things import Thing, Things, are_tables, reach

_WRITERS = CHANGERS | ARGUMENT_CHANGERS
_NEVER_CALL_BACK = ADDERS | libraries.MEASURES


class SharingHeap(Heap):
    """After `run`, tells what is written, what through raw memory, and what is handled."""

    def __init__(self) -> None:
        super().__init__()
        self._sources: dict[Thing, Things] = {}
        """For each view, what it may share memory or objects with."""
        self._code_in: dict[Thing, Things] = {}
        """For each view, the user's functions and the unknown objects that it may call."""
        self._raw: Things = set()
        """Views that get round copy-on-write."""
        self._cells: Things = set()
        """Views that share objects only, and no memory."""
        self._converted: Things = set()
        """Views whose methods leave alone the library's object that they came from."""
        self._exposed: Things = set()
        """What is given to code that we cannot see."""
        self._handled: Things = set()
        self._parameters: dict[Function, Thing] = {}
        """For each function, a view of all that any call may pass to it."""
        self._untried: list[Thing] = []
        self._results: dict[Function, Things] = {}

    def write_raw(self, names: Iterable[str]) -> None:
        """Note that code which we cannot follow may do anything with these variables."""
        for name in names:
            self._effects.written.add(self._view(self._scopes.lookup(name), is_raw=True))

    def written(self) -> Things:
        return self._behind(self._effects.written | self._exposed)

    def written_raw(self) -> Things:
        memory = self._behind(self._effects.written | self._exposed, not_past=self._cells)
        return self._behind(memory & self._raw, not_past=self._cells)

    def handled(self) -> Things:
        """The things in which it may change a library's object, by a method or as an argument."""
        return self._behind(reach(self._effects.written | self._handled), not_past=self._converted)

    def _behind(self, things: Things, not_past: Container[Thing] = ()) -> Things:
        """These, and all that the views among them lead back to."""

        def sources(thing: Thing) -> Things:
            return set() if thing in not_past else self._sources.get(thing, set())

        first = set().union(*map(sources, things))
        return things | reachable(first, lambda thing: thing.holds | sources(thing))

    def _code_behind(self, things: Things) -> Things:
        own = {thing for thing in things if thing.code or thing.unknown}
        return own.union(*filter(None, map(self._code_in.get, things)))

    def _view(self, sources: Things, is_raw: bool = False, is_table: bool = False) -> Thing:
        """A `Thing` that is a view of `sources`: a write to it is a write to them.

        A copy of it still shares the objects in its cells.
        """
        cells = Thing(trait=Trait.TABLE)
        cells.holds.add(cells)
        view = Thing({cells}, trait=Trait.TABLE)
        self._sources[view] = self._sources[cells] = set(sources)
        self._cells.add(cells)
        if is_raw:
            self._raw.add(view)
        if not is_table:  # A table has its library's methods, whatever it was made from.
            self._code_in[view] = self._code_in[cells] = self._code_behind(reach(sources))
        return view

    def _follow(self, statements: Iterable[ast.stmt]) -> None:
        """Follow the code, then call each function that it defined, as a library might."""
        self._perhaps(statements)
        while self._untried:
            function, self._calls = self._untried.pop(), 0
            assert function.code
            parameter = self._parameters[function.code]
            self._code_in[parameter] |= self._code_behind(reach(self._sources[parameter]))
            self._sources[function] |= self._invoke(function, [], {SPREAD: {parameter}})

    def _function(self, node: Function) -> Things:
        (function,) = super()._function(node)
        if node not in self._parameters:
            self._parameters[node] = self._view(set())
            self._untried.append(function)
        self._sources[function] = self._results.setdefault(node, set())
        decorators = self._values(getattr(node, "decorator_list", ()))
        for decorator in [thing for thing in decorators if thing.code]:
            decorators |= self._invoke(decorator, [{function}], {})
        self._code_in[function] = self._code_behind(reach(decorators))
        return {function}

    def _import(self, name: str, origin: str) -> None:
        """An import that is repeated gives the object that the variable already has."""
        had = {thing for thing in self._scopes.current.get(name, ()) if not thing.origin}
        self._bind(name, self.import_of(origin) | had)

    def _attribute(self, owner: Things, name: str) -> Things:
        things = super()._attribute(owner, name)
        if name in ESCAPES:
            return things | {self._view(owner, is_raw=True)}
        return things if are_tables(owner) or name in libraries.INDEXERS else things | reach(owner)

    def _selection(self, owner: Things, index: ast.expr) -> Things:
        """Only a mask is sure to copy: `~i` may be a row, and a list the fields of records."""
        is_mask = any(isinstance(part, ast.Compare) for part in ast.walk(index))
        if is_mask and are_tables(owner):
            return {Thing({self._view(owner)}, trait=Trait.TABLE)}
        return reach(owner)

    def _assign(self, target: ast.expr | None, things: Things) -> None:
        """A table that the code made shares the objects in the cells of what is put into it."""
        super()._assign(target, things)
        if isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
            tables = {t for t in self._scopes.lookup(target.value.id) if t.trait is Trait.TABLE}
            if made := {table for table in tables if table not in table.holds}:
                cells = self._view(things, is_table=True).holds
                for table in made:
                    table.holds |= cells

    def _enter(self, context: ast.expr) -> Things:
        things = super()._enter(context)
        self._handled |= things
        return things | {self._view(things)}

    def _called_back_with(self, call: Call) -> Things:
        return super()._called_back_with(call) | {self._view(call.source | call.given)}

    def _apply(self, call: Call) -> Things:
        passed = call.source | call.given
        self._hand_over(call, passed)
        things = super()._apply(call)
        if not call.is_dotted and call.name in libraries.MEASURES:
            return things
        is_raw = call.name in ESCAPES and call.name != "values"  # That method is a dict's.
        is_table = are_tables(things) and (bool(call.origin) or self._is_table(call.source))
        view = self._view(passed, is_raw, is_table)
        if libraries.converts(call.node):
            self._converted |= {view, *view.holds}
            return {Thing(), view}
        # Only a write to a part of a copy is a write to what it was made from.
        if call.is_dotted and not call.origin and call.name == "copy" and not call.given:
            return things | {Thing(set(view.holds), trait=Trait.TABLE)}
        if are_tables(call.source) and libraries.makes_new_table(call.node):
            return things | {Thing({view}, trait=Trait.TABLE)}
        return things | {view}

    def _is_table(self, things: Things) -> bool:
        return are_tables(things) and not things <= self._sources.keys()

    def _hand_over(self, call: Call, passed: Things) -> None:
        if not libraries.only_shows(call.node):
            self._handled |= call.given if libraries.only_reads(call.node) else passed
        for thing in self._code_behind(reach(passed)):
            if thing.code:
                self._sources[self._parameters[thing.code]] |= passed
        if call.name in ADDERS and call.is_dotted:  # The container may be behind a view.
            for container in self._behind(call.source) - call.source:
                if container.trait is None:
                    container.holds |= call.given
        if self._runs_unseen_code(call):
            self._exposed |= reach(passed)

    def _runs_unseen_code(self, call: Call) -> bool:
        is_plain = all(t.code or t.trait in (Trait.CALLABLE, Trait.CLASS) for t in call.source)
        if not (call.is_dotted or is_plain):  # A bound method, or a container's element.
            return True
        if any(thing.unknown for thing in self._code_behind(call.source)):
            return True
        if call.name in _NEVER_CALL_BACK:
            return False
        arguments = [*call.node.args, *(keyword.value for keyword in call.node.keywords)]
        if any(getattr(argument, "attr", "") in _WRITERS for argument in arguments):
            return True
        return any(t.unknown and t.trait is Trait.CALLABLE for t in reach(call.given))
