"""Before stored code runs: are the variables that it needs there, and as it knew them?"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..data.credentials import find_secrets
from ..data.kinds import column_types
from ..errors import Stopped
from ..kernel.workspace import Work
from ..plan.attempt import Failure
from ..plan.model import Option, Plan
from ..source.names import bound_names, free_names
from ..source.parameters import parameter_lines
from . import attempts, effects, gate, recipe, stored
from .live import Attempt

if TYPE_CHECKING:
    from .run import Run


def prepare(run: Run) -> None:
    """Leave the kernel as the plan's next code expects it, with no step applied twice."""
    progress = run.progress
    if progress.from_the_top or (progress.unprepared and not effects.is_in_effect(run)):
        _start_over(run)
    else:
        _heed_the_users_changes(run)
    progress.resumed = False
    if progress.unprepared and not any(cell.ran for cell in run.plan.cells):
        _bring_inputs(run)
    progress.unprepared = False


def _start_over(run: Run) -> None:
    effects.take_back(run, run.plan)
    stored.rewind(run)
    run.progress.from_the_top = False
    attempts.mark_undoable(run)


def _heed_the_users_changes(run: Run) -> None:
    if remade := ", ".join(sorted(effects.remade_inputs(run))):
        again = Option("Run the finished steps again", recommended=True)
        text = f"You have remade {remade}, so what the finished steps did to it is gone."
        if run.person.choose(text, again, Option("Go on as it is")) is again:
            _start_over(run)
    elif changed := ", ".join(effects.changed_since(run)):
        run.notice(f"You have changed {changed} since the last step. The plan goes on from there.")


def _bring_inputs(run: Run) -> None:
    plan, progress = run.plan, run.progress
    live = run.workspace.look(set, run.stopping)
    made_by_setup = {name for cell in plan.setup for name in bound_names(cell.code)}
    wanted = [
        *plan.inputs,
        *(n for n in free_names(recipe.sources(plan.cells)) if n in made_by_setup),
    ]
    if missing := [name for name in dict.fromkeys(wanted) if name not in live]:
        if not progress.may_set_up:
            progress.may_set_up = True
            raise Stopped(
                f"The plan needs {', '.join(missing)}, which this kernel does not have. Run the "
                "cells that make them, or resume to have the plan's set-up cells do it."
            )
        _set_up(run, missing, live)
    progress.unprepared = False
    progress.first_seen |= plan.inputs
    progress.likely_inputs = list(plan.inputs)
    _compare_columns(run)


def _set_up(run: Run, missing: list[str], live: set[str]) -> None:
    """Run just the set-up that makes these names, and leave the user's own variables bound."""
    from ..source.setup import Ran, setup_cells

    plan = run.plan
    lines = parameter_lines(plan.parameters).values()
    known = [Ran(code) for code in (*lines, *(c.code for c in plan.setup if not c.placeholder))]
    cells = setup_cells(["\n".join(missing)], known, lambda _: "a variable", find_secrets).cells
    if any(cell.placeholder for cell in cells):
        made = {n for cell in cells if not cell.placeholder for n in bound_names(cell.code)}
        unknown = ", ".join([name for name in missing if name not in made] or missing)
        raise Stopped(f"The plan cannot make {unknown}. Define that in a cell, then resume.")
    names = live & {name for cell in cells for name in bound_names(cell.code)}
    before = run.workspace.look(lambda ns: {name: ns[name] for name in names}, run.stopping)
    try:
        for cell in cells:
            permit = gate.admit(run, cell.code, again="This risky set-up code has run before.")
            failure = permit if isinstance(permit, Failure) else None
            if not isinstance(permit, Failure) and not permit.left_out:
                failure = attempts.watch(run, Attempt("", permit.code), Work(permit.code)).failure
            if failure:
                why = f"{failure} {failure.hint}".strip()
                raise Stopped(f"The plan's set-up failed: {why} Put that right, then resume.")
    finally:
        run.workspace.look(lambda namespace: namespace.update(before), run.never)


def _compare_columns(run: Run) -> None:
    plan = run.plan
    changes, columns = run.workspace.look(lambda live: _column_changes(plan, live), run.stopping)
    run.progress.changed_inputs = changes
    if not changes:
        return
    said = f"The inputs have changed since the plan was written: {'; '.join(changes)}."
    run.notice(said)
    affected = [s for s in plan.steps if s.status.is_open and any(c in s.code for c in columns)]
    if not affected:
        return
    as_it_is = Option("Run it as it is", recommended=True)
    repair = Option(f"Repair from step {plan.number(affected[0])}", "The model rewrites its code")
    if run.person.choose(said, as_it_is, repair) is repair:
        stored.rewrite(run, affected[0])


def _column_changes(plan: Plan, live: dict[str, Any]) -> tuple[list[str], list[str]]:
    """What changed, and the columns that are gone or of another type."""
    changes, broken = [], []
    for name, before in plan.inputs.items():
        now = column_types(live.get(name)) if before else {}
        lost = [column for column in before if column not in now]
        gained = [column for column in now if column not in before]
        retyped = [column for column in before if now.get(column, before[column]) != before[column]]
        changes += [f"{name} no longer has {', '.join(lost[:10])}"] * bool(lost)
        changes += [f"{name} now has {', '.join(gained[:10])}"] * bool(gained)
        changes += [f"{name}.{c} was {before[c]} and is {now[c]}" for c in retyped[:10]]
        broken += lost + retyped
    return changes, broken
