"""Decide, from a model's behaviour, whether it needs the small-model guide (`guide.py`)."""

from __future__ import annotations

import re
from collections.abc import Collection

from ..plan.events import EventKind
from . import actions, intent
from .host import Host
from .reading import Reading

SMALL_WINDOW = 8192
"""With no tool calling, a window of this size has no room for the actions and their results."""
MAX_LAPSES = 3
"""After this many replies in a row that get nothing done, the small-model guide takes over."""


class Leading:
    def __init__(self, host: Host, reading: Reading) -> None:
        self._host, self._reading = host, reading
        self._lapses = 0
        self._is_led = False

    @property
    def is_needed(self) -> bool:
        model = self._host.model
        has_no_room = not model.calls_tools and model.window <= SMALL_WINDOW
        return self._is_led or model.conduct.needs_leading or has_no_room

    def is_work_as_prose(self, text: str, tools: Collection[str]) -> bool:
        """Whether a reply with no call only describes work that the model was meant to do."""
        plan, model = self._host.plan, self._host.model
        code, has_a_call = actions.code_in(text), _writes_a_call(text, tools)
        is_in_a_plan = bool(plan.open_steps) and not plan.one_shot
        if model.conduct.is_proven:
            return is_in_a_plan and bool(code or has_a_call)
        if has_a_call:
            return True
        if is_in_a_plan:  # With JSON actions, an answer in words is at least a proper action.
            return bool(code) or model.calls_tools
        has_code_behind_it = plan.cells and plan.approved  # A follow-up starts unapproved.
        if has_code_behind_it or plan.cell_edits or intent.asks_for_advice(plan.request):
            return False
        is_work = intent.asks_for_work(plan.request)
        is_about_data = self._reading.names_data(f"{plan.request}\n{code}")
        if code:
            return is_work or is_about_data
        return is_work and is_about_data and not text.endswith("?")

    def wrote_prose(self) -> None:
        """Note a reply that described work instead of calling a tool.

        A model that has never made a call is unlikely to start, however often it is told.
        """
        allowed = MAX_LAPSES if self._host.model.conduct.is_proven else 1
        self._lapse("wrote its work as text, and nothing of it ran", allowed)

    def repeated_a_read(self) -> None:
        self._lapse("kept reading the same thing", MAX_LAPSES)

    def answered_early(self) -> None:
        if not self._host.model.conduct.is_proven:
            self._lapse("kept answering before the steps had run", MAX_LAPSES)

    def did_well(self) -> None:
        self._lapses = 0

    def _lapse(self, why: str, allowed: int) -> None:
        host, conduct = self._host, self._host.model.conduct
        self._lapses += 1
        if self._lapses < allowed or self.is_needed:
            return
        self._is_led = True
        conduct.needs_leading = not conduct.is_proven  # A proven one starts afresh in its next run.
        host.record(EventKind.REFUSAL, f"The model {why}")
        host.notice(
            f"The model {why}. It is now led through the work, one short request at a "
            "time. Check its results, or use a larger model."
        )


def _writes_a_call(text: str, tools: Collection[str]) -> bool:
    """Whether the text names a tool such as `run_code`. Plain words like `query` do not count."""
    names = "|".join(re.escape(name) for name in tools if "_" in name and name != "read_file")
    return bool(re.search(rf"(?<![\w.])(?:{names})(?:\s*[({{]|[\"']\s*,)", text))
