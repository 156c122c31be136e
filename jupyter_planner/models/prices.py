"""Prices and context windows, from the table that ships in genai-prices."""

from __future__ import annotations

import functools
import re
from contextlib import suppress
from typing import NamedTuple

from .draft import Tokens
from .endpoint import Endpoint

# Only their makers serve these, so behind any gateway the name gives the price. An open model's
# price and window depend on who serves it.
_CLOSED = re.compile(r"gpt-\d|o\d\b|claude-|gemini-")
_GATEWAY_PREFIX = re.compile(r"^(.*/)?(databricks-|(\w+\.)?anthropic\.)?")


class Listing(NamedTuple):
    provider: str
    model: str
    window: int | None

    def cost(self, tokens: Tokens) -> float | None:
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=tokens.read,
            cache_read_tokens=tokens.cached,
            cache_write_tokens=tokens.cache_written,
            output_tokens=tokens.written,
        )
        try:
            price = genai_prices.calc_price(usage, self.model, provider_id=self.provider)
        except (LookupError, ValueError):  # Counts that contradict each other.
            return None
        return float(price.total_price)


def is_closed(model: str) -> bool:
    """Whether it is one of the large hosted models, under any gateway's prefix."""
    return bool(_CLOSED.match(_GATEWAY_PREFIX.sub("", model)))


def may_be_listed(endpoint: Endpoint, model: str) -> bool:
    """Whether to look in the price table. Local models skip the half second it takes to load."""
    return endpoint.remote or bool(_CLOSED.match(model))


@functools.cache
def look_up(url: str, model: str) -> Listing | None:
    import genai_prices

    nothing = genai_prices.Usage(input_tokens=0)
    for address in [f"{url}/", None] if _CLOSED.match(model) else [f"{url}/"]:
        with suppress(LookupError):
            price = genai_prices.calc_price(nothing, model, provider_api_url=address)
            return Listing(price.provider.id, model, price.model.context_window)
    return None
