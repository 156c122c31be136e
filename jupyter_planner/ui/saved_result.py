"""Showing a cell's saved result again, when its plan's file is missing and nothing can run."""

from __future__ import annotations

import contextvars
import json
import re
import secrets

from ..run.run import Run
from ..store.sanitising import clean_checklist, shows_something
from ..store.user_notebook import SavedResult
from .channel import Channel
from .markup import text
from .static_view import Bundle, framed, publish
from .wording import printable

SAVED = "This result was saved with the notebook. Nothing ran now, so its variables are not here."
_START, _END = "<!--jpp-result-->", "<!--/jpp-result-->"
_HINTS = re.compile(r'<div class="jpp-hints">[^\n]{0,2000}?</div>')


def saved_bundle(saved: SavedResult, classes: str = "") -> Bundle:
    """The saved result under an explanatory line. Applying this twice adds no second line."""
    plain = printable(saved.text).removeprefix(f"{SAVED}\n\n")
    html = saved.html.partition(_START)[2].rpartition(_END)[0] or saved.html
    html = clean_checklist(_HINTS.sub("", html))
    if not shows_something(html):
        html = text("console", plain, "pre")
    return {
        "text/html": framed(f"{text('warning', SAVED)}{_START}{html}{_END}", classes),
        "text/plain": f"{SAVED}\n\n{plain}",
    }


class SavedResultView:
    """An output below the checklist, which stays until the run has a plan file."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._handle = {"display_id": secrets.token_hex(8)}
        self._channel: Channel | None = None

    def show(self) -> None:
        """Call this inside the cell. It shows nothing unless the plan is missing."""
        if (missing := self._run.config.missing) is None:
            return
        if missing.others and self._run.config.attended:
            others = {cell: saved_bundle(result) for cell, result in missing.others.items()}
            self._channel = Channel("refill.js", "", lambda _: None, results=json.dumps(others))
        classes = "jpp-after-widget" if self._channel else ""
        publish(saved_bundle(missing.result, classes), transient=self._handle)
        self._context = contextvars.copy_context()  # Output is routed by context variables.
        self._unsubscribe = self._run.subscribe(self._withdraw_if_replaced)

    def _withdraw_if_replaced(self) -> None:
        if self._run.path:
            self._unsubscribe()
            nothing = {"text/plain": ""}
            self._context.copy().run(publish, nothing, transient=self._handle, update=True)
