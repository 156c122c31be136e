"""Tools, and the running of a reply's calls."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import PlannerError
from ..models.interface import ToolCall, ToolSpec
from ..plan import lifecycle
from ..plan.events import EventKind
from ..plan.model import PlanStatus
from .conversation import Conversation
from .host import Host
from .parts import Parts
from .schemas import Arguments, spec

A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class ToolResult:
    """What a call tells the model."""

    parts: Parts
    ok: bool = True
    waited: bool = False
    """The user had a say, or has one next, so the reply's other calls are out of date."""
    error: str = ""
    """For code that failed, the kind of error."""


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[BaseModel]
    run: Callable[[Any], ToolResult]
    refusal: str = ""
    """Why it cannot be called now. Such a tool is not offered."""
    hidden: bool = False
    """It is accepted, but not offered."""

    @property
    def spec(self) -> ToolSpec:
        return spec(self.arguments, self.name)


def tool(
    arguments: type[A], run: Callable[[A], ToolResult], refusal: str = "", hidden: bool = False
) -> Tool:
    return Tool(arguments.tool, arguments, run, refusal, hidden)


def offered(tools: Sequence[Tool]) -> tuple[ToolSpec, ...]:
    return tuple(t.spec for t in tools if not t.refusal and not t.hidden)


def signature(call: ToolCall) -> str:
    """What two calls share if they are the same call."""
    return call.name + json.dumps(call.arguments, sort_keys=True, default=str)


def run_calls(
    host: Host,
    calls: Sequence[ToolCall],
    tools: Callable[[], Sequence[Tool]],
    conversation: Conversation,
    status: Callable[[], str],
    budget: int,
) -> list[tuple[ToolCall, ToolResult]]:
    """Run them in order. Each gets its reply, whatever happens. Returns those that were tried."""
    done: list[tuple[ToolCall, ToolResult]] = []
    under_way = None
    try:
        for call in calls:
            host.check_stop()
            under_way = call
            outcome = _run(host, call, tools())
            text = conversation.answer(call, outcome.parts, status(), budget)
            done.append((call, outcome))
            host.record(EventKind.TOOL, call.name, arguments=call.arguments, result=text)
            if outcome.waited or not outcome.ok:
                break
            if host.plan.status == PlanStatus.RUNNING and not lifecycle.is_up_to_the_model(
                host.plan
            ):
                break
    finally:
        for call in calls[len(done) :]:
            why = "The run stopped before this call ended." if call is under_way else "skipped"
            conversation.answer(call, [why], status(), budget)
    return done


def _run(host: Host, call: ToolCall, tools: Sequence[Tool]) -> ToolResult:
    chosen = next((t for t in tools if t.name == call.name), None)
    try:
        if chosen is None:
            names = ", ".join(t.name for t in offered(tools))
            raise PlannerError(f"There is no tool {call.name[:40]}. You have: {names}.")
        if chosen.refusal or call.error:
            raise PlannerError(chosen.refusal or call.error)
        try:
            arguments = chosen.arguments.model_validate(call.arguments)
        except ValidationError as invalid:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors()[:3])
            raise PlannerError(f"Bad arguments. {'; '.join(faults)}.") from None
        return chosen.run(arguments)
    except PlannerError as refusal:
        host.record(EventKind.REFUSAL, f"Refused {call.name}: {refusal}")
        return ToolResult([f"Error: {refusal}"], ok=False)
