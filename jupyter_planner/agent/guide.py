"""Leading a small model.

Each turn is one short, fresh request for the one thing that makes sense now: a plan, a step's
code, or the answer. Its reply becomes the same tool call that a larger model would have made.
"""

from __future__ import annotations

import json
import re
from dataclasses import replace

from ..data.budget import LED
from ..data.images import images_in
from ..data.outputs import clip, output_text
from ..data.privacy import Privacy
from ..models.interface import Message, Reply, ToolCall
from ..options import Mode
from ..plan.model import PlanStatus, Step
from ..source.repairs import (
    code_to_show_results,
    imitates_a_table,
    with_names_bound,
    with_real_columns,
    with_real_table,
)
from ..source.values import statements_of
from . import actions, briefing, intent, notebook, parts
from . import guide_prompts as wording
from .guide_asking import Asker
from .guide_fixing import CellFixer
from .host import Host
from .parts import Part, Parts, render
from .reading import Reading
from .steps import Steps
from .toolbox import ToolResult

MAX_OUTPUTS = 8
"""How many steps' outputs the answer is written from. A value that is left out gets made up."""
_RESIZED = r"→ [\d,]+ rows"


class Guide:
    def __init__(self, host: Host, reading: Reading, steps: Steps, standing: str) -> None:
        self._host, self._reading, self._steps = host, reading, steps
        self._asker = Asker(host, reading, standing)
        self._fixer = CellFixer(host, self._asker)
        self._failed: list[tuple[str, Parts]] = []
        """The active step's failed attempts: the code, and what became of it."""
        self._failed_step = ""
        self._news: Parts = []
        self._objection = ""
        self._error = ""
        """The kind of error that the last attempt ended with, until a repair has been weighed."""
        self._is_to_show = False
        """The active step is meant to give a result."""
        self._silent = False
        """It is, and its code prints none."""

    def tell(self, news: Parts) -> None:
        short = [p if isinstance(p, str) else self._asker.shortened(p, LED.variables) for p in news]
        self._news, self._failed = [*self._news, *short], []

    def saw(self, call: ToolCall, outcome: ToolResult) -> None:
        self._fixer.saw(outcome)
        if outcome.ok:
            self._failed, self._news = [], []
        elif call.name == "run_code":
            self._silent, self._error = False, outcome.error
            self._failed.append((str(call.arguments.get("code", "")), outcome.parts[2:]))

    def refused(self, why: str) -> None:
        self._objection = why

    def ask(self) -> Reply:
        plan = self._host.plan
        try:
            if self._silent and plan.active and plan.active.has_run:
                return self._show_results(plan.active)
            if not (plan.steps or self._needs_approval()) and (cell := notebook.to_fix(self._host)):
                return self._fixer.ask(cell)
            if plan.status != PlanStatus.DRAFTING:
                return self._code(plan.active) if plan.active else self._answer()
            if self._is_small_talk():
                return self._chat()
            return self._clarify() or (self._draft() if self._needs_a_plan() else self._code(None))
        finally:
            self._objection = ""

    def _needs_approval(self) -> bool:
        return self._steps.mode == Mode.ALWAYS

    def _is_small_talk(self) -> bool:
        plan = self._host.plan
        if plan.steps or not intent.asks_for_advice(plan.request):
            return False
        return not (intent.asks_for_work(plan.request) or self._reading.names_data(plan.request))

    def _chat(self) -> Reply:
        told = [self._host.plan.request, self._objection]
        reply = self._asker.complete(wording.CHAT, [self._asker.user(told)], "answering")
        return _whole_sentences(reply)

    def _needs_a_plan(self) -> bool:
        plan, mode = self._host.plan, self._steps.mode
        if mode != Mode.AUTO:
            return mode == Mode.ALWAYS
        return bool(plan.open_steps) or not intent.asks_for_a_value(plan.request)

    def _clarify(self) -> Reply | None:
        """Ask about an ambiguous file, which a small model would not think to do."""
        plan = self._host.plan
        decided = {decision.question for decision in plan.decisions}
        for _, preview in self._reading.files.named_in(plan.goal, LED.preview):
            for doubt in preview.ambiguities:
                if doubt.question not in decided:
                    asked = {"question": doubt.question, "options": list(map(vars, doubt.options))}
                    return actions.calling(Reply(""), "ask_user", asked)
        return None

    def _draft(self) -> Reply:
        plan = self._host.plan
        told: list[Part | str] = [*self._asker.data(plan.goal), *briefing.wishes(plan)]
        if plan.open_steps:
            told.insert(-1, "The plan so far: " + json.dumps([s.title for s in plan.open_steps]))
        is_like_the_example = intent.asks_to_clean_or_draw(plan.goal)
        planning = wording.PLAN if is_like_the_example else wording.PLAN_TO_COMPUTE
        # The schema comes second: where a server's grammar forbids the spacing that the model
        # wants, being forced off it turns the next step into nonsense.
        for lesson in (replace(planning, schema=None), planning):
            reply = self._asker.complete(lesson, [self._asker.user(told)], "planning", self._heat)
            if steps := _titles(reply):
                break
        else:
            return replace(reply, text="")
        if self._asker.tables() and not self._asker.loads():
            # It plans to load what is already there.
            steps = [title for title in steps if not re.match(r"(Load|Import) ", title)] or steps
        return actions.calling(reply, "create_plan", {"steps": steps})

    def _code(self, step: Step | None) -> Reply:
        plan, privacy = self._host.plan, self._host.options.privacy
        if step and self._failed_step not in ("", step.id):
            self._failed = []
        self._failed_step = step.id if step else ""
        error, self._error = self._error, ""
        if self._failed and (repaired := self._repair(*self._failed[-1], error)):
            return self._running(repaired)
        if step and not plan.one_shot:
            task = " ".join([step.title.rstrip(".") + ".", step.details]).strip()
            task += "".join(f"\nIt must hold that {check}." for check in step.checks)
            task += "".join(f"\n{remark.text}" for remark in plan.remarks[-2:])
        else:
            task = plan.request
        told: list[Part | str] = [*self._asker.data(f"{task} {plan.goal}"), *self._news]
        told += [f"{decision.question} {decision.choice}" for decision in plan.decisions]
        if done := [cell.code for cell in plan.cells if cell.ran]:
            last = clip("\n".join(done[-2:]), LED.excerpt)
            told += ["This code has run:", parts.source(last, privacy)]
        told += self._conditions(step)
        messages = self._attempt(told, task)
        reply = self._asker.complete(wording.CODE, messages, "writing code", self._heat)
        code = actions.code_in(reply.text + "\n```") or reply.text
        if reply.cut or not code.strip():
            return replace(reply, text="")
        tables = self._asker.tables()
        if imitates_a_table(code, tables):
            self._steps.objection = wording.MADE_UP.format(tables=", ".join(tables))
        self._is_to_show = step is None or plan.one_shot or intent.asks_to_see(task)
        return self._running(code.strip())

    def _conditions(self, step: Step | None) -> list[str]:
        """What the goal says of this step. A step in the user's own words overrules the goal."""
        plan = self._host.plan
        if step is None or plan.one_shot or step.edited:
            return []
        titles = [*plan.removed, *(one.title for one in plan.steps)]
        said = " ".join(intent.conditions_on(step.title, plan.goal, titles))
        return [wording.CONDITIONS + clip(said, LED.excerpt)] if said else []

    def _running(self, code: str) -> Reply:
        self._silent = self._is_to_show and bool(code_to_show_results(code))
        return actions.calling(Reply(""), "run_code", {"code": code, "step_done": not self._silent})

    def _repair(self, code: str, outcome: Parts, error: str) -> str:
        """Our own repair of code that failed, where there is just one thing that it can mean."""
        plan = self._host.plan
        tables = self._asker.tables()
        sources = list(tables) or self._asker.loads()
        source = sources[0] if len(sources) == 1 else ""
        repaired = code
        if source and error in ("FileNotFoundError", "Not run"):
            asked_for = render(briefing.wishes(plan), Privacy.SCHEMA)
            repaired = with_real_table(code, source, asked_for)
        elif error == "NameError":
            repaired = with_names_bound(code, self._host.look(set), source)
        elif error == "KeyError":
            columns = {column for table in tables.values() for column in table}
            repaired = with_real_columns(code, columns, render(outcome, Privacy.SAMPLES))
        if repaired == code:
            return ""
        return f"{wording.REPAIRED}\n{repaired.replace(wording.REPAIRED, '').strip()}"

    def _show_results(self, step: Step) -> Reply:
        """End a step whose code printed nothing with a second cell, which prints its results."""
        self._silent = False
        if code := code_to_show_results(step.cells[-1].code):
            return actions.calling(Reply(""), "run_code", {"code": code})
        # The user has edited the code so that it shows them.
        if self._host.plan.one_shot:
            return self._answer()
        return actions.calling(Reply(""), "advance", {})

    def _attempt(self, told: Parts, task: str) -> list[Message]:
        """Shown its failed code, a small model often just copies it: so every other try is new."""
        if not self._failed:
            return [self._asker.user([*told, f"Task: {task}"])]
        code, outcome = self._failed[-1]
        trouble = clip(render(outcome, self._host.options.privacy), LED.excerpt)
        if len(self._failed) % 2 == 0:
            return [self._asker.user([*told, f"Task: {task}", wording.AVOID, trouble])]
        failed = Message("assistant", f"```python\n{code}\n```")
        return [
            self._asker.user([*told, f"Task: {task}"]),
            failed,
            self._asker.user([trouble, wording.REPAIR]),
        ]

    @property
    def _heat(self) -> float:
        """The temperature. It is raised after failures, because at 0 the model repeats itself."""
        return 0.6 if len(self._failed) > 1 or self._objection else 0

    def _answer(self) -> Reply:
        host, plan = self._host, self._host.plan
        shown = [step for step in plan.steps if _has_words(step)][-MAX_OUTPUTS:]
        figures = images_in([o for step in plan.steps for o in step.outputs])[-LED.images :]
        if host.options.privacy != Privacy.SAMPLES or not (shown or (figures and host.model.sees)):
            return Reply(wording.SEE_THE_STEPS)
        # The goal and the titles may name the first values, which a small model would repeat.
        values = ", ".join(statements_of(plan.parameters)) if plan.stale else ""
        question = wording.FOR_THESE_VALUES.format(values=values) if values else plan.request
        text = "\n".join(
            ("" if plan.one_shot or values else f"{step.title}:\n")
            + output_text(step.outputs, max(LED.page // len(shown), LED.excerpt // 2))
            for step in shown
        )
        output = replace(parts.from_the_data(text), images=figures)
        # The code may not have printed how many rows are left, and the model would make that up.
        resized = [c for cell in plan.cells for c in cell.changes if re.search(_RESIZED, c.summary)]
        counts = self._asker.shortened(parts.changes(resized[-3:]), LED.excerpt)
        told: Parts = [f"Question: {question}", "Output:", output, counts, self._objection]
        reply = self._asker.complete(wording.ANSWER, [self._asker.user(told)], "writing the answer")
        reply = _whole_sentences(reply)
        return replace(reply, text=re.sub("</?data>", "", reply.text))


def _whole_sentences(reply: Reply) -> Reply:
    """A model may ramble until it is cut off, and the sentences before that are still an answer."""
    text = reply.text[: reply.text.rfind(". ") + 1] if reply.cut else reply.text
    return replace(reply, text=text or reply.text, cut=False)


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
