"""What a plan needs in order to stand alone: its parameters, set-up cells and provenance."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..data.credentials import find_secrets
from ..data.kinds import column_types
from ..errors import StopSignal
from ..kernel import graph
from ..kernel.fingerprints import file_summary
from ..kernel.history import Record
from ..kernel.undo.snapshot import variables
from ..plan.model import Plan
from ..source.data_files import data_files
from ..source.file_changes import change_in
from ..source.names import free_names, imported_modules
from ..source.parameters import lift_from_setup
from ..source.values import parameter_lines
from ..store.generated import asserted, write_checks
from .folders import note_start_folder, note_working_folder, steps_folder
from .parameters import Parameters, sources, words_in
from .part import RunPart

if TYPE_CHECKING:
    from ..source.setup import Ran, Setup

MAX_TABLES = 10
_MOST_NAMED = 50

Columns = dict[str, dict[str, str]]
"""The type of each column, for each variable. A variable that is no table has none."""


@dataclass(eq=False)
class ProvenanceTracker(RunPart):
    """Writes the plan's `inputs`, `setup` and `provenance`."""

    tag: str
    """The plan's id in the kernel's history."""
    parameters: Parameters
    earlier: Plan | None
    """The plan that it follows up."""

    def __post_init__(self) -> None:
        self.changed_inputs: list[str] = []
        """How the inputs differ from those that the plan was written for."""
        self._workspace = self.config.workspace
        self._first_seen: Columns = {}
        """The notebook's variables as they were before the plan touched them."""

    def note_inputs(self, codes: Sequence[str]) -> None:
        """Before code runs: remember the columns of the variables that it is the first to read."""
        if not self._records():
            note_working_folder(self.plan, self.config)
        if names := [name for name in free_names(codes) if name not in self._first_seen]:
            self._first_seen |= self._workspace.look(
                lambda live: {n: column_types(live[n]) for n in names if n in live}, self.stop
            )

    def compare_inputs(self) -> list[str]:
        """Compare the saved inputs with the live ones. Return the lost or retyped columns."""
        inputs = self.plan.inputs
        self._first_seen |= inputs
        tables = [name for name in inputs if inputs[name] and name not in self.written_here()]
        live = self._workspace.look(
            lambda live: {n: column_types(live[n]) for n in tables if n in live}, self.stop
        )
        self.changed_inputs, broken = [], []
        for name, now in live.items():
            before = inputs[name]
            retyped = [c for c in before if c in now and now[c] != before[c]]
            if lost := [column for column in before if column not in now]:
                self.changed_inputs.append(f"{name} no longer has {', '.join(lost[:10])}")
            if gained := [column for column in now if column not in before]:
                self.changed_inputs.append(f"{name} now has {', '.join(gained[:10])}")
            self.changed_inputs += [
                f"{name}.{column} was {before[column]} and is {now[column]}"
                for column in retyped[:10]
            ]
            broken += lost + retyped
        return broken

    def accept_changed_inputs(self) -> None:
        """Record the inputs as they are now, because the plan is being repaired for them."""
        if self.changed_inputs:
            self._first_seen, self.plan.inputs = {}, {}

    def first_record(self) -> Record | None:
        return next(iter(self._records()), None)

    def written_here(self) -> set[str]:
        """The variables that the plan's code has written in this kernel."""
        return {name for record in self._records() for name in record.writes.variables}

    def update(self) -> None:
        """Bring the set-up cells and the provenance into line with the steps."""
        plan = self.plan
        likely = self._likely_inputs()
        with self.display.lock:
            if not plan.cells:
                note_working_folder(plan, self.config)
            own = self._own_parameters()
            setup = self._setup([own, *sources(plan.cells), "\n".join(likely)])
            self._take(setup, own)
            codes = [*(cell.code for cell in plan.setup), *sources(plan.cells)]
            plan.provenance.packages = _versions(codes, self._workspace.shell.user_ns)
            codes = [code for code in codes if not change_in(code)]
            paths = data_files(codes, parameter_lines(plan.parameters).values())
            folder = steps_folder(plan, self.config.folder)
            plan.provenance.data_files = {p: file_summary(folder / p) for p in paths}

    def as_in_this_kernel(self) -> tuple[str, frozenset[str]]:
        """The parameters that the live inputs were made with, and the intact variables.

        Both are empty if this kernel made the inputs in another way than the set-up does.
        """
        plan, own = self.plan, self._own_parameters()
        steps = sources(plan.cells)
        setup = self._setup([own, *steps, "\n".join(plan.inputs)])
        cells, parameters = lift_from_setup(setup.cells, steps, own)
        if [line for c in cells for line in c.code.split()] != [
            line for c in plan.setup for line in c.code.split()
        ]:
            return "", frozenset()
        history = self._workspace.history.records
        others = set(history) - set(graph.above(history, self.tag, plan.inputs))
        spoilt = {n for one in others for n in (*one.writes.variables, *one.parameters)}
        spoilt |= {name for one in others if not one.observed for name in one.reads.variables}
        return parameters, setup.intact - spoilt

    def _own_parameters(self) -> str:
        """The plan's own parameters, without those that only discarded code has set."""
        plan = self.plan
        wanted = words_in(sources(plan.cells)) | graph.parameters_set(self._records()).keys()
        lines = self.parameters.own()
        wanted |= words_in(line.partition("=")[2] for line in lines.values())
        waits = any(step.waiting for step in plan.steps)
        return "\n".join(line for name, line in lines.items() if waits or name in wanted)

    def _likely_inputs(self) -> list[str]:
        """The variables that unwritten steps may need, so that a new kernel can resume them.

        The names of the notebook's other variables are saved too, so that it can report them
        missing.
        """
        plan = self.plan
        if all(step.written for step in plan.open_steps):
            plan.other_variables = []
            return []
        named, own = names_in_words(plan), self.parameters.own().keys() | self.written_here()

        def columns_of(live: dict[str, Any], name: str) -> dict[str, str]:
            return self._first_seen.get(name) or column_types(live[name])

        def see(live: dict[str, Any]) -> tuple[Columns, list[str]]:
            hidden = self._workspace.shell.user_ns_hidden
            names = [n for n, v in variables(live).items() if not isinstance(v, ModuleType)]
            names = [n for n in names if not n.startswith("_") and n not in hidden and n not in own]
            wanted = {n: columns_of(live, n) for n in names if n in named}
            if plan.approved or not any(wanted.values()):
                tables = {n: columns for n in names[-200:] if (columns := columns_of(live, n))}
                wanted |= dict(list(tables.items())[-MAX_TABLES:])
            return wanted, [name for name in names if name not in wanted][-_MOST_NAMED:]

        found, others = self._workspace.look(see, StopSignal())  # Code has run, so this must end.
        self._first_seen = found | self._first_seen
        plan.other_variables = others
        return list(found)

    def _setup(self, codes: list[str]) -> Setup:
        from ..source.setup import setup_cells  # A first request and a replay do without it.

        namespace, seen = self._workspace.shell.user_ns, self._first_seen

        def describe(name: str) -> str | None:
            if name not in namespace and name not in seen:
                return None
            kind = type(namespace[name]).__name__ if name in namespace else "variable"
            columns = ", ".join(list(seen.get(name, ()))[:30])
            return f"a {kind} with the columns {columns}" if columns else f"a {kind}"

        above = graph.above(self._workspace.history.records, self.tag, self.plan.inputs)
        history, follows = _as_history(above, self._records())
        return setup_cells(
            codes, history, describe, find_secrets, self._inherited_checks(), follows
        )

    def _inherited_checks(self) -> list[str]:
        earlier = self.earlier or Plan("")
        checks = [check for cell in earlier.cells for check in cell.checks]
        setup = [*earlier.setup, *self.plan.setup]
        return checks + [check for cell in setup for check in asserted(cell.code)]

    def _take(self, setup: Setup, own: str) -> None:
        plan, seen = self.plan, self._first_seen
        plan.provenance.environment = setup.environment
        was_whole = plan.setup and not any(cell.placeholder for cell in plan.setup)
        doubtful = any(cell.placeholder for cell in setup.cells)
        if was_whole and doubtful and set(setup.inputs) <= plan.inputs.keys():
            return  # This kernel knows less of where the inputs came from than the file does.
        plan.setup, plan.parameters = lift_from_setup(setup.cells, sources(plan.cells), own)
        plan.inputs = {name: plan.inputs.get(name) or seen.get(name, {}) for name in setup.inputs}
        note_start_folder(plan, self.config)

    def _records(self) -> list[Record]:
        return self._workspace.history.of_plans([self.tag])


def names_in_words(plan: Plan) -> set[str]:
    """The words of the goal and the steps, any of which may name a variable."""
    return words_in([plan.goal, *(f"{step.title} {step.details}" for step in plan.steps)])


def _as_history(records: list[Record], own: list[Record]) -> tuple[list[Ran], list[int]]:
    """Turn records into cells for slicing, and list those that wrote files which `own` read."""
    from ..source.setup import Ran

    history: list[Ran] = []
    places: dict[Record, int] = {}
    writers = graph.FileWriters()
    for record in records:
        history += [Ran(line) for line in record.parameters.values()]
        ran = Ran(record.code, record.ok, record.bound)
        if record.observed:
            follows = [places[writer] for writer in writers.read_by(record)]
            ran = replace(ran, wrote=record.writes.variables, follows=tuple(follows))
            places[record] = len(history)
            writers.add(record)
        history.append(ran)
        if record.checks:  # They may be about the files that the code wrote.
            its_code = (places[record],) if record.writes.files else ()
            history.append(Ran(write_checks(record.checks), follows=its_code))
    return history, [places[writer] for reader in own for writer in writers.read_by(reader)]


def _versions(codes: Sequence[str], namespace: dict[str, Any]) -> dict[str, str]:
    modules = imported_modules(codes)
    for name in free_names(codes):
        if isinstance(value := namespace.get(name), ModuleType):
            modules.add(value.__name__.partition(".")[0])
    found = (_distribution(name) for name in sorted(modules - sys.stdlib_module_names))
    return {"python": sys.version.split()[0]} | dict(filter(None, found))


@cache
def _distribution(module: str) -> tuple[str, str] | None:
    try:
        return module, metadata.version(module)
    except metadata.PackageNotFoundError:  # Only now is the slow search worth it.
        names = _distributions().get(module)
        return (names[0], metadata.version(names[0])) if names else None


_distributions = cache(metadata.packages_distributions)
