"""The phrases that every view shares."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from ..data.outputs import shorten
from ..plan.cell_edits import CellEdit, Fate
from ..plan.events import Usage
from ..plan.model import Cell, Decision, Plan, PlanStatus, QuestionKind, Step, Write
from ..source.values import differing, parameter_values
from .run_view import RunView

# Control characters, lone surrogates, and the overrides that make code read other than it runs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WRITES_SHOWN = 12
_FIRST_LINE = 50
_FATES = {
    Fate.CHANGED: "Cell [{}] is changed. To get your code back, use Undo in that cell.",
    Fate.DECLINED: "You declined this change to cell [{}].",
    Fate.EDITED_MEANWHILE: "You edited cell [{}] meanwhile, so this change was not made.",
    Fate.OUT_OF_REACH: "The page did not confirm the change to cell [{}]. Copy the code into it.",
    Fate.UNANSWERED: "Nobody accepted this change to cell [{}], so it was not made.",
}

REPLAY = "This is a replay of the saved plan, with no model request."
UNTRUSTED = "You have not approved this version of the plan. Read its code before you do."
STALE = "This answer is out of date: the results have changed since it was written."
OUTPUT_TO_COME = "This output appears when the running code ends."
REUSED = "not run again"
NOTHING_RAN = "Nothing ran in the notebook: this answer has no code behind it."


def printable(text: str) -> str:
    """The text with control characters and invisible overrides written as escapes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def clip(text: str, limit: int) -> str:
    """Keep both ends of a long text."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n… {len(text) - 2 * half:,} characters left out …\n{text[-half:]}"


def title(plan: Plan) -> str:
    return plan.title or plan.goal.strip().partition("\n")[0][:120] or "Plan"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{max(seconds, 0.1):.1f} s"
    return f"{int(seconds // 60)} min {int(seconds % 60)} s"


def tokens(number: int) -> str:
    if number < 1000:
        return count(number, "token")
    return f"{number / 1e3:.1f}k tokens" if number < 999_950 else f"{number / 1e6:.1f}M tokens"


def spending(usage: Usage) -> list[str]:
    if not usage.requests:
        return []
    if usage.cost is None:
        cost = "cost unknown"
    else:
        cost = "<$0.01" if 0 < usage.cost < 0.005 else f"${usage.cost:.2f}"
    return [tokens(usage.total_tokens), cost]


def facts(view: RunView) -> list[str]:
    """Progress and spending, to follow the status."""
    done, total = view.plan.progress
    progress = count(total, "step") if view.in_review and not done else f"{done} of {total}"
    said = [progress] if total else []
    if view.plan.status == PlanStatus.COMPLETED and view.plan.not_done:
        said.append(f"{len(view.plan.not_done)} not done")
    if view.plan.status == PlanStatus.COMPLETED:
        said += [f"cell [{count}] needs you" for count in view.plan.cells_not_repaired]
    if warnings := sum(len(step.warnings) for step in view.plan.steps):
        said.append(count(warnings, "warning"))
    if view.tone == "stale":
        said.append("out of date" if view.live.stale else "answer out of date")
    return said + spending(view.usage)


def destination(view: RunView) -> list[str]:
    """Which model sees the data, where, and how much of it."""
    live = view.live
    privacy = live.privacy and f"privacy: {live.privacy}"
    return [part for part in (live.model, live.host, privacy) if part]


def notices(view: RunView) -> list[str]:
    if view.live.untrusted:
        return [UNTRUSTED, *view.live.notices]
    return [REPLAY, *view.live.notices] if view.replaying else list(view.live.notices)


def cancelled_cells(view: RunView) -> str:
    """A sentence about queued cells that have not run because of the plan, or ""."""
    cells = view.live.cancelled_cells
    if cells is None:
        return ""
    when = "now" if view.plan.status == PlanStatus.COMPLETED else "once the plan has finished"
    if not cells.are_known:
        return f"If cells were queued behind the plan, they were cancelled. Run them {when}."
    number, first = len(cells.first_lines), shorten(cells.first_lines[0], _FIRST_LINE)
    if number == 1:
        return f"A cell that was queued behind the plan has not run: “{first}”. Run it {when}."
    return (
        f"{number:,} cells that were queued behind the plan have not run, "
        f"from “{first}” on. Run them {when}."
    )


def decision(made: Decision) -> str:
    return f"{made.question} → {made.choice}" + (" (automatic)" if made.automatic else "")


def parameters(plan: Plan) -> str:
    return " · ".join(filter(None, map(str.strip, plan.parameters.splitlines())))


def files(step: Step) -> str:
    return f"{step.action.capitalize() or 'Files'}: {', '.join(step.files)}" if step.files else ""


def fate(edit: CellEdit) -> str:
    """What became of a change that was proposed to one of the user's cells."""
    said = _FATES[edit.fate].format(edit.count)
    if edit.fate.is_accepted and not edit.diff:
        said = f"Cell [{edit.count}] is unchanged."
    return " ".join(filter(None, [said, "The code ran." * edit.ran, edit.note]))


def is_to_copy(edit: CellEdit) -> bool:
    return bool(edit.diff) and edit.fate not in (Fate.CHANGED, Fate.DECLINED)


def why_stale(plan: Plan) -> str:
    """How the results differ from those that the answer was written from, if they do."""
    then = "\n".join(plan.answered_for)
    if not (names := differing(then, plan.parameters)):
        return STALE if plan.stale else ""
    old, new = (
        ", ".join(f"{name} = {values[name]!r}" for name in names)
        for values in map(parameter_values, (then, plan.parameters))
    )
    return f"This answer was written for {old}. The results above are for {new}."


def written_for(plan: Plan) -> str:
    if not plan.answered_for or differing("\n".join(plan.answered_for), plan.parameters):
        return ""
    return f"Written for {' · '.join(plan.answered_for)}"


def out_of_date(view: RunView, step: Step) -> str:
    why = view.live.stale.get(step.id) if step.has_run else ""
    return f"Out of date: {why}." if why else ""


def answer_warnings(view: RunView) -> list[str]:
    """The warnings on the answer: from the saved plan, and from this kernel's changes."""
    stale = [step for step in view.plan.steps if out_of_date(view, step)]
    why = "; ".join(dict.fromkeys(w for s in stale for w in view.live.stale[s.id].split("; ")))
    return [f"This answer is out of date: {why}."] * bool(why) + answer_flags(view.plan)


def was_reused(view: RunView, step: Step) -> bool:
    return step.has_run and all(cell.id in view.live.reused for cell in step.cells)


def answer_flags(plan: Plan) -> list[str]:
    flags = [said] if (said := why_stale(plan)) else []
    if plan.answer_has_no_code:
        flags.append(NOTHING_RAN)
    if plan.ungrounded:
        flags.append(
            f"These numbers appear in no output, so check them: {', '.join(plan.ungrounded)}"
        )
    return flags


def commands(view: RunView) -> list[str]:
    """The `%plan` commands that apply now."""
    question = view.live.question
    if question and question.kind == QuestionKind.CODE:
        words = ["approve", "reject [TEXT]"]
    elif question:
        words = ["answer NUMBER"] + ["answer TEXT"] * (question.kind == QuestionKind.MODEL)
    elif view.in_review:
        words = ["approve", "approve --step", "reject", "revise TEXT"]
        words += ["edit N --title TITLE", "add TITLE", "remove N", "move N M"]
    elif view.halted:
        words = ["resume", "say TEXT"]
        for number in map(view.plan.number, view.stuck):
            words += [f"retry {number}", f"skip {number}"]
        words += ["undo [N]"] * bool(view.live.undoable) + ["events"]
    elif view.plan.status == PlanStatus.COMPLETED:
        words = ["say TEXT"] + ["replay -p NAME=VALUE"] * bool(view.plan.parameters)
        words += ["rewrite"] * view.plan.stale
        words += ["undo [N]"] * bool(view.live.undoable) + ["cells", "events"]
    else:
        words = ["interrupt" if view.live.stopping else "stop", "say TEXT"]
    return [f"%plan {word}" for word in words]


def writes(cell: Cell) -> tuple[list[Write], str]:
    """The writes to show under a cell, tables first, and how many more there are."""
    holders = {write.place for write in cell.writes if write.table}
    holders |= {parent.as_posix() for w in cell.writes for parent in PurePosixPath(w.place).parents}
    shown = [w for w in cell.writes if cell.ran and (w.table or w.place not in holders)]
    shown.sort(key=lambda write: not write.table)
    more = len(shown) - _WRITES_SHOWN
    return shown[:_WRITES_SHOWN], f"and {more:,} more" if more > 0 else ""


def write_kind(write: Write) -> str:
    return "table" if write.table else {"outside": "server", "other": ""}.get(write.kind, "file")


def write_name(write: Write) -> str:
    return {"made": "+ ", "removed": "− "}.get(write.action, "") + write.name
