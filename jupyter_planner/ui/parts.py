"""The widget's state as named parts, so that only the parts that changed need be sent.

`static/types.js` describes them from the other side.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from typing import Any

from ..plan.code_box import box_text
from ..plan.model import Output, Question, Step
from ..source.values import as_text, parameter_lines, parameter_values
from . import fragments, markup, wording
from .fragments import Block
from .outputs import output_html, rich_bundle
from .run_view import RunView

Part = dict[str, Any]
_STREAM_TAIL = 600
_LARGE_OUTPUT = 8000
"""The size from which an output counts as large, in characters of HTML."""
_SLOTS = ("header", "notices", "background", "setup", "ending", "cancelled", "colophon")
"""The parts that are just the HTML of the fragment with the same name."""


class Parts:
    def __init__(self) -> None:
        self._sent: dict[str, Part] = {}
        self._current: dict[str, Part] = {}
        self._rendered: dict[tuple[int, bool], tuple[Output, str, Part]] = {}
        """By an output's identity: a copy that shows whether it changed, its name and its part."""
        self._still_rendered: dict[tuple[int, bool], tuple[Output, str, Part]] = {}

    def forget(self) -> None:
        """Forget what was sent, so that the next `changes` returns every part."""
        self._sent = {}

    def light(self) -> dict[str, Part]:
        """The parts as they were last sent, with a stand-in for each heavy output."""
        return {name: _lightened(part) for name, part in self._sent.items()}

    def changes(self, view: RunView, holding: bool) -> dict[str, Part | None]:
        """The parts that differ from last time, with None for those that are gone."""
        parts = self._current = {}
        self._still_rendered = {}
        for number, step in enumerate(view.plan.steps, 1):
            parts[f"step:{step.id}"] = self._step(view, number, step)
        parts["steps"] = {"ids": [step.id for step in view.plan.steps]}
        parts["loose"] = {"blocks": self._blocks(fragments.loose_blocks(view))}
        for slot in _SLOTS:
            parts[slot] = {"html": getattr(fragments, slot)(view)}
        parts["state"] = _state(view, holding)
        parts["parameters"] = _parameters(view)
        parts["activity"] = _activity(view)
        if view.live.question:
            parts["question"] = _question(view.live.question)
        changed: dict[str, Part | None] = dict.fromkeys(self._sent.keys() - parts.keys())
        changed |= {name: part for name, part in parts.items() if self._sent.get(name) != part}
        self._sent, self._rendered = parts, self._still_rendered
        return changed

    def _step(self, view: RunView, number: int, step: Step) -> Part:
        editable = step.id in view.editable
        part: Part = {
            "id": step.id,
            "number": number,
            "status": step.status.value,
            "icon": fragments.step_icon(view, step),
            "label": fragments.step_title(step),
            "time": fragments.step_time(view, step),
            "undoable": step.id in view.live.undoable and view.plan.status.at_rest,
            "stuck": step in view.stuck and not view.live.question,
            "blocks": self._blocks(fragments.step_blocks(view, step, in_fields=editable)),
        }
        if editable:
            code = box_text(step.waiting)
            part["fields"] = {
                "title": step.title,
                "details": step.details,
                "checks": "\n".join(step.checks),
                "note": step.note,
                "code": code,
                "highlighted": markup.highlight(code) if code else "",
                "unfolded": view.code_in_view or any(cell.edited for cell in step.waiting),
            }
        return part

    def _blocks(self, blocks: list[Block]) -> list[str]:
        """Name each block by its content, so that it is sent once and drawn once."""
        names = []
        for block in blocks:
            if isinstance(block, str):
                name, part = _name(block), {"html": block}
            else:
                name, part = self._result(block.output, block.trusted)
            self._current[name] = part
            names.append(name)
        return names

    def _result(self, output: Output, trusted: bool) -> tuple[str, Part]:
        key = (id(output), trusted)
        known = self._rendered.get(key)
        if known is None or known[0] != output:
            part = {"html": output_html(output), "rich": rich_bundle(output, trusted)}
            known = (dict(output), _name(json.dumps(part, default=str)), part)
        self._still_rendered[key] = known
        return known[1], known[2]


def _name(content: str) -> str:
    return hashlib.blake2b(content.encode(errors="replace"), digest_size=8).hexdigest()


def _lightened(part: Part) -> Part:
    if "rich" not in part:  # It is not an output.
        return part
    if len(part["html"]) > _LARGE_OUTPUT:
        return {"html": markup.text("muted", wording.OUTPUT_TO_COME), "standsIn": True}
    return {"html": part["html"], "standsIn": True} if part["rich"] else part


def _state(view: RunView, holding: bool) -> Part:
    plan, live = view.plan, view.live
    return {
        "title": wording.printable(wording.title(plan)),
        "status": plan.status.value,
        "tone": view.tone,
        "progress": plan.progress,
        "busy": view.under_way,
        "holding": holding,
        "codeRuns": live.running is not None,
        "stopping": live.stopping,
        "replay": view.replaying,
        "active": plan.active.id if plan.active else "",
        "hasCode": bool(plan.cells),
        "events": view.events,
        "answerIsStale": plan.stale and not live.stale,
        "queuedNotes": [wording.printable(note) for note in live.queued_notes],
    }


def _parameters(view: RunView) -> Part:
    values = parameter_values(view.plan.parameters)
    return {
        "settable": view.can_rerun and not view.under_way,
        "fields": [[name, as_text(value)] for name, value in values.items()],
        "areAll": len(values) == len(parameter_lines(view.plan.parameters)),
        "stale": bool(view.live.stale),
    }


def _activity(view: RunView) -> Part:
    live = view.live
    return {
        "label": live.activity if view.busy else "",
        "since": live.since,
        "text": wording.printable(live.text[-_STREAM_TAIL:]).strip(),
        "fraction": live.fraction,
    }


def _question(question: Question) -> Part:
    default = question.default
    return {
        "id": question.id,
        "kind": question.kind.value,
        "text": question.text,
        "lead": fragments.question_lead(question),
        "options": [asdict(option) for option in question.options],
        "preselected": question.options.index(default) if default else -1,
        "code": question.code,
        "highlighted": markup.highlight(question.code) if question.code else "",
        "diff": markup.diff(question.diff),
        "diffSaysAll": question.diff_says_all,
    }
