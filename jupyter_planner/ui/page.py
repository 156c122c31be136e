"""Ask the browser about the open notebook. `static/page.js` answers."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from ..plan.model import Output
from ..plan.user_cells import UserCell
from .channel import Message

LOAD_SECONDS = 6.0
"""How long a new widget may take to report in."""
ANSWER_SECONDS = 5.0
_TICK = 0.05


class BrowserPage:
    """Implements `run.page.Page`, for the run's thread."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self.in_use = ""
        """The page that the user last acted in. Others may show the same notebook."""
        self._send = send
        self._loaded_by = time.monotonic() + LOAD_SECONDS
        self._serials = itertools.count()
        self._answers: dict[int, SimpleQueue[Any]] = {}

    def cells(self, stop: threading.Event) -> list[dict[str, Any]] | None:
        cells = self._ask("cells", stop)
        return cells if isinstance(cells, list) else None

    def source(self, cell: UserCell, stop: threading.Event) -> str | None:
        return _text(self._ask("source", stop, cell=_reference(cell)))

    def change(self, cell: UserCell, new: str) -> str | None:
        return _text(self._ask("change", threading.Event(), cell=_reference(cell), source=new))

    def show(self, cell: UserCell, outputs: list[Output]) -> bool:
        return bool(self._ask("show", threading.Event(), cell=_reference(cell), outputs=outputs))

    def hear(self, serial: int, answer: Any) -> None:
        if waiting := self._answers.get(serial):
            waiting.put(answer)

    def _ask(self, what: str, stop: threading.Event, **given: Any) -> Any:
        while not self.in_use:
            if time.monotonic() > self._loaded_by or stop.wait(_TICK):
                return None
        serial, deadline = next(self._serials), time.monotonic() + ANSWER_SECONDS
        answers = self._answers[serial] = SimpleQueue[Any]()
        self._send({"kind": "ask", "what": what, "page": self.in_use, "serial": serial, **given})
        try:
            while time.monotonic() < deadline and not stop.is_set():
                try:
                    return answers.get(timeout=_TICK)
                except Empty:
                    continue
            return None
        finally:
            del self._answers[serial]


def _reference(cell: UserCell) -> dict[str, Any]:
    return {"id": cell.id, "count": cell.count, "source": cell.source}


def _text(answer: object) -> str | None:
    return answer if isinstance(answer, str) else None
