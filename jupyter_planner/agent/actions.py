"""JSON actions: the same tools and conversation, for a model that cannot call tools."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..models.calls import new_id, read_object
from ..models.interface import Message, Reply, Request, ToolCall, ToolSpec
from . import prompts

_FENCE = re.compile(r"^[ \t]*```([\w+-]*)[ \t]*\n(.*?)^[ \t]*```", re.DOTALL | re.MULTILINE)
_SELF_EVIDENT = {"ls", "glob", "grep", "read_output", "ask_user", "use_skill", "todo_write"}
_SELF_EVIDENT |= {"edit_file", "write_file"}


def encode(request: Request) -> Request:
    actions = "\n".join(map(_described, request.tools))
    names = [*(tool.name for tool in request.tools), "answer"]
    schema = {
        "type": "object",
        "properties": {
            "action": {"type": "string", "enum": names},
            "arguments": {"type": "object", "additionalProperties": True},
        },
        "required": ["action", "arguments"],
        "additionalProperties": False,
    }
    return replace(
        request,
        instructions=f"{request.instructions}\n{prompts.JSON_ACTIONS.format(actions=actions)}",
        messages=tuple(map(_as_text, request.messages)),
        tools=(),
        schema=schema,
        temperature=0,
    )


def decode(reply: Reply, tools: Sequence[ToolSpec]) -> Reply:
    if reply.cut:
        return reply
    action = json_in(reply.text)
    if isinstance(name := action.get("action"), str):
        given = action.get("arguments")
        arguments = given if isinstance(given, dict) else action
        if name == "answer":
            return replace(reply, text=str(arguments.get("text") or ""), echo={})
        return calling(reply, name, arguments)
    # A server may ignore the schema, and a model may then just write the code.
    code = code_in(reply.text)
    if code and any(tool.name == "run_code" for tool in tools):
        return calling(reply, "run_code", {"code": code})
    return reply


def calling(reply: Reply, name: str, arguments: dict[str, Any]) -> Reply:
    call = ToolCall(new_id(), name, arguments)
    return replace(reply, text="", calls=(call,), echo={})


def code_in(text: str) -> str:
    """The first fenced block of Python."""
    blocks = _FENCE.findall(text)
    return next((code for kind, code in blocks if kind.lower() in ("", "py", "python")), "")


def json_in(text: str) -> dict[str, Any]:
    """The object that a whole reply consists of, fenced or not. Empty if there is none."""
    text = re.sub(r"\A\s*```(?:json)?\s*(?=\{)|(?<=\})\s*```\s*\Z", "", text).strip()
    if not (text.startswith("{") and text.endswith("}")):
        return {}
    try:
        return read_object(text, known_whole=True)
    except ValueError:
        return {}


def _as_text(message: Message) -> Message:
    if message.role != "assistant":
        return Message("user", message.text, images=message.images)
    actions = [(c.name, c.arguments) for c in message.calls] or [("answer", {"text": message.text})]
    lines = (json.dumps({"action": n, "arguments": a}, ensure_ascii=False) for n, a in actions)
    return Message("assistant", "\n".join(lines))


def _described(tool: ToolSpec) -> str:
    signature = f"{tool.name}({_fields(tool.parameters)})"
    return signature if tool.name in _SELF_EVIDENT else f"{signature}: {tool.description}"


def _fields(schema: dict[str, Any]) -> str:
    required = schema.get("required", ())
    return ",".join(
        name + ("" if name in required else "?") + _shape(field)
        for name, field in schema.get("properties", {}).items()
    )


def _shape(field: dict[str, Any]) -> str:
    if "enum" in field:
        return "=" + "|".join(map(str, field["enum"]))
    if "properties" in field.get("items", {}):
        return f"=[{{{_fields(field['items'])}}}]"
    return "=[]" if "items" in field else ""
