"""One attempt's writes, from before its code runs until they are kept or rolled back."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from ...plan.attempt import Failure, Result
from ...source.syntax import parse
from .journal import WriteJournal
from .open_files import appended_to
from .project import MOST_FILES, MOST_SECONDS
from .recorder import Recorder
from .rules import Rules
from .settlement import Settlement
from .target import Paused

TOO_MANY_FILES = (
    f"The project has over {MOST_FILES:,} files, or they take over {MOST_SECONDS} s to list, so "
    "they are not compared after each step. "
    "A write by a command or by compiled code may go unnoticed."
)


class Transaction:
    def __init__(
        self, journal: WriteJournal, rules: Rules, code: str, namespace: Mapping[str, object]
    ) -> None:
        self._code = code
        self.recorder = Recorder(rules, journal.storages)
        self._survey = journal.survey(rules.project)
        named = (namespace.get(word) for word in set(re.findall(r"\w+", code)))
        self._open_files = appended_to(named)

    async def around(self, run: Callable[[], Awaitable[Failure | None]]) -> Failure | None:
        """Run the code under watch. Code that a hook had to stop has failed."""
        recorder, failure = self.recorder, None
        last_line: int | None = 0
        with suppress(Paused):
            try:
                recorder.prepare(self._open_files)
            finally:
                self._survey.begin(not_before=recorder.storages.last_restored)
            last_line = None
            with recorder.watching():
                failure = await run()
            last_line = _last_line(self._code, failure, is_before_it=bool(recorder.pause))
        self._settlement = Settlement(recorder, self._survey.end(), last_line)
        if not (failure or recorder.pause):
            with suppress(Paused):
                self._settlement.pause_for_a_repeat(self._code)
        return Failure("Paused", recorder.pause.reason) if recorder.pause else failure

    def keep(self, result: Result) -> Result:
        settled = self._settlement.keep()
        return replace(result, writes=settled.writes, notes=self._with_limits(settled.notes))

    def roll_back(self, result: Result) -> Result:
        """Roll back the writes. Restore the variables first, which closes the code's files."""
        settled = self._settlement.roll_back()
        notes = self._with_limits(settled.notes)
        return replace(result, writes=settled.writes, notes=notes, pause=self.recorder.pause)

    def _with_limits(self, notes: list[str]) -> list[str]:
        return [*notes, TOO_MANY_FILES] if self._survey.is_too_large else notes


def _last_line(code: str, failure: Failure | None, is_before_it: bool) -> int | None:
    """The last line that may have run: the end of the statement that failed, if that is known."""
    if failure is None or not failure.where or code.startswith(("\n", "%%")):
        return None
    lines = [n for n, line in enumerate(code.splitlines(), 1) if line.strip() == failure.where]
    for statement in parse(code).body if lines else ():
        end = statement.end_lineno or statement.lineno
        if end >= lines[-1]:
            return lines[-1] - 1 if is_before_it and end == lines[-1] else end
    return None
