"""The checklist as lines of plain text, for a terminal and for `text/plain`."""

from __future__ import annotations

from textwrap import indent

from ..plan.cell_edits import CellEdit
from ..plan.model import Cell, Plan, Question, Step, StepStatus
from ..source.file_changes import change_in
from . import wording
from .outputs import output_text
from .run_view import RunView

INDENT = "     "
_OUTPUT_LIMIT = 4000


def checklist(view: RunView, *, code: bool, results: bool, commands: bool) -> str:
    lines = [headline(view), *wording.notices(view), *background(view)]
    if code:
        lines += setup(view.plan)
    elif view.plan.parameters:
        lines.append(f"Parameters: {wording.parameters(view.plan)}")
    for number, step in enumerate(view.plan.steps, 1):
        lines += [step_line(number, step), *step_brief(step), *step_freshness(view, step)]
        for cell in step.cells:
            lines += cell_lines(cell, code=code, results=results)
    lines += [line for edit in view.plan.cell_edits for line in cell_edit_lines(edit)]
    lines += ending(view, commands)
    return wording.printable("\n".join(lines))


def headline(view: RunView) -> str:
    status = " · ".join([view.plan.status, *wording.facts(view)])
    return f"{wording.title(view.plan)}  [{status}]"


def background(view: RunView) -> list[str]:
    plan = view.plan
    lines = [f"Context: {plan.context}"] * bool(plan.context)
    lines += [f"Decided: {wording.decision(made)}" for made in plan.decisions]
    lines += [f"You said: {remark.text}" for remark in view.heard_remarks]
    return lines + [f"Queued: {note}" for note in view.live.queued_notes]


def setup(plan: Plan) -> list[str]:
    lines = ["Parameters", quoted(plan.parameters)] * bool(plan.parameters)
    return lines + ["Set-up"] * bool(plan.setup) + [quoted(cell.code) for cell in plan.setup]


def step_line(number: int, step: Step) -> str:
    note = f" — {step.note}" if step.note else ""
    return f"{step.icon or ' '} {number}. " + " ".join(f"{step.title}{note}".split())


def step_brief(step: Step) -> list[str]:
    """Lines that say what a step is to do. A finished step shows its results instead."""
    if step.status == StepStatus.COMPLETED:
        return []
    shown_with_code = {check for cell in step.cells for check in cell.checks}
    checks = [f"Check: {check}" for check in step.checks if check not in shown_with_code]
    lines = [step.details, wording.files(step), step.mark, *checks]
    return [indent(line, INDENT) for line in lines if line]


def step_freshness(view: RunView, step: Step) -> list[str]:
    if why := wording.out_of_date(view, step):
        return [indent(f"⚠ {why}", INDENT)]
    return [indent(f"({wording.REUSED})", INDENT)] if wording.was_reused(view, step) else []


def quoted(code: str) -> str:
    return indent(code, f"{INDENT}│ ", lambda _: True)


def cell_lines(cell: Cell, *, code: bool, results: bool) -> list[str]:
    lines = [f"{'✓' if cell.ran else 'Check:'} {check}" for check in cell.checks]
    if results:
        for change in cell.changes:
            lines.append(f"{'+ ' * (change.kind == 'made')}{change.name}  {change.summary}")
            lines += [f"⚠ {warning}" for warning in change.warnings]
        writes, more = wording.writes(cell)
        for write in writes:
            stays = write.stays and f"(cannot be undone: {write.stays})"
            words = [wording.write_kind(write), wording.write_name(write), write.summary, stays]
            lines.append("  ".join(filter(None, words)))
        lines.append(more)
        lines += [wording.clip(output_text(output), _OUTPUT_LIMIT) for output in cell.outputs]
    edit = change_in(cell.code) if cell.ran else None
    source = f"{edit.path}\n{edit.diff.rstrip()}" if edit else cell.code
    return [quoted(source)] * code + [indent(line, INDENT) for line in lines if line]


def cell_edit_lines(edit: CellEdit) -> list[str]:
    """Lines for a proposed cell edit. The code is not indented, so that it can be pasted."""
    lines = [wording.fate(edit), quoted(edit.diff.rstrip())]
    lines += [f"{INDENT}⚠ {warning}" for warning in edit.warnings]
    lines += [indent(wording.clip(output_text(o), _OUTPUT_LIMIT), INDENT) for o in edit.outputs]
    lines += ["Code to copy:", edit.code] * wording.is_to_copy(edit)
    return [line for line in lines if line]


def question_lines(question: Question) -> list[str]:
    lines = [question.text, *(f"  ⚠ {reason}" for reason in question.reasons)]
    code = "" if question.diff_says_all else question.code
    lines += [quoted(part) for part in (code, question.diff) if part]
    lines += [f"Your edit failed: {question.error}"] if question.error else []
    for number, option in enumerate(question.options, 1):
        recommended = " (recommended)" * option.recommended
        description = f" — {option.description}" if option.description else ""
        lines.append(f"  {number}) {option.label}{recommended}{description}")
    return lines


def ending(view: RunView, commands: bool) -> list[str]:
    plan = view.plan
    lines = ["", *question_lines(view.live.question)] if view.live.question else []
    if view.halted and plan.reason:
        lines += ["", plan.reason]
    if plan.answer:
        lines += ["", plan.answer, *(f"⚠ {flag}" for flag in wording.answer_warnings(view))]
    if cancelled := wording.cancelled_cells(view):
        lines += ["", cancelled]
    footer = [f"Plan file: {view.file}"] * bool(view.file)
    if commands:
        words = (command.removeprefix("%plan ") for command in wording.commands(view))
        footer.append(f"Next: %plan {' | '.join(words)}")
    return lines + [""] * bool(footer) + footer
