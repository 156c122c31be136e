"""Plan first: an AI agent for notebooks.

In a notebook, run `%load_ext jupyter_planner` and write a goal in a `%%plan` cell. In Python, call
`Planner().run(goal)`, which returns a `Run`. `load_plan` reads a saved plan, and
`create_plan_toolset` gives the planning tools to an OpenAI loop of your own.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .agent.prompts import PLANNER_DESCRIPTION, PLANNER_INSTRUCTIONS
    from .errors import PlannerError
    from .plan.model import Plan, PlanStatus, Step, StepStatus
    from .planner import Planner
    from .run.run import Run
    from .settings import DEFAULT_PLANS_DIR
    from .store.files import load_plan
    from .toolset import create_plan_toolset

__version__ = "0.1.0"
__all__ = [
    "DEFAULT_PLANS_DIR",
    "PLANNER_DESCRIPTION",
    "PLANNER_INSTRUCTIONS",
    "Plan",
    "PlanStatus",
    "Planner",
    "PlannerError",
    "Run",
    "Step",
    "StepStatus",
    "create_plan_toolset",
    "load_plan",
]

_HOMES = {
    ".agent.prompts": ("PLANNER_DESCRIPTION", "PLANNER_INSTRUCTIONS"),
    ".errors": ("PlannerError",),
    ".plan.model": ("Plan", "PlanStatus", "Step", "StepStatus"),
    ".planner": ("Planner",),
    ".run.run": ("Run",),
    ".settings": ("DEFAULT_PLANS_DIR",),
    ".store.files": ("load_plan",),
    ".toolset": ("create_plan_toolset",),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that loading the extension is instant.
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Register the `%%plan` and `%plan` magics. IPython calls this for `%load_ext`."""
    from .magics.extension import load

    load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    """Remove the magics. IPython calls this for `%unload_ext`."""
    from .magics.extension import unload

    unload(shell)
