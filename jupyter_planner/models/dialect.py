"""Adapt requests to a server's quirks, which are learnt from the requests that it rejects."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import Enum, StrEnum
from typing import Any

from .cache_marks import has_marks
from .faults import Fault, FaultKind


class Api(StrEnum):
    AUTO = "auto"
    RESPONSES = "responses"
    CHAT = "chat"
    JSON = "json"


class Quirk(Enum):
    """A server's deviation from the API. The value matches the error that reveals it, if any."""

    COMPLETION_CAP = r"max_tokens.*max_completion_tokens"
    SHORT_IDS = r"tool.?call.?ids?\b.*(length of 9|length 9|9 char|too long)"
    # Mistral: https://github.com/mistralai/mistral-vibe/issues/578
    ALTERNATING = r"must alternate|role .{0,2}user.{0,2} after role .{0,2}tool"
    NO_SYSTEM = r"system (role|messages?) (is |are )?not supported|developer instruction is not"
    SIGNED_CALLS = r"missing.{0,20}thought.?signature"
    REASONING_ALWAYS = r"missing.{0,20}reasoning_content|reasoning_content.*(must be|is missing)"
    # https://github.com/databricks/databricks-ai-bridge/pull/333
    NO_EMPTY_TEXT = (
        r"(content|text)\b.{0,80}(non-?empty|non-whitespace|is (empty|blank)|not be (empty|blank))"
    )
    NO_THINKING = None
    NO_ECHO = (
        r"invalid_encrypted_content|item with id .* not found|required .{0,2}reasoning.{0,2} item"
        r"|(reasoning(_content|_details)?|extra_content)\b.{0,60}(unsupported|not permitted)"
    )


# What a request can do without, and the words by which an error names each.
_OPTIONAL = {
    "stream_options": r"stream_options|include_usage",
    "response_format": r"response_format|json.schema|grammar|structured output",
    "text": r"text\.format|json.schema",
    "temperature": r"temperature",
    "stop": r"\bstop(_sequences)?\b",
    "prompt_cache_key": r"prompt_cache_key",
    "include": r"\Winclude['\"`]|encrypted.content",
    "reasoning_effort": r"reasoning|\bthink",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "max_output_tokens": r"max_output_tokens",
}
CAPS = frozenset(name for name in _OPTIONAL if name.startswith("max_"))
# FAILED, because a chat template that raises comes back as a 500.
_AVOIDABLE = (FaultKind.REJECTED, FaultKind.NOT_FOUND, FaultKind.FAILED, FaultKind.NO_TOOLS)


@dataclass(frozen=True)
class Dialect:
    responses: bool
    quirks: frozenset[Quirk] = frozenset()
    dropped: frozenset[str] = frozenset()
    takes_images: bool = True
    marks_cache: bool = False
    """The model caches a prefix only where it is marked with `cache_control`."""

    def adapted(self, fault: Fault, body: dict[str, Any], *, any_api: bool) -> Dialect | None:
        """A dialect that may avoid this fault, if there is one."""
        if fault.kind not in _AVOIDABLE:
            return None
        words = fault.words
        wants_responses = re.search("reasoning_effort|v1/responses", words)
        if any_api and not self.responses and wants_responses and "reasoning_effort" not in body:
            return replace(self, responses=True)
        if fault.kind is FaultKind.NO_TOOLS:
            return None
        for quirk in Quirk:
            if quirk.value and quirk not in self.quirks and re.search(quirk.value, words):
                return replace(self, quirks=self.quirks | {quirk})
        if fault.kind is FaultKind.REJECTED or re.search(r"support|invalid|grammar|schema", words):
            named = {name for name in _OPTIONAL.keys() & body if re.search(_OPTIONAL[name], words)}
            if named:
                blamed = named & {str(fault.report.get("param"))} or named
                return replace(self, dropped=self.dropped | blamed)
        no_responses = fault.kind is FaultKind.NOT_FOUND or re.search(
            r"responses api|operationnotsupported|api.version", words
        )
        if any_api and self.responses and no_responses and "model_not_found" not in words:
            return replace(self, responses=False)
        # A mark turns a message's text into a list, which a gateway may refuse in any words.
        may_be_marks = fault.kind is FaultKind.REJECTED or "cache_control" in words
        if may_be_marks and has_marks(body):
            return replace(self, marks_cache=False)
        return None


def may_refuse_images(fault: Fault) -> bool:
    """Whether a request with images may have failed because of them.

    A server that expects plain text has many ways to say so, so any rejection counts.
    """
    names_them = re.search(r"image|vision|multi.?modal|mmproj", fault.words)
    return fault.kind is FaultKind.REJECTED or (fault.kind in _AVOIDABLE and bool(names_them))


def is_about_one_request(fault: Fault) -> bool:
    """Whether the server objects to a value, so that the next request may try again."""
    return bool(re.search(r"invalid schema|conversion|grammar|too large|encrypted_c", fault.words))
