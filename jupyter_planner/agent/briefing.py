"""Where the work stands, told from the plan alone.

It opens a conversation, and reopens one after a resume, an undo or a compaction. The goal, the
decisions and the steps are always whole; variables, cells and old outputs share what room is left.
"""

from __future__ import annotations

from ..data.outputs import clip
from ..data.privacy import Privacy
from ..plan.model import Plan, PlanStatus, Step, StepStatus
from . import parts
from .host import Host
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
        return f"Now do step {plan.number(step)}: {step.title}"
    if plan.status == PlanStatus.RUNNING and plan.steps:
        missing = " Say what the steps that were not done mean for it." if plan.not_done else ""
        return f"No step is open. Give the final answer.{missing}"
    if plan.open_steps:
        return "Call create_plan with the whole of the remaining work, as the user now wants it."
    return ""


def wishes(plan: Plan) -> list[Part | str]:
    """The goal, and all that the user has said and decided since."""
    told: list[Part | str] = [f"Goal: {plan.goal}"]
    told += [f"Decided: {d.question} → {d.choice}" for d in plan.decisions]
    for remark in plan.remarks:
        if remark.earlier_answer:
            told.append(Part(f"You answered: {clip(remark.earlier_answer, 600)}", Privacy.SAMPLES))
        told.append(f"The user then said: {remark.text}")
    return told


def brief(host: Host, reading: Reading, budget: int) -> list[Part | str]:
    plan, privacy = host.plan, host.options.privacy
    ending = [*(checklist(plan) if plan.steps and not plan.one_shot else []), next_move(plan)]
    opening = wishes(plan)
    room = max(budget - len(render([*opening, *ending], privacy).encode()), 600)

    middle: list[Part | str] = []
    variables = reading.variables(plan.goal, min(2000, room // 2))
    middle += ["Live variables:", variables] if variables.text else ["There are no variables yet."]
    if earlier := host.earlier_plan:
        middle += [f"This follows up an earlier plan. Its goal: {earlier.goal}"]
        middle += [f"Decided then: {d.question} → {d.choice}" for d in earlier.decisions]
        middle += work_so_far(earlier, privacy, min(3000, room // 3))
        middle += [Part(f"Its answer: {clip(earlier.answer, room // 6)}", Privacy.SAMPLES)]
    if plan.parameters and plan.approved:  # The steps' code no longer holds their values.
        middle += [
            "The plan's parameters:",
            parts.source(clip(plan.parameters, room // 8), privacy),
        ]
    if plan.status == PlanStatus.DRAFTING:
        middle += _stored_code(plan, privacy, min(12_000, room // 2))
    if any(step.has_run for step in plan.steps):
        middle += work_so_far(plan, privacy, min(12_000, room // 2))
    else:
        for _, preview in reading.files.named_in(plan.goal)[:3]:
            middle += [reading.describe(clip(preview.text, min(1200, room // 6)))]
        if cells := host.recent_cells():
            code = clip("\n\n".join(clip(cell, 500) for cell in cells), min(1500, room // 4))
            middle += ["The notebook's last cells:", parts.source(code, privacy)]
    return [*opening, *middle, *ending]


def _stored_code(plan: Plan, privacy: Privacy, budget: int) -> list[Part | str]:
    steps = [step for step in plan.open_steps if step.cells and not step.has_run]
    told: list[Part | str] = []
    for step in steps:
        code = parts.source(clip(step.code, max(budget // len(steps), 120)), privacy)
        told += [f"Step {plan.number(step)} has this code, not run yet:", code]
    if steps:
        told += ["A step keeps its code if its title and details stay. Reword it to write it anew."]
    return told


def work_so_far(plan: Plan, privacy: Privacy, budget: int) -> list[Part | str]:
    """The kept code and its outputs: as much as fits, and the newest by preference."""
    told: list[Part | str] = []
    share = max(budget // 4, 200)
    for number, step in reversed(list(enumerate(plan.steps, 1))):
        cells = [cell for cell in step.cells if cell.ran]
        if not cells:
            continue
        ending = "ran" if step.status != StepStatus.IN_PROGRESS else "has run so far"
        block: list[Part | str] = [
            f"Step {number} {ending}:",
            parts.source(clip("\n".join(cell.code for cell in cells), share), privacy),
            parts.outputs(step.outputs, share),
            parts.writes([write for cell in cells for write in cell.writes]),
        ]
        budget -= len(render(block, privacy).encode())
        if budget < 0 and told:
            return ["(Older code and output are left out.)", *told]
        told = block + told
    return told
