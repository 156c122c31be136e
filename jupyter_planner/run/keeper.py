"""Keeping a run's plan and events on disk."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import PlannerError
from ..options import Mode
from ..plan.model import PlanStatus
from ..store.plan_file import PlanFile
from ..store.private import EventLog, remember_folder

if TYPE_CHECKING:
    from .run import Run


class Keeper:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.file = run.wiring.plans.new()
        self.paused = True
        """The file already says all that there is to say: nothing is chosen yet, or stored code
        is only being repeated. So a replay that fails or is killed leaves the good file alone."""
        self._log: tuple[str, EventLog] | None = None
        self._logged = 0
        self.settled = False
        """The run knows which plan it is working on."""
        self._problem = ""

    def take(self, file: PlanFile, paused: bool) -> None:
        """The run has settled on its plan."""
        self.file.release()
        self.file, self.paused, self.settled = file, paused, True
        self.log()

    def resume(self) -> None:
        """The plan has moved on from what its file says."""
        self.paused = False

    def claim(self) -> None:
        if self.file.path:
            self.file.claim(self._run.plan)

    def save(self) -> None:
        run, plan = self._run, self._run.plan
        has_content = self.file.path or plan.steps or plan.question or plan.answer
        no_file = run.wiring.options.mode == Mode.OFF and not self.file.path
        if self.paused or no_file or not has_content:
            return
        if self._problem in run.live.notices:
            run.live.notices.remove(self._problem)
        first = self.file.path is None
        try:
            notice = self.file.save(plan, sign=run.live.trusted)
            self.claim()
        except PlannerError as error:
            known, self._problem = self._problem, f"{error} It goes on in memory only."
            if known == self._problem:
                run.live.notices.append(known)
            else:
                run.notice(self._problem)
            return
        if notice:
            run.notice(notice)
        if first:
            remember_folder(run.wiring.plans.path, run.folder)

    def rest(self) -> None:
        """The run's thread is ending. A draft that a person is reviewing stays ours."""
        run = self._run
        if run.closed or not (run.status == PlanStatus.REVIEW and run.wiring.attended):
            self.file.release()

    def log(self) -> None:
        if not self.settled:
            return
        plan_id = self._run.plan.id
        if self._log is None or self._log[0] != plan_id:
            self._log = plan_id, EventLog(plan_id)
        for event in self._run.events[self._logged :]:
            self._log[1].append(event)
        self._logged = len(self._run.events)
