"""Send what a step prints and displays to its own outputs, and leave everyone else's alone."""

from __future__ import annotations

import builtins
import getpass
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from . import frontend
from .outputs import Outputs

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_capturing: ContextVar[Outputs | None] = ContextVar("jupyter_planner_outputs", default=None)


@contextmanager
def capture(shell: InteractiveShell, outputs: Outputs, quiet: bool) -> Iterator[None]:
    """Capture this context, the threads that it starts, and subprocesses.

    `quiet` hides the value of the last expression, as a closing semicolon does.
    """
    children: weakref.WeakSet[threading.Thread] = weakref.WeakSet()

    def ours() -> bool:
        if _capturing.get() is outputs:
            return True
        thread = threading.current_thread()
        return thread in children or frontend.forwards_subprocess_output(thread)

    def divert(owner: object, name: str, to: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        def route(*args: Any, **kwargs: Any) -> Any:
            return (to if ours() else original)(*args, **kwargs)

        # What an instance only inherits is put back by deleting ours, and a trait by setting it.
        inherited = name not in vars(owner) and callable(getattr(type(owner), name, None))
        setattr(owner, name, route)
        if inherited:
            stack.callback(delattr, owner, name)
        else:
            stack.callback(setattr, owner, name, original)

    def writer(name: str) -> Callable[[str], int]:
        def write(text: str) -> int:
            if not isinstance(text, str):
                raise TypeError(f"write() argument must be str, not {type(text).__name__}")
            outputs.write(name, text)
            return len(text)

        return write

    def publish(
        data: dict[str, Any],
        metadata: dict[str, Any] | None = None,
        *_: Any,
        transient: dict[str, Any] | None = None,
        update: bool = False,
        **__: Any,
    ) -> None:
        display_id = (transient or {}).get("display_id", "")
        outputs.display("display_data", data, metadata, display_id, update)

    def show_result(value: object) -> None:
        # Not through IPython's hook, which would overwrite the user's `_` and `Out[n]`.
        if value is not None and not quiet and shell.display_formatter:
            data, metadata = shell.display_formatter.format(value)
            if data:
                outputs.display("execute_result", data, metadata)

    def show_error(kind: type, error: BaseException, traceback: list[str]) -> None:
        outputs.error(kind.__name__, str(error), traceback)

    def refuse_input(*_: Any, **__: Any) -> str:
        raise RuntimeError("A step cannot read from the keyboard. Ask the user before the code.")

    start_thread = threading.Thread.start

    def start(thread: threading.Thread) -> None:
        children.add(thread)
        start_thread(thread)

    with ExitStack() as stack:
        divert(sys.stdout, "write", writer("stdout"))
        if sys.stderr is not sys.stdout:
            divert(sys.stderr, "write", writer("stderr"))
        divert(shell.display_pub, "publish", publish)
        divert(shell.display_pub, "clear_output", outputs.clear)
        divert(*frontend.result_hook(shell), show_result)
        divert(sys, "displayhook", show_result)
        divert(shell, frontend.TRACEBACK_METHOD, show_error)
        divert(builtins, "input", refuse_input)
        divert(getpass, "getpass", refuse_input)
        divert(threading.Thread, "start", start)
        stack.callback(_capturing.reset, _capturing.set(outputs))
        yield
