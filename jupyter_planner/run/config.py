"""`Session`, the state that a kernel's runs share, and `Config`, the set-up of one run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from ..data.privacy import Privacy
from ..kernel.workspace import Workspace
from ..models.interface import Model
from ..options import Options
from ..plan.model import Plan
from ..project_root import project_root
from ..store.folder import PlanFolder
from ..store.ownership import Ownership
from ..store.user_notebook import SavedResult
from ..store.whereabouts import Whereabouts
from .page import NoPage, Page


class OtherRun(Protocol):
    """What a run needs to know about the kernel's other runs while it looks for its plan."""

    @property
    def plan(self) -> Plan: ...
    @property
    def path(self) -> Path | None: ...
    @property
    def busy(self) -> bool: ...
    @property
    def has_plan(self) -> bool: ...
    @property
    def config(self) -> Config: ...
    def close(self) -> None: ...
    def join(self) -> None: ...


R = TypeVar("R", bound=OtherRun)


@dataclass
class Session(Generic[R]):
    workspace: Workspace
    runs: list[R] = field(default_factory=list)
    """The open runs, in the order in which they were last started or named."""
    origins: dict[str, set[str]] = field(default_factory=dict)
    """The ids of the plans that have stood here for each goal, or each imported file."""
    just_run: list[str] = field(default_factory=list)
    """Goals for which the user said "just run it"."""
    readable_hosts: set[str] = field(default_factory=set)
    """Remote databases on which the user has allowed reads."""
    whereabouts: Whereabouts = field(default_factory=Whereabouts)

    def run_of(self, plan_id: str) -> R | None:
        return next((run for run in reversed(self.runs) if run.plan.id == plan_id), None)


@dataclass(frozen=True)
class MissingPlan:
    """What is left of a plan whose file did not come with its notebook."""

    result: SavedResult
    others: Mapping[str, SavedResult]
    """The results of the notebook's other `%%plan` cells, by the cell's id."""


@dataclass
class Config:
    session: Session[Any]
    plans: PlanFolder
    options: Options
    named: Mapping[str, Any]
    """The options that the user named for this run, which win over the settings."""
    resolve: Callable[[Mapping[str, Any]], Options]
    """From named options to `options`, by the settings as they are at that moment."""
    new_model: Callable[[Options], Model]
    folder: Path
    """The notebook's folder."""
    notebook: str = ""
    cell: str = ""
    in_a_cell: bool = False
    """The goal is that of a notebook's `%%plan` cell, which may have a saved result."""
    workdir: Path | None = None
    """Where its code has to run, if that is not the kernel's working folder."""
    attended: bool = False
    """Someone will send commands, so the run can wait for them."""
    ask_user: Callable[[str, list[dict[str, Any]]], Any] | None = None
    approve: Callable[[Plan], Any] | None = None
    missing: MissingPlan | None = None
    """Set by a run that stopped because its cell's plan file is not there."""
    page: Page = field(default_factory=NoPage)
    kernel_folder: Path | None = None
    """Where the kernel started."""
    reaches: Path | None = None
    """A folder above the notebook's that counts as a part of the project."""

    @property
    def working_folder(self) -> Path:
        """The folder from which relative paths in the plan's code start now."""
        try:
            return self.workdir or Path.cwd()
        except FileNotFoundError:  # It has been deleted.
            return self.folder

    @property
    def project_root(self) -> Path:
        return project_root(self.folder, self.reaches or self.kernel_folder)

    @property
    def workspace(self) -> Workspace:
        return self.session.workspace

    @property
    def can_ask(self) -> bool:
        """Whether a person or a callback is there to answer a question."""
        return self.attended or self.ask_user is not None

    @property
    def has_a_box(self) -> bool:
        """Whether questions go to a person, who can edit the code that a question shows."""
        return self.attended and self.ask_user is None

    @property
    def read_paths(self) -> Sequence[Path]:
        return [self.folder / Path(path).expanduser() for path in self.options.read_paths]

    @property
    def lasting_options(self) -> dict[str, str]:
        """The options that a plan remembers, since they decide where its data goes."""
        privacy = "" if self.options.privacy == Privacy.SAMPLES else self.options.privacy.value
        chosen = {"model": self.named.get("model"), "privacy": privacy}
        return {name: value for name, value in chosen.items() if value}

    def ownership(self) -> Ownership:
        """Work out which notebook each plan belongs to, from the files as they are now."""
        return Ownership(self.plans, self.notebook, self.session.whereabouts)

    def note_whose(self, plan: Plan, cell: str = "") -> None:
        """Record that the plan belongs to this notebook, so that it survives a rename."""
        if self.notebook:
            self.session.whereabouts.record_sighting(plan.id, self.folder, cell or plan.cell)

    def refresh(self, plan: Plan, **named: Any) -> None:
        """Read the settings again. Only an explicit option can loosen the plan's saved privacy."""
        named = {**self.named, **named}
        options = self.resolve(named)
        if named.get("privacy") is None:
            levels = options.privacy, plan.options.get("privacy")
            options = replace(options, privacy=next(one for one in Privacy if one in levels))
        self.named, self.options = named, options
