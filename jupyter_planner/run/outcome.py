"""In one line, why a run that nobody is watching did not complete."""

from __future__ import annotations

from pathlib import Path

from ..plan.model import PlanStatus
from .run import Run


def how_to_trust(path: Path) -> str:
    return (
        f"{path.name} is not a plan that you approved, or it has changed since, so nothing ran. "
        "Read it, then approve it with `%plan open`, pass --trust on the command line, or set "
        f"JUPYTER_PLANNER_TRUST={path.stem.rpartition('-')[2]}."
    )


def shortfall(run: Run) -> str:
    """Empty if the run did what was asked of it."""
    plan, options = run.plan, run.wiring.options
    if plan.status == PlanStatus.COMPLETED:
        return ""
    if plan.status != PlanStatus.REVIEW:
        done, total = plan.progress
        reason = " ".join(plan.reason.split()) or "The plan was stopped."
        return (
            f"The plan {plan.status} with {done} of {total} steps ended. {reason}"
            if total
            else reason
        )
    if options.draft:
        return ""
    if not run.live.trusted and run.progress.source:
        return how_to_trust(run.progress.source)
    if run.path is None:
        return "Nothing ran, because nobody is attached to approve it. Add --yes."
    return (
        f"The draft is saved as {run.path.parent.name}/{run.path.name}, and needs approval: "
        f"add --yes, or run `%plan approve {plan.id}`."
    )
