"""Run again only the code that a change affects.

The kernel is rolled back to before the first affected cell. Each later cell then either runs, or
has its earlier result restored, so every cell sees the state that a run from the top would give.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from ..kernel import graph
from ..kernel.footprint import Footprint
from ..kernel.history import Record
from ..kernel.undo.journal import SetAside
from ..plan import lifecycle
from ..plan.attempt import Result
from ..plan.model import Cell
from ..source.values import parameter_lines
from .applied import AppliedWork
from .part import RunPart
from .written import Written

NOT_ALL_KEPT = (
    "Every step runs again, because the data that they started from did not fit in the undo "
    "memory. To keep more, raise JUPYTER_PLANNER_UNDO_MEMORY_MB."
)


@dataclass(frozen=True)
class Changes:
    """What differs from when the plan's cells ran."""

    footprint: Footprint
    keys: set[str]
    """The cells that have to run again, whatever they read."""


@dataclass(eq=False)
class PartialRun(RunPart):
    applied: AppliedWork
    written: Written

    def __post_init__(self) -> None:
        self._workspace = self.config.workspace
        self.forget()

    def forget(self) -> None:
        """Have all waiting code run, and let go of the work that was set aside."""
        self._aside = SetAside()
        self._records: dict[str, Record] = {}
        self._ripple = graph.Ripple(Footprint())
        self._last: Record | None = None
        """The end of the history as we left it. Any cell since then may have changed anything."""

    def changes(self, parameters: Collection[str]) -> Changes | None:
        """What has changed since the plan ran. `parameters` names those with new values.

        Returns None if nothing is known to differ, or if this kernel has not run the plan.
        """
        if not (self.applied.is_in_effect() and (records := self.applied.records())):
            return None
        home, staleness = str(self.written.project.home), self._workspace.staleness
        drifts = self._workspace.look(
            lambda _: staleness.drifts(records, home, afresh=True), self.stop
        )
        if not parameters and not any(drift.words for drift in drifts):
            return None
        footprint = Footprint(frozenset(parameters))
        for drift in drifts:
            footprint |= drift.input.footprint
        keys = {drift.record.key for drift in drifts}

        # What the plan made is made again if someone else has changed it since.
        spoilt = set(self.applied.changed_since()) - parameter_lines(self.plan.parameters).keys()
        spoilt |= {name for r in records for name in r.writes.variables & set(parameters)}
        keys |= {record.key for record in records if spoilt & graph.data_written(record)}
        chains = self.written.of_cells({cell.id for cell in self.plan.cells})
        chains = [c for c in chains if c.is_changed or (c.is_gone and not c.target.in_memory)]
        cells = {entry.cell for chain in chains for entry in chain.entries}
        footprint |= Footprint(files=frozenset(chain.target.place for chain in chains))
        checks = {record.key: list(record.checks) for record in records}
        for cell in self.plan.cells:
            key = self.applied.key_of(cell)
            if cell.id in cells or checks.get(key) != cell.checks:
                keys.add(key)
        return Changes(footprint, keys)

    def begin(self, changes: Changes) -> int | None:
        """Undo what has to run again, and return the index of the first step to run.

        Returns None if every step has to run.
        """
        records = self.applied.records()
        if not all(self._workspace.journal.has(record.key) for record in records):
            self.display.notice(NOT_ALL_KEPT)
            return None
        self._records = {record.key: record for record in records}
        self._aside = aside = SetAside(self._records.keys() - changes.keys)
        self._ripple = graph.Ripple(changes.footprint)
        steps, forced = self.plan.steps, set(changes.keys)
        first = len(steps)
        while (start := self._first_step(records, changes.footprint, forced)) < first:
            self.applied.take_back([c for s in steps[start:first] for c in s.cells if c.ran], aside)
            first = start
            # An object that could not be put back has to be made anew.
            forced |= aside.makers | self._workspace.journal.makers(aside.stuck)
            forced |= {record.key for record in records if record.writes.objects & aside.stuck}
        for key in forced:
            aside.work.pop(key, None)
        self._pass_over(first)
        return first

    def reuse(self, cell: Cell) -> Result | None:
        """Bring back the cell's earlier work and result, unless it has to run."""
        key, history = self.applied.key_of(cell), self._workspace.history
        record = self._records.get(key)
        if record and self._last is not history.last:
            self.forget()
        if not (record and record.observed and key in self._aside.work):
            return None
        if self._ripple.reaches(record) or record.writes.anything or record.code != cell.code:
            del self._aside.work[key]
            return None
        self._workspace.redo(record, self._aside, self.stop)
        self._ripple.pass_by(record)
        self._last = history.last
        del self._records[key]
        self.display.update(reused=self.display.live.reused | {cell.id})
        return self._result(cell, record)

    def ran(self, cell: Cell) -> None:
        """Note that a cell has run again, so that the cells which use its results run too."""
        now = self._workspace.history.last
        before = self._records.pop(self.applied.key_of(cell), None)
        if before and now and now.key == before.key:
            self._ripple.spread(before, now)
            self._last = now

    def resume(self) -> None:
        """Ignore the cells that have run since `begin`: they only prepared the kernel."""
        self._last = self._workspace.history.last

    def _first_step(self, records: list[Record], changed: Footprint, forced: set[str]) -> int:
        reached = forced | {r.key for r in records if r.reads.is_affected_by(changed)}
        for index, step in enumerate(self.plan.steps):
            if any(self.applied.key_of(cell) in reached or not cell.ran for cell in step.cells):
                return index
        return len(self.plan.steps)

    def _pass_over(self, first: int) -> None:
        """Keep the steps before this index, and count them as having just run."""
        cells = [cell for step in self.plan.steps[:first] for cell in step.cells]
        records = [self._records.pop(self.applied.key_of(cell)) for cell in cells]
        self._workspace.history.move_to_the_end(records)
        with self.display.lock:
            for cell, record in zip(cells, records, strict=True):
                lifecycle.show(cell, self._result(cell, record))
            self.display.update(reused=frozenset(cell.id for cell in cells))

    def _result(self, cell: Cell, record: Record) -> Result:
        """A reused cell's result, from the kernel's record: the file may hold no outputs."""
        assert record.observed and record.observed.result
        result = record.observed.result
        changes = [change for change in result.changes if change.name not in record.parameters]
        return replace(result, changes=changes, writes=cell.writes)
