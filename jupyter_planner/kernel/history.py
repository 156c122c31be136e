"""What has run in this kernel, in order: one record for each cell, the user's or a step's."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from ..plan.user_cells import Trace, UserCell
from . import frontend

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

    from .footprint import Footprint
    from .observed import Observed


@dataclass(eq=False)
class Record:
    """One executed cell. For what was not observed, its source is read."""

    code: str
    """The cell's source. For a failed cell, only up to the statement that failed, if known."""
    ok: bool | None = True
    """None where it is not known whether the cell failed."""
    bound: frozenset[str] = frozenset()
    """The names that it was seen to bind or delete."""
    plan: str = ""
    key: str = ""
    """For a step's code, its key in the undo journal."""
    parameters: Mapping[str, str] = field(default_factory=dict)
    """The statements that set parameters just before it, by name."""
    checks: tuple[str, ...] = ()
    observed: Observed | None = None
    time: float = field(default_factory=time.time)
    """When it ended, or when we were loaded if that was later."""
    cell: UserCell | None = None
    """For a cell of the user's, its whole source and how it failed."""

    @cached_property
    def reads(self) -> Footprint:
        from ..source.names import names_read
        from .footprint import Footprint

        return self.observed.reads if self.observed else Footprint(names_read([self.code]))

    @cached_property
    def writes(self) -> Footprint:
        from ..source.names import bound_names
        from .footprint import Footprint

        if self.observed:
            return self.observed.writes
        return Footprint(self.bound | bound_names(self.code))

    @cached_property
    def overwrites(self) -> frozenset[str]:
        """The names whose earlier values are certainly gone."""
        from ..source.names import uses_of_cells

        if self.observed:
            return self.bound
        if self.ok is False:
            return frozenset()
        return self.bound | uses_of_cells([self.code]).binds

    @property
    def may_work(self) -> bool:
        """Whether the cell does anything besides controlling jupyter_planner."""
        return not self.code.lstrip().startswith(("%%plan", "%plan"))

    @property
    def values(self) -> Mapping[str, object]:
        return self.observed.values if self.observed else {}


class History:
    def __init__(self, shell: InteractiveShell) -> None:
        failed = frontend.failed_cells(shell)
        cells = shell.history_manager.input_hist_raw if shell.history_manager else []
        self.records = [
            Record(
                code, None if failed is None else count not in failed, cell=UserCell(count, code)
            )
            for count, code in enumerate(cells)
            if code
        ]
        self.listeners: list[Callable[[], None]] = []
        """Each is called after every cell of the user's."""
        self._shell = shell
        self._before: tuple[dict[str, int], Record | None] | None = None
        """The variables' ids and the last record, from when the user's cell began."""
        self._note_earlier_failures(failed or {})
        shell.events.register("pre_run_cell", self._cell_began)
        shell.events.register("post_run_cell", self._cell_ran)

    @property
    def last(self) -> Record | None:
        return self.records[-1] if self.records else None

    def _note_earlier_failures(self, kinds: Mapping[int, str]) -> None:
        """Record the cells that failed before the extension was loaded."""
        errors = {max(kinds): getattr(sys, "last_value", None)} if kinds else {}
        if (last := self._shell.last_execution_result) and last.execution_count:
            errors[last.execution_count] = last.error_before_exec or last.error_in_exec
        for place, record in enumerate(self.records):
            assert record.cell
            if (error := errors.get(record.cell.count)) is not None:
                self.records[place] = self._of_failed(record.cell, error)
            elif kind := kinds.get(record.cell.count):
                record.cell = replace(record.cell, trace=Trace(kind, kind))

    def _of_failed(self, cell: UserCell, error: BaseException) -> Record:
        from ..source.syntax import up_to_line
        from .tracebacks import trace_of

        earlier = [record.cell for record in self.records if record.cell]
        trace = trace_of(error, [*earlier, cell], self._shell)
        has_run = bool(trace.line) or not isinstance(error, SyntaxError)
        code = up_to_line(cell.source, trace.line) if has_run else ""
        return Record(code, False, cell=replace(cell, trace=trace))

    def _cell_began(self, info: ExecutionInfo) -> None:
        if info.store_history:
            self._before = self._ids(), self.last

    def _cell_ran(self, result: ExecutionResult | None) -> None:
        # Steps run without `store_history`, and are added once they are kept.
        if not (result and result.info and result.info.store_history):
            return
        source = result.info.raw_cell or ""
        cell_id = getattr(result.info, "cell_id", None) or frontend.cell_id(self._shell)
        cell = UserCell(result.execution_count or 0, source, cell_id)
        error, last = result.error_before_exec or result.error_in_exec, self.last
        record = Record(source, cell=cell) if error is None else self._of_failed(cell, error)
        if last and last.code == record.code and "%load_ext" in record.code:
            return
        if self._before and self._before[1] is last and "%plan" not in record.code:
            before, now = self._before[0], self._ids()
            record.bound = frozenset(n for n in before | now if before.get(n) != now.get(n))
        self._before = None
        self.records.append(record)
        for listener in list(self.listeners):
            listener()

    def _ids(self) -> dict[str, int]:
        items = list(self._shell.user_ns.items())
        return {name: id(value) for name, value in items if str(name)[:1] != "_"}

    def of_plans(self, plans: Collection[str]) -> list[Record]:
        return [record for record in self.records if record.plan in plans]

    def sources(self) -> list[str]:
        return [text for one in self.records for text in (*one.parameters.values(), one.code)]

    def forget(self, plans: Collection[str], keys: Collection[str]) -> None:
        self.records = [r for r in self.records if r.plan not in plans or r.key not in keys]

    def move_to_the_end(self, records: Collection[Record]) -> None:
        """Count these records as having just run, since running them now would change nothing."""
        moved = set(records)
        self.records = sorted(self.records, key=lambda record: record in moved)

    def recode(self, key: str, code: str) -> None:
        """Replace a record's code with new text that does the same."""
        for record in self.records:
            if record.key == key:
                record.code = code


def history_of(shell: InteractiveShell) -> History:
    """The shell's one history, which starts listening when it is first asked for."""
    history: History | None = vars(shell).get("_jupyter_planner_history")
    if history is None:
        history = vars(shell)["_jupyter_planner_history"] = History(shell)
    return history
