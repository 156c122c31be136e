"""Listening to Python's audit events for the length of one attempt."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

_listeners: dict[str, list[tuple[Callable[[], bool], Callable[..., None]]]] = {}


@contextmanager
def listening(hooks: Mapping[str, Callable[..., None]], when: Callable[[], bool]) -> Iterator[None]:
    """Call each hook with its event's arguments, whenever `when` says so."""
    _install()
    for event, hook in hooks.items():
        _listeners[event] = [*_listeners.get(event, []), (when, hook)]
    try:
        yield
    finally:
        for event, hook in hooks.items():
            _listeners[event] = [pair for pair in _listeners[event] if pair != (when, hook)]


@functools.cache
def _install() -> None:
    """An audit hook cannot be removed, so there is one for the whole process."""
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _listeners:
        __tracebackhide__ = True
        for when, hook in _listeners[event]:
            if when():
                hook(*arguments)
