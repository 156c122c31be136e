"""What every part of a run works with. Each names for itself the other parts that it uses."""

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
