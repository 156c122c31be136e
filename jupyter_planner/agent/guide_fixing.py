"""Lead a small model through `%plan fix`, which repairs a cell of the user's."""

from __future__ import annotations

from dataclasses import replace

from ..data.budget import LED
from ..data.masks import as_shown
from ..models.interface import Reply
from ..plan.user_cells import Trace, UserCell
from . import actions, notebook, results
from . import guide_prompts as wording
from .guide_asking import Asker
from .host import Host
from .parts import Part
from .toolbox import ToolResult

MAX_PROPOSALS = 3


class CellFixer:
    def __init__(self, host: Host, asker: Asker) -> None:
        self._host, self._asker = host, asker
        self._remarks_heard = self._fixes_asked = 0
        self._cell_was_edited = False
        self._failure_shown: Trace | None = None
        """How the user's cell had failed when a repair was last asked for."""

    def saw(self, outcome: ToolResult) -> None:
        self._cell_was_edited = outcome.error == results.CELL_WAS_EDITED

    def ask(self, cell: UserCell) -> Reply:
        """Propose a repair of the user's cell. What came of it needs no model to tell."""
        plan, edits = self._host.plan, self._host.plan.cell_edits
        has_new_words = len(plan.remarks) > self._remarks_heard
        is_a_new_failure = cell.trace is not None and cell.trace is not self._failure_shown
        failed_again = is_a_new_failure and bool(edits) and edits[-1].fate.is_accepted
        if edits and not (has_new_words or (failed_again and len(edits) < MAX_PROPOSALS)):
            return Reply(wording.SEE_THE_CELL if edits[-1].ran else wording.NOT_REPAIRED)
        if self._cell_was_edited:
            return Reply(wording.CELL_WAS_EDITED)
        if len(cell.source.encode()) > LED.page:
            return Reply(wording.CELL_IS_TOO_LONG)
        shown = notebook.with_its_failure(cell, self._host)
        told: list[Part | str] = [*self._asker.data(cell.source)]
        told += [p if isinstance(p, str) else self._asker.shortened(p, LED.result) for p in shown]
        told += [plan.goal.partition("\n")[2], *(said.text for said in plan.remarks[-2:])]
        heat = 0.6 if edits or self._fixes_asked else 0
        self._remarks_heard, self._fixes_asked = len(plan.remarks), self._fixes_asked + 1
        self._failure_shown = cell.trace
        reply = self._asker.complete(
            wording.FIX, [self._asker.user([*told, wording.REPAIR])], "repairing", heat
        )
        code = actions.code_in(reply.text + "\n```").strip()
        if reply.cut or code in ("", as_shown(cell.source, self._host.options.privacy).strip()):
            return replace(reply, text="")
        return actions.calling(reply, "edit_cell", {"cell": cell.count, "code": code})
