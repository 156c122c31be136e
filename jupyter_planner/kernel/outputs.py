"""The outputs of one attempt, merged as a notebook merges them, redacted and bounded.

Where there is too much, the start and the end are kept, and a note says how much is missing.
"""

from __future__ import annotations

import base64
import json
import re
import threading
from dataclasses import dataclass, field
from typing import Any

from ..data.credentials import redact, redact_json
from ..data.outputs import ANSI
from ..data.values import counted
from ..plan.model import Output

STREAM_CHARS = 20_000
MAX_OUTPUTS = 200
MAX_BYTES = 20_000_000

_OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\r\n])", re.MULTILINE)


@dataclass
class _Stream:
    name: str
    head: str = ""
    left_out: int = 0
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
            self.left_out += cut
            text = text[cut:]
        self.chunks, self.length = [text], len(text)

    def text(self) -> str:
        self._shrink()
        gap = f"[… {self.left_out:,} characters left out …]\n" if self.left_out else ""
        return self.head + gap + _redact_coloured(self.chunks[0])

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


class Outputs:
    """Any thread may write to it."""

    def __init__(self) -> None:
        self.changed = False
        self._lock = threading.RLock()
        self._reset()

    def _reset(self) -> None:
        self._head: list[_Item] = []
        self._left_out = 0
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
            outputs = [item.output() for item in self._head]
            if self._left_out:
                note = f"[… {counted(self._left_out, 'output')} left out …]\n"
                outputs.append({"output_type": "stream", "name": "stderr", "text": note})
            return outputs + [item.output() for item in self._tail]

    def unabridged(self) -> list[Output]:
        """The outputs as a model should read them."""
        return self.as_list()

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
            del self._tail[0]
        else:
            del self._head[-1]
        self._left_out += 1


def to_json(value: object) -> str:
    """As a kernel would send it: images in base64, and arrays as lists."""
    return json.dumps(value, default=_plain)


def _too_large(data: dict[str, Any], size: int) -> dict[str, str]:
    """What stands in for a display that cannot be kept."""
    note = f"[… a display of {size / 1e6:,.0f} MB left out …]"
    return {"text/plain": f"{_both_ends(str(data.get('text/plain', '')))}\n{note}".lstrip()}


def _both_ends(text: str) -> str:
    stream = _Stream("")
    stream.write(text)
    return stream.text()


def _redact_coloured(text: str, before: int | None = None) -> str:
    """Colour codes can split a credential, so text that holds one loses its colours."""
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
