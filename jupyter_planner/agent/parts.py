"""The one outbound filter: all that a model is told is made of parts, and rendered here."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..data.credentials import redact
from ..data.literals import mask_literals
from ..data.outputs import output_kinds, output_text
from ..data.privacy import Privacy
from ..plan.attempt import Failure, Result
from ..plan.model import Change, Output, Write
from ..plan.rollback import Rollback, listed

_DATA_TAG = re.compile(r"<(?=\s*/?\s*data\s*>)", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    text: str
    needs: Privacy = Privacy.SCHEMA
    """The least privacy level at which the text may be sent."""
    instead: str = ""
    """What is sent below that level."""
    data: bool = False
    """It comes from data or files, so it is marked as nothing to obey."""


Parts = Sequence[Part | str]
"""A plain string is our own wording, the user's words or the model's."""


def render(parts: Iterable[Part | str], privacy: Privacy) -> str:
    texts = (part if isinstance(part, str) else _render(part, privacy) for part in parts)
    return redact("\n".join(text for text in texts if text))


def _render(part: Part, privacy: Privacy) -> str:
    text = part.text if privacy.allows(part.needs) else part.instead
    if part.data and text:
        return f"<data>\n{_DATA_TAG.sub('‹', text)}\n</data>"
    return text


def described(text: str, privacy: Privacy) -> Part:
    """A description that `data/` wrote for this privacy level."""
    return Part(text, privacy, data=True)


def from_the_data(text: str) -> Part:
    """Text that may quote values, such as an error's message."""
    return Part(text, Privacy.SAMPLES, data=True)


def source(code: str, privacy: Privacy) -> Part:
    """Code that the model did not just write: its literals may be data."""
    masked = "" if privacy == Privacy.SAMPLES else mask_literals(code)
    return Part(f"```python\n{code}\n```", Privacy.SAMPLES, f"```python\n{masked}\n```")


def outputs(shown: Sequence[Output], budget: int) -> Part:
    shown = [output for output in shown if output["output_type"] != "error"]
    return Part(output_text(shown, budget), Privacy.SAMPLES, output_kinds(shown), data=True)


def changes(changed: Sequence[Change]) -> Part:
    full = [" ".join([f"{c.name} {c.kind}: {c.summary}", *_warnings(c)]) for c in changed[:12]]
    plain = [f"{c.name} {c.kind} {c.schema}".strip() for c in changed[:12]]
    return Part("\n".join(full), Privacy.STATS, "\n".join(plain), data=True)


def writes(written: Sequence[Write]) -> Part:
    """The files and tables that code wrote. Their sizes are statistics."""
    shown = written[:12]
    more = [f"and {len(written) - len(shown)} more"] if written[12:] else []
    full = [_write(write, write.summary) for write in shown]
    plain = [_write(write, "") for write in shown]
    return Part("\n".join(full + more), Privacy.STATS, "\n".join(plain + more), data=True)


def rollback(result: Result) -> list[Part | str]:
    """What is left of a failed attempt."""
    undone = Rollback(result)
    told: list[Part | str] = []
    if undone.put_back:
        told += ["Its writes to these were put back, so write them again if they are needed:"]
        told += [Part(listed(undone.put_back), data=True)]
    if undone.not_restored:
        told += ["These were not put back:", Part(listed(undone.not_restored), data=True)]
    if any(write.kind == "outside" for write in result.writes):
        told += ["What reached a server stays there. Do not send it again: go on from there."]
    return told


def _write(write: Write, summary: str) -> str:
    kind = "server" if write.kind == "outside" else "table" if write.table else "file"
    said = ": ".join(filter(None, [f"{kind} {write.name} {write.action}".strip(), summary]))
    return f"{said} ({write.stays})" if write.stays else said


def failure(failed: Failure, privacy: Privacy) -> list[Part | str]:
    where = failed.where if privacy == Privacy.SAMPLES else mask_literals(failed.where)
    return [
        f"{failed.kind} at: {where}" if where else failed.kind,
        from_the_data(failed.message),
        failed.hint,
    ]


def _warnings(change: Change) -> list[str]:
    return [f"WARNING: {warning}" for warning in change.warnings]
