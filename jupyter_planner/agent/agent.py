"""One turn of the main agent: ask the model, then run its calls or weigh its answer."""

from __future__ import annotations

from collections import Counter

from ..data.grounding import ungrounded_numbers
from ..data.privacy import Privacy
from ..errors import PlannerError, Stopped
from ..models.interface import Reply, ToolCall, ToolsUnsupported
from ..options import Mode
from ..plan import lifecycle
from ..plan.events import EventKind
from ..plan.model import PlanStatus
from . import briefing, prompts
from .dialogue import Dialogue
from .guide import Guide
from .host import Host
from .parts import Part, Parts
from .reading import Reading
from .skills import standing_instructions
from .steps import Steps, evidence
from .subagents import Subagents
from .toolbox import Tool, ToolResult, offered, signature
from .user_tools import user_tool

SMALL_WINDOW = 8192
MAX_SAME_FAILURES = 3
MAX_MISSTEPS = 8
"""Refused or failed turns in a row, after which the run stops."""


class Agent:
    def __init__(self, host: Host, direct: bool = False) -> None:
        self._host = host
        self._reading = Reading(host)
        self._steps = Steps(host, direct)
        self._dialogue = Dialogue(host, lambda room: briefing.brief(host, self._reading, room))
        self._standing = self._standing_instructions()
        self._guide = Guide(host, self._reading, self._steps, self._project_rules(600))
        self._subagents = Subagents(host, self._reading, self._standing)
        self._user_tools = [user_tool(host, f, self._reading.seen) for f in host.options.tools]
        if clash := [n for n, c in Counter(t.name for t in self._tools()).items() if c > 1]:
            raise PlannerError(f"There is already a tool named {clash[0]}. Rename your function.")
        self._notes: list[Part | str] = []
        self._failed_calls: Counter[str] = Counter()
        self._missteps = 0
        self._idle_turns = 0
        self._doubted = False

    def tell(self, news: Parts, afresh: bool) -> None:
        """Something happened between turns. `afresh`: the conversation no longer holds true."""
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
            self._steps.output_bytes = min(3000, self._dialogue.result_bytes * 2 // 3)
            text, done = self._dialogue.take(reply, self._tools, self._status)
            for call, result in done:
                self._weigh_call(call, result)
            if not done:
                self._weigh_answer(text)
        if self._steps.replanned:
            self._steps.replanned = False
            self._repeat_the_plan()
        self._remind(moved=before != [step.status for step in host.plan.steps])
        if self._missteps >= MAX_MISSTEPS:
            reason = f"The model's last {self._missteps} replies were refused or failed."
            host.record(EventKind.LIMIT, reason)
            raise Stopped(f"{reason} See the events, then resume, perhaps with another model.")

    def _ask(self) -> Reply | None:
        model, plan = self._host.model, self._host.plan
        if plan.status == PlanStatus.DRAFTING:
            activity = "planning"
        else:
            activity = "writing code" if plan.active else "writing the answer"
        notes, self._notes = self._notes, []
        if not model.calls_tools and model.window <= SMALL_WINDOW:
            return self._guide.ask()
        try:
            return self._dialogue.ask(self._instructions(), offered(self._tools()), activity, notes)
        except ToolsUnsupported:
            return None

    def _tools(self) -> list[Tool]:
        delegate = self._subagents.tool()
        return [*self._reading.tools(), *self._steps.tools(), delegate, *self._user_tools]

    def _status(self) -> str:
        return briefing.status_line(self._host.plan)

    def _instructions(self) -> Parts:
        planning = {
            Mode.AUTO: [prompts.PLANNING, prompts.AUTO],
            Mode.ALWAYS: [prompts.PLANNING],
            Mode.OFF: [prompts.DIRECT],
        }[self._steps.mode]
        return [prompts.ROLE, *planning, prompts.CODING, prompts.ANSWERING, *self._standing]

    def _standing_instructions(self) -> Parts:
        privacy, skills = self._host.options.privacy, self._reading.skills.values()
        return [
            "" if privacy == Privacy.SAMPLES else prompts.HIDDEN.format(level=privacy),
            "Skills (each is one step):",
            *(f"- {skill.name}: {skill.description}" for skill in skills),
            self._project_rules(min(8000, self._host.model.window // 3)),
        ]

    def _project_rules(self, budget: int) -> str:
        rules = standing_instructions(self._reading.project, budget)
        return rules and f"The project's standing instructions:\n{rules}"

    def _repeat_the_plan(self) -> None:
        plan = self._host.plan
        if plan.steps and not plan.one_shot:
            self._notes += [*briefing.checklist(plan), briefing.next_move(plan)]

    def _weigh_call(self, call: ToolCall, outcome: ToolResult) -> None:
        self._guide.saw(call, outcome)
        if outcome.ok or outcome.waited:
            self._missteps = 0
            return
        self._missteps += 1
        step = self._host.plan.active
        key = f"{step and step.id} {signature(call)}"
        self._failed_calls[key] += 1
        if step and self._failed_calls[key] >= MAX_SAME_FAILURES:
            times = self._failed_calls.pop(key)
            self._steps.give_up(step, f"The same {call.name} call failed {times} times.")

    def _weigh_answer(self, text: str) -> None:
        host, plan = self._host, self._host.plan
        if any(step is not plan.active or not plan.one_shot for step in plan.open_steps):
            still_open = f"Not yet: {len(plan.open_steps)} step(s) are open."
            return self._refuse(f"{still_open} {briefing.next_move(plan)}")
        if not text:
            return self._refuse("Your reply was empty. Call a tool, or give the final answer.")
        earlier = evidence(host.earlier_plan) if host.earlier_plan else []
        numbers = ungrounded_numbers(text, [*evidence(plan), *earlier, *self._reading.seen])
        if numbers and not self._doubted:
            self._doubted = True
            return self._refuse(
                f"These numbers are in no output: {', '.join(numbers)}. "
                "Compute them, or answer again without them."
            )
        self._doubted = False
        with host.changing() as plan:
            self._steps.close_one_shot(plan)
            lifecycle.set_answer(plan, text, numbers)
        return None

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
