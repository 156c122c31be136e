"""Calling the user's own functions, on the thread and the event loop that started the run."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import Stopped, StopSignal
from ..kernel.main_thread import TICK, MainThread


@dataclass
class Callbacks:
    main: MainThread
    stop: StopSignal

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """The function may be async. Stopping the run then cancels it."""

        async def start() -> Any:
            return function(*args, **kwargs)

        async def finish() -> Any:
            task = asyncio.ensure_future(result)
            try:
                while not task.done() and not self.stop.is_set():
                    await asyncio.wait([task], timeout=TICK)
            finally:
                task.cancel()
            return await task

        result = self.main.call(start, self.stop)
        if inspect.isawaitable(result):
            return self.main.call(finish, self.stop, awaits=True)
        return result

    def call_or_stop(self, name: str, function: Callable[..., Any], *args: Any) -> Any:
        """If it raises, the run stops with a message that names it."""
        try:
            return self.call(function, *args)
        except Stopped:
            raise
        except Exception as error:
            raise Stopped(f"Your {name} callback raised {error!r}. Fix it, then resume.") from error
