"""Starting a run from a plan: a new one, or one from a file, with the trust that it has earned."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import PlannerError
from ..plan import lifecycle
from ..plan.events import EventKind
from ..plan.model import Plan, PlanStatus
from ..store.plan_file import PlanFile
from ..store.sanitising import sanitise
from ..store.trust import consented
from . import attempts, effects, stored
from .live import Live
from .progress import Progress

if TYPE_CHECKING:
    from .run import Run


def begin(run: Run, plan: Plan, earlier: Plan | None = None) -> None:
    """Draft a new plan."""
    plan.status = PlanStatus.DRAFTING
    _settle(run, plan, run.wiring.plans.new(), Progress(plan.id, earlier_plan=earlier))


def plan_again(run: Run, old: Plan | None = None, goal: str = "") -> None:
    """Draft anew in an old plan's place. Its file stays, and its effect on the variables goes."""
    old = old or run.plan
    release(run, old.id)
    effects.take_back(run, old)
    new = Plan(goal or old.goal, notebook=run.wiring.notebook, continues=old.continues)
    new.replaces, new.options = old.replaces if old.rejected else old.id, old.options
    begin(run, new, run.progress.earlier_plan)


def release(run: Run, plan_id: str) -> None:
    """Take a plan over from an earlier run in this kernel, unless that one is at work."""
    for other in list(run.wiring.session.runs):
        if other is not run and other.plan.id == plan_id:
            if other.busy:
                raise PlannerError("That plan is running now. Stop it first: %plan stop")
            other.close()
            other.join()


def read(run: Run, path: Path) -> tuple[Plan, PlanFile, bool]:
    """The plan in a file, and whether this user signed it or consents to it."""
    plan, file, signed = run.wiring.plans.open(path)
    trusted = signed or run.wiring.options.trust or consented(path, plan.id)
    if not signed:
        for cell in plan.cells:
            cell.outputs = sanitise(cell.outputs)
    if not trusted:
        plan.own_files = []  # Or the file could name any of the user's files as free to overwrite.
    elif not signed and _has_all_code(plan):
        plan.approved |= bool(plan.cells)
    return plan, file, trusted


def require_code(plan: Plan, path: Path) -> None:
    if not _has_all_code(plan):
        raise PlannerError(f"{path.name} has steps with no code yet. Use `resume` to finish it.")


def _has_all_code(plan: Plan) -> bool:
    return all(step.written for step in plan.open_steps)


def open_file(
    run: Run, path: Path, *, review: bool = False, replay: bool = False, hold: bool = False
) -> None:
    """Go on with the plan in a file. No variable is touched until its code is to run.

    `review` shows even a trusted plan for approval, `replay` asks no model, and `hold` leaves
    the plan as it was saved, waiting for a command.
    """
    plan, file, trusted = read(run, path)
    release(run, plan.id)
    if file.path:
        file.claim(plan)
    review |= not trusted
    hold |= run.wiring.options.draft
    completed = plan.status == PlanStatus.COMPLETED and not plan.open_steps
    progress = Progress(plan.id, path, None if file.path else path, unprepared=True)
    progress.from_the_top, progress.newly_trusted = replay or review, not (trusted and file.path)
    # Only a plan that a model was working on owes an answer.
    by_a_model = bool(plan.provenance.model) or not _has_all_code(plan)
    progress.wants_answer = by_a_model and not completed and not replay
    with run.lock:
        if trusted and not run.plan.goal and not run.wiring.given.get("model"):
            run.rewire(model=plan.options.get("model"))  # No cell is there to name it again.
        _settle(run, plan, file, progress)
        run.live.trusted, run.live.replay = trusted, completed and not review and not hold
        if hold and not review:
            plan.status = _at_rest(plan)
        else:
            lifecycle.reopen_failed(plan)
            plan.status, plan.reason, plan.rejected = PlanStatus.RUNNING, "", False
        if review:
            stored.rewind(run)
            plan.status, plan.approved = PlanStatus.REVIEW, False
        attempts.mark_undoable(run)
    run.record(EventKind.PLAN, f"Opened {path.name}")
    if file.twin_was_edited:
        run.notice(
            f"Your edits to {path.with_suffix('.md').name} are not read: the notebook is the plan. "
            "To run them, copy that file to another name and `%plan open` it."
        )
    if completed and run.wiring.options.draft:
        run.notice("This goal has a completed plan. With --draft, none of it has run.")
    elif run.live.replay and not plan.cells:
        run.notice("This answer rests on no code, so nothing has checked that it still holds.")


def _at_rest(plan: Plan) -> PlanStatus:
    if not plan.approved and plan.open_steps and not plan.question and not plan.rejected:
        return PlanStatus.REVIEW
    return plan.status if plan.status.at_rest else PlanStatus.STOPPED


def _settle(run: Run, plan: Plan, file: PlanFile, progress: Progress) -> None:
    with run.lock:
        run.plan, run.progress, progress.afresh = plan, progress, True
        run.live = Live(model=run.live.model, host=run.live.host)
        run.wiring = replace(run.wiring)  # A new wiring gets a new agent.
        run.rewire()
        run.keeper.take(file, paused=progress.source is not None)
        effects.register(run)
    run.notify()
