"""Turn a plan into plain notebook cells that can replace its `%%plan` cell."""

from __future__ import annotations

from typing import Any

from ..plan.model import Cell, Plan, Step, StepStatus
from ..run.parameters import own_parameters, sources, words_in
from ..store.escaping import join_lines, write_block, write_line
from ..store.generated import write_checks
from . import wording
from .run_view import ran_here

NotebookCell = dict[str, Any]


def plan_code(plan: Plan) -> str:
    """The steps' code as one script, with `# %%` between the cells."""
    parts = [f"# %% Parameters\n{parameters}"] if (parameters := _parameters(plan)) else []
    for number, step in enumerate(plan.steps, 1):
        title = " ".join(wording.printable(step.title).split())
        if pieces := [source for cell in _to_run(step) for source in _sources(cell)]:
            parts.append(f"# %% Step {number}: {title}\n" + "\n\n# %%\n".join(pieces))
    return "\n\n".join(parts)


def notebook_cells(plan: Plan) -> list[NotebookCell]:
    """The plan as cells. The first is the Markdown that replaces the `%%plan` cell."""
    lead = [f"## {write_line(wording.title(plan))}", write_block(plan.goal.strip())]
    lead += [join_lines(f"- {write_line(wording.decision(made))}" for made in plan.decisions)]
    cells = [_markdown(*lead)]
    if parameters := _parameters(plan):
        cells.append(_code(parameters, []))
    for number, step in enumerate(plan.steps, 1):
        if _to_run(step):
            title = write_line(" ".join(step.title.split()))
            cells.append(_markdown(f"### Step {number}: {title}", write_block(step.details)))
        for cell in _to_run(step):
            code, *checks = _sources(cell)
            cells.append(_code(code, cell.outputs if ran_here(cell) else []))
            cells += [_code(source, []) for source in checks]
    if plan.answer:
        flags = (f"> {write_line(flag)}" for flag in wording.answer_flags(plan))
        cells.append(_markdown("### Answer", write_block(plan.answer), *flags))
    return cells


def _parameters(plan: Plan) -> str:
    """The parameters that the code reads, directly or through another parameter."""
    read = words_in(sources(cell for step in plan.steps for cell in _to_run(step)))
    lines: list[str] = []
    for name, line in reversed(own_parameters(plan).items()):
        if name in read:
            lines.insert(0, line)
            read |= words_in([line])
    return "\n".join(lines)


def _to_run(step: Step) -> list[Cell]:
    """The step's cells that should run. A skipped step's stored code is left out."""
    return [cell for cell in step.cells if cell.ran or step.status != StepStatus.CANCELLED]


def _sources(cell: Cell) -> list[str]:
    """A cell's code and its checks, separately, so that the last expression still displays."""
    return [cell.code] + [write_checks(cell.checks)] * bool(cell.checks)


def _code(source: str, outputs: list[dict[str, Any]]) -> NotebookCell:
    metadata = {"trusted": True}
    return {"cell_type": "code", "source": source, "outputs": outputs, "metadata": metadata}


def _markdown(*paragraphs: str) -> NotebookCell:
    return {"cell_type": "markdown", "source": "\n\n".join(filter(None, paragraphs))}
