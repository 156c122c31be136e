"""Ask a self-hosted server about its model, once a reply has shown which software it runs."""

from __future__ import annotations

import re
import threading
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from .endpoint import Endpoint
from .faults import Fault
from .transport import Exchange


class Software(Enum):
    OLLAMA = "/api/ps"
    LLAMA_CPP = "/props"
    VLLM = "/v1/models"
    LM_STUDIO = "/api/v0/models"


class Facts(NamedTuple):
    window: int | None = None
    has_tools: bool | None = None
    has_vision: bool | None = None


def recognise(endpoint: Endpoint, headers: Mapping[str, str], signs: str) -> Software | None:
    """Identify the server's software. `signs` is a reply's fingerprint or an error's text."""
    server = headers.get("server", "").lower()
    if endpoint.ollama or "ollama" in signs:
        return Software.OLLAMA
    if "llama.cpp" in server or re.fullmatch(r"b\d+-\w+", signs):
        return Software.LLAMA_CPP
    if "uvicorn" in server or signs.startswith("vllm"):
        return Software.VLLM
    if headers.get("x-powered-by") == "Express" and not endpoint.remote:
        return Software.LM_STUDIO
    return None


def ask(software: Software, client: Any, url: str, model: str, stopping: threading.Event) -> Facts:
    root = url.removesuffix("/v1")

    def fetch(path: str, body: dict[str, Any] | None = None, patience: float = 5) -> Any:
        with Exchange(client, root + path, body, patience) as exchange:
            return [*exchange.events(stopping)][-1]

    def window(entries: list[dict[str, Any]], name: str, key: str) -> int | None:
        names = (model.lower(), f"{model.lower()}:latest")
        return next((int(entry[key]) for entry in entries if entry[name].lower() in names), None)

    try:
        page = fetch(software.value)
        match software:
            case Software.OLLAMA:
                if not (loaded := window(page["models"], "name", "context_length")):
                    # It lists only loaded models. A request with no prompt loads one.
                    fetch("/api/generate", {"model": model, "stream": False}, patience=300)
                    loaded = window(fetch(software.value)["models"], "name", "context_length")
                return Facts(loaded)
            case Software.LLAMA_CPP:
                has_tools = page.get("chat_template_caps", {}).get("supports_tools")
                has_vision = page.get("modalities", {}).get("vision")
                limit = int(page["default_generation_settings"]["n_ctx"]) or None
                return Facts(limit, has_tools, has_vision)
            case Software.VLLM:
                return Facts(window(page["data"], "id", "max_model_len"))
            case Software.LM_STUDIO:
                return Facts(window(page["data"], "id", "loaded_context_length"))
    except (Fault, LookupError, TypeError, ValueError, AttributeError):
        return Facts()  # Another version, or other software that looks like it.
