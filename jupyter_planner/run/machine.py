"""The states of a run, and the one table that says how they follow each other."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

from ..plan.model import Plan, PlanStatus


class Phase(Enum):
    """The value says what the run is doing, for a message that refuses a command."""

    OPENING = "being opened"
    DRAFTING = "being drafted"
    PRESENTING = "being put up for review"
    REVIEW = "under review"
    PREPARING = "getting the kernel ready"
    EXECUTING = "running"
    ANSWERING = "being answered"
    ASKING = "waiting for an answer"
    CONFIRMING = "waiting for a yes to its code"
    UNDOING = "being undone"
    REPLANNING = "being taken back, to plan again"
    ASKING_AT_REST = "waiting to hear what to take back"
    STOPPED = "stopped"
    FAILED = "failed"
    COMPLETED = "completed"


class Trigger(Enum):
    # What a person commands.
    APPROVE = auto()
    REJECT = auto()
    REVISE = auto()
    ANSWER = auto()
    EDIT = auto()
    EDIT_CODE = auto()
    STOP = auto()
    RESUME = auto()
    RETRY = auto()
    SKIP = auto()
    UNDO = auto()
    SAY = auto()
    PLAN_AGAIN = auto()
    # What the run's own work comes to.
    NEEDS_DRAFT = auto()
    NEEDS_REVIEW = auto()
    LEFT_FOR_REVIEW = auto()
    NEEDS_KERNEL = auto()
    OPENED_STOPPED = auto()
    STEP_IS_DUE = auto()
    STEP_FAILED = auto()
    STEPS_ENDED = auto()
    FINISHED = auto()
    ASKED = auto()
    ASKED_ABOUT_CODE = auto()
    UNDONE = auto()
    HALTED = auto()


class Move(Enum):
    """A next state that depends on the present one."""

    STAY = auto()
    BACK = auto()
    """To the state that a question, an undo or planning again interrupted."""
    RESUME = auto()
    """To the phase that a stopped run goes on from."""


@dataclass(frozen=True)
class State:
    phase: Phase
    reason: str = ""
    """Why it stopped or failed."""
    resume_to: Phase = Phase.PREPARING
    back_to: State | None = None

    @property
    def status(self) -> PlanStatus:
        if self.back_to and self.phase not in _STATUS:
            return self.back_to.status
        return _STATUS[self.phase]

    @property
    def is_asking(self) -> bool:
        return self.phase in (Phase.ASKING, Phase.CONFIRMING, Phase.ASKING_AT_REST)

    @property
    def is_idle(self) -> bool:
        """Nothing happens until a command comes."""
        return self.phase in (Phase.REVIEW, Phase.STOPPED, Phase.FAILED, Phase.COMPLETED)


_STATUS = {
    Phase.OPENING: PlanStatus.DRAFTING,
    Phase.DRAFTING: PlanStatus.DRAFTING,
    Phase.PRESENTING: PlanStatus.REVIEW,
    Phase.REVIEW: PlanStatus.REVIEW,
    Phase.PREPARING: PlanStatus.RUNNING,
    Phase.EXECUTING: PlanStatus.RUNNING,
    Phase.ANSWERING: PlanStatus.RUNNING,
    Phase.ASKING: PlanStatus.WAITING,
    Phase.CONFIRMING: PlanStatus.WAITING,
    Phase.STOPPED: PlanStatus.STOPPED,
    Phase.FAILED: PlanStatus.FAILED,
    Phase.COMPLETED: PlanStatus.COMPLETED,
}
"""The other phases keep the status of the state that they interrupted."""

Row = dict[Trigger, Phase | Move]

# Stop only sets a signal while the run works. The work then halts, once running code has ended.
_WORKING: Row = {
    Trigger.STOP: Move.STAY,
    Trigger.SAY: Move.STAY,
    Trigger.ASKED: Phase.ASKING,
    Trigger.ASKED_ABOUT_CODE: Phase.CONFIRMING,
    Trigger.HALTED: Phase.STOPPED,
}
_WAITING: Row = {Trigger.ANSWER: Move.BACK, Trigger.STOP: Move.BACK}
_TAKING_BACK: Row = {
    Trigger.STOP: Move.STAY,
    Trigger.ASKED: Phase.ASKING_AT_REST,
    Trigger.HALTED: Move.BACK,
}
_REVIEWING: Row = {
    Trigger.APPROVE: Phase.PREPARING,
    Trigger.REJECT: Phase.STOPPED,
    Trigger.REVISE: Phase.DRAFTING,
    Trigger.SAY: Phase.DRAFTING,
    Trigger.EDIT: Move.STAY,
    Trigger.EDIT_CODE: Move.STAY,
    Trigger.PLAN_AGAIN: Phase.REPLANNING,
    Trigger.HALTED: Phase.STOPPED,
}
_ENDED: Row = {
    Trigger.STOP: Move.STAY,
    Trigger.SAY: Move.RESUME,
    Trigger.UNDO: Phase.UNDOING,
    Trigger.PLAN_AGAIN: Phase.REPLANNING,
    Trigger.HALTED: Move.STAY,
}
_RESUMABLE: Row = {
    **_ENDED,
    Trigger.RESUME: Move.RESUME,
    Trigger.RETRY: Move.RESUME,
    Trigger.SKIP: Move.RESUME,
    Trigger.ANSWER: Move.RESUME,
    Trigger.EDIT: Move.STAY,
    Trigger.EDIT_CODE: Move.STAY,
}

TABLE: dict[Phase, Row] = {
    Phase.OPENING: {
        **_WORKING,
        Trigger.NEEDS_DRAFT: Phase.DRAFTING,
        Trigger.NEEDS_REVIEW: Phase.PRESENTING,
        Trigger.NEEDS_KERNEL: Phase.PREPARING,
        Trigger.OPENED_STOPPED: Phase.STOPPED,
        Trigger.STEP_FAILED: Phase.FAILED,
        Trigger.FINISHED: Phase.COMPLETED,
    },
    Phase.DRAFTING: {
        **_WORKING,
        Trigger.NEEDS_REVIEW: Phase.PRESENTING,
        Trigger.NEEDS_KERNEL: Phase.PREPARING,
        Trigger.STEP_IS_DUE: Phase.EXECUTING,
        Trigger.STEPS_ENDED: Phase.ANSWERING,
    },
    Phase.PRESENTING: {
        **_REVIEWING,
        Trigger.STOP: Move.STAY,
        Trigger.NEEDS_DRAFT: Phase.DRAFTING,
        Trigger.LEFT_FOR_REVIEW: Phase.REVIEW,
    },
    Phase.REVIEW: {**_REVIEWING, Trigger.STOP: Phase.STOPPED},
    Phase.PREPARING: {**_WORKING, Trigger.STEP_IS_DUE: Phase.EXECUTING},
    Phase.EXECUTING: {
        **_WORKING,
        Trigger.NEEDS_REVIEW: Phase.PRESENTING,
        Trigger.LEFT_FOR_REVIEW: Phase.REVIEW,
        Trigger.STEP_FAILED: Phase.FAILED,
        Trigger.STEPS_ENDED: Phase.ANSWERING,
    },
    Phase.ANSWERING: {
        **_WORKING,
        Trigger.NEEDS_DRAFT: Phase.DRAFTING,
        Trigger.NEEDS_REVIEW: Phase.PRESENTING,
        Trigger.STEP_IS_DUE: Phase.EXECUTING,
        Trigger.STEP_FAILED: Phase.FAILED,
        Trigger.FINISHED: Phase.COMPLETED,
    },
    Phase.ASKING: {**_WAITING, Trigger.SAY: Move.STAY},
    Phase.CONFIRMING: {
        **_WAITING,
        Trigger.SAY: Move.STAY,
        Trigger.EDIT_CODE: Move.STAY,
        Trigger.APPROVE: Move.BACK,
        Trigger.REJECT: Move.BACK,
    },
    Phase.UNDOING: {**_TAKING_BACK, Trigger.UNDONE: Phase.STOPPED},
    Phase.REPLANNING: _TAKING_BACK,  # When it is done, a new plan starts in OPENING.
    Phase.ASKING_AT_REST: _WAITING,
    Phase.STOPPED: {**_RESUMABLE, Trigger.FINISHED: Phase.COMPLETED},  # A rejected follow-up.
    Phase.FAILED: _RESUMABLE,
    Phase.COMPLETED: _ENDED,
}
_DETOURS = (Phase.ASKING, Phase.CONFIRMING, Phase.ASKING_AT_REST, Phase.UNDOING, Phase.REPLANNING)


def transition(state: State, trigger: Trigger, reason: str = "") -> State:
    """The next state. Raises `KeyError` for a pair that the table does not have."""
    match TABLE[state.phase][trigger]:
        case Move.STAY:
            return state
        case Move.BACK:
            assert state.back_to
            return state.back_to
        case Move.RESUME:
            return State(state.resume_to)
        case phase if phase in _DETOURS:
            return replace(state, phase=phase, back_to=state)
        case phase if trigger == Trigger.HALTED and state.phase in (Phase.OPENING, Phase.DRAFTING):
            return State(phase, reason, resume_to=state.phase)
        case phase:
            return State(phase, reason, state.resume_to)


class Machine:
    """Holds a run's state, and alone writes the plan's `status`, `reason` and `rejected`.

    The caller holds the run's lock.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._state = State(Phase.OPENING)

    @property
    def state(self) -> State:
        return self._state

    @property
    def phase(self) -> Phase:
        return self._state.phase

    def accepts(self, trigger: Trigger) -> bool:
        return trigger in TABLE[self.phase]

    def fire(self, trigger: Trigger, reason: str = "") -> None:
        plan = self._plan
        self._state = transition(self._state, trigger, reason)
        plan.status, plan.reason = self._state.status, self._state.reason
        was_rejected = plan.rejected or trigger == Trigger.REJECT
        plan.rejected = was_rejected and plan.status == PlanStatus.STOPPED
