"""The tools that change the plan or run code. The plan's rules are enforced here."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from ..data.privacy import Privacy
from ..errors import PlannerError
from ..options import Mode
from ..plan import lifecycle, replan
from ..plan.events import EventKind
from ..plan.model import Plan, Step, StepStatus
from ..source.file_changes import change_in
from ..source.values import from_pairs
from . import parts, prompts, results, schemas
from .evidence import Evidence
from .host import Host, Proposal
from .mode import mode_of
from .parts import Part
from .toolbox import Tool, ToolResult, tool

MAX_STEPS = 500
ANSWER_STEP = "Compute the other numbers for the answer"
_ACTIONS = ("create", "modify", "delete")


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


def _unquoted(value: str) -> str:
    """Remove the quotes that a model copies from code around a value."""
    quoted = re.fullmatch(r"""\s*(["'])((?:(?!\1).)*)\1\s*""", value)
    return quoted[2] if quoted else value.strip()


class Steps:
    def __init__(self, host: Host, evidence: Evidence, direct: bool) -> None:
        """`direct`: in `auto` mode, the user wants this goal run with no plan."""
        self._host, self._evidence = host, evidence
        self._direct = direct
        self._failures: Counter[str] = Counter()
        """How many attempts in a row have failed, for each step."""
        self._redos: Counter[str] = Counter()
        self._attempted: set[str] = set()
        self.objection = ""
        """Why the next code must not run."""
        self.replanned = False
        self.answer_needs_code = False
        """The answer was turned back for its numbers, so code may have a step of its own."""

    @property
    def mode(self) -> Mode:
        return mode_of(self._host, self._direct)

    @property
    def may_run_code(self) -> bool:
        plan = self._host.plan
        revising = bool(plan.open_steps) and not plan.one_shot
        return self._host.planned or not (self.mode == Mode.ALWAYS or revising)

    def tools(self) -> list[Tool]:
        planned = self._host.planned
        no_planning = "There is no planning here: use run_code." if self.mode == Mode.OFF else ""
        has_plan = "The plan is approved. Change it with todo_write." if planned else no_planning
        no_code = "No code runs before the user approves a plan. Call create_plan."
        no_step = "No plan is approved, so there is no step. Use run_code, or answer."
        if not self.may_run_code:
            no_step = "No plan is approved yet. Call create_plan."
        too_early = "" if self.may_run_code else no_code
        doing = [
            tool(schemas.RunCode, self._run_code, too_early),
            tool(schemas.EditFile, self._edit_file, too_early),
            tool(schemas.WriteFile, self._write_file, too_early),
            tool(schemas.EditCell, self._edit_cell, too_early),
        ]
        if self._host.options.mode == Mode.OFF and not planned:
            return doing
        return [
            tool(schemas.CreatePlan, self._create_plan, has_plan),
            *doing,
            tool(schemas.Advance, self._advance, "" if planned else no_step),
            tool(schemas.TodoWrite, self._todo_write, "" if planned else no_planning),
            tool(schemas.Rerun, self._rerun),
        ]

    def give_up(self, step: Step, why: str) -> None:
        """Fail a step so that the plan halts, until the user retries or skips it."""
        self._failures.pop(step.id, None)
        self._redos.pop(step.id, None)
        self._host.record(EventKind.REFUSAL, f"Ended the step “{step.title}”: {why}")
        self._halt(step, why)

    def _create_plan(self, draft: schemas.CreatePlan) -> ToolResult:
        items = items_of(draft)
        gone = self._host.drop_probes()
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
        if gone:
            told.append("Your code from before the plan was undone, so these are gone:")
            told.append(", ".join(gone))
        return ToolResult(told, waited=True)

    def close_one_shot(self, plan: Plan) -> None:
        """End the step that holds code run without a plan, once the model moves on."""
        if step := plan.active:
            went_well = step.has_run and not self._failures[step.id]
            lifecycle.end(step, StepStatus.COMPLETED if went_well else StepStatus.FAILED)

    def _edit_file(self, asked: schemas.EditFile) -> ToolResult:
        code = self._host.code_to_edit(asked.path, asked.old, asked.new)
        return self._change_a_file(code, asked.step_done, f"Change {asked.path}")

    def _write_file(self, asked: schemas.WriteFile) -> ToolResult:
        code = self._host.code_to_write(asked.path, asked.text)
        return self._change_a_file(code, asked.step_done, f"Write {asked.path}")

    def _change_a_file(self, code: str, step_done: bool, title: str) -> ToolResult:
        ends_step = step_done or not self._host.planned
        told = self._run_code(schemas.RunCode(code=code, step_done=ends_step), title)
        change = change_in(code)
        is_a_module = told.ok and change and change.old and change.path.endswith(".py")
        return replace(told, parts=[*told.parts, prompts.RELOADED if is_a_module else ""])

    def _edit_cell(self, asked: schemas.EditCell) -> ToolResult:
        host, step = self._host, self._host.plan.active
        edited = host.edit_cell(asked.cell, asked.code)
        told = results.of_a_cell_edit(edited, host.options.privacy)
        self._evidence.heard(told)
        if step and told.ok:
            self._attempted.discard(step.id)
            self._failures.pop(step.id, None)
        elif step:
            self._attempted.add(step.id)
        return told

    def _run_code(self, asked: schemas.RunCode, title: str = "") -> ToolResult:
        """`title` is for the step that code outside a plan gets."""
        host = self._host
        step = host.plan.active or self._new_step(title)
        objection, self.objection = self.objection, ""
        self._attempted.add(step.id)
        proposal = Proposal(asked.code, asked.checks, asked.step_done, objection=objection)
        result = host.execute(step, proposal)
        told = results.of_a_step(asked.code, result, host.options.privacy)
        self._evidence.ran(step, told)
        if result.failure is None:
            self._failures.pop(step.id, None)
            return replace(told, parts=[*told.parts, *self._doubts_about_reports(step)])
        if not result.feedback:
            self._failures[step.id] += 1
            if self._has_no_repair_left(step):
                self.give_up(step, "The step has used up its repairs.")
        return told

    def _has_no_repair_left(self, step: Step) -> bool:
        return self._failures[step.id] + self._redos[step.id] > self._host.options.max_repairs

    def _doubts_about_reports(self, step: Step) -> list[Part | str]:
        found = self._evidence.in_reports(step.cells[-1:])
        if not found:
            return []
        lines = [f"{place}: {', '.join(numbers)}" for place, numbers in found.items()]
        again = 'Call advance(status="redo"), and write' if self._host.planned else "Write"
        return [
            "You typed numbers into a report that are in no output. The user will be warned.",
            Part("\n".join(lines), Privacy.SAMPLES, "\n".join(found), data=True),
            f"{again} it again with the results formatted from variables.",
        ]

    def _new_step(self, title: str) -> Step:
        host = self._host
        if host.planned and not self.answer_needs_code:
            raise PlannerError(
                'No step is open. Answer, add a step with todo_write, or advance(status="redo").'
            )
        with host.changing() as plan:
            if host.planned:
                self.answer_needs_code = False
                return lifecycle.append_step(plan, ANSWER_STEP, "added: the answer needs it")
            host.go_without_a_plan()
            return lifecycle.append_step(plan, title_from(title or plan.request))

    def _redo(self, note: str) -> ToolResult:
        host = self._host
        step, not_restored = host.redo(note)
        self._redos[step.id] += 1
        self._attempted.add(step.id)
        told: list[Part | str] = [f"Step {host.plan.number(step)} is undone, and its code is gone."]
        if not_restored:
            told += ["These were not put back:", parts.from_the_data(not_restored)]
        if self._has_no_repair_left(step):
            self.give_up(step, f"The step has used up its repairs. {note}".strip())
        return ToolResult(told)

    def _rerun(self, asked: schemas.Rerun) -> ToolResult:
        given = {name: _unquoted(value) for name, value in from_pairs(asked.parameters).items()}
        self._evidence.keep_results()
        self._host.rerun(given)
        return ToolResult(["The steps that depend on these values run again now."], waited=True)

    def _advance(self, asked: schemas.Advance) -> ToolResult:
        if asked.status == "redo":
            return self._redo(asked.note.strip())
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
                return results.of_a_step("", result, host.options.privacy)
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
