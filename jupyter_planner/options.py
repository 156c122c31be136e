"""The final options of one run, resolved from its flags, the configuration and the environment."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .data.privacy import Privacy


class Mode(StrEnum):
    AUTO = "auto"
    ALWAYS = "always"
    OFF = "off"


class Vision(StrEnum):
    AUTO = "auto"
    ON = "on"
    """Send images even where the server says that the model cannot see."""
    OFF = "off"


@dataclass(frozen=True)
class Options:
    model: str = ""
    base_url: str = ""
    api: str = "auto"
    context_tokens: int | None = None
    read_paths: tuple[str, ...] = ()
    undo_memory_mb: int | None = None
    mode: Mode = Mode.AUTO
    privacy: Privacy = Privacy.SAMPLES
    yes: bool = False
    allow_risky: bool = False
    draft: bool = False
    step: bool = False
    trust: bool = False
    """Allow an unsigned plan file to run. No option in a cell can set this."""
    max_iterations: int = 60
    max_cost: float | None = None
    max_repairs: int = 3
    max_workers: int = 4
    remind_every: int = 5
    subagents: bool = True
    tools: tuple[Callable[..., Any], ...] = ()
    allow_repeats: bool = False
    undo_disk_mb: int = 4096
    vision: Vision = Vision.AUTO
