"""What the model is told of an attempt at its code."""

from __future__ import annotations

from ..data.privacy import Privacy
from ..plan.attempt import Result
from . import notebook, parts
from .host import Edited
from .parts import Part
from .toolbox import ToolResult

CELL_WAS_EDITED = "The cell was edited"
_NOT_RELOADED = "WARNING: the kernel still runs the old code of {}. edit_file reloads a module."
_NOT_AGAIN = "Do not propose it again, and do not say that the cell is fixed."


def of_a_step(written: str, result: Result, privacy: Privacy) -> ToolResult:
    """Tell the model how its code for a step ran. `written` is the code as the model sent it."""
    if result.failure:
        return _failed(result, privacy)
    told = ["It ran.", *_edit(result, privacy), *_lifted(written, result, privacy)]
    told += _effects(result)
    if result.not_reloaded:
        told.append(_NOT_RELOADED.format(", ".join(result.not_reloaded)))
    return ToolResult(told, waited=result.edited)


def of_a_cell_edit(edited: Edited, privacy: Privacy) -> ToolResult:
    edit, result = edited.edit, edited.result
    now = [parts.source(edited.source, privacy, "It now holds:")] if edited.source else []
    if edit is None:
        lead = "Not shown to the user: they have edited the cell since it ran."
        return ToolResult([lead, *now], ok=False, waited=True, error=CELL_WAS_EDITED)
    told: list[Part | str] = [notebook.fate(edit), *now]
    if not edit.fate.is_accepted:
        advice = f"They said: {edited.reason}" if edited.reason else _NOT_AGAIN
        return ToolResult([*told, advice], ok=False, waited=True)
    if result and result.failure:
        told += _failure(result, privacy)
        return ToolResult(told, ok=False, waited=True, error=result.failure.kind)
    if result:
        told += _effects(result)
    if edited.steps_run_again:
        told.append("The finished steps that used what it changed now run again.")
    return ToolResult(told, waited=bool(now) or not result or edited.steps_run_again)


def of_exploring(result: Result, privacy: Privacy) -> ToolResult:
    if result.failure:
        return _failed(result, privacy)
    told = ["It ran, and was rolled back.", *_edit(result, privacy), _outputs(result)]
    if result.changes:
        told += ["Before the rollback:", parts.changes(result.changes)]
    return ToolResult([*told, *parts.not_put_back(result)], waited=result.edited)


def _failed(result: Result, privacy: Privacy) -> ToolResult:
    assert result.failure
    lead = "It did not run." if result.feedback else "Failed, and no variable changed."
    told = [lead, *_failure(result, privacy), *_edit(result, privacy)]
    return ToolResult(told, ok=False, waited=bool(result.feedback), error=result.failure.kind)


def _effects(result: Result) -> list[Part | str]:
    return [_outputs(result), parts.changes(result.changes), parts.writes(result.writes)]


def _failure(result: Result, privacy: Privacy) -> list[Part | str]:
    assert result.failure
    return [_outputs(result), *parts.failure(result.failure, privacy), *parts.rollback(result)]


def _outputs(result: Result) -> Part:
    return parts.outputs(result.unabridged or result.outputs)


def _edit(result: Result, privacy: Privacy) -> list[Part | str]:
    if not result.edited:
        return []
    return ["The user edited your code, to this:", parts.source(result.code, privacy)]


def _lifted(written: str, result: Result, privacy: Privacy) -> list[Part | str]:
    """The lines that differ from the model's, because their values became parameters."""
    own = written.splitlines()
    moved = [s for s in result.code.splitlines() if s not in own and not s.startswith("assert ")]
    if not moved or result.edited:
        return []
    return ["With values as the plan's parameters:", parts.source("\n".join(moved), privacy)]
