"""Choosing the statements of a history that some names, or some other statements, depend on."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .history import statements
from .history.dependencies import Dependencies, Need


@dataclass(frozen=True)
class Ran(statements.Ran):
    """A cell of the history, with what was observed of it."""

    wrote: frozenset[str] = frozenset()
    """The variables that it was seen to bind or change."""
    follows: tuple[int, ...] = ()
    """The earlier cells, by their index, that wrote files which it read."""


class Slice:
    """Grows to hold what is asked for, and all that this depends on.

    Where a cell was seen to do more than its source shows, the whole of it is kept.
    """

    def __init__(
        self,
        graph: Dependencies,
        history: Sequence[Ran],
        exists: Callable[[str], bool],
        is_at_hand: Callable[[Need], bool] = lambda _: False,
    ) -> None:
        """`is_at_hand` says whether a variable can be used as it is, and need not be made."""
        self.kept: set[int] = set()
        self.doubtful: dict[tuple[str, int], Need] = {}
        """The names that need a placeholder, with the statement after which each had its value."""
        self._graph, self._history = graph, history
        self._exists, self._is_at_hand = exists, is_at_hand
        self._pending: list[int] = []
        self._cells: defaultdict[int, list[int]] = defaultdict(list)
        for number, node in enumerate(graph.nodes):
            self._cells[node.statement.cell].append(number)
        self._writers: defaultdict[str, list[int]] = defaultdict(list)
        for cell, ran in enumerate(history):
            for name in ran.wrote if ran.ok else ():
                self._writers[name].append(cell)

    def add_needs(self, needs: Iterable[Need]) -> None:
        """Add what is needed by code that runs after the whole history."""
        for need in needs:
            # A name that does not exist was never read, for the code would have failed.
            if need.bound or self._exists(need.name):
                self._meet(need, len(self._history))
        self.add_statements(())

    def add_cells(self, cells: Iterable[int]) -> None:
        self.add_statements(number for cell in cells for number in self._cells[cell])

    def add_statements(self, numbers: Iterable[int]) -> None:
        self._pending += numbers
        while self._pending:
            if (number := self._pending.pop()) in self.kept:
                continue
            self.kept.add(number)
            node = self._graph.nodes[number]
            self._pending += node.after
            for cell in self._history[node.statement.cell].follows:
                self._pending += self._cells[cell]
            for need in node.needs:
                self._meet(need, node.statement.cell)

    def _meet(self, need: Need, cell: int) -> None:
        if self._is_at_hand(need):
            return
        if need.bound and not need.doubt:
            self._pending += need.makers
            self._pending += self._unforeseen(need, cell)
        elif need.certain or ((need.bound or need.called) and self._exists(need.name)):
            self.doubtful.setdefault((need.name, max(need.makers, default=-1)), need)

    def _unforeseen(self, need: Need, cell: int) -> list[int]:
        """The statements of the cells before this one that wrote the name, though none seems to."""
        nodes, writers = self._graph.nodes, self._writers.get(need.name, [])
        last = max((nodes[number].statement.cell for number in need.makers), default=cell)
        cells = writers[bisect_left(writers, last + 1) : bisect_left(writers, cell)]
        numbers = [number for one in cells for number in self._cells[one]]
        return [number for number in numbers if not nodes[number].statement.doubt]
