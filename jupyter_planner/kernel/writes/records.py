"""Convert between the ledger's entries and the writes that a plan shows and saves."""

from __future__ import annotations

from ...plan.model import Plan, Write
from .files import FOLDER, file_target
from .ledger import Entry, Ledger, imported
from .project import Project
from .storages import Saved
from .target import ABSENT, UNKNOWN, Target, Version

MEMORY = ":memory:"


def write_of(entry: Entry, project: Project) -> Write:
    target, before, after = entry.target, entry.before.version, entry.after or UNKNOWN
    if target.is_only_named:
        return Write(target.kind, target.place, adds_up=True, stays=entry.stays)
    action = "made" if before == ABSENT else "removed" if after == ABSENT else "changed"
    return Write(
        target.kind,
        MEMORY if target.in_memory else project.spell(target.place),
        target.table,
        action,
        _summary(target, before, after),
        before.digest,
        after.digest,
        entry.adds_up,
        entry.stays,
    )


def name_of(target: Target, project: Project) -> str:
    return write_of(Entry(target, "", ""), project).name


def unknown_to(ledger: Ledger, plan: Plan, project: Project) -> list[Entry]:
    """Entries for writes that the plan's file has and this ledger lacks.

    They were made on another machine, so there are no copies: only new files can be undone.
    """
    cells = [(step, cell) for step in plan.steps for cell in step.cells]
    return [
        entry
        for step, cell in cells
        if ledger.cells.isdisjoint([cell.id, imported(cell.id)])
        for entry in _entries_of(cell.writes, step.id, cell.id, project)
    ]


def _entries_of(writes: list[Write], step: str, cell: str, project: Project) -> list[Entry]:
    """Entries for saved writes. The file is untrusted, so only project files can be removed."""
    entries = []
    for write in writes:
        if write.after == UNKNOWN.digest and not write.adds_up:
            continue
        if write.kind in ("outside", "other"):
            target = Target(write.kind, write.place)
            entries.append(Entry(target, step, cell, Saved(UNKNOWN), UNKNOWN, True, write.stays))
        elif write.kind in ("file", "sqlite", "duckdb") and write.place != MEMORY:
            place = file_target(project.home / write.place.replace("\0", ""), False).place
            is_ours = project.holds(place) and not project.is_untouchable(place)
            stays = write.stays or ("" if is_ours else "it is outside the project")
            before, after = Saved(Version(write.before)), Version(write.after)
            target = Target(write.kind, place, write.table)
            entries.append(Entry(target, step, cell, before, after, write.adds_up, stays))
    return entries


def in_bytes(size: int) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if size >= factor:
            return f"{size / factor:,.1f} {unit}"
    return f"{size} B"


def _summary(target: Target, before: Version, after: Version) -> str:
    if target.is_database:
        return "database"
    if FOLDER in (before, after):
        return "folder"
    sizes = [version.size for version in (before, after) if version.size is not None]
    if not sizes:
        return ""
    if target.kind == "file":
        return " → ".join(map(in_bytes, sizes))
    rows = " → ".join(f"{size:,}" for size in sizes) + (" row" if sizes == [1] else " rows")
    if len(sizes) == 2 and sizes[0] != sizes[1]:
        return f"{rows} ({sizes[1] - sizes[0]:+,})".replace("-", "−")
    return rows
