"""The variables as they were before an attempt: what it changed, and how to put them back."""

from __future__ import annotations

import gc
import random
import re
import sys
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ...data.compare import compare
from ...data.joins import Join
from ...data.kinds import is_connection
from ...data.table_view import TableView
from ...plan.model import Change
from ...source.names import PAST_CELLS
from ...source.syntax import parse
from . import process
from .databases import LocalConnection
from .interior import LibraryObjects
from .memory_use import memory_use
from .object_graph import OVERHEAD, CodeGraph, ObjectGraph
from .reach import Access, reach
from .state import Detail, Loss, State
from .streams import Unknown

_SHELL_NAMES = frozenset({"In", "Out", "get_ipython", "exit", "quit"})
_SHELL_PATTERN = re.compile(rf"{PAST_CELLS.pattern}|_exit_code|__\w+__")
_UNBOUND: Any = object()
_MOST_LISTED = 20_000


def variables(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The user's own names, without IPython's."""
    items = list(namespace.items())
    return {name: value for name, value in items if type(name) is str and not _is_ipythons(name)}


@lru_cache(2**15)
def _is_ipythons(name: str) -> bool:
    """Whether IPython made this name. It adds some with each cell, so this has to be fast."""
    return name in _SHELL_NAMES or _SHELL_PATTERN.fullmatch(name) is not None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection, which would double the time of a walk and free nothing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@dataclass
class Moment:
    """How the variables would differ from now if some snapshots were restored."""

    bindings: dict[str, Any] = field(default_factory=dict)
    states: dict[tuple[int, type], State] = field(default_factory=dict)


class Snapshot:
    @_collector_paused()
    def __init__(
        self, namespace: dict[str, Any], code: str, room: Callable[[int, bool], bool]
    ) -> None:
        """`room(total, needed)` says whether copies may take `total` bytes."""
        self.namespace = namespace
        self.touched: frozenset[str] = frozenset()
        """Once sealed: the names that the attempt bound, deleted or changed in place."""
        self.bound: frozenset[str] = frozenset()
        """Once sealed: those of them that it bound or deleted."""
        self.objects_changed: frozenset[int] = frozenset()
        """Once sealed: the ids of the objects that it changed in place, or may have."""
        self.held: dict[Hashable, int] = {}
        """Once sealed: the memory that it refers to, which variables may share."""
        self.at_most = 0
        """All of `held`: what it would keep alive if the variables were gone."""
        self.joins: list[Join] = []
        """The attempt's joins that may be accidents. The caller adds them as they run."""
        self._code = code
        self._before = variables(namespace)
        self._after: dict[str, Any] = {}
        self._changes: list[Change] | None = None
        self._first_rows: dict[str, int] = {}
        self._settings = process.settings()
        self._left = ObjectGraph()
        self._saved = CodeGraph(namespace, self._before)
        self.reach = reached = reach(code, namespace)
        self._named = list(reached.names)
        self._saved.explore(reached)
        reached.everything = self._saved.everything
        self.followed, self.strings = self._saved.followed, self._saved.strings
        self.reached_too_many = self._saved.is_cut_short or len(self._saved.states) > _MOST_LISTED
        self.connections = frozenset(
            key for key, states in self._saved.states.items() if any(map(_is_connected, states))
        )
        """The ids of the database connections that the attempt can reach."""
        self._reached = self._marks(() if self.reached_too_many else self._saved.states, raw=True)
        for generator in _global_generators():
            self._saved.add(generator)
        self._saved.save(room)
        self._library_objects = LibraryObjects(self._saved)

    def unprotected(self) -> list[Loss]:
        """Before the attempt: the data that it may change, and that could not be put back."""
        return [loss for state in self._saved.uncopied() for loss in self._losses(state)]

    def objects_read(self, draws: bool) -> frozenset[int]:
        """Once sealed: the ids of the mutable objects that the attempt could reach.

        With `draws`, the global random generators count even if it left them as they were.
        """
        generators = map(id, _global_generators() if draws else ())
        return self._reached | self.objects_changed | frozenset(generators)

    def note_new_tables(self) -> None:
        """Between two statements of the attempt: count the rows of tables that it has just made.

        A later statement may replace such a table, and is then compared with this count.
        """
        for name in self._named:
            value = self.namespace.get(name)
            if name not in self._first_rows and value is not self._before.get(name):
                with suppress(Exception):  # A broken subclass must not fail the attempt.
                    if table := TableView.of(value):
                        self._first_rows[name] = table.rows

    @_collector_paused()
    def seal(self) -> list[Change]:
        """After a successful attempt: return its changes, and keep only what undoes them."""
        if self._changes is not None:
            return self._changes
        for setting in self._settings:
            setting.seal()
        saved, before, after = self._saved, self._before, variables(self.namespace)
        suspects = self._suspects()
        changed = {key for key in suspects if any(s.shows_change() for s in suspects[key])}
        holders = saved.holding(changed)
        names = [
            name
            for name in {**after, **before}
            if before.get(name, _UNBOUND) is not after.get(name, _UNBOUND)
            or id(before[name]) in holders
        ]
        old = {name: self._as_it_was(v) if id(v) in changed else v for name, v in before.items()}
        self._changes = compare(old, after, names, parse(self._code), self._first_rows, self.joins)
        self.touched = frozenset(names)
        self.bound = frozenset(
            name for name in names if before.get(name, _UNBOUND) is not after.get(name, _UNBOUND)
        )
        unseen = {key for key in suspects if any(map(_may_hide_a_change, suspects[key]))}
        raw = {key for key in changed if saved.access.get(key) is Access.RAW}
        self.objects_changed = self._marks(raw, raw=True) | self._marks(changed | unseen, raw=False)

        self._after = {name: after[name] for name in names if name in after}
        self._left = ObjectGraph(skip=(saved.objects.keys() - holders) | {id(self.namespace)})
        for value in self._after.values():
            self._left.add(value)
        self._left.watch()
        self._left.skip = ()

        saved.narrow(suspects)
        self._library_objects.forget()
        self._before = {
            n: v for n, v in before.items() if n in self.touched or id(v) in saved.objects
        }
        self._measure_memory()
        return self._changes

    def changed_since(self, moment: Moment | None = None) -> list[str]:
        """The variables that restoring would touch, and that are not as the attempt left them."""
        moment = moment or Moment()
        drifted = self._left.holding(
            key
            for key, states in self._left.states.items()
            for state in states
            if state.shows_change(moment.states.get((key, type(state))))
        )
        return [
            name
            for name in sorted(self.touched)
            if (left := self._after.get(name, _UNBOUND))
            is not moment.bindings.get(name, self.namespace.get(name, _UNBOUND))
            or id(left) in drifted
        ]

    def rewind(self, moment: Moment) -> None:
        """Move a moment to before this attempt, without touching a variable."""
        moment.bindings.update((name, self._before.get(name, _UNBOUND)) for name in self.touched)
        for key, states in self._saved.states.items():
            moment.states.update(((key, type(state)), state) for state in states)

    def restore(self, keep: Collection[str] = ()) -> list[Loss]:
        """Put the variables back in place, but for those in `keep`, and say what could not be."""
        kept = ObjectGraph(skip={id(self.namespace)})
        for name in keep:
            kept.add(self.namespace.get(name))
        sealed = self._changes is not None
        suspects = self._saved.states if sealed else self._suspects()
        states = [s for key in suspects if key not in kept.objects for s in suspects[key]]
        for name in self.touched if sealed else {*self._before, *variables(self.namespace)}:
            if name in keep:
                continue
            if name in self._before:
                self.namespace[name] = self._before[name]
            else:
                self.namespace.pop(name, None)
        for state in states:
            with suppress(Exception):  # The check below reports it.
                state.restore()
        losses = [loss for state in states if not state.holds() for loss in self._losses(state)]
        for setting in self._settings:
            losses += setting.restore()
        return sorted(set(losses), key=lambda loss: (not loss.data, loss.name, loss.reason))

    def states_left(self) -> list[State]:
        """Just before `restore`: copies of the objects that it is about to put back, for `redo`."""
        states = []
        for key, saved in self._saved.states.items():
            for state in (one.now() for one in saved if one.tracked):
                state.keep(Detail.COPY, raw=self._saved.access.get(key) is Access.RAW)
                states.append(state)
        return states

    def stuck(self) -> set[int]:
        """Just after `restore`: the ids of the objects that still hold the attempt's changes."""
        return {
            key
            for key, states in self._saved.states.items()
            if key in self.objects_changed and not all(state.holds() for state in states)
        }

    def made_any(self, objects: Collection[int]) -> bool:
        """Whether the attempt made one of these objects, or put it into a variable."""
        return any(key in self._left.objects for key in objects)

    def redo(self, states: list[State]) -> None:
        """Leave the variables as the attempt did, without running it. It can then be undone again.

        All that it read has to be as it was then. What it only overwrote may differ.
        """
        for name in self.bound:
            self._before.pop(name, None)
            if name in self.namespace:
                self._before[name] = self.namespace[name]
            if name in self._after:
                self.namespace[name] = self._after[name]
            else:
                self.namespace.pop(name, None)
        for state in states:
            state.restore()
        for setting in self._settings:
            setting.redo()
        self._measure_memory()

    def _marks(self, keys: Collection[int], raw: bool) -> frozenset[int]:
        """These objects' ids, and the addresses of the memory that they share with views."""
        marks = set(keys)
        for state in (state for key in keys for state in self._saved.states[key]):
            with suppress(Exception):  # What cannot be read has no memory that we know of.
                marks.update(map(hash, state.exposed(raw)))
        return frozenset(marks)

    def _suspects(self) -> dict[int, list[State]]:
        """The states whose objects have changed, or for which we cannot tell."""
        found: dict[int, list[State]] = {}
        for key, states in self._saved.states.items():
            for state in states:
                if self._may_have_changed(state):
                    found.setdefault(key, []).append(state)
        return found

    def _may_have_changed(self, state: State) -> bool:
        if isinstance(state, Unknown):
            return self._library_objects.may_have_changed(state)
        return not state.holds()

    def _as_it_was(self, value: Any) -> Any:
        with suppress(Exception):
            return self._saved.states[id(value)][0].value()
        return value

    def _losses(self, state: State) -> list[Loss]:
        key = id(state.target)
        holders = self._saved.holding([key])
        names = [name for name, value in self._before.items() if id(value) == key]
        names = names or [name for name, value in self._before.items() if id(value) in holders]
        return [Loss(n, state.reason, state.data) for n in names or [type(state.target).__name__]]

    def _measure_memory(self) -> None:
        states = [state for states in self._saved.states.values() for state in states]
        old = [value for name, value in self._before.items() if name in self.touched]
        self.held = memory_use([*old, *self._after.values()])
        self.held.update(memory_use(value for state in states for value in state.kept()))
        self.held["states", id(self)] = OVERHEAD * (len(states) + len(self._left.states))
        self.at_most = sum(self.held.values())


def _is_connected(state: State) -> bool:
    return isinstance(state, LocalConnection) or (not state.tracked and is_connection(state.target))


def _may_hide_a_change(state: State) -> bool:
    """For a state that does not match: whether the object may have changed unnoticed.

    What is written through a database connection is watched separately.
    """
    if isinstance(state, LocalConnection):
        return True  # It was closed.
    return not state.tracked and not is_connection(state.target)


def _global_generators() -> list[Any]:
    found = [random.random.__self__]  # type: ignore[attr-defined]
    if "numpy" in sys.modules:
        with suppress(AttributeError):  # NumPy loads its `random` on first use.
            found.append(sys.modules["numpy"].random.mtrand._rand)
    return found
