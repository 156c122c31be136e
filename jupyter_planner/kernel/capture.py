"""Send what a step prints and displays to its own outputs, and leave everyone else's alone."""

from __future__ import annotations

import builtins
import getpass
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from ..data.credentials import redact_json
from . import figures, frontend
from .interrupts import current_task
from .outputs import Outputs
from .routing import Router
from .shell_commands import failing_on_error
from .tables import noting_tables
from .writes.patches import patched

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

Function = Callable[..., Any]

_OUTPUT_WIDGET = "ipywidgets.widgets.widget_output:Output"
_capturing: ContextVar[Router | None] = ContextVar("jupyter_planner_outputs", default=None)


@contextmanager
def capture(
    shell: InteractiveShell, outputs: Outputs, quiet: bool, commands_may_fail: bool
) -> Iterator[None]:
    """Capture this context, and the threads and processes that work for it.

    `quiet` hides the value of the last expression, as a closing semicolon does.
    """
    router = Router(outputs)
    with router.running(), ExitStack() as stack:
        diversions = _Diversions(router, stack)
        _follow_threads(diversions, router)
        _divert_streams(diversions, router)
        _divert_displays(diversions, router, shell, quiet)
        _divert_widgets(diversions, router, stack)
        _describe_figures(diversions, shell)
        stack.enter_context(noting_tables(partial(router.send, "note_table"), diversions.is_step))
        if not commands_may_fail:
            stack.enter_context(failing_on_error(shell, diversions.is_step))
        _refuse_input(diversions)
        _refuse_exit(diversions, shell, stack)
        stack.callback(_capturing.reset, _capturing.set(router))
        stack.callback(frontend.wait_for_subprocess_output)
        yield


class _Diversions:
    """Functions that are replaced for the step alone, until the stack closes."""

    def __init__(self, router: Router, stack: ExitStack) -> None:
        self.threads: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
        """The threads that the step has started."""
        self._router, self._stack = router, stack

    def is_step(self) -> bool:
        """Whether the calling thread or task belongs to the step."""
        if not self._router.is_running():
            return False
        if _capturing.get() is self._router:
            return True
        thread = threading.current_thread()
        return thread in self.threads or frontend.forwards_subprocess_output(thread)

    def either(self, to: Function, original: Function) -> Function:
        def route(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True  # IPython leaves this frame out of tracebacks.
            return (to if self.is_step() else original)(*args, **kwargs)

        return route

    def divert(self, owner: object, name: str, to: Function) -> None:
        original = getattr(owner, name, None)
        # What an instance only inherits is put back by deleting ours, and a trait by setting it.
        inherited = name not in vars(owner) and callable(getattr(type(owner), name, None))
        setattr(owner, name, self.either(to, original or to))
        if inherited or original is None:
            self._stack.callback(delattr, owner, name)
        else:
            self._stack.callback(setattr, owner, name, original)


def _follow_threads(diversions: _Diversions, router: Router) -> None:
    start_thread, submit_to_pool = threading.Thread.start, ThreadPoolExecutor.submit

    def start(thread: threading.Thread) -> None:
        diversions.threads.add(thread)
        start_thread(thread)

    def submit(
        pool: ThreadPoolExecutor, work: Function, /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        """A pool's threads may be older than the step."""

        def for_the_step() -> Any:
            __tracebackhide__ = True
            token = _capturing.set(router)
            try:
                return work(*args, **kwargs)
            finally:
                _capturing.reset(token)

        return submit_to_pool(pool, for_the_step)

    diversions.divert(threading.Thread, "start", start)
    diversions.divert(ThreadPoolExecutor, "submit", submit)


def _divert_streams(diversions: _Diversions, router: Router) -> None:
    def write(name: str, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        router.send("write", name, text)
        return len(text)

    diversions.divert(sys.stdout, "write", partial(write, "stdout"))
    if sys.stderr is not sys.stdout:
        diversions.divert(sys.stderr, "write", partial(write, "stderr"))


def _divert_displays(
    diversions: _Diversions, router: Router, shell: InteractiveShell, quiet: bool
) -> None:
    publish_in_notebook = shell.display_pub.publish

    def publish(
        data: dict[str, Any],
        metadata: dict[str, Any] | None = None,
        *_: Any,
        transient: dict[str, Any] | None = None,
        update: bool = False,
        **__: Any,
    ) -> None:
        display_id = (transient or {}).get("display_id", "")
        if not update:
            router.send("display", "display_data", data, metadata, display_id)
        elif not router.update_display(data, metadata, display_id) and frontend.in_kernel(shell):
            # The display is under one of the user's cells.
            publish_in_notebook(redact_json(data), metadata, transient=transient, update=True)

    def clear_output(wait: bool = False) -> None:
        router.send("clear", wait)

    def show_result(value: object) -> None:
        # Not through IPython's hook, which would overwrite the user's `_` and `Out[n]`.
        if value is not None and not quiet and shell.display_formatter:
            data, metadata = shell.display_formatter.format(value)
            if data:
                router.send("display", "execute_result", data, metadata)

    def show_error(kind: type, error: BaseException, traceback: list[str]) -> None:
        # Colab hands over an object of its own for an ImportError.
        router.send("error", kind.__name__, str(error), getattr(traceback, "stb", traceback))

    diversions.divert(shell.display_pub, "publish", publish)
    diversions.divert(shell.display_pub, "clear_output", clear_output)
    diversions.divert(*frontend.result_hook(shell), show_result)
    diversions.divert(sys, "displayhook", show_result)
    diversions.divert(shell, frontend.TRACEBACK_METHOD, show_error)


def _describe_figures(diversions: _Diversions, shell: InteractiveShell) -> None:
    formatter: Any = shell.display_formatter
    own_format = formatter.format

    def format_and_describe(value: object, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        data, metadata = own_format(value, *args, **kwargs)
        return data, {**metadata, **figures.description(value)}

    diversions.divert(formatter, "format", format_and_describe)


def _divert_widgets(diversions: _Diversions, router: Router, stack: ExitStack) -> None:
    def leave(widget: object, *_: object) -> None:
        # ipywidgets would swallow an error or an interrupt here, and the step would pass:
        # https://github.com/jupyter-widgets/ipywidgets/issues/3208
        router.leave(widget)

    wraps = {
        f"{_OUTPUT_WIDGET}.__enter__": partial(diversions.either, router.enter),
        f"{_OUTPUT_WIDGET}.__exit__": partial(diversions.either, leave),
    }
    stack.enter_context(patched(wraps))


def _refuse_input(diversions: _Diversions) -> None:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise RuntimeError("A step cannot read from the keyboard. Ask the user before the code.")

    diversions.divert(builtins, "input", refuse)
    diversions.divert(getpass, "getpass", refuse)


def _refuse_exit(diversions: _Diversions, shell: InteractiveShell, stack: ExitStack) -> None:
    """Have `exit()`, `quit()` and `sys.exit()` raise an error that ends only the step."""
    step = current_task()

    def end_step(*status: object) -> NoReturn:
        task = current_task()
        if step and task and task is not step and task.get_loop() is step.get_loop():
            # asyncio lets a task's SystemExit stop the loop, and this loop is the kernel's.
            raise RuntimeError("A task of the step called exit().")
        raise SystemExit(*status)

    diversions.divert(sys, "exit", end_step)
    diversions.divert(shell, frontend.EXIT_METHOD, end_step)
    stack.enter_context(frontend.keeping_exit_choice(shell))
