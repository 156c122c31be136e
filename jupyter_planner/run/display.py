"""What a run shows besides its plan: its activity, notices and events."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..data.credentials import redact, redact_json
from ..plan.events import Event, EventKind
from ..plan.model import Output, Question, StepStatus, new_id

FAILURES_SHOWN = 20


@dataclass(frozen=True)
class Attempt:
    """Code that is running now, or that failed and was rolled back."""

    step: str
    code: str
    outputs: list[Output] = field(default_factory=list)
    error: str = ""
    worker: str = ""
    id: str = field(default_factory=new_id)
    rollback: str = ""
    """Which files and tables were put back, and what could not be."""


@dataclass(frozen=True)
class Worker:
    """A sub-agent, shown under its step. A planner has no step."""

    name: str
    step: str
    prompt: str
    status: StepStatus = StepStatus.PENDING
    note: str = ""


@dataclass(frozen=True)
class CancelledCells:
    """The user's cells that were queued behind the plan, and have not run since."""

    first_lines: tuple[str, ...] = ()
    are_known: bool = True
    """False where the front end does not tell which cells it had queued, or whether it had any."""


@dataclass(frozen=True)
class Live:
    """One moment of a run, for a view to read. None of it is saved."""

    activity: str = ""
    """What is happening now, such as `writing code`. Empty when nothing is."""
    since: float = field(default_factory=time.time)
    text: str = ""
    """The model's reply so far."""
    fraction: float | None = None
    """How far the activity has got, where that is known."""
    question: Question | None = None
    """What the run is waiting to hear, the review aside."""
    running: Attempt | None = None
    failed: tuple[Attempt, ...] = ()
    workers: tuple[Worker, ...] = ()
    notices: tuple[str, ...] = ()
    replay: bool = False
    """The plan came from its file, complete, and no model has been asked since."""
    reused: frozenset[str] = frozenset()
    """The ids of the cells that did not have to run again, when the plan last did."""
    stale: Mapping[str, str] = field(default_factory=dict)
    """Why a step's result is out of date, by the step's id."""
    model: str = ""
    host: str = ""
    # `Run.live` works the rest out from their owners.
    privacy: str = ""
    stopping: bool = False
    """Stop was pressed, and code is still running."""
    untrusted: bool = False
    """The file is one that this user has not approved, so its code is to be in view."""
    undoable: frozenset[str] = frozenset()
    """The ids of the steps that can be undone."""
    cancelled_cells: CancelledCells | None = None
    """The queued cells that were cancelled because of the plan."""
    queued_notes: tuple[str, ...] = ()
    """What the user said while the run was at work, and the model has not got yet."""


class Display:
    """The only writer of `live` and `events`. It tells its listeners of every change."""

    def __init__(self, lock: threading.RLock) -> None:
        self.live = Live()
        self.events: list[Event] = []
        self.lock = lock
        """The run's one lock, which guards its plan too."""
        self._listeners: list[Callable[[], None]] = []
        self._log: Callable[[Event], None] | None = None

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener) if listener in self._listeners else None

    def notify(self) -> None:
        for listener in list(self._listeners):
            listener()

    def update(self, **changes: Any) -> None:
        with self.lock:
            self.live = replace(self.live, **changes)
        self.notify()

    def clear(self) -> None:
        """Clear what was shown for the previous plan."""
        self.update(failed=(), workers=(), notices=(), replay=False, reused=frozenset(), stale={})

    def doing(self, activity: str, fraction: float | None = None) -> None:
        live = self.live
        is_new = activity != live.activity and (fraction is None or live.fraction is None)
        since = time.time() if is_new else live.since
        self.update(activity=activity, fraction=fraction, text="", since=since)

    def notice(self, text: str) -> None:
        with self.lock:
            if (text := redact(text)) not in self.live.notices:
                self.update(notices=(*self.live.notices, text))
                self.record(EventKind.NOTICE, text)

    def withdraw_notice(self, text: str) -> None:
        with self.lock:
            self.update(notices=tuple(one for one in self.live.notices if one != redact(text)))

    def show_failure(self, attempt: Attempt) -> None:
        with self.lock:
            self.update(failed=(*self.live.failed, attempt)[-FAILURES_SHOWN:])

    def forget_failures(self, steps: Collection[str]) -> None:
        with self.lock:
            self.update(failed=tuple(one for one in self.live.failed if one.step not in steps))

    def show_worker(self, worker: Worker) -> None:
        with self.lock:
            workers = {(one.name, one.step): one for one in (*self.live.workers, worker)}
            self.update(workers=tuple(workers.values()))

    def record(self, kind: EventKind, summary: str, tokens: int = 0, /, **data: Any) -> None:
        # A request was redacted as it was rendered, and has to be shown exactly as sent.
        data = data if kind == EventKind.REQUEST else redact_json(data)
        event = Event(kind, " ".join(redact(summary).split())[:300], data, tokens)
        with self.lock:
            self.events.append(event)
            if self._log:
                self._log(event)
        self.notify()

    def log_to(self, log: Callable[[Event], None]) -> None:
        """Hand each event to `log`. The first log also gets the events from before it."""
        for event in [] if self._log else self.events:
            log(event)
        self._log = log
