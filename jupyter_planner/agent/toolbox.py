"""Tools, and the running of one call."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import PlannerError
from ..models.interface import ToolCall, ToolSpec
from ..plan.events import EventKind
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


def run_call(host: Host, call: ToolCall, tools: Sequence[Tool]) -> ToolResult:
    """A call that is refused, or whose arguments are bad, gives an error for the model."""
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
