"""The conversation in a form that every server accepts."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from .interface import Message, ToolCall

_UNANSWERED = "skipped: the run stopped before this call"


def paired(messages: Sequence[Message]) -> Iterator[Message]:
    """Each call followed at once by its result, and no result without its call."""
    waiting: list[str] = []
    held: list[Message] = []

    def settle() -> Iterator[Message]:
        yield from (Message("tool", _UNANSWERED, call_id=call_id) for call_id in waiting)
        yield from held
        held.clear()

    for message in messages:
        if message.role == "assistant":
            yield from settle()
            waiting = [call.id for call in message.calls]
            yield message
        elif message.role == "tool" and message.call_id in waiting:
            waiting.remove(message.call_id)
            yield message
        else:
            held.append(message if message.role == "user" else Message("user", message.text))
    yield from settle()


def arguments(call: ToolCall) -> str:
    """Always valid JSON: llama.cpp and Ollama fail every request whose history holds any other."""
    return json.dumps(call.arguments, ensure_ascii=False, separators=(",", ":"))
