"""Keeping a run's plan and events on disk."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from ..errors import PlannerError, Stopped
from ..options import Mode
from ..plan.events import Event
from ..plan.model import Plan, PlanStatus
from ..store.plan_file import PlanFile
from ..store.private import EventLog, remember_folder
from .consent import Consent
from .part import RunPart
from .repeats import Repeats

# The fields that change while stored code is only being repeated.
_PLAN_PROGRESS = {"status", "reason", "steps", "own_files"}
_STEP_PROGRESS = {"status", "written", "started", "cells"}
_VALUES = {"parameters", "setup", "inputs", "provenance", "works_in", "starts_in"}
"""Fields that are saved only with the results they gave, once all the code has run again."""
_IN_MEMORY = "For now, the plan is kept in memory only."
_REVIEW = {"approved", "step_by_step", "rejected"}


@dataclass(eq=False)
class Autosave(RunPart):
    """Saves the plan after every change, except while it only repeats stored code.

    A replay that fails or is killed therefore leaves the good file alone.
    """

    file: PlanFile | None
    """None until the run has found its plan."""
    consent: Consent
    repeats: Repeats

    def __post_init__(self) -> None:
        self.is_as_opened = False
        """The plan came from a file, and nothing has happened since that the file should hold."""
        self._saved_content = "", ""
        self._ignored = _PLAN_PROGRESS
        self._owes_completion = False
        self._problem = ""
        self._log_of = cache(EventLog)

    def opened(self, *, for_review: bool) -> None:
        """Note that the plan matches its file. Approving or rejecting it then causes no save."""
        is_own = self.file is not None and self.file.path is not None and self.consent.trusted
        self._owes_completion = not is_own or self.plan.status != PlanStatus.COMPLETED
        self._ignored = _PLAN_PROGRESS | _REVIEW if for_review else _PLAN_PROGRESS
        self.is_as_opened, self._saved_content = True, self._content()

    @contextmanager
    def changing(self) -> Iterator[Plan]:
        """A block in which to change the plan. Afterwards the plan is saved and shown."""
        with self.display.lock:
            yield self.plan
            self.save()
        self.display.notify()

    def require_saved(self) -> None:
        """Raise `Stopped` if the plan cannot be saved, and no person is there to see that."""
        if self._problem:  # It may have been put right since.
            with self.display.lock:
                self.save()
        if self._problem and not self.config.attended:
            raise Stopped(
                f"{self._problem.removesuffix(_IN_MEMORY)}Nothing more runs until the plan is "
                "saved."
            )

    def claim(self) -> None:
        """Take the plan's lock. Raises `PlannerError` if another kernel holds it."""
        if self.file and self.file.path:
            self.file.claim(self.plan)

    def release(self) -> None:
        if self.file:
            self.file.release()

    def log(self, event: Event) -> None:
        """Append an event to the log of the plan's current id, which a save may have changed."""
        self._log_of(self.plan.id).append(event)

    def save(self) -> None:
        """Save the plan if it has changed. The caller holds the run's lock."""
        plan, file = self.plan, self.file
        if file is None or not self._is_worth_saving(file):
            return
        is_first = file.path is None
        try:
            notice = file.save(plan, sign=self.consent.trusted)
            self.claim()
        except PlannerError as error:
            self._report(f"{error} {_IN_MEMORY}")
            return
        self.is_as_opened, self._saved_content = False, self._content()
        self._report("")
        if notice:
            self.display.notice(notice)
        if is_first:
            remember_folder(self.config.plans.path, self.config.folder)

    def _is_worth_saving(self, file: PlanFile) -> bool:
        plan = self.plan
        if file.path is None and self.config.options.mode == Mode.OFF:
            return False
        if file.path is None and not (
            plan.steps or plan.question or plan.answer or plan.cell_edits
        ):
            return False
        if self._owes_completion and plan.status == PlanStatus.COMPLETED:
            return True
        if self.repeats.pending:
            return self._content()[0] != self._saved_content[0]
        return not self.is_as_opened or self._content() != self._saved_content

    def _content(self) -> tuple[str, str]:
        """Two texts that show whether a save is due: the plan, and its parameters and set-up.

        Both leave out whatever changes merely because stored code runs again.
        """
        fields = {name: v for name, v in vars(self.plan).items() if name not in self._ignored}
        said: list[object] = [value for name, value in fields.items() if name not in _VALUES]
        for step in self.plan.steps:
            said += [value for name, value in vars(step).items() if name not in _STEP_PROGRESS]
            said += [(c.code, c.checks, c.ran or c in self.repeats) for c in step.cells]
            if not any(cell in self.repeats for cell in step.cells):
                said += filter(None, [step.started])
        differs = bool(self.repeats.differences) or self.repeats.wrote_otherwise
        gave_new_results = differs and not self.repeats.pending
        return repr([said, gave_new_results]), repr([fields[name] for name in sorted(_VALUES)])

    def _report(self, problem: str) -> None:
        """Show why the plan cannot be saved, for as long as that is so."""
        if self._problem not in ("", problem):
            self.display.withdraw_notice(self._problem)
        self._problem = problem
        if problem:
            self.display.notice(problem)
