"""What a plan needs in order to stand alone: its parameters, set-up cells and provenance."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from ..data.credentials import find_secrets
from ..data.kinds import column_types
from ..errors import StopSignal
from ..kernel.history import RanCode
from ..plan.model import Cell, Plan, SetupCell
from ..source.names import bound_names, free_names, imported_modules
from ..source.parameters import data_files, lift, parameter_lines
from .part import RunPart

HASHED_BYTES = 50_000_000
MAX_TABLES = 10

Columns = dict[str, dict[str, str]]
"""The type of each column, for each variable. A variable that is no table has none."""


def sources(cells: Iterable[Cell]) -> list[str]:
    return [text for cell in cells for text in (cell.code, *cell.checks)]


def own_parameters(plan: Plan, codes: Iterable[str]) -> str:
    """The parameters that this code reads, and that the notebook does not set itself."""
    read = _words(codes) - plan.inputs.keys()
    return "\n".join(
        line for name, line in parameter_lines(plan.parameters).items() if name in read
    )


def parameters_for(plan: Plan, cell: Cell, parameters: str) -> str:
    """The parameters that this cell is the first to need, and that the notebook does not set."""
    if not parameters:
        return ""
    earlier = _words(sources(c for c in plan.cells if c.ran))
    needed = _words(sources([cell])) - earlier - plan.inputs.keys()
    return "\n".join(line for name, line in parameter_lines(parameters).items() if name in needed)


@dataclass(eq=False)
class ProvenanceTracker(RunPart):
    """Writes the plan's `inputs`, `setup` and `provenance`."""

    tag: str
    """What the kernel's history knows the plan by."""

    def __post_init__(self) -> None:
        self.changed_inputs: list[str] = []
        """How the inputs differ from those that the plan was written for."""
        self._workspace = self.config.workspace
        self._first_seen: Columns = {}
        """The notebook's variables as they were before the plan touched them."""
        self._likely: list[str] | None = None
        """The variables that steps with no code yet will probably use."""

    def lift_parameters(self, code: str) -> tuple[str, str]:
        """The step's code without its paths and thresholds, and the parameters cell with them."""
        parameters = self._parameters_kept_by(code)
        taken = self._workspace.look(set, self.stop) - parameter_lines(parameters).keys()
        return lift(code, parameters, taken, setup=False)

    def _parameters_kept_by(self, code: str) -> str:
        """The parameters cell without those that this code sets anew and no other code names.

        Otherwise a parameter of a step that was undone and rewritten would outlast its new value.
        """
        plan, parameters = self.plan, self.plan.parameters
        lines = parameter_lines(parameters)
        if not (set_anew := lines.keys() & bound_names(code)):
            return parameters
        others = _words([*sources(plan.cells), *(cell.code for cell in plan.setup), *plan.inputs])
        for name in set_anew.difference(others, free_names([code])):
            parameters = re.sub(rf"(?m)^{re.escape(lines[name])}.*\n?", "", parameters)
        return parameters

    def note_inputs(self, codes: Sequence[str]) -> None:
        """Before code runs: remember the columns of the variables that it is the first to read."""
        if names := [name for name in free_names(codes) if name not in self._first_seen]:
            self._first_seen |= self._workspace.look(
                lambda live: {n: column_types(live[n]) for n in names if n in live}, self.stop
            )

    def compare_inputs(self) -> list[str]:
        """Hold a saved plan's inputs against the live ones. Returns the lost or retyped columns."""
        inputs = self.plan.inputs
        self._first_seen |= inputs
        self._likely = list(inputs)
        live = self._workspace.look(
            lambda live: {n: column_types(live.get(n)) for n in inputs if inputs[n]}, self.stop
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
        """The plan is being repaired, so it is for the inputs as they are now."""
        if self.changed_inputs:
            self._first_seen, self.plan.inputs = {}, {}

    def update(self) -> None:
        """Bring the set-up cells and the provenance into line with the steps."""
        plan = self.plan
        codes = sources(plan.cells)
        own = own_parameters(plan, codes)
        codes = [own, *codes]
        if any(not step.written for step in plan.open_steps):
            codes.append("\n".join(self._likely_inputs()))
        with self.display.lock:
            self._update_setup(codes, own)
            codes = [*(cell.code for cell in plan.setup), *codes]
            plan.provenance.packages = _versions(codes, self._workspace.shell.user_ns)
            paths = data_files(codes, plan.parameters)
            plan.provenance.data_files = {p: fingerprint(self.config.folder / p) for p in paths}

    def _likely_inputs(self) -> list[str]:
        """What steps that have no code yet will want, so that a new kernel can go on with them."""
        named = _words([self.plan.goal, *(f"{s.title} {s.details}" for s in self.plan.steps)])

        def see(live: dict[str, Any]) -> Columns:
            hidden = self._workspace.shell.user_ns_hidden
            names = [n for n in list(live) if not n.startswith("_") and n not in hidden]
            wanted = {n: column_types(live[n]) for n in names if n in named}
            tables = {n: columns for n in names[-200:] if (columns := column_types(live[n]))}
            if any(wanted.values()):
                return wanted
            return wanted | dict(list(tables.items())[-MAX_TABLES:])

        if self._likely is None:
            found = self._workspace.look(see, StopSignal())  # Code has run, so this has to finish.
            self._first_seen, self._likely = found | self._first_seen, list(found)
        return self._likely

    def _update_setup(self, codes: list[str], parameters: str) -> None:
        from ..source.setup import Ran, setup_cells  # A first request and a replay do without it.

        plan, namespace, seen = self.plan, self._workspace.shell.user_ns, self._first_seen

        def describe(name: str) -> str | None:
            if name not in namespace and name not in seen:
                return None
            kind = type(namespace[name]).__name__ if name in namespace else "variable"
            columns = ", ".join(list(seen.get(name, ()))[:30])
            return f"a {kind} with the columns {columns}" if columns else f"a {kind}"

        history = [Ran(entry.code, entry.ok) for entry in self._history_before()]
        setup = setup_cells(codes, history, describe, find_secrets)
        plan.provenance.environment = setup.environment
        was_whole = plan.setup and not any(cell.placeholder for cell in plan.setup)
        doubtful = any(cell.placeholder for cell in setup.cells)
        if was_whole and doubtful and set(setup.inputs) <= plan.inputs.keys():
            return  # This kernel knows less of where the inputs came from than the file does.
        cells, everything = [], [*(cell.code for cell in setup.cells), *codes]
        for index, cell in enumerate(setup.cells):
            code = cell.code
            if not cell.placeholder:
                others = everything[:index] + everything[index + 1 :]
                taken = {name for other in others for name in bound_names(other)}
                code, parameters = lift(code, parameters, taken, setup=True)
            if code.strip():
                cells.append(SetupCell(code.strip("\n"), cell.placeholder))
        plan.setup, plan.parameters = cells, parameters
        plan.inputs = {name: plan.inputs.get(name) or seen.get(name, {}) for name in setup.inputs}

    def _history_before(self) -> list[RanCode]:
        """The cells that could stand above the steps, as they neither redo nor use their work."""
        namespace = self._workspace.shell.user_ns
        history, began = [], False
        touched: set[str] = set()
        for entry in self._workspace.history.entries:
            if entry.plan == self.tag:
                began = True
                touched |= {
                    n for n in entry.touched if not isinstance(namespace.get(n), ModuleType)
                }
            elif not began or not (
                bound_names(entry.code) & self.plan.inputs.keys() or _words([entry.code]) & touched
            ):
                history.append(entry)
        return history


def _words(texts: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", "\n".join(texts)))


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


def fingerprint(path: Path) -> str:
    try:
        status = path.stat()
        return (
            _fingerprint(path, status.st_size, status.st_mtime_ns) if path.is_file() else "folder"
        )
    except (OSError, ValueError):
        return "not a local file"


@lru_cache(maxsize=256)
def _fingerprint(path: Path, size: int, _modified: int) -> str:
    if size > HASHED_BYTES:
        return f"{size:,} bytes"
    with path.open("rb") as file:
        return f"{size:,} bytes; SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"
