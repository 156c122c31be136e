"""Estimating tokens from the size of text, with no tokeniser."""

from __future__ import annotations

import json

from .history import arguments
from .interface import Request

TYPICAL_TOKEN = 4.0
"""Characters in a token, for estimating a count."""
SHORT_TOKEN = 3
"""Bytes in a token, for making text fit: numbers and code take more tokens than prose."""


def tokens_in(characters: int, per_token: float = TYPICAL_TOKEN) -> int:
    return int(characters / per_token)


def bytes_within(tokens: int) -> int:
    """How much text can be expected to fit in that many tokens."""
    return tokens * SHORT_TOKEN


def text_size(request: Request) -> int:
    """In characters, with a run of white space as one, as tokenisers roughly have it."""
    texts = [request.instructions]
    for message in request.messages:
        texts += [message.text, *map(arguments, message.calls)]
    return sum(len(" ".join(text.split())) for text in texts)


def tools_size(request: Request) -> int:
    tools = [(tool.name, tool.description, tool.parameters) for tool in request.tools]
    return len(json.dumps(tools, separators=(",", ":"))) if tools else 0
