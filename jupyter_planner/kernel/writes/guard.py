"""In the kernel that verifies a plan: refuse the writes that would leave the scratch copy."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .file_hooks import watching_files
from .files import file_target
from .outside_hooks import watching_outside
from .scratch import Scratch
from .storages import Storages
from .target import Paused, Target

_for_good = ExitStack()


class Guard:
    """The `Watcher` for verifying. It copies nothing, since its kernel is thrown away."""

    may_repeat = False
    """The user has agreed that the cell which runs now may write to servers again."""
    refusal = ""
    """Why a write was refused, even if the code has hidden the error."""
    largest = sys.maxsize

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._temporary = os.path.realpath(tempfile.gettempdir())

    def is_watched(self) -> bool:
        return True

    @contextmanager
    def muted(self) -> Iterator[None]:
        yield

    def admit(self, target: Target, nbytes: int) -> None:
        self.before_change(target, adds_up=True)

    def before_change(self, target: Target, adds_up: bool = False) -> None:
        place, project = Path(target.place), self._scratch.project
        if target.in_memory or place.is_relative_to(self._scratch.base):
            return
        if project.holds(target.place) or project.is_untouchable(target.place):
            _refuse(f"it writes to {project.spell(target.place)} itself, not to the scratch copy")
        is_passing = place.is_relative_to(self._temporary) or project.is_a_tools(target.place)
        if adds_up and place.is_file() and not is_passing:
            self.before_outside(f"a change to {place}")

    def before_file(self, path: str | Path) -> None:
        self.before_change(file_target(path))

    def before_database(self, kind: str, path: str | Path) -> None:
        self.before_file(path)

    def before_outside(self, what: str) -> None:
        if not Guard.may_repeat:
            _refuse(f"it would repeat {what}. To allow that, add --allow-repeats")

    def before_write(self, target: Target) -> None:
        """There is nothing to copy."""

    def note_read(self, path: str) -> None:
        """Reading does no harm."""

    def note_listing(self, folder: str) -> None:
        """Listing a folder does no harm."""

    def note_pattern(self, pattern: str) -> None:
        """Searching for files does no harm."""

    def note_process(self) -> None:
        """A command runs in the scratch copy."""

    def note_loss(self, name: str, reason: str) -> None:
        """Nothing is to be put back."""


def enter(description: str) -> None:
    """Make the scratch copy that this file describes, and keep the kernel's writes inside it.

    This kernel makes it because closing a database's file drops the process's locks on it.
    """
    scratch: Scratch = pickle.loads(Path(description).read_bytes())
    storages = Storages()
    scratch.fill(storages)
    for number, folder in enumerate(sys.path):  # The project's own modules, as installed with -e.
        if os.path.isabs(folder) and scratch.project.holds(folder):
            sys.path[number] = str(scratch.twin(folder))
    guard = Guard(scratch)
    _for_good.enter_context(watching_files(guard))
    _for_good.enter_context(watching_outside(guard))
    for databases in storages.databases.values():
        _for_good.enter_context(databases.watching(guard))


def raise_if_refused() -> None:
    if Guard.refusal:
        raise Paused(Guard.refusal)


def _refuse(why: str) -> None:
    Guard.refusal = why
    raise Paused(why)
