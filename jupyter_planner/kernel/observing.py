"""Making a step's record from what was seen as its code ran."""

from __future__ import annotations

import ast
import os
import re
import sys
import types
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from ..data.kinds import is_connection, is_lazy
from ..plan.attempt import Result
from ..source.data_files import data_files
from ..source.mutation import KNOWN_LIBRARIES
from ..source.names import bound_names, imported_modules, names_read
from ..source.syntax import parse, text_of, words
from ..source.values import is_literal
from .footprint import Footprint
from .history import Record
from .inputs import Input, Source
from .observed import Observed
from .undo import classify
from .undo.snapshot import Snapshot, variables
from .writes.project import Project
from .writes.recorder import Recorder

_RUNS_TEXT = words("query eval sql execute from_query")
"""Calls that look up the variables which are named in a string."""
_READS_UNSEEN = words("polars pyarrow duckdb sqlite3 sqlalchemy dask pyspark")
_KEEPS_STATE = words("decimal locale")
"""Packages that keep state, where a use that changes it looks like any other use."""
_ASKS_THE_DISK = re.compile(r"exists|is_?file|is_?dir|stat|getsize|getmtime|read_(sql|hdf|orc)\w*")
_LISTS_A_FOLDER = words("listdir scandir iterdir walk")
_QUOTED = re.compile(r"""['"]([^'"\n]+\.\w+)['"]|^sqlite:///(.+)""")
_MOST_FILES = 500
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/")


class Observer:
    """Made once the snapshot is taken and the parameters are known, before the code runs."""

    def __init__(
        self, record: Record, snapshot: Snapshot, namespace: dict[str, Any], plan: Sequence[Record]
    ) -> None:
        """`plan` has the records of the same plan's earlier code."""
        self._record, self._snapshot, self._namespace = record, snapshot, namespace
        self._codes = [record.code, *record.checks]
        nodes = [node for code in self._codes for node in ast.walk(parse(code))]
        self._words = snapshot.followed | set(re.findall(r"\w+", "\n".join(self._codes)))
        self._strings = {text for node in nodes if (text := text_of(node))} | snapshot.strings
        self._names = names_read(self._codes) | snapshot.followed
        live = variables(namespace)
        self._values = [live[name] for name in self._names if name in live]
        self._strings |= set(_texts(self._values))
        if self._words & _RUNS_TEXT:
            self._names |= {word for text in self._strings for word in re.findall(r"\w+", text)}
        self._made = {name for one in plan for name in (*one.writes.variables, *one.parameters)}
        self._written_files = {path for one in plan for path in one.writes.files}
        known = {i.name: i for one in plan if one.observed for i in one.observed.inputs}
        given = (live.keys() if snapshot.reach.everything else self._names) & live.keys()
        self._inputs = [
            _found(name, known.get(name), namespace)
            for name in sorted(given - self._made - record.parameters.keys())
            if not isinstance(live[name], types.ModuleType) and record.key
        ]

    def finish(self, result: Result, recorder: Recorder) -> Record:
        """Complete the record, once the code has run and is kept."""
        record, snapshot, namespace = self._record, self._snapshot, self._namespace
        own = record.parameters.keys() - bound_names(record.code)
        self._strings |= set(_texts(namespace.get(name) for name in self._names))
        modules = self._modules()
        packages = frozenset(module.partition(".")[0] for module in modules)
        written = frozenset(
            os.path.realpath(recorder.rules.project.home / write.place) for write in result.writes
        )
        files = self._files(recorder)
        reads = Footprint(
            # A name that it may have set to the value that it had already is among them.
            self._names | (bound_names(record.code) - snapshot.bound),
            snapshot.objects_read(draws=bool(self._words & {"seed", "set_state", "setstate"})),
            frozenset(files) | written,
            packages,
            any_object=snapshot.reached_too_many,
            any_file=self._may_read_unseen(recorder, packages) or len(files) >= _MOST_FILES,
            anything=snapshot.reach.everything,
        )
        changed = Footprint(
            snapshot.touched - own,
            # Views, functions and settings belong to a connection, and no hook sees them change.
            snapshot.objects_changed | snapshot.connections,
            written,
            (packages - KNOWN_LIBRARIES) | (packages & _KEEPS_STATE) | snapshot.reach.packages,
            anything=snapshot.reach.process,
        )
        outside = [path for path in files if path not in written | self._written_files]
        inputs = [
            *self._inputs,
            *(Input.now(Source.FILE, path, namespace) for path in outside if record.key),
            *(Input.now(Source.MODULE, m, namespace) for m in modules if _is_the_users(m)),
        ]
        left = {name: namespace.get(name) for name in snapshot.touched | record.parameters.keys()}
        values = {name: _kept(value) for name, value in left.items() if _is_constant(value)}
        shown = replace(result, unabridged=[])
        record.bound = snapshot.bound - own
        record.observed = Observed(reads, changed, values, tuple(inputs), shown)
        return record

    def _modules(self) -> list[str]:
        """The modules that the code imports, or whose functions, classes or objects it uses."""
        found = imported_modules(self._codes)
        for value in self._values:
            if isinstance(value, types.ModuleType):
                found.add(value.__name__)
            else:
                is_code = issubclass(type(value), types.FunctionType | type)
                found.add(str((value if is_code else type(value)).__module__))
        return sorted(found - {"__main__", "builtins"})

    def _may_read_unseen(self, recorder: Recorder, packages: frozenset[str]) -> bool:
        return bool(
            recorder.started_a_process
            or packages & _READS_UNSEEN
            or packages - KNOWN_LIBRARIES
            or self._words & _LISTS_A_FOLDER
            or any(map(_ASKS_THE_DISK.fullmatch, self._words))
            or any(is_connection(value) or is_lazy(value) for value in self._values)
        )

    def _files(self, recorder: Recorder) -> list[str]:
        """The files that the code opened or listed, and those it names: C code may read them."""
        paths = {n: self._namespace.get(n) for n in self._names}
        lines = [f"{name} = {value!r}" for name, value in paths.items() if is_literal(value)]
        named = [text for text in self._strings if "." in text and len(text) < 4000]
        named += [a or b for text in named for a, b in _QUOTED.findall(text)]
        found = [
            *(path for path in recorder.opened if not path.endswith((".py", ".pyc"))),
            *(text for text in named if os.path.isfile(text) or _is_pattern(text)),
            *(path for path in data_files(self._codes, lines) if "://" not in path),
            *recorder.patterns,
            # An import lists folders too.
            *(f"{folder}/*" for folder in recorder.listed if self._words & _LISTS_A_FOLDER),
        ]
        found = [path for path in found if "\0" not in path and "site-packages" not in path]
        real = dict.fromkeys(map(os.path.realpath, found))
        return [path for path in real if _is_data(path, recorder.rules.project)][:_MOST_FILES]


def _found(name: str, known: Input | None, namespace: dict[str, Any]) -> Input:
    """Fingerprint an input. A large table is read once for each plan, and not by each step."""
    if known and known.identity == id(namespace[name]) and not known.fingerprint.is_whole:
        return known
    return Input.now(Source.VARIABLE, name, namespace)


def _texts(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        for item in value[:_MOST_FILES] if type(value) is list else [value]:
            if isinstance(item, PurePath) or (type(item) is str and len(item) < 100_000):
                yield str(item)


def _is_pattern(text: str) -> bool:
    return re.fullmatch(r"[\w./-]*\w/[\w./*-]*\*[\w.*/-]*\.\w+", text) is not None


def _is_data(path: str, project: Project) -> bool:
    if project.holds(path):
        return True
    return not (project.is_a_tools(path) or path.startswith((*_SYSTEM, sys.base_prefix + os.sep)))


def _is_the_users(module: str) -> bool:
    return module in sys.modules and classify.is_users_module(module)


def _is_constant(value: object) -> bool:
    """A literal, a module, or a function or class that was imported."""
    if issubclass(type(value), types.FunctionType | types.BuiltinFunctionType | type):
        module = sys.modules.get(str(value.__module__))
        name = getattr(value, "__name__", "")
        return value.__module__ != "__main__" and getattr(module, name, None) is value
    return isinstance(value, types.ModuleType) or is_literal(value)


def _kept(value: object) -> object:
    return list(value) if type(value) is list else value
