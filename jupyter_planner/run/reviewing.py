"""Putting a draft to whoever decides: `--yes`, a callback, or the person at the checklist."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..plan.events import EventKind
from ..plan.model import PlanStatus
from . import commands, recipe, requests

if TYPE_CHECKING:
    from .run import Run


def review(run: Run) -> None:
    """If nobody decides here, the run's thread ends, and a command will start it again."""
    plan, wiring = run.plan, run.wiring
    if not run.keeper.paused and run.live.trusted and not run.progress.unprepared:
        recipe.update(run)
    with run.changing():
        if run.status != PlanStatus.REVIEW:
            return
        run.progress.reviewed = True
    needed = sum(not step.written for step in plan.open_steps) + 1
    if needed > 1 and needed > (left := requests.requests_left(run)):
        run.notice(
            f"This plan needs at least {needed} more model requests, and --max-iterations leaves "
            f"{max(left, 0)}. It will stop at the limit and offer to go on."
        )
    if wiring.options.draft:
        return
    verdict: object = wiring.options.yes and run.live.trusted
    if not verdict and wiring.approve:
        before = {step.id: (step.title, step.details) for step in plan.steps}
        verdict = run.person.call_safely("approve", wiring.approve, plan)
        for step in plan.steps:
            step.edited |= before.pop(step.id, None) != (step.title, step.details)
        plan.removed += [title for title, _ in before.values()]
    elif not verdict:
        return
    with run.lock:
        if run.status != PlanStatus.REVIEW:
            return
        if isinstance(verdict, str) and verdict.strip():
            commands.revise(run, verdict.strip())
        elif verdict:
            commands.approve(run)
        else:
            commands.reject(run)
    by = "--yes" if wiring.options.yes else "the approve callback"
    run.record(EventKind.COMMAND, f"Reviewed by {by}: {verdict}")
