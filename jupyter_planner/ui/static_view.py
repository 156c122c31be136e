"""The checklist as ordinary output: what a saved notebook holds, and what shows with no widget."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..plan.model import Plan, Question, Step
from ..run.display import Live
from ..run.run import Run
from . import fragments, markup, plain, wording
from .markup import escape, tag, text
from .outputs import PLOTLY, is_heavy, output_html
from .pacing import PacedView
from .run_view import RunView, ran_here, relative_path

Bundle = dict[str, str]
_INTERVAL = 1.0


def plan_bundle(
    plan: Plan,
    path: Path | None,
    stale: Mapping[str, str] | None = None,
    question: Question | None = None,
) -> Bundle:
    """A plan as HTML and text. `stale` says why steps are out of date, by step id."""
    live = Live(stale=stale or {}, question=question)
    view = RunView(plan, live, file=relative_path(path, Path.cwd()))
    return {
        "text/html": framed(_checklist(view, commands=False)),
        "text/plain": plain.checklist(view, code=True, results=True, commands=False),
    }


class StaticOutput:
    """One output that is replaced as the run changes."""

    def __init__(self) -> None:
        self.key = secrets.token_hex(8)
        self.bundle: Bundle = {}
        self.after_widget = False
        """The output before it is the widget, whose error it hides when that cannot show."""
        self._drawn_at = 0.0

    def draw(self, view: RunView, commands: bool) -> bool:
        """Update the output, and return whether it changed. First call it inside the cell."""
        first = not self.bundle
        if view.busy and not first and time.monotonic() - self._drawn_at < _INTERVAL:
            return False
        code = view.code_in_view
        classes = f"jpp-saved jpp-saved-{self.key}" + " jpp-after-widget" * self.after_widget
        bundle = {
            "text/html": framed(_checklist(view, commands), classes),
            "text/plain": plain.checklist(
                view, code=code, results=not view.busy, commands=commands
            ),
        }
        if bundle == self.bundle:
            return False
        self.bundle, self._drawn_at = bundle, time.monotonic()
        publish(bundle, transient={"display_id": self.key}, update=not first)
        return True


class StaticView(PacedView):
    """The view for a notebook that runs unattended, as under papermill."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._output = StaticOutput()
        self._figures_shown: set[str] = set()

    def draw(self, view: RunView) -> None:
        self._output.draw(view, commands=view.in_review or view.halted)

    def draw_in_full(self, view: RunView) -> None:
        """Also show each Plotly figure as its own output, since the checklist runs no script."""
        self.draw(view)
        for cell in view.plan.cells:
            if not view.busy and ran_here(cell) and cell.id not in self._figures_shown:
                self._figures_shown.add(cell.id)
                for output in cell.outputs:
                    if PLOTLY in output.get("data", {}):
                        publish(output["data"], metadata=output.get("metadata"))


def publish(data: dict[str, Any], **options: Any) -> None:
    from IPython.display import publish_display_data

    publish_display_data(data, **options)


def framed(inner: str, classes: str = "") -> str:
    # The last two classes keep MathJax from reading dollar signs as mathematics.
    names = f"jpp jpp-static {classes} tex2jax_ignore mathjax_ignore"
    return f'<div class="{names}"><style>{_styles()}</style>{inner}</div>'


@cache
def _styles() -> str:
    sheets = "".join(map(markup.asset, ("checklist.css", "content.css", "saved.css")))
    return " ".join(re.sub(r"(?s)/\*.*?\*/", "", sheets).split())


def _checklist(view: RunView, commands: bool) -> str:
    live = view.live
    body = fragments.notices(view) + markup.with_tex_fallback(fragments.background(view))
    body += fragments.setup(view)
    body += tag("div", "steps", "".join(_step(view, *s) for s in enumerate(view.plan.steps, 1)))
    body += _blocks(view, fragments.loose_blocks(view))
    if view.busy and live.activity:
        share = "" if live.fraction is None else f" {live.fraction:.0%}"
        body += text("muted", f"{live.activity}…{share}") + text("stream", live.text[-400:])
    body += _question(live.question) if live.question else ""
    body += markup.with_tex_fallback(fragments.ending(view)) + fragments.cancelled(view)
    body += fragments.queued_notes(view)
    if commands:
        hints = " · ".join(f"<code>{escape(line)}</code>" for line in wording.commands(view))
        body += tag("div", "hints", f"In a new cell: {hints}")
    return (
        tag("div", "header", fragments.header(view))
        + tag("div", "body", body)
        + tag("div", "colophon", fragments.colophon(view))
    )


def _step(view: RunView, number: int, step: Step) -> str:
    title = tag("span", "label", fragments.step_title(step))
    row = f"{fragments.step_icon(view, step)} {tag('span', 'number', f'{number}.')} {title}"
    # A quotation, so that it is still set in where the styles have been stripped.
    under = tag("blockquote", "under", _blocks(view, fragments.step_blocks(view, step)))
    return tag("div", f"step is-{step.status}", tag("div", "row", row) + under)


def _blocks(view: RunView, blocks: list[fragments.Block]) -> str:
    shown = []
    for block in blocks:
        if isinstance(block, str):
            shown.append(block)
        elif not (view.busy and is_heavy(block.output)):
            shown.append(output_html(block.output))
    return "".join(shown)


def _question(question: Question) -> str:
    options = ""
    for option in question.options:
        badge = " " + tag("span", "badge", "recommended") if option.recommended else ""
        description = text("muted", option.description and f" — {option.description}", "span")
        options += f"<li>{text('', option.label, 'span')}{badge}{description}</li>"
    shown = "" if question.diff_says_all else markup.code(question.code)
    shown += markup.diff(question.diff) + tag("ol", "", options)
    return tag("div", "question", fragments.question_lead(question) + shown)
