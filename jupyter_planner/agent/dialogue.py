"""An agent's exchange with the model: a request that fits its window, then the reply's calls."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..data.budget import Budget
from ..data.credentials import redact
from ..models.interface import (
    SHORT_TOKEN,
    ContextOverflow,
    Message,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
)
from ..plan import lifecycle
from ..plan.events import EventKind
from ..plan.model import PlanStatus
from . import actions, prompts
from .conversation import Conversation
from .host import Host
from .pages import Pages
from .parts import Parts, message, render
from .toolbox import Tool, ToolResult, run_call

MAX_OVERFLOWS = 4


class Dialogue:
    def __init__(self, host: Host, pages: Pages, opening: Callable[[int], Parts]) -> None:
        """`opening(size)` builds the briefing that starts the conversation, in that many bytes."""
        self.conversation = Conversation()
        self._host, self._pages, self._opening = host, pages, opening
        self._fixed = 0
        self._share = 1.0
        self._overflows = 0

    @property
    def room(self) -> int:
        """The bytes that the messages may take."""
        tokens = self._host.model.window - self._reply_tokens
        return max(int((tokens * SHORT_TOKEN - self._fixed) * self._share), 1200)

    @property
    def budget(self) -> Budget:
        """The window's budget, or less where the instructions and the tools leave little room."""
        return Budget.for_window(self._host.model.window).within(self.room // 3)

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
        """Ask the model. Return None if the request did not fit: the next will be smaller."""
        host, conversation = self._host, self.conversation
        system = render(instructions, host.options.privacy)
        self._fixed = len(system) + sum(len(json.dumps(vars(tool))) for tool in tools)
        if not conversation.messages:
            conversation.start_over(self._message(self._opening(self.room // 2)))
        if news:
            conversation.add(self._message(self._pages.fit(news, self.budget.result)))
        if conversation.size > self.room or conversation.image_count > 2 * self.budget.images:
            self._compact()
        # Servers that share the window between prompt and reply need to know the reply's part.
        is_tight = host.model.knows_window and host.model.window <= 32_000
        cap = self._reply_tokens if is_tight else None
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

    def take(
        self, reply: Reply, tools: Callable[[], Sequence[Tool]], status: Callable[[], str] = str
    ) -> tuple[str, list[tuple[ToolCall, ToolResult]]]:
        """Run a reply's calls in order. Each is answered, whatever happens, ending with `status`.

        Returns the reply's text, and the calls that were tried.
        """
        host = self._host
        said, under_way = self.conversation.hear(reply), None
        done: list[tuple[ToolCall, ToolResult]] = []
        try:
            for call in said.calls:
                host.check_stop()
                result = run_call(host, under_way := call, tools())
                told = self._message(self._pages.fit(result.parts, self.budget.page))
                if result.only_read and self.conversation.has_answered(call, told):
                    host.record(EventKind.REFUSAL, f"Refused {call.name}: nothing has changed")
                    result = replace(result, ok=False, is_repeat=True)
                    told = self._message([prompts.REPEATED])
                text = self._answer(call, told, status())
                done.append((call, result))
                host.record(EventKind.TOOL, call.name, arguments=call.arguments, result=text)
                if result.ends_the_turn or self._is_another_ones_turn():
                    break
        finally:
            for call in said.calls[len(done) :]:
                why = prompts.STOPPED_CALL if call is under_way else prompts.SKIPPED_CALL
                self._answer(call, self._message([why]), status())
        return said.text.strip(), done

    def _message(self, parts: Parts) -> Message:
        host = self._host
        return message(parts, host.options.privacy, self.budget if host.model.sees else None)

    def _answer(self, call: ToolCall, told: Message, status: str) -> str:
        text = f"{told.text}\n{redact(status)}".strip()
        self.conversation.add(Message("tool", text, call_id=call.id, images=told.images))
        return text

    def _is_another_ones_turn(self) -> bool:
        """Whether the model must wait: stored code runs next, or a failed step halts the plan."""
        step, cell = lifecycle.due(self._host.plan)
        is_running = self._host.plan.status == PlanStatus.RUNNING
        return is_running and bool(step and (cell or step.written or step.halts))

    def _compact(self) -> None:
        """Drop the images that the model has seen. If that is not enough, start from the plan."""
        conversation, before = self.conversation, self.conversation.size
        conversation.drop_images(before=conversation.last_reply)
        if conversation.size > self.room:
            opening = self._message(self._opening(self.room // 2))
            conversation.start_over(replace(opening, images=()), keep_bytes=self.room // 2)
        if conversation.size != before:
            summary = f"Compacted the conversation from {before:,} to {conversation.size:,} bytes"
            self._host.record(EventKind.COMPACTION, summary)
