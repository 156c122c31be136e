"""Note the full text of each table that a step formats in an abridged form.

The step, and so the user, gets the text that the library made. The full text is for the model.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..data import full_tables
from ..data.budget import WHOLE
from .writes.patches import Function, patched

InFull = Callable[[Any, str], str | None]

_FORMATTERS: dict[str, InFull] = {
    "pandas:DataFrame.__repr__": full_tables.of_pandas,
    "pandas:Series.__repr__": full_tables.of_pandas,
    "pandas:Index.__repr__": full_tables.of_index,
    "polars:DataFrame.__str__": full_tables.of_polars,
    "polars:Series.__str__": full_tables.of_polars,
    # An array's own methods cannot be replaced. Its `str` and its `repr` both call this.
    "numpy._core.arrayprint:_array2string": full_tables.of_array,
    "numpy.core.arrayprint:_array2string": full_tables.of_array,
}
MOST_TABLES = 100
"""Formatting a table twice takes time, so those after this many stay as they are displayed."""


class _Noter:
    def __init__(self, note: Callable[[str, str], None], is_step: Callable[[], bool]) -> None:
        self._note, self._is_step = note, is_step
        self._tables_left, self._characters_left = MOST_TABLES, 2 * WHOLE
        self._formatting = threading.Lock()
        """Held while a full text is made, which calls the same formatters."""

    def wrap(self, in_full: InFull, formatter: Function) -> Function:
        @functools.wraps(formatter)
        def format_and_note(table: Any, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True  # IPython leaves this frame out of tracebacks.
            shown = formatter(table, *args, **kwargs)
            has_room = self._tables_left > 0 and self._characters_left > 0
            if has_room and self._is_step() and self._formatting.acquire(blocking=False):
                try:
                    self._note_in_full(in_full, table, shown)
                finally:
                    self._formatting.release()
            return shown

        return format_and_note

    def _note_in_full(self, in_full: InFull, table: Any, shown: str) -> None:
        with suppress(Exception):  # A table can hold anything. The model then reads `shown`.
            if full := in_full(table, shown):
                self._tables_left -= 1
                self._characters_left -= len(full)
                self._note(shown, full)


@contextmanager
def noting_tables(note: Callable[[str, str], None], is_step: Callable[[], bool]) -> Iterator[None]:
    """Call `note(shown, full)` for each abridged table that the step formats."""
    noter = _Noter(note, is_step)
    wraps = {name: functools.partial(noter.wrap, full) for name, full in _FORMATTERS.items()}
    with patched(wraps):
        yield
