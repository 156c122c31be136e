"""Track what a plan has done to this kernel's variables, so that nothing is applied twice."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import Stopped
from ..kernel import graph
from ..kernel.graph import changed_inputs
from ..kernel.history import Record
from ..kernel.undo.journal import SetAside
from ..plan.model import Cell, Option, StepStatus
from .part import RunPart
from .questions import Questions
from .written import Written


@dataclass(eq=False)
class AppliedWork(RunPart):
    imported_from: Path | None
    """The file that the plan was read from, if that is not the plan's own."""
    written: Written
    questions: Questions

    def __post_init__(self) -> None:
        self.tag = self.plan.id
        """The plan's id in the kernel's history. It stays the same if a save changes the id."""
        self._workspace = self.config.workspace

    def register(self) -> None:
        """Record this plan's id under its origin, so that related plans find each other's work.

        The same work has several ids if it was imported twice, planned again, or saved as a copy.
        """
        for origin in (self._origin(None), self._origin(self.imported_from)):
            self.config.session.origins.setdefault(origin, set()).add(self.tag)

    def key_of(self, cell: Cell) -> str:
        """The cell's key in the undo journal."""
        return f"{self.tag}:{cell.id}"

    def undoable_steps(self) -> frozenset[str]:
        """A step can be undone if the snapshots of it and of all later code are still kept."""
        undoable = set()
        for step in reversed(self.plan.steps):
            if not all(self._workspace.journal.has(self.key_of(c)) for c in step.cells if c.ran):
                break
            if step.has_run or step.status == StepStatus.COMPLETED:
                undoable.add(step.id)
        return frozenset(undoable)

    def is_in_effect(self) -> bool:
        """Whether this kernel has run exactly the code that the plan has kept."""
        kept = {self.key_of(cell): cell.code for cell in self.plan.cells if cell.ran}
        return kept == {record.key: record.code for record in self.records()}

    def changed_since(self) -> list[str]:
        """The plan's variables that someone else has changed."""
        return self._workspace.conflicts(_keys(self.records()), self.stop)

    def remade_inputs(self) -> frozenset[str]:
        """The input variables that the plan changed, and that the user has since recreated."""
        records = [record for record in self.records() if record.key]
        return changed_inputs(records) & self._remade(records)

    def applied_to(self) -> frozenset[str]:
        """The inputs that still hold the plan's changes."""
        return changed_inputs(self.records()) - self._remade(self.records())

    def discard(self) -> None:
        """Undo what the plan did here, for another plan to take its place."""
        records = self.records()
        self.take_back()
        self._discard_writes([record for record in records if record.plan == self.tag])

    def take_back(self, cells: Sequence[Cell] | None = None, aside: SetAside | None = None) -> None:
        """Undo what the plan, or these last cells of it, did here. The user's changes stay.

        Asks first if an input would keep changes that running the code again would repeat. The
        plan's own files and tables stay until each cell that wrote them runs again. Work that
        may be wanted again goes `aside`.
        """
        workspace, records = self._workspace, self.records()
        if cells is not None:
            wanted = {"", *map(self.key_of, cells)}
            records = [record for record in records if record.key in wanted]
        if not records:
            return
        keys, remade = _keys(records), self._remade(records)
        applied = changed_inputs(records) - remade
        if aside:  # What the plan itself has made, it can make again.
            applied &= changed_inputs(self.records())
        if all(map(workspace.journal.has, keys)):
            keep = {*workspace.conflicts(keys, self.stop), *remade}
            stuck = keep.union(*(record.writes.variables for record in records if not record.key))
            self._confirm(applied & stuck)
            lost = {loss.name for loss in workspace.undo(keys, keep, self.stop, aside)}
            self._confirm((applied & lost) - stuck)
        else:
            self._confirm(applied)
            workspace.journal.forget(keys)
        workspace.history.forget({record.plan for record in records}, ["", *keys])
        self._discard_writes([record for record in records if record.plan != self.tag])

    def _discard_writes(self, records: list[Record]) -> None:
        for plan in reversed(list(dict.fromkeys(record.plan for record in records))):
            cells = {record.key.removeprefix(f"{plan}:") for record in records if record.key}
            self.written.discard(plan, cells)

    def _confirm(self, names: Collection[str]) -> None:
        if not names:
            return
        text = (
            f"The plan has already changed {', '.join(sorted(names))} in this kernel, and that "
            "cannot be undone, so running it again would apply it twice."
        )
        stop = Option(
            "Stop", "Run the cells that create those variables, then this cell", recommended=True
        )
        if self.questions.choose(text, Option("Run it anyway"), stop, yes_answers=False) is stop:
            raise Stopped(f"{text} First run the cells that create those variables.")

    def _remade(self, records: list[Record]) -> set[str]:
        """The variables that these records wrote, and that later code has recreated afresh."""
        return graph.remade(self._workspace.history.records, records)

    def _origin(self, path: Path | None) -> str:
        return str(path.resolve()) if path else f"{self.plan.continues}:{self.plan.goal.split()}"

    def records(self) -> list[Record]:
        """The history's records of the plan's code that is in effect, under any of its ids."""
        others = self.config.session.origins.get(self._origin(self.imported_from), set())
        return self._workspace.history.of_plans({self.plan.id, *others})


def _keys(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(record.key for record in records if record.key))
