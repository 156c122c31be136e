"""A run, as its agent sees it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

from ..agent.host import Places, Proposal
from ..data.credentials import redact
from ..models.interface import Model, Reply, Request
from ..plan.attempt import Result
from ..plan.events import EventKind
from ..plan.model import Plan, Question, QuestionKind, Step, StepStatus
from . import attempts, gate, requests
from .live import Worker

if TYPE_CHECKING:
    from .run import Run

T = TypeVar("T")

RECENT_CELLS = 5


class RunHost:
    def __init__(self, run: Run, model: Model) -> None:
        self._run = run
        self.model = model
        self.options = run.wiring.options
        self.places = Places(run.folder, run.wiring.read_paths)

    @property
    def plan(self) -> Plan:
        return self._run.plan

    @property
    def earlier_plan(self) -> Plan | None:
        return self._run.progress.earlier_plan

    def changing(self) -> AbstractContextManager[Plan]:
        return self._run.changing()

    def record(self, kind: EventKind, summary: str, /, **data: Any) -> None:
        self._run.record(kind, summary, **data)

    def check_stop(self) -> None:
        self._run.check_stop()

    def complete(self, request: Request, activity: str, streams: bool = True) -> Reply:
        return requests.complete(self._run, self.model, request, activity, streams)

    def decide(self, question: Question) -> str:
        return self._run.person.decide(question)

    def permit(self, code: str) -> bool:
        if self.options.yes or not self._run.person.reachable:
            return self.options.yes
        options = gate.APPROVE, gate.REJECT
        question = Question("Call your function?", options, QuestionKind.CODE, code)
        return self._run.person.ask(question).choice == gate.APPROVE.label

    def execute(self, step: Step, proposal: Proposal) -> Result:
        return attempts.execute_new(self._run, step, proposal)

    def look(self, see: Callable[[dict[str, Any]], T]) -> T:
        return self._run.workspace.look(see, self._run.stopping)

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return self._run.person.call(function, *args, **kwargs)

    def recent_cells(self) -> list[str]:
        return self._run.workspace.history.recent_cells(RECENT_CELLS)

    def show_worker(self, name: str, prompt: str, status: StepStatus, note: str = "") -> None:
        run = self._run
        with run.lock:
            step = run.plan.active.id if run.plan.active else ""
            worker = next((w for w in run.live.workers if (w.name, w.step) == (name, step)), None)
            if worker is None:
                run.live.workers.append(worker := Worker(name, step, prompt))
            worker.status, worker.note = status, redact(note)[:500]
        run.record(EventKind.STEP, f"{name} {status}", prompt=prompt, note=note)

    def save_draft(self, plan: Plan) -> str:
        plan.notebook, plan.provenance.model = self._run.wiring.notebook, self.model.name
        file = self._run.wiring.plans.new()
        file.save(plan)
        assert file.path
        return f"{file.path.parent.name}/{file.path.name}"
