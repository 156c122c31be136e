"""A run's access to the user's variables, files and tables: inspect, run an attempt, undo."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from ..plan.attempt import Failure, Result
from ..plan.model import Output
from ..plan.user_cells import UserCell
from ..source.syntax import to_python
from . import frontend, graph, modules, step_code
from .footprint import Footprint
from .history import Record, history_of
from .interrupts import Interrupter
from .joins import noting_joins
from .main_thread import MainThread
from .observed import Observed
from .observing import Observer
from .outputs import Outputs
from .staleness import Staleness
from .undo.journal import Journal, SetAside
from .undo.process import visiting
from .undo.snapshot import Snapshot
from .undo.state import Loss
from .writes.journal import WriteJournal
from .writes.rules import Rules
from .writes.transaction import Transaction

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

T = TypeVar("T")


@dataclass(frozen=True)
class Work:
    code: str
    rules: Rules
    """The rules for the code's writes to files, tables and servers."""
    checks: Sequence[str] = ()
    parameters: Mapping[str, str] = field(default_factory=dict)
    """Assignments to make before the code, within the same transaction, by name."""
    plan: str = ""
    key: str = ""
    """The code's key in the undo journal. Without one, it cannot be undone."""
    protected: Mapping[str, str] = field(default_factory=dict)
    """Variables that the code must not change, each with its owner."""
    commands_may_fail: bool = False
    """It is the user's own cell, which went on past a shell command that failed."""
    cell: UserCell | None = None
    """The user's cell that it is a run of."""


class Workspace:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.main = MainThread()
        self.history = history_of(shell)
        self.staleness = Staleness(self.history, shell.user_ns)
        self.journal = Journal()
        self.writes = WriteJournal()
        self._interrupter = Interrupter()
        frontend.around_cells(shell, self.main.run_user_cell)

    def look(self, see: Callable[[dict[str, Any]], T], stopping: threading.Event) -> T:
        """Call `see` with the namespace, on the main thread."""

        async def work() -> T:
            return see(self.shell.user_ns)

        return self.main.call(work, stopping)

    def attempt(
        self,
        work: Work,
        stopping: threading.Event,
        show: Callable[[list[Output]], None],
        workdir: Path | None = None,
    ) -> Result:
        """Run code and its checks as one transaction. `show` gets the outputs as they grow."""
        outputs = Outputs()

        def tick() -> None:
            work.rules.ledger.note_alive()
            if outputs.changed:
                show(outputs.as_list())

        async def transact() -> Result:
            with visiting(workdir) if workdir else nullcontext():
                return await self._transact(work, outputs)

        awaits = self.shell.should_run_async(work.code, transformed_cell=to_python(work.code))
        return self.main.call(transact, stopping, awaits=awaits, tick=tick)

    def interrupt(self) -> None:
        self._interrupter.interrupt()

    def conflicts(self, keys: Sequence[str], stopping: threading.Event) -> list[str]:
        return self.look(lambda _: self.journal.conflicts(keys), stopping)

    def undo(
        self,
        keys: Sequence[str],
        keep: Collection[str],
        stopping: threading.Event,
        aside: SetAside | None = None,
    ) -> list[Loss]:
        """Undo these attempts, except for the names in `keep`. Return what was not restored."""

        def restore(namespace: dict[str, Any]) -> list[Loss]:
            names = set(namespace)
            losses = self.journal.undo(keys, keep, aside)
            removed = names - namespace.keys()
            return [loss for loss in losses if loss.name not in removed]

        losses = self.look(restore, stopping)
        self._note_undone(keys, [*keep, *(loss.name for loss in losses if loss.data)])
        return losses

    def _note_undone(self, keys: Sequence[str], left: Collection[str]) -> None:
        """Drop these records from the history, but remember changed inputs that were `left`."""
        undone = [record for record in self.history.records if record.key and record.key in keys]
        self.history.forget({record.plan for record in undone}, keys)
        if names := graph.changed_inputs(undone).intersection(left):
            observed = Observed(Footprint(names), Footprint(names))
            self.history.records.append(Record("", plan=undone[0].plan, observed=observed))

    def redo(self, record: Record, aside: SetAside, stopping: threading.Event) -> None:
        """Bring back a cell's work that `undo` has set aside."""
        self.look(lambda _: self.journal.redo(record.key, aside), stopping)
        self.history.records.append(record)

    async def _transact(self, work: Work, outputs: Outputs) -> Result:
        namespace, parameters = self.shell.user_ns, "\n".join(work.parameters.values())
        with self._interrupter.guarding():
            reach = "\n".join([parameters, to_python(work.code), *work.checks])
            snapshot = self.journal.take(namespace, reach)
            if work.rules.all_goes_back and (unprotected := snapshot.unprotected()):
                return Result(failure=_could_not_go_back(unprotected))
            observer = None if work.rules.all_goes_back else self._observer(work, snapshot)
            writes = Transaction(self.writes, work.rules, work.code, namespace)
            run = partial(step_code.run, self.shell, parameters, work.code, work.checks)
            imported, began = set(sys.modules), time.perf_counter()
            with (
                frontend.after_each_statement(self.shell, snapshot.note_new_tables),
                noting_joins(snapshot.joins.append),
            ):
                failure = await writes.around(
                    partial(run, outputs, self._interrupter, work.commands_may_fail)
                )
            seconds = time.perf_counter() - began
            result = Result(outputs.as_list(), unabridged=outputs.unabridged(), seconds=seconds)
            changes = []
            if failure is None:
                changes = snapshot.seal()
                failure = _trespass(snapshot.touched, work.protected, namespace)
            if failure is None:
                result = replace(result, changes=changes, touched=snapshot.touched)
            if failure is None and observer:
                if work.key:
                    self.journal.keep(work.key, snapshot)
                result = writes.keep(result)
                result = modules.after_writes(result, work.code, work.rules.project.home, imported)
                self.history.records.append(observer.finish(result, writes.recorder))
            else:
                losses = snapshot.restore()
                del snapshot, observer  # They may hold files and connections that the code opened.
                lost = [str(loss) for loss in losses if loss.data]
                left = [str(loss) for loss in losses if not loss.data]
                result = writes.roll_back(replace(result, failure=failure, lost=lost, left=left))
            return replace(result, interrupted=self._interrupter.asked)

    def _observer(self, work: Work, snapshot: Snapshot) -> Observer:
        record = Record(work.code, plan=work.plan, key=work.key, cell=work.cell)
        record.parameters, record.checks = work.parameters, tuple(work.checks)
        return Observer(record, snapshot, self.shell.user_ns, self.history.of_plans([work.plan]))


def _could_not_go_back(unprotected: list[Loss]) -> Failure:
    names = ", ".join(dict.fromkeys(loss.name for loss in unprotected))
    advice = (
        f"The code may change {names}, which is too large to copy for a rollback. Only read that "
        "data, or make this a step."
    )
    return Failure("Not run", hint=advice)


def _trespass(
    touched: Collection[str], protected: Mapping[str, str], namespace: dict[str, Any]
) -> Failure | None:
    for name in sorted(touched):
        if name in protected and not isinstance(namespace.get(name), ModuleType):
            advice = f"`{name}` belongs to {protected[name]}. Use a name of your own."
            return Failure("Not your variable", hint=advice)
    return None
