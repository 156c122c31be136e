"""The kernel's side of a child process that runs one of the jobs."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from ...memory import available_memory
from ..interface import ModelError
from ..waiting import TICK, check, take

_JOBS = Path(__file__).with_name("jobs.py")
_LAST_MEMORY = 300_000_000
"""With less than this free, a child that holds more is ended before the system ends the kernel."""
_MEMORY_CHECK_SECONDS = 0.1


class JobFailed(ModelError):
    """A job in the child process failed. The message is only the reason, for use in a sentence."""


class TooLittleMemory(JobFailed):
    """The job would not fit in the free memory, or was ended because that ran out."""


class Child:
    def __init__(self, job: str, **arguments: object) -> None:
        order = json.dumps({"job": job, "kernel": os.getpid(), **arguments})
        # In a group of its own, where the kernel's Interrupt does not reach it.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  # `_read` closes it.
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(_JOBS), order],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"RUST_LOG": "warn", "NO_COLOR": "1"},
            start_new_session=True,
            creationflags=flags,
        )
        self._silent = False
        self._next_memory_check = 0.0
        self._reports: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._orders: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        for work in (self._read, self._write):
            threading.Thread(target=work, name=f"planner-{job}", daemon=True).start()

    @property
    def alive(self) -> bool:
        # Its reports end first: `poll` says nothing while another thread is collecting it.
        return not self._silent and self._process.poll() is None

    @property
    def memory(self) -> int:
        import psutil

        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.Error:
            return 0

    def send(self, **fields: object) -> None:
        self._orders.put(json.dumps(fields).encode() + b"\n")

    def receive(self, stopping: threading.Event, about: int | None = None) -> dict[str, Any]:
        """The next report, passing over those about an earlier request."""
        while (report := self._next_report(stopping)).get("id", about) != about:
            pass
        if report.get("killed"):
            raise TooLittleMemory("its process was killed, perhaps for want of memory")
        if "error" in report:
            raise JobFailed(" ".join(report["error"].split())[:300].rstrip("."))
        return report

    def close(self) -> None:
        self._process.kill()

    def end(self, stopping: threading.Event) -> None:
        """Kill the child and wait for it, since its memory is free only once it has gone."""
        self.close()
        while self._process.poll() is None:
            check(stopping)
            stopping.wait(TICK)

    def _next_report(self, stopping: threading.Event) -> dict[str, Any]:
        """Wait for a report, watching the free memory meanwhile."""
        while True:
            if time.monotonic() >= self._next_memory_check:
                if available_memory() < _LAST_MEMORY < self.memory:
                    self.end(stopping)
                    raise TooLittleMemory("it was ended because memory had almost run out")
                self._next_memory_check = time.monotonic() + _MEMORY_CHECK_SECONDS
            with contextlib.suppress(TimeoutError):
                return take(self._reports, stopping, self._next_memory_check)

    def _write(self) -> None:
        """Write requests to the child. This has a thread, as a busy child's pipe can fill up."""
        assert self._process.stdin
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            for order in iter(self._orders.get, None):
                pipe.write(order)
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, self._log as log:
            for line in pipe:
                with contextlib.suppress(ValueError):  # A line that its death cut short.
                    self._reports.put(json.loads(line))
            self._silent = True
            code = self._process.wait()
            log.seek(0)
            last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        self._orders.put(None)
        ended = f"its process ended ({code}). {last_words}"
        self._reports.put({"error": ended, "killed": code == -9})
