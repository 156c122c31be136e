"""Leading a small model.

Each turn is one short, fresh request for the one thing that makes sense now: a plan, a step's
code, or the answer. Its reply becomes the same tool call that a larger model would have made.
"""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

from ..data.kinds import column_types
from ..data.outputs import clip, output_text
from ..data.privacy import Privacy
from ..models.interface import ContextOverflow, Message, Reply, Request, ToolCall
from ..options import Mode
from ..plan.model import Plan, PlanStatus, Step
from ..source.mending import showing_results, with_real_data, with_tables_bound
from . import actions, briefing, intent, parts
from . import guide_prompts as wording
from .host import Host
from .parts import Part, Parts, render
from .reading import Reading
from .steps import Steps
from .template import Template
from .toolbox import Outcome


class Guide:
    def __init__(self, host: Host, reading: Reading, steps: Steps, standing: str) -> None:
        self._host, self._reading, self._steps, self._standing = host, reading, steps, standing
        self._failed: list[tuple[str, Parts]] = []
        """The active step's failed attempts: the code, and what became of it."""
        self._failed_step = ""
        self._news: Parts = []
        self._objection = ""

    def tell(self, news: Parts) -> None:
        self._news, self._failed = news, []

    def saw(self, call: ToolCall, outcome: Outcome) -> None:
        if outcome.ok:
            self._failed, self._news = [], []
        elif call.name == "run_code":
            self._failed.append((str(call.arguments.get("code", "")), outcome.parts))

    def refused(self, why: str) -> None:
        self._objection = why

    def ask(self) -> Reply:
        plan = self._host.plan
        try:
            if plan.status != PlanStatus.DRAFTING:
                return self._code(plan.active) if plan.active else self._answer()
            return self._clarify() or (self._draft() if self._needs_a_plan() else self._code(None))
        finally:
            self._objection = ""

    def _needs_a_plan(self) -> bool:
        plan, mode = self._host.plan, self._steps.mode
        if mode != Mode.AUTO:
            return mode == Mode.ALWAYS
        return bool(plan.open_steps) or not intent.asks_for_a_value(_request(plan))

    def _clarify(self) -> Reply | None:
        """A small model would not think to ask about an ambiguous file, so we do."""
        plan = self._host.plan
        decided = {decision.question for decision in plan.decisions}
        for _, preview in self._reading.files.named_in(plan.goal):
            for doubt in preview.ambiguities:
                if doubt.question not in decided:
                    asked = {"question": doubt.question, "options": list(map(vars, doubt.options))}
                    return actions.calling(Reply(""), "ask_user", asked)
        return None

    def _draft(self) -> Reply:
        plan = self._host.plan
        told: list[Part | str] = [*self._data(plan.goal), *briefing.wishes(plan)]
        if plan.open_steps:
            told.insert(-1, "The plan so far: " + json.dumps([s.title for s in plan.open_steps]))
        # The schema comes second: where a server's grammar forbids the spacing that the model
        # wants, being forced off it turns the next step into nonsense.
        for lesson in (replace(wording.PLAN, schema=None), wording.PLAN):
            reply = self._complete(lesson, [self._user(told)], "planning", self._heat)
            if steps := _titles(reply):
                break
        else:
            return replace(reply, text="")
        if self._tables("") and not self._loads():  # It plans to load what is already there.
            steps = [title for title in steps if not re.match(r"(Load|Import) ", title)] or steps
        return actions.calling(reply, "create_plan", {"steps": steps})

    def _code(self, step: Step | None) -> Reply:
        plan, privacy = self._host.plan, self._host.options.privacy
        if step and self._failed_step not in ("", step.id):
            self._failed = []
        self._failed_step = step.id if step else ""
        if step and not plan.one_shot:
            task = " ".join([step.title.rstrip(".") + ".", step.details]).strip()
            task += "".join(f"\nIt must hold that {check}." for check in step.checks)
            task += "".join(f"\n{remark.text}" for remark in plan.remarks[-2:])
        else:
            task = intent.without_answer_format(_request(plan))[0]
        told: list[Part | str] = [*self._data(f"{task} {plan.goal}"), *self._news]
        told += [f"{decision.question} {decision.choice}" for decision in plan.decisions]
        if done := [cell.code for cell in plan.cells if cell.ran]:
            told += ["This code has run:", parts.source(clip("\n".join(done[-2:]), 600), privacy)]
        reply = self._complete(wording.CODE, self._attempt(told, task), "writing code", self._heat)
        code = actions.code_in(reply.text + "\n```") or reply.text
        if reply.cut or not code.strip():
            return replace(reply, text="")
        tables, loads = self._tables(task), self._loads()
        code = with_real_data(code, tables, loads).strip()
        code = with_tables_bound(code, self._host.look(set), tables, loads)
        if step is None or plan.one_shot or intent.asks_to_see(task):
            code = showing_results(code)
        return actions.calling(reply, "run_code", {"code": code})

    def _attempt(self, told: Parts, task: str) -> list[Message]:
        """Shown its failed code, a small model often just copies it: so every other try is new."""
        if not self._failed:
            return [self._user([*told, f"Task: {task}"])]
        code, outcome = self._failed[-1]
        trouble = clip(render(outcome[2:], self._host.options.privacy), 500)
        if len(self._failed) % 2 == 0:
            return [self._user([*told, f"Task: {task}", wording.AVOID, trouble])]
        failed = Message("assistant", f"```python\n{code}\n```")
        return [self._user([*told, f"Task: {task}"]), failed, self._user([trouble, wording.REPAIR])]

    @property
    def _heat(self) -> float:
        """At temperature 0, a model that is stuck would repeat itself."""
        return 0.6 if len(self._failed) > 1 or self._objection else 0

    def _answer(self) -> Reply:
        plan = self._host.plan
        shown = [step for step in plan.steps if _has_words(step)][-3:]
        if self._host.options.privacy != Privacy.SAMPLES or not shown:
            return Reply(wording.SEE_THE_STEPS)
        task, answer_format = intent.without_answer_format(_request(plan))
        text = "\n".join(
            ("" if plan.one_shot else f"{step.title}:\n")
            + output_text(step.outputs, 1500 // len(shown))
            for step in shown
        )
        output = Part(_rounded(text, intent.decimals(_request(plan))), Privacy.SAMPLES, data=True)
        told: Parts = ["Output:", output, answer_format, self._objection]
        lesson = wording.FILL_IN
        if not re.search(r"\[.+\]|<.+>", answer_format):
            lesson, told = wording.ANSWER, [f"Question: {task}", *told]
        reply = self._complete(lesson, [self._user(told)], "writing the answer")
        if (template := Template(answer_format)).is_ignored_by(reply.text):
            lesson = replace(wording.BLANKS, schema=template.schema)
            values = self._complete(lesson, [self._user(told)], "writing the answer").text
            if filled := template.filled(actions.json_in(values)):
                return Reply(filled)
        # It may ramble until it is cut off, and the sentences before that are still an answer.
        text = reply.text[: reply.text.rfind(". ") + 1] if reply.cut else reply.text
        return replace(reply, text=text or reply.text, cut=False)

    def _tables(self, task: str) -> list[str]:
        """The live tables: those that the task names first, then the newest."""
        words = set(re.findall(r"\w+", f"{task} {self._host.plan.goal}"))

        def see(live: dict[str, Any]) -> list[str]:
            return [n for n in reversed(live) if n[0] != "_" and column_types(live[n])]

        return sorted(self._host.look(see), key=lambda name: name not in words)

    def _loads(self) -> dict[str, str]:
        """How to read each file that the goal names, unless the plan has read it already."""
        plan = self._host.plan
        named = self._reading.files.named_in(plan.goal)
        return {path: p.load for path, p in named if path not in plan.provenance.data_files}

    def _data(self, focus: str) -> Parts:
        variables = self._reading.variables(focus, 900)
        files = self._reading.files.named_in(self._host.plan.goal)[:2]
        loaded = any(cell.ran for cell in self._host.plan.cells)
        previews = [self._reading.describe(clip(p.text, 700)) for _, p in files if not loaded]
        return ["Variables:" if variables.text else "", variables, *previews]

    def _user(self, told: Parts) -> Message:
        return Message("user", render(told, self._host.options.privacy))

    def _complete(
        self, lesson: wording.Lesson, messages: list[Message], activity: str, heat: float = 0
    ) -> Reply:
        instructions = render([lesson.instructions, self._standing], self._host.options.privacy)
        request = Request(
            instructions,
            (*lesson.example, *messages),
            schema=lesson.schema,
            max_tokens=lesson.max_tokens,
            temperature=heat,
            stop=lesson.stop,
        )
        try:
            return self._host.complete(request, activity)
        except ContextOverflow:
            return self._host.complete(replace(request, messages=tuple(messages)), activity)


def _request(plan: Plan) -> str:
    """What the user is asking for now: the goal, or the follow-up."""
    follow_ups = [remark.text for remark in plan.remarks if remark.earlier_answer]
    return follow_ups[-1] if follow_ups else plan.goal


def _titles(reply: Reply) -> list[str]:
    """The steps of a draft, or none if it is not a whole list of titles."""
    titles = actions.json_in(reply.text).get("steps")
    if reply.cut or not isinstance(titles, list):
        return []
    worded = all(isinstance(title, str) and re.match(r"[^\w{\[]*\w", title) for title in titles)
    return list(dict.fromkeys(titles)) if worded else []


def _has_words(step: Step) -> bool:
    return any(
        o.get("name") == "stdout" or o["output_type"] == "execute_result" for o in step.outputs
    )


def _rounded(text: str, decimals: int | None) -> str:
    """A small model can copy a number, but not round one."""

    def short(match: re.Match[str]) -> str:
        number = float(match[0])
        if decimals is not None:
            return f"{number:.{decimals}f}"
        return f"{number:.2f}" if number >= 1 else f"{number:.4g}"

    more = (4 if decimals is None else decimals) + 1
    return re.sub(rf"(?<![\w.:])\d+((\.\d+)?e-\d+|\.\d{{{more},}})(?![\w.]*\d)", short, text)
