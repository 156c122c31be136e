"""Work that a run's thread needs done on the kernel's main thread.

The main thread serves it from its event loop, whether the cell awaits or has ended, or from
`block_until` when the cell blocks. Jobs run one at a time, and never amid one of the user's cells.
"""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..errors import Stopped

T = TypeVar("T")

TICK = 0.05
"""Seconds between looks. A kernel's Interrupt reaches an awaiting cell only when a timer fires."""


@dataclass(eq=False)
class _Job:
    work: Callable[[], Coroutine[Any, Any, Any]]
    awaits: bool
    result: Future[Any] = field(default_factory=Future)


class MainThread:
    def __init__(self) -> None:
        self._jobs: deque[_Job] = deque()
        self._stirred = threading.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._context = contextvars.Context()
        self._server: asyncio.Task[None] | None = None
        self._working = False
        self._outcomes: deque[Callable[[], None]] = deque()
        """Each hands over the result of a job that is done."""
        self._cells = 0
        self._waiting_cells = 0

    def attach(self) -> None:
        """Serve jobs on the event loop that is running now, if there is one."""
        self._loop = _running_loop()
        self._context = contextvars.copy_context()

    def call(
        self,
        work: Callable[[], Coroutine[Any, Any, T]],
        stopping: threading.Event,
        *,
        awaits: bool = False,
        tick: Callable[[], None] = lambda: None,
    ) -> T:
        """From another thread: wait for `work`. Stop cancels it only if it has not begun."""
        job = _Job(work, awaits)
        self._post(job)
        while not wait([job.result], TICK).done:
            if stopping.is_set() and job.result.cancel():
                raise Stopped
            tick()
        result: T = job.result.result()
        return result

    def call_soon(self, function: Callable[[], None]) -> None:
        """From any thread: have it called once no cell runs, and do not wait."""

        async def work() -> None:
            function()

        self._post(_Job(work, awaits=False))

    def _post(self, job: _Job) -> None:
        self._jobs.append(job)
        self.stir()
        if self._loop:
            with suppress(RuntimeError):  # The loop has closed; a later wait will serve the job.
                self._loop.call_soon_threadsafe(self._start_serving, context=self._context)

    def call_user(self, function: Callable[[], Any], stopping: threading.Event) -> Any:
        """From another thread: call the user's function. If it is async, Stop cancels it."""

        async def start() -> Any:
            return function()

        async def finish() -> Any:
            task = asyncio.ensure_future(result)
            try:
                while not task.done() and not stopping.is_set():
                    await asyncio.wait([task], timeout=TICK)
            finally:
                task.cancel()
            return await task

        result = self.call(start, stopping)
        return self.call(finish, stopping, awaits=True) if inspect.isawaitable(result) else result

    def stir(self) -> None:
        """Wake `block_until`, so that it tests its condition now."""
        self._stirred.set()

    def block_until(self, done: Callable[[], bool]) -> None:
        with self._waiting():
            while True:
                self._stirred.clear()
                self._hand_over()  # The loop cannot, while this cell blocks it.
                if job := self._next():
                    _drive(job)
                elif done():
                    return
                else:
                    self._stirred.wait(TICK)

    async def wait_until(self, done: Callable[[], bool]) -> None:
        self.attach()
        with self._waiting():
            self._start_serving()
            while not done():
                await asyncio.sleep(TICK / 5)

    async def run_user_cell(self, code: str, run: Callable[[], Awaitable[T]]) -> T:
        """Hold a cell back while a step awaits. `%plan` goes through, so that it can interrupt."""
        while self._working and not code.lstrip().startswith("%plan"):
            await asyncio.sleep(TICK)
        self._cells += 1
        try:
            return await run()
        finally:
            self._cells -= 1

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._waiting_cells += 1
        try:
            yield
        finally:
            self._waiting_cells -= 1

    def _next(self) -> _Job | None:
        while self._jobs:
            job = self._jobs.popleft()
            if job.result.set_running_or_notify_cancel():
                return job
        return None

    def _start_serving(self) -> None:
        if self._jobs and (self._server is None or self._server.done()):
            self._server = asyncio.ensure_future(self._serve())

    async def _serve(self) -> None:
        while self._jobs:
            if self._cells > self._waiting_cells:
                await asyncio.sleep(TICK)
            elif job := self._next():
                self._working, began = True, time.monotonic()
                try:
                    self._outcomes.append(await _outcome(job))
                finally:
                    self._working = False
                if time.monotonic() - began > 2 * TICK:
                    # A Stop that was clicked while the code blocked has to arrive first.
                    await asyncio.sleep(TICK / 2)
                self._hand_over()

    def _hand_over(self) -> None:
        while self._outcomes:
            self._outcomes.popleft()()


async def _outcome(job: _Job) -> Callable[[], None]:
    """Do the job, and return a function that delivers its result."""
    try:
        value = await job.work()
    except (KeyboardInterrupt, asyncio.CancelledError):
        return lambda: job.result.set_exception(Stopped())
    except BaseException as error:
        raised = error
        return lambda: job.result.set_exception(raised)
    return lambda: job.result.set_result(value)


def _drive(job: _Job) -> None:
    """Do a job from blocking code."""
    work = _outcome(job)
    if not job.awaits:
        try:
            work.send(None)
        except StopIteration as finished:
            finished.value()
    elif _running_loop() is None:
        asyncio.run(work)()
    else:
        # This thread's loop is blocked beneath us, and loops do not nest.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(lambda: asyncio.run(work)())


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
