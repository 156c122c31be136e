"""The set-up cells of a plan: the part of the kernel's history that made what its steps use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from ..plan.model import SetupCell
from .history.abstract_objects import Effects
from .history.dependencies import Dependencies, Need
from .history.environment import Secrets, variables_read
from .history.libraries import SharedState
from .history.statements import Ran, Statement, statements
from .names import PAST_CELLS, free_names, imported_modules, is_provided, uses_of_cells
from .syntax import parse

__all__ = ["Ran", "Setup", "setup_cells"]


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
    state = graph.state_for(_effects_of(steps, graph), imported_modules(steps))
    kept, doubtful = _slice(graph, needs, state, exists)
    doubtful += [
        Need(name, frozenset(), True, False, "it is the output of another cell", -1)
        for name in used.reads
        if PAST_CELLS.fullmatch(name) and not graph.needs([name], [])[0].makers
    ]

    secrets = Secrets(find_secrets)
    cells = _cells(graph, kept, doubtful, describe, secrets)
    codes = [cell.code for cell in cells]
    if secrets.names and "os" in free_names(codes):
        cells.insert(0, SetupCell("import os"))
    read = [name for code in (*codes, *steps) for name in variables_read(code)]
    return Setup(
        cells,
        [name for name in used.reads if _is_input(name, needs) and describe(name) is not None],
        list(dict.fromkeys([*read, *secrets.names.values()])),
    )


@lru_cache(2)
def _dependencies(history: tuple[Statement, ...]) -> Dependencies:
    return Dependencies(history)


def _is_input(name: str, needs: list[Need]) -> bool:
    return not is_provided(name) or any(need.name == name and need.makers for need in needs)


def _effects_of(steps: Sequence[str], graph: Dependencies) -> Effects:
    """The shared state that the steps take from before them."""
    heap, total = graph.heap.copy_of_names(), Effects()
    for statement in (statement for code in steps for statement in parse(code).body):
        effects = heap.run([statement])
        total.seeds |= effects.seeds
        total.consults |= effects.consults | (effects.advances - total.seeds)
    if any(map(variables_read, steps)):
        total.consults.add(SharedState.ENVIRONMENT)
    return total


def _slice(
    graph: Dependencies, needs: list[Need], state: set[int], exists: Callable[[str], bool]
) -> tuple[set[int], list[Need]]:
    """The statements to keep, and the names that need a placeholder."""
    kept: set[int] = set()
    doubtful: dict[tuple[str, int], Need] = {}
    # A step's name that does not exist was never read, for the step would have failed.
    wanted = [
        need
        for need in needs
        if need.bound or ((need.certain or need.called) and exists(need.name))
    ]
    pending = list(state)
    while wanted or pending:
        for need in wanted:
            if need.doubt or not need.bound:
                if need.certain or exists(need.name):
                    doubtful.setdefault((need.name, need.position), need)
            else:
                pending += need.makers
        wanted = []
        if pending and (number := pending.pop()) not in kept:
            kept.add(number)
            node = graph.nodes[number]
            wanted = [n for n in node.needs if n.bound or n.certain or n.called]
            pending += node.after
    return kept, list(doubtful.values())


def _cells(
    graph: Dependencies,
    kept: set[int],
    doubtful: list[Need],
    describe: Callable[[str], str | None],
    secrets: Secrets,
) -> list[SetupCell]:
    entries: list[tuple[float, int | None, str]] = [
        (number, graph.nodes[number].statement.cell, graph.nodes[number].statement.text)
        for number in kept
    ]
    for need in doubtful:
        stale = any(need.name in graph.nodes[n].binds for n in kept if n <= need.position)
        entries.append((need.position + 0.5, None, _placeholder(need, describe(need.name), stale)))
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
