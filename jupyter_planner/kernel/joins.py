"""Note each pandas or Polars join that may have multiplied rows by accident.

Comparing variables misses such a join if the step filters before it, or adds up after it.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from ..data.joins import Join, of_pandas, of_polars
from .undo.classify import is_users_module
from .writes.patches import Function, calling_first, patched

# pandas calls this private method in every merge, with the rows that it has paired. Wrapping the
# public `merge` instead would make pandas' own warnings point at our code.
_PANDAS = "pandas.core.reshape.merge:_MergeOperation._maybe_add_join_keys"
_POLARS = "polars:DataFrame.join"
_JOINING = frozenset({"get_result", "merge", "join", "wrapper", "pipe"})
"""The libraries' functions that stand between the user's code and a join that it asked for."""


@contextmanager
def noting_joins(note: Callable[[Join], None]) -> Iterator[None]:
    """Call `note` for each join of the user's code that may be an accident."""

    def look(measure: Callable[[], Join], caller: FrameType) -> None:
        with suppress(Exception):  # Another version of the library must not fail the step.
            if _is_the_users(caller) and (join := measure()).may_be_an_accident:
                note(join)

    def in_pandas(*args: Any, **kwargs: Any) -> None:
        look(functools.partial(of_pandas, *args, **kwargs), sys._getframe(2))

    def wrap_polars(join: Function) -> Function:
        @functools.wraps(join)
        def join_and_note(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True  # IPython leaves this frame out of tracebacks.
            result = join(*args, **kwargs)
            look(functools.partial(of_polars, result, *args, **kwargs), sys._getframe(1))
            return result

        return join_and_note

    with patched({_PANDAS: calling_first(in_pandas), _POLARS: wrap_polars}):
        yield


def _is_the_users(frame: FrameType) -> bool:
    """False for a join that a library makes for its own ends, as in `wide_to_long`."""
    while _is_a_library(frame) and frame.f_code.co_name in _JOINING and frame.f_back:
        frame = frame.f_back
    return not _is_a_library(frame)


def _is_a_library(frame: FrameType) -> bool:
    return not is_users_module(frame.f_globals.get("__name__", "__main__"))
