"""Deciding, from how a model behaves, that it has to be led through its work."""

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
"""Replies in a row that are prose for work, or that only repeat a read."""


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
        plan = self._host.plan
        if self._host.model.conduct.is_proven:
            return bool(plan.open_steps) and _writes_a_call(text, tools)
        if _writes_a_call(text, tools):
            return True
        if plan.open_steps and not plan.one_shot:
            return True
        if plan.cells or intent.asks_for_advice(plan.request):
            return False
        code, is_work = actions.code_in(text), intent.asks_for_work(plan.request)
        is_about_data = self._reading.names_data(f"{plan.request}\n{code}")
        if code:
            return is_work or is_about_data
        return is_work and is_about_data and not text.endswith("?")

    def wrote_prose(self) -> None:
        """A model that has never made a call is unlikely to start, however often it is told."""
        self._lapses += 1
        if self._lapses >= MAX_LAPSES or not self._host.model.conduct.is_proven:
            self._lead("wrote its work as text, and nothing of it ran")

    def repeated_a_read(self) -> None:
        self._lapses += 1
        if self._lapses >= MAX_LAPSES:
            self._lead("kept reading the same thing")

    def did_well(self) -> None:
        self._lapses = 0

    def _lead(self, why: str) -> None:
        host, conduct = self._host, self._host.model.conduct
        self._is_led = True
        conduct.needs_leading = not conduct.is_proven  # A proven one starts afresh in its next run.
        host.record(EventKind.REFUSAL, f"The model {why}")
        host.notice(
            f"{host.model.name} {why}. It is now led through the work, one short request at a "
            "time. Check its results, or use a larger model."
        )


def _writes_a_call(text: str, tools: Collection[str]) -> bool:
    """Only names such as `run_code` count: `query` and `inspect` are ordinary words."""
    names = "|".join(re.escape(name) for name in tools if "_" in name and name != "read_file")
    return bool(re.search(rf"(?<![\w.])(?:{names})(?:\s*[({{]|[\"']\s*,)", text))
