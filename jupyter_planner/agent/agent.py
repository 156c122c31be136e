"""One turn of the main agent: ask the model, then run its calls or check its answer."""

from __future__ import annotations

from collections import Counter
from functools import partial

from ..data.budget import LED, Budget
from ..data.privacy import Privacy
from ..errors import PlannerError, Stopped
from ..models.interface import Reply, ToolCall, ToolsUnsupported
from ..options import Mode
from ..plan import lifecycle
from ..plan.events import EventKind
from ..plan.model import PlanStatus
from . import briefing, prompts
from .dialogue import Dialogue
from .evidence import Evidence
from .guide import Guide
from .host import Host
from .leading import Leading
from .parts import Part, Parts
from .reading import Reading
from .skills import standing_instructions
from .steps import Steps
from .subagents import Subagents
from .toolbox import Tool, ToolResult, signature
from .user_tools import user_tool

MAX_SAME_FAILURES = 3
MAX_MISSTEPS = 8
"""Refused or failed turns in a row, after which the run stops."""
_YIELDING = {"query", "explore", "read_output", "rerun", "edit_file", "write_file", "edit_cell"}
"""Our tools that give way to a user's function of the same name."""


class Agent:
    def __init__(self, host: Host, direct: bool = False) -> None:
        self._host = host
        self._reading = reading = Reading(host)
        self._evidence = Evidence(host, reading.seen)
        self._steps = Steps(host, self._evidence, direct)
        self._dialogue = Dialogue(host, reading.pages, partial(briefing.brief, host, reading))
        self._standing = self._standing_instructions()
        self._leading = Leading(host, reading)
        self._guide = Guide(host, reading, self._steps, self._project_rules(LED.excerpt))
        self._subagents = Subagents(host, reading, self._evidence, self._standing)
        self._user_tools = [user_tool(host, f, reading.seen) for f in host.options.tools]
        own = Counter(tool.name for tool in self._user_tools)
        taken = {tool.name for tool in self._built_in_tools()} - _YIELDING
        if clash := [name for name, count in own.items() if count > 1 or name in taken]:
            raise PlannerError(f"There is already a tool named {clash[0]}. Rename your function.")
        self._notes: list[Part | str] = []
        self._failed_calls: Counter[str] = Counter()
        self._missteps = 0
        self._idle_turns = 0
        self._doubted = False

    def tell(self, news: Parts, afresh: bool) -> None:
        """Pass on what happened between turns. With `afresh`, rebuild the conversation."""
        self._notes += news
        self._missteps = self._idle_turns = 0
        self._failed_calls.clear()
        self._guide.tell(news)
        if afresh:
            self._dialogue.conversation.messages.clear()
        elif self._dialogue.conversation.messages:
            self._repeat_the_plan()

    def turn(self) -> None:
        host = self._host
        before = [step.status for step in host.plan.steps]
        reply = self._ask()
        if reply is None:
            return
        if reply.cut:
            self._refuse("Your reply was cut off at the length limit. Send a shorter one.")
        else:
            text, done = self._dialogue.take(reply, self._tools, self._status)
            if done:
                self._weigh_calls(done)
            else:
                self._weigh_answer(text)
        if self._steps.replanned:
            self._steps.replanned = False
            self._repeat_the_plan()
        self._remind(moved=before != [step.status for step in host.plan.steps])
        if self._missteps >= MAX_MISSTEPS:
            reason = f"The model's last {self._missteps} replies were refused or failed."
            host.record(EventKind.LIMIT, reason)
            raise Stopped(
                f"{reason} See the events (`%plan events`), then resume, perhaps with another "
                "model."
            )

    def _ask(self) -> Reply | None:
        plan = self._host.plan
        if plan.status == PlanStatus.DRAFTING:
            activity = "planning"
        else:
            activity = "writing code" if plan.active else "writing the answer"
        notes, self._notes = self._notes, []
        if self._leading.is_needed:
            return self._guide.ask()
        calls_tools = self._host.model.calls_tools
        offered = [tool.short_spec if calls_tools else tool.spec for tool in self._tools()]
        try:
            return self._dialogue.ask(self._instructions(), offered, activity, notes)
        except ToolsUnsupported:
            return None

    def _tools(self) -> list[Tool]:
        own = {tool.name for tool in self._user_tools}
        return [*(t for t in self._built_in_tools() if t.name not in own), *self._user_tools]

    def _built_in_tools(self) -> list[Tool]:
        reading = self._reading.tools(self._dialogue.budget)
        return [*reading, *self._steps.tools(), *self._subagents.tools()]

    def _status(self) -> str:
        return briefing.status_line(self._host.plan)

    def _instructions(self) -> Parts:
        planning = {
            Mode.AUTO: [prompts.PLANNING, prompts.AUTO],
            Mode.ALWAYS: [prompts.PLANNING, prompts.ALWAYS],
            Mode.OFF: [prompts.DIRECT],
        }[self._steps.mode]
        calling = prompts.WITH_TOOL_CALLS if self._host.model.calls_tools else ""
        working = [prompts.CODING, calling, prompts.ANSWERING]
        return [prompts.ROLE, *planning, *working, *self._standing]

    def _standing_instructions(self) -> Parts:
        privacy, skills = self._host.options.privacy, self._reading.skills.values()
        return [
            "" if privacy == Privacy.SAMPLES else prompts.HIDDEN.format(level=privacy),
            "Skills:",
            *(f"{skill.name}: {skill.description}" for skill in skills),
            self._project_rules(Budget.for_window(self._host.model.window).rules),
        ]

    def _project_rules(self, budget: int) -> str:
        rules = standing_instructions(self._reading.project, budget)
        return rules and f"The project's standing instructions:\n{rules}"

    def _repeat_the_plan(self) -> None:
        plan = self._host.plan
        if plan.steps and not plan.one_shot:
            self._notes += [*briefing.checklist(plan), briefing.next_move(plan)]

    def _weigh_calls(self, done: list[tuple[ToolCall, ToolResult]]) -> None:
        went_well = any(outcome.ok or outcome.waited for _, outcome in done)
        self._missteps = 0 if went_well else self._missteps + 1
        if all(outcome.is_repeat for _, outcome in done):
            return self._leading.repeated_a_read()
        self._leading.did_well()
        for call, outcome in done:
            self._guide.saw(call, outcome)
            if not (outcome.ok or outcome.waited or outcome.only_read):
                self._count_failure(call)
        return None

    def _count_failure(self, call: ToolCall) -> None:
        step = self._host.plan.active
        key = f"{step and step.id} {signature(call)}"
        self._failed_calls[key] += 1
        if step and self._failed_calls[key] >= MAX_SAME_FAILURES:
            times = self._failed_calls.pop(key)
            self._steps.give_up(step, f"The same {call.name} call failed {times} times.")

    def _weigh_answer(self, text: str) -> None:
        host, plan, leading = self._host, self._host.plan, self._leading
        names = [tool.name for tool in self._tools()]
        if text and not leading.is_needed and leading.is_work_as_prose(text, names):
            self._refuse(f"{prompts.NOTHING_RAN} {briefing.next_move(plan)}".strip())
            self._guide.refused("")  # The guide starts afresh, and knows nothing of that reply.
            return leading.wrote_prose()
        if any(step is not plan.active or not plan.one_shot for step in plan.open_steps):
            leading.answered_early()
            still_open = f"Not yet: {len(plan.open_steps)} step(s) are open."
            return self._refuse(f"{still_open} {briefing.next_move(plan)}")
        if not text:
            return self._refuse("Your reply was empty. Call a tool, or give the final answer.")
        numbers = self._evidence.not_in_any_output(text)
        if numbers and not self._doubted:
            self._doubted = self._steps.answer_needs_code = True
            return self._refuse(
                f"These numbers are in no output: {', '.join(numbers)}. {self._cure}"
            )
        self._doubted = self._steps.answer_needs_code = False
        for place, typed in self._evidence.in_reports(plan.cells).items():
            numbers += [f"{number} (in {place})" for number in typed]
        with host.changing() as plan:
            self._steps.close_one_shot(plan)
            lifecycle.set_answer(plan, text, numbers)
        return None

    @property
    def _cure(self) -> str:
        """Advice to the model about numbers in its answer that appear in no output."""
        if self._leading.is_needed:
            return "Answer again without them."
        if self._steps.may_run_code:
            return "Print them with run_code, or answer again without them."
        return "Call create_plan with a step that computes them, or answer again without them."

    def _refuse(self, why: str) -> None:
        self._host.record(EventKind.REFUSAL, f"Refused the reply: {why}")
        self._notes.append(why)
        self._guide.refused(why)
        self._missteps += 1

    def _remind(self, moved: bool) -> None:
        plan, every = self._host.plan, self._host.options.remind_every
        self._idle_turns = 0 if moved or not self._host.planned else self._idle_turns + 1
        if plan.open_steps and every and self._idle_turns and self._idle_turns % every == 0:
            names = "; ".join(f"{plan.number(s)}. {s.title} ({s.status})" for s in plan.open_steps)
            self._notes.append(f"Reminder: these steps are open: {names}")
            self._host.record(EventKind.REMINDER, f"Reminded the model of: {names}")
