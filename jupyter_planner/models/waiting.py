"""Waits that Stop cuts short."""

from __future__ import annotations

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from ..errors import Stopped

T = TypeVar("T")
TICK = 0.025
"""The longest that Stop goes unnoticed, in seconds."""


def check(stopping: threading.Event) -> None:
    if stopping.is_set():
        raise Stopped


def take(source: queue.SimpleQueue[T], stopping: threading.Event, until: float = math.inf) -> T:
    """The next item. Raises `TimeoutError` once the monotonic clock passes `until`."""
    while True:
        check(stopping)
        if time.monotonic() > until:
            raise TimeoutError
        with contextlib.suppress(queue.Empty):
            return source.get(timeout=TICK)


@contextlib.contextmanager
def holding(lock: threading.Lock, stopping: threading.Event) -> Iterator[None]:
    while not lock.acquire(timeout=TICK):
        check(stopping)
    try:
        yield
    finally:
        lock.release()


def aside(work: Callable[[], T], stopping: threading.Event) -> T:
    """Run work that cannot be interrupted on another thread, so that Stop need not wait for it."""
    outcome: queue.SimpleQueue[tuple[T] | Exception] = queue.SimpleQueue()

    def attempt() -> None:
        try:
            outcome.put((work(),))
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=attempt, name="planner-aside", daemon=True).start()
    result = take(outcome, stopping)
    if isinstance(result, Exception):
        raise result
    return result[0]
