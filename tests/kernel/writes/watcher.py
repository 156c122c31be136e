"""A small journal that drives one storage as the kernel's own does."""

import itertools
import threading
from contextlib import contextmanager
from pathlib import Path

from jupyter_planner.kernel.writes.target import ABSENT, Paused, Unavailable

_numbers = itertools.count()


class Attempt:
    """The `Watcher` of one attempt. It keeps its copies in `folder`."""

    def __init__(self, storage, folder, largest=10**9):
        self.storage = storage
        self.folder = folder
        self.largest = largest
        self.before = {}
        self.copies = {}
        self.files = []
        self.outside = []
        self.losses = []
        self.paused = []
        self._thread = threading.local()

    def __enter__(self):
        self._watching = self.storage.watching(self)
        self.watch = self._watching.__enter__()
        return self

    def __exit__(self, *error):
        return self._watching.__exit__(*error)

    @property
    def copied(self):
        return sorted(target.table for target in self.before)

    def changed(self):
        return [each for each in self.before if self.storage.version(each) != self.before[each]]

    def rows(self):
        """The rows of each changed table, before and after."""
        return {
            each.table: (self.before[each].size, self.storage.version(each).size)
            for each in self.changed()
        }

    def undo(self):
        changed = self.changed()
        notes = []
        for place in dict.fromkeys(target.place for target in changed):
            copies = {each: self.copies[each] for each in changed if each.place == place}
            notes += self.storage.put_back(copies)
        assert self.changed() == []
        return notes

    def roll_back(self):
        with self.watch.rolling_back() as notes:
            more = self.undo()
        return notes + more

    def is_watched(self):
        return not getattr(self._thread, "muted", False)

    @contextmanager
    def muted(self):
        was_muted = not self.is_watched()
        self._thread.muted = True
        try:
            yield
        finally:
            self._thread.muted = was_muted

    def admit(self, target, nbytes):
        if nbytes > self.largest:
            self.paused.append(target.table)
            raise Paused

    def before_write(self, target):
        if target in self.before:
            return
        to = self.folder / f"copy-{next(_numbers)}{self.storage.suffix(target)}"
        try:
            with self.muted():
                self.before[target] = self.storage.copy(target, to)
        except Unavailable as error:
            self.note_loss(target.table, str(error))
            return
        assert to.exists() == (self.before[target] != ABSENT)
        self.copies[target] = to if to.exists() else None

    def before_database(self, kind, path):
        self.before_file(path)

    def before_file(self, path):
        self.files.append(Path(path).name)

    def before_outside(self, what):
        self.outside.append(what)

    def note_loss(self, name, reason):
        self.losses.append((name, reason))
