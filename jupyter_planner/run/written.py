"""Track a plan's writes to files, tables and servers, so that none is done twice."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from ..errors import Stopped, StopSignal
from ..kernel.writes.chains import Chain, chains_of
from ..kernel.writes.ledger import Entry, Ledger, imported
from ..kernel.writes.project import Project
from ..kernel.writes.records import name_of, unknown_to
from ..kernel.writes.rules import Rewind
from ..kernel.writes.storages import Restored
from ..kernel.writes.target import Target
from ..plan.model import Cell, Option, Step, StepStatus
from ..plan.rollback import listed
from .part import RunPart
from .questions import Questions

T = TypeVar("T")

KEEP = Option("Keep my changes", "The step runs, and your version stays", recommended=True)
OVERWRITE = Option("Overwrite them", "Your version is kept for seven days, outside the project")
STOP = Option("Stop")


@dataclass(frozen=True)
class Earlier:
    """The plan's earlier writes that bear on the code which is about to run."""

    rewinds: list[Rewind] = field(default_factory=list)
    done: dict[Target, str] = field(default_factory=dict)
    """Writes that cannot be undone and must not be repeated, each with a sentence on it."""
    is_same_code: bool = False
    """This very code did some of `done`."""
    is_unrecorded: bool = False
    """The code has run before, and what it wrote then is not known."""
    places: frozenset[str] = frozenset()
    """The files and databases that the user has let this code write. They are restored first."""


@dataclass(eq=False)
class Written(RunPart):
    questions: Questions

    def __post_init__(self) -> None:
        self._journal = self.config.workspace.writes
        self.ledger = self._journal.ledger(self.config.folder, self.plan.id)
        """The plan's ledger. It keeps the plan's first id, even if a save changes that."""
        self._choices: dict[tuple[Target, str], Option] = {}
        """The user's choice, to keep or to overwrite, for each version that they changed."""

    @cached_property
    def project(self) -> Project:
        config = self.config
        home = config.folder.resolve()
        notebook = home / config.notebook if config.notebook else None
        return Project(config.project_root, home, config.plans.path.resolve(), notebook)

    def catch_up(self) -> None:
        """Roll back an attempt whose kernel died, and import writes made on other machines."""
        self.ledger.read()
        if any(entry.after is None for entry in self.ledger.entries):
            entries, restored = self._on_main_thread(lambda: self._journal.recover(self.ledger))
            self._report("The kernel died while code ran.", entries, restored)
        if elsewhere := unknown_to(self.ledger, self.plan, self.project):
            self.ledger.change(put=elsewhere, cells=[imported(entry.cell) for entry in elsewhere])

    def earlier(self, step: Step, cell: Cell, has_run: bool) -> Earlier:
        """Find the earlier writes that affect this cell. Ask if the user has changed them."""
        cells = {known.id: known for known in self.plan.cells}
        unfinished = {one.id for one in self.plan.steps if one.status != StepStatus.COMPLETED}

        def is_own(entry: Entry) -> bool:
            if not entry.cell:  # A failed attempt left it.
                return entry.step == step.id or entry.step in unfinished
            return entry.cell == cell.id or (entry.step == step.id and entry.cell not in cells)

        def is_to_come(entry: Entry) -> bool:
            return entry.cell in cells and not cells[entry.cell].ran

        pending = [entry for entry in self.ledger.entries if is_own(entry) or is_to_come(entry)]
        own = {entry.target for entry in pending if is_own(entry)}
        chains = self._chains(_in_the_way(pending, own))
        done = [c for c in chains if c.target in own and c.stays and c.adds_up and not c.is_gone]
        changed = [c for c in chains if c.is_changed and c not in done]
        spared = self._to_spare([chain for chain in changed if chain.target in own])
        rewinds = [
            Rewind(chain, chain.target in own, chain in spared)
            for chain in chains
            if chain.target in own or not (chain.is_changed or chain.is_gone)
        ]
        has_record = bool(cell.writes) or (cell.id if has_run else step.id) in self.ledger.cells
        return Earlier(
            rewinds,
            {chain.target: self._done_already(chain) for chain in done},
            any(entry.cell == cell.id for chain in done for entry in chain.entries),
            (has_run or bool(step.started)) and not has_record,
            self._agreed(cell, list(filter(is_own, pending))) - {c.target.place for c in done},
        )

    def vouch_for(self, step: Step, earlier: Earlier) -> None:
        """Note that the ledger will hold all that the step writes.

        This comes before the plan's file says that the step has started, in case of a kill.
        """
        if not earlier.is_unrecorded:
            self.ledger.change(cells=[step.id])

    def _agreed(self, cell: Cell, entries: list[Entry]) -> frozenset[str]:
        """The files that this cell may write again without asking.

        Only the ledger counts as evidence of consent, since a plan's file could name any file.
        """
        places = [entry.target.place for entry in entries if entry.cell in self.ledger.cells]
        if cell.id in self.ledger.cells:
            writes = [write for write in cell.writes if not write.stays]
            places += [os.path.realpath(self.project.home / write.place) for write in writes]
        return frozenset(places)

    def changed_by_others(self, paths: Collection[str]) -> list[str]:
        """Which of these files the plan wrote, and someone else has changed since."""
        entries = [e for e in self.ledger.entries if e.target.place in paths and not e.target.table]
        last = {entry.target: entry for entry in entries}
        return [c.target.place for c in self._chains(list(last.values())) if c.is_changed]

    def of_cells(self, cells: Collection[str], ledger: Ledger | None = None) -> list[Chain]:
        """What the cells with these ids wrote."""
        entries = (ledger or self.ledger).entries
        return self._chains([entry for entry in entries if entry.cell in cells])

    def put_back(self, chains: Sequence[Chain], ledger: Ledger | None = None) -> Restored:
        """Undo these writes. Stop cannot cancel this, as the variables are already restored."""
        work = partial(self._journal.put_back, ledger or self.ledger, chains)
        return self.config.workspace.look(lambda _: work(), StopSignal())

    def discard(self, plan_id: str, cells: Collection[str]) -> None:
        """Undo a replaced plan's appends and inserts, so that new code does not add to them."""
        ledger = self._journal.ledger(self.config.folder, plan_id)
        chains = [c for c in self.of_cells(cells, ledger) if c.adds_up and not c.is_gone]
        if not chains:
            return
        restored = self.put_back([chain for chain in chains if not chain.is_changed], ledger)
        restored.stays |= {c.target: "it has changed since" for c in chains if c.is_changed}
        entries = [chain.entries[0] for chain in chains]
        self._report("The new plan replaces the earlier one.", entries, restored)

    def name(self, target: Target) -> str:
        return name_of(target, self.project)

    def _to_spare(self, changed: list[Chain]) -> list[Chain]:
        """Ask about files and tables changed since the plan wrote them. Return those to keep."""
        new = [chain for chain in changed if (chain.target, chain.now.digest) not in self._choices]
        if new:
            names = listed([self.name(chain.target) for chain in new])
            changed_since = f"{names} has been changed since the plan wrote it"
            text = f"{changed_since}, and is about to be written again."
            choice = self.questions.choose(text, KEEP, OVERWRITE, STOP, yes_answers=False)
            if choice is STOP:
                raise Stopped
            if choice is KEEP:
                self.display.notice(
                    f"{changed_since}, so your version stays. To get the plan's version, run the "
                    "plan again and choose Overwrite them, or move your version elsewhere first."
                )
            self._choices |= {(chain.target, chain.now.digest): choice for chain in new}
        return [c for c in changed if self._choices[c.target, c.now.digest] is KEEP]

    def _done_already(self, chain: Chain) -> str:
        certain = "Done already" if any(e.cell for e in chain.entries) else "Perhaps done already"
        if chain.target.kind == "outside":
            return f"{certain}: {chain.target.place}."
        return f"{certain}: a change to {self.name(chain.target)} ({chain.stays})."

    def _report(self, lead: str, entries: list[Entry], restored: Restored) -> None:
        back = [self.name(entry.target) for entry in entries if entry.target not in restored.stays]
        stay = [f"{self.name(target)} ({why})" for target, why in restored.stays.items()]
        said = [lead]
        if back:
            said.append(f"Put back: {listed(back)}.")
        if stay:
            said.append(f"Not put back: {listed(stay)}.")
        if back or stay:
            self.display.notice(" ".join([*said, *restored.notes]))

    def _chains(self, entries: list[Entry]) -> list[Chain]:
        if not entries:
            return []
        storages, all_entries = self._journal.storages, self.ledger.entries
        return self._on_main_thread(lambda: chains_of(entries, storages, all_entries))

    def _on_main_thread(self, work: Callable[[], T]) -> T:
        """Run `work` on the main thread, the only one that may use the user's connections."""
        return self.config.workspace.look(lambda _: work(), self.stop)


def _in_the_way(pending: list[Entry], own: set[Target]) -> list[Entry]:
    """The writes to undo before a cell runs again: its own, and later steps' changes.

    Something that a later step created can stay, unless it is in a folder or a database that this
    cell created.
    """
    made_here = {target.place for target in own if not target.table}
    first: dict[Target, Entry] = {}
    for entry in pending:
        first.setdefault(entry.target, entry)

    def matters(entry: Entry) -> bool:
        place = Path(entry.target.place)
        is_within = not made_here.isdisjoint(map(str, (place, *place.parents)))
        existed = bool(first[entry.target].before.version.digest)
        return entry.target in own or is_within or (existed and not entry.stays)

    return list(filter(matters, pending))
