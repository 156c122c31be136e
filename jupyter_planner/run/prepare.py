"""Prepare the kernel for a plan's code: check that its input variables exist and still fit."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from ..agent.news import News
from ..errors import Stopped
from ..plan.model import Option
from ..plan.rollback import listed
from ..source.names import bound_names, free_names
from ..source.values import differing
from ..store.rendering import relative
from .applied import AppliedWork
from .consent import Consent
from .earlier import EarlierResults
from .execute import Executor
from .folders import better_folder, set_up_moves, start_folder, steps_have_moved
from .new_values import NewValues
from .open_plan import Opened, Start
from .parameters import Parameters, own_parameters, sources
from .part import RunPart
from .partial import PartialRun
from .provenance import ProvenanceTracker, names_in_words
from .questions import Questions
from .repeats import Repeats
from .set_up import SetUp
from .written import Written


class KernelIs(Enum):
    """What is known of the kernel, for one plan."""

    IN_STEP = auto()
    """The kernel holds what the finished steps did, apart from the user's own changes."""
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
    set_up: SetUp
    parameters: Parameters
    values: NewValues
    partial: PartialRun
    earlier: EarlierResults
    questions: Questions
    news: News

    def __post_init__(self) -> None:
        self.kernel = KernelIs.UNKNOWN if self.opened.source else KernelIs.IN_STEP
        if self.opened.start in (Start.REVIEW, Start.REPLAY):
            self.kernel = KernelIs.TO_BE_REWOUND
        self._may_set_up = self.opened.may_set_up
        self._left_as_they_are: frozenset[str] = frozenset()

    def prepare(self) -> None:
        """Leave the kernel as the plan's next code expects it, with no step applied twice."""
        if not set_up_moves(self.plan):
            self._go_to_its_folder()
        self.written.catch_up()
        self.partial.forget()
        self.earlier.remember()
        parameters = self.values.wanted()
        has_other_values = parameters != self.plan.parameters
        is_absent = self.kernel == KernelIs.UNKNOWN and not self.applied.is_in_effect()
        if self.values.is_asked_for or has_other_values or is_absent:
            self.kernel = KernelIs.TO_BE_REWOUND
        starts_again = self.kernel == KernelIs.TO_BE_REWOUND
        if starts_again:
            self._start_again(parameters)
            self.kernel = KernelIs.UNKNOWN
        else:
            self._heed_the_users_changes()
            self._take_back_later_steps()
        has_not_begun = self.kernel == KernelIs.UNKNOWN and not any(c.ran for c in self.plan.cells)
        if starts_again or has_not_begun:
            self._bring_inputs()
        self._go_to_its_folder()
        self.kernel = KernelIs.IN_STEP
        self.parameters.note_displaced()
        self.partial.resume()
        if starts_again or has_not_begun:
            self._compare_inputs()

    def _go_to_its_folder(self) -> None:
        """Run the plan's code in the folder it was written for, without moving the kernel."""
        plan, config = self.plan, self.config
        folder = better_folder(plan, config)
        if folder is None or not (plan.cells or plan.setup):
            return
        if steps_have_moved(plan) and self.provenance.first_record():
            return
        way = relative(folder, config.working_folder)
        self.display.notice(
            f"The plan's code runs in {way}/, because its paths are relative to that folder."
        )
        config.workdir, config.reaches = folder, start_folder(plan, config.folder)

    def _start_again(self, parameters: str) -> None:
        """Have the steps that depend on a change run again, or all of them if none is known."""
        if differing(self.plan.parameters, parameters):
            self.earlier.keep()
        self.values.remake_inputs(parameters)
        changes = self.partial.changes(self.parameters.changed(parameters))
        first = self.partial.begin(changes) if changes else None
        if first is None:
            self._start_over()
        else:
            self._rewind(first)
        self.values.take(parameters)
        if not self.repeats.pending:
            self.earlier.conclude()

    def _start_over(self) -> None:
        self.applied.take_back()
        self.display.update(reused=frozenset())
        self._rewind(0)

    def _rewind(self, first: int) -> None:
        with self.display.lock:
            self.consent.allow_again(self.plan.steps[first:])
            self.repeats.rewind(first)

    def _take_back_later_steps(self) -> None:
        """Undo the steps after a reopened one, so that it starts from its original state.

        Those steps then run again. The user is asked about anything that undo could not restore.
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
            text = (
                f"You have recreated {names}, so the finished steps' changes to that data are gone."
            )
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
        live = self.config.workspace.look(set, self.stop) | self.provenance.written_here()
        made_by_setup = {name for cell in plan.setup for name in bound_names(cell.code)}
        read = free_names(sources(plan.cells))
        wanted = [*plan.inputs, *(name for name in read if name in made_by_setup)]
        live |= own_parameters(plan).keys()
        missing = [name for name in dict.fromkeys(wanted) if name not in live]
        if missing and not self._may_set_up:
            self._may_set_up = True
            raise Stopped(
                f"The plan needs {', '.join(missing)}, which this kernel does not have. Run the "
                "cells that make them, or resume to have the plan's set-up cells do it."
            )
        absent = [name for name in plan.other_variables if name not in live]
        if missing:
            saved = self.set_up.saved(plan.parameters)
            if any(not step.written for step in plan.open_steps):
                spare = set(missing) - set(read) - names_in_words(plan)
                absent += [name for name in missing if name in spare and not saved.can_make(name)]
            missing = [name for name in missing if name not in absent]
            self.set_up.run(saved.cells(missing), missing)
        if absent:
            self._name_the_absent(absent)

    def _name_the_absent(self, names: list[str]) -> None:
        """Tell the user and the model which of the notebook's variables this kernel lacks."""
        said = f"This kernel does not have {listed(names)}, which the notebook had before."
        self.display.notice(f"{said} If a remaining step needs that, stop and run your cells.")
        with self.display.lock:
            self.news.tell(f"{said} If a step needs that, end it as failed and say so.")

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
