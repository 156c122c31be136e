"""OpenAI's Responses API, with nothing stored on the server."""

from __future__ import annotations

import re
from typing import Any

from .dialect import Dialect, Quirk
from .draft import CallDraft, Draft, Tokens
from .faults import from_failed_response
from .finish import Finish, read_finish
from .history import paired
from .interface import Message, Request, ToolCall

PATH = "/responses"
_REASONS = re.compile(r"o\d|gpt-([5-9]|\d\d+\b(?!-turbo))")


def encode(request: Request, model: str, speaker: str, dialect: Dialect) -> dict[str, Any]:
    items: list[dict[str, Any]] = []
    for message in paired(request.messages):
        items += _items(message, None if Quirk.NO_ECHO in dialect.quirks else speaker)
    # Left out, `strict` means true.
    tools = [{"type": "function", **vars(tool), "strict": False} for tool in request.tools]
    schema = {"type": "json_schema", "name": "reply", "schema": request.schema, "strict": False}
    return {
        "model": model,
        "instructions": request.instructions or None,
        "tools": tools or None,
        "input": items,
        "text": request.schema and {"format": schema},
        "temperature": None if _REASONS.match(model) else request.temperature,
        "max_output_tokens": request.max_tokens and max(request.max_tokens, 16),
        "prompt_cache_key": request.cache_key[:64] or None,
        "include": ["reasoning.encrypted_content"],
        "store": False,
        "stream": True,
    }


def _items(message: Message, speaker: str | None) -> list[dict[str, Any]]:
    if message.images:
        images = [{"type": "input_image", "image_url": u, "detail": "auto"} for u in message.images]
        text = {"type": "input_text", "text": message.text}
        return [{"role": "user", "content": [text, *images]}]
    if message.role == "user":
        return [{"role": "user", "content": message.text}]
    if message.role == "tool":
        output = {"call_id": message.call_id, "output": message.text}
        return [{"type": "function_call_output", **output}]
    calls = {
        call.id: {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments_json,
        }
        for call in message.calls
    }
    echoed = message.echo.get("items", []) if message.echo.get("by", "") == speaker else []
    echoed_calls = [item["call_id"] for item in echoed if item["type"] == "function_call"]
    # The items stand for the message only while it is as the model wrote it.
    if echoed and echoed_calls == list(calls) and _said(echoed).strip() == message.text.strip():
        return [item | calls.get(item.get("call_id"), {}) for item in echoed]
    said = [{"role": "assistant", "content": message.text}] if message.text else []
    return [*said, *calls.values()]


def _said(items: list[dict[str, Any]]) -> str:
    """A reply's text. Commentary introduces calls, and is no part of an answer."""
    if any(item["type"] == "function_call" for item in items):
        return _text(items)
    return _text([item for item in items if item.get("phase") != "commentary"])


def _text(items: list[dict[str, Any]], kind: str = "text") -> str:
    messages = (item.get("content") or () for item in items if item["type"] == "message")
    texts = ("".join(part.get(kind) or "" for part in parts) for parts in messages)
    return "\n\n".join(filter(None, texts))


class ResponsesDraft(Draft):
    def __init__(self, request: Request, speaker: str) -> None:
        super().__init__(request, speaker)
        self._items: list[dict[str, Any]] = []

    def feed(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "response.output_text.delta":
                self.text += event["delta"]
            case "response.refusal.delta":
                self.refusal += event["delta"]
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.failed":
                raise from_failed_response(event["response"].get("error"))
            case "response.completed" | "response.incomplete":
                self._end(event["response"])
            case None if event.get("object") == "response":  # A server that ignores `stream`.
                self._end(event)

    def echo(self, text: str, calls: tuple[ToolCall, ...]) -> dict[str, Any]:
        ids = (call.id for call in calls)
        items = []
        for item in self._items:
            kept = {key: value for key, value in item.items() if value is not None}
            if item["type"] == "reasoning" and not item.get("encrypted_content"):
                return {}  # The server stored nothing, so it would not know this by its id.
            if item["type"] == "function_call":
                kept.pop("arguments", None)  # The message has them, made valid.
                kept["call_id"] = next(ids)
            items.append(kept)
        while items and items[-1]["type"] == "reasoning":  # Refused, with nothing after it.
            items.pop()
        return {"items": items} if items else {}

    def _end(self, response: dict[str, Any]) -> None:
        self._items = self._items or response.get("output") or []
        if _text(self._items):
            self.text = _said(self._items)
            self.only_comments = not self.text
        self.reasoned = any(item["type"] == "reasoning" for item in self._items)
        self.refusal = _text(self._items, "refusal") or self.refusal
        calls = [item for item in self._items if item["type"] == "function_call"]
        self.calls = [
            CallDraft(item.get("call_id") or "", item["name"], item.get("arguments") or "")
            for item in calls
        ]
        reason = (response.get("incomplete_details") or {}).get("reason")
        cut = any(part.get("status") == "incomplete" for part in (response, *calls))
        if response.get("status") in ("failed", "cancelled"):
            self.finish = "error"
        elif reason and read_finish(reason) is Finish.FILTERED:
            self.finish = reason
        else:
            self.finish = "length" if cut else "stop"
        if usage := response.get("usage"):
            details = usage.get("input_tokens_details") or {}
            self.tokens = Tokens(
                usage.get("input_tokens") or 0,
                details.get("cached_tokens") or 0,
                details.get("cache_write_tokens") or 0,
                usage.get("output_tokens") or 0,
            )
