"""Which plan is a `%%plan` cell's? It is found by its goal, what it continues, and its notebook."""

from __future__ import annotations

import time
from copy import deepcopy
from difflib import SequenceMatcher
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import PlannerError
from ..options import Mode
from ..plan import lifecycle
from ..plan.commands import Say
from ..plan.model import Option, Plan, PlanStatus, StepStatus
from ..store.folder import Entry, PlanFolder
from . import commands, effects, opening

if TYPE_CHECKING:
    from .run import Run

SIMILAR = 0.8


def is_ours(entry: Entry, plans: PlanFolder, notebook: str) -> bool:
    """Whether a plan may be this notebook's. A notebook that is gone was probably renamed."""
    other = entry.notebook
    return not notebook or not other or other == notebook or not (plans.home / other).exists()


def own_entries(plans: PlanFolder, notebook: str) -> list[Entry]:
    """This notebook's plans, newest first, without those that were rejected or planned again."""
    entries = [e for e in plans.entries() if not (e.problem or e.imported or e.rejected)]
    replaced = {entry.replaces for entry in entries}
    return [e for e in entries if is_ours(e, plans, notebook) and e.id not in replaced]


def start_cell(run: Run, pinned: str = "", fresh: bool = False, follow: bool = False) -> None:
    wiring, goal = run.wiring, run.plan.goal
    for other in list(wiring.session.runs):
        # Until its first draft, a plan has no file by which to find it.
        if (
            other is not run
            and other.busy
            and other.keeper.settled
            and _same(other.plan.goal, goal)
        ):
            opening.release(run, other.plan.id)
    entries = own_entries(wiring.plans, wiring.notebook)
    fits = [e for e in entries if _same(e.goal, goal) and bool(e.continues) == follow]
    if pinned:
        _reuse(run, wiring.plans.locate(pinned), fresh)
    elif follow:
        _follow(run, entries, fits, fresh)
    elif wiring.options.mode == Mode.OFF:
        opening.begin(run, run.plan)
    elif fits:
        _reuse(run, _pick(run, fits), fresh)
    elif fresh or not _offer_to_amend(run, _similar(run, entries)):
        effects.take_back(run, run.plan)  # Its last plan may have been rejected, or never saved.
        opening.begin(run, run.plan)


def _same(goal: str, other: str) -> bool:
    return goal.split() == other.split()


def _pick(run: Run, fits: list[Entry]) -> Path:
    named = [entry for entry in fits if entry.notebook == run.wiring.notebook]
    fits = named or fits
    if len(fits) == 1:
        return fits[0].path
    options = {
        Option(
            entry.path.stem,
            f"{entry.status}, {time.strftime('%Y-%m-%d %H:%M', time.localtime(entry.modified))}",
            entry is fits[0],
        ): entry
        for entry in fits[:8]
    }
    text = "Several plans fit this cell. Which is it? (`%%plan --id ID` pins one.)"
    return options[run.person.choose(text, *options)].path


def _reuse(run: Run, path: Path, fresh: bool) -> None:
    goal = run.plan.goal
    plan, _, trusted = opening.read(run, path)
    if fresh or plan.rejected:
        return opening.plan_again(run, plan, goal)
    if goal and not _same(goal, plan.goal):  # A pinned cell whose goal was edited.
        if _offer_to_amend(run, path):
            return None
        run.notice(f"The cell's goal differs from that of plan {plan.id}, which it is pinned to.")
    completed = plan.status == PlanStatus.COMPLETED
    if trusted and plan.approved and not completed and not run.wiring.options.draft:
        done, total = plan.progress
        resume = Option("Resume", "Go on from where it stopped", recommended=True)
        text = f"This cell's plan is unfinished, with {done} of {total} steps done."
        if run.person.choose(text, resume, Option("Plan again")) is not resume:
            return opening.plan_again(run, plan, goal)
    notices = list(run.live.notices)
    opening.open_file(run, path, replay=completed)
    run.live.notices[:0] = notices
    run.progress.may_set_up = not completed
    return None


def _follow(run: Run, entries: list[Entry], fits: list[Entry], fresh: bool) -> None:
    """`--continue`: resume the last plan, follow it up, or find the follow-up that it has."""
    goal = run.plan.goal
    before = [r for r in run.wiring.session.runs if r is not run and (r.plan.steps or r.answer)]
    if not before and not entries:
        raise PlannerError("There is no earlier plan to continue. Leave out --continue.")
    last = before[-1].plan if before else opening.read(run, entries[0].path)[0]
    parents, line = {entry.id: entry.continues for entry in entries}, [last.id]
    while (parent := parents.get(line[-1])) and parent not in line:
        line.append(parent)
    if before:
        here = [r.plan.id for r in before if run.wiring.cell and r.wiring.cell == run.wiring.cell]
        fits = [e for e in fits if e.continues == last.id or e.id in (*line, *here)]
    if fits:
        run.progress.earlier_plan = last if fits[0].continues == last.id else None
        return _reuse(run, _pick(run, fits), fresh)
    said = not goal or any(_same(remark.text, goal) for remark in last.remarks)
    path = before[-1].path if before else entries[0].path
    if path is None and not goal:
        raise PlannerError("The last run has no plan file. Go on with it by `%plan resume`.")
    if path is None or (last.status == PlanStatus.COMPLETED and not said):
        run.plan.continues, run.plan.options = last.id, last.options
        return opening.begin(run, run.plan, earlier=last)
    opening.open_file(run, path, hold=not said)
    if not said and run.live.trusted:
        commands.apply(run, Say(goal))
    return None


def _similar(run: Run, entries: list[Entry]) -> Path | None:
    goal = " ".join(run.plan.goal.casefold().split())
    for entry in entries:
        matcher = SequenceMatcher(None, goal[:2000], " ".join(entry.goal.casefold().split())[:2000])
        if entry.total and matcher.quick_ratio() >= SIMILAR and matcher.ratio() >= SIMILAR:
            return entry.path
    return None


def _offer_to_amend(run: Run, path: Path | None) -> bool:
    # Two cells may well differ by one word, so only a person can say that it is an edit.
    if path is None or not run.person.reachable:
        return False
    old, _, trusted = opening.read(run, path)
    applied = ", ".join(sorted(effects.applied_to(run, old)))
    if not trusted or (run.wiring.options.yes and not applied):
        return False
    amend = Option("Amend that plan", "Keep the steps that still fit", recommended=True)
    text = f"This goal is close to that of an earlier plan: “{old.goal}”"
    anew = Option("Draft a new plan", applied and f"On top of what that one did to {applied}")
    if run.person.choose(text, amend, anew, yes_answers=False) is not amend:
        return False
    opening.release(run, old.id)
    effects.take_back(run, old)
    new = Plan(run.plan.goal, old.title, old.context, notebook=run.wiring.notebook)
    new.steps = [deepcopy(step) for step in old.steps if step.status != StepStatus.CANCELLED]
    new.decisions, new.parameters, new.options = old.decisions, old.parameters, old.options
    new.inputs, new.setup, new.own_files = old.inputs, old.setup, old.own_files
    lifecycle.reopen_failed(new)
    lifecycle.rewind(new)
    opening.begin(run, new)
    run.tell_model(f"Amend this plan, which was written for a slightly different goal: {old.goal}")
    return True
