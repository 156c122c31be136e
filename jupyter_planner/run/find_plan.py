"""Find a `%%plan` cell's plan, by its goal, its notebook, and the plan that it follows up."""

from __future__ import annotations

import time
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..errors import PlannerError
from ..options import Mode
from ..plan import goals, lifecycle
from ..plan.commands import Say
from ..plan.model import Option, Plan, PlanStatus, StepStatus
from ..store.folder import Entry, in_use
from ..store.ownership import Tie
from ..store.user_notebook import GoalCell, SavedResult
from ..store.whereabouts import agreed_result, lasting_id
from .bring_plan import bring_plan, is_this_cells, offer_stray, require_file
from .config import OtherRun
from .open_plan import (
    Finder,
    Opened,
    Start,
    new_plan,
    open_file,
    plan_again,
    read,
    release,
)


def find_plan(finder: Finder, pinned: str, fresh: bool, follow: bool) -> Opened:
    """Find or start the plan. The options are `--id`, `--fresh` and `--continue`, in order."""
    config, blank = finder.config, finder.plan
    for other in finder.others:
        # Until its first draft, a plan has no file by which to find it.
        if other.busy and other.has_plan and goals.is_same(other.plan.goal, blank.goal):
            release(finder, other.plan.id)
    config.missing = None
    blank.cell = lasting_id(config.cell)
    config.session.whereabouts.note(GoalCell(blank.cell, blank.goal))
    search = _Search(finder, fresh, follow)
    if pinned:
        return search.pinned(pinned)
    opened = search.follow_up() if follow else search.by_goal()
    if opened.source is None:
        config.note_whose(opened.plan)
    return opened


@dataclass
class _Search:
    finder: Finder
    fresh: bool
    follow: bool

    def __post_init__(self) -> None:
        self.config, self.blank = self.finder.config, self.finder.plan
        self.goal = self.blank.goal

    @cached_property
    def saved(self) -> SavedResult | None:
        """What the cell showed when its notebook was saved."""
        config = self.config
        if not config.in_a_cell:
            return None
        if not config.notebook:
            return agreed_result(config.folder, self.goal)
        return config.session.whereabouts.saved_result(GoalCell(self.blank.cell, self.goal))

    def pinned(self, reference: str) -> Opened:
        try:
            path = self.config.plans.locate(reference)
        except PlannerError:
            if not bring_plan(self.finder, self.saved):
                require_file(self.finder, self.saved)
            path = self.config.plans.locate(reference)
        plan = read(self.config, path)[0]
        is_edited = self.goal and not goals.is_same(self.goal, plan.goal)
        if is_edited and not (self.fresh or plan.rejected):
            if offered := self._offer(path):
                return offered
            self.finder.display.notice(
                f"The cell's goal differs from that of plan {plan.id}, which it is pinned to."
            )
        return self._reuse(path)

    def by_goal(self) -> Opened:
        plans = self.config.plans
        if self.config.options.mode == Mode.OFF:
            return new_plan(self.blank, plans.new())
        if fits := self._own(self._with_goal()):
            return self._take(self._pick(fits))
        if not self.fresh and (found := self._look_further()):
            return found
        self.finder.applied(self.blank).discard()  # Its last plan may be rejected, or not saved.
        return new_plan(self.blank, plans.new())

    def follow_up(self) -> Opened:
        """`--continue`: resume the last plan, follow it up, or find the follow-up that it has."""
        finder, config, blank = self.finder, self.config, self.blank
        before = [other for other in finder.others if other.plan.steps or other.plan.answer]
        blank.continues = before[-1].plan.id if before else ""
        is_unknown = self.goal and not self._own(self._with_goal())
        if is_unknown and not self.fresh and (found := self._look_further()):
            return found
        entries = self._own(in_use(config.plans.entries()))
        if not before and not entries:
            raise PlannerError("There is no earlier plan to continue. Leave out --continue.")
        last = before[-1].plan if before else read(config, entries[0].path)[0]
        if fits := self._follow_ups(last, entries, before):
            earlier = last if fits[0].continues == last.id else None
            return self._take(self._pick(fits), earlier)
        said = not self.goal or any(goals.is_same(one.text, self.goal) for one in last.remarks)
        path = before[-1].path if before else entries[0].path
        if path is None and not self.goal:
            raise PlannerError("The last run has no plan file. Use `%plan resume` to continue it.")
        if path is None or (last.status == PlanStatus.COMPLETED and not said):
            blank.continues, blank.options = last.id, last.options
            return new_plan(blank, config.plans.new(), earlier=last)
        if said:
            return open_file(finder, path)
        opened = open_file(finder, path, Start.HOLD)
        return replace(opened, command=Say(self.goal) if opened.consent.trusted else None)

    def _follow_ups(self, last: Plan, entries: list[Entry], before: list[OtherRun]) -> list[Entry]:
        """The plans with the cell's goal that fit after what has run in this kernel."""
        fits = [entry for entry in self._with_goal() if entry in entries]
        if not before:
            return fits
        parents, line = {entry.id: entry.continues for entry in entries}, [last.id]
        while (parent := parents.get(line[-1])) and parent not in line:
            line.append(parent)
        cell = self.config.cell
        here = [run.plan.id for run in before if cell and run.config.cell == cell]
        return [e for e in fits if e.continues == last.id or e.id in (*line, *here)]

    def _with_goal(self) -> list[Entry]:
        """The folder's plans that have the cell's goal, whichever notebook they belong to."""
        entries = in_use(self.config.plans.entries())
        fits = [entry for entry in entries if goals.is_same(entry.goal, self.goal)]
        return [entry for entry in fits if bool(entry.continues) == self.follow]

    def _own(self, entries: list[Entry]) -> list[Entry]:
        ownership = self.config.ownership()
        return [entry for entry in entries if ownership.tie(entry) == Tie.OWN]

    def _look_further(self) -> Opened | None:
        """Look for the cell's plan elsewhere, when this notebook has none with this exact goal."""
        finder = self.finder
        if not any(map(self._is_this_cells, self._similar())):
            bring_plan(finder, self.saved)
            if fits := self._own(self._with_goal()):
                return self._take(self._pick(fits), self._parent(fits[0].continues))
            if stray := offer_stray(finder, self._with_goal()):
                return self._take(stray)
            require_file(finder, self.saved)
        similar = [entry for entry in self._similar() if entry.total]
        if self.follow:  # Its words may well be close to those of the plans that it follows.
            similar = [e for e in similar if e.continues and self._is_this_cells(e)]
        similar.sort(key=self._is_this_cells, reverse=True)
        return self._offer(similar[0].path) if similar else None

    def _similar(self) -> list[Entry]:
        entries = in_use(self.config.plans.entries())
        return self._own([entry for entry in entries if goals.is_similar(self.goal, entry.goal)])

    def _is_this_cells(self, entry: Entry) -> bool:
        return is_this_cells(self.finder, entry, self.saved)

    def _has_another_cell(self, goal: str) -> bool:
        cells = self.config.ownership().notebook.goal_cells
        others = [cell for cell in cells if cell.id not in ("", self.blank.cell)]
        return bool(self.blank.cell) and any(goals.is_same(cell.goal, goal) for cell in others)

    def _parent(self, plan_id: str) -> Plan | None:
        run = self.config.session.run_of(plan_id)
        return run.plan if run else None

    def _pick(self, fits: list[Entry]) -> Path:
        fits = [entry for entry in fits if entry.notebook == self.config.notebook] or fits
        if len(fits) > 1 and (saved := self.saved):
            fits = [entry for entry in fits if saved.names(entry.path, entry.id)] or fits
        if len(fits) == 1:
            return fits[0].path
        options = {}
        for entry in fits[:8]:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.modified))
            options[Option(entry.path.stem, f"{entry.status}, {when}", entry is fits[0])] = entry
        text = (
            "Several plans fit this cell. Which do you want? (`%%plan --id ID` pins the cell to "
            "one.)"
        )
        return options[self.finder.questions.choose(text, *options)].path

    def _take(self, path: Path, earlier: Plan | None = None) -> Opened:
        """Open a plan as this cell's own."""
        self._relabel(path)
        return self._reuse(path, earlier)

    def _relabel(self, path: Path) -> None:
        """Update a plan's file with the notebook's current name and the goal's current wording."""
        config = self.config
        plan, _, signed = config.plans.open(path)
        config.note_whose(plan, self.blank.cell)
        is_renamed = config.notebook and plan.notebook not in ("", config.notebook)
        if not signed or (goals.is_same(plan.goal, self.goal) and not is_renamed):
            return
        release(self.finder, plan.id)
        plan, file, signed = config.plans.open(path)  # The run that had it may have saved it.
        if signed and not file.twin_was_edited:
            plan.goal, plan.cell = self.goal, self.blank.cell or plan.cell
            plan.notebook = config.notebook or plan.notebook
            with suppress(PlannerError):  # A plan in a read-only folder can still be replayed.
                file.save(plan)

    def _reuse(self, path: Path, earlier: Plan | None = None) -> Opened:
        finder = self.finder
        plan, _, consent = read(self.config, path)
        if self.fresh or plan.rejected:
            return plan_again(finder, finder.applied(plan), self.goal, earlier)
        if plan.status == PlanStatus.COMPLETED:
            return replace(open_file(finder, path, Start.REPLAY), may_set_up=False)
        if consent.trusted and plan.approved and not self.config.options.draft:
            done, total = plan.progress
            resume = Option("Resume", "Go on from where it stopped", recommended=True)
            text = f"This cell's plan is unfinished, with {done} of {total} steps done."
            if finder.questions.choose(text, resume, Option("Plan again")) is not resume:
                return plan_again(finder, finder.applied(plan), self.goal, earlier)
        return open_file(finder, path)

    def _offer(self, path: Path) -> Opened | None:
        """Offer the plan of a slightly different goal, as it is or to amend."""
        # Two cells may well differ by one word, so only a person can say that it is an edit.
        finder, config = self.finder, self.config
        if not config.can_ask:
            return None
        old, _, consent = read(config, path)
        applied = ", ".join(sorted(finder.applied(old).applied_to()))
        is_own = bool(self._own([e for e in config.plans.entries() if e.id == old.id]))
        is_free = is_own and not self._has_another_cell(old.goal)
        is_typo = is_free and goals.is_respelt(old.goal, self.goal)
        would_amend = consent.trusted and (applied or not config.options.yes)
        if not is_typo and not would_amend:
            return None
        use = Option("Use that plan as it is", "Only the goal's wording changes", is_typo)
        amend = Option("Amend that plan", "Keep the steps that still fit", not is_typo)
        anew = Option(
            "Draft a new plan", applied and f"The earlier plan's changes to {applied} stay"
        )
        options = [amend, anew] if consent.trusted else [anew]
        if is_typo:
            options.insert(0, use)
        elif is_free:
            options.append(use)
        text = f"This goal is close to that of an earlier plan: “{old.goal}”"
        choice = finder.questions.choose(text, *options, yes_answers=False)
        if choice is use:
            return self._take(path, self._parent(old.continues))
        return self._amend(old) if choice is amend else None

    def _amend(self, old: Plan) -> Opened:
        finder, new = self.finder, self.blank
        release(finder, old.id)
        finder.applied(old).discard()
        new.title, new.context, new.decisions = old.title, old.context, old.decisions
        new.steps = [deepcopy(step) for step in old.steps if step.status != StepStatus.CANCELLED]
        new.parameters, new.options = old.parameters, old.options
        new.inputs, new.setup, new.own_files = old.inputs, old.setup, old.own_files
        new.works_in, new.starts_in = old.works_in, old.starts_in
        new.continues = old.continues if self.follow else ""
        if new.steps:
            lifecycle.undo(new, 0)
        news = f"Amend this plan, which was written for a slightly different goal: {old.goal}"
        opened = new_plan(new, self.config.plans.new(), self._parent(new.continues))
        return replace(opened, news=news)
