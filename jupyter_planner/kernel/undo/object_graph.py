"""Find the objects that variables hold, and save the state of each mutable one."""

from __future__ import annotations

import types
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from typing import Any

from ...data.kinds import is_a
from ...source.mutation import reachable
from . import classify
from .objects import attributes
from .reach import ANYTHING, ESCAPES, Access, Reach, names_in
from .state import Detail, State
from .streams import Outside
from .tables import Array, Pandas, memory_of

SMALL = 1 << 10
"""Bytes of one object that are copied whatever the budget."""
LARGE = 32 << 20
"""Bytes from which data that the code only reads is not worth a copy."""
MOST_OBJECTS = {Access.READ: 10_000, Access.WRITE: 1_000_000, Access.RAW: 1_000_000}
"""For each variable, since a walk takes microseconds an object."""
OVERHEAD = 600
"""Bytes that a state itself takes, roughly."""


class ObjectGraph:
    """The objects that some values hold, and which object holds which."""

    def __init__(self, skip: Container[int] = ()) -> None:
        self.skip = skip
        self.objects: dict[int, Any] = {}
        self.states: dict[int, list[State]] = {}
        self.access: dict[int, Access] = {}
        self.holders: defaultdict[int, list[int]] = defaultdict(list)
        self.is_cut_short = False
        """A variable held too many objects to walk them all."""
        self._immutable = set(classify.SCALARS)
        self._parts: dict[type, list[classify.Part]] = {}

    def add(self, root: Any, access: Access = Access.WRITE) -> None:
        todo, left = [root], MOST_OBJECTS[access]
        while todo:
            value = todo.pop()
            key = id(value)
            if key in self.skip or self.access.get(key, -1) >= access or self._is_immutable(value):
                continue
            if (left := left - 1) < 0:
                self.is_cut_short = True
                if access > Access.READ:
                    reason = "it holds too many objects to copy"
                    self.states.setdefault(id(root), []).append(Outside(root, reason, data=True))
                return
            known = key in self.objects
            self.objects[key], self.access[key] = value, access
            try:
                if not known and (states := self._states_of(value)):
                    self.states[key] = states
                children = self._children(value)
            except Exception:  # A closed stream, a half-built subclass, a hostile metaclass.
                self.states[key] = [Outside(value, "it could not be read")]
                continue
            if not self._immutable.issuperset(map(type, children)):
                if access is Access.READ:
                    self.is_cut_short |= len(children) > left + 1
                    del children[left + 1 :]
                children = [child for child in children if not self._is_immutable(child)]
                for child in children:
                    self.holders[id(child)].append(key)
                todo += children

    def _is_immutable(self, value: Any) -> bool:
        cls = type(value)
        if cls not in self._parts and cls not in self._immutable and classify.is_immutable(value):
            self._immutable.add(cls)
        return cls in self._immutable

    def _states_of(self, value: Any) -> list[State]:
        return [part(value) for part in self._parts_of(value)]

    def _parts_of(self, value: Any) -> list[classify.Part]:
        cls = type(value)
        if cls not in self._parts or issubclass(cls, type):
            self._parts[cls] = classify.parts_of(value)
        return self._parts[cls]

    def _children(self, value: Any) -> list[Any]:
        children = [] if type(value) in (list, dict) else classify.links(value)
        for state in self.states.get(id(value), ()):
            children += state.children()
        return children

    def holding(self, keys: Iterable[int]) -> set[int]:
        """These objects, and all that hold one of them, however deep."""
        return reachable(keys, lambda key: self.holders.get(key, ()))

    def narrow(self, states: dict[int, list[State]]) -> None:
        """Drop all states but these, and the paths that lead to their objects."""
        self.states = states
        needed = self.holding(self.states)
        self.objects = {key: self.objects[key] for key in needed if key in self.objects}
        self.access = {key: self.access[key] for key in self.objects}
        self.holders = defaultdict(list, {key: self.holders[key] for key in needed})
        self.skip, self._parts = (), {}

    def save(self, room: Callable[[int, bool], bool]) -> None:
        """Copy as many objects as fit, starting with those that the code may write to.

        `room(total, needed)` says whether copies may take `total` bytes in all.
        """
        queue = [
            (self._is_read(key), state.cost(self.access[key] is Access.RAW), key, state)
            for key, states in self.states.items()
            for state in states
        ]
        total = 0
        for read, cost, key, state in sorted(queue, key=lambda entry: entry[:2]):
            only_sampled = read and cost > LARGE
            fits = cost <= SMALL or (not only_sampled and room(total + cost, not read))
            raw = self.access[key] is Access.RAW
            if fits and self._keep(key, state, Detail.COPY, raw):
                total += cost
            else:
                state.reason = f"it is too large for the undo memory ({cost / 1e6:,.1f} MB)"
                self._keep(key, state, Detail.SAMPLE if only_sampled else Detail.DIGEST, raw)

    def uncopied(self) -> list[State]:
        """After `save`: the data that may be written, and for whose copy there was no room."""
        return [
            state
            for key, states in self.states.items()
            for state in states
            if state.detail is Detail.DIGEST and not self._is_read(key)
        ]

    def _is_read(self, key: int) -> bool:
        read_only = self._is_on_disk(key) and self.objects[key].mode == "r"
        return read_only or self.access[key] is Access.READ

    def _is_on_disk(self, key: int) -> bool:
        return isinstance(self.states[key][0], Array) and is_a(self.objects[key], "numpy", "memmap")

    def watch(self) -> None:
        """Keep just enough to notice changes."""
        for key, states in self.states.items():
            # A file that is mapped into memory may be terabytes.
            detail = Detail.SAMPLE if self._is_on_disk(key) else Detail.DIGEST
            for state in list(states):
                self._keep(key, state, detail, raw=False)

    def _keep(self, key: int, state: State, detail: Detail, raw: bool) -> bool:
        try:
            state.keep(detail, raw)
        except Exception:  # Above all, MemoryError.
            if detail is not Detail.COPY:
                self.states[key] = [Outside(state.target, "it could not be copied", data=True)]
            return False
        return True


class CodeGraph(ObjectGraph):
    """Also follows the user's functions and classes to the variables that they use."""

    def __init__(self, namespace: Mapping[str, Any], variables: Mapping[str, Any]) -> None:
        super().__init__(skip={id(namespace)})
        self._namespace, self._variables = namespace, variables
        self.followed: set[str] = set()
        """The names in the user's functions that the code may call."""
        self.strings: set[str] = set()
        """The text in those functions."""
        self._todo: list[tuple[Any, Access]] = []
        self._classes: set[type] = set()
        self._handled: set[int] = set()
        self.everything = self._escapes = self._bases = False

    def explore(self, found: Reach) -> None:
        self._bases = found.bases
        self._use(sorted(found.names.items(), key=lambda entry: entry[1]))
        self._handle(found.handled)
        if found.everything:
            self._use_everything()
        while self._todo:
            self.add(*self._todo.pop())
        if self._escapes:  # A function takes raw memory, and any table may be its argument.
            self.access = {k: Access.RAW if a else a for k, a in self.access.items()}
        self._add_views()
        self._variables = {}

    def is_handled(self, key: int) -> bool:
        """Whether the code may call this object's methods, or pass it on, other than to read."""
        return any(map(self._hands_over, reachable([key], self._holders_that_hand_over)))

    def _holders_that_hand_over(self, key: int) -> list[int]:
        """The holders through which code may use an object. Reading a table does not count."""
        return [
            holder
            for holder in self.holders.get(key, ())
            if self.access[holder] > Access.READ or not classify.is_data(self.objects[holder])
        ]

    def _hands_over(self, key: int) -> bool:
        value = self.objects[key]
        cls = value if issubclass(type(value), type) else type(value)
        runs_users_code = self.access[key] > Access.READ and classify.is_users(cls)
        return key in self._handled or runs_users_code

    def _handle(self, names: Iterable[str]) -> None:
        self._handled.update(id(self._variables[n]) for n in names if n in self._variables)

    def _add_views(self) -> None:
        """Add the variables that share memory with a written one, even if the code omits them."""
        exposed = {
            address
            for key, states in self.states.items()
            if self.access[key] is not Access.READ
            for state in states
            for address in state.exposed(self.access[key] is Access.RAW)
        }
        for value in self._variables.values() if exposed else ():
            with suppress(Exception):  # What cannot be read has no memory that we know of.
                parts = [] if self._is_immutable(value) else self._parts_of(value)
                if (Array in parts or Pandas in parts) and exposed & memory_of(value):
                    self.add(value, Access.RAW if Pandas in parts else Access.WRITE)

    def _use(self, names: Iterable[tuple[str, Access]]) -> None:
        self._todo += [(self._variables[n], access) for n, access in names if n in self._variables]

    def _use_everything(self) -> None:
        if not self.everything:
            self.everything = True
            self._use((name, Access.RAW) for name in self._variables)
            self._handle(self._variables)

    def _follow(self, code: types.CodeType) -> None:
        names = names_in(code)
        self.followed |= names
        self.strings |= {constant for constant in code.co_consts if type(constant) is str}
        self._escapes |= not names.isdisjoint(ESCAPES)
        self._use((name, Access.WRITE) for name in names)
        self._handle(names)
        if names & (ANYTHING - {"locals", "vars"}) or "get_ipython" in names:
            self._use_everything()

    def _children(self, value: Any) -> list[Any]:
        children = super()._children(value)
        cls = type(value)
        if self._bases and is_a(value, "numpy", "ndarray"):
            children.append(value.base)
        if cls not in self._classes:
            self._classes.add(cls)
            if classify.is_users(cls):
                self._todo.append((cls, Access.WRITE))
        if cls is types.FunctionType:
            cells = value.__closure__ or ()
            if value.__globals__ is self._namespace:
                self._follow(value.__code__)
            elif not classify.is_users_module(str(value.__module__)):
                # A library's decorator may wrap a function of the user's.
                inner = [cell.cell_contents for cell in cells]
                return children + [item for item in inner if type(item) is types.FunctionType]
            defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
            children += [*cells, *defaults, attributes(value)]
        elif cls is types.GeneratorType:
            if value.gi_frame and value.gi_frame.f_globals is self._namespace:
                self._follow(value.gi_code)
        elif "_cacher" in attributes(value) and is_a(value, "pandas", "Series"):
            # In pandas 2, a column that is changed in place updates the frame that it came from.
            self._todo.append((value._cacher[1](), self.access[id(value)]))
        return children
