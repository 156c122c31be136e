"""The time and the memory that a query may take, and the user's wish to stop it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...errors import PlannerError

SECONDS = 30.0
MOST_MEMORY = 2 * 10**9
_LOOK_EVERY = 0.02


class LimitReached(PlannerError):
    """The query has run out of time or memory, or the user has stopped it."""


class Limits:
    """The limits of one query, counted from now. Loading and masking count too."""

    def __init__(self, stopping: threading.Event | None) -> None:
        import psutil

        self.memory: int = min(MOST_MEMORY, psutil.virtual_memory().available // 2)
        self._stopping = stopping
        self._deadline = time.monotonic() + SECONDS
        self._process = psutil.Process()
        self._memory_at_start = self._process.memory_info().rss
        self._reason = ""

    def check(self) -> None:
        """Raise `LimitReached` if the watching thread has seen a limit exceeded."""
        if self._reason:
            raise LimitReached(self._reason)

    @property
    def out_of_memory(self) -> str:
        return (
            f"The query needs more than its {self.memory / 10**6:,.0f} MB of memory. "
            "Name fewer columns, filter or group before a join, or use explore (Python)."
        )

    @contextmanager
    def watching(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Watch from another thread, and call `interrupt` for as long as a limit is passed."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(_LOOK_EVERY):
                self._reason = self._reason or self._passed()
                if self._reason:
                    interrupt()

        self._reason = self._passed()
        self.check()
        thread = threading.Thread(target=watch, name="jupyter-planner-query", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _passed(self) -> str:
        """The message for a limit that has been passed, or "" if there is none."""
        if self._stopping is not None and self._stopping.is_set():
            return "The user stopped the query. Send it again if it is still needed."
        if time.monotonic() > self._deadline:
            return (
                f"The query was stopped after {SECONDS:g} seconds. Check its join conditions, "
                "name fewer columns, or use explore (Python)."
            )
        # DuckDB's own limit covers neither a file that we load nor a single huge value.
        if self._process.memory_info().rss - self._memory_at_start > self.memory:
            return self.out_of_memory
        return ""
