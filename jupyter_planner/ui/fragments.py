"""The checklist's read-only parts as HTML. The widget and the static view are both built of these.

They have to read well with no styles, which an untrusted notebook strips.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..plan.cell_edits import CellEdit
from ..plan.model import Cell, Change, Output, Question, Step, StepStatus, Write
from ..run.display import Attempt, Worker
from ..source.file_changes import change_in
from . import markup, wording
from .markup import escape, fold, tag, text
from .outputs import output_html
from .run_view import RunView, ran_here

_SHORT_DIFF = 30
"""A diff with more lines than this is collapsed."""


@dataclass(frozen=True)
class ShownOutput:
    """An output, which each view shows in the best way that it has."""

    output: Output
    trusted: bool


Block = str | ShownOutput


def header(view: RunView) -> str:
    plan = view.plan
    name = wording.title(plan)
    status = text(f"status is-{view.tone}", plan.status, "span")
    facts = "".join(f" <span>· {escape(fact)}</span>" for fact in wording.facts(view))
    line = text("title", name, "strong") + " " + tag("span", "facts", status + facts)
    goal = plan.goal.strip()
    return tag("div", "headline", line) + text("goal", goal if goal != name else "")


def notices(view: RunView) -> str:
    return "".join(text("notice", line) for line in wording.notices(view))


def background(view: RunView) -> str:
    """What the steps rest on: the context, the decisions and what the user said."""
    plan = view.plan
    rows = [("Context", text("", plan.context, "span"))] * bool(plan.context)
    for made in plan.decisions:
        reason = text("muted", made.reason and f" — {made.reason}", "span")
        rows.append(("Decided", text("", wording.decision(made), "span") + reason))
    for remark in view.heard_remarks:
        if remark.earlier_answer:
            rows.append(("Answered", tag("div", "prose", markup.markdown(remark.earlier_answer))))
        rows.append(("You said", text("", remark.text, "span")))
    rows += [("Notes", text("", plan.notes, "span"))] * bool(plan.notes)
    return tag("dl", "background", "".join(f"<dt>{k}</dt><dd>{v}</dd>" for k, v in rows))


def setup(view: RunView) -> str:
    """The set-up and the parameters. Parameters always show, as step code omits their values."""
    plan, in_view = view.plan, view.code_in_view
    summary = f"Parameters {_preview(wording.parameters(plan))}"
    cells = "".join(markup.code(cell.code) for cell in plan.setup) if in_view else ""
    parameters = fold(summary, markup.code(plan.parameters), unfolded=in_view)
    return parameters + fold("Set-up", cells, unfolded=True)


def step_icon(view: RunView, step: Step) -> str:
    if wording.out_of_date(view, step):
        return _mark("stale", "out of date", "!")
    if step.completed_with_warnings:
        return _mark("warned", "completed, with a warning", "!")
    return icon(step.status)


def icon(status: StepStatus) -> str:
    return _mark(status, status.replace("_", " "), status.icon)


def _mark(tone: str, label: str, sign: str) -> str:
    return f'<span class="jpp-icon jpp-is-{tone}" role="img" aria-label="{label}">{sign}</span>'


def step_title(step: Step) -> str:
    note = text("note", step.note and f" — {step.note}", "span")
    return text("step-title", step.title, "strong") + note


def step_time(view: RunView, step: Step) -> str:
    if wording.was_reused(view, step):
        return wording.REUSED
    seconds = sum(cell.seconds for cell in step.cells if cell.ran)
    return wording.duration(seconds) if seconds else ""


def step_blocks(view: RunView, step: Step, in_fields: bool = False) -> list[Block]:
    """All that goes under a step's title, but for what the widget has `in_fields` to edit."""
    why = wording.out_of_date(view, step)
    blocks: list[Block] = [text("warning", why and f"⚠ {why}")]
    if not in_fields and step.status != StepStatus.COMPLETED:
        own = [check for check in step.checks if all(check not in c.checks for c in step.cells)]
        blocks += [text("details", step.details), _checks(own, held=False)]
    blocks += [text("mark", step.mark), text("files", wording.files(step)), workers(view, step.id)]
    blocks.append(_failures([a for a in view.live.failed if a.step == step.id]))
    for cell in step.cells:
        blocks.append(_file_change(cell.code))
        if cell.ran or not in_fields:
            blocks += [_code(cell.code, cell.worker, view.code_in_view), *_results(cell)]
    blocks += _cell_edits(edit for edit in view.plan.cell_edits if edit.step == step.id)
    if (running := view.live.running) and running.step == step.id:
        blocks += _attempt(running, shown=any(not c.ran for c in step.cells))
    return [block for block in blocks if block]


def loose_blocks(view: RunView) -> list[Block]:
    """Work that belongs to no step: a planner, set-up code, code outside a plan."""
    steps = {step.id for step in view.plan.steps}
    blocks: list[Block] = [workers(view, "")]
    blocks.append(_failures([a for a in view.live.failed if a.step not in steps]))
    blocks += _cell_edits(edit for edit in view.plan.cell_edits if edit.step not in steps)
    if (running := view.live.running) and running.step not in steps:
        blocks += _attempt(running, shown=False)
    return [block for block in blocks if block]


def _file_change(code: str) -> str:
    change = change_in(code)
    if change is None:
        return ""
    summary = f"{'Change to' if change.old else 'New file'} {tag('code', '', escape(change.path))}"
    return fold(summary, markup.diff(change.diff), unfolded=change.diff.count("\n") <= _SHORT_DIFF)


def _cell_edits(edits: Iterable[CellEdit]) -> Iterator[Block]:
    for edit in edits:
        yield text("files" if edit.is_proven and not edit.note else "warning", wording.fate(edit))
        yield markup.diff(edit.diff)
        yield from (text("warning", f"⚠ {warning}") for warning in edit.warnings)
        if wording.is_to_copy(edit):
            yield fold("Code to copy", markup.code(edit.code), unfolded=True)
        yield from (ShownOutput(output, trusted=True) for output in edit.outputs)


def _attempt(running: Attempt, shown: bool) -> Iterator[Block]:
    if not shown:
        yield _code(running.code, running.worker, unfolded=False)
    yield from (ShownOutput(output, trusted=True) for output in running.outputs)


def _results(cell: Cell) -> Iterator[Block]:
    writes, more = wording.writes(cell)
    chips = [*map(_change, cell.changes), *map(_write, writes), text("muted", more, "span")]
    yield tag("div", "changes", " ".join(filter(None, chips)))
    for change in cell.changes:
        yield from (text("warning", f"⚠ {warning}") for warning in change.named_warnings)
    yield _checks(cell.checks, held=cell.ran)
    yield from (ShownOutput(output, ran_here(cell)) for output in cell.outputs)


def _code(code: str, worker: str, unfolded: bool) -> str:
    lines = [line for line in code.splitlines() if line.strip()] or [""]
    first = next(
        (line for line in lines if not line.startswith(("import ", "from ", "#"))), lines[0]
    )
    first = "" if change_in(code) else first
    summary = escape(f"Code by {worker}" if worker else "Code")
    return fold(f"{summary} {_preview(first[:120])}", markup.code(code), unfolded=unfolded)


def _preview(line: str) -> str:
    return tag("code", "preview", escape(line), 'aria-hidden="true"')


def _change(change: Change) -> str:
    sign = {"made": "+ ", "deleted": "− "}.get(change.kind, "")
    name = tag("code", "", escape(sign + change.name))
    main, separator, rest = change.summary.partition("; ")
    more = tag("span", "muted", escape(separator + rest))
    return tag("span", "change", f"{name} {escape(main)}{more}")


def _write(write: Write) -> str:
    kind = text("muted", wording.write_kind(write), "span")
    name = tag("code", "", escape(wording.write_name(write)))
    stays = text("muted", write.stays and f"· cannot be undone: {write.stays}", "span")
    return tag("span", "change", " ".join(filter(None, [kind, name, escape(write.summary), stays])))


def _checks(checks: list[str], held: bool) -> str:
    sign = tag("span", "green", "✓") if held else "Check:"
    items = (tag("span", "check", f"{sign} <code>{escape(check)}</code>") for check in checks)
    return tag("div", "checks", " ".join(items))


def _failures(attempts: list[Attempt]) -> str:
    inner = ""
    for attempt in attempts:
        inner += markup.code(attempt.code) + "".join(map(output_html, attempt.outputs))
        if not any(output.get("output_type") == "error" for output in attempt.outputs):
            inner += text("console stderr", attempt.error, "pre")
        inner += text("files", attempt.rollback)
    last = attempts[-1].error.strip().partition("\n")[0][:120] if attempts else ""
    summary = wording.count(len(attempts), "failed attempt")
    return fold(f"{summary} {tag('code', 'preview', escape(last))}", inner, style="failures")


def workers(view: RunView, step: str) -> str:
    return tag("div", "workers", "".join(_worker(w) for w in view.live.workers if w.step == step))


def _worker(worker: Worker) -> str:
    task = text("", wording.clip(worker.prompt, 300), "span")
    note = text("note", worker.note and f" — {wording.clip(worker.note, 300)}", "span")
    words = tag("span", "", f"{text('', worker.name, 'strong')} {task}{note}")
    return tag("div", "worker", f"{icon(worker.status)} {words}")


def question_lead(question: Question) -> str:
    """The question, and for code why it is being asked."""
    reasons = "".join(text("warning", f"⚠ {reason}") for reason in question.reasons)
    error = text("console stderr", question.error and f"Your edit failed: {question.error}", "pre")
    return text("question-text", question.text) + reasons + error


def ending(view: RunView) -> str:
    """The answer, or why there is none."""
    plan = view.plan
    reason = text(f"reason is-{plan.status}", plan.reason if view.halted else "")
    if not plan.answer:
        return reason
    flags = "".join(text("warning", f"⚠ {flag}") for flag in wording.answer_warnings(view))
    prose = tag("div", "prose", markup.markdown(plan.answer), 'dir="auto"')
    values = text("written-for", wording.written_for(plan))
    return reason + tag("div", "answer", flags + prose + values)


def queued_notes(view: RunView) -> str:
    badge = text("badge", "queued", "span")
    return "".join(
        f"<div>{badge} {text('', note, 'span')}</div>" for note in view.live.queued_notes
    )


def cancelled(view: RunView) -> str:
    return text("notice cancelled-cells", wording.cancelled_cells(view))


def colophon(view: RunView) -> str:
    where = text("", " · ".join(wording.destination(view)), "span")
    return f"{where} {markup.link(view.file)}".strip()
