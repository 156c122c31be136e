"""Reading an exception into plain data, which keeps none of its frames alive."""

from __future__ import annotations

import linecache
import os
import traceback
from collections.abc import Sequence
from types import FrameType
from typing import TYPE_CHECKING

from ..data.outputs import clip
from ..plan.user_cells import Frame, Trace, UserCell
from ..source.syntax import to_python
from .undo.classify import is_users_module

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_MESSAGE_BYTES = 20_000
_FRAMES_AT_EACH_END = 5


def trace_of(error: BaseException, cells: Sequence[UserCell], shell: InteractiveShell) -> Trace:
    """The trace of an error that the last of `cells` raised, with one library frame at most."""
    walked = list(traceback.walk_tb(error.__traceback__))
    in_cells = [number for frame, number in walked if frame.f_globals is shell.user_ns]
    own = [(frame, number) for frame, number in walked if _is_the_users(frame, shell)]
    if len(own) > 2 * _FRAMES_AT_EACH_END:
        own = own[:_FRAMES_AT_EACH_END] + own[-_FRAMES_AT_EACH_END:]
    frames = [_users_frame(frame, number, cells, shell) for frame, number in own]
    if isinstance(error, SyntaxError) and error.lineno and not own:
        lines = cells[-1].source.lstrip("\n").splitlines(keepends=True)
        frames = [Frame("the cell", error.lineno, "".join(lines[: error.lineno]))]
    elif own and not _is_the_users(last := walked[-1][0], shell):
        frames.append(Frame(f"{last.f_globals.get('__name__')}, in {last.f_code.co_name}"))
    line = in_cells[0] if in_cells else 0
    return Trace(type(error).__name__, _message(error), tuple(frames), line, id(error))


def _is_the_users(frame: FrameType, shell: InteractiveShell) -> bool:
    module = str(frame.f_globals.get("__name__"))
    if module.partition(".")[0] in ("__main__", "jupyter_planner"):
        return frame.f_globals is shell.user_ns
    return frame.f_globals is shell.user_ns or is_users_module(module)


def _users_frame(
    frame: FrameType, number: int, cells: Sequence[UserCell], shell: InteractiveShell
) -> Frame:
    file, function = frame.f_code.co_filename, frame.f_code.co_name
    if frame.f_globals is shell.user_ns:
        place = _cell_name("".join(linecache.getlines(file)), cells)
    else:
        place = file.removeprefix(os.getcwd() + os.sep)
        linecache.checkcache(file)
    within = "" if function.startswith("<") else f", in {function}"
    return Frame(place + within, number, "".join(linecache.getlines(file)[:number]))


def _cell_name(python: str, cells: Sequence[UserCell]) -> str:
    """Name a frame's cell by matching its text, since file names for cells vary by kernel."""
    same = (cell for cell in reversed(cells) if to_python(cell.source).split() == python.split())
    return next((f"cell [{cell.count}]" for cell in same), "a cell")


def _message(error: BaseException) -> str:
    """The error's message, after that of the error which caused it."""
    chain = filter(None, [error.__cause__, error])
    said = dict.fromkeys("".join(traceback.format_exception_only(one)).strip() for one in chain)
    return clip("\nwhich caused ".join(said), _MESSAGE_BYTES)
