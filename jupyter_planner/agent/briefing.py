"""Brief the model on where the work stands, from the plan alone.

The briefing opens a conversation, and reopens it after a resume, an undo or a compaction. The goal,
decisions and steps are never cut. Variables, cells and old outputs share the remaining room.
"""

from __future__ import annotations

from ..data.budget import LED, Budget
from ..data.outputs import clip
from ..data.privacy import Privacy
from ..plan.model import Plan, PlanStatus, Step, StepStatus
from . import notebook, parts, prompts
from .host import Host
from .pages import Pages
from .parts import Part, render
from .reading import Reading


def status_line(plan: Plan) -> str:
    if plan.one_shot or not plan.steps:
        return "[no plan]"
    if not plan.approved:
        return "[plan: a draft, not approved yet]"
    done, total = plan.progress
    if step := plan.active:
        return f"[plan: {done} of {total} done; now step {plan.number(step)}: {step.title[:120]}]"
    if any(step.halts for step in plan.steps):
        return "[plan: halted at a failed step, until the user retries or skips it]"
    return f"[plan: all {total} steps have ended; give the final answer]"


def checklist(plan: Plan) -> list[Part | str]:
    lines: list[Part | str] = [f"Plan: {plan.title}"]
    for number, step in enumerate(plan.steps, 1):
        lines.append(f"{number}. [{step.status}] {step.title} (id {step.id})")
        if step.status.is_open:
            lines += _particulars(step)
        elif step.note:
            lines.append(Part(f"   note: {step.note}", Privacy.SAMPLES))
    if plan.removed:
        lines.append(f"The user removed these, so do not do them: {'; '.join(plan.removed)}")
    return lines


def _particulars(step: Step) -> list[str]:
    return [
        "   (the user's: keep its wording and its place)" if step.edited else "",
        "   (the user put it here: keep its place)" if step.moved and not step.edited else "",
        step.details and f"   {step.details}",
        f"   {step.action or 'files'}: {', '.join(step.files)}" if step.files else "",
        f"   the user's checks: {'; '.join(step.checks)}" if step.checks else "",
    ]


def next_move(plan: Plan) -> str:
    if step := plan.active:
        how = "" if plan.one_shot else f"{prompts.STEPS}\n"
        return f"{how}Now do step {plan.number(step)}: {step.title}"
    if plan.status == PlanStatus.RUNNING and plan.steps:
        missing = " Say what the steps that were not done mean for it." if plan.not_done else ""
        return f"No step is open. Give the final answer.{missing}"
    if plan.open_steps:
        return "Call create_plan with the whole of the remaining work, as the user now wants it."
    return ""


def wishes(plan: Plan, budget: Budget = LED) -> list[Part | str]:
    """The goal, and all that the user has said and decided since."""
    told: list[Part | str] = [f"Goal: {plan.goal}"]
    told += [f"Decided: {d.question} → {d.choice}" for d in plan.decisions]
    for remark in plan.remarks:
        if remark.earlier_answer:
            answer = clip(remark.earlier_answer, budget.excerpt)
            told.append(Part(f"You answered: {answer}", Privacy.SAMPLES))
        told.append(f"The user then said: {remark.text}")
    return told


def brief(host: Host, reading: Reading, room: int) -> list[Part | str]:
    """Build the briefing, in about `room` bytes."""
    plan, privacy, pages = host.plan, host.options.privacy, reading.pages
    budget = Budget.for_window(host.model.window)
    ending = [*(checklist(plan) if plan.steps and not plan.one_shot else []), next_move(plan)]
    opening = wishes(plan, budget.within(room))
    room -= len(render([*opening, *ending], privacy).encode())
    budget = budget.within(room * 2 // 3)
    history = min(budget.history, max(room // 2, budget.variables))

    middle: list[Part | str] = []
    variables = reading.variables(plan.goal, budget.variables)
    middle += ["Live variables:", variables] if variables.text else ["There are no variables yet."]
    if earlier := host.earlier_plan:
        middle += [f"This follows up an earlier plan. Its goal: {earlier.goal}"]
        if earlier.parameters:
            middle += ["Its parameters, which rerun can set:"]
            middle += pages.fit([parts.source(earlier.parameters, privacy)], budget.excerpt)
        middle += _work_so_far(earlier, privacy, pages, history // 2)
        label = "Its answer, from before those results changed" if earlier.stale else "Its answer"
        middle += pages.fit([Part(f"{label}: {earlier.answer}", Privacy.SAMPLES)], budget.excerpt)
    if plan.parameters and (plan.approved or plan.cells):  # The code no longer holds the values.
        middle += ["The plan's parameters. The user may have set them since writing the goal:"]
        middle += pages.fit([parts.source(plan.parameters, privacy)], budget.excerpt)
    if plan.status == PlanStatus.DRAFTING:
        middle += pages.fit(_stored_code(plan, privacy), history)
    if any(step.has_run for step in plan.steps):
        middle += _work_so_far(plan, privacy, pages, history)
    else:
        middle += reading.previews(plan.goal, budget.preview)
    if notebook.to_fix(host) or not any(step.has_run for step in plan.steps):
        middle += notebook.overview(host, pages, budget.preview, budget.result)
    middle += notebook.proposed(plan.cell_edits)
    return [*opening, *middle, *ending]


def _stored_code(plan: Plan, privacy: Privacy) -> list[Part | str]:
    steps = [step for step in plan.open_steps if step.cells and not step.has_run]
    told: list[Part | str] = []
    for step in steps:
        code = parts.source(step.code, privacy)
        told += [f"Step {plan.number(step)} has this code, not run yet:", code]
    if steps:
        told += ["A step keeps its code if its title and details stay. Reword it to write it anew."]
    return told


def _work_so_far(plan: Plan, privacy: Privacy, pages: Pages, room: int) -> list[Part | str]:
    """The kept code and its outputs: as much as fits, and the newest by preference."""
    told: list[Part | str] = []
    share = room // 2
    done = [step for step in plan.steps if step.has_run]
    for older, step in reversed(list(enumerate(done))):
        block = pages.fit(_work_of(plan, step, privacy), share)
        room -= len(render(block, privacy).encode())
        if room < 0 and told:
            left_out = [part for one in done[: older + 1] for part in _work_of(plan, one, privacy)]
            return [f"{older + 1} earlier step(s):", pages.leave_out(left_out), *told]
        told = block + told
    return told


def _work_of(plan: Plan, step: Step, privacy: Privacy) -> list[Part | str]:
    cells = [cell for cell in step.cells if cell.ran]
    ending = "ran" if step.status != StepStatus.IN_PROGRESS else "has run so far"
    return [
        f"Step {plan.number(step)} {ending}:",
        *(parts.source(cell.code, privacy) for cell in cells),
        parts.outputs(step.outputs),
        parts.writes([write for cell in cells for write in cell.writes]),
    ]
