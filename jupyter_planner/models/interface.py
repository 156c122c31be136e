"""What the agent knows of a model. This module imports no SDK."""

from __future__ import annotations

import json
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from ..errors import PlannerError
from ..plan.events import Usage

TYPICAL_TOKEN = 4.0
"""Characters in a token, for estimating a count until a server's own counts correct it."""
SHORT_TOKEN = 3
"""Bytes in a token, for making text fit: numbers and code take more tokens than prose."""
IMAGE_TOKENS = 1000
"""About what a scaled-down figure takes."""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON schema with an object at its root. It is sent as it is, not in strict form."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    error: str = ""
    """Why the arguments could not be read. Such a call is answered with this, never run."""

    @cached_property
    def arguments_json(self) -> str:
        """The arguments as JSON that is always valid.

        llama.cpp and Ollama fail every request whose history holds invalid arguments:
        https://github.com/ggml-org/llama.cpp/issues/25510
        """
        return json.dumps(self.arguments, ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    """For a tool's result, the call that it answers."""
    echo: dict[str, Any] = field(default_factory=dict)
    """What the server wants back with an assistant message: reasoning, signatures, items."""
    images: tuple[str, ...] = ()
    """As `data:` URLs."""


@dataclass(frozen=True)
class Request:
    instructions: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    schema: dict[str, Any] | None = None
    """Constrain the reply's text to this JSON schema."""
    max_tokens: int | None = None
    temperature: float | None = None
    stop: tuple[str, ...] = ()
    cache_key: str = ""


@dataclass(frozen=True)
class Reply:
    text: str
    """Without thinking blocks or calls that leaked into it."""
    calls: tuple[ToolCall, ...] = ()
    echo: dict[str, Any] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    cut: bool = False
    """The token limit ended it. It then has no calls, and its echo holds none."""


@dataclass
class Conduct:
    """How a model has behaved. It is kept for as long as the process lives."""

    is_proven: bool = False
    """Whether the model has made a real tool call, or is of a family that is known to."""
    needs_leading: bool = False


class Observer(Protocol):
    """Receives a request's progress, and asks the user on its behalf. Thread-safe."""

    @property
    def stopping(self) -> threading.Event:
        """Once it is set, the model raises `Stopped` at once."""

    def sent(self, url: str, body: dict[str, Any]) -> None:
        """A request is leaving, with exactly this body. Each retry is reported too."""

    def streamed(self, text: str) -> None:
        """All that the reply has said so far, fit to show. It replaces the text before it."""

    def retrying(self, reason: str, seconds: float) -> None: ...

    def progress(self, activity: str, fraction: float | None = None) -> None:
        """Something slow is going on, such as a download."""

    def notice(self, text: str) -> None:
        """Show the user a notice, once."""

    def confirm(self, question: str) -> bool:
        """Ask the person, and block until they answer. It may raise `Stopped`."""


class Model(Protocol):
    """A language model. Creating one is instant and imports nothing slow. Threads may share it."""

    @property
    def name(self) -> str: ...

    @property
    def host(self) -> str:
        """Where requests go, as the user would name it."""

    @property
    def remote(self) -> bool:
        """Whether requests leave this machine."""

    @property
    def calls_tools(self) -> bool:
        """False where the agent has to use JSON actions."""

    @property
    def window(self) -> int:
        """The context window in tokens, as far as it is known now."""

    @property
    def knows_window(self) -> bool:
        """False while `window` is only a guess."""

    @property
    def sees(self) -> bool:
        """Whether the model may be sent images. True until something shows that it cannot."""

    @property
    def conduct(self) -> Conduct: ...

    def prepare(self, observer: Observer) -> None:
        """Do the slow set-up (imports, download, loading) unless it is done."""

    def complete(self, request: Request, observer: Observer) -> Reply:
        """Raises `Stopped`, `ToolsUnsupported`, `ContextOverflow` or another `ModelError`."""


class ModelError(PlannerError):
    """The model cannot go on. The message names the cause, the host and the fix."""

    def __init__(self, message: str, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.usage = usage or Usage()
        """What the replies that had to be thrown away cost."""


class RenderAgain(ModelError):
    """Something new is known about the model, so the request has to be built again."""


class ToolsUnsupported(RenderAgain):
    """The model turned out to have no tool calling. `calls_tools` is now false."""


class ContextOverflow(RenderAgain):
    """The request did not fit, or was silently truncated. `window` may have shrunk."""
