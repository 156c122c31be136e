"""Before a plan's code runs: are the variables that it needs there, and as it knew them?"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from ..data.credentials import find_secrets
from ..errors import Stopped, StopSignal
from ..kernel.workspace import Work
from ..plan import code_box
from ..plan.attempt import Failure, Pause
from ..plan.model import Cell, Option
from ..source.names import bound_names, free_names
from ..source.parameters import parameter_lines
from .applied import AppliedWork
from .consent import Consent
from .display import Attempt
from .execute import Executor
from .open_plan import Opened, Start
from .part import RunPart
from .provenance import ProvenanceTracker, sources
from .questions import Questions
from .repeats import Repeats
from .risk_gate import Rejection, RiskGate
from .written import Earlier, Written


class KernelIs(Enum):
    """What is known of the kernel, for one plan."""

    IN_STEP = auto()
    """It holds what the plan's finished steps did, but for the user's own changes."""
    UNKNOWN = auto()
    """The plan came from a file, and may or may not have run here."""
    TO_BE_REWOUND = auto()
    """The plan is to run from the top, even if it has run here."""


@dataclass(eq=False)
class Preparation(RunPart):
    opened: Opened
    consent: Consent
    applied: AppliedWork
    written: Written
    repeats: Repeats
    provenance: ProvenanceTracker
    executor: Executor
    gate: RiskGate
    questions: Questions

    def __post_init__(self) -> None:
        self.kernel = KernelIs.UNKNOWN if self.opened.source else KernelIs.IN_STEP
        if self.opened.start in (Start.REVIEW, Start.REPLAY):
            self.kernel = KernelIs.TO_BE_REWOUND
        self._may_set_up = self.opened.may_set_up
        self._setup_cells: dict[str, Cell] = {}
        """By their saved code. They hold the user's edits from one try to the next."""
        self._left_as_they_are: frozenset[str] = frozenset()

    def prepare(self) -> None:
        """Leave the kernel as the plan's next code expects it, with no step applied twice."""
        self.written.catch_up()
        if self.kernel == KernelIs.UNKNOWN and not self.applied.is_in_effect():
            self.kernel = KernelIs.TO_BE_REWOUND
        if self.kernel == KernelIs.TO_BE_REWOUND:
            self._start_over()
            self.kernel = KernelIs.UNKNOWN
        else:
            self._heed_the_users_changes()
            self._take_back_later_steps()
        is_new_here = self.kernel == KernelIs.UNKNOWN and not any(c.ran for c in self.plan.cells)
        if is_new_here:
            self._bring_inputs()
        self.kernel = KernelIs.IN_STEP
        if is_new_here:
            self._compare_inputs()

    def _start_over(self) -> None:
        self.applied.take_back()
        self._rewind(0)

    def _rewind(self, first: int) -> None:
        with self.display.lock:
            self.consent.allow_again(self.plan.steps[first:])
            self.repeats.rewind(first)

    def _take_back_later_steps(self) -> None:
        """A step that is open again must start from the state that it first had.

        So the steps after it are undone, and run again. What an undo had to leave is asked about.
        """
        plan = self.plan
        if not plan.open_steps:
            return
        first = plan.number(plan.open_steps[0])
        later = [cell for step in plan.steps[first:] for cell in step.cells if cell.ran]
        self.applied.take_back(later)
        if later:
            self._rewind(first)

    def _heed_the_users_changes(self) -> None:
        if remade := self.applied.remade_inputs() - self._left_as_they_are:
            again = Option("Run the finished steps again", recommended=True)
            names = ", ".join(sorted(remade))
            text = f"You have remade {names}, so what the finished steps did to it is gone."
            if self.questions.choose(text, again, Option("Go on as it is")) is again:
                self._start_over()
            else:
                self._left_as_they_are |= remade
        elif names := ", ".join(self.applied.changed_since()):
            self.display.notice(
                f"You have changed {names} since the last step. The plan goes on from there."
            )

    def _bring_inputs(self) -> None:
        plan = self.plan
        live = self.config.workspace.look(set, self.stop)
        made_by_setup = {name for cell in plan.setup for name in bound_names(cell.code)}
        read = [name for name in free_names(sources(plan.cells)) if name in made_by_setup]
        missing = [name for name in dict.fromkeys([*plan.inputs, *read]) if name not in live]
        if missing and not self._may_set_up:
            self._may_set_up = True
            raise Stopped(
                f"The plan needs {', '.join(missing)}, which this kernel does not have. Run the "
                "cells that make them, or resume to have the plan's set-up cells do it."
            )
        if missing:
            self._set_up(missing, live)

    def _set_up(self, missing: list[str], live: set[str]) -> None:
        """Run just the set-up that makes these names, and leave the user's own variables bound."""
        from ..source.setup import Ran, setup_cells

        lines = parameter_lines(self.plan.parameters).values()
        saved = [cell.code for cell in self.plan.setup if not cell.placeholder]
        known = [Ran(code) for code in (*lines, *saved)]
        cells = setup_cells(["\n".join(missing)], known, lambda _: "a variable", find_secrets).cells
        made = {name for cell in cells if not cell.placeholder for name in bound_names(cell.code)}
        if any(cell.placeholder for cell in cells):
            unknown = ", ".join([name for name in missing if name not in made] or missing)
            raise Stopped(f"The plan cannot make {unknown}. Define that in a cell, then resume.")
        before = self.config.workspace.look(lambda now: {n: now[n] for n in live & made}, self.stop)
        try:
            for cell in cells:
                if failure := self._run(self._setup_cells.setdefault(cell.code, Cell(cell.code))):
                    why = f"{failure} {failure.hint}".strip()
                    raise Stopped(f"The plan's set-up failed: {why} Put that right, then resume.")
        finally:
            self.config.workspace.look(lambda namespace: namespace.update(before), StopSignal())

    def _run(self, cell: Cell, pauses: tuple[Pause, ...] = ()) -> Failure | None:
        again = "This risky set-up code has run before."
        on_edit = partial(code_box.take_text, cell)
        earlier = Earlier(is_unrecorded=True)  # It first ran as a cell of the user's.
        permit = self.gate.admit(
            cell, on_edit, earlier, pauses=pauses, show=cell.edited, again=again
        )
        if isinstance(permit, Rejection):
            return Failure("You declined its code.", hint=permit.reason)
        if isinstance(permit, Failure):
            return permit
        if permit.left_out:
            return None
        work = Work(
            cell.code, self.gate.rules(permit, earlier), cell.checks, commands_may_fail=True
        )
        result = self.executor.watch(Attempt("", cell.code), work)
        if result.pause and result.pause not in pauses:
            return self._run(cell, (*pauses, result.pause))
        return result.failure

    def _compare_inputs(self) -> None:
        columns = self.provenance.compare_inputs()
        if not self.provenance.changed_inputs:
            return
        changes = "; ".join(self.provenance.changed_inputs)
        said = f"The inputs have changed since the plan was written: {changes}."
        self.display.notice(said)
        step = next((s for s in self.plan.open_steps if any(c in s.code for c in columns)), None)
        if step is None:
            return
        as_it_is = Option("Run it as it is", recommended=True)
        repair = Option(f"Repair from step {self.plan.number(step)}", "The model rewrites its code")
        if self.questions.choose(said, as_it_is, repair) is repair:
            self.executor.hand_back(step)
