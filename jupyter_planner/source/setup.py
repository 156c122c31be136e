"""The set-up cells of a plan: the part of the kernel's history that made what its steps use."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from ..plan.model import SetupCell
from .history.dependencies import Dependencies, Need
from .history.environment import Secrets, variables_read
from .history.statements import statements
from .names import free_names, imported_modules, is_provided, uses_of_cells
from .slicing import Ran, Slice
from .syntax import parse

__all__ = ["Ran", "Setup", "setup_cells"]

_dependencies = lru_cache(2)(Dependencies)


@dataclass(frozen=True)
class Setup:
    cells: list[SetupCell]
    inputs: list[str]
    """The steps' free names that are live."""
    environment: list[str]
    """The environment variables that the set-up and the steps read."""
    intact: frozenset[str] = frozenset()
    """The variables that the history has left just as the set-up leaves them."""


def setup_cells(
    steps: Sequence[str],
    history: Sequence[Ran],
    live: Callable[[str], str | None],
    find_secrets: Callable[[str], Sequence[Any]],
    checks: Collection[str] = (),
    follows: Collection[int] = (),
) -> Setup:
    """`live` describes a variable, or gives None if there is none of that name.

    The asserts in the history that test one of `checks` are kept too, and so are the cells that
    the steps `follow`, as they read their files.
    """
    describe = cache(live)
    used = uses_of_cells(steps)

    def exists(name: str) -> bool:
        return name in used.deletes or describe(name) is not None

    graph = _dependencies(statements(history, exists, used.deletes))
    needs = graph.needs(used.reads, used.may_read)
    effects = graph.heap.copy_of_names().run(node for code in steps for node in parse(code).body)
    state = graph.state_for(effects, imported_modules(steps))
    part = Slice(graph, history, exists)
    part.add_needs(needs)
    part.add_statements([*state, *_asserts(graph, checks)])
    part.add_cells(follows)

    secrets = Secrets(find_secrets)
    cells = as_cells(graph, part, describe, secrets)
    codes = [cell.code for cell in cells]
    if secrets.names and "os" in free_names(codes):
        cells.insert(0, SetupCell("import os"))
    read = [name for code in (*codes, *steps) for name in variables_read(code)]
    made = {need.name for need in needs if need.makers}
    variables = [name for name in used.reads if name in made or not is_provided(name)]
    final = graph.needs((), {name for number in part.kept for name in graph.nodes[number].binds})
    return Setup(
        cells,
        [name for name in variables if describe(name) is not None],
        list(dict.fromkeys([*read, *secrets.names.values()])),
        frozenset(need.name for need in final if need.makers <= part.kept),
    )


def _asserts(graph: Dependencies, checks: Collection[str]) -> list[int]:
    """The last statement that asserts each check."""
    wanted = {ast.dump(node) for check in checks for node in parse(f"assert (\n{check}\n)").body}
    last = {node.statement.tree: number for number, node in enumerate(graph.nodes) if wanted}
    return [last[tree] for tree in wanted & last.keys()]


def as_cells(
    graph: Dependencies, part: Slice, describe: Callable[[str], str | None], secrets: Secrets
) -> list[SetupCell]:
    kept, doubtful = part.kept, part.doubtful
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
