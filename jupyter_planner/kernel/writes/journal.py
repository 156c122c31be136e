"""The files and tables that attempts write: one transaction for each attempt, and undo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .chains import Chain, chains_of
from .files import FOLDER
from .ledger import Entry, Ledger
from .project import Project, Survey
from .shelf import DAYS, REPLACED, kept_note
from .storages import Restored, Storages
from .target import UNKNOWN

_LAST_BREATH = 1.0
"""Seconds after its last sign of life in which a killed attempt may still have written."""


class WriteJournal:
    def __init__(self) -> None:
        self.storages = Storages()
        self._ledgers: dict[Path, Ledger] = {}
        self._surveys: dict[Project, Survey] = {}

    def ledger(self, folder: Path, plan_id: str) -> Ledger:
        """A plan's ledger. It is shared in this kernel, which alone knows the in-memory tables."""
        ledger = Ledger(folder, plan_id)
        return self._ledgers.setdefault(ledger.path, ledger)

    def survey(self, project: Project) -> Survey:
        if project not in self._surveys:
            self.storages.shelf.make_room(keep=[])
            self._surveys[project] = Survey(project)
        return self._surveys[project]

    def put_back(self, ledger: Ledger, chains: Sequence[Chain]) -> Restored:
        """Undo these writes for good. Those that cannot be undone remain in the ledger."""
        shelf = self.storages.shelf
        folder = shelf.new_folder(REPLACED)
        applied = [chain for chain in chains if not chain.is_gone]
        wanted = {chain.target: chain.start for chain in applied if not chain.stays}
        restored = self.storages.restore(wanted, folder)
        restored.stays |= {chain.target: chain.stays for chain in applied if chain.stays}
        back = [chain for chain in chains if chain.target not in restored.stays]
        ledger.change(drop=[entry for chain in back for entry in chain.entries])
        if notes := kept_note(folder):
            restored.notes += notes
            shelf.make_room(keep=[folder])
        return restored

    def recover(self, ledger: Ledger) -> tuple[list[Entry], Restored]:
        """Roll back an attempt whose kernel was killed. Returns what it had written.

        What has changed since the kill is left as it is, and is not written again unasked.
        """
        ledger.read()
        cut_short = [entry for entry in ledger.entries if entry.after is None]
        died = ledger.last_alive() + _LAST_BREATH
        # Before anything is read: opening a database can write to it.
        later = {e.id for e in cut_short if self.storages.modified(e.target) > died}
        chains = []
        for chain in chains_of(cut_short, self.storages):
            if chain.entries[0].id in later and not chain.target.is_database:
                copy = chain.start.copy and f"; its copy is {chain.start.copy}, for {DAYS} days"
                chain = replace(chain, stays=f"it has changed since the kernel died{copy}")
            elif chain.now == FOLDER and chain.adds_up:
                chain = replace(chain, now=UNKNOWN, stays="a library was adding files to it")
            chains.append(chain)
        restored = self.put_back(ledger, chains)
        left = [
            replace(entry, cell="", after=UNKNOWN, adds_up=True, stays=restored.stays[entry.target])
            for entry in cut_short
            if entry.target in restored.stays
        ]
        ledger.change(put=left)
        return [chain.entries[0] for chain in chains if not chain.is_gone], restored
