"""Keep the project's imported modules in step with their files."""

from __future__ import annotations

import ast
import glob
import importlib.util
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..plan.attempt import Result
from ..source.file_changes import change_in
from ..source.syntax import parse
from .undo.classify import is_users_module
from .undo.objects import attributes

_UNBOUND = object()


def file_of(module: str) -> str:
    """The real path of an imported module's source, or nothing."""
    path = attributes(sys.modules.get(module)).get("__file__")
    return os.path.realpath(path) if isinstance(path, str) and path.endswith(".py") else ""


def loaded_from(path: str) -> list[str]:
    """The names under which this file is imported."""
    return [name for name in _users_modules() if file_of(name) == path]


def importers(modules: Collection[str]) -> list[str]:
    """The imported modules that take names from these, each after those that it takes from."""
    sources = {name: _takes_from(name) for name in _users_modules() if modules}
    reached = set(modules)
    while more := {name for name in sources.keys() - reached if sources[name] & reached}:
        reached |= more
    waiting, ordered = sorted(reached - set(modules)), []
    while waiting:
        is_free = (name for name in waiting if sources[name].isdisjoint(waiting))
        ordered.append(next(is_free, waiting[0]))
        waiting.remove(ordered[-1])
    return ordered


def names_from(
    modules: Collection[str], sources: Iterable[str], namespace: Mapping[str, Any]
) -> dict[str, tuple[str, str]]:
    """The variables that still hold what a `from` import gave them: its module, and its name."""
    found = {}
    for module, alias in _from_imports(code for code in sources if "import" in code):
        members = attributes(sys.modules[module]) if module in modules else {}
        everything = members.get("__all__", [name for name in members if name[:1] != "_"])
        for name in everything if alias.name == "*" else [alias.name]:
            variable = alias.asname or name
            if name in members and namespace.get(variable, _UNBOUND) is members[name]:
                found[variable] = module, name
    return found


def follow(path: str) -> list[str]:
    """Reload the modules of a file that has been restored. Return notes for the user."""
    if not path.endswith(".py"):
        return []
    file, modules = Path(path), loaded_from(path)
    # Python trusts a compiled copy if the file has its size, and its time to the second.
    for compiled in file.parent.glob(f"__pycache__/{glob.escape(file.stem)}.*.pyc"):
        with suppress(OSError):
            compiled.unlink()
    if file.exists():
        return _reload([*modules, *importers(modules)])
    for name in modules:
        del sys.modules[name]
        package, _, last = name.rpartition(".")
        with suppress(KeyError, AttributeError):
            delattr(sys.modules[package], last)
    return []


def after_writes(result: Result, code: str, home: Path, imported: Collection[str]) -> Result:
    """Note the modules whose files the code changed without reloading them.

    `imported` are the modules from before the code ran. A file edit's cell does its own reloading,
    except for modules that were imported after the cell was written.
    """
    files = [os.path.realpath(home / w.place) for w in result.writes if w.place.endswith(".py")]
    changed = [name for file in files for name in loaded_from(file) if name in imported]
    if change := change_in(code):
        others = importers(changed)
        notes = [] if set(others) <= set(change.importers) else _reload(others)
        return replace(result, notes=[*result.notes, *notes])
    if not changed or "reload" in code:
        return result
    note = f"A step has changed the file of {', '.join(changed)}, and has not reloaded it."
    return replace(result, notes=[*result.notes, note], not_reloaded=changed)


def _reload(modules: Iterable[str]) -> list[str]:
    """Reload as a file change's cell does. Returns a sentence for each module that fails."""
    notes = []
    for name in modules:
        from IPython.extensions.autoreload import superreload

        old_objects = vars(superreload).setdefault("old_objects", {})
        try:
            superreload(sys.modules[name], old_objects=old_objects)
        except (Exception, SystemExit) as error:
            why = type(error).__name__
            notes.append(
                f"{name} could not be reloaded ({why}). Restart the kernel to use the file's "
                "current code."
            )
    return notes


def _users_modules() -> list[str]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] != "jupyter_planner"]
    return [name for name in names if name != "__main__" and is_users_module(name)]


def _takes_from(module: str) -> set[str]:
    """The modules in this one's `from` imports."""
    package = attributes(sys.modules[module]).get("__package__")
    found = set()
    with suppress(OSError, SyntaxError, ValueError, ImportError):
        for name in _names_after_from(Path(file_of(module)).read_bytes()):
            found.add(importlib.util.resolve_name(name, package))
    return found - {module}


@lru_cache(maxsize=1024)
def _names_after_from(source: bytes) -> tuple[str, ...]:
    """The modules in a source's `from` imports, as written. Every file edit asks for them again."""
    imports = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom))
    return tuple("." * node.level + (node.module or "") for node in imports)


def _from_imports(codes: Iterable[str]) -> Iterator[tuple[str, ast.alias]]:
    for code in codes:
        for node in ast.walk(parse(code)):
            if isinstance(node, ast.ImportFrom) and node.module:
                yield from ((node.module, alias) for alias in node.names)
