"""What the runs in one kernel share, and what one run is wired to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.privacy import Privacy
from ..kernel.workspace import Workspace
from ..models.interface import Model
from ..options import Options
from ..plan.model import Plan
from ..store.folder import PlanFolder

if TYPE_CHECKING:
    from .run import Run

Values = Mapping[str, Any]


@dataclass
class Session:
    workspace: Workspace
    runs: list[Run] = field(default_factory=list)
    """The open ones, in the order in which they were last started or named."""
    origins: dict[str, set[str]] = field(default_factory=dict)
    """The ids of the plans that have stood here for each goal, or each imported file."""
    just_run: list[str] = field(default_factory=list)
    """Goals for which the user said "just run it"."""
    readable_hosts: set[str] = field(default_factory=set)
    """Remote databases on which the user has allowed reads."""

    def run_of(self, plan_id: str) -> Run | None:
        return next((run for run in reversed(self.runs) if run.plan.id == plan_id), None)


@dataclass(frozen=True)
class Wiring:
    session: Session
    plans: PlanFolder
    given: Values
    """The options that the user named."""
    values: Values
    """All the settings, as they were when it was wired."""
    resolve: Callable[[Values], Values]
    """From `given` to `values`, by the settings as they are at that moment."""
    new_model: Callable[[Values], Model]
    folder: Path
    """The notebook's."""
    notebook: str = ""
    cell: str = ""
    workdir: Path | None = None
    """Where its code has to run, for a plan from a notebook in another folder."""
    attended: bool = False
    """Someone will send commands, so the run can wait for them."""
    ask_user: Callable[[str, list[dict[str, Any]]], Any] | None = None
    approve: Callable[[Plan], Any] | None = None

    @cached_property
    def options(self) -> Options:
        return Options(**{field.name: self.values[field.name] for field in fields(Options)})

    @property
    def read_paths(self) -> Sequence[Path]:
        return [self.folder / Path(path).expanduser() for path in self.values["read_paths"]]

    @property
    def lasting(self) -> dict[str, str]:
        """What a plan remembers of this wiring, since it decides where the data goes."""
        privacy = "" if self.options.privacy == Privacy.SAMPLES else self.options.privacy.value
        chosen = {"model": self.given.get("model"), "privacy": privacy}
        return {name: value for name, value in chosen.items() if value}

    def for_plan(self, plan: Plan, more: Values) -> Wiring:
        """With further options. Only a named one loosens the privacy that the plan had."""
        given = {**self.given, **more}
        values = dict(self.resolve(given))
        if given.get("privacy") is None:
            levels = values["privacy"], plan.options.get("privacy")
            values["privacy"] = next(level for level in Privacy if level in levels)
        same = (given, values) == (self.given, self.values)
        return self if same else replace(self, given=given, values=values)
