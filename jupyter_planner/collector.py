"""Holding Python's garbage collector back while the first run of a process does its imports.

They make thousands of classes and no garbage, so collecting meanwhile only delays the request.
"""

from __future__ import annotations

import gc
import threading
from functools import cache

LONGEST_PAUSE = 2.0

_timers: list[threading.Timer] = []


@cache
def pause_once() -> None:
    if gc.isenabled():
        gc.disable()
        _timers.append(timer := threading.Timer(LONGEST_PAUSE, resume))
        timer.daemon = True
        timer.start()


def resume() -> None:
    """Call it before the user's code runs, which has to find the collector as they left it."""
    try:
        _timers.pop().cancel()
    except IndexError:
        return
    gc.enable()
