"""Run a plan's set-up cells, to create missing variables or recreate them with new values."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..errors import Stopped, StopSignal
from ..kernel.history import Record
from ..kernel.workspace import Work
from ..plan import code_box
from ..plan.attempt import Failure, Pause, Result
from ..plan.model import Cell, SetupCell
from ..plan.user_cells import UserCell
from ..source.names import bound_names
from ..source.values import is_literal, parameter_lines
from .display import Attempt
from .execute import Executor
from .folders import way_to_the_start
from .part import RunPart
from .risk_gate import Rejection, RiskGate
from .written import Earlier

if TYPE_CHECKING:
    from ..source.remaking import SavedSetup


@dataclass(eq=False)
class SetUp(RunPart):
    executor: Executor
    gate: RiskGate

    def __post_init__(self) -> None:
        self._workspace = self.config.workspace
        self._cells: dict[str, Cell] = {}
        """The set-up cells by their saved code. They keep the user's edits between tries."""

    def saved(self, parameters: str) -> SavedSetup:
        from ..source.remaking import SavedSetup  # A first request and a replay do without it.

        return SavedSetup(list(parameter_lines(parameters).values()), self.plan.setup)

    def run(self, cells: list[SetupCell], names: Collection[str]) -> None:
        """Run the set-up that makes these names, and leave the user's other variables bound."""
        made = {name for cell in cells if not cell.placeholder for name in bound_names(cell.code)}
        if any(cell.placeholder for cell in cells):
            unknown = ", ".join([name for name in names if name not in made] or names)
            raise Stopped(f"The plan cannot make {unknown}. Define that in a cell, then resume.")
        before = self._workspace.look(
            lambda live: {n: live[n] for n in made & live.keys()}, self.stop
        )
        to_restore = before
        try:
            for cell in [*way_to_the_start(self.plan, cells, self.config), *cells]:
                to_run = self._cells.setdefault(cell.code, Cell(cell.code))
                if failure := self.attempt(to_run).failure:
                    why = " ".join(filter(None, [str(failure), failure.where, failure.hint]))
                    raise Stopped(f"The plan's set-up failed: {why} Fix that, then resume.")
            to_restore = {name: value for name, value in before.items() if name not in names}
        finally:
            self._workspace.look(partial(self._restore, to_restore), StopSignal())

    def _restore(self, values: dict[str, Any], namespace: dict[str, Any]) -> None:
        """Restore the user's variables. Literals go in the history too, for later set-ups."""
        for name, value in values.items():
            if is_literal(value) and repr(namespace.get(name)) != repr(value):
                self._workspace.history.records.append(Record(f"{name} = {value!r}", plan="set-up"))
        namespace.update(values)

    def attempt(
        self, cell: Cell, pauses: tuple[Pause, ...] = (), of_the_user: UserCell | None = None
    ) -> Result:
        """Run code that first ran as a cell of the user's, and that joins no step."""
        again = "" if of_the_user else "This risky set-up code has run before."
        on_edit = partial(code_box.take_text, cell)
        earlier = Earlier(is_unrecorded=True)
        permit = self.gate.admit(
            cell, on_edit, earlier, pauses=pauses, show=cell.edited, again=again
        )
        if isinstance(permit, Rejection):
            return Result(failure=Failure("You declined the code.", hint=permit.reason))
        if isinstance(permit, Failure):
            return Result(failure=permit)
        if permit.left_out:
            return Result(
                failure=Failure("You chose to go on without the code.") if of_the_user else None
            )
        work = Work(
            cell.code, self.gate.rules(permit, earlier), cell.checks, commands_may_fail=True
        )
        if of_the_user and not cell.edited:
            work = replace(work, cell=replace(of_the_user, trace=None))
        else:
            work = replace(work, plan="set-up")
        result = self.executor.watch(Attempt("", cell.code), work)
        if result.pause and result.pause not in pauses:
            return self.attempt(cell, (*pauses, result.pause), of_the_user)
        return result
