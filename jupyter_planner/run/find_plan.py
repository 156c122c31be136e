"""Which plan is a `%%plan` cell's? It is found by its goal, what it continues, and its notebook."""

from __future__ import annotations

import time
from copy import deepcopy
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from ..errors import PlannerError
from ..options import Mode
from ..plan import lifecycle
from ..plan.commands import Say
from ..plan.model import Option, Plan, PlanStatus, StepStatus
from ..store.folder import Entry
from .library import own_entries
from .open_plan import Finder, Opened, Start, new_plan, open_file, plan_again, read, release

SIMILAR = 0.8


def find_plan(finder: Finder, pinned: str, fresh: bool, follow: bool) -> Opened:
    """The last three are the options `--id`, `--fresh` and `--continue`."""
    config, goal = finder.config, finder.plan.goal
    for other in finder.others:
        # Until its first draft, a plan has no file by which to find it.
        if other.busy and other.has_plan and _same(other.plan.goal, goal):
            release(finder, other.plan.id)
    entries = own_entries(config.plans, config.notebook)
    fits = [e for e in entries if _same(e.goal, goal) and bool(e.continues) == follow]
    if pinned:
        return _reuse(finder, config.plans.locate(pinned), fresh)
    if follow:
        return _follow(finder, entries, fits, fresh)
    if config.options.mode == Mode.OFF:
        return new_plan(finder.plan, config.plans.new())
    if fits:
        return _reuse(finder, _pick(finder, fits), fresh)
    if not fresh and (amended := _offer_to_amend(finder, _similar(goal, entries))):
        return amended
    finder.applied(finder.plan).discard()  # Its last plan may have been rejected, or not saved.
    return new_plan(finder.plan, config.plans.new())


def _same(goal: str, other: str) -> bool:
    return goal.split() == other.split()


def _pick(finder: Finder, fits: list[Entry]) -> Path:
    fits = [entry for entry in fits if entry.notebook == finder.config.notebook] or fits
    if len(fits) == 1:
        return fits[0].path
    options = {}
    for entry in fits[:8]:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.modified))
        options[Option(entry.path.stem, f"{entry.status}, {when}", entry is fits[0])] = entry
    text = "Several plans fit this cell. Which is it? (`%%plan --id ID` pins one.)"
    return options[finder.questions.choose(text, *options)].path


def _reuse(finder: Finder, path: Path, fresh: bool, earlier: Plan | None = None) -> Opened:
    goal = finder.plan.goal
    plan, _, consent = read(finder.config, path)
    if fresh or plan.rejected:
        return plan_again(finder, finder.applied(plan), goal, earlier)
    if goal and not _same(goal, plan.goal):  # A pinned cell whose goal was edited.
        if amended := _offer_to_amend(finder, path):
            return amended
        finder.display.notice(
            f"The cell's goal differs from that of plan {plan.id}, which it is pinned to."
        )
    if plan.status == PlanStatus.COMPLETED:
        return replace(open_file(finder, path, Start.REPLAY), may_set_up=False)
    if consent.trusted and plan.approved and not finder.config.options.draft:
        done, total = plan.progress
        resume = Option("Resume", "Go on from where it stopped", recommended=True)
        text = f"This cell's plan is unfinished, with {done} of {total} steps done."
        if finder.questions.choose(text, resume, Option("Plan again")) is not resume:
            return plan_again(finder, finder.applied(plan), goal, earlier)
    return open_file(finder, path)


def _follow(finder: Finder, entries: list[Entry], fits: list[Entry], fresh: bool) -> Opened:
    """`--continue`: resume the last plan, follow it up, or find the follow-up that it has."""
    config, blank = finder.config, finder.plan
    before = [other for other in finder.others if other.plan.steps or other.plan.answer]
    if not before and not entries:
        raise PlannerError("There is no earlier plan to continue. Leave out --continue.")
    last = before[-1].plan if before else read(config, entries[0].path)[0]
    parents, line = {entry.id: entry.continues for entry in entries}, [last.id]
    while (parent := parents.get(line[-1])) and parent not in line:
        line.append(parent)
    if before:
        here = [r.plan.id for r in before if config.cell and r.config.cell == config.cell]
        fits = [e for e in fits if e.continues == last.id or e.id in (*line, *here)]
    if fits:
        earlier = last if fits[0].continues == last.id else None
        return _reuse(finder, _pick(finder, fits), fresh, earlier)
    said = not blank.goal or any(_same(remark.text, blank.goal) for remark in last.remarks)
    path = before[-1].path if before else entries[0].path
    if path is None and not blank.goal:
        raise PlannerError("The last run has no plan file. Go on with it by `%plan resume`.")
    if path is None or (last.status == PlanStatus.COMPLETED and not said):
        blank.continues, blank.options = last.id, last.options
        return new_plan(blank, config.plans.new(), earlier=last)
    if said:
        return open_file(finder, path)
    opened = open_file(finder, path, Start.HOLD)
    return replace(opened, command=Say(blank.goal) if opened.consent.trusted else None)


def _similar(goal: str, entries: list[Entry]) -> Path | None:
    goal = " ".join(goal.casefold().split())
    for entry in entries:
        matcher = SequenceMatcher(None, goal[:2000], " ".join(entry.goal.casefold().split())[:2000])
        if entry.total and matcher.quick_ratio() >= SIMILAR and matcher.ratio() >= SIMILAR:
            return entry.path
    return None


def _offer_to_amend(finder: Finder, path: Path | None) -> Opened | None:
    # Two cells may well differ by one word, so only a person can say that it is an edit.
    config, new = finder.config, finder.plan
    if path is None or not config.can_ask:
        return None
    old, _, consent = read(config, path)
    applied = ", ".join(sorted(finder.applied(old).applied_to()))
    if not consent.trusted or (config.options.yes and not applied):
        return None
    amend = Option("Amend that plan", "Keep the steps that still fit", recommended=True)
    anew = Option("Draft a new plan", applied and f"On top of what that one did to {applied}")
    text = f"This goal is close to that of an earlier plan: “{old.goal}”"
    if finder.questions.choose(text, amend, anew, yes_answers=False) is not amend:
        return None
    release(finder, old.id)
    finder.applied(old).discard()
    new.title, new.context, new.decisions = old.title, old.context, old.decisions
    new.steps = [deepcopy(step) for step in old.steps if step.status != StepStatus.CANCELLED]
    new.parameters, new.options = old.parameters, old.options
    new.inputs, new.setup, new.own_files = old.inputs, old.setup, old.own_files
    if new.steps:
        lifecycle.undo(new, 0)
    news = f"Amend this plan, which was written for a slightly different goal: {old.goal}"
    return replace(new_plan(new, config.plans.new()), news=news)
