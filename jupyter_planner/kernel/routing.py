"""Where a step's output goes: to the step, or to the `Output` widget that the code has entered.

In a cell the browser fills such a widget, with the messages of that cell. A step sends no such
messages, so the widget is filled here.
"""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .forks import mailbox
from .outputs import Outputs

REFRESH_SECONDS = 0.1


class _Widget:
    """An `Output` widget, and what it should show."""

    def __init__(self, widget: Any) -> None:
        self.widget = widget
        self.outputs = Outputs()
        self._shown: tuple[Any, ...] = ()

    def catch_up(self) -> None:
        """Take in what was put into the widget directly, as `append_stdout` does."""
        now = self.widget.outputs
        if now is self._shown:
            return
        known = len(self._shown)
        if now[:known] != self._shown:
            self.outputs.clear()
            known = 0
        for output in now[known:]:
            self.outputs.append(output)
        self._shown = now

    def show(self) -> None:
        self.catch_up()
        if self.outputs.changed:
            self.widget.outputs = tuple(self.outputs.as_list())
            self._shown = self.widget.outputs


class Router:
    """Sends output to the step or to a widget. The step's threads and forks may call it."""

    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs
        self._mailbox = mailbox()
        self._lock = threading.RLock()
        self._widgets: dict[int, _Widget] = {}
        self._entered: list[_Widget] = []
        self._running = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Wrap the step, and keep workers' output and widgets up to date while it runs."""
        ended = threading.Event()

        def keep_refreshing() -> None:
            while not ended.wait(REFRESH_SECONDS):
                self._refresh()

        with self._mailbox.opened():
            self._running = True
            thread = threading.Thread(target=keep_refreshing, name="step outputs", daemon=True)
            contextvars.Context().run(thread.start)  # So that no hook takes it for the step's.
            try:
                yield
            finally:
                ended.set()
                with self._lock:
                    self._refresh()
                    self._running = False

    @property
    def in_worker(self) -> bool:
        return self._mailbox.in_worker

    def is_running(self) -> bool:
        """Whether a step takes output now. For a worker, that may be a later step."""
        return self._mailbox.is_open() if self.in_worker else self._running

    def send(self, method: str, *arguments: Any) -> None:
        """Call this method of the `Outputs` that output goes to now."""
        if self.in_worker:
            self._mailbox.send([method, *arguments])
            return
        with self._lock:
            self._receive()  # What the workers have printed came first.
            getattr(self._target(), method)(*arguments)

    def update_display(self, data: dict[str, Any], metadata: Any, display_id: str) -> bool:
        """Update one of this step's displays. Return False if the id is not one of them."""
        arguments = ("display_data", data, metadata, display_id, True)
        if self.in_worker:
            self.send("display", *arguments)
            return True
        with self._lock:
            everywhere = [self._outputs, *(widget.outputs for widget in self._widgets.values())]
            showing = [outputs for outputs in everywhere if outputs.has_display(display_id)]
            for outputs in showing:
                outputs.display(*arguments)
            return bool(showing)

    def enter(self, widget: Any) -> None:
        if self.in_worker:  # Its widget is only a copy, so its output goes to the step.
            return
        with self._lock:
            self._receive()
            self._entered.append(self._widgets.setdefault(id(widget), _Widget(widget)))

    def leave(self, widget: Any) -> None:
        if self.in_worker:
            return
        with self._lock:
            self._receive()
            if (entered := self._widgets.get(id(widget))) in self._entered:
                self._entered.reverse()  # It may have been entered twice.
                self._entered.remove(entered)
                self._entered.reverse()
                entered.show()

    def _target(self) -> Outputs:
        if not self._entered:
            return self._outputs
        self._entered[-1].catch_up()
        return self._entered[-1].outputs

    def _receive(self) -> None:
        for method, *arguments in self._mailbox.receive():
            getattr(self._target(), method)(*arguments)

    def _refresh(self) -> None:
        with self._lock:
            if self._running:
                self._receive()
                for widget in self._widgets.values():
                    if widget.outputs.changed:
                        widget.show()
