"""The record of what a plan's code was seen to do as it ran."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .footprint import Footprint

if TYPE_CHECKING:
    from ..plan.attempt import Result
    from .inputs import Input


@dataclass(frozen=True)
class Observed:
    reads: Footprint = field(default_factory=Footprint)
    writes: Footprint = field(default_factory=Footprint)
    values: Mapping[str, object] = field(default_factory=dict)
    """The variables that it left holding a literal or something imported."""
    inputs: tuple[Input, ...] = ()
    """What it read that the plan had not made, as it found it."""
    result: Result | None = None
