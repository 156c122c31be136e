"""Chat Completions, as compatible servers speak it."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from .cache_marks import marked
from .dialect import Dialect, Quirk
from .draft import CallDraft, Draft, Tokens
from .finish import Finish, read_finish
from .history import paired
from .interface import Message, Request, ToolCall

PATH = "/chat/completions"
# Gemini rejects a call with no thought signature, such as another model's, unless it carries this:
# https://ai.google.dev/gemini-api/docs/thought-signatures
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_IN_PLACE_OF_NOTHING = {"assistant": "Working on it.", "tool": "(no output)"}
_SAME_BLOCK = ("type", "index")

Content = str | list[dict[str, Any]]


def encode(request: Request, model: str, speaker: str, dialect: Dialect) -> dict[str, Any]:
    cap = "max_completion_tokens" if Quirk.COMPLETION_CAP in dialect.quirks else "max_tokens"
    schema = {"name": "reply", "schema": request.schema, "strict": False}
    tools = [{"type": "function", "function": dict(vars(tool))} for tool in request.tools]
    messages = _messages(request, speaker, dialect.quirks)
    if Quirk.NO_EMPTY_TEXT in dialect.quirks:
        messages = [_with_some_text(message) for message in messages]
    # Writing to the cache costs more, so only a conversation that will go on is marked.
    if dialect.marks_cache and request.cache_key:
        messages = marked(messages)
    return {
        "model": model,
        "messages": messages,
        "tools": tools or None,
        "response_format": request.schema and {"type": "json_schema", "json_schema": schema},
        "temperature": request.temperature,
        "stop": list(request.stop[:4]) or None,
        cap: request.max_tokens,
        "reasoning_effort": "none" if Quirk.NO_THINKING in dialect.quirks else None,
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def _messages(request: Request, speaker: str, quirks: frozenset[Quirk]) -> list[dict[str, Any]]:
    encoded: list[dict[str, Any]] = []
    if request.instructions:
        role = "user" if Quirk.NO_SYSTEM in quirks else "system"
        encoded.append({"role": role, "content": request.instructions})
    for message in paired(request.messages):
        last = encoded[-1] if encoded else {"role": ""}
        if message.role == "tool":
            answered = _call_id(message.call_id, quirks)
            encoded.append({"role": "tool", "tool_call_id": answered, "content": message.text})
        elif message.role == "user":
            if last["role"] == "tool" and Quirk.ALTERNATING in quirks:
                encoded.append({"role": "assistant", "content": "Noted."})
            encoded.append({"role": "user", "content": _content(message)})
        elif message.text or message.calls:  # Many servers reject an empty turn.
            encoded.append(_assistant(message, speaker, quirks))
        # Many chat templates demand that the roles alternate:
        # https://github.com/charmbracelet/crush/issues/279
        if len(encoded) > 1 and encoded[-2]["role"] == encoded[-1]["role"] != "tool":
            earlier = encoded.pop(-2)["content"]
            encoded[-1]["content"] = _joined(earlier, encoded[-1]["content"])
    return encoded


def _with_some_text(message: dict[str, Any]) -> dict[str, Any]:
    """The message with no blank text in it, which Claude refuses behind some gateways."""
    content = message["content"]
    if isinstance(content, list):
        content = [part for part in content if part["type"] != "text" or part["text"].strip()]
    elif not content.strip():
        content = _IN_PLACE_OF_NOTHING.get(message["role"], "(empty)")
    return message | {"content": content}


def _content(message: Message) -> Content:
    """Plain text where that will do, since not every server takes a list."""
    images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    return [*_as_list(message.text), *images] if images else message.text


def _joined(first: Content, second: Content) -> Content:
    if isinstance(first, str) and isinstance(second, str):
        return "\n\n".join(filter(None, [first, second]))
    return [*_as_list(first), *_as_list(second)]


def _as_list(content: Content) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _assistant(message: Message, speaker: str, quirks: frozenset[Quirk]) -> dict[str, Any]:
    echo = message.echo if message.echo.get("by") == speaker and Quirk.NO_ECHO not in quirks else {}
    encoded = {"role": "assistant", "content": message.text, **echo.get("fields", {})}
    if Quirk.REASONING_ALWAYS in quirks:
        encoded.setdefault("reasoning_content", "")
    for place, call in enumerate(message.calls):
        function = {"name": call.name, "arguments": call.arguments_json}
        one = {"id": _call_id(call.id, quirks), "type": "function", "function": function}
        if Quirk.SIGNED_CALLS in quirks and place == 0:
            one["extra_content"] = _UNSIGNED
        encoded.setdefault("tool_calls", []).append(one | echo.get("calls", {}).get(call.id, {}))
    return encoded


def _call_id(call_id: str, quirks: frozenset[Quirk]) -> str:
    if Quirk.SHORT_IDS not in quirks or (len(call_id) == 9 and call_id.isalnum()):
        return call_id
    return hashlib.sha256(call_id.encode()).hexdigest()[:9]


class ChatDraft(Draft):
    def __init__(self, request: Request, speaker: str) -> None:
        super().__init__(request, speaker)
        self._fields: dict[str, Any] = {}
        self._by_index: dict[int | None, CallDraft] = {}

    def feed(self, event: dict[str, Any]) -> None:
        self.fingerprint = event.get("system_fingerprint") or self.fingerprint
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self.tokens = _tokens(usage, event.get("timings") or {})
            details = usage.get("completion_tokens_details") or {}
            # Gemini's thinking shows only as a total that is more than its parts.
            is_hidden = self.tokens.written > (usage.get("completion_tokens") or 0)
            self.reasoned |= is_hidden or bool(details.get("reasoning_tokens"))
        for choice in (event.get("choices") or [])[:1]:
            self._add_finish(choice)
            # A server that ignores `stream` sends the whole message.
            delta = choice.get("delta") or choice.get("message") or {}
            self._add_text(delta)
            for place, piece in enumerate(delta.get("tool_calls") or ()):
                self._add_call(piece, follows_another=place > 0)

    def echo(self, text: str, calls: tuple[ToolCall, ...]) -> dict[str, Any]:
        pairs = zip(calls, self.calls, strict=False)
        extras = {call.id: draft.extra for call, draft in pairs if draft.extra}
        # Without tools, no server wants its reasoning back, and it would fill the window.
        fields = self._fields if self.request.tools else {}
        return {"fields": fields, "calls": extras} if fields or extras else {}

    def _add_finish(self, choice: dict[str, Any]) -> None:
        """Keep the first sign of trouble, since another chunk or field may say "stop"."""
        for name in ("finish_reason", "native_finish_reason"):
            is_untroubled = not self.finish or read_finish(self.finish) is Finish.WHOLE
            if choice.get(name) and is_untroubled:
                self.finish = choice[name]

    def _add_text(self, delta: dict[str, Any]) -> None:
        content = delta.get("content") or ""
        if isinstance(content, list):  # Mistral's reasoning models send typed parts.
            self.reasoned |= any(part.get("type") in ("thinking", "reasoning") for part in content)
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        self.text += content
        self.refusal += delta.get("refusal") or ""
        for name in ("reasoning_content", "reasoning"):
            if isinstance(delta.get(name), str) and delta[name]:
                self.reasoned = True
                self._fields[name] = self._fields.get(name, "") + delta[name]
        if delta.get("extra_content"):
            self._fields["extra_content"] = delta["extra_content"]
        for detail in delta.get("reasoning_details") or ():
            _add_detail(self._fields.setdefault("reasoning_details", []), detail)

    def _add_call(self, piece: dict[str, Any], *, follows_another: bool) -> None:
        function = piece.get("function") or {}
        index, call_id, name = piece.get("index"), piece.get("id") or "", function.get("name") or ""
        more = function.get("arguments")
        more = more if isinstance(more, str) else "" if more is None else json.dumps(more)
        call = self._by_index.get(index) or (
            self.calls[-1] if self.calls and index is None else None
        )
        if call and name:
            # Indexes may be missing or all 0, and ids missing, repeated, or new on each piece.
            # Ollama: https://github.com/ollama/ollama/issues/7881 (missing) and
            # https://github.com/ollama/ollama/issues/15457 (all 0)
            if call_id and call.id and call_id != call.id:
                call = next((known for known in self.calls if known.id == call_id), None)
            elif (more and _is_json(call.arguments)) or (follows_another and index is None):
                call = None
        elif call_id:
            call = next((known for known in reversed(self.calls) if known.id == call_id), call)
        if call is None:
            call = CallDraft()
            self.calls.append(call)
        self._by_index[index] = call
        call.id = call.id or call_id
        call.name += name if name != call.name else ""
        call.arguments += more
        if piece.get("extra_content"):
            call.extra["extra_content"] = piece["extra_content"]


def _add_detail(details: list[dict[str, Any]], detail: dict[str, Any]) -> None:
    """Join the pieces in which OpenRouter streams signed reasoning: it wants it back whole."""
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
    if key and details and all(details[-1].get(same) == detail.get(same) for same in _SAME_BLOCK):
        text = (details[-1].get(key) or "") + (detail.get(key) or "")
        details[-1] |= {name: value for name, value in detail.items() if value} | {key: text}
    else:
        details.append(dict(detail))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _tokens(usage: dict[str, Any], timings: dict[str, Any]) -> Tokens:
    details = usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    cached = cached or usage.get("cache_read_input_tokens") or timings.get("cache_n") or 0
    stored = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0
    read = usage.get("prompt_tokens") or 0
    if cached + stored > read:  # This server counts only what lies outside its cache.
        read += cached + stored
    read = max(read, (timings.get("cache_n") or 0) + (timings.get("prompt_n") or 0))
    # Gemini leaves its thinking out of `completion_tokens`, but charges for it.
    written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read)
    cost = usage.get("cost")
    cost = float(cost) if isinstance(cost, int | float) else None
    return Tokens(read, cached, stored, written, cost)
