"""What plans have done to this kernel's variables, so that none is applied twice."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ..errors import Stopped
from ..kernel.history import Entry, changed_inputs
from ..plan.model import Option, Plan
from ..source.names import still_derived
from . import attempts

if TYPE_CHECKING:
    from .run import Run


def register(run: Run) -> None:
    """One piece of work can have several ids: imported twice, planned again, or saved anew."""
    for origin in (_origin(run.plan, None), _origin(run.plan, run.progress.imported)):
        run.wiring.session.origins.setdefault(origin, set()).add(run.progress.tag)


def is_in_effect(run: Run) -> bool:
    """This kernel has run the plan's kept code, and no other code for it."""
    kept = {attempts.key_of(run, cell): cell.code for cell in run.plan.cells if cell.ran}
    return kept == {entry.key: entry.code for entry in _entries(run, run.plan)}


def changed_since(run: Run) -> list[str]:
    """The plan's variables that someone else has changed."""
    return run.workspace.conflicts(_keys(_entries(run, run.plan)), run.stopping)


def remade_inputs(run: Run) -> frozenset[str]:
    """The inputs that the plan changed, and that the user has since made anew."""
    entries = [entry for entry in _entries(run, run.plan) if entry.key]
    return changed_inputs(entries) & _remade(run, entries)


def applied_to(run: Run, plan: Plan) -> frozenset[str]:
    """The inputs that still hold this plan's changes."""
    entries = _entries(run, plan)
    return changed_inputs(entries) - _remade(run, entries)


def take_back(run: Run, plan: Plan) -> None:
    """Undo what a plan did here, but for what the user has changed since."""
    workspace, entries = run.workspace, _entries(run, plan)
    if not entries:
        return
    keys, applied = _keys(entries), applied_to(run, plan)
    if all(map(workspace.journal.has, keys)):
        keep = {*workspace.conflicts(keys, run.stopping), *_remade(run, entries)}
        stuck = keep.union(*(entry.touched for entry in entries if not entry.key))
        _confirm(run, applied & stuck)
        lost = {loss.name for loss in workspace.undo(keys, keep, run.stopping)}
        _confirm(run, (applied & lost) - stuck)
    else:
        _confirm(run, applied)
        workspace.journal.forget(keys)
    workspace.history.forget({entry.plan for entry in entries})


def _confirm(run: Run, names: Collection[str]) -> None:
    if not names:
        return
    text = (
        f"The plan has already changed {', '.join(sorted(names))} in this kernel, and that "
        "cannot be undone, so running it again would apply it twice."
    )
    stop = Option("Stop", "Run the cells that make them, then this one", recommended=True)
    if run.person.choose(text, Option("Run it anyway"), stop, yes_answers=False) is stop:
        raise Stopped(f"{text} Run the cells that make them first.")


def _remade(run: Run, entries: list[Entry]) -> set[str]:
    """The variables that they touched, and that later code has bound without using their work."""
    plans, namespace = {entry.plan for entry in entries}, run.namespace
    touched: set[str] = set()
    derived: set[str] = set()
    for entry in run.workspace.history.entries:
        if entry.plan in plans:
            data = {n for n in entry.touched if not isinstance(namespace.get(n), ModuleType)}
            touched, derived = touched | data, derived | data
        elif derived:
            after = still_derived(derived, entry.code)
            derived = derived | after if entry.ok is False else after
    return touched - derived


def _origin(plan: Plan, imported: Path | None) -> str:
    return str(imported.resolve()) if imported else f"{plan.continues}:{plan.goal.split()}"


def _entries(run: Run, plan: Plan) -> list[Entry]:
    imported = run.progress.imported if plan is run.plan else None
    others = run.wiring.session.origins.get(_origin(plan, imported), set())
    return run.workspace.history.of_plans({plan.id, *others})


def _keys(entries: list[Entry]) -> list[str]:
    return list(dict.fromkeys(entry.key for entry in entries if entry.key))
