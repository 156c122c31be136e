"""Sending a conversation to the model, in the form that it takes and the room that it has."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence

from ..models.interface import SHORT_TOKEN, ContextOverflow, Reply, Request, ToolSpec
from ..plan.events import EventKind
from . import actions
from .conversation import Conversation
from .host import Host
from .parts import Parts, render

MAX_OVERFLOWS = 4


class Dialogue:
    def __init__(self, host: Host, opening: Callable[[int], Parts]) -> None:
        """`opening` tells where the work stands, in about that many bytes."""
        self.conversation = Conversation(host.options.privacy)
        self._host = host
        self._opening = opening
        self._fixed = 0
        self._share = 1.0
        self._overflows = 0

    @property
    def room(self) -> int:
        """The bytes that the messages may take."""
        tokens = self._host.model.window - self._reply_tokens
        return max(int((tokens * SHORT_TOKEN - self._fixed) * self._share), 1200)

    @property
    def result_bytes(self) -> int:
        return max(self.room // 3, 600)

    @property
    def _reply_tokens(self) -> int:
        return min(self._host.model.window // 4, 8000)

    def ask(
        self,
        instructions: Parts,
        tools: Sequence[ToolSpec],
        activity: str,
        news: Parts = (),
        streams: bool = True,
    ) -> Reply | None:
        """None if the request did not fit: the next one will be smaller."""
        host, conversation = self._host, self.conversation
        system = render(instructions, host.options.privacy)
        self._fixed = len(system) + sum(len(json.dumps(vars(tool))) for tool in tools)
        if not conversation.messages:
            conversation.start_over(self._opening(self.room // 2))
        if news:
            conversation.tell(news)
        if conversation.size > self.room:
            self._compact()
        # Servers that share the window between prompt and reply need to know the reply's part.
        cap = self._reply_tokens if host.model.window <= 32_000 else None
        request = Request(
            system, tuple(conversation.messages), tuple(tools), None, cap, cache_key=host.plan.id
        )
        try:
            if host.model.calls_tools:
                reply = host.complete(request, activity, streams)
            else:
                reply = host.complete(actions.encode(request), activity, streams)
                reply = actions.decode(reply, tools)
        except ContextOverflow:
            self._overflows += 1
            if self._overflows >= MAX_OVERFLOWS:
                self._overflows = 0
                raise
            self._share *= min(1, conversation.size / self.room) * 0.7
            self._compact()
            return None
        self._overflows = 0
        return reply

    def _compact(self) -> None:
        before = self.conversation.size
        self.conversation.start_over(self._opening(self.room // 2), keep_bytes=self.room // 2)
        summary = f"Compacted the conversation from {before:,} to {self.conversation.size:,} bytes"
        self._host.record(EventKind.COMPACTION, summary)
