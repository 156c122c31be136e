"""States of the process itself, which no variable holds: its folder and matplotlib's backend."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from .. import figures
from .state import Loss

_visiting = ContextVar("jupyter_planner_visiting", default=False)


@contextmanager
def visiting(folder: Path) -> Iterator[None]:
    """Work in another folder during an attempt. Undo will not change back into that folder."""
    token = _visiting.set(True)
    try:
        with chdir(folder):
            yield
    finally:
        _visiting.reset(token)


class Setting:
    """One value of the process, as it was before an attempt."""

    def __init__(
        self,
        name: str,
        read: Callable[[], str | None],
        write: Callable[[str], None],
        lasting: bool = True,
    ) -> None:
        """`read` gives None for a value that is not known. `lasting`: it outlives the attempt."""
        self._name, self._read, self._write, self._lasting = name, read, write, lasting
        self._before = read()
        self._sealed = False
        self._after: str | None = None

    def seal(self) -> None:
        self._sealed, self._after = True, self._read()

    def redo(self) -> None:
        """After `restore`: set the value as the attempt left it."""
        if self._lasting and self._after not in (None, self._before, self._read()):
            with suppress(Exception):
                self._write(self._after or "")

    def restore(self) -> list[Loss]:
        """Put the value back, unless the user has changed it since the attempt."""
        now = self._read()
        if self._before is None or now == self._before:
            return []
        if self._sealed and (now != self._after or not self._lasting):
            return []
        try:
            self._write(self._before)
        except Exception:
            return [Loss(self._name, f"it could not be set back to {self._before}", data=False)]
        return []


def settings() -> list[Setting]:
    return [
        Setting("the working folder", _working_folder, os.chdir, lasting=not _visiting.get()),
        Setting("matplotlib's backend", figures.backend, figures.switch_to),
    ]


def _working_folder() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:  # It has been deleted.
        return None
