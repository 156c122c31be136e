"""Track the stored code that is to run again, and compare its new results with the old."""

from __future__ import annotations

from ..plan import lifecycle
from ..plan.model import Cell, Output, Plan, Step, Write
from ..store.results import difference


class Repeats:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._outputs: dict[str, list[Output]] = {}
        """What each waiting cell showed when it last ran, by its id."""
        self._writes: dict[str, list[Write]] = {}
        self.differences: list[str] = []
        self.wrote_otherwise = False
        """Whether a cell wrote something other than the plan's file says that it wrote."""

    def __contains__(self, cell: Cell) -> bool:
        return cell.id in self._outputs

    @property
    def pending(self) -> bool:
        return bool(self._outputs) and any(cell in self for cell in self._plan.cells)

    def rewind(self, first: int = 0) -> None:
        """Make the kept code of the steps from this index on wait to run again."""
        cells = [cell for step in self._plan.steps[first:] for cell in step.cells]
        self._outputs |= {cell.id: cell.outputs for cell in cells if cell.ran}
        self._writes |= {cell.id: cell.writes for cell in cells if cell.ran}
        lifecycle.rewind(self._plan, first)

    def old_outputs(self, cell: Cell) -> list[Output]:
        return self._outputs.get(cell.id, [])

    def ran(self, step: Step, cell: Cell) -> None:
        self.wrote_otherwise |= self._writes.pop(cell.id, cell.writes) != cell.writes
        before = self._outputs.pop(cell.id, None)
        if before and (differs := difference(before, cell.outputs)):
            self.differences.append(f"step {self._plan.number(step)}: {differs}")
