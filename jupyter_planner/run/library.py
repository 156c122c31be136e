"""The plans that `%plan` can list: this notebook's, or with `SCOPE=user` all of the user's."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import PlannerError
from ..store.folder import Entry, PlanFolder, in_use
from ..store.ownership import Ownership, Tie
from ..store.private import known_folders
from ..store.whereabouts import Whereabouts
from .config import Config


@dataclass(frozen=True)
class Library:
    plans: PlanFolder
    notebook: str
    user_scope: bool
    whereabouts: Whereabouts = field(default_factory=Whereabouts)

    def entries(self) -> list[Entry]:
        """List the plans, newest first, including files that cannot be opened."""
        if not self.user_scope:
            ownership = self._ownership()
            entries = [e for e in self.plans.entries() if ownership.tie(e) != Tie.FOREIGN]
            return [replace(entry, notebook=self._whose(entry, ownership)) for entry in entries]
        found = [entry for folder in self._folders() for entry in folder.entries()]
        return sorted(found, key=lambda entry: entry.modified, reverse=True)

    def locate(self, reference: str) -> Path:
        """Find a plan's file by its id or path. By default, this notebook's latest plan."""
        if not reference:
            return self._latest().path
        try:
            return self.plans.locate(reference)
        except PlannerError:
            for folder in self._folders()[1:]:
                with suppress(PlannerError):
                    return folder.locate(reference)
            raise

    def folder_of(self, path: Path) -> PlanFolder:
        same = (f for f in self._folders() if f.path.resolve() == path.parent.resolve())
        return next(same, self.plans)

    def config_for(self, path: Path, config: Config) -> Config:
        """The config for a plan. One from another folder is saved there, and runs there."""
        folder = self.folder_of(path)
        if folder is self.plans:
            return config
        return replace(config, plans=folder, folder=folder.home, workdir=folder.home)

    def _latest(self) -> Entry:
        ownership = self._ownership()
        readable = [e for e in self.plans.entries() if not e.problem and not e.imported]
        for entry in [*in_use(readable), *readable]:
            if ownership.tie(entry) == Tie.OWN:
                return entry
        others = [entry for entry in self.entries() if not entry.problem and not entry.imported]
        if not others:
            raise PlannerError(f"There is no plan in {self.plans.path} yet. Start one with %%plan.")
        if not self.user_scope:
            raise PlannerError(
                "This notebook has no plan of its own yet. Run a %%plan cell, or name a plan that "
                "`%plan list` shows."
            )
        return others[0]

    def _ownership(self) -> Ownership:
        return Ownership(self.plans, self.notebook, self.whereabouts)

    def _whose(self, entry: Entry, ownership: Ownership) -> str:
        """The present name of a plan's notebook, for a listing."""
        if not self.notebook or not entry.notebook:
            return entry.notebook
        owner = ownership.owner(entry)
        return owner.name if owner else f"formerly {entry.notebook}"

    def _folders(self) -> list[PlanFolder]:
        known = dict(known_folders()) if self.user_scope else {}
        known.pop(self.plans.path.resolve(), None)
        return [self.plans, *(PlanFolder(*pair, self.plans.outputs) for pair in known.items())]
