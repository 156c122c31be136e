"""The outputs of one attempt, merged as a notebook merges them, redacted and bounded.

Where there is too much, the start and the end are kept, and a note says how much is missing.
For the model, much of what is cut from the middle is kept aside.
"""

from __future__ import annotations

import base64
import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from ..data.budget import WHOLE
from ..data.credentials import redact, redact_json
from ..data.outputs import ANSI
from ..data.values import counted
from ..plan.model import Output
from .noted_tables import NotedTables

STREAM_CHARS = 20_000
MAX_OUTPUTS = 200
MAX_BYTES = 20_000_000
_MOST_ASIDE = 10 * MAX_OUTPUTS

_OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\r\n])", re.MULTILINE)


@dataclass
class _Middle:
    """What has been cut from the middle of a stream: its own two ends, if it is very long."""

    length: int = 0
    start: str = ""
    end: str = ""

    def add(self, text: str) -> None:
        self.length += len(text)
        half = (WHOLE - 2 * STREAM_CHARS) // 2
        room = half - len(self.start)
        self.start += text[:room]
        self.end = (self.end + text[room:])[-half:]

    def text(self) -> str:
        if self.length == len(self.start) + len(self.end):
            return self.start + self.end
        # Whole lines only, if there are lines: half a number reads as another number.
        start = self.start[: self.start.rfind("\n") + 1] or self.start
        end = self.end.partition("\n")[2] or self.end
        return start + _gap(self.length - len(start) - len(end)) + end


@dataclass
class _Stream:
    name: str
    head: str = ""
    middle: _Middle = field(default_factory=_Middle)
    chunks: list[str] = field(default_factory=list)
    """What follows the head. Its end is not redacted, since the next write may finish a key."""
    length: int = 0
    rendered: Output | None = None

    def write(self, text: str) -> None:
        self.chunks.append(text)
        self.length += len(text)
        self.rendered = None
        if self.length > 10 * STREAM_CHARS:
            self._shrink()

    def _shrink(self) -> None:
        text = "".join(self.chunks)
        if "\r" in text:
            text = _OVERWRITTEN.sub("", text.replace("\r\n", "\n"))
        half = STREAM_CHARS // 2
        if len(text) > half:  # A cut must not part a credential from what gives it away.
            text = _redact_coloured(text, before=len(text) - half // 2)
        if not self.head and len(text) > STREAM_CHARS:
            cut = text.rfind("\n", 0, half) + 1 or half
            self.head, text = text[:cut], text[cut:]
        if self.head and len(text) > half:
            cut = text.find("\n", -half, -half // 2) + 1 or len(text) - half
            self.middle.add(text[:cut])
            text = text[cut:]
        self.chunks, self.length = [text], len(text)

    def text(self) -> str:
        self._shrink()
        return self.head + _gap(self.middle.length) + _redact_coloured(self.chunks[0])

    def whole(self) -> Output:
        shown = self.output()
        if not self.middle.length:
            return shown
        return {**shown, "text": self.head + self.middle.text() + _redact_coloured(self.chunks[0])}

    def output(self) -> Output:
        if self.rendered is None:
            self.rendered = {"output_type": "stream", "name": self.name, "text": self.text()}
        return self.rendered


@dataclass
class _Item:
    content: _Stream | Output
    size: int = 0
    """The bytes of a display. A stream bounds itself."""
    display_id: str = ""

    def output(self) -> Output:
        return self.content.output() if isinstance(self.content, _Stream) else self.content

    def whole(self) -> Output:
        return self.content.whole() if isinstance(self.content, _Stream) else self.content

    def whole_size(self) -> int:
        if isinstance(self.content, _Stream):
            return len(self.content.head) + self.content.middle.length + self.content.length
        return self.size


class Outputs:
    """Collects an attempt's outputs. Any thread may write to it."""

    def __init__(self) -> None:
        self.changed = False
        self._lock = threading.RLock()
        self._tables = NotedTables()
        self._reset()

    def _reset(self) -> None:
        self._head: list[_Item] = []
        self._left_out = 0
        self._aside: deque[_Item] = deque()
        """Those of the outputs left out that are kept for the model."""
        self._aside_size = 0
        self._tail: list[_Item] = []
        self._clear_on_next = False

    def write(self, name: str, text: str) -> None:
        if not text:
            return
        with self._lock:
            last = self._tail[-1].content if self._tail and not self._clear_on_next else None
            if not (isinstance(last, _Stream) and last.name == name):
                last = _Stream(name)
                self._add(_Item(last))
            last.write(text)
            self.changed = True

    def display(
        self,
        kind: str,
        data: dict[str, Any],
        metadata: dict[str, Any] | None,
        display_id: str = "",
        update: bool = False,
    ) -> None:
        text = to_json({"data": data, "metadata": metadata or {}})
        if len(text) > MAX_BYTES:
            text = to_json({"data": _too_large(data, len(text)), "metadata": {}})
        output: Output = {"output_type": kind, **redact_json(json.loads(text))}
        if kind == "execute_result":
            output["execution_count"] = None
        with self._lock:
            for item in self._shown_as(display_id):
                item.content, item.size = output, len(text)
            if not update:
                self._add(_Item(output, len(text), display_id))
            self._trim()
            self.changed = True

    def note_table(self, shown: str, full: str) -> None:
        """Have the model read `full`, already redacted, wherever the text `shown` appears."""
        with self._lock:
            self._tables.add(shown, full)

    def has_display(self, display_id: str) -> bool:
        with self._lock:
            return bool(self._shown_as(display_id))

    def error(self, name: str, value: str, traceback: list[str]) -> None:
        lines = [_both_ends(line) for line in traceback]
        self.append(
            {"output_type": "error", "ename": name, "evalue": _both_ends(value), "traceback": lines}
        )

    def append(self, output: Output) -> None:
        """Add a finished output as it is."""
        with self._lock:
            self._add(_Item(output))
            self.changed = True

    def clear(self, wait: bool = False) -> None:
        with self._lock:
            if wait:
                self._clear_on_next = True
            else:
                self._reset()
                self.changed = True

    def as_list(self) -> list[Output]:
        with self._lock:
            self.changed = False
            head = [item.output() for item in self._head]
            return head + _missing(self._left_out) + [item.output() for item in self._tail]

    def unabridged(self) -> list[Output]:
        """The outputs as a model should read them, with long streams and tables whole."""
        with self._lock:
            outputs = []
            room = 2 * WHOLE  # So that a flood of warnings leaves room for the results.
            for item in [*self._head, *self._aside, *self._tail]:
                outputs.append(item.whole() if room > 0 else item.output())
                room -= len(outputs[-1].get("text", ""))
            gap = len(self._head) + len(self._aside)
            outputs[gap:gap] = _missing(self._left_out - len(self._aside))
            return self._tables.in_full(outputs)

    def _shown_as(self, display_id: str) -> list[_Item]:
        items = self._head + self._tail if display_id else []
        return [item for item in items if item.display_id == display_id]

    def _add(self, item: _Item) -> None:
        if self._clear_on_next:
            self._reset()
        self._tail.append(item)
        if len(self._head) + len(self._tail) > MAX_OUTPUTS:
            self._leave_one_out()

    def _trim(self) -> None:
        while sum(item.size for item in self._head + self._tail) > MAX_BYTES:
            self._leave_one_out()

    def _leave_one_out(self) -> None:
        """Drop an output from the middle. The last one always stays."""
        if not self._left_out:
            middle = (len(self._tail) - 1) // 2
            self._head, self._tail = self._tail[:middle], self._tail[middle:]
        if len(self._tail) > max(1, len(self._head)):
            item, put_aside = self._tail.pop(0), self._aside.append
        else:
            item, put_aside = self._head.pop(), self._aside.appendleft
        self._left_out += 1
        self._aside_size += item.whole_size()
        if self._aside_size <= WHOLE and len(self._aside) < _MOST_ASIDE:
            put_aside(item)


def to_json(value: object) -> str:
    """As a kernel would send it: images in base64, and arrays as lists."""
    return json.dumps(value, default=_plain)


def _gap(characters: int) -> str:
    return f"[… {characters:,} characters left out …]\n" if characters else ""


def _missing(count: int) -> list[Output]:
    """The note that stands for outputs that are left out, if any are."""
    note = f"[… {counted(count, 'output')} left out …]\n"
    return [{"output_type": "stream", "name": "stderr", "text": note}] if count else []


def _too_large(data: dict[str, Any], size: int) -> dict[str, str]:
    """What stands in for a display that cannot be kept."""
    note = f"[… a display of {size / 1e6:,.0f} MB left out …]"
    return {"text/plain": f"{_both_ends(str(data.get('text/plain', '')))}\n{note}".lstrip()}


def _both_ends(text: str) -> str:
    stream = _Stream("")
    stream.write(text)
    return stream.text()


def _redact_coloured(text: str, before: int | None = None) -> str:
    """Redact text. Colour codes can split a credential, so text with one loses its colours."""
    plain = ANSI.sub("", text)
    if plain == text:
        return redact(text, before=before)
    if before is not None:
        before = len(ANSI.sub("", text[:before]))
    redacted = redact(plain, before=before)
    return text if redacted == plain else redacted


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    to_list = getattr(value, "tolist", None)
    return to_list() if to_list else str(value)
