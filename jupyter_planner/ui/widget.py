"""The live checklist: sends the run's changes to the browser, and its clicks to the run."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any, get_args

from ..errors import PlannerError
from ..plan.commands import Command
from ..plan.model import PlanStatus
from ..run.run import Run
from . import markup
from .beacon import Beacon
from .cells import notebook_cells, plan_code
from .channel import Channel, Message
from .listings import event_html, event_line
from .pacing import PacedView
from .page import BrowserPage
from .parts import Parts
from .run_view import RunView
from .static_view import Bundle, StaticOutput

_COMMANDS = {command.__name__: command for command in get_args(Command)}
_STYLES = ("checklist.css", "content.css", "controls.css")
_latest: dict[str, str] = {}
"""The key of the checklist that each cell showed last, by the cell's id."""


class Checklist(PacedView):
    """Two outputs: the widget, and the static checklist that the widget hides while it lives."""

    def __init__(
        self,
        run: Run,
        on_free: Callable[[], None],
        cell: str = "",
        on_path: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`on_path` is told the notebook's path, by a page that knows it."""
        self.reported = threading.Event()
        """Set once the widget's JavaScript has been heard from."""
        super().__init__(run)
        self._on_free = on_free
        self._on_path = on_path
        self._holding = False
        self._cell = cell
        self._parts = Parts()
        self._static = StaticOutput()
        self._channel: Channel | None = None
        self._serial = 0
        """How many patches were sent since the browser was last sent everything."""
        self._pages: set[str] = set()
        self._beacon = Beacon()
        self._is_in_jupyter = False
        """A page has named its notebook, as only JupyterLab and Notebook 7 do."""
        self.page = BrowserPage(self._send)

    @property
    def holding(self) -> bool:
        """Whether the cell is waiting for the plan, and so keeps the kernel busy."""
        return self._holding

    @holding.setter
    def holding(self, value: bool) -> None:
        self._holding = value
        self.wake()

    def show(self) -> None:
        """Display the widget and the static checklist. Call this inside the cell."""
        css = "\n".join(map(markup.asset, _STYLES))
        _latest[self._cell] = self._static.key
        key = self._static.key
        self._channel = Channel("checklist.js", css, self._receive, key=key, cell=self._cell)
        self._static.after_widget = self._channel.is_open
        super().show()

    def close(self) -> None:
        """Leave the static checklist in the widget's place."""
        super().close()
        self._beacon.close()
        if self._channel:
            self._channel.close()

    def _send(self, message: Message) -> None:
        if self._channel:
            self._channel.send(message)

    def draw(self, view: RunView) -> None:
        if changes := self._parts.changes(view, self._holding):
            patch = {"serial": self._serial, "parts": changes, "now": time.time()}
            self._send({"kind": "patch", **patch})
            self._serial += 1
        if self._is_in_jupyter and self._beacon.is_due(view.live.running):
            self._send_beacon(view)
        reported = self.reported.is_set()
        if reported and view.busy:
            return
        self._draw_static(view, commands=not reported or view.plan.status != PlanStatus.COMPLETED)

    def _draw_static(self, view: RunView, commands: bool) -> None:
        # A page that was reloaded ignores display updates, so there the widget applies them:
        # https://github.com/ipython/ipython/issues/12215
        if self._static.draw(view, commands) and len(self._pages) > 1:
            self._send({"kind": "saved", "bundle": self._static.bundle})

    def _send_beacon(self, view: RunView) -> None:
        """Send a beacon, and update the static checklist, which a reloaded page shows first."""
        if self._channel and _latest[self._cell] == self._static.key:
            self._draw_static(view, commands=False)
            snapshot = {"next": self._serial, "parts": self._parts.light(), "now": time.time()}
            self._beacon.send(self._channel, {**snapshot, "bundle": self._static.bundle})

    def _receive(self, message: Message) -> None:
        """Serve a request from the browser. Send its effect first, and then one reply."""
        reply: Message = {"kind": "reply", "to": message.get("serial")}
        try:
            reply["result"] = self._serve(message)
        except PlannerError as error:
            reply["error"] = str(error)
        except Exception as error:  # Raised here, it would be lost in the front end's log.
            reply["error"] = f"That did not work: {error!r}"
        self.flush()
        self._send(reply)

    def _serve(self, message: Message) -> Any:
        match message:
            case {"kind": "hello", "page": str(page)}:
                return self._greet(page)
            case {"kind": "answer", "to": int(serial)}:
                self.page.hear(serial, message.get("answer"))
            case {"kind": "commands", "commands": list(commands)}:
                self.page.in_use = message.get("page", self.page.in_use)
                with self._run.lock:  # The run must not move on between them.
                    for name, arguments in commands:
                        self._run.apply(_COMMANDS[name](**arguments))
            case {"kind": "notebook", "path": str(path)}:
                self._is_in_jupyter = True
                self._on_path(path)
            case {"kind": "look"}:
                self._run.workspace.main.call_soon(self._run.look_for_changes)
            case {"kind": "free"}:
                self._on_free()
            case {"kind": "events", "start": int(start)}:
                return [[event_line(e), bool(e.data)] for e in self._run.events[start:]]
            case {"kind": "event", "index": int(index)}:
                return event_html(self._run.events[index])
            case {"kind": "cells"}:
                plan = RunView.of(self._run).plan
                return {"cells": notebook_cells(plan), "code": plan_code(plan)}
            case _:
                raise PlannerError("This checklist is out of date. Reload the page.")
        return None

    def _greet(self, page: str) -> Bundle | None:
        """Start over with a newly connected page. A reloaded one gets the static checklist back."""
        with self.drawing:
            self._pages.add(page)
            self._parts.forget()
            self._serial = 0
            if len(self._pages) > 1:
                self._send({"kind": "saved", "bundle": self._static.bundle})
        self.reported.set()
        self.page.in_use = page
        needed = _latest[self._cell] == self._static.key and not self._run.plan.status.at_rest
        return self._static.bundle if needed and len(self._pages) > 1 else None


class Probe:
    """An invisible widget that shows whether widgets work in this front end."""

    def __init__(self) -> None:
        self.reported = threading.Event()
        self._channel: Channel | None = None

    def show(self) -> None:
        self._channel = Channel("probe.js", "", lambda _message: self.reported.set())

    def close(self) -> None:
        if self._channel:
            self._channel.close()
