"""Reading calls and thinking out of what a model wrote."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Sequence
from typing import Any

from .interface import ToolCall, ToolSpec

_THINKING = re.compile(r"\A\s*<(think|thinking|thought)>.*?(</\1>\s*|\Z)", re.DOTALL)
# Some templates open the block themselves, so that only its end is in the reply.
# A reply that speaks of the tag quotes it, or has the opening one too.
_THINKING_END = re.compile(r"""\A(?:(?!<think>).)*?(?<![`'"])</think>\s*""", re.DOTALL)
# A local server may leave a call in the text: https://github.com/ollama/ollama/issues/16686
_LEAK_START = re.compile(r"<tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>")
_LEAK = re.compile(
    r"(?P<quoted>^```.*?^```)"
    r"|(?:<tool_call>\s*)?<function=(?P<name>[\w.-]+)>(?P<inner>.*?)</function>(?:\s*</tool_call>)?"
    r"|<tool_call>(?P<json>.*?)(?:</tool_call>|\Z)"
    r"|(?:\[TOOL_CALLS\]|<\|python_tag\|>|\A(?=\s*[\[{]))(?P<bare>\s*[\[{].*[\]}]\s*\Z)",
    re.DOTALL | re.MULTILINE,
)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)
_DECODER = json.JSONDecoder(strict=False, parse_constant=str)


def new_id() -> str:
    """Nine letters and digits, the only form that Mistral accepts.

    See https://github.com/nearai/ironclaw/issues/1241
    """
    return f"c{secrets.token_hex(4)}"


def without_thinking(text: str) -> str:
    text, found = _THINKING.subn("", text)
    return text if found or "</think>" not in text else _THINKING_END.sub("", text)


def before_any_call(text: str) -> str:
    return _LEAK_START.split(text, maxsplit=1)[0]


def read_call(call_id: str, name: str, text: str) -> ToolCall:
    try:
        return ToolCall(call_id, name, read_object(text))
    except ValueError as problem:
        return ToolCall(call_id, name, {}, f"The arguments {problem}. Send the call again.")


def read_object(text: str, *, known_whole: bool = False) -> dict[str, Any]:
    """Parse a JSON object, repairing sloppy syntax. Raises `ValueError` if there is none.

    Text that looks cut off is not repaired, unless the caller knows that it is whole.
    """
    text = text.strip() or "{}"
    try:
        value = _DECODER.decode(text)
        if isinstance(value, str):  # Encoded twice.
            value = _DECODER.decode(value)
    except (ValueError, RecursionError):
        # Repair would make cut-off code look whole, and keep only the last of two objects.
        if not (known_whole or _is_one_whole_object(text)):
            raise ValueError("are not one complete JSON object") from None
        import json_repair

        value = json_repair.loads(text) or ""
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise ValueError("are not a JSON object")
    return value


def _is_one_whole_object(text: str) -> bool:
    bare = _STRING.sub("", text)
    if not bare.startswith("{") or '"' in bare or "'" in bare:
        return False
    depth = 0
    for place, character in enumerate(bare, start=1):
        depth += (character in "{[") - (character in "}]")
        if depth == 0:
            return place == len(bare)
    return False


def recover_leaked(text: str, tools: Sequence[ToolSpec]) -> tuple[str, list[ToolCall]]:
    """The complete calls to known tools that the server left in the text, and the rest of it."""
    known = {tool.name: tool for tool in tools}
    calls: list[ToolCall] = []

    def recover(leak: re.Match[str]) -> str:
        try:
            if leak["name"]:
                found = [(leak["name"], _parameters(leak["inner"], known[leak["name"]]))]
            else:
                found = _json_calls(leak["json"] or leak["bare"] or "")
        except (ValueError, KeyError, TypeError):
            return leak[0]
        if not found or any(name not in known for name, _ in found):
            return leak[0]
        calls.extend(ToolCall(new_id(), name, arguments) for name, arguments in found)
        return ""

    # Some models fence a reply that is nothing but a call.
    fenced = re.fullmatch(r"\s*```(?:json|xml|tool_call)?\n(.*)\n```\s*", text, re.DOTALL)
    rest = _LEAK.sub(recover, fenced[1] if fenced else text)
    return (rest.strip() if calls else text), calls


def _json_calls(text: str) -> list[tuple[str, dict[str, Any]]]:
    value = _DECODER.decode(text) if text.lstrip().startswith("[") else [read_object(text)]
    found = []
    for call in value:
        name = str(call["name"])
        given = call["arguments"] if "arguments" in call else call["parameters"]
        found.append((name, read_object(json.dumps(given))))
    return found


def _parameters(text: str, tool: ToolSpec) -> dict[str, Any]:
    if "<parameter=" not in text:
        return read_object(text)
    if _PARAMETER.sub("", text).strip():
        raise ValueError("a parameter is not closed")
    arguments = {}
    for name, value in _PARAMETER.findall(text):
        # Every value is bare text here, and only the schema says which are strings.
        is_text = tool.parameters.get("properties", {}).get(name, {}).get("type") == "string"
        try:
            arguments[name] = value if is_text else _DECODER.decode(value)
        except ValueError:
            arguments[name] = {"True": True, "False": False}.get(value.strip(), value)
    return arguments
