"""Detect the front end, whether a person is there to answer, and where the notebook is.

Every private IPython or ipykernel API that we use is in this module, with a plain fallback.
"""

from __future__ import annotations

import inspect
import os
import select
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

TRACEBACK_METHOD = "_showtraceback"
"""The shell's method that receives each formatted traceback."""
EXIT_METHOD = "ask_exit"
"""The shell's method that `exit()` and `quit()` call."""
_VS_CODE_CELL = "vscode-notebook-cell:"


@dataclass(frozen=True)
class Frontend:
    kernel: bool
    """A Jupyter kernel, as opposed to a terminal."""
    attended: bool
    """A person can answer."""
    clicks_while_awaiting: bool
    """Whether widget messages arrive while a cell awaits, as they do from ipykernel 7.4 on.

    https://github.com/ipython/ipykernel/issues/646
    """
    folder: Path
    notebook: str
    """The notebook's file name, where it is known. Jupyter does not update it after a rename."""
    cell: str = ""
    """The id of the cell that is running, where the front end sends it."""
    started_in: Path | None = None
    """The kernel's first working folder."""
    keeps_its_queue: bool = False
    """The front end sends the cells of a Run All one by one, and only an error stops it."""


def detect(shell: InteractiveShell | None) -> Frontend:
    """Describe the front end. Call this inside a cell, since it reads the current request."""
    kernel = getattr(shell, "kernel", None)
    if shell is None or kernel is None:
        attended = shell is not None and sys.stdin is not None and sys.stdin.isatty()
        return Frontend(False, attended, False, Path.cwd(), "")
    from ipykernel._version import version_info

    request = current_request(shell)
    attended = bool(request.get("content", {}).get("allow_stdin"))
    folder = started_in = Path(shell.user_ns.get("_dh", [Path.cwd()])[0])
    # A kernel that papermill starts from another notebook inherits that notebook's name, so
    # the name counts only where a person is attached, or the kernel started beside it.
    named = Path(shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", ""))
    known = named.suffix == ".ipynb" and named.is_absolute() and named.parent.is_dir()
    if known and (attended or named.parent.resolve() == folder.resolve()):
        folder, notebook = named.parent, named.name
    else:
        notebook = ""
    cell = cell_id(shell)
    is_vs_code = "__vsc_ipynb_file__" in shell.user_ns or cell.startswith(_VS_CODE_CELL)
    is_colab = "colab" in request.get("metadata", {})
    return Frontend(
        kernel=True,
        attended=attended,
        clicks_while_awaiting=version_info >= (7, 4),
        folder=folder,
        notebook=notebook,
        cell=cell,
        started_in=started_in,
        keeps_its_queue=is_vs_code or is_colab,
    )


def cell_id(shell: InteractiveShell) -> str:
    """The id of the cell that is running, where the front end sends it."""
    match current_request(shell).get("metadata"):
        case {"cellId": str(found)} | {"colab": {"cell_id": str(found)}}:
            return found
    return ""


def in_kernel(shell: InteractiveShell) -> bool:
    return getattr(shell, "kernel", None) is not None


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


def current_request(shell: InteractiveShell) -> dict[str, Any]:
    """The `execute_request` message of the cell that is running. Empty outside a kernel."""
    get_parent = getattr(getattr(shell, "kernel", None), "get_parent", None)
    return dict(get_parent()) if get_parent else {}


def after_each_request(
    shell: InteractiveShell, hear: Callable[[dict[str, Any], bool], None]
) -> bool:
    """Call `hear(request, was_cancelled)` as the kernel replies. False if it cannot be done.

    ipykernel calls `finish_metadata` for a cancelled cell too, which IPython never hears of.
    """
    kernel: Any = getattr(shell, "kernel", None)
    finish_metadata = getattr(kernel, "finish_metadata", None)
    if finish_metadata is None:
        return False

    def hear_and_finish(request: dict[str, Any], metadata: Any, reply: dict[str, Any]) -> Any:
        with suppress(Exception):  # The front end would wait for ever for this reply.
            hear(request, reply.get("status") == "aborted")
        return finish_metadata(request, metadata, reply)

    kernel.finish_metadata = hear_and_finish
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
    """Whether this is a thread on which ipykernel forwards file descriptor 1 or 2."""
    return any(getattr(s, "watch_fd_thread", None) is thread for s in (sys.stdout, sys.stderr))


def wait_for_subprocess_output(seconds: float = 1.0) -> None:
    """Wait for ipykernel's forwarding threads to pass on what has been written so far."""
    deadline = time.monotonic() + seconds
    for stream in (sys.stdout, sys.stderr):
        thread, pipe = getattr(stream, "watch_fd_thread", None), getattr(stream, "_fid", None)
        if thread is None or not thread.is_alive():
            continue
        quiet_looks = 0  # One is not enough: the thread may have read, and not yet woken.
        while quiet_looks < 2 and time.monotonic() < deadline:
            time.sleep(0.0002)
            frame = sys._current_frames().get(thread.ident)
            writing = frame is not None and frame.f_code.co_name != "_watch_pipe_fd"
            unread = pipe is not None and select.select([pipe], [], [], 0)[0]
            quiet_looks = 0 if writing or unread else quiet_looks + 1


@contextmanager
def keeping_exit_choice(shell: InteractiveShell) -> Iterator[None]:
    """Restore `keepkernel_on_exit` after the block.

    ipykernel reads the 1 in `exit(1)` as "keep the kernel", and remembers it.
    """
    kernels_shell: Any = shell
    before = getattr(shell, "keepkernel_on_exit", None)
    try:
        yield
    finally:
        if hasattr(shell, "keepkernel_on_exit"):
            kernels_shell.keepkernel_on_exit = before


def help_pages(shell: InteractiveShell) -> list[dict[str, Any]]:
    """What `len?` and the like have left for the front end's pager, as display data."""
    payloads = shell.payload_manager.read_payload() if shell.payload_manager else []
    return [payload["data"] for payload in payloads if payload.get("source") == "page"]


def failed_cells(shell: InteractiveShell) -> dict[int, str] | None:
    """The kind of error of each cell that raised, by its count. IPython keeps them from 9 on."""
    exceptions = getattr(shell.history_manager, "exceptions", None)
    if exceptions is None:
        return None
    return {count: str(error.get("ename", "an error")) for count, error in exceptions.items()}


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


@contextmanager
def after_each_statement(shell: InteractiveShell, call: Callable[[], None]) -> Iterator[None]:
    """Call `call` after each top-level statement, which IPython runs through `run_code`."""
    run_code: Callable[..., Awaitable[Any]] = shell.run_code

    async def run_and_call(*args: Any, **kwargs: Any) -> Any:
        try:
            return await run_code(*args, **kwargs)
        finally:
            call()

    with overriding(shell, run_code=run_and_call):
        yield


@contextmanager
def overriding(shell: InteractiveShell, **methods: Callable[..., Any]) -> Iterator[None]:
    """Replace methods of this one shell for a while."""
    own = {name: vars(shell)[name] for name in methods if name in vars(shell)}
    vars(shell).update(methods)
    try:
        yield
    finally:
        for name in methods:
            del vars(shell)[name]
        vars(shell).update(own)


def exit_status(shell: InteractiveShell) -> int:
    """The exit status of the last `!command`. It is negative for a signal."""
    return int(shell.user_ns.get("_exit_code") or 0)


def result_hook(shell: InteractiveShell) -> tuple[object, str]:
    """The object and attribute name of the hook that displays a cell's last value."""
    return shell.display_trap, "hook"


def settle(shell: InteractiveShell) -> None:
    """Forget a step's error, which would keep its frames alive and fail the waiting cell."""
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        with suppress(AttributeError):
            delattr(sys, name)
    shell.last_execution_result = None
    if payloads := getattr(shell, "payload_manager", None):
        payloads.clear_payload()
