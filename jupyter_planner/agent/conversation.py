"""The messages of one agent. It only grows at its end, until it has to start over."""

from __future__ import annotations

import json

from ..data.credentials import redact, redact_json
from ..data.outputs import clip
from ..data.privacy import Privacy
from ..models.interface import Message, Reply, ToolCall
from .parts import Parts, render

RESULT_BYTES = 4000


class Conversation:
    def __init__(self, privacy: Privacy) -> None:
        self.messages: list[Message] = []
        self.size = 0
        """Roughly, in bytes."""
        self._privacy = privacy

    def tell(self, *parts: Parts) -> None:
        self._add(Message("user", render((p for some in parts for p in some), self._privacy)))

    def hear(self, reply: Reply) -> Message:
        """Add the model's reply, without any credential that it holds."""
        calls = tuple(
            ToolCall(call.id, call.name, redact_json(call.arguments), call.error)
            for call in reply.calls
        )
        text = redact(reply.text)
        # What the server wants echoed may repeat the same words.
        echo = reply.echo if (text, calls) == (reply.text, reply.calls) else {}
        message = Message("assistant", text, calls, echo=echo)
        if text or calls:
            self._add(message)
        return message

    def answer(self, call: ToolCall, parts: Parts, status: str, budget: int) -> str:
        room = min(budget, RESULT_BYTES) - len(status.encode()) - 1
        text = f"{clip(render(parts, self._privacy), room)}\n{redact(status)}".strip()
        self._add(Message("tool", text, call_id=call.id))
        return text

    def start_over(self, opening: Parts, keep_bytes: int = 0) -> None:
        """Open anew, and keep the last reply with its results if they fit in `keep_bytes`."""
        replies = [n for n, message in enumerate(self.messages) if message.role == "assistant"]
        tail = self.messages[replies[-1] :] if replies else []
        self.messages, self.size = [], 0
        self.tell(opening)
        if sum(map(_size, tail)) <= keep_bytes:
            for message in tail:
                self._add(message)

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self.size += _size(message)


def _size(message: Message) -> int:
    calls = sum(len(json.dumps(call.arguments)) + 60 for call in message.calls)
    return len(message.text.encode()) + calls + 30
