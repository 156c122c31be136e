"""Watching one attempt: each target is copied and put in the ledger before it is written."""

from __future__ import annotations

import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from ...plan.attempt import Pause
from . import open_files
from .file_hooks import tree, watching_files
from .files import file_target, size_of
from .ledger import Entry
from .outside_hooks import watching_outside
from .patches import calling_first, patched
from .records import in_bytes, name_of
from .rules import Rules
from .shelf import BEFORE, REPLACED
from .storages import TOO_LARGE, Storages
from .target import Paused, Target, Unavailable, Watch

ON_A_SERVER = "a write to a server cannot be taken back"
_DATA_SUFFIXES = ("", ".parquet", ".csv", ".json", ".arrow", ".feather", ".ipc", ".orc", ".sql")
_recording: ContextVar[object] = ContextVar("jupyter_planner_recorder", default=None)


class Recorder:
    """The `Watcher` that the hooks call. `Settlement` reads its fields once the code has ended."""

    def __init__(self, rules: Rules, storages: Storages) -> None:
        self.rules, self.storages = rules, storages
        self.largest = storages.shelf.largest
        self.copies = storages.shelf.new_folder(BEFORE)
        self.replaced = storages.shelf.new_folder(REPLACED)
        self.entries: dict[Target, Entry] = {}
        self.written: set[Target] = set()
        """The targets that a hook saw the code write to. The others were only foreseen."""
        self.rewound: set[Target] = set()
        self.folders: list[str] = []
        """Paths at which a library may write a whole folder of data files."""
        self.watches: list[Watch] = []
        self.pause: Pause | None = None
        self.started_a_process = False
        self.opened: dict[str, None] = {}
        """The files that the code opened to read, in order."""
        self.listed: dict[str, None] = {}
        self.patterns: dict[str, None] = {}
        """What it searched the disk for."""
        self._read: set[str] = set()
        self._uncopied: set[Target] = set()
        self._copied_bytes = 0
        # Asked now, because inside a hook `tempfile` may be holding its own lock.
        self._temporary = os.path.realpath(tempfile.gettempdir())
        self._process = os.getpid()
        self._threads: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
        self._local = threading.local()
        self._lock = threading.RLock()
        self._is_on = False

    def prepare(self, held_open: Iterable[str]) -> None:
        """Undo the earlier writes, and copy the predicted targets. May raise `Paused`."""
        self._rewind()
        for target in self.rules.foreseen:
            if target.kind == "outside":
                self._note(Entry(target, "", "", adds_up=True, stays=ON_A_SERVER))
            elif not os.path.isdir(target.place):
                self.admit(target, size_of(target.place))
                self._copy(target, self.copies, adds_up=True)
        for path in held_open:
            self.before_change(file_target(path), adds_up=True)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Watch this context, and the threads that it starts."""
        with ExitStack() as stack:
            stack.enter_context(patched({"threading:Thread.start": calling_first(self._adopt)}))
            stack.enter_context(watching_files(self))
            stack.enter_context(watching_outside(self))
            for databases in self.storages.databases.values():
                self.watches.append(stack.enter_context(databases.watching(self)))
            stack.callback(_recording.reset, _recording.set(self))
            self._is_on = True
            try:
                yield
            finally:
                self._is_on = False

    def is_watched(self) -> bool:
        if not self._is_on or getattr(self._local, "muted", False) or os.getpid() != self._process:
            return False
        return _recording.get() is self or threading.current_thread() in self._threads

    @contextmanager
    def muted(self) -> Iterator[None]:
        was_muted, self._local.muted = getattr(self._local, "muted", False), True
        try:
            yield
        finally:
            self._local.muted = was_muted

    def admit(self, target: Target, nbytes: int) -> None:
        if self.pause:  # The code has caught the first `Paused`.
            raise Paused(self.pause.reason)
        if target in self.written:
            return
        if self.rules.forbids(target):
            self.stop(
                f"The code is about to make this write: {self._name(target)}.", is_repeat=True
            )
        if target in self.entries:
            return
        if nbytes <= self.largest and self._copied_bytes + nbytes <= 2 * self.largest:
            self._copied_bytes += nbytes
        elif self.rules.may_go_uncopied and not self.rules.all_goes_back:
            self._uncopied.add(target)
        else:
            self.stop(too_large(self._name(target), nbytes), is_repeat=False)

    def before_write(self, target: Target) -> None:
        if not self.rules.project.is_untouchable(target.place):
            self._copy(target, self.copies, adds_up=not target.is_database)
            self.written.add(target)

    def before_change(self, target: Target, adds_up: bool = False) -> None:
        """A hook has seen a file about to be written, made or removed."""
        with self.muted():
            if target in self.written or not self._counts(target.place, adds_up):
                return
            self.admit(target, size_of(target.place))
            was_read = os.path.basename(target.place) in self._read
            self._copy(target, self.copies, adds_up or was_read)
            self.written.add(target)

    def before_file(self, path: str | Path) -> None:
        place = file_target(path).place
        self.folders.append(place)
        for name in tree(place):
            if name == place or is_data_file(name):
                self.before_change(file_target(name), adds_up=os.path.isdir(place))

    def before_database(self, kind: str, path: str | Path) -> None:
        file = file_target(path)
        if file not in self.entries:  # Else the attempt has removed one that was there.
            self.before_write(Target(kind, file.place))

    def before_outside(self, what: str) -> None:
        target = Target("outside", what)
        self.admit(target, 0)
        self._note(Entry(target, "", "", adds_up=True, stays=ON_A_SERVER))
        self.written.add(target)

    def note_read(self, path: str) -> None:
        self._read.add(os.path.basename(path))
        self.opened[os.path.abspath(path)] = None

    def note_listing(self, folder: str) -> None:
        if folder:
            self.listed[os.path.abspath(folder)] = None

    def note_pattern(self, pattern: str) -> None:
        self.patterns[os.path.abspath(pattern)] = None

    def note_process(self) -> None:
        self.started_a_process = True

    def note_loss(self, name: str, reason: str) -> None:
        self._note(Entry(Target("other", name), "", "", adds_up=True, stays=reason))
        self.written.add(Target("other", name))

    def stop(self, reason: str, is_repeat: bool) -> NoReturn:
        self.pause = Pause(reason, is_repeat)
        raise Paused(reason)

    @cached_property
    def _held_open(self) -> set[str]:
        return open_files.open_for_writing()

    def _rewind(self) -> None:
        wanted = {}
        for rewind in self.rules.rewinds:
            chain = rewind.chain
            if rewind.is_spared or not chain.stays:
                self._copy(chain.target, self.replaced if chain.is_changed else self.copies)
                if not (chain.stays or self.entries[chain.target].stays):
                    wanted[chain.target] = chain.start
        restored = self.storages.restore(wanted, keep_in=None)
        self.rewound = wanted.keys() - restored.stays.keys()
        for rewind in self.rules.rewinds:
            target = rewind.chain.target
            if target in self.rewound or target not in self.entries or not rewind.is_replaced:
                continue
            if target.in_memory and self._is_unavailable(target):  # It went with its connection.
                continue
            why = restored.stays.get(target) or self.entries[target].stays
            if why and rewind.is_spared:
                self.stop(f"Your version of {self._name(target)} cannot be kept: {why}.", True)
            if why and rewind.chain.adds_up and not self.rules.may_repeat:
                self.stop(
                    f"{self._name(target)} cannot be restored before the code writes to it again: "
                    f"{why}.",
                    True,
                )

    def _is_unavailable(self, target: Target) -> bool:
        try:
            self.storages.version(target)
        except Unavailable:
            return True
        return False

    def _counts(self, path: str, adds_up: bool) -> bool:
        """Whether to record this write.

        Outside the project, where libraries keep caches, only named paths and appends count.
        """
        project = self.rules.project
        if path in self.rules.named or project.holds(path) or path == str(project.notebook):
            return True
        is_passing = Path(path).is_relative_to(self._temporary)
        return adds_up and os.path.isfile(path) and not (is_passing or project.is_a_tools(path))

    def _copy(self, target: Target, folder: Path, adds_up: bool = False) -> None:
        with self._lock, self.muted():
            if entry := self.entries.get(target):
                self.entries[target] = replace(entry, adds_up=entry.adds_up or adds_up)
                return
            entry = Entry(target, "", "", adds_up=adds_up)
            if self.rules.project.is_untouchable(target.place):
                entry = replace(entry, stays="it is in a place that undo never changes")
            elif target in self._uncopied:
                entry = replace(entry, stays=TOO_LARGE)
            else:
                if os.path.isfile(target.place) and target.place in self._held_open:
                    open_files.flush([target.place])  # What is in the buffer was written before.
                try:
                    entry = replace(entry, before=self.storages.save(target, folder))
                except Unavailable as error:
                    entry = replace(entry, stays=str(error))
            self._note(entry)

    def _note(self, entry: Entry) -> None:
        with self._lock, self.muted():
            if entry.target not in self.entries:
                entry = replace(entry, step=self.rules.step, cell=self.rules.cell)
                self.entries[entry.target] = entry
                self.rules.ledger.change(put=[entry])

    def _adopt(self, thread: threading.Thread, *_: Any) -> None:
        if self.is_watched():
            self._threads.add(thread)

    def _name(self, target: Target) -> str:
        return name_of(target, self.rules.project)


def too_large(name: str, nbytes: int) -> str:
    return (
        f"{name} ({in_bytes(nbytes)}) is too large for the undo disk space, so the change to it "
        "cannot be undone. For more space, raise JUPYTER_PLANNER_UNDO_DISK_MB."
    )


def is_data_file(path: str) -> bool:
    """Whether a library that writes a folder of data may have written this."""
    return os.path.splitext(path)[1] in _DATA_SUFFIXES
