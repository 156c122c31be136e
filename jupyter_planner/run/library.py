"""The plans within reach: this notebook's, or with `SCOPE=user` all of this user's."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import PlannerError
from ..store.folder import Entry, PlanFolder
from ..store.private import known_folders
from .config import Config


def is_ours(entry: Entry, plans: PlanFolder, notebook: str) -> bool:
    """Whether a plan may be this notebook's. A notebook that is gone was probably renamed."""
    other = entry.notebook
    return not notebook or not other or other == notebook or not (plans.home / other).exists()


def own_entries(plans: PlanFolder, notebook: str) -> list[Entry]:
    """This notebook's plans, newest first, without those that were rejected or planned again."""
    entries = [e for e in plans.entries() if not (e.problem or e.imported or e.rejected)]
    replaced = {entry.replaces for entry in entries}
    return [e for e in entries if is_ours(e, plans, notebook) and e.id not in replaced]


@dataclass(frozen=True)
class Library:
    plans: PlanFolder
    notebook: str
    user_scope: bool

    def entries(self) -> list[Entry]:
        """Newest first, with the files that cannot be opened."""
        if not self.user_scope:
            return [e for e in self.plans.entries() if is_ours(e, self.plans, self.notebook)]
        found = [entry for folder in self._folders() for entry in folder.entries()]
        return sorted(found, key=lambda entry: entry.modified, reverse=True)

    def locate(self, reference: str) -> Path:
        """By default, this notebook's latest plan."""
        if not reference:
            latest = own_entries(self.plans, self.notebook)
            latest = latest or [e for e in self.entries() if not e.problem and not e.imported]
            if not latest:
                raise PlannerError(
                    f"There is no plan in {self.plans.path} yet. Start one with %%plan."
                )
            return latest[0].path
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
        """A plan from another of the user's folders stays there, and its code runs there."""
        folder = self.folder_of(path)
        if folder is self.plans:
            return config
        return replace(config, plans=folder, folder=folder.home, workdir=folder.home)

    def _folders(self) -> list[PlanFolder]:
        known = dict(known_folders()) if self.user_scope else {}
        known.pop(self.plans.path.resolve(), None)
        return [self.plans, *(PlanFolder(*pair, self.plans.outputs) for pair in known.items())]
