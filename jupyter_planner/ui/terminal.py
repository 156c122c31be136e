"""The checklist in a terminal: redrawn in place on a TTY, and appended line by line elsewhere."""

from __future__ import annotations

import os
import shutil
import time
import unicodedata
from collections.abc import Iterator
from textwrap import indent
from typing import TextIO

from ..plan.model import StepStatus
from ..run.run import Run
from . import plain, wording
from .outputs import output_text
from .pacing import PacedView
from .run_view import RunView

_COLOURS = {"✓": 32, "✗": 31, "→": 36, "⚠": 33}


class TerminalView(PacedView):
    """Draws by itself only while the run is busy, so never over a prompt.

    Call `flush` once the run waits or ends, to print the question, the review or the answer.
    """

    def __init__(self, run: Run, stream: TextIO, commands: bool) -> None:
        super().__init__(run)
        self._stream = stream
        self._commands = commands
        self._redraws = stream.isatty() and _understands_escapes()
        self._printed: set[object] = set()
        self._board: list[str] = []
        """The lines at the bottom that the next draw replaces."""
        self._summary = ""

    def draw(self, view: RunView) -> None:
        if view.busy:
            self.draw_in_full(view)

    def draw_in_full(self, view: RunView) -> None:
        lines = list(self._new_lines(view))
        if view.busy:
            self._summary = ""
        elif (summary := self._summarise(view)) != self._summary:
            self._summary = summary
            lines += ["", summary]
        board = self._make_board(view) if view.busy and self._redraws else []
        if not lines and board == self._board:
            return
        rows = wording.printable("\n".join(lines)).split("\n") if lines else []
        erase = f"\x1b[{len(self._board)}F\x1b[J" if self._board else ""
        self._board = board
        self._write(erase + "".join(f"{self._paint(row)}\n" for row in rows + board))

    def _summarise(self, view: RunView) -> str:
        if view.live.question:
            return "\n".join(plain.ending(view, self._commands)).strip()
        code = view.code_in_view
        return plain.checklist(view, code=code, results=False, commands=self._commands)

    def _is_new(self, *key: object) -> bool:
        new = key not in self._printed
        self._printed.add(key)
        return new

    def _new_lines(self, view: RunView) -> Iterator[str]:
        """The lines that are printed once, and stay."""
        live = view.live
        if live.model and self._is_new(where := " · ".join(wording.destination(view))):
            yield f"Model: {where}"
        if view.busy:  # Otherwise the summary has them.
            yield from (notice for notice in wording.notices(view) if self._is_new(notice))
        for number, step in enumerate(view.plan.steps, 1):
            body = []
            for attempt in live.failed:
                if attempt.step == step.id and self._is_new(attempt.id):
                    failure = indent(f"✗ {wording.clip(attempt.error, 1000)}", plain.INDENT)
                    body += [plain.quoted(attempt.code), failure]
                    if attempt.rollback:
                        body.append(indent(attempt.rollback, plain.INDENT))
            for cell in step.cells:
                if not cell.ran:
                    self._printed.discard((cell.id,))  # Undone, so it may run again.
                elif self._is_new(cell.id):
                    body += plain.cell_lines(cell, code=True, results=True)
            if step.status == StepStatus.PENDING:
                self._printed -= {(step.id, status) for status in StepStatus}
                continue
            on_board = self._redraws and step.status.is_open
            if (self._is_new(step.id, step.status) and not on_board) or body:
                yield from (plain.step_line(number, step), *body)
        doing = live.activity if view.busy and not self._redraws and not view.plan.active else ""
        if doing and self._is_new("activity", doing):
            yield f"{doing}…"

    def _make_board(self, view: RunView) -> list[str]:
        columns, height = shutil.get_terminal_size()
        live, steps = view.live, view.plan.steps
        rows = [plain.step_line(n, s) for n, s in enumerate(steps, 1) if s.status.is_open]
        doing = [
            f"{plain.INDENT}{worker.status.icon or ' '} {worker.name}: {worker.prompt}"
            for worker in live.workers
            if worker.status.is_open
        ]
        if live.activity:
            share = "" if live.fraction is None else f" {live.fraction:.0%}"
            doing.append(f"{plain.INDENT}{live.activity}…{share} {time.time() - live.since:.0f} s")
        outputs = live.running.outputs if live.running else []
        latest = output_text(outputs[-1]) if outputs else live.text
        doing += [plain.INDENT + line for line in latest[-2000:].strip().splitlines()[-3:]]
        split = 1 if view.plan.active else 0
        board = ["", plain.headline(view), *rows[:split], *doing, *rows[split:]]
        # The cursor cannot climb past the top of the screen, nor count lines that wrapped.
        room = max(height - 2, 3)
        if len(board) > room:
            board[room - 1 :] = ["  …"]
        return [_fit(row, columns - 1) for row in board]

    def _paint(self, row: str) -> str:
        sign = row.lstrip()[:1]
        if not self._redraws or sign not in _COLOURS or os.environ.get("NO_COLOR"):
            return row
        return row.replace(sign, f"\x1b[{_COLOURS[sign]}m{sign}\x1b[0m", 1)

    def _write(self, content: str) -> None:
        encoding = getattr(self._stream, "encoding", None) or "utf-8"
        try:
            self._stream.write(content.encode(encoding, "replace").decode(encoding))
            self._stream.flush()
        except (OSError, ValueError):
            pass  # Nobody is reading any more, as after `| head`. The plan goes on.


def _understands_escapes() -> bool:
    if os.name == "nt":
        return "WT_SESSION" in os.environ or "TERM_PROGRAM" in os.environ
    return os.environ.get("TERM") != "dumb"


def _fit(row: str, columns: int) -> str:
    row = wording.printable(row).replace("\n", " ").expandtabs(4)
    used = 0
    for index, character in enumerate(row):
        used += 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if used >= columns:
            return f"{row[:index]}…"
    return row
