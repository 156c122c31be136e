"""The tools `ask_user` and `save_plan`, for use in an OpenAI loop of your own."""

from __future__ import annotations

import asyncio
import inspect
import json
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .agent.schemas import Arguments, AskUser, Text, spec
from .data.credentials import redact
from .plan.model import NO_ANSWER, Option, Question, new_id
from .settings import DEFAULT_PLANS_DIR
from .store.files import slug
from .store.replacing import write_atomically


class SavePlan(Arguments):
    """Save the finished plan. content is the whole plan, as Markdown."""

    tool = "save_plan"
    title: Text
    content: Text


class PlanToolset:
    """The two planning tools: their definitions for a request, and the code that runs them."""

    def __init__(self, plans_dir: Path, ask_user: Callable[..., Any] | None) -> None:
        self.plans_dir = plans_dir
        self._ask_user = ask_user

    @property
    def responses_tools(self) -> list[dict[str, Any]]:
        """The tool definitions for `client.responses.create(tools=...)`."""
        return [{"type": "function", **tool["function"], "strict": False} for tool in self.tools]

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The tool definitions for `client.chat.completions.create(tools=...)`."""
        specs = spec(AskUser, AskUser.tool), spec(SavePlan, SavePlan.tool)
        return [{"type": "function", "function": dict(vars(tool))} for tool in specs]

    def call(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """Run one of the model's tool calls, and return the text to send back to the model.

        `arguments` is a JSON string or a mapping. An unknown tool, bad arguments or a failed save
        does not raise: the returned text starts with "Error:".
        """
        reply = self._call(name, arguments)
        if not inspect.isawaitable(reply):
            return str(reply)
        with ThreadPoolExecutor(1) as pool:  # This thread may be in an event loop already.
            return pool.submit(asyncio.run, _settled(reply)).result()

    async def acall(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """The async form of `call`. An async `ask_user` runs on the caller's event loop."""
        return await _settled(self._call(name, arguments))

    def ask_user(self, question: str, options: list[dict[str, Any]]) -> str:
        """Ask a question as the model's `ask_user` call would, and return the answer."""
        return self.call("ask_user", {"question": question, "options": options})

    def save_plan(self, title: str, content: str) -> Path:
        """Save Markdown as `<slug>-<6 hex>.md` in the plans folder, and return the file's path.

        Credentials in the text are redacted. Raises `OSError` if the file cannot be written.
        """
        self.plans_dir.mkdir(parents=True, exist_ok=True)
        path = self.plans_dir / f"{slug(redact(title))}-{new_id()}.md"
        write_atomically(path, redact(content))
        return path

    def _call(self, name: str, arguments: str | Mapping[str, Any]) -> object:
        try:
            given = json.loads(arguments) if isinstance(arguments, str) else dict(arguments)
            if name == SavePlan.tool:
                plan = SavePlan.model_validate(given)
                return f"Plan saved to {self.save_plan(plan.title, plan.content)}"
            if name != AskUser.tool:
                return f"Error: there is no tool {name}."
            asked = AskUser.model_validate(given)
        except (ValueError, OSError) as error:  # pydantic's errors are ValueErrors.
            return f"Error: {error}"
        options = [option.model_dump() for option in asked.options]
        if self._ask_user:
            return self._ask_user(asked.question, options)
        default = Question(asked.question, tuple(Option(**option) for option in options)).default
        return default.label if default else NO_ANSWER


async def _settled(reply: object) -> str:
    return str(await reply if inspect.isawaitable(reply) else reply)


def create_plan_toolset(
    plans_dir: str | os.PathLike[str] = DEFAULT_PLANS_DIR,
    ask_user: Callable[[str, list[dict[str, Any]]], Any] | None = None,
) -> PlanToolset:
    """Return the tools `ask_user` and `save_plan`, for an OpenAI loop of your own.

    Plans are saved in `plans_dir`. `ask_user(question, options)` answers the model's questions, and
    may be async. Without it, a question takes its recommended option, or else its first.
    """
    return PlanToolset(Path(plans_dir), ask_user)
