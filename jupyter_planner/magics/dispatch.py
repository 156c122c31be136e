"""Carry out a `%%plan` or `%plan` magic: find or start a run, show it, and send it commands."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..arguments import HelpShown
from ..errors import PlannerError
from ..kernel.interrupts import interruptible
from ..plan import commands as c
from ..plan.model import Plan, Question, QuestionKind
from ..planner import Planner
from ..run.open_plan import Finder, Opened, Start, open_file
from ..run.run import Run
from ..ui.pacing import PacedView
from . import parsing
from .lookup import Lookup
from .waiting import RunWaiting, Waiting

if TYPE_CHECKING:
    from ..ui.widget import Checklist

NOTHING_TO_FIX = (
    "There is nothing to fix: no cell has failed, or each failed cell has been run again since. "
    "If a result is wrong, describe the problem in a %%plan cell."
)
_LEAVE_IT_UNFINISHED = ("reject", "edit", "add", "remove", "move", "stop", "interrupt", "undo")
_CHANGEABLE = (
    "model",
    "privacy",
    "yes",
    "allow_risky",
    "allow_repeats",
    "step",
    "max_iterations",
    "max_cost",
    "mode",
)
_GO_ON = ("approve", "answer", "retry", "skip", "say", "rewrite")
_STARTS = {"open": Start.REVIEW, "resume": Start.RESUME}
_PLAIN: dict[str, Callable[[str], c.Command]] = {
    "revise": c.Revise,
    "add": c.AddStep,
    "say": c.Say,
    "remove": c.RemoveStep,
    "retry": c.Retry,
    "skip": c.Skip,
    "reject": c.Reject,
    "stop": lambda _: c.Stop(),
    "interrupt": lambda _: c.Interrupt(),
    "rewrite": lambda _: c.RewriteAnswer(),
    "again": lambda _: c.PlanAgain(),
}
"""The commands that take only the user's words, a step, or nothing."""


class Dispatcher:
    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self._lookup = Lookup(planner)
        self._widgets: dict[Run, Checklist] = {}

    def begin(self, line: str, cell: str | None, awaited: bool) -> Waiting | None:
        """Carry out the magic. Return what the cell should wait on, if anything."""
        try:
            if cell is None:
                return self._line(*parsing.line_options(line, self._lookup.finds), awaited)
            options = parsing.cell_options(line)
        except HelpShown:
            return None
        front = self.planner.frontend()
        config = self.planner.wire(options, attended=front.attended)
        config.in_a_cell = front.kernel
        run = self.planner.for_goal(cell, config, options)
        return self._start(run, options, awaited)

    def _line(self, verb: str, options: dict[str, Any], awaited: bool) -> Waiting | None:
        from . import reports  # Here, so that a %%plan cell need not wait for it.

        if verb == "fix":
            return self._fix(options, awaited)
        first, _, rest = options["text"].partition(" ")
        if (
            rest
            and not options["id"]
            and any(e.id == first for e in self._lookup.library.entries())
        ):
            options |= {"id": first, "text": rest}
        if verb in reports.REPORTS:
            with interruptible():
                return reports.REPORTS[verb](self._lookup, options, awaited)
        if verb == "open" and not options["id"]:
            raise PlannerError("Name what to open, as in `%plan open plans/my-plan.ipynb`.")
        run = self._lookup.run(options["id"])
        if verb in ("stop", "interrupt") and not options["id"]:
            run = next((r for r in reversed(self.planner.session().runs) if r.busy), run)
        if run and verb not in ("open", "replay"):
            return self._command(run, verb, options, awaited)
        if verb in ("stop", "interrupt", "undo"):
            raise PlannerError(f"That plan has not run in this kernel: there is nothing to {verb}.")
        run = self._from_file(self._lookup.path(options["id"]), verb, options)
        return self._start(run, options, awaited, verb)

    def _fix(self, options: dict[str, Any], awaited: bool) -> Waiting | None:
        config = self.planner.wire(options, attended=self.planner.frontend().attended)
        if run := self.planner.for_fix(options["text"], config):
            return self._start(run, options, awaited)
        print(NOTHING_TO_FIX)
        return None

    def _from_file(self, path: Path, verb: str, options: dict[str, Any]) -> Run:
        config = self.planner.wire(options, attended=self.planner.frontend().attended)
        config = self._lookup.library.config_for(path, config)
        if verb == "replay":
            return self.planner.for_replay(path, config)
        config.plans.open(path)  # A bad file is reported before any checklist is shown.
        if verb in _STARTS:
            return Run("", config, partial(open_file, path=path, start=_STARTS[verb]))

        def open_and_apply(finder: Finder) -> Opened:
            opened = open_file(finder, path, Start.HOLD)
            if not opened.consent.trusted and verb in _GO_ON:
                return opened  # It has to be seen first, and is now up for review.
            return replace(opened, command=_command_for(opened.plan, None, verb, options))

        return Run("", config, open_and_apply)

    def _start(self, run: Run, options: dict[str, Any], awaited: bool, verb: str = "") -> Waiting:
        waiting = self._waiting(run, verb, options, awaited)
        if waiting.front.kernel and waiting.front.attended:
            from ..ui.widget import Checklist

            on_path = partial(_correct_notebook, run, waiting.front.folder)
            self._widgets[run] = Checklist(run, waiting.free, waiting.front.cell, on_path)
            waiting.view = waiting.widget = self._widgets[run]
            run.config.page = waiting.widget.page
            waiting.widget.holding = not waiting.background
        else:
            waiting.view = self._plain_view(run)
        if waiting.front.kernel:
            from ..ui.saved_result import SavedResultView

            waiting.saved_result = SavedResultView(run)
        waiting.view.show()
        run.wake()
        return waiting

    def _command(self, run: Run, verb: str, options: dict[str, Any], awaited: bool) -> Waiting:
        if verb == "approve" and run.live.untrusted and not run.config.attended:
            # The cell's author may be someone else.
            advice = "That plan is not trusted. Set JUPYTER_PLANNER_TRUST to run it."
            raise PlannerError(run.shortfall() or advice)
        given = {name: options[name] for name in _CHANGEABLE if options[name] is not None}
        if verb == "approve":
            given.pop("step", None)
        if given or (run.status.at_rest and verb not in _LEAVE_IT_UNFINISHED):
            run.config.refresh(run.plan, **given, draft=None)
        if verb != "resume" or run.status.resumable:
            run.apply(_command_for(run.plan, run.live.question, verb, options))
        runs = run.config.session.runs
        runs.append(runs.pop(runs.index(run)))
        waiting = self._waiting(run, verb, options, awaited)
        widget = self._widgets.get(run)
        if not (widget and widget.reported.is_set()):
            waiting.view = self._plain_view(run)
            waiting.view.show()
        return waiting

    def _waiting(self, run: Run, verb: str, options: dict[str, Any], awaited: bool) -> RunWaiting:
        front = self.planner.frontend()
        run.workspace.main.attach()
        if options["out"]:
            run.namespace[options["out"]] = run
        for closed in [other for other in self._widgets if other.closed]:
            self._widgets.pop(closed).close()
        only_reviews = verb == "revise" or (verb == "open" and not front.attended)
        return RunWaiting(
            run,
            front,
            hears_clicks=awaited and front.clicks_while_awaiting,
            background=bool(options["background"]) and front.attended and front.kernel,
            expects_the_end=verb not in _LEAVE_IT_UNFINISHED and not only_reviews,
        )

    def _plain_view(self, run: Run) -> PacedView:
        if self.planner.frontend().kernel:
            from ..ui.static_view import StaticView

            return StaticView(run)
        from ..ui.terminal import TerminalView

        return TerminalView(run, sys.stdout, commands=True)


def _correct_notebook(run: Run, folder: Path, path: str) -> None:
    """Correct the notebook's name from the browser, in case it was renamed before any save."""
    config = run.config
    if not config.notebook or not (name := config.session.whereabouts.hear(folder, path)):
        return
    with run.lock:
        config.notebook = name
        if run.source is None:  # The plan is new, and so this notebook's.
            run.plan.notebook = name


def _command_for(
    plan: Plan, question: Question | None, verb: str, options: dict[str, Any]
) -> c.Command:
    text, numbers, steps = options["text"], options["numbers"], plan.steps
    if numbers and not 1 <= numbers[0] <= len(steps):
        raise PlannerError(f"There is no step {numbers[0]}: the plan has {len(steps)}.")
    step = steps[numbers[0] - 1].id if numbers else ""
    code = options["code"].replace("\\n", "\n") if options.get("code") else options.get("code")
    question = question or plan.question
    match verb:
        case "approve" if code and question and question.kind == QuestionKind.CODE:
            return c.Answer(question.options[0].label, code=code)
        case "approve":
            return c.Approve(step_by_step=bool(options["step"]))
        case "answer":
            return c.Answer(question.meant_by(text) if question else text)
        case "edit":
            return c.EditStep(step, options["title"], options["details"], options["check"], code)
        case "move":
            return c.MoveStep(step, numbers[1] - 1)
        case "undo":
            return c.Undo(step, options["overwrite"])
    return _PLAIN.get(verb, lambda _: c.Resume())(step or text)
