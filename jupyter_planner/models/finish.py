"""Why a reply ended, from the many names that servers have for it."""

from __future__ import annotations

from enum import Enum


class Finish(Enum):
    """Each with its names, in lower case. Gateways pass on those of the model's maker."""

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
    """Gemini adds a detail after a colon, as in `content_filter: RECITATION`."""
    name = reason.partition(":")[0].strip().lower()
    return next((finish for finish in Finish if name in finish.value), Finish.WHOLE)
