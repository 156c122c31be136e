"""What a plan needs in order to stand alone: its parameters, set-up cells and provenance."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..data.credentials import find_secrets
from ..data.kinds import column_types
from ..kernel.history import Entry
from ..plan.model import Cell, Plan, SetupCell
from ..source.names import bound_names, free_names, imported_modules
from ..source.parameters import data_files, lift, parameter_lines

if TYPE_CHECKING:
    from .run import Run

HASHED_BYTES = 50_000_000
MAX_TABLES = 10


def sources(cells: Iterable[Cell]) -> list[str]:
    return [text for cell in cells for text in (cell.code, *cell.checks)]


def parameters_for(plan: Plan, cell: Cell, parameters: str) -> str:
    """The parameters that this cell is the first to need, and that the notebook does not set."""
    if not parameters:
        return ""
    earlier = _words(sources(c for c in plan.cells if c.ran))
    needed = _words(sources([cell])) - earlier - plan.inputs.keys()
    return "\n".join(line for name, line in parameter_lines(parameters).items() if name in needed)


def lift_parameters(run: Run, code: str) -> tuple[str, str]:
    """The step's code without its paths and thresholds, and the parameters cell with them."""
    plan = run.plan
    taken = run.workspace.look(set, run.stopping) - parameter_lines(plan.parameters).keys()
    return lift(code, plan.parameters, taken, setup=False)


def note_inputs(run: Run, codes: Sequence[str]) -> None:
    """Before code runs: remember the columns of the variables that it is the first to read."""
    seen = run.progress.first_seen
    if names := [name for name in free_names(codes) if name not in seen]:
        found = run.workspace.look(
            lambda live: {n: column_types(live[n]) for n in names if n in live}, run.stopping
        )
        seen.update(found)


def update(run: Run) -> None:
    """Bring the set-up cells and the provenance into line with the steps."""
    plan, namespace = run.plan, run.workspace.shell.user_ns
    codes = sources(plan.cells)
    lines, read = parameter_lines(plan.parameters), _words(codes)
    own = "\n".join(line for name, line in lines.items() if name in read - plan.inputs.keys())
    codes = [own, *codes]
    if any(not step.written for step in plan.open_steps):
        codes.append("\n".join(_likely_inputs(run)))
    with run.lock:
        _slice(run, codes, own)
        codes = [*(cell.code for cell in plan.setup), *codes]
        provenance = plan.provenance
        provenance.model = run.live.model or provenance.model
        provenance.packages = _versions(codes, namespace)
        paths = data_files(codes, plan.parameters)
        provenance.data_files = {path: fingerprint(run.folder / path) for path in paths}


def _likely_inputs(run: Run) -> list[str]:
    """What steps that have no code yet will want, so that a new kernel can go on with them."""
    plan, seen = run.plan, run.progress.first_seen
    if run.progress.likely_inputs is None:
        named = _words([plan.goal, *(f"{s.title} {s.details}" for s in plan.steps)])

        def see(live: dict[str, Any]) -> dict[str, dict[str, str]]:
            hidden = run.workspace.shell.user_ns_hidden
            names = [n for n in list(live) if not n.startswith("_") and n not in hidden]
            wanted = {n: column_types(live[n]) for n in names if n in named}
            tables = {n: columns for n in names[-200:] if (columns := column_types(live[n]))}
            if any(wanted.values()):
                return wanted
            return wanted | dict(list(tables.items())[-MAX_TABLES:])

        found = run.workspace.look(see, run.never)
        seen.update(found | seen)
        run.progress.likely_inputs = list(found)
    return run.progress.likely_inputs


def _slice(run: Run, codes: list[str], parameters: str) -> None:
    from ..source.setup import Ran, setup_cells  # Neither a first request nor a replay needs it.

    plan, namespace, seen = run.plan, run.workspace.shell.user_ns, run.progress.first_seen

    def live(name: str) -> str | None:
        if name not in namespace and name not in seen:
            return None
        kind = type(namespace[name]).__name__ if name in namespace else "variable"
        columns = ", ".join(list(seen.get(name, ()))[:30])
        return f"a {kind} with the columns {columns}" if columns else f"a {kind}"

    history = [Ran(entry.code, entry.ok) for entry in _history_before(run)]
    setup = setup_cells(codes, history, live, find_secrets)
    plan.provenance.environment = setup.environment
    had_a_recipe = plan.setup and not any(cell.placeholder for cell in plan.setup)
    doubtful = any(cell.placeholder for cell in setup.cells)
    if had_a_recipe and doubtful and set(setup.inputs) <= plan.inputs.keys():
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


def _history_before(run: Run) -> list[Entry]:
    """The cells that could stand above the steps: not those that redo or build on their work."""
    history, began = [], False
    touched: set[str] = set()
    for entry in run.workspace.history.entries:
        if entry.plan == run.progress.tag:
            began = True
            touched |= {
                n for n in entry.touched if not isinstance(run.namespace.get(n), ModuleType)
            }
        elif not began or not (
            bound_names(entry.code) & run.plan.inputs.keys() or _words([entry.code]) & touched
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
