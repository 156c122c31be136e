"""How long a cell waits for its run, and what becomes of the cells that are queued behind it."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from ..errors import PlannerError
from ..kernel.frontend import Frontend, cancel_queued_cells
from ..plan.commands import Stop
from ..plan.model import PlanStatus
from ..run.run import Run
from ..ui.pacing import PacedView

if TYPE_CHECKING:
    from ..ui.saved_result import SavedResultView
    from ..ui.widget import Checklist

REPORT_SECONDS = 6.0
"""How long a widget has to report in before we take it that it cannot render."""
RUN_ALL_SECONDS = 0.2
"""The time within which JupyterLab sends all the cells of a Run All."""
_STATES = {
    PlanStatus.WAITING: "The plan is waiting for your answer.",
    PlanStatus.REVIEW: "The plan is waiting for your review.",
    PlanStatus.STOPPED: "The plan has stopped.",
    PlanStatus.FAILED: "The plan has failed.",
}
_WHY_AN_ERROR = (
    "This cell ends in an error so that no later cell runs before the plan has finished. "
    "Continue in the checklist, or with a `%plan` command."
)


class Waiting(Protocol):
    def block(self) -> None: ...
    async def wait(self) -> None: ...


@dataclass
class RunWaiting:
    run: Run
    front: Frontend
    hears_clicks: bool
    background: bool = False
    expects_the_end: bool = True
    """False for a command, such as undo, that is meant to leave the plan unfinished."""
    view: PacedView | None = None
    widget: Checklist | None = None
    """The view, if it is a widget that this cell has just shown."""
    saved_result: SavedResultView | None = None
    freed: bool = False
    began: float = field(default_factory=time.monotonic)

    def free(self) -> None:
        self.freed = True

    def block(self) -> None:
        try:
            self.run.workspace.main.block_until(self._done)
        except KeyboardInterrupt:
            self._stop()
            self.run.wait()
        self._end()

    async def wait(self) -> None:
        main = self.run.workspace.main
        try:
            await main.wait_until(self._done)
        except asyncio.CancelledError:  # The kernel's Interrupt.
            if task := asyncio.current_task():
                task.uncancel()
            self._stop()
            await main.wait_until(lambda: not self.run.busy)
        self._end()

    def _stop(self) -> None:
        with suppress(PlannerError):
            self.run.apply(Stop())

    def _done(self) -> bool:
        run, widget = self.run, self.widget
        if self.freed:
            return True
        if self.background:  # If the plan is missing, this cell has to show its saved result.
            return run.has_plan or not run.busy
        if widget is None:
            return not run.busy
        silent = not widget.reported.is_set() and time.monotonic() - self.began > REPORT_SECONDS
        if self.hears_clicks and not silent:
            in_review = run.status == PlanStatus.REVIEW and not run.config.options.draft
            return not run.working and not in_review
        # No click can arrive while this cell runs, so it waits only for what needs none.
        return not run.busy or (run.has_plan and not run.live.replay)

    def _end(self) -> None:
        run, front = self.run, self.front
        if self.widget:
            self.widget.holding = False
        unfinished = self.expects_the_end and not self.background and run.shortfall()
        needs_an_error = unfinished and front.attended and front.kernel and not self._hold_back()
        if self.view and (self.widget or self.background or run.busy):
            self.view.flush()
        elif self.view:
            self.view.close()
        if self.saved_result:
            self.saved_result.show()
        if unfinished and not front.attended:
            raise PlannerError(unfinished)
        if needs_an_error:
            state = _STATES.get(run.status, "The plan is still running.")
            raise PlannerError(f"{state} {_WHY_AN_ERROR}")

    def _hold_back(self) -> bool:
        """Cancel the cells queued behind this one. Return False if only an error can do that."""
        from ..ui.cancelled_cells import report_cancelled_cells

        shell = self.run.workspace.shell
        report_cancelled_cells(self.run, shell)
        if self.front.keeps_its_queue:
            return False
        time.sleep(max(0, self.began + RUN_ALL_SECONDS - time.monotonic()))
        return cancel_queued_cells(shell)
