"""How the records of the history depend on each other.

One cell depends on an earlier one if it reads what that wrote. Every question here is one walk
along those edges, so none takes longer than the history is long.
"""

from __future__ import annotations

import re
from bisect import bisect_left, insort
from collections.abc import Collection, Mapping, Sequence
from sys import maxunicode
from types import ModuleType

from .footprint import Footprint, covers
from .history import Record


class Ripple:
    """Follows a change through cells, in the order in which they ran."""

    def __init__(self, changes: Footprint) -> None:
        self.changes = changes

    def reaches(self, record: Record) -> bool:
        return record.reads.is_affected_by(self.changes)

    def pass_by(self, record: Record) -> None:
        """Note that a cell gave the same result as before, so its names count as unchanged."""
        if record.overwrites & self.changes.variables:
            self.changes = self.changes.without(record.overwrites)

    def spread(self, before: Record, now: Record | None = None) -> None:
        """Note that a cell's results may differ. `now` is its new record, if it has run again."""
        if now is None:
            same = {name for name, value in before.values.items() if is_imported(value)}
            self.changes |= before.writes.without(frozenset(same))
            return
        same = {n for n, v in now.values.items() if _is_same(v, before.values.get(n, _NOTHING))}
        self.changes = (self.changes | before.writes | now.writes).without(
            frozenset(same) & (before.writes.variables | now.writes.variables)
        )


_NOTHING = object()


def is_imported(value: object) -> bool:
    """Whether one of a record's `values` is an import, as opposed to a literal."""
    return isinstance(value, ModuleType) or callable(value)


def _is_same(one: object, other: object) -> bool:
    is_scalar = type(one) in (bool, int, float, str)
    return one is other or (is_scalar and type(one) is type(other) and repr(one) == repr(other))


def dependents(records: Sequence[Record], changes: Footprint, first: Record) -> list[Record]:
    """The records that these changes reach, from `first` on, which reads them."""
    ripple, reached = Ripple(changes), []
    for record in records[records.index(first) :]:
        if record is first or ripple.reaches(record):
            ripple.spread(record)
            reached.append(record)
        else:
            ripple.pass_by(record)
    return reached


def data_written(record: Record) -> frozenset[str]:
    """The variables that the record wrote, without its imports."""
    imports = {name for name, value in record.values.items() if is_imported(value)}
    return record.writes.variables - imports


def changed_inputs(records: Sequence[Record]) -> frozenset[str]:
    """The variables that this code was given and changed: running it again would compound that."""
    given: set[str] = set()
    made: set[str] = set()
    for record in records:
        given |= record.reads.variables - made
        given -= record.parameters.keys()
        made |= record.overwrites | record.parameters.keys()
    return frozenset(given & {name for record in records for name in data_written(record)})


def remade(history: Sequence[Record], records: Collection[Record]) -> set[str]:
    """The variables that these records wrote, and that later code has recreated afresh."""
    own = set(records)
    written: set[str] = set()
    derived: set[str] = set()
    for record in history:
        if record in own:
            written |= data_written(record)
            derived |= data_written(record)
        elif derived and derived.isdisjoint(record.reads.variables):
            derived -= record.overwrites
        elif derived:
            derived |= record.writes.variables
    return written - derived


def above(history: Sequence[Record], plan: str, inputs: Collection[str]) -> list[Record]:
    """The cells that could stand above a plan's steps, as they neither redo nor use their work."""
    found, has_begun = [], False
    taken: set[str] = set()
    for record in history:
        if record.plan == plan:
            has_begun = True
            taken |= data_written(record)
        elif not has_begun or (
            record.writes.variables.isdisjoint(inputs)
            and taken.isdisjoint(record.reads.variables | record.writes.variables)
        ):
            found.append(record)
    return found


class FileWriters:
    """Which records were seen to write each file."""

    def __init__(self) -> None:
        self._records: dict[str, list[Record]] = {}
        self._paths: list[str] = []
        """Sorted, so that those in one folder, or with one pattern's start, are together."""

    def add(self, record: Record) -> None:
        for path in record.writes.files:
            if path not in self._records:
                insort(self._paths, path)
            self._records.setdefault(path, []).append(record)

    def read_by(self, reader: Record) -> list[Record]:
        """The records that wrote a file which `reader` reads, and does not write itself."""
        found = []
        for read in sorted(reader.reads.files - reader.writes.files):
            start = re.split(r"[*?[]", read)[0]
            first, end = (bisect_left(self._paths, at) for at in (start, start + chr(maxunicode)))
            paths = [path for path in self._paths[first:end] if covers(read, path)]
            found += [record for path in paths for record in self._records[path]]
        return found


def last_writer(history: Sequence[Record], name: str) -> Record | None:
    """The last record that bound or changed a variable, or set it as a parameter."""
    for record in reversed(history):
        may_have = record.observed or name in record.bound or name in record.code
        if may_have and (name in record.parameters or name in record.writes.variables):
            return record
    return None


def parameters_set(records: Sequence[Record]) -> dict[str, str]:
    """The statement that last set each parameter."""
    return {name: line for record in records for name, line in record.parameters.items()}


def values_left(records: Sequence[Record]) -> Mapping[str, object]:
    """The literals and imports that these records have left in variables."""
    values: dict[str, object] = {}
    for record in records:
        if values:
            for name in record.writes.variables & values.keys():
                del values[name]
        values |= record.values
    return values
