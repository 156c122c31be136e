"""Questions about the user's own cells, answered from the history."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from ..plan.user_cells import UserCell
from .footprint import Footprint
from .graph import Ripple
from .history import Record

_OURS = ("%plan", "%%plan", "%load_ext jupyter_planner", "%config Planner")
_ALIKE = 0.65
_MOST_COMPARED = 1_000


def drives_a_plan(source: str) -> bool:
    return any(line.lstrip().startswith(("%plan", "%%plan")) for line in source.splitlines())


def only_drives_us(source: str) -> bool:
    lines = [line.strip() for line in source.splitlines() if line.strip()]
    return source.lstrip().startswith("%%plan") or all(line.startswith(_OURS) for line in lines)


def is_run_of(earlier: UserCell, later: UserCell) -> bool:
    """Whether both are runs of one cell. Without ids, a failed one may have been retyped."""
    if earlier.id and later.id:
        return earlier.id == later.id
    if earlier.count == later.count or earlier.source == later.source:
        return True
    if not earlier.trace:
        return False
    words = (re.findall(r"\w+|\S", cell.source)[:_MOST_COMPARED] for cell in (earlier, later))
    matcher = SequenceMatcher(None, next(words), next(words), autojunk=False)
    return matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE


def latest_runs(records: Sequence[Record]) -> list[UserCell]:
    """Each cell's latest run, in order, without cells that only control jupyter_planner."""
    runs = [r.cell for r in records if r.cell and not only_drives_us(r.cell.source)]
    by_count = {cell.count: cell for cell in runs}
    latest: dict[str, UserCell] = {}
    for cell in runs:
        if by_count[cell.count] is cell:
            latest.pop(cell.id or cell.source, None)
            latest[cell.id or cell.source] = cell
    ids = {cell.source for cell in latest.values() if cell.id}
    return [cell for cell in latest.values() if cell.id or cell.source not in ids]


def with_count(records: Sequence[Record], count: int) -> UserCell | None:
    """The cell that had this execution count, as it last ran."""
    runs = [record.cell for record in reversed(records) if record.cell]
    cell = next((cell for cell in runs if cell.count == count), None)
    return next(one for one in runs if one.id == cell.id) if cell and cell.id else cell


def last_failed(records: Sequence[Record]) -> UserCell | None:
    """The last cell that failed, and has not run since. An interrupt is no failure."""
    cells = latest_runs(records)
    for place, cell in reversed(list(enumerate(cells))):
        if not cell.trace or cell.trace.kind in ("KeyboardInterrupt", "CancelledError"):
            continue
        has_run_since = any(is_run_of(cell, later) for later in cells[place + 1 :])
        if not (has_run_since or drives_a_plan(cell.source)):
            return cell
    return None


def hint_for(cell: UserCell, namespace: Mapping[str, Any]) -> str:
    """Advice on a failure, for as long as Python still holds its exception."""
    from ..source.hints import hint

    error = getattr(sys, "last_value", None)
    if not (error and cell.trace and id(error) == cell.trace.error_id):
        return ""
    if isinstance(error, ImportError | FileNotFoundError):
        return ""  # A step is told to do without. The user wants the package, or the file.
    return hint(cell.source.lstrip("\n"), error, cell.trace.line, namespace)


def users_of(records: Sequence[Record], cell: UserCell, names: Collection[str]) -> list[int]:
    """The execution counts of later cells that used these variables from this cell."""
    ran = [n for n, r in enumerate(records) if r.cell and r.cell.count == cell.count]
    ripple, counts = Ripple(Footprint(frozenset(names))), set()
    for record in records[ran[0] + 1 :] if ran else ():
        if not ripple.reaches(record):
            ripple.pass_by(record)
            continue
        ripple.spread(record)
        if record.cell and not is_run_of(cell, record.cell):
            counts.add(record.cell.count)
    return [one.count for one in latest_runs(records) if one.count in counts]
