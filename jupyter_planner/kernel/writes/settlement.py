"""Settle an attempt's writes once its code has ended: keep or roll back, and report each."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from ...plan.model import Write
from ...source.verdict import SOME_DATABASE
from . import open_files
from .file_hooks import tree
from .files import file_target
from .ledger import Entry
from .project import Seen
from .recorder import Recorder, is_data_file
from .records import name_of, write_of
from .shelf import kept_note
from .storages import Saved
from .target import ABSENT, UNKNOWN, Target, Unavailable, Version

UNSEEN = "it changed while the step ran, perhaps not by the step"
BY_A_PROCESS = "a command or an open file seems to have written it, so there is no copy"
_SIDE_FILE = re.compile(r"(-wal|-shm|-journal|\.wal)$")
_STARTS_AFRESH = re.compile(r"(?i)exists\s*=\s*.replace|\bor\s+replace\b|\bdrop\s+table\b")


@dataclass
class Settled:
    writes: list[Write] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Settlement:
    def __init__(self, recorder: Recorder, seen: list[Seen], last_line: int | None) -> None:
        """`last_line` is the last that may have run, if the code is known not to have ended."""
        open_files.flush({target.place for target in recorder.written if target.kind == "file"})
        self._recorder, self._rules = recorder, recorder.rules
        self._storages, self._ledger = recorder.storages, recorder.rules.ledger
        self._rewinds = {rewind.chain.target: rewind for rewind in self._rules.rewinds}
        self._opened = list(recorder.entries.values())
        self._entries = dict(recorder.entries)
        self._written = recorder.written | self._foreseen_and_reached(last_line)
        self._claim_folders()
        self._unseen = self._unseen_writes(seen)

    def pause_for_a_repeat(self, code: str) -> None:
        """Raise `Paused` if code with no record of its last run has added to something again."""
        if not self._rules.is_unrecorded or self._rules.may_repeat:
            return
        for entry in map(self._sealed, self._entries.values()):
            target, before = entry.target, entry.before.version
            if target.in_memory or before == ABSENT or target not in self._written:
                continue
            if (
                entry.adds_up
                and _differs(entry)
                and not (target.table and _STARTS_AFRESH.search(code))
            ):
                name = name_of(target, self._rules.project)
                self._recorder.stop(f"The code changes {name}, and may have done so before.", True)

    def keep(self) -> Settled:
        """Keep the writes of code that succeeded."""
        kept, dropped, give_back, settled = [], list(self._opened), {}, Settled()
        for entry in map(self._sealed, self._entries.values()):
            target, rewind = entry.target, self._rewinds.get(entry.target)
            is_written = target in self._written
            if rewind and (rewind.is_spared or not (rewind.is_replaced or is_written)):
                if self._is_ours(entry):
                    give_back[target] = entry.before
                continue
            if rewind and target in self._recorder.rewound:
                if _differs(entry):
                    settled.notes += self._replaced_note(entry)
                entry = replace(entry, before=rewind.chain.start)
                self._storages.shelf.renew(entry.before.copy)
                dropped += rewind.chain.entries
            elif not is_written:
                continue
            if _differs(entry):
                kept.append(entry)
        for rewind in self._rewinds.values():
            if rewind.is_spared:
                settled.writes += self._spared(rewind.chain.entries)
            elif rewind.is_replaced:
                dropped += [e for e in rewind.chain.entries if not self._still_warns(e)]
        self._give_back(give_back, settled)
        kept += [entry for entry in self._unseen if entry.stays != UNSEEN]
        self._ledger.change(kept if self._rules.cell else [], dropped, [self._rules.cell])
        shown = [*kept, *(entry for entry in self._unseen if entry.stays == UNSEEN)]
        return self._finish(shown, settled)

    def roll_back(self) -> Settled:
        """Roll back the writes of code that failed. Its variables must be restored first."""
        open_files.release_failed_code({target.place for target in self._written})
        with ExitStack() as stack:
            notes = [stack.enter_context(watch.rolling_back()) for watch in self._recorder.watches]
            entries = [self._sealed(entry) for entry in self._entries.values()]
            entries = [entry for entry in entries if self._is_ours(entry) and _differs(entry)]
            wanted = {entry.target: entry.before for entry in entries if not entry.stays}
            restored = self._storages.restore(wanted, self._recorder.replaced)
        entries = [replace(e, stays=e.stays or restored.stays.get(e.target, "")) for e in entries]
        left = [entry for entry in (*entries, *self._unseen) if entry.stays and entry.adds_up]
        self._ledger.change([replace(entry, cell="") for entry in left], self._opened)
        said = [*(note for some in notes for note in some), *restored.notes]
        settled = Settled(notes=[*said, *kept_note(self._recorder.replaced)])
        shown = [entry for entry in entries if entry.stays or entry.target in self._written]
        return self._finish([*shown, *self._unseen], settled)

    def _finish(self, entries: list[Entry], settled: Settled) -> Settled:
        recorder = self._recorder
        settled.writes += [write_of(entry, self._rules.project) for entry in entries]
        if folders := [one for one in (recorder.copies, recorder.replaced) if one.exists()]:
            self._storages.shelf.make_room(keep=folders)
        settled.notes = list(dict.fromkeys(settled.notes))
        return settled

    def _sealed(self, entry: Entry) -> Entry:
        """The entry, with what its target holds now."""
        if entry.before.version == UNKNOWN and entry.target.kind != "file":
            return replace(entry, after=UNKNOWN)
        try:
            return replace(entry, after=self._storages.version(entry.target))
        except Unavailable as error:
            if entry.target.in_memory:  # It went with its connection.
                return replace(entry, after=entry.before.version)
            return replace(entry, after=UNKNOWN, stays=entry.stays or str(error))

    def _still_warns(self, entry: Entry) -> bool:
        """Whether a failed attempt left this, and the step's later code could yet repeat it."""
        return not entry.cell and entry.target in self._rules.done and not self._rules.may_repeat

    def _is_ours(self, entry: Entry) -> bool:
        """Whether the target holds what this attempt put there, and not someone else's change."""
        if entry.target in self._written:
            return True
        if entry.target not in self._recorder.rewound or entry.after is None:
            return False
        rewind = self._rewinds[entry.target]
        by_a_command = rewind.is_replaced and self._recorder.started_a_process
        is_a_database = entry.target.is_database
        return (
            by_a_command or is_a_database or entry.after.digest == rewind.chain.start.version.digest
        )

    def _give_back(self, wanted: dict[Target, Saved], settled: Settled) -> None:
        is_spared = any(self._rewinds[target].is_spared for target in wanted)
        restored = self._storages.restore(wanted, self._recorder.replaced if is_spared else None)
        settled.notes += restored.notes
        for target, why in restored.stays.items():
            name, copy = name_of(target, self._rules.project), wanted[target].copy
            settled.notes.append(f"{name} could not be put back ({why}). Its copy is {copy}")

    def _replaced_note(self, entry: Entry) -> list[str]:
        if not entry.before.copy:
            return []
        is_the_users = self._rewinds[entry.target].chain.is_changed
        return kept_note(self._recorder.replaced if is_the_users else self._recorder.copies)

    def _spared(self, entries: Collection[Entry]) -> list[Write]:
        own = [entry for entry in entries if entry.step == self._rules.step][:1]
        writes = [write_of(entry, self._rules.project) for entry in own]
        return [replace(write, summary="your version was kept") for write in writes]

    def _foreseen_and_reached(self, last_line: int | None) -> set[Target]:
        """Of the writes that no hook sees, those whose line may have run.

        A write to a server is foreseen only in case no hook sees it.
        """
        seen_kinds = {target.kind for target in self._recorder.written}
        reached = set()
        for target, line in self._rules.foreseen.items():
            was_hooked = target.kind == "outside" and "outside" in seen_kinds
            was_local = target.place.endswith(SOME_DATABASE) and seen_kinds & {"sqlite", "duckdb"}
            if (last_line is None or line <= last_line) and not (was_hooked or was_local):
                reached.add(target)
        return reached & self._entries.keys()

    def _claim_folders(self) -> None:
        """Count the new data files under a path that a library wrote to as the attempt's."""
        for folder in dict.fromkeys(self._recorder.folders):
            if file_target(folder) not in self._written:
                continue
            for target in (file_target(name, follow_link=False) for name in tree(folder)[1:]):
                if is_data_file(target.place) and self._rules.project.holds(target.place):
                    new = Entry(
                        target, self._rules.step, self._rules.cell, Saved(ABSENT), None, True
                    )
                    self._entries.setdefault(target, new)
                    self._written.add(target)

    def _unseen_writes(self, seen: list[Seen]) -> list[Entry]:
        """The project's files that changed with no hook seeing it."""
        known = {target.place for target in (*self._written, *self._recorder.rewound)}
        seen = [one for one in seen if not (one.path in known or _SIDE_FILE.search(one.path))]
        seen = [one for one in seen if not one.path.endswith(".ipynb")]  # Jupyter saves these.
        held_open = open_files.open_for_writing() if seen else set()
        entries = []
        for one in seen:
            is_suspect = self._recorder.started_a_process or one.path in held_open
            before = ABSENT if one.size_before is None else UNKNOWN
            has_grown = one.size_before is not None and (one.size_after or 0) > one.size_before
            entry = Entry(
                Target("file", one.path),
                self._rules.step,
                self._rules.cell,
                Saved(before),
                UNKNOWN if os.path.lexists(one.path) else ABSENT,
                adds_up=is_suspect and has_grown,
                stays=BY_A_PROCESS if is_suspect else UNSEEN,
            )
            entries.append(self._sealed(entry) if is_suspect else entry)
        return entries


def _differs(entry: Entry) -> bool:
    after: Version = entry.after or UNKNOWN
    return after == UNKNOWN or after.digest != entry.before.version.digest
