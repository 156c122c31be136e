"""Run one of the user's cells after they accept a change to it, to prove that it works.

It normally runs as the user's own cell, and so joins the plan's set-up. A cell that uses the steps'
results has to come after them, so it runs as the code of a step.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace

from ..agent.host import Edited, Proposal
from ..data.credentials import MARK, redact
from ..errors import Stopped
from ..kernel import graph, user_cells
from ..kernel.footprint import Footprint
from ..kernel.history import Record
from ..plan import lifecycle
from ..plan.attempt import Result
from ..plan.cell_edits import CellEdit, Fate
from ..plan.model import Cell
from ..plan.rollback import Rollback, listed
from ..plan.user_cells import Frame, Trace, UserCell
from ..source.names import bound_names, free_names
from ..source.second_run import Remaking, remaking
from ..source.slicing import Ran
from .applied import AppliedWork
from .autosave import Autosave
from .consent import Consent
from .execute import Executor
from .part import RunPart
from .provenance import ProvenanceTracker
from .set_up import SetUp

_STEPS_AGAIN = "The finished steps that depend on this cell will then run again."


@dataclass(frozen=True)
class Foreseen:
    will_run: bool = True
    why: str = ""
    """What the user should know before they accept."""
    first: Remaking = field(default_factory=Remaking)


@dataclass(eq=False)
class CellRuns(RunPart):
    consent: Consent
    applied: AppliedWork
    executor: Executor
    set_up: SetUp
    provenance: ProvenanceTracker
    autosave: Autosave

    def __post_init__(self) -> None:
        self._workspace = self.config.workspace

    def foresee(self, cell: UserCell) -> Foreseen:
        """Work out whether the cell can run safely, and what has to be recreated first."""
        if MARK in redact(cell.source):
            return Foreseen(
                False, "The cell holds a credential, so it is left for the user to run."
            )
        records, live = list(self._workspace.history.records), self._workspace.look(set, self.stop)
        runs = [n for n, r in enumerate(records) if r.cell and user_cells.is_run_of(r.cell, cell)]
        history = [Ran(record.code, record.ok, record.bound) for record in records]
        first = remaking(cell.source, history, runs, live.__contains__)
        in_a_step = self._follows_the_steps(cell.source)
        written = Footprint(frozenset([*bound_names(cell.source), *first.names]))
        again = _STEPS_AGAIN if not in_a_step and self._steps_use(written) else ""
        if not first.names:
            return Foreseen(why=again)
        names = listed(first.names)
        done = (
            f"This cell has already changed {names}, and running it again would apply the change "
            "twice."
        )
        if not first.is_possible or in_a_step:
            return Foreseen(
                False, f"{done} So the cell is not run: first run the code that creates {names}."
            )
        counts = [one.count for place in first.sources if (one := records[place].cell)]
        lines = f"the lines of {_cells(counts)} that made it" if counts else "the code that made it"
        why = f"{done} So first, {names} is recreated by {lines}."
        if later := user_cells.users_of(records, cell, first.names):
            why += f" You then have to run {_cells(later)} again."
        return Foreseen(True, f"{why} {again}".strip(), first)

    def run(self, cell: UserCell, edit: CellEdit) -> Edited:
        """Run the cell if that is safe, and record the outcome in `edit`."""
        does = self.foresee(cell)
        if not does.will_run:
            self._conclude(cell, edit, None, does.why)
            return Edited(edit)
        if does.first.names:
            self.set_up.run(does.first.cells, does.first.names)
        if self._follows_the_steps(cell.source):
            edited = Edited(edit, self._run_in_a_step(cell, edit))
        else:
            edited = self._run_as_the_users(cell, edit, does.first.names)
        result = edited.result
        assert result
        note = _failed(result) if result.failure else self._left_behind(cell, result, does)
        self._conclude(cell, edit, result, note)
        return edited

    def _left_behind(self, cell: UserCell, result: Result, does: Foreseen) -> str:
        """A sentence that names the user's later cells which used the changed data, or ""."""
        records = self._workspace.history.records
        later = user_cells.users_of(records, cell, {*result.touched, *does.first.names})
        return (
            f"Run {_cells(later)} again, because the data used there has changed." if later else ""
        )

    def _follows_the_steps(self, code: str) -> bool:
        """Whether the code uses a variable, a file or a module that the steps wrote."""
        records = self.applied.records()
        files = [os.path.basename(path) for record in records for path in record.writes.files]
        variables = {name for record in records for name in graph.data_written(record)}
        uses_a_file = any(name.endswith(".py") or name in code for name in files)
        return uses_a_file or not variables.isdisjoint(free_names([code]))

    def _steps_use(self, written: Footprint) -> bool:
        return any(
            record.reads.is_affected_by(written) or record.writes.variables & written.variables
            for record in self.applied.records()
        )

    def _run_as_the_users(self, cell: UserCell, edit: CellEdit, remade: list[str]) -> Edited:
        result = self.set_up.attempt(Cell(cell.source), of_the_user=cell)
        if lost := Rollback(result).lost:
            raise Stopped(
                f"Cell [{cell.count}] failed, and may have changed data that could not be "
                f"restored: {listed(lost)}. Check or recreate that data, then resume."
            )
        if result.interrupted:
            raise Stopped(f"Cell [{cell.count}] was interrupted, and its variables were put back.")
        files = (os.path.realpath(self.config.folder / write.place) for write in result.writes)
        if self._steps_use(Footprint(result.touched.union(remade), files=frozenset(files))):
            return Edited(edit, result, steps_run_again=True)
        if self.plan.steps:
            self._workspace.history.move_to_the_end(self.applied.records())
            self.provenance.update()
        return Edited(edit, result)

    def _run_in_a_step(self, cell: UserCell, edit: CellEdit) -> Result:
        with self.autosave.changing():
            is_its_own = self.plan.active is None
            if not self.consent.covers_the_plan:
                self.consent.begin_one_shot()
            step = self.plan.active or lifecycle.append_step(self.plan, f"Run cell [{cell.count}]")
            edit.step = step.id
        with self.consent.accepted(cell.source):
            result = self.executor.run_new(step, Proposal(cell.source, ends_step=is_its_own))
        if result.failure is None:
            self.applied.records()[-1].cell = replace(cell, trace=None)
        return result

    def _conclude(self, cell: UserCell, edit: CellEdit, result: Result | None, note: str) -> None:
        if result and result.outputs and (failure := result.failure):
            frames = (Frame("the cell", 0, failure.code),) if failure.code else ()
            failed = replace(cell, trace=Trace(failure.kind, failure.message, frames))
            self._workspace.history.records.append(Record("", cell=failed))
        outputs = result.outputs if result else []
        has_run = result is not None and (result.failure is None or bool(outputs))
        is_in_view = has_run and edit.fate == Fate.CHANGED and self.config.page.show(cell, outputs)
        is_in_a_step = any(outputs is kept.outputs for kept in self.plan.cells)
        with self.autosave.changing():
            edit.ran, edit.note = bool(result and not result.failure), redact(note)
            edit.outputs = [] if is_in_view or is_in_a_step else outputs
            if result and edit.ran and not is_in_a_step:
                edit.warnings = [line for one in result.changes for line in one.named_warnings]


def _failed(result: Result) -> str:
    failure = result.failure
    assert failure
    if not result.outputs:
        return f"It did not run: {failure.kind.rstrip('.')}."
    return f"It failed with {failure.kind}, and its variables were put back."


def _cells(counts: list[int]) -> str:
    named = listed([f"[{count}]" for count in dict.fromkeys(counts)])
    return f"cell{'s' * (len(set(counts)) > 1)} {named}"
