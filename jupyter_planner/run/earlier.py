"""Keep the results from before a plan ran again, and check whether the answer still fits."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import Stopped
from ..kernel.footprint import Footprint
from ..kernel.writes.files import size_of
from ..kernel.writes.ledger import Entry
from ..plan import lifecycle
from ..plan.model import Plan, PlanStatus
from ..plan.rollback import listed
from ..source.values import differing, statements_of
from ..store import earlier
from ..store.plan_file import PlanFile
from ..store.results import results_digest
from .applied import AppliedWork
from .parameters import sources
from .part import RunPart
from .provenance import ProvenanceTracker
from .repeats import Repeats
from .written import Written

COPIED_BYTES = 200_000_000
"""The most bytes of written files that are kept with one set of earlier results."""
_OF_EARLIER_VALUES = "earlier"
"""What the ledger has for the cell of a file that no step writes any more."""


@dataclass(eq=False)
class EarlierResults(RunPart):
    file: PlanFile | None
    applied: AppliedWork
    written: Written
    repeats: Repeats
    provenance: ProvenanceTracker

    def __post_init__(self) -> None:
        self._before: Plan | None = None
        self._is_saved = False
        self._copies: dict[Path, Entry] = {}
        """The copy of each file that it wrote, with the ledger's entry for that write."""

    def remember(self) -> None:
        """Remember the results before a rerun clears them. A failed rerun keeps the first set."""
        if self._before is None or not self.repeats.pending:
            steps = [replace(s, cells=[copy(c) for c in s.cells]) for s in self.plan.steps]
            self._before, self._is_saved = replace(self.plan, steps=steps), False
            self._before.status, self._before.reason = _status_at_rest(self._before), ""
            self._copies = {}

    def keep(self) -> None:
        """Copy the plan and the files that it wrote, before it runs with other values."""
        try:
            if folder := self._save_the_plan():
                self._copy_files(folder)
        except OSError as error:
            raise Stopped(
                f"The earlier results could not be kept in {self.config.plans.path}: "
                f"{error.strerror}. Fix that, then resume."
            ) from None

    def conclude(self) -> None:
        """Compare the new results with the old, and mark the answer if it is out of date.

        Call this once the last stored code has run again, and before the plan is saved.
        """
        before, plan = self._before or self.plan, self.plan
        if self.repeats.differences or before.parameters != plan.parameters:
            self.provenance.update()
        has_other_values = bool(differing(before.parameters, plan.parameters))
        if has_other_values or statements_of(before.parameters) != statements_of(plan.parameters):
            with suppress(OSError):  # Only now is it known that the notebook's own cells differ.
                self._save_the_plan()
        self._put_back_files()
        with self.display.lock:
            if self.repeats.differences and not has_other_values:
                first = self.repeats.differences[0]
                self.display.notice(f"The results differ from the saved ones, in {first}")
            if plan.answer and not plan.stale and (has_other_values or self.repeats.differences):
                values = plan.answered_for or statements_of(before.parameters)
                lifecycle.note_answers_values(plan, values)
                lifecycle.mark_answer_stale(plan, results_digest(before))
            elif self._fits_again():
                lifecycle.mark_answer_fresh(plan)
        self._before = None

    def _fits_again(self) -> bool:
        plan = self.plan
        if not plan.answered_from or differing("\n".join(plan.answered_for), plan.parameters):
            return False
        return plan.answered_from == results_digest(plan)

    def _save_the_plan(self) -> Path | None:
        """Save a copy of the earlier plan, once. Return its folder if this call saved it."""
        before, path = self._before, self.file and self.file.path
        if self._is_saved or not (before and path and any(cell.ran for cell in before.cells)):
            return None
        saved = earlier.write_copy(before, path, self.config.folder, self.config.plans.outputs)
        self._is_saved = True
        where = self.written.project.spell(os.path.realpath(saved.parent))
        self.display.notice(f"The earlier results are kept in {where}")
        return saved.parent

    def _copy_files(self, folder: Path) -> None:
        project, room, too_large = self.written.project, COPIED_BYTES, []
        cells = {cell.id for cell in self.plan.cells}
        entries = self.written.ledger.entries
        # Not a database: closing its file would drop the locks that this process holds on it.
        databases = {entry.target.place for entry in entries if entry.target.kind != "file"}
        entries = [e for e in entries if e.cell in cells and e.target.place not in databases]
        for place, entry in {entry.target.place: entry for entry in entries}.items():
            if not (os.path.isfile(place) and Path(place).is_relative_to(project.root)):
                continue
            if size_of(place) > room:
                too_large.append(project.spell(place))
                continue
            room -= size_of(place)
            kept = folder / "files" / Path(place).relative_to(project.root)
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(place, kept)
            self._copies[kept] = entry
        if too_large:
            self.display.notice(f"Too large to keep with the earlier results: {listed(too_large)}.")

    def _put_back_files(self) -> None:
        """Restore earlier results such as report-march.csv, unless a step would read them."""
        records, code = self.applied.records(), "\n".join(sources(self.plan.cells))
        for kept, entry in self._copies.items():
            place = Path(entry.target.place)
            as_change = Footprint(files=frozenset([str(place)]))
            is_used = any(Footprint(files=r.reads.files).is_affected_by(as_change) for r in records)
            if entry.adds_up or is_used or place.name in code:
                continue
            with suppress(OSError):
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(kept, place)
                self.written.ledger.change(put=[replace(entry, step="", cell=_OF_EARLIER_VALUES)])
        self._copies = {}


def _status_at_rest(plan: Plan) -> PlanStatus:
    is_done = not plan.open_steps and not any(step.halts for step in plan.steps)
    return PlanStatus.COMPLETED if is_done else PlanStatus.STOPPED
