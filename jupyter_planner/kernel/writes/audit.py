"""Listening to Python's audit events.

An audit hook cannot be removed, and each one slows every `id()` in the process. So there is one.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

_listeners: dict[str, list[tuple[Callable[[], bool], Callable[..., None]]]] = {}


def listen(hooks: Mapping[str, Callable[..., None]], when: Callable[[], bool]) -> None:
    """From now on, call each hook with its event's arguments, whenever `when` says so."""
    _install()
    for event, hook in hooks.items():
        _listeners[event] = [*_listeners.get(event, []), (when, hook)]


@contextmanager
def listening(hooks: Mapping[str, Callable[..., None]], when: Callable[[], bool]) -> Iterator[None]:
    """As `listen`, but only until the block ends."""
    listen(hooks, when)
    try:
        yield
    finally:
        for event, hook in hooks.items():
            _listeners[event] = [pair for pair in _listeners[event] if pair != (when, hook)]


@functools.cache
def _install() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _listeners:
        __tracebackhide__ = True
        for when, hook in _listeners[event]:
            if when():
                hook(*arguments)
