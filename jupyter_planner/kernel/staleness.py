"""Find the inputs of a plan's cells that have changed since those cells ran."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

from ..source.file_changes import change_in
from ..source.syntax import to_python
from . import graph
from .history import History, Record
from .inputs import Input, Source
from .modules import file_of
from .undo.object_graph import ObjectGraph
from .undo.reach import Access, reach


@dataclass(frozen=True)
class Drift:
    """One input of one cell, compared with its current state."""

    record: Record
    input: Input
    words: str
    """How it differs. Empty for a variable that is another object with the same content."""


class Staleness:
    """Finds changed inputs. It rereads a variable only after code that may have changed it.

    Use it on the main thread only.
    """

    def __init__(self, history: History, namespace: dict[str, Any]) -> None:
        self._history, self._namespace = history, namespace
        self._examined: WeakSet[Record] = WeakSet()
        self._latest: dict[str, Input] = {}
        """Each variable as it was when it was last read."""
        self._doubted: WeakSet[Input] = WeakSet()
        """The inputs that later code may have changed in place."""

    def drifts(self, records: Sequence[Record], home: str, *, afresh: bool = False) -> list[Drift]:
        """Compare the inputs of one plan's records. With `afresh`, reread every variable."""
        self._examine_new_cells()
        if afresh:
            self._latest.clear()
        written = {name for record in records for name in record.writes.variables}
        files = {path for record in records for path in record.writes.files}
        objects = {key for record in records for key in record.writes.objects}
        remade = graph.remade(self._history.records, records) if written else set()
        the_plans_own = {Source.FILE: files, Source.VARIABLE: written - remade}
        found = []
        last_write = {path: n for n, record in enumerate(records) for path in record.writes.files}
        # A reload changes the functions that variables hold, in place.
        last_reload = max((n for n, one in enumerate(records) if _reloads(one)), default=-1)
        for place, record in enumerate(records):
            for then in record.observed.inputs if record.observed else ():
                if then.name in the_plans_own.get(then.source, ()):
                    continue
                if then.source is Source.MODULE and last_write.get(file_of(then.name), -1) > place:
                    continue  # The plan itself has edited it since.
                now = self._now(then)
                words = then.difference(now, then in self._doubted, home)
                is_same = words and now.identity == then.identity
                if is_same and (place < last_reload or self._holds_any(then, objects)):
                    words = f"{then.name} may have changed" if then in self._doubted else ""
                if words or now.identity != then.identity:
                    found.append(Drift(record, then, words))
        return found

    def _now(self, then: Input) -> Input:
        if then.source is not Source.VARIABLE:
            return Input.now(then.source, then.name, self._namespace)
        latest = self._latest.get(then.name)
        if not latest or latest.literal or latest.identity != id(self._namespace.get(then.name)):
            latest = self._latest[then.name] = Input.now(then.source, then.name, self._namespace)
        return latest

    def _holds_any(self, then: Input, objects: set[int]) -> bool:
        """Whether the plan itself has changed a part of this variable, under another name."""
        held = ObjectGraph(skip={id(self._namespace)})
        if objects and then.identity:
            held.add(self._namespace[then.name], Access.READ)
        return not objects.isdisjoint(held.objects)

    def _examine_new_cells(self) -> None:
        watched: list[tuple[str, Input]] = []
        for record in self._history.records:
            if watched and record not in self._examined:
                self._examine(record, [one for plan, one in watched if plan != record.plan])
            self._examined.add(record)
            if record.observed:
                inputs = record.observed.inputs
                watched += [(record.plan, i) for i in inputs if i.source is Source.VARIABLE]

    def _examine(self, record: Record, inputs: list[Input]) -> None:
        if _reloads(record):
            self._latest.clear()
        if record.observed:
            changed = record.writes.variables - record.bound
            written = [one for one in inputs if one.name in changed]
        elif record.may_work:
            reached = reach(to_python(record.code), self._namespace)
            written = [one for one in inputs if one.may_be_written_by(reached, self._namespace)]
        else:
            return
        for name in (*record.writes.variables, *(one.name for one in written)):
            self._latest.pop(name, None)
        self._doubted.update(written)


def _reloads(record: Record) -> bool:
    change = change_in(record.code)
    return change is not None and change.path.endswith(".py")
