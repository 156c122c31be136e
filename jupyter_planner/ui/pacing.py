"""Turns a run's flood of changes into a few draws a second."""

from __future__ import annotations

import contextvars
import threading
import time
from collections.abc import Callable

from ..run.run import Run
from .run_view import RunView

INTERVAL = 0.1
"""The fewest seconds between draws."""
HEARTBEAT = 1.0
"""Seconds between draws while a busy run is silent, so that a clock can tick."""


class PacedView:
    """Follows a run, from a thread that lives only while the run is busy or has news."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._news = threading.Event()
        self._thread_lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._drawn = 0
        self._unsubscribe: Callable[[], None] | None = None
        self._context = contextvars.Context()
        self.drawing = threading.RLock()
        """Held during a draw."""

    def draw(self, view: RunView) -> None:
        """Show the run as it is now."""
        raise NotImplementedError

    def draw_in_full(self, view: RunView) -> None:
        """As `draw`, but called by `flush`. A subclass may show more here."""
        self.draw(view)

    def show(self) -> None:
        """Draw on this thread, and then follow the run."""
        # Output is routed by context variables. Drawing in the caller's context keeps it with
        # the caller's cell, and out of whichever step happened to cause the change.
        self._context = contextvars.copy_context()
        self.draw(RunView.of(self._run))
        self._unsubscribe = self._run.subscribe(self.wake)
        self.wake()

    def flush(self) -> None:
        self._draw_latest(self.draw_in_full)

    def wake(self) -> None:
        """Note that there is something new. Any thread may call this, holding any lock."""
        with self._thread_lock:
            self._news.set()
            if self._thread is None and self._unsubscribe:
                self._thread = threading.Thread(target=self._follow, name="plan view", daemon=True)
                self._context.copy().run(self._thread.start)

    def _draw_latest(self, draw: Callable[[RunView], None]) -> bool:
        """Draw now, and say whether the run is busy."""
        while True:
            # The run's lock is never taken while drawing, so a caller may hold it.
            snapshot = RunView.of(self._run)
            with self.drawing:
                if snapshot.serial < self._drawn:
                    continue  # Another thread has drawn a later one meanwhile.
                self._drawn = snapshot.serial
                if self._unsubscribe:
                    self._context.copy().run(draw, snapshot)
                return snapshot.busy

    def close(self) -> None:
        self.flush()
        with self.drawing:
            unsubscribe, self._unsubscribe = self._unsubscribe, None
        if unsubscribe:
            unsubscribe()
        self._news.set()

    def _follow(self) -> None:
        try:
            while self._turn():
                time.sleep(INTERVAL)
                self._news.wait(HEARTBEAT)
        except BaseException:
            self._thread = None  # So that the next change tries again.
            raise

    def _turn(self) -> bool:
        self._news.clear()
        busy = self._draw_latest(self.draw)
        with self._thread_lock:
            if self._unsubscribe and (busy or self._news.is_set()):
                return True
            self._thread = None
            return False
