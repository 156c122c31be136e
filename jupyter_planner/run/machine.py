"""The states of a run, and the one table that says how they follow each other."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import get_args

from ..plan import commands as c
from ..plan.model import Plan, PlanStatus


class Phase(Enum):
    """The states of a run. Each has a status to show, and words for refusing a command.

    A phase with no status keeps that of the state which it interrupted.
    """

    OPENING = PlanStatus.DRAFTING, "being opened"
    DRAFTING = PlanStatus.DRAFTING, "being drafted"
    PRESENTING = PlanStatus.REVIEW, "being put up for review"
    REVIEW = PlanStatus.REVIEW, "under review"
    PREPARING = PlanStatus.RUNNING, "getting the kernel ready"
    EXECUTING = PlanStatus.RUNNING, "running"
    ANSWERING = PlanStatus.RUNNING, "getting its final answer"
    ASKING = PlanStatus.WAITING, "waiting for an answer"
    CONFIRMING = PlanStatus.WAITING, "waiting for you to approve its code"
    UNDOING = None, "being undone"
    REPLANNING = None, "being undone before planning again"
    ASKING_AT_REST = None, "waiting for you to choose what to undo"
    STOPPED = PlanStatus.STOPPED, "stopped"
    FAILED = PlanStatus.FAILED, "failed"
    COMPLETED = PlanStatus.COMPLETED, "completed"

    def __init__(self, status: PlanStatus | None, words: str) -> None:
        self.shows, self.words = status, words


class Cause(Enum):
    """An outcome of the run's own work that changes its state, as a command does."""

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
class RunState:
    phase: Phase
    reason: str = ""
    """Why it stopped or failed."""
    resume_to: Phase = Phase.PREPARING
    back_to: RunState | None = None

    @property
    def status(self) -> PlanStatus:
        status = self.phase.shows or (self.back_to and self.back_to.status)
        assert status
        return status

    @property
    def is_asking(self) -> bool:
        return self.phase in (Phase.ASKING, Phase.CONFIRMING, Phase.ASKING_AT_REST)

    @property
    def is_idle(self) -> bool:
        """Whether the run has nothing to do until a command comes."""
        return self.phase in (Phase.REVIEW, Phase.STOPPED, Phase.FAILED, Phase.COMPLETED)


Trigger = type[c.Command] | Cause
Row = dict[Trigger, Phase | Move]

_STOPS: tuple[Trigger, ...] = (c.Stop, c.Interrupt)
_EDITS: Row = dict.fromkeys(get_args(c.Edit), Move.STAY)
# Stop only sets a signal while the run works. The work then halts, once running code has ended.
_SIGNALS: Row = dict.fromkeys(_STOPS, Move.STAY)
_WORKING: Row = _SIGNALS | {
    c.Say: Move.STAY,
    Cause.ASKED: Phase.ASKING,
    Cause.ASKED_ABOUT_CODE: Phase.CONFIRMING,
    Cause.HALTED: Phase.STOPPED,
}
_WAITING: Row = dict.fromkeys([c.Answer, *_STOPS], Move.BACK)
_TAKING_BACK: Row = _SIGNALS | {Cause.ASKED: Phase.ASKING_AT_REST, Cause.HALTED: Move.BACK}
_REVIEWING: Row = _EDITS | {
    c.Approve: Phase.PREPARING,
    c.Reject: Phase.STOPPED,
    c.Revise: Phase.DRAFTING,
    c.Say: Phase.DRAFTING,
    c.PlanAgain: Phase.REPLANNING,
    Cause.HALTED: Phase.STOPPED,
}
_ENDED: Row = _SIGNALS | {
    c.Say: Move.RESUME,
    c.Rerun: Phase.PREPARING,
    c.Undo: Phase.UNDOING,
    c.PlanAgain: Phase.REPLANNING,
    Cause.HALTED: Move.STAY,
}
_RESUMABLE: Row = (
    _ENDED | _EDITS | dict.fromkeys([c.Resume, c.Retry, c.Skip, c.Answer], Move.RESUME)
)

TABLE: dict[Phase, Row] = {
    Phase.OPENING: {
        **_WORKING,
        Cause.NEEDS_DRAFT: Phase.DRAFTING,
        Cause.NEEDS_REVIEW: Phase.PRESENTING,
        Cause.NEEDS_KERNEL: Phase.PREPARING,
        Cause.OPENED_STOPPED: Phase.STOPPED,
        Cause.STEP_FAILED: Phase.FAILED,
        Cause.FINISHED: Phase.COMPLETED,
    },
    Phase.DRAFTING: {
        **_WORKING,
        Cause.NEEDS_REVIEW: Phase.PRESENTING,
        Cause.NEEDS_KERNEL: Phase.PREPARING,
        Cause.STEP_IS_DUE: Phase.EXECUTING,
        Cause.STEPS_ENDED: Phase.ANSWERING,
    },
    Phase.PRESENTING: {
        **_REVIEWING,
        **_SIGNALS,
        Cause.NEEDS_DRAFT: Phase.DRAFTING,
        Cause.LEFT_FOR_REVIEW: Phase.REVIEW,
    },
    Phase.REVIEW: {**_REVIEWING, **dict.fromkeys(_STOPS, Phase.STOPPED)},
    Phase.PREPARING: {**_WORKING, Cause.STEP_IS_DUE: Phase.EXECUTING},
    Phase.EXECUTING: {
        **_WORKING,
        Cause.NEEDS_REVIEW: Phase.PRESENTING,
        Cause.LEFT_FOR_REVIEW: Phase.REVIEW,
        Cause.NEEDS_KERNEL: Phase.PREPARING,
        Cause.STEP_FAILED: Phase.FAILED,
        Cause.STEPS_ENDED: Phase.ANSWERING,
    },
    Phase.ANSWERING: {
        **_WORKING,
        Cause.NEEDS_DRAFT: Phase.DRAFTING,
        Cause.NEEDS_REVIEW: Phase.PRESENTING,
        Cause.NEEDS_KERNEL: Phase.PREPARING,
        Cause.STEP_IS_DUE: Phase.EXECUTING,
        Cause.STEP_FAILED: Phase.FAILED,
        Cause.FINISHED: Phase.COMPLETED,
    },
    Phase.ASKING: {**_WAITING, c.Say: Move.STAY},
    Phase.CONFIRMING: {
        **_WAITING,
        c.Say: Move.STAY,
        c.EditCode: Move.STAY,
        c.Approve: Move.BACK,
        c.Reject: Move.BACK,
    },
    Phase.UNDOING: {**_TAKING_BACK, Cause.UNDONE: Phase.STOPPED},
    Phase.REPLANNING: _TAKING_BACK,  # When it is done, a new plan starts in OPENING.
    Phase.ASKING_AT_REST: _WAITING,
    Phase.STOPPED: {**_RESUMABLE, Cause.FINISHED: Phase.COMPLETED},  # A rejected follow-up.
    Phase.FAILED: _RESUMABLE,
    Phase.COMPLETED: {**_ENDED, c.RewriteAnswer: Move.RESUME},
}
_DETOURS = (Phase.ASKING, Phase.CONFIRMING, Phase.ASKING_AT_REST, Phase.UNDOING, Phase.REPLANNING)


def transition(state: RunState, trigger: Trigger, reason: str = "") -> RunState:
    """The next state. Raises `KeyError` for a pair that the table does not have."""
    match TABLE[state.phase][trigger]:
        case Move.STAY:
            return state
        case Move.BACK:
            assert state.back_to
            return state.back_to
        case Move.RESUME:
            return RunState(state.resume_to)
        case phase if phase in _DETOURS:
            return replace(state, phase=phase, back_to=state)
        case phase if trigger == Cause.HALTED and state.phase in (Phase.OPENING, Phase.DRAFTING):
            return RunState(phase, reason, resume_to=state.phase)
        case phase:
            return RunState(phase, reason, state.resume_to)


class Machine:
    """Holds a run's state. The only writer of the plan's `status`, `reason` and `rejected`."""

    def __init__(self, plan: Plan, lock: AbstractContextManager[object]) -> None:
        self._plan, self._lock = plan, lock
        self._state = RunState(Phase.OPENING)

    @property
    def state(self) -> RunState:
        return self._state

    @property
    def phase(self) -> Phase:
        return self._state.phase

    def accepts(self, trigger: Trigger) -> bool:
        return trigger in TABLE[self.phase]

    def fire(self, trigger: Trigger, reason: str = "") -> None:
        plan = self._plan
        with self._lock:
            self._state = transition(self._state, trigger, reason)
            plan.status, plan.reason = self._state.status, self._state.reason
            was_rejected = plan.rejected or trigger is c.Reject
            plan.rejected = was_rejected and plan.status == PlanStatus.STOPPED
