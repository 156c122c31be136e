"""What the model is told of the user's cells, and of the changes that it has proposed to them."""

from __future__ import annotations

from ..data.credentials import redact
from ..data.literals import mask_literals
from ..data.privacy import Privacy
from ..plan.cell_edits import CellEdit, Fate
from ..plan.user_cells import Frame, Trace, UserCell
from . import intent, parts, prompts
from .host import Host
from .pages import Pages
from .parts import Part

RECENT_CELLS = 5
NO_NAME = "notebook"
"""What `read_file` knows the notebook by, where its file is not known."""
_FATES = {
    Fate.CHANGED: "The user accepted it, and the cell is changed.",
    Fate.DECLINED: "The user declined it, so the cell is as it was.",
    Fate.EDITED_MEANWHILE: "The user has edited the cell meanwhile, so it is not changed.",
    Fate.OUT_OF_REACH: "The user accepted it, but has to copy it into the cell themselves.",
    Fate.UNANSWERED: "Nobody has accepted it, so the cell is as it was. It is shown, to copy.",
}


def to_fix(host: Host) -> UserCell | None:
    """The cell that the goal is to repair."""
    count = intent.cell_to_fix(host.plan.goal)
    if count is None:
        return None
    return next((cell for cell in host.user_cells() if cell.count == count), None)


def overview(host: Host, pages: Pages, room: int, room_for_a_failure: int) -> list[Part | str]:
    """The user's last cells with their outcomes, and in full the one that needs repair."""
    cells, privacy = host.user_cells(), host.options.privacy
    recent = cells[-RECENT_CELLS:]
    failed = to_fix(host) or next((cell for cell in reversed(recent) if cell.trace), None)
    told: list[Part | str] = []
    if others := [cell for cell in recent if cell is not failed]:
        listed = [parts.source(cell.source, privacy, _outcome(cell)) for cell in others]
        name = host.places.notebook or NO_NAME
        told += [f"Last cells (read_file {name} has all):", *pages.fit(listed, room)]
    if failed:
        told += pages.fit(with_its_failure(failed, host), room_for_a_failure)
        told += [prompts.REPAIRING] if failed.trace else []
    return told


def with_its_failure(cell: UserCell, host: Host) -> list[Part | str]:
    told: list[Part | str] = [parts.source(cell.source, host.options.privacy, _outcome(cell))]
    return [*told, traceback(cell.trace), parts.hint(host.hint_for(cell))] if cell.trace else told


def traceback(trace: Trace) -> Part:
    full = [_line(frame, redact(frame.source)) for frame in trace.frames]
    masked = [_line(frame, mask_literals(frame.source)) for frame in trace.frames]
    return Part(
        "\n".join([*full, trace.message]), Privacy.SAMPLES, "\n".join([*masked, trace.kind]), True
    )


def fate(edit: CellEdit) -> str:
    ran = "It ran." if edit.ran else ""
    said = "The user agreed." if edit.fate.is_accepted and not edit.diff else _FATES[edit.fate]
    return " ".join(filter(None, [said, ran, edit.note]))


def proposed(edits: list[CellEdit]) -> list[str]:
    return [f"You proposed a change to cell [{edit.count}]. {fate(edit)}" for edit in edits]


def _outcome(cell: UserCell) -> str:
    return f"[{cell.count}] {f'failed with {cell.trace.kind}' if cell.trace else 'ran'}"


def _line(frame: Frame, source: str) -> str:
    """A traceback's line with its values masked.

    The whole source is masked first, since a line by itself may be the inside of a string.
    """
    place = f"{frame.place}, line {frame.number}" if frame.number else frame.place
    code = parts.last_line(source)
    return f"{place}: {code}" if code else place
