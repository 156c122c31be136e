"""Read a notebook into a plan. Cells are recognised by text and order, as metadata gets lost."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field, replace

from ..plan.model import Cell, Plan, SetupCell, Step, StepStatus
from . import layout
from .escaping import read_block
from .generated import NO_PARAMETERS, is_go_home, override_parameters, read_checks, write_checks
from .importing import from_ordinary_notebook
from .ipynb import KEY, Json, NotebookCell, read_cells, read_metadata, read_output
from .outline import Section, outline, unix_lines
from .records import damaged, load_fields

# The fields that the cells' text holds. All others go into metadata.
PLAN_IN_CELLS = (
    "title", "context", "notes", "reason", "steps", "decisions", "provenance", "parameters",
    "setup", "answer", "answered_at", "ungrounded", "stale",
)  # fmt: skip
STEP_IN_CELLS = ("title", "details", "files", "action", "status", "note", "cells")
PLAN_ID = re.compile(r"[0-9A-Za-z]{1,32}")


def read_notebook(notebook: Json, name: str) -> tuple[Plan, bool]:
    """The plan, and whether the notebook is a plan notebook and not an ordinary one."""
    cells = read_cells(notebook)
    cells = [cell for cell in cells if "papermill-error-cell-tag" not in cell.tags]
    stored = read_metadata(notebook) or _header_status(cells)
    if not stored:
        return from_ordinary_notebook(notebook, cells, name), False
    plan = replace(Plan(goal=""), **load_fields(Plan, stored, f"metadata.{KEY}", PLAN_IN_CELLS))
    if not PLAN_ID.fullmatch(plan.id):
        raise damaged("the plan's id should be up to 32 letters and digits")
    _Reader(plan).read(cells)
    return plan, True


def _header_status(cells: list[NotebookCell]) -> Json:
    titles = (_heading(cell) for cell in cells if cell.kind == "markdown")
    title = next((t for t in titles if t and layout.PLAN_HEADING.match(t.heading)), None)
    return layout.read_status(title) if title else {}


def _heading(cell: NotebookCell) -> Section | None:
    """The section that a Markdown cell starts with."""
    before, *sections = outline(cell.source)
    return sections[0] if sections and not before.body.strip() else None


def _code(cell: NotebookCell) -> str:
    return cell.source if cell.ours.get("verbatim") else unix_lines(cell.source)


@dataclass
class _Found:
    """A step, with the cells that followed its heading."""

    step: Step
    heading: NotebookCell
    code: list[NotebookCell] = field(default_factory=list)


class _Reader:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.opening: list[NotebookCell] = []
        self.found: list[_Found] = []
        self.has_header = self.in_answer = False
        self.ids: set[tuple[str, str]] = set()

    def read(self, cells: list[NotebookCell]) -> None:
        for cell in cells:
            if cell.kind == "markdown":
                self._read_markdown(cell)
            elif not self.found or {"parameters", "injected-parameters"} & set(map(str, cell.tags)):
                self.opening += [cell] if cell.kind == "code" else []
            elif cell.ours or not is_go_home(_code(cell)):
                self.found[-1].code.append(cell)
        self._read_opening()
        stripped = not any(found.heading.ours for found in self.found)
        self.plan.steps = [self._read_step(found, stripped) for found in self.found]

    def _read_markdown(self, cell: NotebookCell) -> None:
        plan, first = self.plan, _heading(cell)
        text = unix_lines(cell.source).strip()
        if first and not self.has_header and _is_header(cell, first):
            self.has_header = True
            layout.read_title(plan, first)
            for part in outline(text)[2:]:
                if part.name != "checklist" and not layout.read_section(plan, part):
                    plan.notes = layout.paragraphs(plan.notes, read_block(part.text))
        elif first and first.name == "answer":
            self.in_answer = True
            layout.read_answer(plan, text.partition("\n")[2])
        elif first and layout.read_section(plan, first):
            rest = (read_block(part.text) for part in outline(text)[2:])
            plan.notes = layout.paragraphs(plan.notes, *rest)
        elif first or "id" in cell.ours:
            self.in_answer = False
            heading, _, body = text.partition("\n")
            parts = outline(body)
            lines = [*parts[0].parts, *(part.text for part in parts[1:])]
            step = layout.read_step(first.heading if first else heading, lines)
            self.found.append(_Found(step, cell))
        elif self.in_answer:
            plan.answer = layout.paragraphs(plan.answer, read_block(text))
        elif self.found:
            step = self.found[-1].step
            step.details = layout.paragraphs(step.details, read_block(text))
        else:
            plan.notes = layout.paragraphs(plan.notes, read_block(text))

    def _read_opening(self) -> None:
        plan, cells = self.plan, self.opening
        home = next((n for n, c in enumerate(cells) if not c.ours and is_go_home(_code(c))), 0)
        marked = (cell for cell in cells if "parameters" in cell.tags or cell.id == "parameters")
        parameters = next(marked, cells[0] if home and not cells[0].ours else None)
        if parameters:
            plan.parameters = _code(parameters)
            if not parameters.ours.get("verbatim") and plan.parameters.startswith(NO_PARAMETERS):
                plan.parameters = plan.parameters.removeprefix(NO_PARAMETERS).lstrip("\n")
        for number, cell in enumerate(cells):
            code = _code(cell)
            if cell is parameters or (not cell.ours and (is_go_home(code) or not code.strip())):
                continue
            if "injected-parameters" in cell.tags or (
                number < home and code.startswith("# Parameters\n")
            ):
                plan.parameters = override_parameters(plan.parameters, code)
            else:
                stored = load_fields(SetupCell, cell.ours, "a set-up cell's metadata", ["code"])
                plan.setup.append(SetupCell(code, **stored))

    def _read_step(self, found: _Found, stripped: bool) -> Step:
        stored = load_fields(Step, found.heading.ours, "a step's metadata", STEP_IN_CELLS)
        shown = found.step.checks
        step = replace(found.step, **stored)
        step.id = self._unique("step", stored.get("id"), found.heading)
        for cell in found.code:
            self._read_code(step, cell, stripped)
        joined = [check for cell in step.cells for check in cell.checks]
        kept = [check for check in step.checks if check in shown or check in joined]
        unchanged = [check for check in kept if check not in joined] == shown
        step.checks = kept if unchanged else [c for c in kept if c not in shown] + shown
        if not found.heading.ours:
            step.edited = not stripped
        if step.cells and not any("id" in cell.ours for cell in found.code):
            # With no record of it, code is the whole of a step unless the step was under way.
            step.written |= step.status in (StepStatus.PENDING, StepStatus.COMPLETED)
        return step

    def _read_code(self, step: Step, cell: NotebookCell, stripped: bool) -> None:
        cancelled = step.status == StepStatus.CANCELLED
        if cell.kind == "raw" and not (cell.is_raw_python or cancelled):
            return
        code = _code(cell)
        stored = load_fields(Cell, cell.ours, "a code cell's metadata", ["code"])
        checks, outputs = stored.pop("checks", []), stored.pop("outputs", [])
        if "id" not in stored:
            if not code.strip():
                return
            if not checks or write_checks(checks) != cell.source:
                checks = read_checks(code)
            if checks is not None and step.cells:
                step.cells[-1].checks += checks
                return
            has_run = step.status != StepStatus.PENDING and cell.kind == "code"
            stored["ran"] = stripped and has_run
        stored["id"] = self._unique("code", stored.get("id"), cell)
        outputs = cell.outputs or [read_output(output, "a raw cell's output") for output in outputs]
        step.cells.append(Cell(code, outputs=outputs, **stored))

    def _unique(self, role: str, stored: str | None, cell: NotebookCell) -> str:
        """An id that is the same at each opening, although a pasted cell repeats another's."""
        named = cell.id.rpartition("-")[2] if cell.id.startswith(f"{role}-") else ""
        id = named if stored is None else stored
        while (role, id) in self.ids or not id:
            id = hashlib.sha256(ascii((id, cell.id, len(self.ids))).encode()).hexdigest()[:6]
        self.ids.add((role, id))
        return id


def _is_header(cell: NotebookCell, first: Section) -> bool:
    titled = layout.PLAN_HEADING.match(first.heading) or layout.read_status(first)
    return cell.id == "header" or bool(titled)
