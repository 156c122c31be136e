"""Why a reply ended, from the many names that servers have for it."""

from __future__ import annotations

from enum import Enum


class Finish(Enum):
    """Why a reply ended. Each value lists the lower-case names that servers have for it."""

    WHOLE = ()
    CUT = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
    REFUSED = ("refusal",)
    FILTERED = (
        "content_filter",
        "content_filtered",
        "blocklist",
        "guardrail_intervened",
        "image_safety",
        "prohibited_content",
        "recitation",
        "safety",
        "sensitive",
        "spii",
    )
    MALFORMED_CALL = (
        "function_call_filter",
        "malformed_function_call",
        "malformed_tool_use",
        "unexpected_tool_call",
    )
    BROKEN = ("", "abort", "cancelled", "error", "insufficient_system_resource", "network_error")


def read_finish(reason: str) -> Finish:
    """Parse a finish reason. Gemini adds a detail, as in `content_filter: RECITATION`."""
    name = reason.partition(":")[0].strip().lower()
    return next((finish for finish in Finish if name in finish.value), Finish.WHOLE)
