"""How much memory a model takes at its peak, and the way to run it in the memory that is free.

The factors come from peaks of resident memory measured with mistralrs 0.9.5, rounded up.
`python -m tests.models.first_use` measures them again.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .child import TooLittleMemory

GB = 1e9
SPARE = 1 * GB
"""The memory that is always left free for the notebook."""
LEAST_WINDOW = 4_096

_PROCESS = 0.3 * GB
_TO_QUANTISE = 2.0
"""Peak memory for quantising, as a multiple of the weights, which are mapped and copied."""
_EMBEDDING_BYTES = 7
"""For each weight of the embedding table, which is widened to 32 bits to be quantised."""
_TO_LOAD = 3.4
"""Peak memory for loading, as a multiple of the quantised weights: mapped, copied, repacked."""
_CACHE_BYTES = 5
"""For each key and value pair: two 16-bit numbers, and the slack of a growing cache."""
_WORKING_BYTES = 26
"""For each unit of one feed-forward layer: a whole prompt passes through it at once."""
_UNKNOWN_TOKEN_BYTES = 600_000
_SHARE_FOR_MORE_BITS = 0.75
"""More bits are chosen only within this share of free memory: the user's data needs it more."""


@dataclass(frozen=True)
class Footprint:
    """One model at one quantisation."""

    bits: str
    quantised_bytes: float
    token_bytes: int
    longest_window: int | None
    quantising_bytes: float = 0
    """The peak while it is quantised, or zero once that has been done."""

    def peak(self, window: int) -> float:
        """The most bytes that it takes, up to and including a request that fills the window."""
        running = _TO_LOAD * self.quantised_bytes + self.token_bytes * window
        return _PROCESS + max(self.quantising_bytes, running)


@dataclass(frozen=True)
class Fit:
    """A quantisation and a window that the free memory has room for."""

    footprint: Footprint
    window: int
    is_narrowed: bool
    """The window is smaller than it would be with more memory."""

    @property
    def peak(self) -> float:
        return self.footprint.peak(self.window)


def of_original(config: Mapping[str, Any], size: int, bits: str) -> Footprint:
    """The footprint of 16-bit weights of `size` bytes that have yet to be quantised."""
    digit = re.search(r"\d", bits)
    bits_per_weight = int(digit[0] if digit else 8) + 0.75  # Each block of weights has a scale.
    quantising = max(_TO_QUANTISE * size, size + _EMBEDDING_BYTES * _embedding_size(config))
    return Footprint(bits, size * bits_per_weight / 16, *_shape(config), quantising)


def of_quantised(config: Mapping[str, Any], size: int, bits: str) -> Footprint:
    return Footprint(bits, size, *_shape(config))


def best_fit(footprints: Sequence[Footprint], wanted_window: int, free: int) -> Fit:
    """The widest window that fits, at the first quantisation that does. The smallest comes last.

    Raises `TooLittleMemory` if there is none.
    """
    smallest = footprints[-1]
    window = widest = min(wanted_window, smallest.longest_window or wanted_window)
    while True:
        for footprint in footprints:
            share = 1 if footprint is smallest else _SHARE_FOR_MORE_BITS
            if footprint.peak(window) + SPARE <= free * share:
                return Fit(footprint, window, window < widest)
        if window <= LEAST_WINDOW:
            raise TooLittleMemory(
                f"it needs {in_gb(smallest.peak(window))} of memory and {in_gb(SPARE)} to spare, "
                f"and {in_gb(free)} is free"
            )
        window = max(window // 2, LEAST_WINDOW)


def in_gb(size: float) -> str:
    return f"{size / GB:.1f} GB"


def _embedding_size(config: Mapping[str, Any]) -> int:
    try:
        return int(config["vocab_size"]) * int(config["hidden_size"])
    except (KeyError, TypeError, ValueError):
        return 0


def _shape(config: Mapping[str, Any]) -> tuple[int, int | None]:
    """From a model's config.json: the bytes that a token of a request takes, and its window."""
    try:
        config = config.get("text_config") or config
        heads = int(config["num_attention_heads"])
        head_size = int(config.get("head_dim") or config["hidden_size"] // heads)
        pairs_per_layer = int(config.get("num_key_value_heads") or heads) * head_size
        cache = _CACHE_BYTES * int(config["num_hidden_layers"]) * pairs_per_layer
        working = _WORKING_BYTES * int(config["intermediate_size"])
        return cache + working, int(config.get("max_position_embeddings") or 0) or None
    except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError):
        return _UNKNOWN_TOKEN_BYTES, None
