"""What a plan has done to this kernel's variables, so that none of it is applied twice."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from ..errors import Stopped
from ..kernel.history import RanCode, changed_inputs
from ..plan.model import Cell, Option, StepStatus
from ..source.names import still_derived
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
        """What the kernel's history knows the plan by: its id, before any save changed that."""
        self._workspace = self.config.workspace

    def register(self) -> None:
        """One piece of work can have several ids: imported twice, planned again, or saved anew."""
        for origin in (self._origin(None), self._origin(self.imported_from)):
            self.config.session.origins.setdefault(origin, set()).add(self.tag)

    def key_of(self, cell: Cell) -> str:
        """What the undo journal knows a cell by."""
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
        """This kernel has run the plan's kept code, and no other code for it."""
        kept = {self.key_of(cell): cell.code for cell in self.plan.cells if cell.ran}
        return kept == {entry.key: entry.code for entry in self._entries()}

    def changed_since(self) -> list[str]:
        """The plan's variables that someone else has changed."""
        return self._workspace.conflicts(_keys(self._entries()), self.stop)

    def remade_inputs(self) -> frozenset[str]:
        """The inputs that the plan changed, and that the user has since made anew."""
        entries = [entry for entry in self._entries() if entry.key]
        return changed_inputs(entries) & self._remade(entries)

    def applied_to(self) -> frozenset[str]:
        """The inputs that still hold the plan's changes."""
        return changed_inputs(self._entries()) - self._remade(self._entries())

    def discard(self) -> None:
        """Undo what the plan did here, for another plan to take its place."""
        entries = self._entries()
        self.take_back()
        self._discard_writes([entry for entry in entries if entry.plan == self.tag])

    def take_back(self, cells: Sequence[Cell] | None = None) -> None:
        """Undo what the plan, or these last cells of it, did here. The user's changes stay.

        Asks first if an input would keep changes that running the code again would repeat. The
        plan's own files and tables stay until each cell that wrote them runs again.
        """
        workspace, entries = self._workspace, self._entries()
        if cells is not None:
            wanted = {"", *map(self.key_of, cells)}
            entries = [entry for entry in entries if entry.key in wanted]
        if not entries:
            return
        keys, remade = _keys(entries), self._remade(entries)
        applied = changed_inputs(entries) - remade
        if all(map(workspace.journal.has, keys)):
            keep = {*workspace.conflicts(keys, self.stop), *remade}
            stuck = keep.union(*(entry.touched for entry in entries if not entry.key))
            self._confirm(applied & stuck)
            lost = {loss.name for loss in workspace.undo(keys, keep, self.stop)}
            self._confirm((applied & lost) - stuck)
        else:
            self._confirm(applied)
            workspace.journal.forget(keys)
        workspace.history.forget({entry.plan for entry in entries}, ["", *keys])
        self._discard_writes([entry for entry in entries if entry.plan != self.tag])

    def _discard_writes(self, entries: list[RanCode]) -> None:
        for plan in reversed(list(dict.fromkeys(entry.plan for entry in entries))):
            cells = {entry.key.removeprefix(f"{plan}:") for entry in entries if entry.key}
            self.written.discard(plan, cells)

    def _confirm(self, names: Collection[str]) -> None:
        if not names:
            return
        text = (
            f"The plan has already changed {', '.join(sorted(names))} in this kernel, and that "
            "cannot be undone, so running it again would apply it twice."
        )
        stop = Option("Stop", "Run the cells that make them, then this one", recommended=True)
        if self.questions.choose(text, Option("Run it anyway"), stop, yes_answers=False) is stop:
            raise Stopped(f"{text} Run the cells that make them first.")

    def _remade(self, entries: list[RanCode]) -> set[str]:
        """The variables that they touched, and that later code has made without their work."""
        namespace = self._workspace.shell.user_ns
        touched: set[str] = set()
        derived: set[str] = set()
        for entry in self._workspace.history.entries:
            if entry in entries:
                data = {n for n in entry.touched if not isinstance(namespace.get(n), ModuleType)}
                touched, derived = touched | data, derived | data
            elif derived:
                after = still_derived(derived, entry.code)
                derived = derived | after if entry.ok is False else after
        return touched - derived

    def _origin(self, path: Path | None) -> str:
        return str(path.resolve()) if path else f"{self.plan.continues}:{self.plan.goal.split()}"

    def _entries(self) -> list[RanCode]:
        others = self.config.session.origins.get(self._origin(self.imported_from), set())
        return self._workspace.history.of_plans({self.plan.id, *others})


def _keys(entries: list[RanCode]) -> list[str]:
    return list(dict.fromkeys(entry.key for entry in entries if entry.key))
