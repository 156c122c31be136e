"""A plan and its parts."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ..errors import PlannerError
from .cell_edits import CellEdit

Output = dict[str, Any]
"""One output of a code cell, as nbformat 4 has it. Text is one string, not a list of lines."""


NO_ANSWER = "Nobody is there to ask: use your judgement."


def new_id() -> str:
    return secrets.token_hex(3)


class StepStatus(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def icon(self) -> str:
        return {"in_progress": "→", "completed": "✓", "failed": "✗", "cancelled": "–"}.get(self, "")

    @property
    def is_open(self) -> bool:
        return self in (StepStatus.PENDING, StepStatus.IN_PROGRESS)


class PlanStatus(StrEnum):
    DRAFTING = "drafting"
    WAITING = "waiting"
    REVIEW = "review"
    RUNNING = "running"
    STOPPED = "stopped"
    COMPLETED = "completed"
    FAILED = "failed"

    @property
    def at_rest(self) -> bool:
        return self.resumable or self == PlanStatus.COMPLETED

    @property
    def resumable(self) -> bool:
        return self in (PlanStatus.STOPPED, PlanStatus.FAILED)


@dataclass(frozen=True)
class Change:
    """What an attempt did to one variable. It holds counts and names, never a value."""

    name: str
    kind: str
    """`made`, `changed` or `deleted`."""
    summary: str
    """For example `344 → 342 rows (−2)`."""
    schema: str = ""
    """The part of the summary that holds only names and types."""
    warnings: tuple[str, ...] = ()

    @property
    def named_warnings(self) -> list[str]:
        """The warnings, each with the variable's name in it."""
        return [text if self.name in text else f"{self.name}: {text}" for text in self.warnings]


@dataclass(frozen=True)
class Write:
    """What code did to one file, one table, or something outside. It never holds a value."""

    kind: str
    """`file`, `sqlite`, `duckdb`, `outside` for a server, or `other`."""
    place: str
    """The path from the notebook's folder, or `:memory:`. For `outside`, what was done."""
    table: str = ""
    action: str = ""
    """`made`, `changed` or `removed`. Empty if that is not known."""
    summary: str = ""
    """For example `3 → 6 rows (+3)`."""
    before: str = ""
    """A digest of what it held. Empty if it did not exist, and `?` if that is not known."""
    after: str = ""
    adds_up: bool = False
    """Doing it twice is not the same as doing it once."""
    stays: str = ""
    """Why it cannot be put back, if it cannot."""

    @property
    def is_folder(self) -> bool:
        return "folder" in (self.before, self.after)

    @property
    def name(self) -> str:
        if not self.table:
            return self.place
        return f"{self.table} in {'memory' if self.place == ':memory:' else self.place}"


@dataclass
class Cell:
    """Code that a step keeps: an attempt that succeeded, or code that is waiting to run."""

    code: str
    checks: list[str] = field(default_factory=list)
    """Python expressions that must be true after the code."""
    outputs: list[Output] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    ran: bool = False
    worker: str = ""
    """The sub-agent that wrote it, if one did."""
    id: str = field(default_factory=new_id)
    seconds: float = field(default=0.0, compare=False)
    """Never stored, so that a replay leaves the file as it is."""
    edited: bool = False
    """The user typed this code, and it is still waiting to run."""
    writes: list[Write] = field(default_factory=list)
    """What it wrote when it last ran. It stays while the code waits to run again."""


@dataclass
class Step:
    title: str
    details: str = ""
    files: list[str] = field(default_factory=list)
    action: str = ""
    """What the step does to its files: `create`, `modify`, `delete` or nothing."""
    status: StepStatus = StepStatus.PENDING
    note: str = ""
    checks: list[str] = field(default_factory=list)
    """The user's own checks. They join the checks of the cell that ends the step."""
    cells: list[Cell] = field(default_factory=list)
    written: bool = False
    """The cells are all of the step's code, so running them completes it with no model."""
    edited: bool = False
    """The user wrote or changed it, so the model may not."""
    mark: str = ""
    """How and why a replan touched it, for example `added: the dates need parsing first`."""
    started: str = ""
    """Risky code that began and is not known to have ended."""
    id: str = field(default_factory=new_id)
    moved: bool = False
    """The user chose its place, so the model may not."""
    passed_over: bool = False
    """The model declared it failed and went on. Any other failed step halts the plan."""

    @property
    def halts(self) -> bool:
        """It failed, and no later step may run until the user retries or skips it."""
        return self.status == StepStatus.FAILED and not self.passed_over

    @property
    def waiting(self) -> list[Cell]:
        """Its stored code that has not run."""
        return [cell for cell in self.cells if not cell.ran]

    @property
    def code(self) -> str:
        return "\n\n".join(cell.code for cell in self.cells if cell.code)

    @property
    def has_run(self) -> bool:
        return any(cell.ran for cell in self.cells)

    @property
    def outputs(self) -> list[Output]:
        return [output for cell in self.cells for output in cell.outputs]


@dataclass(frozen=True)
class Option:
    label: str
    description: str = ""
    recommended: bool = False


class QuestionKind(StrEnum):
    MODEL = "model"
    """From `ask_user`: takes an option or free text, and becomes a decision."""
    CHOICE = "choice"
    """From the runtime: takes one of its options."""
    CODE = "code"
    """May this code run? The first option says yes, and the answer may carry edited code."""


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[Option, ...] = ()
    kind: QuestionKind = QuestionKind.MODEL
    code: str = ""
    reasons: tuple[str, ...] = ()
    """Why the code is risky."""
    diff: str = ""
    """A unified diff of what the code would do to existing files."""
    id: str = field(default_factory=new_id)
    error: str = ""
    """How the code failed, when the user is asked about their own edit again."""
    diff_says_all: bool = False
    """The diff is all that there is to weigh, so the code can be folded away."""

    @property
    def default(self) -> Option | None:
        """The recommended option, else the first."""
        return next((o for o in self.options if o.recommended), next(iter(self.options), None))

    def meant_by(self, typed: str) -> str:
        """The label of the option whose number was typed, else what was typed."""
        labels = [option.label for option in self.options]
        if typed.isdecimal() and typed not in labels and 1 <= int(typed) <= len(labels):
            return labels[int(typed) - 1]
        return typed


@dataclass(frozen=True)
class Decision:
    question: str
    choice: str
    reason: str = ""
    automatic: bool = False


@dataclass(frozen=True)
class Remark:
    """Something that the user said after the goal: feedback, steering or a follow-up."""

    text: str
    earlier_answer: str = ""
    """For a follow-up, the answer that it followed."""


@dataclass(frozen=True)
class SetupCell:
    """Code from before the plan that makes variables which the plan uses."""

    code: str
    placeholder: bool = False
    """The origin is doubtful: the code only says what is expected, and fails without it."""


@dataclass
class Provenance:
    """What the results depend on, besides the code."""

    model: str = ""
    packages: dict[str, str] = field(default_factory=dict)
    """Version by distribution name."""
    data_files: dict[str, str] = field(default_factory=dict)
    """A short description (size, digest) by path, as the code spells it."""
    environment: list[str] = field(default_factory=list)
    """Names of environment variables."""


@dataclass
class Plan:
    goal: str
    title: str = ""
    context: str = ""
    notes: str = ""
    status: PlanStatus = PlanStatus.DRAFTING
    reason: str = ""
    """Why it stopped or failed."""
    approved: bool = False
    step_by_step: bool = False
    """It was approved on condition that new code is shown before it runs."""
    rejected: bool = False
    one_shot: bool = False
    """Its steps stand for code that the model ran with no plan, each piece approved alone."""
    steps: list[Step] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """Titles of steps that the user removed."""
    decisions: list[Decision] = field(default_factory=list)
    question: Question | None = None
    """The model's open question."""
    remarks: list[Remark] = field(default_factory=list)

    answer: str = ""
    answered_at: str = ""
    """ISO 8601, in UTC."""
    ungrounded: list[str] = field(default_factory=list)
    """Numbers in the answer that no output holds."""
    stale: bool = False
    """The outputs have changed since the answer was written."""

    parameters: str = ""
    """The source of the `parameters` cell: one `name = literal` a line."""
    setup: list[SetupCell] = field(default_factory=list)
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    """The variables that the steps took from the notebook: column types, for each table."""
    own_files: list[str] = field(default_factory=list)
    """Files that the plan created, relative to the notebook's folder."""
    provenance: Provenance = field(default_factory=Provenance)

    options: dict[str, str] = field(default_factory=dict)
    """The `model` and `privacy` that were chosen for it, which a later run keeps to."""

    notebook: str = ""
    """The file name of the notebook that it came from, where that is known."""
    continues: str = ""
    """The id of the plan that it follows up."""
    replaces: str = ""
    """The id of the plan that the same cell had before the user planned again."""
    id: str = field(default_factory=new_id)

    answered_for: list[str] = field(default_factory=list)
    """The parameters' values when the answer was written, each as `name = literal`."""
    answered_from: str = ""
    """While the answer is stale, a digest of the results that it was written from."""
    overrides: dict[str, str] = field(default_factory=dict)
    """For a parameter that took the name of a variable of the notebook's, that variable's value."""
    other_variables: list[str] = field(default_factory=list)
    """While steps have no code yet: the notebook's variables that the set-up does not make."""
    cell: str = ""
    """The id of the notebook's cell that holds its goal, where the front end gives one."""
    cell_edits: list[CellEdit] = field(default_factory=list)
    """The changes that the model has proposed to the user's own cells."""
    works_in: str = ""
    """The way from the notebook's folder to the working folder of the first step."""
    starts_in: str = ""
    """The same for the set-up. It is another folder only if the set-up changes folder."""

    @property
    def active(self) -> Step | None:
        return next((s for s in self.steps if s.status == StepStatus.IN_PROGRESS), None)

    @property
    def open_steps(self) -> list[Step]:
        return [step for step in self.steps if step.status.is_open]

    @property
    def not_done(self) -> list[Step]:
        """The steps that failed or were cancelled."""
        return [s for s in self.steps if s.status in (StepStatus.FAILED, StepStatus.CANCELLED)]

    @property
    def request(self) -> str:
        """What the user is asking for now: the last follow-up, else the goal."""
        follow_ups = [remark.text for remark in self.remarks if remark.earlier_answer]
        return follow_ups[-1] if follow_ups else self.goal

    @property
    def cells(self) -> list[Cell]:
        return [cell for step in self.steps for cell in step.cells]

    @property
    def answer_has_no_code(self) -> bool:
        return bool(self.answer) and not (self.cells or any(e.ran for e in self.cell_edits))

    @property
    def cells_not_repaired(self) -> list[int]:
        """The counts of the user's cells whose last proposed change is not both made and proven."""
        last = {edit.count: edit for edit in self.cell_edits}
        return [count for count, edit in last.items() if not edit.is_proven]

    @property
    def progress(self) -> tuple[int, int]:
        """How many steps are completed, of how many."""
        return sum(step.status == StepStatus.COMPLETED for step in self.steps), len(self.steps)

    def step(self, step_id: str) -> Step:
        for step in self.steps:
            if step.id == step_id:
                return step
        raise PlannerError("That step is no longer in the plan.")

    def number(self, step: Step) -> int:
        return next(n for n, other in enumerate(self.steps, 1) if other.id == step.id)
