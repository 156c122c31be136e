"""The set-up cells of a plan: the part of the kernel's history that made what its steps use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from ..plan.model import SetupCell
from .history.dependencies import Dependencies, Need
from .history.environment import Secrets, variables_read
from .history.statements import Ran, statements
from .names import free_names, imported_modules, is_provided, uses_of_cells
from .syntax import parse

__all__ = ["Ran", "Setup", "setup_cells"]

_Doubtful = dict[tuple[str, int], Need]
"""By the name, and the statement after which it had its value."""
_dependencies = lru_cache(2)(Dependencies)


@dataclass(frozen=True)
class Setup:
    cells: list[SetupCell]
    inputs: list[str]
    """The steps' free names that are live."""
    environment: list[str]
    """The environment variables that the set-up and the steps read."""


def setup_cells(
    steps: Sequence[str],
    history: Sequence[Ran],
    live: Callable[[str], str | None],
    find_secrets: Callable[[str], Sequence[Any]],
) -> Setup:
    """`live` describes a variable, or gives None if there is none of that name."""
    describe = cache(live)
    used = uses_of_cells(steps)

    def exists(name: str) -> bool:
        return name in used.deletes or describe(name) is not None

    graph = _dependencies(statements(history, exists, used.deletes))
    needs = graph.needs(used.reads, used.may_read)
    effects = graph.heap.copy_of_names().run(node for code in steps for node in parse(code).body)
    state = graph.state_for(effects, imported_modules(steps))
    kept, doubtful = _slice(graph, needs, state, exists)

    secrets = Secrets(find_secrets)
    cells = _cells(graph, kept, doubtful, describe, secrets)
    codes = [cell.code for cell in cells]
    if secrets.names and "os" in free_names(codes):
        cells.insert(0, SetupCell("import os"))
    read = [name for code in (*codes, *steps) for name in variables_read(code)]
    made = {need.name for need in needs if need.makers}
    variables = [name for name in used.reads if name in made or not is_provided(name)]
    return Setup(
        cells,
        [name for name in variables if describe(name) is not None],
        list(dict.fromkeys([*read, *secrets.names.values()])),
    )


def _slice(
    graph: Dependencies, needs: list[Need], state: set[int], exists: Callable[[str], bool]
) -> tuple[set[int], _Doubtful]:
    """The statements to keep, and the names that need a placeholder."""
    kept: set[int] = set()
    doubtful: _Doubtful = {}
    pending = list(state)

    def meet(need: Need) -> None:
        if need.bound and not need.doubt:
            pending.extend(need.makers)
        elif need.certain or ((need.bound or need.called) and exists(need.name)):
            doubtful.setdefault((need.name, max(need.makers, default=-1)), need)

    for need in needs:
        # A step's name that does not exist was never read, for the step would have failed.
        if need.bound or exists(need.name):
            meet(need)
    while pending:
        if (number := pending.pop()) not in kept:
            kept.add(number)
            pending += graph.nodes[number].after
            for need in graph.nodes[number].needs:
                meet(need)
    return kept, doubtful


def _cells(
    graph: Dependencies,
    kept: set[int],
    doubtful: _Doubtful,
    describe: Callable[[str], str | None],
    secrets: Secrets,
) -> list[SetupCell]:
    entries: list[tuple[float, int | None, str]] = [
        (number, graph.nodes[number].statement.cell, graph.nodes[number].statement.text)
        for number in kept
    ]
    for (name, position), need in doubtful.items():
        stale = any(name in graph.nodes[n].binds for n in kept if n <= position)
        entries.append((position + 0.5, None, _placeholder(need, describe(name), stale)))
    cells = []
    for cell, group in groupby(sorted(entries, key=lambda entry: entry[0]), lambda entry: entry[1]):
        texts = [text for _, _, text in group]
        if cell is None:
            cells += [SetupCell(text, placeholder=True) for text in texts]
        else:
            cells.append(SetupCell("\n".join(map(secrets.removed_from, texts)).strip("\n")))
    return cells


def _placeholder(need: Need, description: str | None, stale: bool) -> str:
    name = need.name
    expected = f" as {' '.join(description.split())}" if description else ""
    why = need.doubt or "the code that made it is not in the kernel's history"
    message = f"Define {name}{expected}. The plan cannot make it: {why}."
    forget = (
        f"del {name}  # The value from above is not the one that the plan used.\n" if stale else ""
    )
    return (
        f"{forget}# Make {name} here, or pass it as a parameter.\n"
        f'if "{name}" not in globals():\n    raise NameError({message!r})'
    )
