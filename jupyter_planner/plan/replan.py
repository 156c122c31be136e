"""The changes that the model may make to the list of steps.

Whatever it sends, finished work and the user's steps stay, and removed steps stay out.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ..errors import PlannerError
from . import lifecycle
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
class Outcome:
    changes: list[str] = field(default_factory=list)
    corrections: list[str] = field(default_factory=list)
    """What the model asked for and did not get."""


def draft(plan: Plan, items: Sequence[Item]) -> Outcome:
    """Replace the open steps with a draft. A step that stays as it was keeps its stored code."""
    outcome = Outcome()
    fixed = [step for step in plan.steps if step.has_run or not step.status.is_open]
    old = [step for step in plan.steps if step not in fixed]
    steps: list[Step] = []
    for item in _allowed(plan, items, outcome):
        step = _match(item, [s for s in old if s not in steps])
        if step is None:
            step = _new(item)
        elif not step.edited and item.details is not None and item.details != step.details:
            step.details, step.files, step.action = item.details, list(item.files), item.action
            lifecycle.drop_waiting_code(step)
        steps.append(step)
    _keep_edited(old, steps, outcome)
    if not steps:
        raise PlannerError("A plan needs at least one step that the user has not removed.")
    for step in steps:
        step.status = StepStatus.PENDING
    plan.steps = fixed + steps
    return outcome


def replan(plan: Plan, items: Sequence[Item], reason: str, spent: Collection[str] = ()) -> Outcome:
    """Replace the list of a running plan. Steps whose titles are in `spent` cannot be retried."""
    if sum(item.status == StepStatus.IN_PROGRESS for item in items) > 1:
        raise PlannerError("Only one step can be in_progress. Nothing changed.")
    outcome = Outcome()
    before, active = plan.open_steps, plan.active
    unmatched = list(plan.steps)
    wanted: list[Step] = []

    def mark(step: Step, verb: str) -> None:
        step.mark = f"{verb}: {reason}" if reason else verb
        outcome.changes.append(f'{verb} "{step.title}"')

    for item in _allowed(plan, items, outcome):
        step = _match(item, unmatched)
        if step is None:
            if item.status.is_open:
                wanted.append(_new(item))
                mark(wanted[-1], "added")
            continue
        unmatched.remove(step)
        if step.status == StepStatus.FAILED and item.status.is_open and step.title not in spent:
            wanted.append(lifecycle.reopen(plan, step))
            mark(wanted[-1], "retried")
        elif step.status == StepStatus.FAILED and item.status == StepStatus.CANCELLED:
            step.status = StepStatus.CANCELLED
            mark(step, "skipped")
        elif not step.status.is_open:
            if item.status != step.status or not _same(item.title, step.title):
                outcome.corrections.append(f'"{step.title}" has ended, and stays as it is.')
        elif step is active and not item.status.is_open and _may_end(step, item.status):
            lifecycle.end(step, item.status)
        elif item.status != StepStatus.CANCELLED:
            if not item.status.is_open:
                outcome.corrections.append(f'"{step.title}" stays open: run its code first.')
            if not _same(item.title, step.title) and step.edited:
                outcome.corrections.append(f'"{step.title}" is the user\'s wording, and stays.')
            elif not _same(item.title, step.title):
                step.title = item.title
                lifecycle.drop_waiting_code(step)
                mark(step, "reworded")
            wanted.append(step)

    if left_out := [step for step in unmatched if not step.status.is_open]:
        outcome.corrections.append(f"{len(left_out)} ended step(s) that you left out stay.")
    _keep_edited([step for step in before if step.status.is_open], wanted, outcome)
    for step in before:
        if step.status.is_open and step not in wanted:
            lifecycle.end(step, StepStatus.CANCELLED)
            mark(step, "dropped")
    # A step with kept code stays ahead, so that the code stays in the order in which it ran.
    wanted.sort(key=lambda step: not step.has_run)
    was = [step for step in before if step in wanted]
    for old, new in zip(was, [step for step in wanted if step in was], strict=True):
        if old is not new:
            mark(new, "moved")
    plan.steps = [step for step in plan.steps if not step.status.is_open] + wanted
    for step in wanted:
        step.status = StepStatus.PENDING
    lifecycle.start_next(plan)
    return outcome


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


def _new(item: Item) -> Step:
    return Step(item.title, item.details or "", list(item.files), item.action)


def _allowed(plan: Plan, items: Sequence[Item], outcome: Outcome) -> list[Item]:
    allowed = []
    for item in items:
        listed = any(_same(item.title, step.title) for step in plan.steps)
        if not listed and any(_same(item.title, title) for title in plan.removed):
            outcome.corrections.append(f'The user removed "{item.title}", so it stays out.')
        else:
            allowed.append(item)
    return allowed


def _keep_edited(old: Sequence[Step], steps: list[Step], outcome: Outcome) -> None:
    for index, step in enumerate(old):
        if step.edited and step not in steps:
            steps.insert(index, step)
            outcome.corrections.append(f'"{step.title}" is the user\'s step, and stays.')
