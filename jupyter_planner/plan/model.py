"""The `Plan` and its parts: steps, cells, questions and decisions. All are plain data."""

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
    """Return a random id of six hex digits."""
    return secrets.token_hex(3)


class StepStatus(StrEnum):
    """Where a step stands. Each member equals its string. A skipped step is `CANCELLED`."""

    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def icon(self) -> str:
        """The character that checklists show for this status. A pending step has none."""
        return {"in_progress": "→", "completed": "✓", "failed": "✗", "cancelled": "–"}.get(self, "")

    @property
    def is_open(self) -> bool:
        """Whether the step has yet to end: it is pending or in progress."""
        return self in (StepStatus.PENDING, StepStatus.IN_PROGRESS)


class PlanStatus(StrEnum):
    """Where a plan stands. Each member equals its string."""

    DRAFTING = "drafting"
    WAITING = "waiting"
    """A question is waiting for the user's answer."""
    REVIEW = "review"
    """A draft is waiting for the user's approval."""
    RUNNING = "running"
    STOPPED = "stopped"
    """The plan is paused, for example by the user or by a limit. `Plan.reason` says why."""
    COMPLETED = "completed"
    FAILED = "failed"

    @property
    def at_rest(self) -> bool:
        """Whether the plan has stopped, failed or completed."""
        return self.resumable or self == PlanStatus.COMPLETED

    @property
    def resumable(self) -> bool:
        """Whether the plan has stopped or failed, and so can be resumed."""
        return self in (PlanStatus.STOPPED, PlanStatus.FAILED)


@dataclass(frozen=True)
class Change:
    """What an attempt did to one variable. It holds counts and names, never a value."""

    name: str
    """The variable, or words such as `join on id` for a table that the code gave no name."""
    kind: str
    """`made`, `changed` or `deleted`."""
    summary: str
    """For example `344 → 342 rows (−2)`."""
    schema: str = ""
    """The part of the summary that holds only names and types."""
    warnings: tuple[str, ...] = ()

    @property
    def is_of_a_variable(self) -> bool:
        return " " not in self.name

    @property
    def named_warnings(self) -> list[str]:
        """The warnings, each with the variable's name in it."""
        return [text if self.name in text else f"{self.name}: {text}" for text in self.warnings]


@dataclass(frozen=True)
class Write:
    """What code did to one file, one table, or a server. It never holds a value from the data."""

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
    """A digest of the earlier content. Empty if there was none, and `?` if it is not known."""
    after: str = ""
    adds_up: bool = False
    """Whether repeating the write changes the result, as an append does."""
    stays: str = ""
    """Why the write cannot be undone. Empty if it can."""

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
    """The name of the sub-agent that wrote the code, if one did."""
    id: str = field(default_factory=new_id)
    seconds: float = field(default=0.0, compare=False)
    """How long the code ran. It is never saved, so that a replay leaves the file unchanged."""
    edited: bool = False
    """The user typed this code, and it is still waiting to run."""
    writes: list[Write] = field(default_factory=list)
    """The files and tables that the code wrote when it last ran. Kept while it waits to run again.
    """


@dataclass
class Step:
    """One item of a plan's checklist, with the code that carries it out and that code's outputs."""

    title: str
    details: str = ""
    """What the step is to do, in more words than the title."""
    files: list[str] = field(default_factory=list)
    """The paths of the files that the step is expected to touch."""
    action: str = ""
    """What the step does to its files: `create`, `modify`, `delete` or nothing."""
    status: StepStatus = StepStatus.PENDING
    note: str = ""
    """A remark on how the step ended, such as why it failed."""
    checks: list[str] = field(default_factory=list)
    """The user's own checks. They join the checks of the cell that ends the step."""
    cells: list[Cell] = field(default_factory=list)
    """The step's code, in order. Failed attempts are not kept."""
    written: bool = False
    """Whether `cells` holds all of the step's code, so that it can complete with no model."""
    edited: bool = False
    """Whether the user wrote or changed the step. If so, the model may not change it."""
    mark: str = ""
    """How and why the model changed the step after approval, as in `added: the dates need parsing`.
    """
    started: str = ""
    """Risky code that began and is not known to have ended."""
    id: str = field(default_factory=new_id)
    moved: bool = False
    """Whether the user chose the step's position. If so, the model may not move it."""
    passed_over: bool = False
    """Whether the model marked the step as failed and went on. Other failed steps halt the plan."""

    @property
    def halts(self) -> bool:
        """Whether the step has failed and blocks later steps until the user retries or skips it."""
        return self.status == StepStatus.FAILED and not self.passed_over

    @property
    def waiting(self) -> list[Cell]:
        """The step's cells that have not run yet."""
        return [cell for cell in self.cells if not cell.ran]

    @property
    def code(self) -> str:
        """The code of all the step's cells, as one string."""
        return "\n\n".join(cell.code for cell in self.cells if cell.code)

    @property
    def has_run(self) -> bool:
        """Whether any of the step's cells has run."""
        return any(cell.ran for cell in self.cells)

    @property
    def outputs(self) -> list[Output]:
        """The outputs of all the step's cells, in order, as nbformat dicts."""
        return [output for cell in self.cells for output in cell.outputs]

    @property
    def warnings(self) -> list[str]:
        """The warnings about what the step did to the data, such as a join that multiplied rows."""
        changes = (change for cell in self.cells if cell.ran for change in cell.changes)
        return [warning for change in changes for warning in change.named_warnings]

    @property
    def completed_with_warnings(self) -> bool:
        """Whether the step finished but deserves a look, and so is shown without a tick."""
        return self.status == StepStatus.COMPLETED and bool(self.warnings)

    @property
    def icon(self) -> str:
        """The sign for the step in text, such as ✓. A pending step has none."""
        return "⚠" if self.completed_with_warnings else self.status.icon


@dataclass(frozen=True)
class Option:
    """One of the answers that a question offers."""

    label: str
    description: str = ""
    recommended: bool = False


class QuestionKind(StrEnum):
    """Who asks a question, and which answers it takes."""

    MODEL = "model"
    """From `ask_user`: takes an option or free text, and becomes a decision."""
    CHOICE = "choice"
    """From the runtime: takes one of its options."""
    CODE = "code"
    """May this code run? The first option says yes, and the answer may carry edited code."""


@dataclass(frozen=True)
class Question:
    """A question for the user, from the model or from jupyter_planner itself."""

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
    """Whether the diff shows the code's whole effect, so that a view may collapse the code."""

    @property
    def default(self) -> Option | None:
        """The recommended option, else the first."""
        return next((o for o in self.options if o.recommended), next(iter(self.options), None))

    def meant_by(self, typed: str) -> str:
        """Turn a typed option number into that option's label. Other text is returned unchanged."""
        labels = [option.label for option in self.options]
        if typed.isdecimal() and typed not in labels and 1 <= int(typed) <= len(labels):
            return labels[int(typed) - 1]
        return typed


@dataclass(frozen=True)
class Decision:
    """A question that the model asked, and the answer that it got."""

    question: str
    choice: str
    reason: str = ""
    automatic: bool = False
    """Whether the answer was taken by default, without asking a person."""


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
    """The variable's origin is unknown, so the code only raises an error if it is not defined."""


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
    """A goal, the steps that carry it out, and the final answer.

    Get one from `Run.plan` or `load_plan`. Most callers need only `goal`, `title`, `status`,
    `steps`, `decisions` and `answer`. The other fields let a saved plan be resumed and replayed.
    """

    goal: str
    """What the user asked for, in their own words."""
    title: str = ""
    context: str = ""
    """The background that the model gave with its draft."""
    notes: str = ""
    status: PlanStatus = PlanStatus.DRAFTING
    reason: str = ""
    """Why the plan stopped or failed."""
    approved: bool = False
    step_by_step: bool = False
    """Whether the user asked to see each piece of new code before it runs."""
    rejected: bool = False
    one_shot: bool = False
    """Whether the model worked without a plan. Each step is then code that was approved by itself.
    """
    steps: list[Step] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """Titles of steps that the user removed."""
    decisions: list[Decision] = field(default_factory=list)
    """The model's questions that have been answered."""
    question: Question | None = None
    """The model's open question."""
    remarks: list[Remark] = field(default_factory=list)

    answer: str = ""
    """The model's final answer, as Markdown."""
    answered_at: str = ""
    """ISO 8601, in UTC."""
    ungrounded: list[str] = field(default_factory=list)
    """The numbers in the answer that appear in no output."""
    stale: bool = False
    """Whether the outputs have changed since the answer was written."""

    parameters: str = ""
    """The source of the `parameters` cell: one `name = literal` a line."""
    setup: list[SetupCell] = field(default_factory=list)
    """The code from the user's own cells that creates the variables which the steps use."""
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    """The variables that the steps took from the notebook: column types, for each table."""
    own_files: list[str] = field(default_factory=list)
    """Files that the plan created, relative to the notebook's folder."""
    provenance: Provenance = field(default_factory=Provenance)

    options: dict[str, str] = field(default_factory=dict)
    """The `model` and `privacy` that were chosen for the plan. Later runs use them too."""

    notebook: str = ""
    """The file name of the notebook that the plan was made in, if known."""
    continues: str = ""
    """The id of the earlier plan that this one follows up."""
    replaces: str = ""
    """The id of the plan that the same cell had before the user planned again."""
    id: str = field(default_factory=new_id)

    answered_for: list[str] = field(default_factory=list)
    """The parameters' values when the answer was written, each as `name = literal`."""
    answered_from: str = ""
    """While the answer is stale, a digest of the results that it was written from."""
    overrides: dict[str, str] = field(default_factory=dict)
    """For each parameter that is named like a notebook variable, that variable's original value."""
    other_variables: list[str] = field(default_factory=list)
    """While steps have no code yet: the notebook's variables that the set-up does not make."""
    cell: str = ""
    """The id of the notebook cell that holds the goal, if the front end sends cell ids."""
    cell_edits: list[CellEdit] = field(default_factory=list)
    """The changes that the model has proposed to the user's own cells."""
    works_in: str = ""
    """The first step's working folder, relative to the notebook's folder."""
    starts_in: str = ""
    """The set-up's working folder. It differs from `works_in` only if the set-up changes folder."""

    @property
    def active(self) -> Step | None:
        """The step that is in progress, or None."""
        return next((s for s in self.steps if s.status == StepStatus.IN_PROGRESS), None)

    @property
    def open_steps(self) -> list[Step]:
        """The steps that are pending or in progress."""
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
        """The cells of all the steps, in order."""
        return [cell for step in self.steps for cell in step.cells]

    @property
    def answer_has_no_code(self) -> bool:
        """Whether the model answered without any code to back the answer."""
        return bool(self.answer) and not (self.cells or any(e.ran for e in self.cell_edits))

    @property
    def cells_not_repaired(self) -> list[int]:
        """Execution counts of the user's cells whose last proposed edit was not made and run."""
        last = {edit.count: edit for edit in self.cell_edits}
        return [count for count, edit in last.items() if not edit.is_proven]

    @property
    def progress(self) -> tuple[int, int]:
        """The number of completed steps, and the total number of steps."""
        return sum(step.status == StepStatus.COMPLETED for step in self.steps), len(self.steps)

    def step(self, step_id: str) -> Step:
        """Return the step with this id. Raises `PlannerError` if there is none."""
        for step in self.steps:
            if step.id == step_id:
                return step
        raise PlannerError("That step is no longer in the plan.")

    def number(self, step: Step) -> int:
        """Return a step's position in the plan, counting from 1."""
        return next(n for n, other in enumerate(self.steps, 1) if other.id == step.id)
