"""Tools, and the running of one call."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import PlannerError
from ..models.interface import ToolCall, ToolSpec
from ..plan.events import EventKind
from .host import Host
from .parts import Parts
from .schemas import Arguments, spec, terse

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
    only_read: bool = False
    """The call changed nothing, whether it worked or not."""
    is_repeat: bool = False
    """The model has made this read before, and has its result."""

    @property
    def ends_the_turn(self) -> bool:
        """Whether to skip the reply's remaining calls, which may rely on this one's success."""
        return self.waited or not (self.ok or self.only_read)


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[BaseModel]
    run: Callable[[Any], ToolResult]
    refusal: str = ""
    """Why the tool cannot be called now. It is still offered, to keep the prefix cache valid."""
    only_reads: bool = False

    @property
    def spec(self) -> ToolSpec:
        return spec(self.arguments, self.name)

    @property
    def short_spec(self) -> ToolSpec:
        """A shorter spec, to keep requests small. A user's function is described in full."""
        if not issubclass(self.arguments, Arguments):
            return self.spec
        return replace(self.spec, parameters=terse(self.spec.parameters))


def tool(arguments: type[A], run: Callable[[A], ToolResult], refusal: str = "") -> Tool:
    return Tool(arguments.tool, arguments, run, refusal)


def reader(arguments: type[A], run: Callable[[A], ToolResult]) -> Tool:
    """A tool that leaves everything as it was."""
    return Tool(arguments.tool, arguments, run, only_reads=True)


def signature(call: ToolCall) -> str:
    """A key that is equal for two calls of the same tool with the same arguments."""
    return call.name + json.dumps(call.arguments, sort_keys=True, default=str)


def run_call(host: Host, call: ToolCall, tools: Sequence[Tool]) -> ToolResult:
    """Run one call. If it is refused or its arguments are bad, the result is an error."""
    chosen = next((t for t in tools if t.name == call.name), None)
    try:
        if chosen is None:
            names = ", ".join(t.name for t in tools if not t.refusal)
            raise PlannerError(f"There is no tool {call.name[:40]}. You have: {names}.")
        if chosen.refusal or call.error:
            raise PlannerError(chosen.refusal or call.error)
        result = chosen.run(_arguments(chosen, call))
    except PlannerError as refusal:
        host.record(EventKind.REFUSAL, f"Refused {call.name}: {refusal}")
        result = ToolResult([f"Error: {refusal}"], ok=False)
    return replace(result, only_read=bool(chosen and chosen.only_reads))


def _arguments(chosen: Tool, call: ToolCall) -> BaseModel:
    try:
        return chosen.arguments.model_validate(call.arguments)
    except ValidationError as invalid:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors()[:3])
        raise PlannerError(f"Bad arguments. {'; '.join(faults)}.") from None
