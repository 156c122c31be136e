"""Running a cell of the user's whose change they have accepted, which shows that it works.

It runs as their own cell, and so joins the plan's set-up. But where it touches what the plan's
steps have done, their order matters, and it runs as code of the open step.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..agent.host import Proposal
from ..data.credentials import MARK, redact
from ..errors import Stopped
from ..kernel import graph, user_cells
from ..kernel.history import Record
from ..plan import lifecycle
from ..plan.attempt import Failure, Result
from ..plan.model import Cell
from ..plan.rollback import Rollback, listed
from ..plan.user_cells import CellEdit, Fate, Frame, Trace, UserCell
from ..source.names import bound_names, names_read
from ..source.second_run import Remaking, remaking
from ..source.slicing import Ran
from .applied import AppliedWork
from .autosave import Autosave
from .consent import Consent
from .execute import Executor
from .part import RunPart
from .provenance import ProvenanceTracker
from .set_up import SetUp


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
        """What running the cell, with this source, would take."""
        if MARK in redact(cell.source):
            return Foreseen(False, "It holds a credential, so it is left for the user to run.")
        records, live = list(self._workspace.history.records), self._workspace.look(set, self.stop)
        runs = [n for n, r in enumerate(records) if r.cell and user_cells.is_run_of(r.cell, cell)]
        history = [Ran(record.code, record.ok, record.bound) for record in records]
        if not (first := remaking(cell.source, history, runs, live.__contains__)).names:
            return Foreseen()
        names = listed(first.names)
        done = f"This cell has already changed {names}, and would do so twice."
        if not first.is_possible or self._follows_the_steps(cell.source):
            return Foreseen(False, f"{done} So it is not run: first run what makes {names}.")
        counts = [one.count for place in first.sources if (one := records[place].cell)]
        lines = f"the lines of {_cells(counts)} that made it" if counts else "the code that made it"
        return Foreseen(True, f"{done} So first, {names} is made anew by {lines}.", first)

    def run(self, cell: UserCell, edit: CellEdit) -> Result | None:
        """Run it, if that is safe, and note in `edit` how that went."""
        does = self.foresee(cell)
        if not does.will_run:
            return self._conclude(cell, edit, None, does.why)
        if does.first.names:
            self.set_up.run(does.first.cells, does.first.names)
        if self._follows_the_steps(cell.source):
            result = self._run_in_a_step(cell, edit)
        else:
            result = self._run_as_the_users(cell)
        if result.failure:
            return self._conclude(cell, edit, result, _failed(result.failure))
        records = self._workspace.history.records
        later = user_cells.users_of(records, cell, {*result.touched, *does.first.names})
        note = f"Run {_cells(later)} again: what they used has changed." if later else ""
        return self._conclude(cell, edit, result, note)

    def _follows_the_steps(self, code: str) -> bool:
        reads, binds = names_read([code]), bound_names(code)
        for record in self.applied.records():
            shared = (reads | binds) & (record.reads.variables | graph.data_written(record))
            if record.writes.files or shared - self._modules():
                return True
        return False

    def _modules(self) -> set[str]:
        namespace = self._workspace.shell.user_ns
        return {name for name, value in list(namespace.items()) if graph.is_imported(value)}

    def _run_as_the_users(self, cell: UserCell) -> Result:
        result = self.set_up.attempt(Cell(cell.source), of_the_user=cell)
        if lost := Rollback(result).lost:
            raise Stopped(
                f"Cell [{cell.count}] failed, and may have changed what could not be restored: "
                f"{listed(lost)}. Check or remake that, then resume."
            )
        if result.interrupted:
            raise Stopped(f"Cell [{cell.count}] was interrupted, and its variables were put back.")
        if self.plan.steps:
            self.provenance.update()
        return result

    def _run_in_a_step(self, cell: UserCell, edit: CellEdit) -> Result:
        with self.autosave.changing():
            is_its_own = self.plan.active is None
            step = self.plan.active or lifecycle.append_step(self.plan, f"Run cell [{cell.count}]")
            edit.step = step.id
        with self.consent.accepted(cell.source):
            result = self.executor.run_new(step, Proposal(cell.source, ends_step=is_its_own))
        if result.failure is None:
            self._workspace.history.records.append(Record("", cell=replace(cell, trace=None)))
        return result

    def _conclude(
        self, cell: UserCell, edit: CellEdit, result: Result | None, note: str
    ) -> Result | None:
        if result and (failure := result.failure):
            frames = (Frame("the cell", 0, failure.where),) if failure.where else ()
            failed = replace(cell, trace=Trace(failure.kind, failure.message, frames))
            self._workspace.history.records.append(Record("", cell=failed))
        outputs = result.outputs if result else []
        has_run = result is not None and (result.failure is None or bool(outputs))
        is_in_view = has_run and edit.fate == Fate.CHANGED and self.config.page.show(cell, outputs)
        is_in_a_step = any(outputs is kept.outputs for kept in self.plan.cells)
        with self.autosave.changing():
            edit.ran, edit.note = bool(result and not result.failure), redact(note)
            edit.outputs = [] if is_in_view or is_in_a_step else outputs
        return result


def _failed(failure: Failure) -> str:
    return f"It failed with {failure.kind}, and its variables were put back."


def _cells(counts: list[int]) -> str:
    named = listed([f"[{count}]" for count in dict.fromkeys(counts)])
    return f"cell{'s' * (len(set(counts)) > 1)} {named}"
