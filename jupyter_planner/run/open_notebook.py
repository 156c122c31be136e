"""List the cells of the user's notebook, each labelled with how it ran in this kernel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..kernel import user_cells
from ..plan.user_cells import UserCell
from ..store.user_notebook import saved_cells, source_of
from .part import RunPart

Labelled = tuple[str, dict[str, Any]]
"""A label, and the cell in nbformat."""


@dataclass(eq=False)
class OpenNotebook(RunPart):
    def __post_init__(self) -> None:
        self.shown: set[str] = set()
        """The sources that the model has been given, besides those in the history."""

    def cells(self) -> list[Labelled]:
        """The cells from the browser or the saved file, then those that only the history has."""
        live, file = self.config.page.cells(self.stop), self.config.session.whereabouts.file
        cells = live or (saved_cells(file) if file else [])
        runs = user_cells.latest_runs(self.config.workspace.history.records)
        found: list[Labelled] = []
        for cell in cells:
            source = source_of(cell)
            if cell.get("cell_type") != "code":
                found.append(("text", cell))
            elif user_cells.only_drives_us(source):
                continue
            elif run := _run_of(cell, runs):
                runs.remove(run)
                found.append(_as_it_stands(cell, run, is_live=bool(live)))
            else:
                found.append(("code that has not run in this kernel", cell))
        absent = ", no longer in the notebook" if live else ""
        found += [(_name(run) + absent, _as_a_cell(run)) for run in runs]
        self.shown |= {source_of(cell) for _, cell in found}
        return found


def _run_of(cell: dict[str, Any], runs: list[UserCell]) -> UserCell | None:
    by_id = (run for run in runs if run.id and run.id == cell.get("id"))
    by_source = (run for run in runs if not run.id and run.source == source_of(cell))
    return next(by_id, None) or next(by_source, None)


def _as_it_stands(cell: dict[str, Any], run: UserCell, is_live: bool) -> Labelled:
    is_same = source_of(cell) == run.source
    if is_live:
        return _name(run) + ("" if is_same else ", edited since it ran"), cell
    is_saved = is_same and cell.get("execution_count") == run.count
    return _name(run), cell if is_saved else _as_a_cell(run)


def _name(run: UserCell) -> str:
    return f"cell [{run.count}]" + (f", failed with {run.trace.kind}" if run.trace else "")


def _as_a_cell(run: UserCell) -> dict[str, Any]:
    return {"cell_type": "code", "source": run.source}
