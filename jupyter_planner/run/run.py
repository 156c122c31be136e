"""One run of a plan: commands go in, the plan changes, and events come out."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.credentials import redact
from ..errors import PlannerError, StopSignal
from ..kernel.workspace import Workspace
from ..plan.commands import Command, EditStep, Interrupt, Rerun, Say, Stop
from ..plan.edits import is_editable
from ..plan.events import Event, Usage
from ..plan.model import Plan, PlanStatus, Step
from ..source.values import parameter_values
from .config import Config
from .consent import how_to_trust
from .display import CancelledCells, Display, Live
from .limits import Limits
from .loop import Loop
from .machine import RunState
from .open_plan import Opened, Opener, Start, new_plan
from .stale import marks_by_files


class Run:
    """One run of a plan, as `Planner.run` returns it and `%%plan --out NAME` stores it.

    Read the outcome from `status`, `reason`, `answer`, `plan`, `path`, `events` and `usage`. To
    steer the run, pass a command from `jupyter_planner.plan.commands` to `apply`, then `wait`.
    """

    def __init__(self, goal: str, config: Config, opener: Opener) -> None:
        """`opener` finds the plan to start from. It runs on the run's thread, as it may ask."""
        self.config = config
        self.lock = threading.RLock()
        self.closed = False
        self._opener = opener
        self._stop = StopSignal()
        self._display = Display(self.lock)
        self._limits = Limits(config, self._display)
        blank = Plan(redact(goal.strip()), notebook=config.notebook)
        self._loop = self._loop_for(new_plan(blank, None))
        self._thread: threading.Thread | None = None
        config.session.runs.append(self)
        config.workspace.history.listeners.append(self.look_for_changes)

    def __repr__(self) -> str:
        done, total = self.plan.progress
        return f"<Run {self.plan.id} {self.status}: {done} of {total} steps>"

    @property
    def plan(self) -> Plan:
        """The plan, with its steps, code and outputs. Change it through `apply`, not directly."""
        return self._loop.plan

    @property
    def state(self) -> RunState:
        """The state machine's current state, which is more detailed than `status`."""
        return self._loop.machine.state

    @property
    def status(self) -> PlanStatus:
        """The plan's status. It compares equal to its string, as in `run.status == "completed"`."""
        return self.plan.status

    @property
    def answer(self) -> str:
        """The model's final answer, or "" if there is none yet."""
        return self.plan.answer

    @property
    def reason(self) -> str:
        """Why the run stopped or failed."""
        return self.plan.reason

    @property
    def parameters(self) -> dict[str, Any]:
        """The plan's parameters and their current values. `rerun` sets new ones."""
        return parameter_values(self.plan.parameters)

    @property
    def stale(self) -> dict[int, str]:
        """The steps whose results are out of date: a reason for each, by step number (from 1)."""
        self.look_for_changes()
        marks = self.live.stale
        return {n: marks[step.id] for n, step in enumerate(self.plan.steps, 1) if step.id in marks}

    @property
    def events(self) -> list[Event]:
        """What has happened in this run, oldest first, including every request to the model."""
        return self._display.events

    @property
    def usage(self) -> Usage:
        """The requests, tokens and cost of this run so far."""
        return self._limits.usage

    @property
    def live(self) -> Live:
        """A snapshot of what views show besides the plan: activity, notices and any question."""
        with self.lock:
            return replace(
                self._display.live,
                privacy=self.config.options.privacy,
                stopping=self._stop.is_set() and self._display.live.running is not None,
                untrusted=not self._loop.consent.trusted,
                undoable=self._loop.applied.undoable_steps(),
                queued_notes=tuple(self._loop.news.queued_notes),
            )

    @property
    def workspace(self) -> Workspace:
        """The kernel's variables, files and tables, with their undo journal."""
        return self.config.workspace

    @property
    def namespace(self) -> dict[str, Any]:
        """The variables that the plan's code reads and writes."""
        namespace: dict[str, Any] = self.workspace.shell.user_ns
        return namespace

    @property
    def path(self) -> Path | None:
        """The notebook file in which the plan is saved, or None if it has not been saved."""
        file = self._loop.opened.file
        return file.path if file else None

    @property
    def source(self) -> Path | None:
        """The file that the plan was read from, or None for a new plan."""
        return self._loop.opened.source

    @property
    def folder(self) -> Path:
        """The notebook's folder."""
        return self.config.folder

    @property
    def has_plan(self) -> bool:
        """Whether the run has found or created the plan that it will work on."""
        return self._loop.opened.start != Start.FIND

    @property
    def working(self) -> bool:
        """Whether the run's thread is alive. This is also true while it waits for an answer."""
        return self._thread is not None

    @property
    def busy(self) -> bool:
        """Whether the run is working and is not waiting for an answer."""
        with self.lock:
            return self.working and not self.state.is_asking

    def shortfall(self) -> str:
        """Return a line that says why the run did not do what was asked, or "" if it did."""
        if self.status == PlanStatus.COMPLETED:
            return ""
        if self.status != PlanStatus.REVIEW:
            done, total = self.plan.progress
            progress = (
                f"The plan {self.status} with {done} of {total} steps done. " if total else ""
            )
            return progress + (" ".join(self.reason.split()) or "The plan was stopped.")
        if self.config.options.draft:
            return ""
        if self.live.untrusted and self.source:
            return how_to_trust(self.source)
        if self.path is None:
            return "Nothing ran, because nobody is there to approve the plan. Add --yes."
        return (
            f"The draft is saved as {self.path.parent.name}/{self.path.name}, and needs approval: "
            f"add --yes, or run `%plan approve {self.plan.id}`."
        )

    def can_edit(self, step: Step) -> bool:
        """Whether the user may edit this step now."""
        return self._loop.machine.accepts(EditStep) and is_editable(step) and not self.closed

    def apply(self, command: Command) -> None:
        """Send a command from `jupyter_planner.plan.commands`, and return without waiting.

        Call `wait` to let the run carry it out. Raises `PlannerError` if the command is not
        possible in the run's current state.
        """
        with self.lock:
            if self.closed:
                raise PlannerError("A later cell has taken this plan over. Use its checklist.")
            self._loop.commands.apply(command)
            self.wake()

    def rerun(self, parameters: Mapping[str, object] | None = None) -> Run:
        """Run the plan's code again with new parameter values, wait for it, and return this run.

        No model is used. Only the steps that depend on a change run, or all of them if nothing has
        changed. Raises `PlannerError` if the plan cannot run again, or a parameter is wrong.
        """
        self.apply(Rerun(dict(parameters or {})))
        return self.wait()

    def look_for_changes(self) -> None:
        """Mark the steps whose inputs have changed since they ran. Call it on the main thread."""
        with self.lock:
            if not self.busy:
                self._mark_stale(self._loop.stale.marks(self.namespace))

    def _mark_stale(self, marks: dict[str, str]) -> None:
        if marks != self._display.live.stale:
            self._display.update(stale=marks)

    def wait(self) -> Run:
        """Block until the run ends or needs the user, and return the run.

        The steps' code runs during this call. Ctrl-C stops the run, and a second Ctrl-C also
        interrupts running code.
        """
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
        """The async form of `wait`. Cancelling the task stops the run."""
        try:
            await self.workspace.main.wait_until(lambda: not self.busy)
        except BaseException:
            with suppress(PlannerError):
                self.apply(Stop())
            raise
        return self

    def close(self) -> None:
        """Stop the run for good and release its plan, so that another run can open the plan."""
        with self.lock:
            if not self.working:
                self._loop.autosave.release()
            elif not self.state.is_idle:
                self._loop.commands.apply(Stop())
            self.closed = True
            with suppress(ValueError):
                self.config.session.runs.remove(self)
                self.workspace.history.listeners.remove(self.look_for_changes)
        self._display.notify()

    def join(self) -> None:
        """Wait for the run's thread to end. On the main thread, serve its requests meanwhile."""
        if threading.current_thread() is threading.main_thread():
            self.workspace.main.block_until(lambda: not self.working)
        if thread := self._thread:
            thread.join()

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Call `listener` after every change, from any thread. Return a function to stop that."""
        return self._display.subscribe(listener)

    def notice(self, text: str) -> None:
        """Show the user a line of text above the steps."""
        self._display.notice(text)

    def show_cancelled_cells(self, cells: CancelledCells | None) -> None:
        """Show which queued cells were cancelled because of this plan. None clears the message."""
        if cells != self._display.live.cancelled_cells:
            self._display.update(cancelled_cells=cells)

    def wake(self) -> None:
        """Start the run's thread, unless it is already running."""
        with self.lock:
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._work, name="jupyter_planner run", daemon=True
                )
                self._thread.start()
        self._display.notify()

    def _work(self) -> None:
        """The thread's body: advance the run until it is idle, and save after every move."""
        is_idle = False
        while not is_idle:
            try:
                if opened := self._loop.move(self._opener):
                    self._take(opened)
                self._weigh_the_marks()
            except Exception as error:
                self._loop.halt(error)
            with self.lock:
                self._loop.autosave.save()
                if is_idle := self.state.is_idle:
                    self._rest()
            self._display.notify()
        self.workspace.main.stir()

    def _weigh_the_marks(self) -> None:
        """Work out again which steps are out of date, since the last move may have changed that."""
        loop = self._loop
        was_not_run_here = self.state.is_idle and self.source and not loop.applied.records()
        if was_not_run_here:
            self._mark_stale(marks_by_files(self.plan, self.folder))
        elif self._display.live.stale:
            self._mark_stale(self.workspace.look(loop.stale.marks, self._stop))

    def _take(self, opened: Opened) -> None:
        """Switch the run to this plan."""
        with self.lock:
            last = self._loop
            last.autosave.release()
            if self.has_plan:
                self._display.clear()
            unheard = [] if self.has_plan or opened.plan is last.plan else last.plan.remarks
            self._loop = self._loop_for(opened)
            self._loop.begin()
            self.config.refresh(opened.plan)
            for command in filter(None, [opened.command, *(Say(said.text) for said in unheard)]):
                self._loop.commands.apply(command)

    def _loop_for(self, opened: Opened) -> Loop:
        return Loop(opened, self.config, self._display, self._limits, self._stop)

    def _rest(self) -> None:
        """End the thread. Release the plan's lock, unless a person is still reviewing the draft."""
        if self.closed or not (self.status == PlanStatus.REVIEW and self.config.attended):
            self._loop.autosave.release()
        self._display.doing("")
        self._thread = None
