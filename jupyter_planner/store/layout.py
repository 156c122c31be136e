"""The Markdown shared by a plan's notebook and its .md twin. Each reader follows its writer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ..plan.model import Decision, Plan, PlanStatus, Provenance, Step, StepStatus
from .escaping import (
    NOTHING,
    entity,
    join_lines,
    read_block,
    read_items,
    read_line,
    unwrap,
    write_block,
    write_items,
    write_line,
)
from .outline import ITEM, Fence, Section

_LABELS = (
    "status|reason|note|files?|action|check|details"
    "|written for|written|data|out of date|not in any output"
)
_FIELD = re.compile(
    rf"(?i)\s*+(?:[-*+•]\s++)?(\*\*|__)?({_LABELS})(?(1)(?::\1|\1:|\1(?=\s|$))|:)\s*+(.*)"
)
_ANSWER_LABELS = ("written", "written for", "data", "out of date", "not in any output")
_STRUCTURE = re.compile(r"(?m)^([^\S\n]*+)(#|`(?=``)|~(?=~~)|=(?===)|-(?=--+\s*$))")
_STATUS = re.compile(r"(?i)(\w+)( · approved)? · plan (\w+)")
_AUTOMATIC = "_(automatic)_"
STEP_HEADING = re.compile(r"(?i)step\s*+\d++\s*+(?:[:.)]|[-–—](?=\s)|$|(?<=\s))")
PLAN_HEADING = re.compile(r"(?i)plan\s*+:")
STEPS_SECTIONS = ("implementation steps", "steps", "checklist", "tasks", "to do", "todo")


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def section(heading: str, body: str) -> str:
    return f"## {heading}\n\n{body}" if body else ""


def write_text(text: str) -> str:
    """Escape free text, so that no line reads back as a heading, a fence or one of our fields."""
    text = _STRUCTURE.sub(lambda m: m[1] + entity(m[2]), write_block(text))
    return "\n".join(_hide_field(line) for line in text.split("\n"))


def _hide_field(line: str) -> str:
    field = _FIELD.fullmatch(line)
    return line[: field.start(2)] + NOTHING + line[field.start(2) :] if field else line


def _field(label: str, value: str) -> str:
    return f"**{label}**: {value}" if value else ""


def write_opening(plan: Plan) -> str:
    """The title, status, goal, context and decisions."""
    approved = " · approved" if plan.approved else ""
    return paragraphs(
        f"# Plan: {write_line(plan.title)}".rstrip(),
        _field("Status", f"{plan.status}{approved} · plan {write_line(plan.id)}"),
        _field("Reason", write_line(plan.reason)),
        section("Goal", write_text(plan.goal)),
        section("Context", write_text(plan.context)),
        section("Decisions Made", join_lines(map(_write_decision, plan.decisions))),
    )


def write_closing(plan: Plan) -> str:
    """The notes and the provenance."""
    made = plan.provenance
    lines = [
        *([f"Model: {write_line(made.model)}"] if made.model else []),
        *(f"Package {_write_pair(*pair)}" for pair in made.packages.items()),
        *(f"Data file {_write_pair(*pair)}" for pair in made.data_files.items()),
        *(f"Environment variable: {write_line(name)}" for name in made.environment),
    ]
    return paragraphs(
        section("Notes", write_text(plan.notes)),
        section("Made With", join_lines(f"- {line}" for line in lines)),
    )


def read_title(plan: Plan, title: Section) -> None:
    label = PLAN_HEADING.match(title.heading)
    plan.title = read_line(title.heading[label.end() if label else 0 :])
    rest = []
    for line in title.body.split("\n"):
        field = _FIELD.fullmatch(line)
        if field and field[2].lower() == "reason":
            plan.reason = read_line(field[3])
        elif not (field and field[2].lower() == "status"):
            rest.append(line)
    plan.context = paragraphs(plan.context, read_block("\n".join(rest)))


def read_status(title: Section) -> dict[str, object]:
    """Recover the plan's status from its header, for a notebook that has lost its metadata."""
    for line in title.body.split("\n"):
        if (field := _FIELD.fullmatch(line)) and (said := _STATUS.fullmatch(field[3].strip())):
            status = said[1].lower() if said[1].lower() in list(PlanStatus) else "stopped"
            return {"status": status, "approved": bool(said[2]), "id": said[3].lower()}
    return {}


def read_section(plan: Plan, part: Section) -> bool:
    """Put a section of the header into the plan. False if it is not one of those."""
    match part.name:
        case "goal":
            plan.goal = read_block(part.body)
        case "context":
            plan.context = paragraphs(plan.context, read_block(part.body))
        case "notes":
            plan.notes = paragraphs(plan.notes, read_block(part.body))
        case "decisions made" | "decisions":
            plan.decisions += map(_read_decision, _entries(part))
        case "made with":
            plan.provenance = _read_provenance(_entries(part))
        case _:
            return False
    return True


def _entries(part: Section) -> list[str]:
    """The items of a list, with wrapped lines joined."""
    entries: list[str] = []
    for line in filter(str.strip, part.body.split("\n")):
        item = ITEM.fullmatch(line)
        if item or not entries or not line[0].isspace():
            entries.append(item["text"] if item else line)
        else:
            entries[-1] += " " + line.strip()
    return entries


def _write_pair(key: str, value: str) -> str:
    key = re.sub(r":(?=\s)|(?<!\w)\[|^[☐☑☒]", lambda m: entity(m[0]), write_line(key))
    return f"{key}: {write_line(value)}"


def _split_pair(text: str) -> tuple[str, str]:
    key, *value = re.split(r":(?:\s|$)", re.sub(r"^\*\*(.+?):\*\*", r"\1:", text), maxsplit=1)
    return read_line(unwrap(key)), "".join(value)


def _write_decision(decision: Decision) -> str:
    question, _, choice = _write_pair(decision.question, decision.choice).partition(": ")
    choice = re.sub(r"—|(?<=\s)[-–](?=-?(?:\s|$))", lambda m: entity(m[0]), choice)
    reason = f" — {write_line(decision.reason)}" if decision.reason else ""
    return f"- {question}: {choice}{reason}" + (f" {_AUTOMATIC}" if decision.automatic else "")


def _read_decision(text: str) -> Decision:
    automatic = text.rstrip().lower().endswith(_AUTOMATIC)
    question, rest = _split_pair(text.rstrip()[: -len(_AUTOMATIC)] if automatic else text)
    choice, *reason = re.split("—" if "—" in rest else r"\s(?:–|--?)\s", rest, maxsplit=1)
    return Decision(question, read_line(unwrap(choice)), read_line("".join(reason)), automatic)


def _read_provenance(entries: Iterable[str]) -> Provenance:
    made = Provenance()
    for entry in entries:
        if kind := re.match(r"(?i)model|package |data file |environment variable", entry):
            key, written = _split_pair(entry[kind.end() :])
            value = read_line(written)
            match kind[0].lower():
                case "model":
                    made.model = value
                case "package ":
                    made.packages[key] = value
                case "data file ":
                    made.data_files[key] = value
                case _:
                    made.environment.append(value)
    return made


def write_checklist_item(step: Step, number: int) -> str:
    text = " — ".join([step.title, *step.warnings])
    return f"{number}. {step.icon or '☐'} {write_line(text)}"


def write_step(step: Step, number: int) -> str:
    # A check that has joined a cell is an `assert` there, and has one place to be edited.
    joined = {check for cell in step.cells for check in cell.checks}
    status = f"{step.icon} {step.status.replace('_', ' ')}" if step.icon else ""
    details = write_text(step.details)
    return paragraphs(
        f"### Step {number}: {write_line(step.title)}".rstrip(),
        _field("Status", status),
        _field("Note", write_line(step.note)),
        _field("Files", write_items(step.files)),
        _field("Action", write_line(step.action)),
        *(_field("Check", write_line(c) or NOTHING) for c in step.checks if c not in joined),
        f"**Details**:\n\n{details}" if "\n" in details else _field("Details", details),
    )


def read_step(heading: str, parts: Sequence[str | Fence]) -> Step:
    heading = unwrap(heading)
    label = STEP_HEADING.match(heading) or re.match(r"\d{1,3}[.)]\s", heading)
    step = Step(read_line(unwrap(heading[label.end() if label else 0 :])))
    details: list[str] = []
    for part in parts:
        if isinstance(part, Fence):
            details.append(part.text)
            continue
        field = _FIELD.fullmatch(part)
        name, value = (field[2].lower(), field[3]) if field else ("", "")
        is_ours = bool(field and field[1])  # Without the bold, "Check: …" is only a sentence.
        if name == "status" and (status := _read_step_status(value)):
            step.status = status
        elif name == "note" and is_ours:
            step.note = read_line(value)
        elif name == "check" and is_ours:
            step.checks.append(read_line(unwrap(value)))
        elif name in ("files", "file"):
            step.files += read_items(value)
        elif name == "action":
            action = read_line(unwrap(value))
            step.action = (
                action.lower() if re.fullmatch("(?i)create|modify|delete", action) else action
            )
        else:
            details.append(value if name == "details" else part)
    step.details = read_block("\n".join(details))
    return step


def _read_step_status(text: str) -> StepStatus | None:
    name = "_".join(re.findall("[a-z]+", text.lower()))
    name = {"done": "completed", "skipped": "cancelled", "canceled": "cancelled"}.get(name, name)
    return StepStatus(name) if name in list(StepStatus) else None


def write_answer(plan: Plan) -> str:
    data = [f"{path} ({about})" for path, about in plan.provenance.data_files.items()]
    data = data or [f"the notebook's variable {name}" for name in plan.inputs]
    data = ["none, as nothing ran for this answer"] if plan.answer_has_no_code else data
    first, newline, rest = write_block(plan.answer).partition("\n")
    return section(
        "Answer",
        paragraphs(
            _field("Written", write_line(plan.answered_at)),
            _field("Written for", write_items(plan.answered_for) if plan.answer else ""),
            _field("Data", write_items(data) if plan.answer else ""),
            _field("Out of date", "the results have changed since." if plan.stale else ""),
            _field("Not in any output", write_items(plan.ungrounded)),
            _hide_field(first) + newline + rest,
        ),
    )


def read_answer(plan: Plan, body: str) -> None:
    lines = body.split("\n")
    start = 0
    for line in lines:
        field = _FIELD.fullmatch(line)
        name = field[2].lower() if field and field[1] else ""
        if line.strip() and name not in _ANSWER_LABELS:
            break
        start += 1
        if field and name == "written":
            plan.answered_at = read_line(field[3])
        elif field and name == "not in any output":
            plan.ungrounded = read_items(field[3])
        elif name == "out of date":
            plan.stale = True
    plan.answer = paragraphs(plan.answer, read_block("\n".join(lines[start:])))
