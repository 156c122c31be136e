"""What a person can tell a run. Buttons, `%plan` and the Python API all send these.

`step` is a step's id.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Approve:
    """Approve the plan under review, or the code that is waiting for a yes."""

    step_by_step: bool = False


@dataclass(frozen=True)
class Reject:
    """Turn down the plan under review, or the code that is waiting for a yes."""

    reason: str = ""
    """Given one, the model tries again with it."""


@dataclass(frozen=True)
class Revise:
    """Have the model redraft the plan under review, or adapt an opened one."""

    feedback: str


@dataclass(frozen=True)
class Answer:
    choice: str
    """An option's label, or free text where the question takes it."""
    question: str = ""
    """The question's id, so that a late click cannot answer the next one."""
    code: str | None = None
    """For a question about code: the code as the user edited it."""


@dataclass(frozen=True)
class EditStep:
    """Change the parts that are not None."""

    step: str
    title: str | None = None
    details: str | None = None
    checks: list[str] | None = None
    code: str | None = None


@dataclass(frozen=True)
class EditCode:
    """Replace waiting code and its checks with the text of its box, where checks are asserts."""

    text: str
    step: str = ""
    """By default, the code that is waiting for a yes."""


@dataclass(frozen=True)
class AddStep:
    title: str
    details: str = ""
    position: int | None = None
    """From 0. By default, the end."""


@dataclass(frozen=True)
class RemoveStep:
    step: str


@dataclass(frozen=True)
class MoveStep:
    step: str
    position: int
    """From 0, in the list as it will be."""


@dataclass(frozen=True)
class Stop:
    """Abandon a model request at once, and let running code finish."""


@dataclass(frozen=True)
class Interrupt:
    """Stop, and interrupt running code too."""


@dataclass(frozen=True)
class Resume:
    """Go on from a stop or a limit. After a failure, try the failed step again."""


@dataclass(frozen=True)
class Retry:
    """Have the model write the failed or current step anew. This also repairs a replay."""

    step: str = ""


@dataclass(frozen=True)
class Skip:
    """Cancel the failed or current step, and go on."""

    step: str = ""


@dataclass(frozen=True)
class Undo:
    """Put the variables back as they were before a step: by default, the last that ran."""

    step: str = ""
    overwrite: bool = False
    """Do not ask about variables that the user has changed since."""


@dataclass(frozen=True)
class Say:
    """Steer the next turn, say what a stopped plan should do instead, or follow a plan up."""

    text: str


@dataclass(frozen=True)
class PlanAgain:
    """Leave this plan's file as it is, and draft a new plan for the same goal."""


@dataclass(frozen=True)
class Rerun:
    """Run the plan's code again, with no model. After a change, only what depends on that."""

    parameters: dict[str, Any] = field(default_factory=dict)
    """New values, by name. Text is read as the parameter's type."""
    request: str = ""
    """The follow-up that this is for. Given one, the model then answers it."""


@dataclass(frozen=True)
class RewriteAnswer:
    """Have the model write an answer that is out of date anew, from the results as they are."""


Edit = EditStep | EditCode | AddStep | RemoveStep | MoveStep
Command = (
    Approve | Reject | Revise | Answer | Edit | Stop | Interrupt | Resume | Retry | Skip | Undo
    | Say | PlanAgain | Rerun | RewriteAnswer
)  # fmt: skip
