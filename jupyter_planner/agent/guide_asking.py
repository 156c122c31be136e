"""Build and send the short requests with which a small model is led."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..data.budget import LED
from ..data.kinds import column_types
from ..data.outputs import clip
from ..models.interface import ContextOverflow, Message, Reply, Request
from . import guide_prompts as wording
from . import parts
from .host import Host
from .parts import Part, Parts, render
from .reading import Reading


class Asker:
    def __init__(self, host: Host, reading: Reading, standing: str) -> None:
        """`standing` holds the project's rules, which go into every request."""
        self._host, self._reading, self._standing = host, reading, standing

    def tables(self) -> dict[str, dict[str, str]]:
        """The live tables, with their columns."""

        def see(live: dict[str, Any]) -> dict[str, dict[str, str]]:
            return {n: c for n in list(live) if n[0] != "_" and (c := column_types(live[n]))}

        return self._host.look(see)

    def loads(self) -> list[str]:
        """How to read each file that the goal names, unless the plan has read it already."""
        plan = self._host.plan
        named = self._reading.files.named_in(plan.goal, LED.preview)
        return [found.load for path, found in named if path not in plan.provenance.data_files]

    def data(self, focus: str) -> Parts:
        """The variables that bear on `focus`, and the goal's files until code has run."""
        plan, variables = self._host.plan, self._reading.variables(focus, LED.variables)
        loaded = any(cell.ran for cell in plan.cells)
        previews = [] if loaded else self._reading.previews(plan.goal, LED.preview)[:2]
        return ["Variables:" if variables.text else "", variables, *previews]

    def shortened(self, part: Part, budget: int) -> Part:
        """The part cut to `budget`, without its images."""
        text = clip(part.at(self._host.options.privacy), budget)
        return replace(part.saying(text), images=())

    def user(self, told: Parts) -> Message:
        """A user message, holding as much of `told` as the privacy level allows."""
        host = self._host
        return parts.message(told, host.options.privacy, LED if host.model.sees else None)

    def complete(
        self, lesson: wording.Lesson, messages: list[Message], activity: str, heat: float = 0
    ) -> Reply:
        """Send the messages after the lesson's example, or without it if they do not fit."""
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
