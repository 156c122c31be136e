"""The base class of a run's parts, with the fields that they all use."""

from dataclasses import dataclass

from ..errors import StopSignal
from ..plan.model import Plan
from .config import Config
from .display import Display


@dataclass(eq=False)
class RunPart:
    plan: Plan
    config: Config
    display: Display
    stop: StopSignal
