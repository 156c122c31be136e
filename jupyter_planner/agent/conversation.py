"""The messages of one agent. The list is only appended to, until it has to be compacted."""

from __future__ import annotations

from dataclasses import replace

from ..data.credentials import redact, redact_json
from ..data.values import size
from ..models.interface import IMAGE_TOKENS, SHORT_TOKEN, Message, Reply, ToolCall


class Conversation:
    def __init__(self) -> None:
        self.messages: list[Message] = []

    @property
    def size(self) -> int:
        """The approximate size of the messages, in bytes."""
        return sum(map(_size, self.messages))

    @property
    def image_count(self) -> int:
        return sum(len(message.images) for message in self.messages)

    def add(self, message: Message) -> None:
        self.messages.append(message)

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
            self.add(message)
        return message

    def has_answered(self, call: ToolCall, result: Message) -> bool:
        """Whether an earlier call just like this one had this result, whatever its status line."""
        same = {
            earlier.id
            for message in self.messages
            for earlier in message.calls
            if (earlier.name, earlier.arguments) == (call.name, call.arguments)
        }
        return any(
            old.text.startswith(f"{result.text}\n") or old.text == result.text
            for old in self.messages
            if old.call_id in same and old.images == result.images
        )

    def drop_images(self, before: int) -> None:
        """Take the images out of the messages before this index."""
        for index, message in enumerate(self.messages[:before]):
            if message.images:
                text = f"(Its images are no longer attached.)\n{message.text}"
                self.messages[index] = replace(message, text=text, images=())

    @property
    def last_reply(self) -> int:
        """The index of the model's last reply, or the length if it has made none."""
        replies = [n for n, message in enumerate(self.messages) if message.role == "assistant"]
        return replies[-1] if replies else len(self.messages)

    def start_over(self, opening: Message, keep_bytes: int = 0) -> None:
        """Restart from `opening`. The last reply and its results stay, if within `keep_bytes`."""
        if sum(map(_size, self.messages[self.last_reply :])) > keep_bytes:
            self.drop_images(len(self.messages))
        tail = self.messages[self.last_reply :]
        self.messages = [opening, *tail] if sum(map(_size, tail)) <= keep_bytes else [opening]


def _size(message: Message) -> int:
    calls = sum(size(call.arguments_json) + 60 for call in message.calls)
    images = len(message.images) * IMAGE_TOKENS * SHORT_TOKEN
    return size(message.text) + calls + images + 30
