"""Carry the output of forked workers, such as those of `multiprocessing.Pool`, to the step.

A worker has only a copy of the step's outputs. So it appends to a nameless file that it shares
with the kernel. Unlike a pipe, a file never blocks the worker and never mixes two messages.
"""

from __future__ import annotations

import functools
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from .outputs import to_json

_OPEN = b"\n"
"""The file starts with this while a step runs, and is empty otherwise."""


class Mailbox:
    """Carries workers' output. There is one for the process, as a pool can outlive its step."""

    def __init__(self) -> None:
        self.in_worker = False
        self._has_workers = False
        self._descriptor: int | None = None
        self._position = 0
        if hasattr(os, "fork"):
            # Asking the system at each print would double its cost.
            os.register_at_fork(before=self._expect_worker, after_in_child=self._become_worker)
            with suppress(OSError), tempfile.TemporaryFile() as file:
                self._descriptor = _appending(os.dup(file.fileno()))

    def _expect_worker(self) -> None:
        self._has_workers = True

    def _become_worker(self) -> None:
        self.in_worker = True

    @contextmanager
    def opened(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self._descriptor is not None:
                stack.callback(os.ftruncate, self._descriptor, 0)
                with suppress(OSError):  # On a full disk, workers print as they would in a cell.
                    os.ftruncate(self._descriptor, 0)
                    self._position = os.write(self._descriptor, _OPEN)
            yield

    def is_open(self) -> bool:
        return self._descriptor is not None and os.pread(self._descriptor, 1, 0) == _OPEN

    def send(self, message: list[Any]) -> None:
        """Send a message from a worker to the kernel."""
        if self._descriptor is not None:
            os.write(self._descriptor, to_json(message).encode() + b"\n")

    def receive(self) -> list[list[Any]]:
        """The whole messages that have come since the last call."""
        if self._descriptor is None or not self._has_workers:
            return []
        if not os.pread(self._descriptor, 1, self._position):
            return []
        waiting = os.fstat(self._descriptor).st_size - self._position
        lines = os.pread(self._descriptor, waiting, self._position).split(b"\n")[:-1]
        messages = []
        for line in lines:
            self._position += len(line) + 1
            with suppress(ValueError):  # A worker was killed as it wrote.
                messages.append(json.loads(line))
        return messages


def mailbox() -> Mailbox:
    return _mailbox_of(os.getpid())


@functools.cache
def _mailbox_of(process: int) -> Mailbox:
    return Mailbox()


def _appending(descriptor: int) -> int:
    """Have every write go to the end of the file, whichever process makes it."""
    import fcntl

    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_APPEND)
    return descriptor
