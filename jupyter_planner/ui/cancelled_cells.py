"""Track the queued cells that were cancelled because of a plan, until the user runs them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..data.credentials import redact
from ..kernel.frontend import after_each_request, current_request
from ..kernel.user_cells import only_drives_us
from ..plan.model import PlanStatus
from ..run.display import CancelledCells
from ..run.run import Run

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

Request = dict[str, Any]
"""An `execute_request` message."""
_replies: dict[InteractiveShell, _Replies] = {}


def report_cancelled_cells(run: Run, shell: InteractiveShell) -> None:
    """Have the run show which cells are cancelled behind this one. Call it inside the cell."""
    if shell not in _replies:
        replies = _Replies()
        if not after_each_request(shell, replies.hear):
            run.show_cancelled_cells(CancelledCells(are_known=False))
            return
        _replies[shell] = replies
    _replies[shell].follow(run, current_request(shell))


@dataclass
class _Owed:
    """The cells that one run has kept from running."""

    run: Run
    first_lines: dict[str, str] = field(default_factory=dict)
    """The first line of each cancelled cell, by the cell's id."""
    may_be_others: bool = False
    """The front end keeps its own queue, so the kernel never hears of the cells in it."""

    def note_run(self, request: Request) -> None:
        metadata = request["metadata"]
        for cell in [metadata.get("cellId"), *metadata.get("deletedCells", ())]:
            self.first_lines.pop(cell, None)
        has_moved_on = not only_drives_us(request["content"]["code"])
        if has_moved_on and self.run.status == PlanStatus.COMPLETED:
            self.may_be_others = False

    def note_cancelled(self, request: Request) -> None:
        cell = request["metadata"].get("cellId")
        if cell and _sends_its_whole_queue(request):
            code = redact(request["content"]["code"])
            self.first_lines[cell] = code.strip().partition("\n")[0]

    def to_show(self) -> CancelledCells | None:
        if self.may_be_others:
            return CancelledCells(are_known=False)
        if self.first_lines:
            return CancelledCells(tuple(self.first_lines.values()))
        return None


class _Replies:
    """Listens to the kernel's reply for each cell that it runs or cancels."""

    def __init__(self) -> None:
        self._owed: dict[Run, _Owed] = {}
        self._cancelling: _Owed | None = None
        self._cancelling_request = ""

    def follow(self, run: Run, request: Request) -> None:
        """Blame this run for the cells cancelled between this request and the next that runs."""
        owed = self._owed.setdefault(run, _Owed(run))
        owed.may_be_others |= not _sends_its_whole_queue(request)
        self._cancelling = owed
        self._cancelling_request = request.get("header", {}).get("msg_id", "")
        run.show_cancelled_cells(owed.to_show())

    def hear(self, request: Request, was_cancelled: bool) -> None:
        if not _is_a_cell(request):
            return
        is_the_cancelling_cell = request["header"]["msg_id"] == self._cancelling_request
        if not was_cancelled and not is_the_cancelling_cell:
            self._cancelling = None
        if was_cancelled and self._cancelling:
            self._cancelling.note_cancelled(request)
        self._hand_on()
        for run, owed in list(self._owed.items()):
            if not was_cancelled:
                owed.note_run(request)
            shown = owed.to_show()
            run.show_cancelled_cells(shown)
            if run.closed or (shown is None and owed is not self._cancelling):
                del self._owed[run]

    def _hand_on(self) -> None:
        """Pass a closed run's cancelled cells to the new run of the same plan."""
        for old in [owed for owed in self._owed.values() if owed.run.closed]:
            if run := old.run.config.session.run_of(old.run.plan.id):
                new = self._owed.setdefault(run, _Owed(run))
                new.first_lines = old.first_lines | new.first_lines


def _is_a_cell(request: Request) -> bool:
    """Whether the request is for a cell, and not from a variable inspector or the like."""
    content = request.get("content", {})
    return bool(content.get("code", "").strip()) and not content.get("silent")


def _sends_its_whole_queue(request: Request) -> bool:
    """Whether the front end sends all queued cells at once, as JupyterLab and Notebook 7 do.

    Those two are recognised by the `deletedCells` that they send with each request.
    """
    return "deletedCells" in request.get("metadata", {})
