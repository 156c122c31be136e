"""A plan as Markdown: the notebook's readable twin, and plans that people write by hand."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ..errors import PlannerError
from ..plan.model import Cell, Plan, SetupCell, Step, StepStatus
from . import layout
from .escaping import join_lines, read_block, write_line
from .generated import is_expression, read_checks, write_checks
from .importing import for_review
from .outline import ITEM, Fence, Section, outline, unix_lines

_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n(?:[ \t-].*\n)*?)+---\n")


def to_markdown(plan: Plan) -> str:
    return write_twin(plan, (twin_step(step, n) for n, step in enumerate(plan.steps, 1)))


def write_twin(plan: Plan, steps: Iterable[str]) -> str:
    rows = [
        "| " + " | ".join(write_line(text).replace("|", "&#124;") for text in row) + " |"
        for step in plan.steps
        for row in ((file, step.action, step.title) for file in step.files)
    ]
    table = join_lines(["| File | Action | Description |", "|---|---|---|", *rows])
    text = layout.paragraphs(
        layout.write_opening(plan),
        layout.section("Parameters", _fence(plan.parameters)),
        layout.section("Set-up", layout.paragraphs(*(_fence(cell.code) for cell in plan.setup))),
        layout.section("Implementation Steps", layout.paragraphs(*steps)),
        layout.section("Files Summary", table if rows else ""),
        layout.write_closing(plan),
        layout.write_answer(plan),
    )
    return text + "\n"


def twin_step(step: Step, number: int) -> str:
    parts = [layout.write_step(step, number)]
    for cell in step.cells:
        parts += [_fence(cell.code), _fence(write_checks(cell.checks)) if cell.checks else ""]
    return layout.paragraphs(*parts)


def _fence(code: str) -> str:
    marks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{marks}python\n{unix_lines(code)}\n{marks}" if code else ""


def from_markdown(text: str, name: str = "") -> Plan:
    """A plan to review. `name` is its title if the text has none."""
    plan = Plan(goal="")
    sections = outline(_FRONT_MATTER.sub("", unix_lines(text)), underlines=True)
    title = _title(sections)
    rest: list[Section] = []
    for part in sections:
        if part.name == "answer" and part.level <= 2:
            break  # It was about another run, and all that follows is part of it.
        if part is title:
            layout.read_title(plan, Section(part.level, part.heading))
            rest.append(Section(0, "", part.parts))
            continue
        in_step = rest and _is_step(rest[-1]) and part.level > rest[-1].level
        if in_step or not _read_known_section(plan, part):
            rest.append(part)
    unused = _read_steps(plan, rest)
    if not plan.steps:
        raise PlannerError(
            "No steps were found. Write each as `### Step 1: title`, or as an item of a list."
        )
    for part in unused:
        if not part.level:
            layout.read_title(plan, Section(1, f"Plan: {write_line(plan.title)}", part.parts))
        elif part.body.strip():
            plan.notes = layout.paragraphs(plan.notes, read_block(part.text))
    return for_review(plan, name)


def _title(sections: list[Section]) -> Section | None:
    first = sections[1] if len(sections) > 1 else None
    if not first or _is_step(first):
        return None
    return first if first.level == 1 or layout.PLAN_HEADING.match(first.heading) else None


def _is_step(part: Section) -> bool:
    return bool(layout.STEP_HEADING.match(part.heading.lstrip("*_")))


def _read_known_section(plan: Plan, part: Section) -> bool:
    code = [fence.code for fence in part.parts if isinstance(fence, Fence) and fence.is_python]
    if part.name == "parameters" and code:
        plan.parameters = "\n".join(code)
    elif part.name == "set-up" and part.level <= 2 and code:
        plan.setup += map(SetupCell, code)
    elif part.name != "files summary":
        return layout.read_section(plan, part)
    return True


def _read_steps(plan: Plan, sections: list[Section]) -> list[Section]:
    """Take the steps from the clearest form that the text has. Returns the other sections."""
    if numbered := [part for part in sections if _is_step(part)]:
        level, under = numbered[0].level, ""
        for part in sections:  # A heading among the steps is a step, with a number or without.
            under = part.name if part.level < level else under
            if part.level == level and under in layout.STEPS_SECTIONS:
                numbered.append(part)
        return _steps_from_headings(plan, sections, numbered)
    for at, part in enumerate(sections):
        if part.name in layout.STEPS_SECTIONS:
            end = next(
                (n for n in range(at + 1, len(sections)) if sections[n].level <= part.level),
                len(sections),
            )
            unused = _steps_from_any(plan, sections[at:end], sections[at + 1 : end])
            return [*sections[:at], *unused, *sections[end:]]
    return _steps_from_any(plan, sections, [part for part in sections if part.level])


def _steps_from_any(plan: Plan, sections: list[Section], below: list[Section]) -> list[Section]:
    items = [item for part in sections for item in map(_item, part.parts) if item]
    ticks = any(_has_box(item) for item in items)
    listed_first = any(map(_item, sections[0].parts)) if sections else False
    named = bool(sections) and sections[0].name in layout.STEPS_SECTIONS
    has_code = any(isinstance(p, Fence) and p.is_python for part in below for p in part.parts)
    if below and not ticks and not listed_first and (named or (has_code and not items)):
        return _steps_from_headings(plan, sections, below)
    return [_steps_from_list(plan, part, only_boxes=ticks) for part in sections]


def _steps_from_headings(
    plan: Plan, sections: list[Section], headings: list[Section]
) -> list[Section]:
    chosen = set(map(id, headings))
    steps: list[Section] = []
    unused, inside = [], False
    for part in sections:
        if id(part) in chosen:
            steps.append(Section(part.level, part.heading, list(part.parts)))
            inside = True
        elif inside and part.level > steps[-1].level:
            steps[-1].parts += [part.heading, *part.parts]
        else:
            unused.append(part)
            inside = False
    plan.steps += (_step(part.heading, part.parts) for part in steps)
    return unused


def _steps_from_list(plan: Plan, section: Section, only_boxes: bool) -> Section:
    """Add a step for each outermost item. Returns the section without them."""
    unused = Section(section.level, section.heading)
    items: list[tuple[re.Match[str], list[str | Fence]]] = []
    indent: int | None = None
    for part in section.parts:
        item = _item(part)
        depth = len(item["indent"].expandtabs(4)) if item else 0
        if item and (indent is None or depth <= indent + 1) and (_has_box(item) or not only_boxes):
            items.append((item, []))
            indent = depth
        elif items and isinstance(part, Fence):
            items[-1][1].append(part)
        elif indent is not None and isinstance(part, str) and not part[:1].strip():
            items[-1][1].append(part.strip())
        else:
            unused.parts.append(part)
    for item, parts in items:
        step = _step(item["text"], parts)
        mark = item["tick"] or item["box"] or " "
        if mark in "-☒":
            step.status = StepStatus.CANCELLED
        elif mark in "xX✓☑" and not step.cells:
            step.status = StepStatus.COMPLETED
        plan.steps.append(step)
    return unused


def _item(part: str | Fence) -> re.Match[str] | None:
    item = ITEM.fullmatch(part) if isinstance(part, str) else None
    return item if item and item["text"].strip("-*_ ") else None


def _has_box(item: re.Match[str]) -> bool:
    return item["tick"] is not None or item["box"] is not None


def _step(heading: str, parts: Sequence[str | Fence]) -> Step:
    code = [part for part in parts if isinstance(part, Fence) and part.is_python]
    prose = [part for part in parts if not (isinstance(part, Fence) and part.is_python)]
    step = layout.read_step(heading, prose)
    for fence in code:
        checks = read_checks(fence.code)
        if checks is not None and step.cells:
            step.cells[-1].checks += checks
        elif fence.code.strip():
            step.cells.append(Cell(fence.code))
    in_words = [check for check in step.checks if not is_expression(check)]
    step.checks = [check for check in step.checks if is_expression(check)]
    step.details = layout.paragraphs(step.details, *(f"Check: {check}" for check in in_words))
    step.written = bool(step.cells)
    # Whatever ran, ran elsewhere: here it is still to do.
    is_done = step.status == StepStatus.COMPLETED and not step.cells
    if step.status != StepStatus.CANCELLED and not is_done:
        step.status, step.note = StepStatus.PENDING, ""
    return step
