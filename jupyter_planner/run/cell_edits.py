"""Propose a change to one of the user's cells and, once it is accepted, make it and run it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..agent.host import Edited
from ..data.credentials import redact
from ..data.masks import unmasked
from ..data.privacy import Privacy
from ..errors import PlannerError, Stopped
from ..kernel import user_cells
from ..kernel.history import Record
from ..plan.cell_edits import CellEdit, Fate
from ..plan.events import EventKind
from ..plan.model import Option, Question, QuestionKind, Remark
from ..plan.user_cells import UserCell
from ..source import diffs
from ..source.syntax import syntax_error
from .autosave import Autosave
from .cell_runs import CellRuns
from .open_notebook import OpenNotebook
from .part import RunPart
from .questions import Heard, Questions

ACCEPT = Option("Accept change")
DECLINE = Option("Decline change", recommended=True)


@dataclass(eq=False)
class CellEdits(RunPart):
    notebook: OpenNotebook
    runs: CellRuns
    questions: Questions
    autosave: Autosave

    def propose(self, count: int, code: str) -> Edited:
        """Ask the user about new code for a cell. Raises `PlannerError` if it cannot be shown."""
        ran = self._cell(count)
        source = self.config.page.source(ran, self.stop)
        self.stop.check()
        if source is not None and source not in (ran.source, *self.notebook.shown):
            return Edited(None, source=self._show_the_model(source))
        cell = replace(ran, source=ran.source if source is None else source)
        new = _in_place_of(cell.source, code, self.config.options.privacy)
        if error := syntax_error(new):
            raise PlannerError(f"The edit was not shown to the user: {error.partition(':')[0]}.")
        if not self.config.can_ask:
            return Edited(self._note(cell, new, Fate.UNANSWERED))

        heard = self._ask(cell, new)
        was_retyped = heard.code.strip() != redact(new, keep_lines=True).strip()
        if heard.choice == DECLINE.label:
            return Edited(self._note(cell, new, Fate.DECLINED, heard.reason), reason=heard.reason)
        if was_retyped:
            new = _in_place_of(new, heard.code, Privacy.SAMPLES)
        now = self.config.page.change(cell, new)
        if now is not None and now != new:
            edit = self._note(cell, new, Fate.EDITED_MEANWHILE)
            return Edited(edit, source=self._show_the_model(now))
        edit = self._note(cell, new, Fate.OUT_OF_REACH if now is None else Fate.CHANGED)
        changed = replace(cell, source=new)
        self.config.workspace.history.records.append(Record("", cell=changed))
        return replace(self.runs.run(changed, edit), source=new if was_retyped else "")

    def _cell(self, count: int) -> UserCell:
        records = self.config.workspace.history.records
        cell = user_cells.with_count(records, count)
        if cell is None or user_cells.drives_a_plan(cell.source):
            counts = ", ".join(str(one.count) for one in user_cells.latest_runs(records)[-20:])
            raise PlannerError(
                f"None of the user's cells has run as [{count}]. The last ones: {counts or 'none'}."
            )
        return cell

    def _ask(self, cell: UserCell, new: str) -> Heard:
        diff, does = _diff(cell, new), self.runs.foresee(replace(cell, source=new))
        if diff:
            text = f"Change cell [{cell.count}]{', and run it' * does.will_run}?"
        elif does.will_run:
            text = f"Run cell [{cell.count}] again, as it is?"
        else:
            raise PlannerError(f"The edit changes nothing. {does.why}")
        question = Question(
            text,
            (ACCEPT, DECLINE),
            QuestionKind.CODE,
            redact(new, keep_lines=True),
            (does.why,) if does.why else (),
            diff,
            diff_says_all=bool(diff),
        )
        heard = self.questions.confirm(question)
        if not heard.choice:
            self._note(cell, heard.code or new, Fate.UNANSWERED)
            raise Stopped
        return heard

    def _note(self, cell: UserCell, new: str, fate: Fate, reason: str = "") -> CellEdit:
        with self.autosave.changing() as plan:
            step = plan.active.id if plan.active else ""
            edit = CellEdit(cell.count, redact(new), _diff(cell, new), fate, step=step)
            plan.cell_edits.append(edit)
            if reason:
                plan.remarks.append(Remark(reason))
            self.display.record(EventKind.ATTEMPT, f"Cell [{cell.count}]: {fate}", diff=edit.diff)
        return edit

    def _show_the_model(self, source: str) -> str:
        self.notebook.shown.add(source)
        return source or "\n"


def _in_place_of(source: str, code: str, privacy: Privacy) -> str:
    """The new code with its hidden values restored, and the source's blank lines at both ends."""
    body = source.strip()
    return source.replace(body, unmasked(body, code.strip(), privacy), 1)


def _diff(cell: UserCell, new: str) -> str:
    old, new = (redact(text, keep_lines=True) for text in (cell.source, new))
    return diffs.without_line_numbers(old, new)
