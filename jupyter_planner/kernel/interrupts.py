"""Interrupting a step's code or a slow report, and only that.

Outside a request ipykernel ignores SIGINT, and while a cell awaits it only cancels that cell.
Raising `KeyboardInterrupt` while the step awaits would land in the event loop and kill the kernel.
"""

from __future__ import annotations

import _thread
import asyncio
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Interrupter:
    def __init__(self) -> None:
        self.asked = False
        """An interrupt has come since the attempt began."""
        self._armed = False
        self._handling = False
        self._task: asyncio.Task[Any] | None = None

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Wrap a whole attempt: an interrupt is only noted, so that it cannot break a rollback."""
        self.asked = False
        with interruptible(lambda *_: self._strike()):
            self._handling = threading.current_thread() is threading.main_thread()
            try:
                yield
            finally:
                self._handling = False

    @contextmanager
    def armed(self) -> Iterator[None]:
        """Wrap the step's own code, which an interrupt may stop."""
        self._task, self._armed = current_task(), True
        try:
            if self.asked:
                raise KeyboardInterrupt
            yield
        finally:
            self._armed = False
            while self._task and self._task.cancelling():
                self._task.uncancel()
            self._task = None

    def interrupt(self) -> None:
        """Interrupt the step's code. Any thread may call this."""
        main = threading.main_thread()
        if not self._handling or threading.current_thread() is main:
            self.asked = True
            self._cancel()
        elif hasattr(signal, "pthread_kill") and main.ident:
            # A real signal wakes a sleep, unless it lands just before the sleep begins.
            for _ in range(10):
                if self._handling and not self.asked:
                    signal.pthread_kill(main.ident, signal.SIGINT)
                    time.sleep(0.01)
        else:
            _thread.interrupt_main()

    def _strike(self) -> None:
        self.asked = True
        if self._armed and self._task is current_task():
            raise KeyboardInterrupt
        self._cancel()

    def _cancel(self) -> None:
        if task := self._task:
            task.get_loop().call_soon_threadsafe(lambda: self._task is task and task.cancel())


@contextmanager
def interruptible(handler: Callable[..., Any] = signal.default_int_handler) -> Iterator[None]:
    """Let SIGINT interrupt blocking work, even inside a cell that awaits."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def current_task() -> asyncio.Task[Any] | None:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None
