"""Start a new plan or open one from a file, and decide whether it is trusted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from ..errors import PlannerError
from ..plan.commands import Command
from ..plan.model import Plan, PlanStatus
from ..store.folder import PlanFolder
from ..store.plan_file import PlanFile
from ..store.sanitising import sanitise
from ..store.trust import consented
from .applied import AppliedWork
from .config import Config, OtherRun
from .consent import Consent
from .part import RunPart
from .questions import Questions
from .written import Written


class Start(Enum):
    FIND = auto()
    """The plan is a stand-in that holds the goal, until the run has found its own."""
    DRAFT = auto()
    REVIEW = auto()
    """Show it for approval, even if it is trusted. It then runs from the top."""
    REPLAY = auto()
    """Run its code from the top, with no model."""
    RESUME = auto()
    HOLD = auto()
    """Leave it as it was saved, waiting for a command."""


@dataclass(frozen=True)
class Opened:
    plan: Plan
    consent: Consent
    file: PlanFile | None
    start: Start
    source: Path | None = None
    """The file that the plan was read from."""
    earlier: Plan | None = None
    """The plan that it follows up."""
    may_set_up: bool = True
    """Whether set-up cells may create missing variables without stopping to say so first."""
    news: str = ""
    """What the model is to be told."""
    command: Command | None = None
    """What is to be applied at once."""

    @property
    def imported_from(self) -> Path | None:
        """The source, if it is Markdown, an ordinary notebook or a copy."""
        return None if self.file and self.file.path else self.source


@dataclass(eq=False)
class Finder(RunPart):
    """What a run has at hand while it chooses its plan. `plan` is a new one for the goal."""

    questions: Questions

    @property
    def others(self) -> list[OtherRun]:
        return [run for run in self.config.session.runs if run.config is not self.config]

    def applied(self, plan: Plan) -> AppliedWork:
        base = plan, self.config, self.display, self.stop
        return AppliedWork(*base, None, Written(*base, self.questions), self.questions)


Opener = Callable[[Finder], Opened]


def new_plan(plan: Plan, file: PlanFile | None, earlier: Plan | None = None) -> Opened:
    """Start a new plan, which is trusted. With no file, it is only a placeholder."""
    consent = Consent(plan)
    consent.trust()
    return Opened(plan, consent, file, Start.DRAFT if file else Start.FIND, earlier=earlier)


def always_new(finder: Finder) -> Opened:
    """Start a new plan without looking for an earlier one, as `%plan fix` needs."""
    finder.config.note_whose(finder.plan)
    return new_plan(finder.plan, finder.config.plans.new())


def plan_again(finder: Finder, old: AppliedWork, goal: str, earlier: Plan | None) -> Opened:
    """Start a new draft in place of an old plan, whose work is undone and whose file stays."""
    config = finder.config
    if not (goal := goal or old.plan.goal):
        raise PlannerError("There is no goal to plan again. Write one on the lines below %%plan.")
    release(finder, old.plan.id)
    old.discard()
    plan = Plan(goal, notebook=config.notebook, cell=finder.plan.cell or old.plan.cell)
    plan.continues, plan.options = old.plan.continues, old.plan.options
    plan.replaces = old.plan.replaces if old.plan.rejected else old.plan.id
    if earlier is None and (parent := config.session.run_of(plan.continues)):
        earlier = parent.plan
    config.note_whose(plan)
    return new_plan(plan, config.plans.new(), earlier)


def release(finder: Finder, plan_id: str) -> bool:
    """Close this kernel's earlier runs of a plan. Return whether there were any."""
    holders = [other for other in finder.others if other.plan.id == plan_id]
    for other in holders:
        if other.busy:
            raise PlannerError("That plan is running now. Stop it first: %plan stop")
        other.close()
        other.join()
    return bool(holders)


def read(
    config: Config, path: Path, folder: PlanFolder | None = None
) -> tuple[Plan, PlanFile, Consent]:
    """The plan in a file. It is trusted if this user signed it, or consents to it."""
    plan, file, signed = (folder or config.plans).open(path)
    consent = Consent(plan)
    if signed:
        consent.trust()
        return plan, file, consent
    for cell in plan.cells:
        cell.outputs = sanitise(cell.outputs)
    if not (config.options.trust or consented(path, plan.id)):
        plan.own_files = []  # Or the file could name any of the user's files as free to overwrite.
    elif plan.cells and has_all_code(plan):
        consent.approve(plan.step_by_step)
    else:
        consent.trust()
    return plan, file, consent


def has_all_code(plan: Plan) -> bool:
    return all(step.written for step in plan.open_steps)


def require_code(plan: Plan, path: Path) -> None:
    if not has_all_code(plan):
        raise PlannerError(f"{path.name} has steps with no code yet. Use `resume` to finish it.")


def open_file(finder: Finder, path: Path, start: Start = Start.RESUME) -> Opened:
    """Open the plan in a file. No variable is touched until the plan's code runs."""
    config, display = finder.config, finder.display
    plan, file, consent = read(config, path)
    if release(finder, plan.id):  # The run that had it may have saved it once more.
        plan, file, consent = read(config, path)
    if file.path:
        file.claim(plan)
    if not consent.trusted:
        start = Start.REVIEW
    elif config.options.draft and start != Start.REVIEW:
        start = Start.HOLD
    if consent.trusted and not finder.plan.goal and not config.named.get("model"):
        config.refresh(plan, model=plan.options.get("model"))  # No cell is there to name it again.

    if file.twin_was_edited:
        display.notice(
            f"Your edits to {path.with_suffix('.md').name} are not read: the notebook is the plan. "
            "To run them, copy that file to another name and `%plan open` it."
        )
    if is_complete(plan) and config.options.draft:
        display.notice("This goal has a completed plan. Because of --draft, it was not run again.")
    elif is_complete(plan) and not plan.cells and start in (Start.REPLAY, Start.RESUME):
        display.notice("This saved answer has no code to run again, so it may be out of date.")
    return Opened(plan, consent, file, start, path)


def is_complete(plan: Plan) -> bool:
    return plan.status == PlanStatus.COMPLETED and not plan.open_steps
