"""The commands that steer a run. Buttons, `%plan` and the Python API all send these.

Pass one to `Run.apply`, which raises `PlannerError` if the command is not possible at that moment.
A field named `step` takes a step's id, such as `run.plan.steps[0].id`, and not its number.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Approve:
    """Approve the plan under review, or the code that is waiting for approval."""

    step_by_step: bool = False
    """Show each step's code for approval before it runs."""


@dataclass(frozen=True)
class Reject:
    """Reject the plan under review, or the code that is waiting for approval."""

    reason: str = ""
    """If a reason is given, the model is told it and tries again."""


@dataclass(frozen=True)
class Revise:
    """Ask the model to change the plan under review as `feedback` says."""

    feedback: str


@dataclass(frozen=True)
class Answer:
    """Answer the question that the run is waiting on."""

    choice: str
    """An option's label, or free text where the question takes it."""
    question: str = ""
    """The question's id, so that a late click cannot answer the next one."""
    code: str | None = None
    """For a question about code: the code as the user edited it."""


@dataclass(frozen=True)
class EditStep:
    """Change a step that has not ended. A field that is None is left unchanged."""

    step: str
    title: str | None = None
    details: str | None = None
    checks: list[str] | None = None
    code: str | None = None


@dataclass(frozen=True)
class EditCode:
    """Replace code that has not run yet. Asserts at the end of `text` become its checks."""

    text: str
    step: str = ""
    """By default, the code that is waiting for approval is replaced."""


@dataclass(frozen=True)
class AddStep:
    """Add a step, for which the model will write the code."""

    title: str
    details: str = ""
    position: int | None = None
    """The index of the new step, from 0. By default it goes at the end."""


@dataclass(frozen=True)
class RemoveStep:
    """Remove a step that has not run. The model may not add it again."""

    step: str


@dataclass(frozen=True)
class MoveStep:
    """Move a step that has not run."""

    step: str
    position: int
    """The step's index after the move, from 0."""


@dataclass(frozen=True)
class Stop:
    """Pause the run. A model request is abandoned at once, and running code is left to finish."""


@dataclass(frozen=True)
class Interrupt:
    """Pause the run as `Stop` does, and also interrupt running code and roll it back."""


@dataclass(frozen=True)
class Resume:
    """Continue after a stop or a limit. After a failure, try the failed step again."""


@dataclass(frozen=True)
class Retry:
    """Ask the model to write a step again: by default, the failed or current one.

    This also repairs a step that failed in a replay.
    """

    step: str = ""


@dataclass(frozen=True)
class Skip:
    """Cancel a step and continue with the next. By default it is the failed or current step."""

    step: str = ""


@dataclass(frozen=True)
class Undo:
    """Undo a step and all later ones: by default, the last step that ran.

    Variables, project files and local tables are restored. `Run.reason` names any that were not.
    """

    step: str = ""
    overwrite: bool = False
    """Also undo the user's own later changes to them, without asking."""


@dataclass(frozen=True)
class Say:
    """Send the model a message.

    It steers a running plan, tells a stopped plan what to do instead, or asks a follow-up of a
    completed plan.
    """

    text: str


@dataclass(frozen=True)
class PlanAgain:
    """Leave this plan's file as it is, and draft a new plan for the same goal."""


@dataclass(frozen=True)
class Rerun:
    """Run the plan's code again, with no model. After a change, only the affected steps run."""

    parameters: dict[str, Any] = field(default_factory=dict)
    """New values, by name. Text is read as the parameter's type."""
    request: str = ""
    """The user's follow-up that led to this rerun, if any. The model answers it afterwards."""


@dataclass(frozen=True)
class RewriteAnswer:
    """Ask the model to rewrite an out-of-date answer from the current results."""


Edit = EditStep | EditCode | AddStep | RemoveStep | MoveStep
Command = (
    Approve | Reject | Revise | Answer | Edit | Stop | Interrupt | Resume | Retry | Skip | Undo
    | Say | PlanAgain | Rerun | RewriteAnswer
)  # fmt: skip
