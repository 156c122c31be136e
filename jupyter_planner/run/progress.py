"""What a run knows of its plan that the plan's file does not hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..agent.parts import Part
from ..plan.model import Output, Plan


@dataclass
class Progress:
    tag: str
    """What the kernel's history and undo know the plan by: its id, before any save changed it."""
    source: Path | None = None
    """The file that the plan was read from."""
    imported: Path | None = None
    """The same, if that file is not the plan's own."""
    repeats: dict[str, list[Output]] = field(default_factory=dict)
    """Cells that ran before and are to run again, with the outputs that they had."""
    differences: list[str] = field(default_factory=list)
    """How the repeated cells' results differ from those."""
    unprepared: bool = False
    """The plan came from a file, and the variables that it needs have not been looked at."""
    from_the_top: bool = False
    """Its kept code is to run again, even if this kernel has run it."""
    resumed: bool = False
    """The user has had the kernel since the last step, and may have changed its variables."""
    was_drafting: bool = False
    """The model owes a draft, so that is where the run resumes."""
    may_set_up: bool = True
    """Missing variables may be made by the plan's set-up cells."""
    changed_inputs: list[str] = field(default_factory=list)
    first_seen: dict[str, dict[str, str]] = field(default_factory=dict)
    """The columns of each of the notebook's variables, before the plan touched it."""
    likely_inputs: list[str] | None = None
    """The variables that steps with no code yet will probably use."""
    users_code: set[str] = field(default_factory=set)
    """Steps whose waiting code the user wrote."""
    reviewed: bool = False
    """The draft under review has been put to whoever decides."""
    newly_trusted: bool = False
    """The file has yet to be saved with this user's signature."""
    wants_answer: bool = True
    """False for a plan that only has to run the code that it came with."""
    earlier_plan: Plan | None = None
    news: list[Part | str] = field(default_factory=list)
    """What the model has to be told before its next turn."""
    afresh: bool = False
    """The conversation no longer holds true."""
    last_failure: str = ""
    """Why the latest attempt failed, until one succeeds."""
