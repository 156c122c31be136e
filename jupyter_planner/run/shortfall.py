"""In one line, why a run that nobody is watching did not complete."""

from __future__ import annotations

from ..plan.model import PlanStatus
from .consent import how_to_trust
from .run import Run


def shortfall(run: Run) -> str:
    """Empty if the run did what was asked of it."""
    plan = run.plan
    if plan.status == PlanStatus.COMPLETED:
        return ""
    if plan.status != PlanStatus.REVIEW:
        done, total = plan.progress
        reason = " ".join(plan.reason.split()) or "The plan was stopped."
        progress = f"The plan {plan.status} with {done} of {total} steps done. " if total else ""
        return progress + reason
    if run.config.options.draft:
        return ""
    if run.live.untrusted and run.source:
        return how_to_trust(run.source)
    if run.path is None:
        return "Nothing ran, because nobody is attached to approve it. Add --yes."
    return (
        f"The draft is saved as {run.path.parent.name}/{run.path.name}, and needs approval: "
        f"add --yes, or run `%plan approve {plan.id}`."
    )
