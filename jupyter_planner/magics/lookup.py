"""Find the run or the plan file that a `%plan` command refers to."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..errors import PlannerError
from ..planner import Planner
from ..run.library import Library
from ..run.run import Run


@dataclass(frozen=True)
class Lookup:
    planner: Planner

    @property
    def library(self) -> Library:
        return self.planner.library()

    def run(self, reference: str) -> Run | None:
        """The run in this kernel that a reference means: by default, the latest."""
        runs = self.planner.session().runs
        if not reference:
            shown = (r for r in reversed(runs) if r.has_plan or r.working or r.config.missing)
            return next(shown, None)
        if run := self.planner.session().run_of(reference):
            return run
        path = self.library.locate(reference).resolve()
        return next((run for run in runs if run.path and run.path.resolve() == path), None)

    def path(self, reference: str) -> Path:
        run = self.run(reference)
        if run and not (run.path or run.source):
            raise PlannerError("That run has no plan file. Run its cell again.")
        return (run and (run.path or run.source)) or self.library.locate(reference)

    def finds(self, reference: str) -> bool:
        try:
            return bool(self.run(reference) or self.library.locate(reference))
        except PlannerError:
            return False
