"""Sub-agents: each has a fresh conversation, and none can change the plan."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..data.budget import Budget
from ..errors import PlannerError
from ..options import Mode
from ..plan import replan
from ..plan.model import Plan, PlanStatus, Step, StepStatus
from ..source.names import bound_names
from . import briefing, prompts, results, schemas, steps
from .dialogue import Dialogue
from .evidence import Evidence
from .host import Host, Proposal
from .parts import Part, Parts
from .reading import Reading
from .toolbox import Tool, ToolResult, tool

MAX_PROMPTS = 16
MAX_TURNS = 12


class Subagents:
    def __init__(self, host: Host, reading: Reading, evidence: Evidence, standing: Parts) -> None:
        self._host, self._reading, self._evidence = host, reading, evidence
        self._standing = standing
        self._numbers = itertools.count(1)

    def tools(self) -> list[Tool]:
        options = self._host.options
        usable = options.subagents and (self._host.planned or options.mode != Mode.OFF)
        return [tool(schemas.Task, self._task)] if usable else []

    def _task(self, asked: schemas.Task) -> ToolResult:
        host, step = self._host, self._host.plan.active
        if not 0 < len(asked.prompts) <= MAX_PROMPTS:
            raise PlannerError(f"Give from 1 to {MAX_PROMPTS} prompts.")
        job: Callable[[str, str], str]
        if asked.agent == "planner":
            job, at_once = self._plan, 1  # Planners ask, and the user answers one at a time.
        elif host.planned and step:
            job, at_once = self._worker(step), host.options.max_workers
        else:
            raise PlannerError("Workers run code, so they need an open step of an approved plan.")
        names = [f"{asked.agent} {next(self._numbers)}" for _ in asked.prompts]
        for name, prompt in zip(names, asked.prompts, strict=True):
            host.show_worker(name, prompt, StepStatus.PENDING)
        with ThreadPoolExecutor(at_once, "jupyter_planner worker") as pool:
            reports = list(pool.map(self._supervise, itertools.repeat(job), names, asked.prompts))
        ending = "The step is still open." if asked.agent == "worker" else ""
        return ToolResult([*(Part(text, data=True) for text in reports), ending])

    def _supervise(self, job: Callable[[str, str], str], name: str, prompt: str) -> str:
        self._host.check_stop()
        self._host.show_worker(name, prompt, StepStatus.IN_PROGRESS)
        status, note = StepStatus.CANCELLED, "stopped"
        try:
            status, note = StepStatus.COMPLETED, job(name, prompt)
        except PlannerError as error:
            status, note = StepStatus.FAILED, str(error)
        finally:
            self._host.show_worker(name, prompt, status, note)
        return f"{name} {status}: {note}"

    def _worker(self, step: Step) -> Callable[[str, str], str]:
        host, turn = self._host, threading.Lock()
        owners: dict[str, str] = {}

        def work(name: str, prompt: str) -> str:
            def run_code(asked: schemas.RunCode) -> ToolResult:
                with turn:
                    others = {variable: who for variable, who in owners.items() if who != name}
                    proposal = Proposal(asked.code, asked.checks, False, name, others)
                    result = host.execute(step, proposal)
                    owners.update(dict.fromkeys(result.touched & bound_names(asked.code), name))
                    told = results.of_a_step(asked.code, result, host.options.privacy)
                    self._evidence.ran(step, told)
                return told

            def tools(budget: Budget) -> list[Tool]:
                return [*self._reading.tools(budget, ask=False), tool(schemas.RunCode, run_code)]

            return self._converse(prompts.WORKER, prompt, tools, lambda: "")

        return work

    def _plan(self, name: str, prompt: str) -> str:
        saved: list[str] = []

        def create_plan(asked: schemas.CreatePlan) -> ToolResult:
            title, decided = steps.title_from(asked.title or prompt), self._host.plan.decisions
            plan = Plan(prompt, title, asked.context, asked.notes, PlanStatus.REVIEW)
            plan.decisions = list(decided)
            replan.draft(plan, steps.items_of(asked))
            titles = "; ".join(step.title for step in plan.steps)
            saved.append(f"Saved the draft {self._host.save_draft(plan)}. Its steps: {titles}")
            return ToolResult(saved, waited=True)

        def tools(budget: Budget) -> list[Tool]:
            return [*self._reading.tools(budget), tool(schemas.CreatePlan, create_plan)]

        self._converse(prompts.SUB_PLANNER, prompt, tools, lambda: "".join(saved))
        if not saved:
            raise PlannerError("It drafted no plan.")
        return saved[0]

    def _converse(
        self,
        role: str,
        prompt: str,
        tools: Callable[[Budget], Sequence[Tool]],
        result: Callable[[], str],
    ) -> str:
        """Run a sub-agent until it replies in words, or until `result` has a value."""
        host = self._host

        def opening(room: int) -> list[Part | str]:
            budget = dialogue.budget.within(room)
            variables = self._reading.variables(prompt, budget.variables)
            return [*briefing.wishes(host.plan, budget), variables, f"Your part: {prompt}"]

        dialogue, failures = Dialogue(host, self._reading.pages, opening), 0
        offered = [one.spec for one in tools(dialogue.budget)]
        for _ in range(MAX_TURNS):
            instructions = [prompts.ROLE, role, *self._standing]
            reply = dialogue.ask(instructions, offered, "sub-agents at work", streams=False)
            if reply is None or reply.cut:
                continue
            text, done = dialogue.take(reply, lambda: tools(dialogue.budget))
            if not done and failures:
                raise PlannerError(f"Its last call failed. It said: {text}")
            if not done:
                return text
            failures = 0 if done[-1][1].ok else failures + 1
            if failures > host.options.max_repairs:
                raise PlannerError(f"{failures} calls in a row failed.")
            if result():
                return result()
        raise PlannerError(f"It had not finished after {MAX_TURNS} turns.")
