"""The conversation in a form that every server accepts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .interface import Message

_UNANSWERED = "skipped: the run stopped before this call"
_IMAGES_FOLLOW = "The images in that result:"


def paired(messages: Sequence[Message]) -> Iterator[Message]:
    """Each call followed at once by its result, and no result without its call.

    A result's images come after the results, as the user's: Chat takes none from a tool.
    """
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
            yield replace(message, images=()) if message.images else message
            if message.images:
                held.append(Message("user", _IMAGES_FOLLOW, images=message.images))
        else:
            held.append(Message("user", message.text, images=message.images))
    yield from settle()


def without_images(messages: Sequence[Message]) -> tuple[Message, ...]:
    return tuple(replace(message, images=()) for message in messages)
