"""An ordinary notebook as a plan: its headings are the steps."""

from __future__ import annotations

from ..errors import PlannerError
from ..plan.model import Cell, Plan, PlanStatus, Step
from . import layout
from .escaping import read_block
from .generated import is_go_home, override_parameters
from .ipynb import Json, NotebookCell
from .outline import Section, outline, unix_lines


def from_ordinary_notebook(notebook: Json, cells: list[NotebookCell], name: str) -> Plan:
    _require_python(notebook)
    plan = Plan(goal="")
    parts: list[Section | Cell] = []
    for cell in cells:
        code = unix_lines(cell.source)
        if cell.kind == "markdown":
            parts += outline(cell.source, underlines=True)
        elif cell.kind == "code" and "parameters" in cell.tags and not plan.parameters:
            plan.parameters = code
        elif "injected-parameters" in cell.tags:
            plan.parameters = override_parameters(plan.parameters, code)
        elif cell.kind == "code" and code.strip() and not is_go_home(code):
            parts.append(Cell(code, outputs=cell.outputs))
    headings = [part for part in parts if isinstance(part, Section) and part.level]
    has_title = headings and all(other.level > headings[0].level for other in headings[1:])
    has_title = has_title and (len(headings) > 1 or headings[0].level == 1)
    for part in parts:
        if isinstance(part, Cell):
            if not plan.steps:
                plan.steps.append(Step("Set up" if headings[1:] else "Run the notebook's code"))
            plan.steps[-1].cells.append(part)
            plan.steps[-1].written = True
        elif has_title and part is headings[0]:
            layout.read_title(plan, part)
        elif part.level:
            plan.steps.append(layout.read_step(part.heading, part.parts))
        elif plan.steps:
            plan.steps[-1].details = layout.paragraphs(
                plan.steps[-1].details, read_block(part.body)
            )
        else:
            plan.context = layout.paragraphs(plan.context, read_block(part.body))
    if plan.cells:
        _fold_prose(plan)
    if not plan.steps:
        raise PlannerError("This notebook has no code and no headings to make steps from.")
    return for_review(plan, name)


def for_review(plan: Plan, name: str) -> Plan:
    """Make an imported plan ready for review. `name` is its title if it has no other."""
    plan.title = plan.title or name or plan.steps[0].title
    plan.goal = plan.goal or plan.title
    plan.status, plan.reason = PlanStatus.REVIEW, ""
    return plan


def _fold_prose(plan: Plan) -> None:
    """Keep a heading with no code, such as "Conclusion", from becoming a step for the model."""
    for step in plan.steps:
        if not step.cells and step.details:
            plan.notes = layout.paragraphs(plan.notes, f"{step.title}: {step.details}")
    plan.steps = [step for step in plan.steps if step.cells]


def _require_python(notebook: Json) -> None:
    for key, field in (("kernelspec", "language"), ("language_info", "name")):
        about = notebook.get("metadata", {}).get(key)
        language = about.get(field) if isinstance(about, dict) else None
        if isinstance(language, str) and language and "python" not in language.lower():
            raise PlannerError(f"This notebook is in {language[:30]}, and plans run only Python.")
