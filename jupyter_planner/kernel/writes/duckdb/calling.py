"""Calling DuckDB on behalf of the user's code.

A query such as `select * from df` finds `df` among the variables of the calling frame. So a
wrapper has to make its call from a frame that has the user's variables.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FrameType
from typing import Any

_CALL = compile("'function'.__call__()", "<duckdb>", "eval")
"""Its one constant is replaced with the function to call, which so needs no variable."""


def call_from(frame: FrameType, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function as if from this frame, or from the first above it that is not DuckDB's."""
    __tracebackhide__ = True
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] == "duckdb":
        frame = frame.f_back
    code = _CALL.replace(co_consts=(functools.partial(function, *args, **kwargs),))
    variables = frame.f_locals
    try:
        return eval(
            code, frame.f_globals, variables if isinstance(variables, dict) else dict(variables)
        )
    except BaseException as error:
        here = error.__traceback__
        if here and here.tb_next:
            here.tb_next = here.tb_next.tb_next  # The frame of `_CALL` has no source to show.
        raise
