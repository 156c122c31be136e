"""Find what must be recreated before a cell runs again, so that its work is not applied twice."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from ..plan.model import SetupCell
from .history.dependencies import Dependencies
from .history.environment import Secrets
from .history.statements import statements
from .names import free_names
from .setup import as_cells
from .slicing import Ran, Slice


@dataclass(frozen=True)
class Remaking:
    names: list[str] = field(default_factory=list)
    """The variables that the code reads, and that hold what the cell did before."""
    cells: list[SetupCell] = field(default_factory=list)
    """The code that makes them as they were before that."""
    sources: list[int] = field(default_factory=list)
    """The places in the history that this code comes from."""

    @property
    def is_possible(self) -> bool:
        return not self.names or (bool(self.cells) and not any(c.placeholder for c in self.cells))


def remaking(
    code: str, history: Sequence[Ran], runs: Collection[int], exists: Callable[[str], bool]
) -> Remaking:
    """What to recreate before this code runs again. `runs` index its runs in the history."""
    graph = Dependencies(statements(history, exists, set()))
    # An import is no work that could add up.
    work = {n for n, node in enumerate(graph.nodes) if node.statement.cell in runs}
    work = {n for n in work if not graph.nodes[n].statement.modules}
    first: dict[str, int] = {}
    for name in filter(exists, free_names([code])):
        if found := _behind(name, graph) & work:
            first[name] = graph.nodes[min(found)].statement.cell
    if not first:
        return Remaking()
    cut = min(first.values())
    before = [Ran("") if place in runs else ran for place, ran in enumerate(history[:cut])]
    graph = Dependencies(statements(before, exists, set()))
    part = Slice(graph, before, exists)
    part.add_needs(graph.needs(list(first), ()))
    cells = as_cells(graph, part, lambda _: None, Secrets(lambda _: ()))
    sources = sorted({graph.nodes[number].statement.cell for number in part.kept})
    return Remaking(list(first), cells, sources)


def _behind(name: str, graph: Dependencies) -> set[int]:
    """The statements that may have gone into a variable, the doubtful ones too."""
    found: set[int] = set()
    waiting = [number for need in graph.needs([name], ()) for number in need.makers]
    while waiting:
        if (number := waiting.pop()) not in found:
            found.add(number)
            waiting += [maker for need in graph.nodes[number].needs for maker in need.makers]
    return found
