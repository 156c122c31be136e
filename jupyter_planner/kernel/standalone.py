"""Running steps where there is no Jupyter kernel: a script, the command line, a terminal."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from . import figures, frontend


class _Shell(InteractiveShell):
    """A shell that leaves the host program's `__main__`, prompts and paths alone."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        config = Config({"HistoryManager": {"enabled": False}})
        InteractiveShell.__init__(self, user_ns=namespace, config=config)
        atexit.unregister(self.atexit_operations)  # It would keep the namespace, then empty it.

    def init_sys_modules(self) -> None: ...

    def init_prompts(self) -> None: ...

    def init_virtualenv(self) -> None: ...

    def enable_gui(self, gui: object = None) -> None: ...


def shell_for(namespace: dict[str, Any], running: InteractiveShell | None) -> InteractiveShell:
    """The shell that runs code in this namespace, made now if there is none."""
    for known in (running, getattr(namespace.get("get_ipython"), "__self__", None)):
        if isinstance(known, InteractiveShell) and known.user_ns is namespace:
            return known
    return _Shell(namespace)


@contextmanager
def like_a_kernel(shell: InteractiveShell) -> Iterator[None]:
    """Give tables their HTML, and draw figures inline, where `plt.show()` would open a window."""
    formatter: Any = shell.display_formatter
    formatter.formatters["image/png"].for_type_by_name("matplotlib.figure", "Figure", _png)
    with frontend.current(shell), ExitStack() as stack:
        stack.callback(setattr, formatter, "active_types", formatter.active_types)
        formatter.active_types = formatter.format_types
        if type(shell).system is InteractiveShell.system_raw and sys.platform != "win32":
            # A terminal's `!command` would write straight to the terminal, and not to the step.
            stack.enter_context(frontend.overriding(shell, system=shell.system_piped))
        if "" not in sys.path:  # A notebook imports from its working directory.
            sys.path.insert(0, "")
        if matplotlib := sys.modules.get("matplotlib"):
            chosen = figures.backend()
            if chosen != figures.INLINE:
                matplotlib.use(figures.INLINE)
                if chosen:
                    stack.callback(matplotlib.use, chosen)
        elif "MPLBACKEND" not in os.environ:
            os.environ["MPLBACKEND"] = figures.INLINE
            stack.callback(os.environ.pop, "MPLBACKEND", None)
        yield


def _png(figure: Any) -> Any:
    from IPython.core.pylabtools import print_figure

    return print_figure(figure, "png", base64=True)
