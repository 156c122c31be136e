"""matplotlib in a step: the backend that makes figures appear, and their descriptions."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from IPython.core.getipython import get_ipython

from ..data.figures import from_matplotlib
from ..data.figures.displayed import METADATA_KEY
from . import frontend

INLINE = "module://matplotlib_inline.backend_inline"
_FILES_ONLY = frozenset({"agg", "cairo", "pdf", "pgf", "ps", "svg", "template"})


def backend() -> str | None:
    """The backend in use, or the one that importing matplotlib will give. None if undecided."""
    if settings := getattr(sys.modules.get("matplotlib"), "rcParams", None):
        # Reading the setting in the ordinary way would pick a backend, and import pyplot.
        name = dict.get(settings, "backend")
    else:
        name = os.environ.get("MPLBACKEND")
    if not isinstance(name, str) or not name:
        return None
    if name.startswith("module://"):
        return name
    return INLINE if name == "inline" else name.lower()


def switch_to(name: str) -> None:
    matplotlib, shell = sys.modules.get("matplotlib"), get_ipython()
    if matplotlib is None:
        return
    if name == INLINE and shell and frontend.in_kernel(shell):
        shell.enable_matplotlib("inline")  # It also has figures drawn at the end of each cell.
    else:
        matplotlib.use(name)


def keep_visible(before: str | None) -> None:
    """Take back a switch to a backend that shows nothing, as after `matplotlib.use("Agg")`.

    Code that was written for a script starts that way, and would hide every later figure.
    """
    if before and before not in _FILES_ONLY and backend() in _FILES_ONLY:
        with suppress(ImportError, ValueError):  # MPLBACKEND names one that does not load here.
            switch_to(before)
        if backend() == INLINE:
            show_open()


def show_open() -> None:
    """Display the figures that pyplot has open, and close them."""
    inline = sys.modules.get("matplotlib_inline.backend_inline")
    if inline and "matplotlib.pyplot" in sys.modules:
        inline.show(close=True)


def description(value: object) -> dict[str, str]:
    """What to add to a display's metadata, if the value is a figure that has just been drawn."""
    figure_class = getattr(sys.modules.get("matplotlib.figure"), "Figure", None)
    if figure_class and issubclass(type(value), figure_class):
        with suppress(Exception):  # Any library can add artists, and the picture matters more.
            return {METADATA_KEY: from_matplotlib.describe(value)}
    return {}
