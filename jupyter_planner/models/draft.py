"""A reply while it streams in: what the two APIs have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

from ..plan.events import Usage
from .calls import before_any_call, new_id, read_call, recover_leaked, without_thinking
from .faults import Fault, FaultKind
from .finish import Finish, read_finish
from .interface import Reply, Request, ToolCall


@dataclass
class Tokens:
    read: int = 0
    cached: int = 0
    cache_written: int = 0
    written: int = 0
    cost: float | None = None
    """The cost, if the server states it."""

    def usage(self, cost: float | None) -> Usage:
        return Usage(1, self.read, self.cached, self.written, cost)


@dataclass
class CallDraft:
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: dict[str, Any] = field(default_factory=dict)


class Draft(ABC):
    def __init__(self, request: Request, speaker: str) -> None:
        self.request = request
        self.speaker = speaker
        """Marks the echo as this model's, so that no other is sent it."""
        self.text = ""
        self.refusal = ""
        self.calls: list[CallDraft] = []
        self.finish = ""
        self.tokens: Tokens | None = None
        self.fingerprint = ""
        self.reasoned = False
        """The server has sent or counted thinking apart from the text."""
        self.only_comments = False
        """The reply says what the model is about to do, and holds neither a call nor an answer."""

    @property
    def has_thought(self) -> bool:
        """Whether the model spent tokens on thinking. Some servers show nothing of it."""
        is_empty = not (self.text or self.calls)
        return self.reasoned or is_empty or without_thinking(self.text) != self.text

    @abstractmethod
    def feed(self, event: dict[str, Any]) -> None: ...

    @abstractmethod
    def echo(self, text: str, calls: tuple[ToolCall, ...]) -> dict[str, Any]:
        """The data that the server wants sent back with this reply in later requests.

        `calls` begins with `self.calls`, as parsed.
        """

    def shown(self) -> str:
        text = self.refusal or self._said()[0]
        return before_any_call(text) if self.request.tools else text

    def reply(self) -> Reply:
        """The finished reply, without its usage. Raises `Fault` if it cannot be used."""
        finish = read_finish(self.finish)
        detail = self.finish.partition(":")[2].strip()
        if self.refusal or finish is Finish.REFUSED:
            raise Fault(FaultKind.REFUSED, self.refusal or self.text)
        if finish is Finish.FILTERED:
            raise Fault(FaultKind.FILTERED, detail)
        if finish is Finish.MALFORMED_CALL:
            raise Fault(FaultKind.MALFORMED_CALL, detail)
        if finish is Finish.BROKEN:
            raise Fault(FaultKind.BROKEN, self.finish)
        text, stopped = self._said()
        if finish is Finish.CUT and not stopped:
            return Reply(self.shown(), cut=True)
        # Some servers send no ids, and some the same ones in every reply.
        used = {call.id for message in self.request.messages for call in message.calls}
        calls = []
        for draft in self.calls:
            call = read_call(draft.id, draft.name or "unnamed", draft.arguments)
            calls.append(call if call.id and call.id not in used else replace(call, id=new_id()))
            used.add(call.id)
        if self.request.tools and not calls:
            text, calls = recover_leaked(text, self.request.tools)
        echo = self.echo(text, tuple(calls))
        return Reply(text, tuple(calls), {"by": self.speaker, **echo} if echo else {})

    def _said(self) -> tuple[str, bool]:
        """The text, and whether a stop sequence ended it. Not every server honours those."""
        text = without_thinking(self.text)
        ends = [text.index(stop) for stop in self.request.stop if stop and stop in text]
        return text[: min(ends, default=len(text))], bool(ends)
