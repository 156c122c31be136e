"""What a run shows besides its plan. None of it is saved."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from ..plan.model import Output, Question, StepStatus, new_id


@dataclass
class Attempt:
    """Code that is running now, or that failed and was rolled back."""

    step: str
    code: str
    outputs: list[Output] = field(default_factory=list)
    """Replaced by a new list whenever output arrives, and never changed in place."""
    error: str = ""
    worker: str = ""
    id: str = field(default_factory=new_id)


@dataclass
class Worker:
    """A sub-agent, shown under its step. A planner has no step."""

    name: str
    step: str
    prompt: str
    status: StepStatus = StepStatus.PENDING
    note: str = ""


@dataclass
class Live:
    activity: str = ""
    """What is happening now, such as `writing code`. Empty when nothing is."""
    since: float = field(default_factory=time.time)
    text: str = ""
    """The model's reply so far."""
    fraction: float | None = None
    """How far the activity has got, where that is known."""
    question: Question | None = None
    """What the run is waiting to hear, the review aside."""
    running: Attempt | None = None
    failed: list[Attempt] = field(default_factory=list)
    workers: list[Worker] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    stopping: bool = False
    """Stop was pressed, and code is still running."""
    replay: bool = False
    """The plan came from its file, complete, and no model has been asked since."""
    trusted: bool = True
    """False for a file that this user has not approved: its code is to be in view."""
    undoable: set[str] = field(default_factory=set)
    """The ids of the steps that can be undone."""
    model: str = ""
    host: str = ""
    privacy: str = ""
