"""Track a plan's parameters in this kernel: which the steps set, and which are not set yet.

A parameter is the plan's "own" if the steps have to set it, because the notebook does not.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..kernel import graph
from ..kernel.history import Record
from ..plan.model import Cell, Plan
from ..source.names import bound_names, free_names
from ..source.parameters import lift
from ..source.values import differing, is_literal, is_same, parameter_lines, parameter_values
from .part import RunPart


@dataclass(frozen=True)
class Lifted:
    """New code with its paths and thresholds moved out, and the parameters that result."""

    code: str
    parameters: str
    overrides: dict[str, str]


def sources(cells: Iterable[Cell]) -> list[str]:
    return [text for cell in cells for text in (cell.code, *cell.checks)]


def words_in(texts: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", "\n".join(texts)))


def set_up_parameters(plan: Plan) -> set[str]:
    """The parameters that are notebook variables, or that notebook variables are made from."""
    codes = [cell.code for cell in plan.setup]
    bound = {name for code in codes for name in bound_names(code)}
    return parameter_lines(plan.parameters).keys() & (words_in(codes) - bound | plan.inputs.keys())


def own_parameters(plan: Plan, lifted: Lifted | None = None) -> dict[str, str]:
    """The assignment of each parameter that the steps must set, as the notebook does not."""
    codes = [*sources(plan.cells), lifted.code if lifted else ""]
    of_the_notebook = set_up_parameters(plan) - words_in(codes) | plan.inputs.keys()
    if lifted:
        of_the_notebook -= lifted.overrides.keys()
    lines = parameter_lines(lifted.parameters if lifted else plan.parameters)
    return {name: line for name, line in lines.items() if name not in of_the_notebook}


@dataclass(eq=False)
class Parameters(RunPart):
    """Sets the plan's own parameters before its first code, as if they stood above the steps."""

    tag: str
    """The plan's id in the kernel's history."""

    def __post_init__(self) -> None:
        self._workspace = self.config.workspace
        self._displaced: set[str] = set()
        """Own parameters whose variables someone else has set since the plan did."""

    def own(self, lifted: Lifted | None = None) -> dict[str, str]:
        """As `own_parameters`, less the notebook's variables that a step has only now named."""
        theirs = set_up_parameters(self.plan) & self._workspace.shell.user_ns.keys()
        theirs -= {*graph.parameters_set(self._records()), *(lifted.overrides if lifted else ())}
        return {n: line for n, line in own_parameters(self.plan, lifted).items() if n not in theirs}

    def due(self, lifted: Lifted | None = None) -> dict[str, str]:
        """The statements that have to run before the next code."""
        own = self.own(lifted)
        in_effect = graph.parameters_set(self._records())
        due = {n for n, line in own.items() if in_effect.get(n) != line or n in self._displaced}
        if due:  # Those that are worked out from others.
            due |= own.keys() - parameter_values("\n".join(own.values())).keys()
        return {name: line for name, line in own.items() if name in due}

    def were_set(self, names: Iterable[str]) -> None:
        self._displaced -= set(names)

    def changed(self, parameters: str) -> set[str]:
        """The own parameters whose values in this source differ from those the steps ran with."""
        in_effect = graph.parameters_set(self._records())
        lines = parameter_lines(parameters)
        changed = {name for name, line in in_effect.items() if lines.get(name, line) != line}
        # The step that had set one of these has been taken back, as when its check failed.
        changed |= self.own().keys() & differing(self.plan.parameters, parameters)
        worked_out = lines.keys() - parameter_values(parameters).keys()
        return changed and changed | worked_out

    def note_displaced(self) -> None:
        """Have the next code reset the parameters that the user or another plan has changed."""
        left = graph.values_left(self._records())
        rebound = {name for code in sources(self.plan.cells) for name in bound_names(code)}
        names = own_parameters(self.plan).keys() & left.keys() - rebound

        def see(live: dict[str, Any]) -> set[str]:
            return {name for name in names if not is_same(live.get(name), left[name])}

        self._displaced |= self._workspace.look(see, self.stop) if names else set()

    def set_by_the_user(self, live: dict[str, Any]) -> dict[str, Any]:
        """The parameters whose variables hold another value, which no plan gave them."""
        plan, found = self.plan, {}
        differing = {
            name
            for name, value in parameter_values(plan.parameters).items()
            if name in live and not is_same(live[name], value)
        }
        for name in differing:
            value, last = live[name], graph.last_writer(self._workspace.history.records, name)
            if name in plan.inputs:
                by_a_plan = last is not None and last.plan == self.tag
            else:
                by_a_plan = last is not None and bool(last.plan)
            if by_a_plan and last and name in last.values:
                by_a_plan = is_same(last.values[name], value)
            was_overridden = is_literal(value) and plan.overrides.get(name) == repr(value)
            if not (by_a_plan or was_overridden):
                found[name] = value
        return found

    def lift(self, code: str) -> Lifted:
        """Move the settings in a step's new code to the parameters."""
        plan, assigned = self.plan, bound_names(code)
        others = sources(plan.cells)
        used = words_in(others) | {n for one in self._records() for n in one.reads.variables}
        set_anew = assigned - used - set(free_names([code]))
        rebound = {name for other in others for name in bound_names(other)}

        def see(live: dict[str, Any]) -> tuple[set[str], dict[str, str]]:
            return set(live), {n: repr(live[n]) for n in set_anew if is_literal(live.get(n))}

        live, literals = self._workspace.look(see, self.stop)
        # Or a parameter of a step that was undone and rewritten would outlast its new value.
        parameters = plan.parameters
        for name, line in parameter_lines(parameters).items():
            if name in set_anew:
                parameters = re.sub(rf"(?m)^{re.escape(line)}.*\n?", "", parameters)
        kept = parameter_lines(parameters).keys()
        free = literals.keys() | (kept - rebound)
        code, parameters = lift(code, parameters, live | rebound, setup=False, free=free)
        taken_over = (parameter_lines(parameters).keys() - kept) & literals.keys()
        return Lifted(code, parameters, {name: literals[name] for name in taken_over})

    def keep(self, lifted: Lifted) -> None:
        """Add the lifted parameters to the plan, once their code has run and is kept."""
        plan = self.plan
        before = self._workspace.history.records[:-1]
        writers = {name: graph.last_writer(before, name) for name in lifted.overrides}
        by_a_plan = {name for name, writer in writers.items() if writer and writer.plan}
        plan.parameters = lifted.parameters
        plan.inputs = {name: v for name, v in plan.inputs.items() if name not in lifted.overrides}
        plan.overrides |= {n: value for n, value in lifted.overrides.items() if n not in by_a_plan}

    def _records(self) -> list[Record]:
        return self._workspace.history.of_plans([self.tag])
