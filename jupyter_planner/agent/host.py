"""What the agent needs of the run that it works for: the model, the kernel and the person."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ..models.interface import Model, Reply, Request
from ..options import Options
from ..plan.attempt import Result
from ..plan.cell_edits import CellEdit
from ..plan.events import EventKind
from ..plan.model import Plan, Question, Step, StepStatus
from ..plan.user_cells import UserCell

T = TypeVar("T")


@dataclass(frozen=True)
class Proposal:
    """Code that the model wants to run for a step."""

    code: str
    checks: Sequence[str] = ()
    ends_step: bool = True
    worker: str = ""
    protected: Mapping[str, str] = field(default_factory=dict)
    """Variables that the code must not change, each with its owner."""
    objection: str = ""
    """Why the code must not run. This is shown as a failed attempt."""


@dataclass(frozen=True)
class Places:
    folder: Path
    """The notebook's folder."""
    read_paths: Sequence[Path] = ()
    notebook: str = ""
    """The notebook's file name, if known."""
    project: Path | None = None
    """The project's root. By default it is found from the notebook's folder."""
    working: Callable[[], Path] | None = None
    """Gives the folder from which the code's paths start. By default it is the notebook's."""


@dataclass(frozen=True)
class Edited:
    """What came of proposing a change to a cell."""

    edit: CellEdit | None
    """None if the user was not asked, because the model had not seen the cell's current text."""
    result: Result | None = None
    """The result of running the new code."""
    source: str = ""
    """What the cell holds, if the user has written that."""
    reason: str = ""
    """Why the user declined the edit."""
    steps_run_again: bool = False
    """Finished steps used what the cell has changed, and run again once this turn has ended."""


class Host(Protocol):
    """The run, as the agent sees it. Any method that waits may raise `Stopped`."""

    @property
    def plan(self) -> Plan: ...

    @property
    def earlier_plan(self) -> Plan | None:
        """The plan that this one follows up."""

    @property
    def options(self) -> Options: ...

    @property
    def model(self) -> Model: ...

    @property
    def places(self) -> Places: ...

    @property
    def planned(self) -> bool:
        """Whether an approved plan is running."""

    def changing(self) -> AbstractContextManager[Plan]:
        """A block in which to change the plan. Afterwards the plan is shown and saved."""

    def submit_draft(self) -> None:
        """Send the steps to review as a draft. Call this inside `changing`."""

    def go_without_a_plan(self) -> None:
        """Work without a plan, with each piece of code approved. Call this inside `changing`."""

    def notice(self, text: str) -> None:
        """Show the user a line above the steps."""

    def record(self, kind: EventKind, summary: str, /, **data: Any) -> None: ...

    def check_stop(self) -> None: ...

    @property
    def stopping(self) -> threading.Event:
        """An event that is set once the user has asked to stop."""

    def complete(self, request: Request, activity: str, streams: bool = True) -> Reply:
        """Ask the model, within the run's limits."""

    def decide(self, question: Question) -> str:
        """Ask the person, and record the choice under the plan's decisions."""

    def permit(self, call: str) -> None:
        """Get consent for a call of the user's function. Raises `PlannerError` without it."""

    def execute(self, step: Step, proposal: Proposal) -> Result: ...

    def explore(self, code: str, may_precede_a_plan: bool) -> Result:
        """Run code and roll it back. Raises `PlannerError` without consent, or if it is risky."""

    def redo(self, note: str) -> tuple[Step, str]:
        """Undo the step that the model has just run, and open it again.

        Returns it, and what could not be put back. Raises `PlannerError` if it cannot be undone.
        """

    def rerun(self, parameters: Mapping[str, object]) -> None:
        """Have the finished plan run again with these values, once this turn has ended.

        Raises `PlannerError` if there is no such plan, or a value is wrong.
        """

    def drop_probes(self) -> list[str]:
        """Undo code that only inspected data before the plan. Return the names it had set."""

    def look(self, see: Callable[[dict[str, Any]], T]) -> T:
        """Call `see` with the user's namespace, on the kernel's thread."""

    def call(self, function: Callable[[], Any]) -> Any:
        """Call one of the user's functions, sync or async, on the kernel's thread."""

    def user_cells(self) -> list[UserCell]:
        """The user's cells that have run in this kernel: each one's latest run, in order."""

    def hint_for(self, cell: UserCell) -> str:
        """Advice on the cell's failure, with only names and types in it."""

    def notebook_cells(self) -> list[tuple[str, dict[str, Any]]]:
        """Every cell of the notebook, as a label and the cell in nbformat."""

    def edit_cell(self, count: int, code: str) -> Edited:
        """Propose new source for a cell. Raises `PlannerError` if that cannot be shown."""

    def code_to_edit(self, path: str, old: str, new: str) -> str:
        """The cell that makes this change to a file. Raises `PlannerError` if it may not."""

    def code_to_write(self, path: str, text: str) -> str:
        """As `code_to_edit`, for a cell that writes the whole of a file's text."""

    def show_worker(self, name: str, prompt: str, status: StepStatus, note: str = "") -> None: ...

    def save_draft(self, plan: Plan) -> str:
        """Save another plan beside this one. Returns its path."""
