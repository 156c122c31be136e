"""Render messages for a model from typed parts, applying privacy and redaction to each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..data.budget import WHOLE, Budget
from ..data.credentials import redact
from ..data.images import Source, images_in, scaled_down
from ..data.literals import mask_literals
from ..data.outputs import output_kinds, output_text
from ..data.privacy import Privacy
from ..errors import PlannerError
from ..models.interface import Message
from ..plan.attempt import Failure, Result
from ..plan.model import Change, Output, Write
from ..plan.rollback import Rollback, listed
from ..source.file_changes import change_in
from ..source.hints import without_literals

_DATA_TAG = re.compile(r"<(?=\s*/?\s*data\s*>)", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    text: str
    needs: Privacy = Privacy.SCHEMA
    """The least privacy level at which the text may be sent."""
    instead: str = ""
    """What is sent below that level."""
    data: bool = False
    """The text comes from data or files, so it is marked as not being an instruction."""
    images: tuple[Source, ...] = ()
    """They go only at the level `samples`, and only to a model that sees."""

    def at(self, privacy: Privacy) -> str:
        return self.text if privacy.allows(self.needs) else self.instead

    def saying(self, text: str) -> Part:
        """The same part, with a shortened form of what `at` gave."""
        return replace(self, text=text, instead=text)


Parts = Sequence[Part | str]
"""A plain string is our own wording, the user's words or the model's."""


def render(parts: Iterable[Part | str], privacy: Privacy) -> str:
    texts = (part if isinstance(part, str) else _render(part, privacy) for part in parts)
    return redact("\n".join(text for text in texts if text))


def message(parts: Parts, privacy: Privacy, for_images: Budget | None) -> Message:
    """The parts as one message. Without `for_images`, it is text alone."""
    sources = [source for part in parts if isinstance(part, Part) for source in part.images]
    if not (sources and for_images and privacy == Privacy.SAMPLES):
        return Message("user", render(parts, privacy))
    urls = []
    for source in sources[-for_images.images :]:
        with suppress(PlannerError):
            urls.append(scaled_down(source, for_images.image_pixels).url)
    note = ""
    if len(urls) < len(sources):
        note = f"Of these {len(sources)} images, only the last {len(urls)} are attached."
    return Message("user", render([*parts, note], privacy), images=tuple(urls))


def _render(part: Part, privacy: Privacy) -> str:
    text = part.at(privacy)
    if part.data and text:
        return f"<data>\n{_DATA_TAG.sub('‹', text)}\n</data>"
    return text


def described(text: str, privacy: Privacy) -> Part:
    """A description that `data/` wrote for this privacy level."""
    return Part(text, privacy, data=True)


def from_the_data(text: str) -> Part:
    """Text that may quote values, such as an error's message."""
    return Part(text, Privacy.SAMPLES, data=True)


def source(code: str, privacy: Privacy, label: str = "") -> Part:
    """A part for code that the model did not just write, whose literals may be private data."""
    if change := change_in(code):
        said = f"A change to {change.path}"
        return Part(f"{said}:\n{change.diff}", Privacy.SAMPLES, said, data=True)
    masked = "" if privacy == Privacy.SAMPLES else mask_literals(code)
    opening = f"{label}\n```python".lstrip()
    return Part(f"{opening}\n{code}\n```", Privacy.SAMPLES, f"{opening}\n{masked}\n```")


def outputs(shown: Sequence[Output]) -> Part:
    shown = [output for output in shown if output["output_type"] != "error"]
    text, kinds = output_text(shown, WHOLE), output_kinds(shown)
    return Part(text, Privacy.SAMPLES, kinds, data=True, images=images_in(shown))


def changes(changed: Sequence[Change]) -> Part:
    """A part for changed variables. Those with a warning come first, to survive a cut."""
    warned = sorted(changed, key=lambda change: not change.warnings)
    full = [" ".join([f"{c.name} {c.kind}: {c.summary}", *_warnings(c)]) for c in warned]
    plain = [f"{c.name} {c.kind} {c.schema}".strip() for c in changed if c.is_of_a_variable]
    return Part("\n".join(full), Privacy.STATS, "\n".join(plain), data=True)


def writes(written: Sequence[Write]) -> Part:
    """The files and tables that code wrote. Their sizes are statistics."""
    full = [_write(write, write.summary) for write in written]
    plain = [_write(write, "") for write in written]
    return Part("\n".join(full), Privacy.STATS, "\n".join(plain), data=True)


def rollback(result: Result) -> list[Part | str]:
    """Parts that tell the model what a failed attempt's rollback did and did not restore."""
    told: list[Part | str] = []
    if put_back := Rollback(result).put_back:
        told += ["Its writes to these were put back, so write them again if they are needed:"]
        told += [Part(listed(put_back), data=True)]
    return [*told, *not_put_back(result)]


def not_put_back(result: Result) -> list[Part | str]:
    told: list[Part | str] = []
    if not_restored := Rollback(result).not_restored:
        told += ["These were not put back:", Part(listed(not_restored), data=True)]
    if any(write.kind == "outside" for write in result.writes):
        told += ["What reached a server stays there. Do not send it again: go on from there."]
    return told


def _write(write: Write, summary: str) -> str:
    kind = "server" if write.kind == "outside" else "table" if write.table else "file"
    said = ": ".join(filter(None, [f"{kind} {write.name} {write.action}".strip(), summary]))
    return f"{said} ({write.stays})" if write.stays else said


def failure(failed: Failure, privacy: Privacy) -> list[Part | str]:
    where = failed.where
    if privacy != Privacy.SAMPLES:
        where = last_line(mask_literals(failed.code)) if failed.code else mask_literals(where)
    return [
        f"{failed.kind} at: {where}" if where else failed.kind,
        from_the_data(failed.message),
        hint(failed.hint),
    ]


def hint(advice: str) -> Part:
    return Part(advice, Privacy.SAMPLES, without_literals(advice))


def last_line(code: str) -> str:
    return code.rstrip().rpartition("\n")[2].strip()


def _warnings(change: Change) -> list[str]:
    return [f"WARNING: {warning}" for warning in change.warnings]
