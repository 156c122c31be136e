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
from ..plan.model import Plan, PlanStatus, Step, StepStatus
from . import briefing, intent, parts, schemas
from .host import Host, Proposal
from .parts import Part
from .toolbox import Outcome, Tool, tool

MAX_STEPS = 500
_ACTIONS = ("create", "modify", "delete")


def report(result: Result, privacy: Privacy, budget: int) -> Outcome:
    """What the model is told of an attempt."""
    told: list[Part | str] = [parts.outputs(result.outputs, budget)]
    if result.failure is None:
        return Outcome(["It ran.", *told, parts.changes(result.changes)])
    return Outcome(
        ["Failed, and no variable changed.", *told, *parts.failure(result.failure, privacy)], False
    )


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
        self._given_up: Counter[str] = Counter()
        self._gave_up_last = False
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

    @property
    def planned(self) -> bool:
        """An approved plan is running."""
        plan = self._host.plan
        return plan.approved and not plan.one_shot and plan.status != PlanStatus.DRAFTING

    def tools(self) -> list[Tool]:
        plan, mode, planned = self._host.plan, self.mode, self.planned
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

    def give_up(self, why: str) -> str:
        """End the active step as failed. Returns what to tell the model."""
        step = self._host.plan.active
        assert step
        self._given_up[step.title] += 1
        # Two steps in a row is no accident, and a one-shot has nothing else to try.
        halt = self._gave_up_last or not self.planned
        self._gave_up_last = True
        self._host.record(EventKind.REFUSAL, f"Ended the step “{step.title}”: {why}")
        self._end(step, StepStatus.FAILED, why, halt)
        return (
            f"The step has failed: {why} Retry it another way with todo_write, go on without "
            "it, or stop with advance(status='cancelled', stop=true)."
        )

    def _create_plan(self, draft: schemas.CreatePlan) -> Outcome:
        items = items_of(draft)
        with self._host.changing() as plan:
            outcome = replan.draft(plan, items)
            if plan.one_shot:
                self.close_one_shot(plan)
            first = plan.one_shot or not any(step.has_run for step in plan.steps)
            if first:
                plan.title = title_from(draft.title or plan.title or plan.goal)
            plan.context = draft.context.strip() or plan.context
            plan.notes = draft.notes.strip() or plan.notes
            plan.one_shot, plan.approved, plan.status = False, False, PlanStatus.REVIEW
            self._host.record(EventKind.PLAN, f"Drafted {len(plan.open_steps)} step(s)")
        return Outcome(["The user is reviewing the draft.", *self._corrected(outcome)], waited=True)

    def close_one_shot(self, plan: Plan) -> None:
        """Code outside a plan has no step to finish: it ends when the model moves on."""
        if step := plan.active:
            tried = step.has_run and not self._failures[step.id]
            lifecycle.end(step, StepStatus.COMPLETED if tried else StepStatus.FAILED)

    def _run_code(self, asked: schemas.RunCode) -> Outcome:
        host = self._host
        if self.planned and not host.plan.active:
            raise PlannerError("No step is open. Answer, or add a step with todo_write.")
        step = host.plan.active or self._step_outside_a_plan()
        result = host.execute(step, Proposal(asked.code, asked.checks, asked.step_done))
        outcome = report(result, host.options.privacy, self.output_bytes)
        if result.failure is None:
            self._gave_up_last = False
            self._failures.pop(step.id, None)
            return outcome
        self._failures[step.id] += 1
        if self._failures[step.id] <= host.options.max_repairs or step is not host.plan.active:
            return outcome
        why = f"{self._failures.pop(step.id)} attempts failed, the last with {result.failure.kind}."
        return Outcome([*outcome.parts, self.give_up(why)], ok=False)

    def _step_outside_a_plan(self) -> Step:
        with self._host.changing() as plan:
            title = title_from(plan.remarks[-1].text if plan.remarks else plan.goal)
            repeats = sum(step.title.startswith(title) for step in plan.steps)
            step = Step(f"{title} ({repeats + 1})" if repeats else title)
            plan.steps.append(step)
            plan.title = plan.title or title
            plan.one_shot, plan.status = True, PlanStatus.RUNNING
            lifecycle.start_next(plan)
        return step

    def _advance(self, asked: schemas.Advance) -> Outcome:
        host, status = self._host, StepStatus(asked.status)
        step = host.plan.active
        if step is None:
            raise PlannerError("No step is open. Give the final answer.")
        if status == StepStatus.CANCELLED and step.edited and not asked.stop:
            raise PlannerError("The user asked for this step. Do it, or end it as failed.")
        if status == StepStatus.COMPLETED and step.checks:
            result = host.execute(step, Proposal("", ends_step=False, checks=step.checks))
            if result.failure:
                return report(result, host.options.privacy, self.output_bytes)
        self._end(step, StepStatus.FAILED if asked.stop else status, asked.note.strip(), asked.stop)
        return Outcome([f"The step is {step.status}."], waited=asked.stop)

    def _end(self, step: Step, status: StepStatus, note: str, halt: bool) -> None:
        with self._host.changing() as plan:
            lifecycle.end(step, status, note)
            self._host.record(EventKind.STEP, f"Step {plan.number(step)} {status}", note=note)
            if halt:
                plan.status = PlanStatus.FAILED
            else:
                lifecycle.start_next(plan)

    def _todo_write(self, asked: schemas.TodoWrite) -> Outcome:
        if not self.planned:
            steps = [schemas.DraftStep(title=todo.content) for todo in asked.todos]
            return self._create_plan(schemas.CreatePlan(steps=steps))
        if len(asked.todos) > MAX_STEPS:
            raise PlannerError(f"A plan has at most {MAX_STEPS} steps.")
        items = [
            replan.Item(" ".join(t.content.split()), status=StepStatus(t.status), id=t.id)
            for t in asked.todos
        ]
        spent = [title for title, times in self._given_up.items() if times > 1]
        with self._host.changing() as plan:
            outcome = replan.replan(plan, items, asked.reason.strip(), spent)
            if outcome.changes:
                summary = f"Replanned: {', '.join(outcome.changes)}"
                self._host.record(EventKind.REPLAN, summary, reason=asked.reason)
        self.replanned = bool(outcome.changes or outcome.corrections)
        return Outcome(["The list is updated.", *self._corrected(outcome)])

    def _corrected(self, outcome: replan.Outcome) -> list[str]:
        for correction in outcome.corrections:
            self._host.record(EventKind.REFUSAL, f"Corrected the model: {correction}")
        return outcome.corrections


def evidence(plan: Plan) -> list[str]:
    """The texts that an answer's numbers may come from."""
    texts = [parts.render(briefing.wishes(plan), Privacy.SCHEMA)]
    for cell in plan.cells:
        texts.append(output_text(cell.outputs, 1_000_000))
        changes = " ".join(
            f"{change.summary} {' '.join(change.warnings)}" for change in cell.changes
        )
        texts += [changes, changes.replace("−", "")]  # −2 rows is also a count of 2.
    return texts
