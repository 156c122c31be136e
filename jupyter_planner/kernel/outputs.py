"""The outputs of one attempt, merged as a notebook merges them, redacted and bounded."""

from __future__ import annotations

import base64
import json
import re
import threading
from dataclasses import dataclass, field
from typing import Any

from ..data.credentials import redact, redact_json
from ..data.outputs import ANSI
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
    size: int = 0

    def write(self, text: str) -> None:
        self.chunks.append(text)
        self.size += len(text)
        if self.size > 10 * STREAM_CHARS:
            self._shrink()

    def _shrink(self) -> None:
        text = "".join(self.chunks)
        if "\r" in text:
            text = _OVERWRITTEN.sub("", text.replace("\r\n", "\n"))
        text = redact(text)
        half = STREAM_CHARS // 2
        if not self.head and len(text) > STREAM_CHARS:
            cut = text.rfind("\n", 0, half) + 1 or half
            self.head, text = text[:cut], text[cut:]
        if self.head and len(text) > half:
            cut = text.find("\n", -half, -1) + 1 or len(text) - half
            self.left_out += cut
            text = text[cut:]
        self.chunks, self.size = [text], len(text)

    def output(self) -> Output:
        self._shrink()
        gap = f"[… {self.left_out:,} characters left out …]\n" if self.left_out else ""
        return {
            "output_type": "stream",
            "name": self.name,
            "text": self.head + gap + self.chunks[0],
        }


class Outputs:
    """Any thread may write to it."""

    def __init__(self) -> None:
        self.changed = False
        self._lock = threading.RLock()
        self._reset()

    def _reset(self) -> None:
        self._items: list[_Stream | Output] = []
        self._displays: dict[str, list[int]] = {}
        self._bytes = 0
        self._dropped = 0
        self._clear_on_next = False

    def write(self, name: str, text: str) -> None:
        if not text:
            return
        with self._lock:
            last = self._items[-1] if self._items and not self._clear_on_next else None
            if not (isinstance(last, _Stream) and last.name == name):
                last = _Stream(name)
                self._add(last)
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
        text = json.dumps({"data": data, "metadata": metadata or {}}, default=_plain)
        output: Output = {"output_type": kind, **redact_json(json.loads(text))}
        if kind == "execute_result":
            output["execution_count"] = None
        with self._lock:
            for index in self._displays.get(display_id, []):
                self._items[index] = output
            if not update and self._add(output, len(text)) and display_id:
                self._displays.setdefault(display_id, []).append(len(self._items) - 1)
            self.changed = True

    def error(self, name: str, value: str, traceback: list[str]) -> None:
        # Colour codes can split a credential, so a line that holds one loses its colours.
        lines = [_redact_coloured(line)[:STREAM_CHARS] for line in traceback]
        value = redact(value)[:STREAM_CHARS]
        with self._lock:
            self._items.append(
                {"output_type": "error", "ename": name, "evalue": value, "traceback": lines}
            )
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
            outputs = [item.output() if isinstance(item, _Stream) else item for item in self._items]
            if self._dropped:
                text = "[… further output is left out: there was too much to keep …]\n"
                outputs.append({"output_type": "stream", "name": "stderr", "text": text})
            return outputs

    def _add(self, item: _Stream | Output, size: int = 0) -> bool:
        if self._clear_on_next:
            self._reset()
        if len(self._items) >= MAX_OUTPUTS or self._bytes + size > MAX_BYTES:
            self._dropped += 1
            return False
        self._bytes += size
        self._items.append(item)
        return True


def _redact_coloured(text: str) -> str:
    plain = ANSI.sub("", text)
    redacted = redact(plain)
    return text if redacted == plain else redacted


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    to_list = getattr(value, "tolist", None)
    return to_list() if to_list else str(value)
