"""The changes that the model may make to the list of steps.

Whatever it sends, finished work and the user's steps stay where they are, and removed steps stay
out.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..errors import PlannerError
from . import lifecycle, removals
from .model import Plan, Step, StepStatus


@dataclass(frozen=True)
class Item:
    """A step as the model describes it."""

    title: str
    details: str | None = None
    files: Sequence[str] = ()
    action: str = ""
    status: StepStatus = StepStatus.PENDING
    id: str = ""


@dataclass
class Revision:
    """The outcome of applying the model's list of steps: what changed and what was corrected."""

    changes: list[str] = field(default_factory=list)
    corrections: list[str] = field(default_factory=list)
    """What the model asked for and did not get."""
    notices: list[str] = field(default_factory=list)
    """Those corrections that the user should hear of, in words for them."""


def draft(plan: Plan, items: Sequence[Item]) -> Revision:
    """Replace the open steps with a draft. A step that stays as it was keeps its stored code."""
    revision = Revision()
    old = [step for step in plan.open_steps if not step.has_run]
    steps: list[Step] = []
    for item in _allowed(plan, items, revision):
        step = _match(item, [s for s in old if s not in steps])
        if step is None:
            step = _new(plan, item)
        elif not step.edited and item.details is not None and item.details != step.details:
            step.details, step.files, step.action = item.details, list(item.files), item.action
            lifecycle.drop_waiting_code(step)
        steps.append(step)
    _keep_edited(old, steps, revision)
    if not steps:
        raise PlannerError("A plan needs at least one step that the user has not removed.")
    _keep_order(old, steps, revision)
    _arrange(plan, old, steps)
    return revision


def replan(plan: Plan, items: Sequence[Item], reason: str) -> Revision:
    """Replace the list of a running plan."""
    if sum(item.status == StepStatus.IN_PROGRESS for item in items) > 1:
        raise PlannerError("Only one step can be in_progress. Nothing changed.")
    revision = Revision()
    before, active = plan.open_steps, plan.active
    unmatched = list(plan.steps)
    wanted: list[Step] = []

    def mark(step: Step, verb: str) -> None:
        step.mark = f"{verb}: {reason}" if reason else verb
        if verb == "added" and (likeness := _likeness(plan, step.title)):
            step.mark += f" ({likeness})"
        revision.changes.append(f'{verb} "{step.title}"')

    for item in _allowed(plan, items, revision):
        step = _match(item, unmatched)
        if step is None:
            if item.status.is_open:
                wanted.append(_new(plan, item))
                mark(wanted[-1], "added")
            continue
        unmatched.remove(step)
        if step.passed_over and item.status.is_open and _is_last_to_have_run(plan, step):
            lifecycle.reopen(plan, step)
            wanted.append(step)
            mark(step, "retried")
        elif step.passed_over and item.status == StepStatus.CANCELLED:
            lifecycle.end(step, StepStatus.CANCELLED)
            mark(step, "skipped")
        elif not step.status.is_open:
            if item.status != step.status or not _same(item.title, step.title):
                revision.corrections.append(f'"{step.title}" has ended, and stays as it is.')
        elif step is active and not item.status.is_open and _may_end(step, item.status):
            lifecycle.end(step, item.status)
        elif item.status != StepStatus.CANCELLED:
            if not item.status.is_open:
                revision.corrections.append(f'"{step.title}" stays open: run its code first.')
            if not _same(item.title, step.title) and step.edited:
                revision.corrections.append(f'"{step.title}" is the user\'s wording, and stays.')
            elif not _same(item.title, step.title):
                step.title = item.title
                lifecycle.drop_waiting_code(step)
                mark(step, "reworded")
            wanted.append(step)

    if left_out := [step for step in unmatched if not step.status.is_open]:
        revision.corrections.append(f"{len(left_out)} ended step(s) that you left out stay.")
    _keep_edited([step for step in before if step.status.is_open], wanted, revision)
    for step in before:
        if step.status.is_open and step not in wanted:
            lifecycle.end(step, StepStatus.CANCELLED)
            mark(step, "dropped")
    _keep_order(plan.steps, wanted, revision)
    # A step with kept code stays ahead, so that the code stays in the order in which it ran.
    wanted.sort(key=lambda step: not step.has_run)
    was = [step for step in before if step in wanted]
    for old, new in zip(was, [step for step in wanted if step in was], strict=True):
        if old is not new:
            mark(new, "moved")
    dropped = [step for step in before if step not in wanted]
    _arrange(plan, [*before, *wanted], dropped + wanted)
    lifecycle.start_next(plan)
    return revision


def _arrange(plan: Plan, old: Sequence[Step], new: list[Step]) -> None:
    """Put the new steps in place of the old ones. Every other step stays where it is."""
    first = next((n for n, step in enumerate(plan.steps) if step in old), len(plan.steps))
    steps = plan.steps[:first] + new
    for index, step in enumerate(plan.steps[first:], first):
        if step not in old:
            steps.insert(index, step)
    for step in new:
        if step.status.is_open:
            step.status = StepStatus.PENDING
    plan.steps = steps


def _is_last_to_have_run(plan: Plan, step: Step) -> bool:
    return not any(later.has_run for later in plan.steps[plan.number(step) :])


def _may_end(step: Step, status: StepStatus) -> bool:
    if status == StepStatus.COMPLETED:
        return step.has_run and not step.checks
    return status == StepStatus.FAILED


def _same(title: str, other: str) -> bool:
    return title.casefold().strip(" .").split() == other.casefold().strip(" .").split()


def _match(item: Item, steps: Sequence[Step]) -> Step | None:
    by_id = (step for step in steps if item.id and step.id == item.id)
    by_title = (step for step in steps if _same(item.title, step.title))
    return next(by_id, None) or next(by_title, None)


def _new(plan: Plan, item: Item) -> Step:
    mark = _likeness(plan, item.title)
    return Step(item.title, item.details or "", list(item.files), item.action, mark=mark)


def _likeness(plan: Plan, title: str) -> str:
    removed = removals.resembled(title, plan.removed)
    return removed and f"like “{removed}”, which you removed"


def _allowed(plan: Plan, items: Sequence[Item], revision: Revision) -> list[Item]:
    allowed = []
    for item in items:
        listed = any(_same(item.title, step.title) for step in plan.steps)
        if not listed and (removed := removals.repeated(item.title, plan.removed)):
            revision.corrections.append(f'The user removed "{removed}", so "{item.title}" is out.')
            revision.notices.append(
                f"The model proposed “{item.title}”. It is left out, because you removed "
                f"“{removed}”. Add the step if you want it."
            )
        else:
            allowed.append(item)
    return allowed


def _keep_edited(old: Sequence[Step], steps: list[Step], revision: Revision) -> None:
    for index, step in enumerate(old):
        if step.edited and step not in steps:
            steps.insert(index, step)
            revision.corrections.append(f'"{step.title}" is the user\'s step, and stays.')


def _keep_order(old: Sequence[Step], steps: list[Step], revision: Revision) -> None:
    """Let no old step cross one that the user moved or edited. New steps keep their places."""
    zone, zones = 0, {}
    for step in old:
        is_users = step in steps and (step.moved or step.edited)
        zones[step.id] = zone + is_users
        zone += 2 * is_users
    places = [index for index, step in enumerate(steps) if step.id in zones]
    asked = [steps[index] for index in places]
    kept = sorted(asked, key=lambda step: zones[step.id])
    for index, step in zip(places, kept, strict=True):
        steps[index] = step
    if kept != asked:
        revision.corrections.append("The user's steps stay in the order that the user chose.")
        revision.notices.append("The model proposed another order. Your order is kept.")
