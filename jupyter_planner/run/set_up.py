"""Running the plan's set-up cells: for variables that the kernel lacks, or with other values."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from ..errors import Stopped, StopSignal
from ..kernel.history import Record
from ..kernel.workspace import Work
from ..plan import code_box
from ..plan.attempt import Failure, Pause
from ..plan.model import Cell, SetupCell
from ..source.names import bound_names
from ..source.values import is_literal, parameter_lines
from .display import Attempt
from .execute import Executor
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
        """By their saved code. They hold the user's edits from one try to the next."""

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
            for cell in cells:
                if failure := self._run(self._cells.setdefault(cell.code, Cell(cell.code))):
                    why = " ".join(filter(None, [str(failure), failure.where, failure.hint]))
                    raise Stopped(f"The plan's set-up failed: {why} Put that right, then resume.")
            to_restore = {name: value for name, value in before.items() if name not in names}
        finally:
            self._workspace.look(partial(self._restore, to_restore), StopSignal())

    def _restore(self, values: dict[str, Any], namespace: dict[str, Any]) -> None:
        """The history has to know of a setting that goes back, since a later set-up may need it."""
        for name, value in values.items():
            if is_literal(value) and repr(namespace.get(name)) != repr(value):
                self._workspace.history.records.append(Record(f"{name} = {value!r}", plan="set-up"))
        namespace.update(values)

    def _run(self, cell: Cell, pauses: tuple[Pause, ...] = ()) -> Failure | None:
        again = "This risky set-up code has run before."
        on_edit = partial(code_box.take_text, cell)
        earlier = Earlier(is_unrecorded=True)  # It first ran as a cell of the user's.
        permit = self.gate.admit(
            cell, on_edit, earlier, pauses=pauses, show=cell.edited, again=again
        )
        if isinstance(permit, Rejection):
            return Failure("You declined its code.", hint=permit.reason)
        if isinstance(permit, Failure):
            return permit
        if permit.left_out:
            return None
        rules = self.gate.rules(permit, earlier)
        work = Work(cell.code, rules, cell.checks, plan="set-up", commands_may_fail=True)
        result = self.executor.watch(Attempt("", cell.code), work)
        if result.pause and result.pause not in pauses:
            return self._run(cell, (*pauses, result.pause))
        return result.failure
