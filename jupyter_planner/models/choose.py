"""Choose a model from the settings. Nothing here is slow, and nothing connects."""

from __future__ import annotations

import importlib.util
from typing import Any

from ..errors import PlannerError
from ..options import Vision
from . import endpoint
from .dialect import Api
from .embedded.model import EmbeddedModel
from .interface import Model
from .server import ServerModel

DEFAULT_MODEL = "gpt-6.2-sol"
_INSTALL_LOCAL = '%pip install "mistralrs>=0.9.5" "huggingface-hub>=1.0"'
_THREE_WAYS = f"""Choose one:
  1. OpenAI: set OPENAI_API_KEY.
  2. Your own server: use --model ollama/NAME, or set JUPYTER_PLANNER_BASE_URL and \
JUPYTER_PLANNER_MODEL.
  3. No key and no server: install the `local` extra ({_INSTALL_LOCAL}) and use --model local."""


def choose_model(
    name: str = "",
    *,
    base_url: str = "",
    api: str = "auto",
    context_tokens: int | None = None,
    client: Any = None,
    vision: Vision = Vision.AUTO,
) -> Model:
    """The model that is named; else OpenAI, if a key is set; else the embedded one."""
    name, base_url = name.strip(), base_url.strip()
    try:
        chosen_api = Api(api.strip().lower() or "auto")
    except ValueError:
        raise PlannerError(f"There is no API {api!r}. Use one of: {', '.join(Api)}.") from None
    if context_tokens is not None and context_tokens <= 0:
        raise PlannerError("context_tokens must be a positive number of tokens, such as 32000.")

    prefix, _, rest = name.partition("/")
    if prefix == "local":
        if not _has_local_extra():
            raise PlannerError(f"The embedded model needs the `local` extra: {_INSTALL_LOCAL}")
        return EmbeddedModel(rest, context_tokens)
    if prefix == "ollama":
        if not rest:
            raise PlannerError("Name the model, as in ollama/qwen3. `ollama list` shows yours.")
        name, server = rest, endpoint.ollama_server(base_url)
    elif client is not None:
        server = endpoint.from_client(client)
    elif base_url:
        server = endpoint.named_server(base_url)
        # A server of one model, such as llama-server, takes any name.
        name = name or ("" if server.serves_openai else "default")
    elif found := endpoint.from_environment():
        server = found
    elif name:
        raise PlannerError(f"No key or server is set up for {name}. {_THREE_WAYS}")
    elif _has_local_extra():
        return EmbeddedModel("", context_tokens)
    else:
        raise PlannerError(f"No model is set up. {_THREE_WAYS}")
    return ServerModel(name or DEFAULT_MODEL, server, chosen_api, context_tokens, vision)


def _has_local_extra() -> bool:
    importlib.invalidate_caches()  # It may have been installed since the kernel started.
    return all(importlib.util.find_spec(name) for name in ("mistralrs", "huggingface_hub"))
