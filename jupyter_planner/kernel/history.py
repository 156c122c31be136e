"""What has run in this kernel, in order: one record for each cell, the user's or a step's."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from . import frontend
from .footprint import Footprint

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

    from ..plan.attempt import Result
    from .inputs import Input


@dataclass(frozen=True)
class Observed:
    """What was seen of a plan's code as it ran."""

    reads: Footprint = field(default_factory=Footprint)
    writes: Footprint = field(default_factory=Footprint)
    values: Mapping[str, object] = field(default_factory=dict)
    """The variables that it left holding a literal or something imported."""
    inputs: tuple[Input, ...] = ()
    """What it read that the plan had not made, as it found it."""
    result: Result | None = None


@dataclass(eq=False)
class Record:
    """One executed cell. For what was not observed, its source is read."""

    code: str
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

    @cached_property
    def reads(self) -> Footprint:
        from ..source.names import names_read

        return self.observed.reads if self.observed else Footprint(names_read([self.code]))

    @cached_property
    def writes(self) -> Footprint:
        from ..source.names import bound_names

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
        """It is more than a command to us."""
        return not self.code.lstrip().startswith(("%%plan", "%plan"))

    @property
    def values(self) -> Mapping[str, object]:
        return self.observed.values if self.observed else {}


class History:
    def __init__(self, shell: InteractiveShell) -> None:
        failed = frontend.failed_cells(shell)
        cells = shell.history_manager.input_hist_raw if shell.history_manager else []
        self.records = [
            Record(code, None if failed is None else count not in failed)
            for count, code in enumerate(cells)
            if code
        ]
        self.listeners: list[Callable[[], None]] = []
        """Each is called after every cell of the user's."""
        self._shell = shell
        self._before: tuple[dict[str, int], Record | None] | None = None
        """The variables' ids and the last record, from when the user's cell began."""
        shell.events.register("pre_run_cell", self._cell_began)
        shell.events.register("post_run_cell", self._cell_ran)

    @property
    def last(self) -> Record | None:
        return self.records[-1] if self.records else None

    def _cell_began(self, info: ExecutionInfo) -> None:
        if info.store_history:
            self._before = self._ids(), self.last

    def _cell_ran(self, result: ExecutionResult | None) -> None:
        # Steps run without `store_history`, and are added once they are kept.
        if not (result and result.info and result.info.store_history) or result.error_before_exec:
            return
        record, last = Record(result.info.raw_cell or "", result.success), self.last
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
        """These count as having just run, since running them now would give the same."""
        moved = set(records)
        self.records = sorted(self.records, key=lambda record: record in moved)

    def recent_cells(self, count: int) -> list[str]:
        """The user's last cells that ran well, without those that only drive us."""
        cells = [
            record.code
            for record in self.records[-10 * count :]
            if record.ok is not False and not record.plan
        ]
        ours = ("%plan", "%load_ext jupyter_planner", "%config Planner")
        kept = (
            "\n".join(line for line in code.splitlines() if not line.startswith(ours)).strip()
            for code in cells
            if not code.lstrip().startswith("%%plan")
        )
        return [code for code in kept if code][-count:]


def history_of(shell: InteractiveShell) -> History:
    """The shell's one history, which starts listening when it is first asked for."""
    history: History | None = vars(shell).get("_jupyter_planner_history")
    if history is None:
        history = vars(shell)["_jupyter_planner_history"] = History(shell)
    return history
