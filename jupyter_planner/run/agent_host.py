"""Connect the agent to a run: start it, give it turns, and serve its requests."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from ..agent import intent
from ..agent.host import Edited, Places
from ..agent.news import News
from ..agent.parts import Part
from ..data.credentials import redact
from ..errors import PlannerError, Stopped
from ..kernel import user_cells
from ..models.interface import Model, Reply, Request
from ..plan import lifecycle
from ..plan.events import EventKind
from ..plan.model import Plan, Question, QuestionKind, StepStatus
from ..plan.user_cells import UserCell
from .autosave import Autosave
from .cell_edits import CellEdits
from .consent import Consent
from .display import Worker
from .execute import Executor
from .explore import Explorer
from .file_edits import FileEdits
from .machine import Cause, Machine, Phase
from .model_requests import ModelRequests
from .open_notebook import OpenNotebook
from .part import RunPart
from .questions import Questions
from .reruns import Reruns
from .risk_gate import APPROVE, REJECT
from .second_thoughts import SecondThoughts

if TYPE_CHECKING:
    from ..agent.agent import Agent

T = TypeVar("T")

NOTHING_NEW_RAN = "Nothing ran for your follow-up: its answer has no new code behind it."


class NoModel(PlannerError):
    """The settings name no model that can be used."""


@dataclass(eq=False)
class AgentHost(RunPart):
    """Implements `agent.host.Host`."""

    earlier_plan: Plan | None
    consent: Consent
    machine: Machine
    executor: Executor
    explorer: Explorer
    second_thoughts: SecondThoughts
    reruns: Reruns
    notebook: OpenNotebook
    cell_edits: CellEdits
    file_edits: FileEdits
    requests: ModelRequests
    questions: Questions
    autosave: Autosave
    news: News

    def __post_init__(self) -> None:
        self.options = self.config.options
        """The options as they were when the agent was started."""
        self.has_been_asked = False
        self.changing = self.autosave.changing
        self.record = self.display.record
        self.notice = self.display.notice
        self.check_stop = self.stop.check
        self.decide = self.questions.decide
        self.execute = self.executor.run_new
        self.explore = self.explorer.explore
        self.redo = self.second_thoughts.redo
        self.drop_probes = self.second_thoughts.drop_probes
        self.notebook_cells = self.notebook.cells
        self.code_to_edit = self.file_edits.edit
        self.code_to_write = self.file_edits.write
        self.stopping = self.stop
        self._agent: Agent | None = None
        self._reruns_seen = 0
        self._has_run_a_cell = False
        """Whether one of the user's cells has been run since the last answer."""
        self._unanswered: list[Part | str] = []
        """News that went with a turn which did not end. A new agent has to hear it too."""
        self._notes_on_their_way: list[str] = []
        """The user's notes that go with this turn, until the model has replied."""

    def take_turn(self) -> None:
        """Ask the model once, and do what it says."""
        is_current = self.options == self.config.options and self._reruns_seen == self.reruns.count
        agent = self._agent if is_current else None
        agent = self._agent = agent or self._start_agent()
        with self.autosave.changing() as plan:
            self.has_been_asked = True
            self.display.update(replay=False)
            self.display.withdraw_notice(NOTHING_NEW_RAN)
            if self.machine.phase == Phase.EXECUTING:
                lifecycle.start_next(plan)
            self._notes_on_their_way = self.news.queued_notes
            (news, afresh), remarks = self.news.take(), len(plan.remarks)
        if news or afresh:
            agent.tell(news, afresh)
        self._unanswered += news
        try:
            agent.turn()
        except PlannerError:
            self._agent = None  # The user may put a key or an address right before they resume.
            self._queue_notes_again()
            raise
        except Stopped:
            self._queue_notes_again()
            raise
        self._unanswered = []
        with self.display.lock:
            if self.plan.answer:
                # New code would have needed an approval.
                if self.plan.cells and not (self.plan.approved or self._has_run_a_cell):
                    self.display.notice(NOTHING_NEW_RAN)
                self.executor.recent.clear()
                self._has_run_a_cell = False
            if len(self.plan.remarks) > remarks:  # The user spoke while the answer was written.
                lifecycle.clear_answer(self.plan)

    def _queue_notes_again(self) -> None:
        with self.display.lock:
            self.news.queued_notes[:0] = self._notes_on_their_way

    def _start_agent(self) -> Agent:
        from ..agent.agent import Agent  # Slow, and a replay does without it.

        self.options, self._agent = self.config.options, None
        self._reruns_seen = self.reruns.count
        config = self.config
        self.places = Places(
            config.folder,
            config.read_paths,
            config.notebook,
            config.project_root,
            lambda: config.working_folder,
        )
        try:
            self.model: Model = self.config.new_model(self.options)
        except PlannerError as error:
            raise NoModel(str(error)) from None
        self.requests.connect(self.model)
        with self.display.lock:
            self.plan.provenance.model = self.model.name
            self.plan.options = self.config.lasting_options
            self.news.items[:0], self._unanswered = self._unanswered, []
        direct = any(intent.alike(self.plan.goal, goal) for goal in self.config.session.just_run)
        return Agent(self, direct)

    @property
    def planned(self) -> bool:
        return self.consent.covers_the_plan

    def submit_draft(self) -> None:
        self.consent.begin_draft()
        self.machine.fire(Cause.NEEDS_REVIEW)

    def go_without_a_plan(self) -> None:
        self.consent.begin_one_shot()
        if self.machine.phase != Phase.EXECUTING:
            self.machine.fire(Cause.STEP_IS_DUE)

    def rerun(self, parameters: Mapping[str, object]) -> None:
        with self.autosave.changing():
            self.reruns.request_as_the_model(parameters)

    def edit_cell(self, count: int, code: str) -> Edited:
        edited = self.cell_edits.propose(count, code)
        self._has_run_a_cell |= bool(edited.edit and edited.edit.ran)
        if edited.steps_run_again:
            with self.autosave.changing():
                self.reruns.request_after_a_repair()
        return edited

    def complete(self, request: Request, activity: str, streams: bool = True) -> Reply:
        reply = self.requests.complete(self.model, request, activity, streams)
        self._notes_on_their_way = []
        return reply

    def permit(self, call: str) -> None:
        if self.planned or self.options.yes:
            return
        refusal = "The user has not allowed this call before a plan is approved."
        if not self.config.can_ask:
            raise PlannerError(refusal)
        question = Question("Call your function?", (APPROVE, REJECT), QuestionKind.CODE, call)
        heard = self.questions.confirm(question)
        edit = heard.code.strip() != call and f"The user changed the call to: {heard.code}"
        if not heard.choice:
            self.news.tell(edit or "")
            raise Stopped
        if edit or heard.choice != APPROVE.label:
            said = heard.reason and f"They said: {heard.reason}"
            raise PlannerError(" ".join(filter(None, [edit or refusal, said])))

    def look(self, see: Callable[[dict[str, Any]], T]) -> T:
        return self.config.workspace.look(see, self.stop)

    def call(self, function: Callable[[], Any]) -> Any:
        return self.config.workspace.main.call_user(function, self.stop)

    def user_cells(self) -> list[UserCell]:
        return user_cells.latest_runs(self.config.workspace.history.records)

    def hint_for(self, cell: UserCell) -> str:
        return self.look(lambda live: user_cells.hint_for(cell, live))

    def show_worker(self, name: str, prompt: str, status: StepStatus, note: str = "") -> None:
        step = self.plan.active.id if self.plan.active else ""
        self.display.show_worker(Worker(name, step, prompt, status, redact(note)[:500]))
        self.display.record(EventKind.STEP, f"{name} {status}", prompt=prompt, note=note)

    def save_draft(self, plan: Plan) -> str:
        plan.notebook, plan.provenance.model = self.config.notebook, self.model.name
        file = self.config.plans.new()
        file.save(plan)
        self.config.note_whose(plan)
        assert file.path
        return f"{file.path.parent.name}/{file.path.name}"
