"""What has run in this kernel, in order: the user's cells and the plans' kept code."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import frontend

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult, InteractiveShell


@dataclass(frozen=True)
class RanCode:
    code: str
    ok: bool | None = True
    """None where it is not known whether the cell failed."""
    plan: str = ""
    key: str = ""
    """For a plan's code, its key in the undo journal."""
    touched: frozenset[str] = frozenset()


class History:
    def __init__(self, shell: InteractiveShell) -> None:
        failed = frontend.failed_cells(shell)
        cells = shell.history_manager.input_hist_raw if shell.history_manager else []
        self.entries = [
            RanCode(code, None if failed is None else count not in failed)
            for count, code in enumerate(cells)
            if code
        ]
        shell.events.register("post_run_cell", self._cell_ran)

    def _cell_ran(self, result: ExecutionResult | None) -> None:
        # Steps run without `store_history`, and are added once they are kept.
        if result and result.info and result.info.store_history and not result.error_before_exec:
            entry = RanCode(result.info.raw_cell or "", result.success)
            if not (self.entries and self.entries[-1] == entry and "%load_ext" in entry.code):
                self.entries.append(entry)

    def of_plans(self, plans: Collection[str]) -> list[RanCode]:
        return [entry for entry in self.entries if entry.plan in plans]

    def undone(self, keys: Collection[str], left: Collection[str]) -> None:
        """Drop these entries. Inputs that they changed, and that were `left` so, stay on record."""
        undone = [entry for entry in self.entries if entry.key and entry.key in keys]
        self.entries = [entry for entry in self.entries if entry not in undone]
        if names := changed_inputs(undone).intersection(left):
            self.entries.append(RanCode("\n".join(names), plan=undone[0].plan, touched=names))

    def forget(self, plans: Collection[str], keys: Collection[str]) -> None:
        self.entries = [e for e in self.entries if e.plan not in plans or e.key not in keys]

    def recent_cells(self, count: int) -> list[str]:
        """The user's last cells that ran well, without those that only drive us."""
        cells = [
            entry.code
            for entry in self.entries[-10 * count :]
            if entry.ok is not False and not entry.plan
        ]
        ours = ("%plan", "%load_ext jupyter_planner", "%config Planner")
        kept = (
            "\n".join(line for line in code.splitlines() if not line.startswith(ours)).strip()
            for code in cells
            if not code.lstrip().startswith("%%plan")
        )
        return [code for code in kept if code][-count:]


def changed_inputs(entries: Sequence[RanCode]) -> frozenset[str]:
    """The variables that this code was given and changed: running it again would compound that."""
    from ..source.names import free_names

    touched = frozenset().union(*(entry.touched for entry in entries))
    return touched.intersection(free_names([entry.code for entry in entries]))


def history_of(shell: InteractiveShell) -> History:
    """The shell's one history, which starts listening when it is first asked for."""
    history: History | None = vars(shell).get("_jupyter_planner_history")
    if history is None:
        history = vars(shell)["_jupyter_planner_history"] = History(shell)
    return history
