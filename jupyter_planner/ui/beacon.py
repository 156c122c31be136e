"""Bringing the checklist to a page that was loaded while a step's code blocks the kernel.

Such a page asks the kernel for its widgets, and gets no reply until the code ends. The kernel
cannot hear that the page is there, but it can still send. So during a long step it opens an
invisible widget every few seconds, whose script `static/beacon.js` sets the checklist up in any
page that lacks it.
"""

from __future__ import annotations

import base64
import gzip
import json
import time

from ..run.display import Attempt
from .channel import Channel, Message

SHORTEST_PAUSE = 2.0
LONGEST_PAUSE = 10.0
"""In seconds. Within these bounds, the pause is a tenth of the time the code has run."""


class Beacon:
    def __init__(self) -> None:
        self._channel: Channel | None = None
        self._attempt = ""
        self._began = self._sent = 0.0

    def is_due(self, running: Attempt | None) -> bool:
        """Whether to send a beacon now. Call this on every draw, with the running code."""
        now = time.monotonic()
        if running is None:
            self.close()
            return False
        if running.id != self._attempt:
            self._attempt, self._began, self._sent = running.id, now, now
        pause = min(max((now - self._began) / 10, SHORTEST_PAUSE), LONGEST_PAUSE)
        return now - self._sent >= pause

    def send(self, checklist: Channel, snapshot: Message) -> None:
        """Send a beacon. `snapshot` holds what the checklist shows now."""
        self.close()
        self._sent = time.monotonic()
        content = json.dumps({"state": checklist.state(), "snapshot": snapshot}, default=str)
        packed = base64.b64encode(gzip.compress(content.encode())).decode()
        self._channel = Channel(
            "beacon.js", "", lambda _: None, is_shown=False, checklist=checklist.id, packed=packed
        )

    def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            channel.close()
