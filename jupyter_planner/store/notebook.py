"""Write a plan as notebook cells. `reading.py` reads them; see docs/file-format.md."""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Iterable

from ..plan.model import Cell, Plan, SetupCell, Step, StepStatus
from . import layout
from .escaping import join_lines
from .generated import NO_PARAMETERS, read_checks, write_checks, write_go_home
from .ipynb import FORMAT, KEY, Json, new_cell
from .reading import PLAN_IN_CELLS, STEP_IN_CELLS
from .records import dump


def metadata(plan: Plan) -> Json:
    always = {"format": FORMAT, "id": plan.id, "goal": plan.goal, "status": str(plan.status)}
    return {
        KEY: always | dump(plan, without=PLAN_IN_CELLS),
        # What Jupyter would add on the first save.
        "kernelspec": {
            "display_name": "Python 3 (ipykernel)",
            "language": "python",
            "name": "python3",
        },
        "language_info": {
            "codemirror_mode": {"name": "ipython", "version": 3},
            "file_extension": ".py",
            "mimetype": "text/x-python",
            "name": "python",
            "nbconvert_exporter": "python",
            "pygments_lexer": "ipython3",
            "version": sys.version.split()[0],
        },
    }


def opening_cells(plan: Plan, checklist: Iterable[str], home: str, plans: str) -> list[Json]:
    header = layout.paragraphs(
        layout.write_opening(plan),
        layout.section("Checklist", join_lines(checklist)),
        layout.write_closing(plan),
    )
    parameters = {"tags": ["parameters"]} | _ours(_verbatim(plan.parameters))
    return [
        new_cell("markdown", "header", header, {}),
        new_cell("code", "parameters", plan.parameters or NO_PARAMETERS, parameters),
        new_cell("code", "folder", write_go_home(home, plans, plan.parameters), {}),
    ]


def setup_cell(setup: SetupCell, number: int) -> Json:
    ours = {"setup": True} | dump(setup, without=["code"]) | _verbatim(setup.code)
    return new_cell("code", f"setup-{number}", setup.code, _ours(ours))


def step_cells(step: Step, number: int, outputs: bool) -> list[Json]:
    ours = dump(step, without=STEP_IN_CELLS)
    text = layout.write_step(step, number)
    cells = [new_cell("markdown", _cell_id("step", step.id), text, _ours(ours))]
    for cell in step.cells:
        cells += _code_cells(step, cell, outputs)
    return cells


def _code_cells(step: Step, cell: Cell, outputs: bool) -> list[Json]:
    kind = "raw" if step.status == StepStatus.CANCELLED and not cell.ran else "code"
    ours = dump(cell, without=["code", "checks", "outputs"]) | _verbatim(cell.code)
    shown = cell.outputs if outputs else []
    if kind == "raw" and shown:
        ours["outputs"] = shown  # A raw cell has no place for them.
    cells = [new_cell(kind, _cell_id("code", step.id, cell.id), cell.code, _ours(ours), shown)]
    if cell.checks:
        # A cell of their own: the code may be a cell magic, or end in a value to display.
        source = write_checks(cell.checks)
        exact = {} if read_checks(source) == cell.checks else {"checks": list(cell.checks)}
        cells.append(new_cell(kind, _cell_id("checks", step.id, cell.id), source, _ours(exact)))
    return cells


def answer_cells(plan: Plan) -> list[Json]:
    answer = layout.write_answer(plan)
    return [new_cell("markdown", "answer", answer, {})] if answer else []


def _ours(values: Json) -> Json:
    return {KEY: values} if values else {}


def _verbatim(code: str) -> Json:
    """Metadata that tells the reader not to tidy this source."""
    return {"verbatim": True} if re.search(rf"\r|\A\ufeff|\A{NO_PARAMETERS}", code) else {}


def _cell_id(role: str, *ids: str) -> str:
    safe = (
        id if re.fullmatch(r"(?a)\w{1,24}", id) else f"{zlib.crc32(ascii(id).encode()):x}"
        for id in ids
    )
    return "-".join([role, *safe])
