"""Who is attached, and where the notebook is.

Every private IPython or ipykernel API that we use is in this module, with a plain fallback.
"""

from __future__ import annotations

import inspect
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

TRACEBACK_METHOD = "_showtraceback"
"""The shell's method that receives each formatted traceback."""


@dataclass(frozen=True)
class Frontend:
    kernel: bool
    """A Jupyter kernel, as opposed to a terminal."""
    attended: bool
    """A person can answer."""
    clicks_while_awaiting: bool
    folder: Path
    notebook: str
    """The notebook's file name, where it is known."""
    cell: str = ""
    """The id of the cell that is running, where the front end sends it."""


def detect(shell: InteractiveShell | None) -> Frontend:
    """Call it inside the cell: it reads the request that is being served."""
    kernel = getattr(shell, "kernel", None)
    if shell is None or kernel is None:
        attended = shell is not None and sys.stdin is not None and sys.stdin.isatty()
        return Frontend(False, attended, False, Path.cwd(), "")
    from ipykernel._version import version_info

    request = kernel.get_parent() if hasattr(kernel, "get_parent") else {}
    attended = bool(request.get("content", {}).get("allow_stdin"))
    folder = Path(shell.user_ns.get("_dh", [Path.cwd()])[0])
    # A kernel that papermill starts from another notebook inherits that notebook's name, so
    # the name counts only where a person is attached, or the kernel started beside it.
    named = Path(shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", ""))
    known = named.suffix == ".ipynb" and named.is_absolute() and named.parent.is_dir()
    if known and (attended or named.parent.resolve() == folder.resolve()):
        folder, notebook = named.parent, named.name
    else:
        notebook = ""
    cell = str(request.get("metadata", {}).get("cellId", ""))
    return Frontend(True, attended, version_info >= (7, 4), folder, notebook, cell)


def cancel_queued_cells(shell: InteractiveShell) -> bool:
    """Cancel the cells that wait behind this one, as an error would. False if it cannot be done."""
    abort = getattr(getattr(shell, "kernel", None), "_abort_queues", None)
    if abort is None:
        return False
    try:
        abort()
    except TypeError:  # ipykernel 7.0 to 7.3 want the subshell, and None is the main one.
        abort(None)
    return True


def around_cells(
    shell: InteractiveShell, wrap: Callable[[str, Callable[[], Awaitable[Any]]], Awaitable[Any]]
) -> None:
    """Have `wrap(code, run)` run each of the user's cells, if the shell is a kernel's."""
    kernel = getattr(shell, "kernel", None)
    if kernel is None or not inspect.iscoroutinefunction(getattr(kernel, "do_execute", None)):
        return
    execute = kernel.do_execute

    async def do_execute(code: str, *args: Any, **kwargs: Any) -> Any:
        return await wrap(code, lambda: execute(code, *args, **kwargs))

    kernel.do_execute = do_execute


def forwards_subprocess_output(thread: threading.Thread) -> bool:
    """ipykernel copies what is written to file descriptors 1 and 2 on threads of its own."""
    return any(getattr(s, "watch_fd_thread", None) is thread for s in (sys.stdout, sys.stderr))


def failed_cells(shell: InteractiveShell) -> set[int] | None:
    """The execution counts of the cells that raised, where IPython (9 and later) keeps them."""
    exceptions = getattr(shell.history_manager, "exceptions", None)
    return None if exceptions is None else set(exceptions)


@contextmanager
def current(shell: InteractiveShell) -> Iterator[None]:
    """Make `get_ipython()` and `display()` find this shell, which need not be the process's."""
    from IPython.core.interactiveshell import InteractiveShell

    singleton: Any = InteractiveShell
    before, singleton._instance = singleton._instance, shell
    try:
        yield
    finally:
        singleton._instance = before


def result_hook(shell: InteractiveShell) -> tuple[object, str]:
    """The object and attribute that hold what shows a cell's last value."""
    return shell.display_trap, "hook"


def settle(shell: InteractiveShell) -> None:
    """Forget a step's error, which would keep its frames alive and fail the waiting cell."""
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        with suppress(AttributeError):
            delattr(sys, name)
    shell.last_execution_result = None
    if payloads := getattr(shell, "payload_manager", None):
        payloads.clear_payload()
