"""What has been learnt of a served model, kept for as long as the process lives."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field

from .dialect import Dialect
from .faults import Fault
from .interface import IMAGE_TOKENS, TYPICAL_TOKEN, Conduct, Request
from .prices import Listing
from .software import Facts, Software

_STATED_WINDOW = re.compile(
    r"(?:\"n_ctx\": |n_ctx:? ?\(?|context (?:length|size|window)(?: is| of)?(?: only)? \(?"
    r"|maximum model length of |tokens allowed \(|tokens > |\blimit(?: of)? )(\d[\d,]{2,})"
    r"|(\d{3,}) maximum context length"
)
_SMALLEST_WINDOW = 2048


@dataclass
class Traits:
    dialect: Dialect
    conduct: Conduct
    has_tools: bool | None = None
    """None until the model has made a call, or has proved unable to."""
    window: int | None = None
    """The server's own limit."""
    software: Software | None = None
    facts: Facts = field(default_factory=Facts)
    listing: Listing | None = None
    priced: bool = False
    warned_of_window: bool = False
    characters_per_token: float = TYPICAL_TOKEN
    thinks: bool = False
    """Its thinking has run into a reply's cap."""
    has_low_default_cap: bool = False
    """The server has cut off a short reply although it was sent no cap."""

    def tokens_in(self, request: Request) -> int:
        images = sum(len(message.images) for message in request.messages)
        return self.tokens_for(_text_size(request) + _tools_size(request)) + images * IMAGE_TOKENS

    def tokens_for(self, characters: int) -> int:
        return int(characters / self.characters_per_token)

    def learn_window(self, fault: Fault, request: Request, assumed: int) -> None:
        if stated := stated_window(fault):
            self.window = stated
        else:
            guess = min(assumed, self.tokens_in(request)) * 3 // 4
            self.window = min(assumed, max(guess, _SMALLEST_WINDOW))

    def was_truncated(self, request: Request, read: int) -> bool:
        """Whether the server read only a part of the request.

        Ollama silently drops the oldest messages, then the middle of the last one:
        https://github.com/ollama/ollama/issues/4967
        """
        if self.software is not Software.OLLAMA or not self.window or not read:
            return False
        # What an image takes varies too much to be judged by.
        expected = self.tokens_for(_text_size(request) + _tools_size(request))
        if read >= self.window - 1 or (expected > self.window and read < 0.9 * expected):
            return True
        if self.window / 8 < read and max(read, expected) < 0.75 * self.window:
            measured = self.characters_per_token * expected / read
            self.characters_per_token = min(max(measured, 2.0), 5.0)
        return False

    def dropped_tools(self, request: Request, read: int) -> bool:
        """Whether a reply with no calls comes from a model that was never shown the tools."""
        if self.has_tools or self.listing or self.dialect.responses or not request.tools:
            return False
        if self.software is Software.OLLAMA:  # It refuses them aloud.
            return False
        if self.facts.has_tools is False:
            return True
        # Tokenisers average three to five characters a token. A count that is too low even for
        # the messages says nothing of the tools: it is made up, or leaves out a cached prefix.
        text = _text_size(request)
        return text / 8 < read < text / 5.5 + _tools_size(request) / 6.5


def stated_window(fault: Fault) -> int | None:
    stated = _STATED_WINDOW.search(fault.words)
    return int((stated[1] or stated[2]).replace(",", "")) if stated else None


def _text_size(request: Request) -> int:
    """In characters, with a run of white space as one, as tokenisers roughly have it."""
    texts = [request.instructions]
    for message in request.messages:
        texts += [message.text, *(call.arguments_json for call in message.calls)]
    return sum(len(" ".join(text.split())) for text in texts)


def _tools_size(request: Request) -> int:
    tools = [(tool.name, tool.description, tool.parameters) for tool in request.tools]
    return len(json.dumps(tools, separators=(",", ":"))) if tools else 0
