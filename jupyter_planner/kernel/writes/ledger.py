"""The ledger: a plan's writes that have not been undone, each on disk before it happens."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...user_files import append_line, file_name, read_records, user_folder
from .storages import Saved
from .target import UNKNOWN, Target, Version

_DAYS = 400
"""How long a ledger that nothing is added to is kept. It holds names and digests only."""


@dataclass(frozen=True)
class Entry:
    """One attempt's write to one target."""

    target: Target
    step: str
    cell: str
    before: Saved = field(default_factory=lambda: Saved(UNKNOWN))
    after: Version | None = None
    """None while the attempt runs, and so also after a kill."""
    adds_up: bool = False
    stays: str = ""
    """Why it cannot be put back, if it cannot."""
    id: str = field(default_factory=lambda: secrets.token_hex(6))


def imported(cell: str) -> str:
    """The ledger's name for a cell whose writes are known only from the plan's file."""
    return f"imported-{cell}"


class Ledger:
    """A file of JSON lines, each one atomic change. It falls back to memory if unwritable."""

    def __init__(self, folder: Path, plan_id: str) -> None:
        home = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        self.path = user_folder() / "writes" / f"{file_name(plan_id)}-{home}.jsonl"
        self.cells: set[str] = set()
        """The ids of the steps and cells that have run here, and `imported` ones."""
        self._entries: dict[str, Entry] = {}
        self._size = 0

    @property
    def entries(self) -> list[Entry]:
        """The entries, oldest first."""
        return list(self._entries.values())

    def read(self) -> None:
        """Catch up with what other kernels have written."""
        if self._size_on_disk() in (0, self._size):
            return
        in_memory = {key: entry for key, entry in self._entries.items() if entry.target.in_memory}
        self._entries = {}
        lines = read_records(self.path)
        for line in lines:
            with suppress(LookupError, TypeError, ValueError):
                self._apply([_load(stored) for stored in line["put"]], line["drop"], line["cells"])
        self._entries |= in_memory
        self._size = self._size_on_disk()
        if len(lines) > 1000:
            self._compact()

    def change(
        self, put: Iterable[Entry] = (), drop: Iterable[Entry] = (), cells: Iterable[str] = ()
    ) -> None:
        """Add or replace some entries and drop others, in one step."""
        put, dropped, cells = list(put), [entry.id for entry in drop], set(cells) - self.cells
        if not (put or dropped or cells):
            return
        self._apply(put, dropped, cells)
        with suppress(OSError):
            if not self._size:
                _remove_old(self.path.parent)
            append_line(self.path, _line(put, dropped, cells))
            self._size = self._size_on_disk()

    def note_alive(self) -> None:
        """Record that the attempt still runs, so that changes after a kill are not blamed on it."""
        with suppress(OSError):
            os.utime(self.path)

    def last_alive(self) -> float:
        return self.path.stat().st_mtime if self._size_on_disk() else 0.0

    def _apply(self, put: list[Entry], dropped: Iterable[str], cells: Iterable[str]) -> None:
        for key in dropped:
            self._entries.pop(key, None)
        self._entries |= {entry.id: entry for entry in put}
        self.cells.update(cells)

    def _compact(self) -> None:
        with suppress(OSError):
            short, times = self.path.with_suffix(".new"), self.path.stat()
            short.unlink(missing_ok=True)
            append_line(short, _line(self.entries, [], self.cells))
            os.utime(short, ns=(times.st_atime_ns, times.st_mtime_ns))
            short.replace(self.path)
            self._size = self._size_on_disk()

    def _size_on_disk(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:
            return 0


def _line(put: list[Entry], dropped: list[str], cells: Iterable[str]) -> bytes:
    lasting = [asdict(entry) for entry in put if not entry.target.in_memory]
    return json.dumps({"put": lasting, "drop": dropped, "cells": sorted(cells)}).encode()


def _load(stored: dict[str, Any]) -> Entry:
    stored["target"] = Target(**stored["target"])
    stored["before"] = Saved(Version(**stored["before"]["version"]), stored["before"]["copy"])
    stored["after"] = stored["after"] and Version(**stored["after"])
    return Entry(**stored)


def _remove_old(folder: Path) -> None:
    for path in folder.glob("plan-*.jsonl"):
        if path.stat().st_mtime < time.time() - _DAYS * 86400:
            path.unlink()
