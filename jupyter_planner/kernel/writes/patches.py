"""Calling a hook before a library's function, for the length of one attempt.

A library that the attempt itself imports is patched as soon as it has loaded.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from types import ModuleType
from typing import Any

Function = Callable[..., Any]
Wrap = Callable[[Function], Function]
"""Makes the replacement for a function."""

_waiting: dict[str, list[Callable[[ModuleType], None]]] = {}
"""What to do when a module has been imported, by its name."""


@contextmanager
def patched(wraps: Mapping[str, Wrap]) -> Iterator[None]:
    """Replace functions, named as in `polars:DataFrame.write_csv`. Missing ones are left out."""
    import wrapt  # Here, so that the first request need not wait for it.

    by_module: dict[str, dict[str, Wrap]] = {}
    for name, wrap in wraps.items():
        module, _, path = name.partition(":")
        by_module.setdefault(module, {})[path] = wrap
    with ExitStack() as undo:
        for module, its_wraps in by_module.items():
            patch = functools.partial(_patch_all, wraps=its_wraps, undo=undo)
            if loaded := sys.modules.get(module):
                patch(loaded)
                continue
            if module not in _waiting:
                wrapt.register_post_import_hook(_imported, module)
            _waiting.setdefault(module, []).append(patch)
            undo.callback(_waiting[module].clear)
        yield


def calling_first(hook: Function) -> Wrap:
    """Call `hook` with the function's own arguments, and then the function."""

    def wrap(function: Function) -> Function:
        @functools.wraps(function)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True  # IPython leaves this frame out of tracebacks.
            hook(*args, **kwargs)
            return function(*args, **kwargs)

        return replacement

    return wrap


def _imported(module: ModuleType) -> None:
    for patch in _waiting.pop(module.__name__, []):
        patch(module)


def _patch_all(module: ModuleType, wraps: Mapping[str, Wrap], undo: ExitStack) -> None:
    for path, wrap in wraps.items():
        _patch(module, path, wrap, undo)


def _patch(module: ModuleType, path: str, wrap: Wrap, undo: ExitStack) -> None:
    *owners, name = path.split(".")
    with suppress(AttributeError, KeyError, TypeError):  # This version of the library differs.
        owner = functools.reduce(getattr, owners, module)
        original = vars(owner)[name]
        replacement = wrap(getattr(owner, name))
        setattr(owner, name, replacement)
        undo.callback(_unpatch, owner, name, original, replacement)


def _unpatch(owner: object, name: str, original: object, replacement: object) -> None:
    if vars(owner).get(name) is replacement:  # Else the code has set its own, which stays.
        setattr(owner, name, original)
