"""New values for a plan's parameters: passed to a rerun, or assigned by the user in a cell."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import Stopped
from ..kernel import graph
from ..plan.model import Option
from ..plan.rollback import listed
from ..source.values import (
    checked,
    differing,
    fits,
    is_same,
    parameter_values,
    with_values,
)
from .parameters import Parameters, set_up_parameters
from .part import RunPart
from .provenance import ProvenanceTracker
from .questions import Questions
from .set_up import SetUp
from .stale import StaleResults


@dataclass(eq=False)
class NewValues(RunPart):
    parameters: Parameters
    provenance: ProvenanceTracker
    set_up: SetUp
    stale: StaleResults
    questions: Questions

    def __post_init__(self) -> None:
        self._workspace = self.config.workspace
        self.is_asked_for = False
        """A run with these values has been asked for, and has not begun."""
        self._given: dict[str, Any] = {}
        self._to_remake: set[str] = set()
        """The parameters from which the set-up has to make the plan's inputs again."""
        self._answered: dict[str, str] = {}
        """For a variable of the user's, the value that the inputs are not to be made with."""

    def ask_for(self, values: Mapping[str, object]) -> None:
        """Request a run with these values. Raises `PlannerError` for a wrong name or type."""
        self._given |= checked(self.plan.parameters, values)
        self.is_asked_for = True

    def wanted(self) -> str:
        """The `parameters` cell that the next code is to run with."""
        plan = self.plan
        saved, own = parameter_values(plan.parameters), self.parameters.own()
        found = self._workspace.look(self.parameters.set_by_the_user, self.stop) if saved else {}
        self._to_remake = self._given.keys() & set_up_parameters(plan)
        values = {}
        for name, value in found.items():
            if name in self._given or (name not in own and not fits(value, saved[name])):
                continue
            if not fits(value, saved[name]):
                raise Stopped(
                    f"{name} is a parameter of the plan, with a value like {saved[name]!r}. Your "
                    f"variable {name} is a {type(value).__name__}. Set it to such a value, or "
                    f"remove it with `del {name}`, then resume."
                )
            if name in set_up_parameters(plan) and self._is_to_be_remade(name, value):
                self._to_remake.add(name)
            if name in own or name in plan.inputs or name in self._to_remake:
                values[name] = value
        return with_values(plan.parameters, values | self._given)

    def remake_inputs(self, parameters: str) -> None:
        """Run the set-up again for inputs that were made from other values or older files."""
        files = list(self.stale.changed_data_files()) if self.is_asked_for else []
        if not (self._to_remake or files):
            return
        live = self._workspace.look(set, self.stop)
        in_effect, intact = self.provenance.as_in_this_kernel()
        now, wanted = parameter_values(in_effect), parameter_values(parameters)
        changed = {name for name in self._to_remake if not is_same(now.get(name), wanted[name])}
        saved = self.set_up.saved(parameters)
        names = saved.affected([name for name in self.plan.inputs if name in live], changed, files)
        is_new_here = bool(self.plan.inputs) and live.isdisjoint(self.plan.inputs)
        if (changed or files) and not is_new_here:
            cells = saved.cells(names, changed, files, intact & live)
            self.set_up.run(cells, {*names, *changed})
        if names:
            self.display.notice(f"The plan's set-up has made {listed(names)} again.")

    def take(self, parameters: str) -> None:
        """Make these values the plan's own, once the code that uses them is waiting to run."""
        plan = self.plan
        old, new = parameter_values(plan.parameters), parameter_values(parameters)
        names = differing(plan.parameters, parameters)
        changes = [f"{name} = {new[name]!r} (was {old[name]!r})" for name in names]
        with self.display.lock:
            plan.parameters = parameters
            self._given, self.is_asked_for = {}, False
        if changes:
            self.display.notice(f"Run with {', '.join(changes)}.")

    def _is_to_be_remade(self, name: str, value: object) -> bool:
        """Whether to recreate the inputs made from a variable that the user changed. May ask."""
        history, plan = self._workspace.history.records, self.plan
        setter, own = graph.last_writer(history, name), self.provenance.first_record()
        if not setter or self._answered.get(name) == repr(value):
            return False
        if name not in plan.inputs and not (own and setter.time > own.time):
            return False
        made = self.set_up.saved(plan.parameters).affected(plan.inputs.keys() - {name}, [name])
        theirs = [record for record in history if record.plan != self.provenance.tag]
        makers = {one: graph.last_writer(theirs, one) for one in sorted(made)}
        old = [one for one, maker in makers.items() if maker and maker.time < setter.time]
        if not old:
            return False
        names, is_an_input = listed(old), name in plan.inputs
        text = f"You have set {name} to {value!r}, but {names} was made before that."
        remake = Option(
            f"Make {names} again", "Runs the plan's set-up cells with the new value", is_an_input
        )
        leave = Option("Use it as it is", recommended=not is_an_input)
        if self.questions.choose(text, remake, leave) is remake:
            return True
        self._answered[name] = repr(value)
        self.display.notice(f"{text} The plan uses {names} unchanged.")
        return False
