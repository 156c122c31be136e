"""Which earlier statements each statement of the history depends on."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ..mutation import KNOWN_LIBRARIES
from ..names import PAST_CELLS, is_provided, uses_of_function
from .effects import Effects
from .heap import Heap
from .libraries import SharedState, Trait, is_installed
from .statements import Statement
from .summaries import summarise
from .things import Thing, any_is, reach, with_summaries

_SEEDED = (SharedState.NUMPY_RANDOM, SharedState.RANDOM, SharedState.TORCH_RANDOM)
_MOST_BINDERS = 32


@dataclass(frozen=True)
class Need:
    """The statements that are needed to give one name the value that it had at some point."""

    name: str
    makers: set[int]
    """The statements that bind it, and the last that changed each object in it."""
    certain: bool
    """The code cannot run without it."""
    bound: bool
    doubt: str
    called: bool
    """A function reads it."""


@dataclass
class Node:
    statement: Statement
    needs: list[Need] = field(default_factory=list)
    after: set[int] = field(default_factory=set)
    """Statements that set the shared state that it uses."""
    binds: set[str] = field(default_factory=set)


class Dependencies:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self.nodes: list[Node] = []
        self.heap = Heap()
        self._binders: dict[str, set[int]] = {}
        self._changers: dict[Thing, frozenset[int]] = {}
        self._state: dict[SharedState, int] = {}
        self._opaque: set[int] = set()
        """Statements that bind names which we cannot list."""
        self._doubts: dict[int, str] = {}
        for statement in statements:
            self._add(statement)

    def needs(self, certain: Iterable[str], possible: Iterable[str]) -> list[Need]:
        """What these names need now, with the globals of the functions that they lead to."""
        pending = [(name, False) for name in sorted(possible)] + [(n, True) for n in certain][::-1]
        found: dict[str, Need] = {}
        called: set[str] = set()
        while pending:
            name, is_certain = pending.pop()
            if name in found:
                continue
            things = reach(self.heap.globals.get(name, ()))
            binders = self._binders.get(name, set())
            makers = binders | self._changers_of(things)
            if not binders and not is_provided(name):
                makers |= self._opaque
            doubtful = makers & self._doubts.keys()
            doubt = self._doubts[min(doubtful)] if doubtful else ""
            if is_certain and not makers and PAST_CELLS.fullmatch(name):
                doubt = "it is the output of another cell"
            bound = bool(binders or self._opaque) or is_provided(name)
            found[name] = Need(name, makers, is_certain, bound, doubt, name in called)
            if inner := [uses_of_function(thing.code) for thing in things if thing.code]:
                called.update(name for used in inner for name in used.reads)
                reached = {name for used in inner for name in (*used.reads, *used.may_read)}
                pending[:0] = [(name, False) for name in sorted(reached)]
        return list(found.values())

    def state_for(self, effects: Effects, modules: Iterable[str]) -> set[int]:
        wanted = effects.needs | {SharedState.FOLDER}
        for module in modules:
            # It may be a client that takes a key or a password from an environment variable.
            if module not in KNOWN_LIBRARIES or module == "sqlalchemy":
                wanted.add(SharedState.ENVIRONMENT)
            if not is_installed(module):
                wanted.add(SharedState.IMPORT_PATH)
        return {self._state[state] for state in wanted if state in self._state}

    def _add(self, statement: Statement) -> None:
        number, magic, used = len(self.nodes), statement.magic, statement.uses
        node = Node(statement, self.needs(sorted(used.reads), used.may_read))
        self.nodes.append(node)
        for need in node.needs:
            self._shorten(need.name)
        doubt = statement.doubt or self._outside_source(used.reads)
        effects = self.heap.run(statement.nodes)
        scripts = ["%run"] if magic and magic.name == "run" else []
        node.after = self.state_for(effects, [*statement.modules, *scripts])
        certain = used.binds | self._unlisted(statement, number)
        # A function's `global` statement binds nothing until the function is called.
        only_defines = all(isinstance(part, ast.FunctionDef) for part in statement.nodes)
        node.binds = certain | effects.rebound | (set() if only_defines else used.may_bind)
        for name in node.binds:
            binders = self._binders.setdefault(name, set())
            binders.add(number)
            # `import a.b` adds to what `import a.c` bound.
            texts = (self.nodes[binder].statement.text for binder in binders)
            is_package = name in statement.modules and any(
                f"import {name}." in text for text in texts
            )
            if name in certain and not is_package:
                self._binders[name] = {number}
        for name in used.deletes - used.may_bind:
            self._binders.pop(name, None)
        if changed := with_summaries(effects.changed):
            node.after |= {n for n in self._changers_of(changed) if n not in self._doubts}
            self._changers |= dict.fromkeys(changed, frozenset([number]))
        if doubt:
            self._doubts[number] = doubt
        if not doubt or SharedState.FOLDER in effects.advances:
            # Draws from a generator that nobody seeded cannot be repeated, so they do not matter.
            advanced = {s for s in effects.advances if s in self._state or s not in _SEEDED}
            self._state |= dict.fromkeys(effects.seeds | advanced, number)

    def _changers_of(self, things: set[Thing]) -> set[int]:
        return set().union(*filter(None, map(self._changers.get, things)))

    def _shorten(self, name: str) -> None:
        """Limit the size of a name's needs, however often it is added to or bound in loops."""
        if name in self.heap.globals:
            for summary, parts in summarise(self.heap.globals, name).items():
                self._changers[summary] = frozenset(self._chained(self._changers_of(parts)))
        if len(self._binders.get(name, ())) > _MOST_BINDERS:
            self._binders[name] = self._chained(self._binders[name])

    def _chained(self, numbers: set[int]) -> set[int]:
        """Make the last of these statements need the others, so that it can stand for them."""
        sure = {number for number in numbers if number not in self._doubts}
        kept = set(sorted(numbers - sure)[-1:])  # A doubt must not be lost.
        if sure:
            self.nodes[max(sure)].after |= sure - {max(sure)}
            kept.add(max(sure))
        return kept

    def _outside_source(self, reads: Collection[str]) -> str:
        if any(name not in self._binders and PAST_CELLS.fullmatch(name) for name in reads):
            return "it comes from the output of another cell"
        if any(any_is(Trait.INTERACTIVE, self.heap.globals.get(name, set())) for name in reads):
            return "it comes from a widget or a plan's run"
        return ""

    def _unlisted(self, statement: Statement, number: int) -> set[str]:
        """Deal with statements that bind or remove names without spelling them out."""
        names: set[str] = set()
        for module in statement.uses.stars:
            contents = getattr(sys.modules.get(module), "__dict__", None)
            if contents is None:
                self._opaque.add(number)
                continue
            for name in contents.get("__all__") or [n for n in contents if not n.startswith("_")]:
                names.add(name)
                self.heap.globals[name] = self.heap.import_of(f"{module}.{name}")
        magic, reads = statement.magic, statement.uses.reads.keys()
        if magic and magic.name == "reset" and set(magic.line.split()) <= {"-f", "-s"}:
            self._binders.clear()
            self._opaque.clear()
            self.heap.globals.clear()
        elif magic and magic.name == "store" and magic.line.startswith("-r"):
            self._doubts[number] = "it comes from %store"
            names |= set(magic.line.split()[1:])
        elif (magic and magic.name in ("run", "pylab")) or reads & {"exec", "globals"}:
            self._opaque.add(number)
            for name, binders in self._binders.items():
                if not any(thing.origin for thing in self.heap.globals.get(name, ())):
                    binders.add(number)
        return names
