"""The tools that change the plan or run code. The plan's rules are enforced here."""

from __future__ import annotations

from collections import Counter

from ..data.outputs import output_text
from ..data.privacy import Privacy
from ..errors import PlannerError
from ..options import Mode
from ..plan import lifecycle, replan
from ..plan.attempt import Result
from ..plan.events import EventKind
from ..plan.model import Plan, Step, StepStatus
from . import briefing, intent, parts, schemas
from .host import Host, Proposal
from .parts import Part
from .toolbox import Tool, ToolResult, tool

MAX_STEPS = 500
_ACTIONS = ("create", "modify", "delete")


def report(written: str, result: Result, privacy: Privacy, budget: int) -> ToolResult:
    """What the model is told of an attempt at the code that it had `written`."""
    outputs = parts.outputs(result.outputs, budget)
    differences = _differences(written, result, privacy)
    if (failure := result.failure) is None:
        told = ["It ran.", *differences, outputs, parts.changes(result.changes)]
        told.append(parts.writes(result.writes))
        return ToolResult(told, waited=result.edited)
    lead = "Failed, and no variable changed." if not result.feedback else "It did not run."
    told = [lead, outputs, *parts.failure(failure, privacy), *parts.rollback(result), *differences]
    return ToolResult(told, ok=False, waited=bool(result.feedback), error=failure.kind)


def _differences(written: str, result: Result, privacy: Privacy) -> list[Part | str]:
    """How the code that ran differs from the model's."""
    if result.edited:
        return ["The user edited your code, to this:", parts.source(result.code, privacy)]
    own = written.splitlines()
    moved = [s for s in result.code.splitlines() if s not in own and not s.startswith("assert ")]
    if not moved or result.failure:
        return []
    return ["With values as the plan's parameters:", parts.source("\n".join(moved), privacy)]


def items_of(draft: schemas.CreatePlan) -> list[replan.Item]:
    if not 0 < len(draft.steps) <= MAX_STEPS:
        raise PlannerError(f"A plan has from 1 to {MAX_STEPS} steps.")
    return [
        replan.Item(
            " ".join(step.title.split()),
            step.details and step.details.strip(),
            step.files,
            step.action.lower() if step.action.lower() in _ACTIONS else "",
        )
        for step in draft.steps
    ]


def title_from(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 80 else (line[:79].rpartition(" ")[0] or line[:79]) + "…"


class Steps:
    def __init__(self, host: Host, direct: bool) -> None:
        """`direct`: in `auto` mode, the user wants this goal run with no plan."""
        self._host = host
        self._direct = direct
        self._failures: Counter[str] = Counter()
        """How many attempts in a row have failed, for each step."""
        self._attempted: set[str] = set()
        self.objection = ""
        """Why the next code must not run."""
        self.output_bytes = 3000
        self.replanned = False

    @property
    def mode(self) -> Mode:
        """The mode that holds for this goal: the user's words settle `auto`."""
        plan, options = self._host.plan, self._host.options
        if options.mode != Mode.AUTO:
            return options.mode
        words = plan.remarks[-1].text if plan.remarks else plan.goal
        if options.draft or intent.says_plan_first(words):
            return Mode.ALWAYS
        if (self._direct or intent.says_just_run(words)) and (plan.one_shot or not plan.steps):
            return Mode.OFF
        return Mode.AUTO

    def tools(self) -> list[Tool]:
        plan, mode, planned = self._host.plan, self.mode, self._host.planned
        no_planning = "There is no planning here: use run_code." if mode == Mode.OFF else ""
        has_plan = "The plan is approved. Change it with todo_write." if planned else no_planning
        no_plan = "" if planned else no_planning or "No plan is approved yet."
        revising = bool(plan.open_steps) and not plan.one_shot
        early = not planned and (mode == Mode.ALWAYS or revising or self._host.options.draft)
        no_code = "No code runs before the user approves a plan. Call create_plan." if early else ""
        return [
            tool(schemas.CreatePlan, self._create_plan, has_plan),
            tool(schemas.RunCode, self._run_code, no_code),
            tool(schemas.Advance, self._advance, no_plan),
            tool(schemas.TodoWrite, self._todo_write, "" if planned else no_planning, not planned),
        ]

    def give_up(self, step: Step, why: str) -> None:
        """Fail a step so that the plan halts, until the user retries or skips it."""
        self._failures.pop(step.id, None)
        self._host.record(EventKind.REFUSAL, f"Ended the step “{step.title}”: {why}")
        self._halt(step, why)

    def _create_plan(self, draft: schemas.CreatePlan) -> ToolResult:
        items = items_of(draft)
        with self._host.changing() as plan:
            revision = replan.draft(plan, items)
            if plan.one_shot:
                self.close_one_shot(plan)
            if plan.one_shot or not any(step.has_run for step in plan.steps):
                plan.title = title_from(draft.title or plan.title or plan.goal)
            plan.context = draft.context.strip() or plan.context
            plan.notes = draft.notes.strip() or plan.notes
            self._host.submit_draft()
            self._host.record(EventKind.PLAN, f"Drafted {len(plan.open_steps)} step(s)")
            told = ["The user is reviewing the draft.", *self._corrected(revision)]
        return ToolResult(told, waited=True)

    def close_one_shot(self, plan: Plan) -> None:
        """Code outside a plan has no step to finish: it ends when the model moves on."""
        if step := plan.active:
            went_well = step.has_run and not self._failures[step.id]
            lifecycle.end(step, StepStatus.COMPLETED if went_well else StepStatus.FAILED)

    def _run_code(self, asked: schemas.RunCode) -> ToolResult:
        host = self._host
        if host.planned and not host.plan.active:
            raise PlannerError("No step is open. Answer, or add a step with todo_write.")
        step = host.plan.active or self._step_outside_a_plan()
        objection, self.objection = self.objection, ""
        self._attempted.add(step.id)
        proposal = Proposal(asked.code, asked.checks, asked.step_done, objection=objection)
        result = host.execute(step, proposal)
        if result.failure is None:
            self._failures.pop(step.id, None)
        elif not result.feedback:
            self._failures[step.id] += 1
            if self._failures[step.id] > host.options.max_repairs:
                self.give_up(step, "It has used up its repairs.")
        return report(asked.code, result, host.options.privacy, self.output_bytes)

    def _step_outside_a_plan(self) -> Step:
        with self._host.changing() as plan:
            self._host.go_without_a_plan()
            return lifecycle.append_step(plan, title_from(plan.request))

    def _advance(self, asked: schemas.Advance) -> ToolResult:
        host, status = self._host, StepStatus(asked.status)
        step = host.plan.active
        if step is None:
            raise PlannerError("No step is open. Give the final answer.")
        if asked.stop:
            self._halt(step, asked.note.strip())
            return ToolResult(["The step has failed, and the plan has halted."], waited=True)
        if status == StepStatus.CANCELLED and step.edited:
            raise PlannerError("The user asked for this step. Do it, or end it as failed.")
        if status == StepStatus.COMPLETED and step.id in self._attempted and not step.has_run:
            raise PlannerError("None of this step's code has run. Repair it, or end it as failed.")
        if status == StepStatus.COMPLETED and step.checks:
            result = host.execute(step, Proposal("", ends_step=False, checks=step.checks))
            if result.failure:
                return report("", result, host.options.privacy, self.output_bytes)
        with host.changing() as plan:
            lifecycle.end(step, status, asked.note.strip())
            host.record(EventKind.STEP, f"Step {plan.number(step)} {status}", note=step.note)
            lifecycle.start_next(plan)
        return ToolResult([f"The step is {step.status}."])

    def _halt(self, step: Step, note: str) -> None:
        with self._host.changing() as plan:
            lifecycle.halt(step, note)
            self._host.record(EventKind.STEP, f"Step {plan.number(step)} failed", note=note)

    def _todo_write(self, asked: schemas.TodoWrite) -> ToolResult:
        if not self._host.planned:
            steps = [schemas.DraftStep(title=todo.content) for todo in asked.todos]
            return self._create_plan(schemas.CreatePlan(steps=steps))
        if len(asked.todos) > MAX_STEPS:
            raise PlannerError(f"A plan has at most {MAX_STEPS} steps.")
        items = [
            replan.Item(" ".join(t.content.split()), status=StepStatus(t.status), id=t.id)
            for t in asked.todos
        ]
        with self._host.changing() as plan:
            revision = replan.replan(plan, items, asked.reason.strip())
            if revision.changes:
                summary = f"Replanned: {', '.join(revision.changes)}"
                self._host.record(EventKind.REPLAN, summary, reason=asked.reason)
        self.replanned = bool(revision.changes or revision.corrections)
        return ToolResult(["The list is updated.", *self._corrected(revision)])

    def _corrected(self, revision: replan.Revision) -> list[str]:
        for correction in revision.corrections:
            self._host.record(EventKind.REFUSAL, f"Corrected the model: {correction}")
        for notice in revision.notices:
            self._host.notice(notice)
        return revision.corrections


def evidence(plan: Plan) -> list[str]:
    """The texts that an answer's numbers may come from."""
    texts = [parts.render(briefing.wishes(plan), Privacy.SCHEMA), plan.parameters]
    for cell in plan.cells:
        texts.append(output_text(cell.outputs, 1_000_000))
        changes = " ".join(
            f"{change.summary} {' '.join(change.warnings)}" for change in cell.changes
        )
        changes += "".join(f" {write.summary}" for write in cell.writes)
        texts += [changes, changes.replace("−", "")]  # −2 rows is also a count of 2.
    return texts
