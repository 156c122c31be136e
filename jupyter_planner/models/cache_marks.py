"""Marks on a Chat request that tell a gateway to Claude which prefix to cache."""

from __future__ import annotations

from typing import Any

from .endpoint import Endpoint

_MARK = {"cache_control": {"type": "ephemeral"}}


def are_needed(model: str, endpoint: Endpoint) -> bool:
    """Whether this is Claude behind a gateway. Anthropic's own Chat endpoint caches nothing."""
    is_gateway = not endpoint.ollama and endpoint.host != "api.anthropic.com"
    return is_gateway and "claude" in model.lower()


def marked(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The messages, with a mark on the first, the last, and the last of the request before.

    The first covers the tools and the instructions, so it outlives a compaction. Claude looks
    only a short way back from a mark for an earlier entry, so the previous end is marked too.
    """
    places = {0, len(messages) - 1}
    replies = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
    if replies:
        places.add(replies[-1] - 1)
    return [_with_mark(one) if place in places else one for place, one in enumerate(messages)]


def has_marks(body: dict[str, Any]) -> bool:
    contents = [message["content"] for message in body.get("messages", ())]
    lists = [content for content in contents if isinstance(content, list)]
    return any("cache_control" in part for parts in lists for part in parts)


def _with_mark(message: dict[str, Any]) -> dict[str, Any]:
    content = message["content"]
    if not content:  # Claude refuses a mark on empty text.
        return message
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*parts[:-1], parts[-1] | _MARK]}
