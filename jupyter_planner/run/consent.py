"""Track what the user has agreed to run. Steps, set-up and verifying all check here first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path

from ..options import Options
from ..plan.model import Cell, Plan, Step


class Verdict(Enum):
    RUN = auto()
    ASK = auto()
    """Show the code, and wait for approval."""
    REFUSE = auto()
    """The plan has to be reviewed first."""


class Consent:
    """The only writer of the plan's `approved`, `step_by_step` and `one_shot`.

    It starts untrusted: those fields mean nothing until the plan is known to be the user's own.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._trusted = False
        self._ran_before: set[str] = set()
        """The ids of cells that ran with consent, and that may run once more."""
        self._before_follow_up = (False, False)
        """What `approved` and `one_shot` were."""
        self._may_explore = False
        self._accepted: str | None = None
        """New code that the user has just read, and said yes to."""

    @property
    def trusted(self) -> bool:
        return self._trusted

    @property
    def covers_the_plan(self) -> bool:
        """Whether a plan is approved, so that the model may write and run its steps' code."""
        return self._trusted and self._plan.approved and not self._plan.one_shot

    @property
    def may_ask_for_code(self) -> bool:
        """Whether the model may write code for an open step. `may_run` still checks that code."""
        return self._trusted and (self._plan.approved or self._plan.one_shot)

    @property
    def may_prepare(self) -> bool:
        """Whether the kernel may be prepared for the plan, which can run its set-up cells."""
        has_run = bool(self._ran_before) or any(cell.ran for cell in self._plan.cells)
        return self._trusted and (self._plan.approved or has_run)

    def may_run(self, cell: Cell, options: Options) -> Verdict:
        """Decide whether stored or new code runs, asks or is refused. Risks are checked later."""
        plan = self._plan
        if not self._trusted:
            return Verdict.REFUSE
        if cell.code == self._accepted and not cell.checks:
            return Verdict.RUN
        if self.ran_before(cell):
            return Verdict.ASK if options.step else Verdict.RUN
        if self.needs_its_own_yes(cell):
            return Verdict.RUN if options.yes and not options.step else Verdict.ASK
        if not plan.approved:
            return Verdict.REFUSE
        return Verdict.ASK if self.shows_all_code(options) else Verdict.RUN

    def may_explore(self, options: Options) -> Verdict:
        """Decide the same for code that the model wants to try, and that will be rolled back."""
        if not self._trusted:
            return Verdict.REFUSE
        if self.shows_all_code(options):
            return Verdict.ASK
        is_allowed = self.covers_the_plan or self._may_explore or options.yes
        return Verdict.RUN if is_allowed else Verdict.ASK

    def shows_all_code(self, options: Options) -> bool:
        return options.step or self._plan.step_by_step

    def ran_before(self, cell: Cell) -> bool:
        return cell.id in self._ran_before

    def needs_its_own_yes(self, cell: Cell) -> bool:
        """Whether this is new code that the model has written with no plan."""
        return self._plan.one_shot and cell not in self._plan.cells

    def trust(self) -> None:
        """Trust the plan: this run made it, or its file is signed, or the user allowed it."""
        self._trusted = True

    def approve(self, step_by_step: bool = False) -> None:
        """Record that the user has seen and approved the plan, with any code that it holds."""
        self._trusted = self._plan.approved = True
        self._plan.step_by_step = step_by_step

    def allow_exploring(self) -> None:
        """Let the model try code without asking, while this plan is open in this kernel."""
        self._may_explore = True

    @contextmanager
    def accepted(self, code: str) -> Iterator[None]:
        """Within this block, code that the user accepted for their own cell needs no approval."""
        self._accepted = code
        try:
            yield
        finally:
            self._accepted = None

    def withdraw(self) -> None:
        """Withdraw the approval, because the plan holds something that the user has not seen."""
        self._plan.approved = False

    def allow_again(self, steps: Iterable[Step]) -> None:
        """Let these steps' kept code run once more, as a replay does."""
        self._ran_before |= {cell.id for step in steps for cell in step.cells if cell.ran}

    def use(self, cell: Cell) -> None:
        """Note that a cell is about to run. With no plan, its approval also allows a replay."""
        self._plan.approved |= self.needs_its_own_yes(cell)

    def spend(self, cell: Cell) -> None:
        """Note that a cell has run, so that `allow_again` no longer covers it."""
        self._ran_before.discard(cell.id)

    def begin_one_shot(self) -> None:
        """Start working without a plan: each piece of code then needs its own approval."""
        self._plan.one_shot = True

    def begin_draft(self) -> None:
        """Start a new draft, which has to be approved as a plan."""
        self._plan.approved = self._plan.one_shot = False

    def begin_follow_up(self) -> None:
        self._before_follow_up = self._plan.approved, self._plan.one_shot
        self.withdraw()

    def end_follow_up(self) -> None:
        """Restore the approval from before the follow-up.

        Approval of single pieces of code never turns into approval of a plan.
        """
        approved, one_shot = self._before_follow_up
        self._plan.approved |= approved and (self._plan.one_shot or not one_shot)
        self._before_follow_up = (False, False)


def how_to_trust(path: Path) -> str:
    return (
        f"{path.name} is not a plan that you approved, or it has changed since, so nothing ran. "
        "Read it, then approve it with `%plan open`, pass --trust on the command line, or set "
        f"JUPYTER_PLANNER_TRUST={path.stem.rpartition('-')[2]}."
    )
