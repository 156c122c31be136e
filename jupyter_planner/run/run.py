"""One run of a plan: commands go in, the plan changes, and events come out."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import collector
from ..agent.parts import Part
from ..data.credentials import redact, redact_json
from ..errors import PlannerError, Stopped
from ..plan.commands import Command, Interrupt, Stop
from ..plan.edits import is_editable
from ..plan.events import Event, EventKind, Usage
from ..plan.model import Plan, PlanStatus, Step, new_id
from .keeper import Keeper
from .live import Live
from .person import Person
from .progress import Progress
from .session import Wiring

if TYPE_CHECKING:
    from .loop import Loop


class Run:
    """A plan at work. Read `status`, `answer`, `plan`, `path`, `events` and `usage`."""

    def __init__(self, goal: str, wiring: Wiring, opener: Callable[[Run], None]) -> None:
        """`opener` chooses the plan to start from. It runs on the run's thread, as it may ask."""
        self.opener = opener
        self.id = new_id()
        self.wiring = wiring
        self.workspace = wiring.session.workspace
        self.plan = Plan(redact(goal.strip()), notebook=wiring.notebook)
        self.live = Live(privacy=wiring.options.privacy)
        self.progress = Progress(self.plan.id)
        self.events: list[Event] = []
        self.usage = Usage()
        self.granted = Usage()
        """The usage from which the limits count."""
        self.lock = threading.RLock()
        self.stopping = threading.Event()
        self.never = threading.Event()
        """In place of `stopping`, for work that has to be finished once it has begun."""
        self.person = Person(self)
        self.keeper = Keeper(self)
        self.errands: deque[Callable[[], None]] = deque()
        """Work for the run's thread that comes before the plan's own."""
        self.closed = False
        self._loop: Loop | None = None
        self._thread: threading.Thread | None = None
        self._listeners: list[Callable[[], None]] = []
        wiring.session.runs.append(self)

    def __repr__(self) -> str:
        done, total = self.plan.progress
        return f"<Run {self.plan.id} {self.status}: {done} of {total} steps>"

    @property
    def status(self) -> PlanStatus:
        return self.plan.status

    @property
    def answer(self) -> str:
        return self.plan.answer

    @property
    def reason(self) -> str:
        """Why it stopped or failed."""
        return self.plan.reason

    @property
    def namespace(self) -> dict[str, Any]:
        """The variables that its code works on."""
        namespace: dict[str, Any] = self.workspace.shell.user_ns
        return namespace

    @property
    def path(self) -> Path | None:
        return self.keeper.file.path

    @property
    def folder(self) -> Path:
        return self.wiring.folder

    @property
    def working(self) -> bool:
        """Its thread is alive, if only to wait for an answer."""
        return self._thread is not None

    @property
    def busy(self) -> bool:
        return self.working and not self.person.is_awaited

    def can_edit(self, step: Step) -> bool:
        paused = self.status == PlanStatus.REVIEW or self.status.resumable
        return paused and is_editable(step) and not self.closed

    def apply(self, command: Command) -> None:
        """Never blocks. Raises `PlannerError` if the command is not possible now."""
        from .commands import apply

        apply(self, command)

    def wait(self) -> Run:
        """Serve the run until it ends or needs the person. Ctrl-C stops it."""
        for command in (Stop(), Interrupt(), None):
            try:
                self.workspace.main.block_until(lambda: not self.busy)
                break
            except KeyboardInterrupt:
                if command is None:
                    raise
                with suppress(PlannerError):
                    self.apply(command)
        return self

    async def wait_async(self) -> Run:
        """As `wait`. Cancelling it stops the run."""
        try:
            await self.workspace.main.wait_until(lambda: not self.busy)
        except BaseException:
            with suppress(PlannerError):
                self.apply(Stop())
            raise
        return self

    def close(self) -> None:
        """Let go of the plan for good, so that another run can take it."""
        with self.lock:
            self.closed = True
            self.stopping.set()
            self.person.stir()
            if not self.working:
                self.keeper.file.release()
            with suppress(ValueError):
                self.wiring.session.runs.remove(self)
        self.notify()

    def join(self) -> None:
        if thread := self._thread:
            thread.join()

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Have any thread call `listener` on every change. Returns what ends that."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener) if listener in self._listeners else None

    # The rest is for the other parts of the run.

    def notify(self) -> None:
        for listener in list(self._listeners):
            listener()

    @contextmanager
    def changing(self) -> Iterator[Plan]:
        with self.lock:
            yield self.plan
            self.keeper.save()
        self.notify()

    def record(self, kind: EventKind, summary: str, tokens: int = 0, /, **data: Any) -> None:
        # A request was redacted as it was rendered, and has to be shown exactly as sent.
        data = data if kind == EventKind.REQUEST else redact_json(data)
        with self.lock:
            self.events.append(Event(kind, " ".join(redact(summary).split())[:300], data, tokens))
            self.keeper.log()
        self.notify()

    def notice(self, text: str) -> None:
        if (text := redact(text)) not in self.live.notices:
            self.live.notices.append(text)
            self.record(EventKind.NOTICE, text)

    def doing(self, activity: str, fraction: float | None = None) -> None:
        with self.lock:
            if activity != self.live.activity and (fraction is None or self.live.fraction is None):
                self.live.since = time.time()
            self.live.activity, self.live.fraction, self.live.text = activity, fraction, ""
        self.notify()

    def tell_model(self, *news: Part | str, afresh: bool = False) -> None:
        with self.lock:
            self.progress.news += news or [""]
            self.progress.afresh |= afresh

    def check_stop(self) -> None:
        if self.stopping.is_set():
            raise Stopped

    def rewire(self, **options: Any) -> None:
        """Go on with the settings as they are now, and with these options."""
        with self.lock:
            self.wiring = self.wiring.for_plan(self.plan, options)
            self.live.privacy = self.wiring.options.privacy

    def wake(self, errand: Callable[[], None] | None = None) -> None:
        """Have the run's thread do what there is to do."""
        with self.lock:
            if errand:
                self.errands.append(errand)
            if self._thread is None:
                self.stopping.clear()
                self.live.since = time.time()
                self._thread = threading.Thread(
                    target=self._work, name="jupyter_planner run", daemon=True
                )
                self._thread.start()
        self.notify()

    def _work(self) -> None:
        from .loop import Loop  # Imported on this thread, so that the cell need not wait.

        self._loop = self._loop or Loop(self)
        while True:
            self._loop.work()
            collector.resume()
            with self.lock:
                self.stopping.clear()
                if self.closed or not self._loop.has_work():
                    self.keeper.rest()
                    self.live.activity, self.live.text, self.live.stopping = "", "", False
                    self._thread = None
                    break
        self.notify()
        self.workspace.main.stir()
