"""Execute an attempt: run code as a transaction in the kernel, and record how it ended."""

from __future__ import annotations

import glob
import os
from dataclasses import dataclass, field, replace

from ..agent import parts
from ..agent.host import Proposal
from ..agent.news import News
from ..errors import Declined, Stopped
from ..kernel.workspace import Work
from ..plan import lifecycle
from ..plan.attempt import Failure, Pause, Result
from ..plan.code_box import box_text
from ..plan.events import EventKind
from ..plan.model import Cell, Output, Remark, Step, StepStatus
from ..plan.rollback import Rollback, listed
from .admission import Admission
from .applied import AppliedWork
from .autosave import Autosave
from .consent import Consent
from .display import Attempt
from .earlier import EarlierResults
from .file_edits import FileEdits
from .parameters import Parameters
from .part import RunPart
from .partial import PartialRun
from .provenance import ProvenanceTracker
from .repeats import Repeats
from .risk_gate import ADVICE, Permit, Rejection, RiskGate, real_paths
from .written import Earlier, Written

LEFT_OUT: Output = {
    "output_type": "stream",
    "name": "stderr",
    "text": "Not run this time: the user chose to go on without this code.\n",
}


@dataclass(eq=False)
class Executor(RunPart):
    consent: Consent
    gate: RiskGate
    repeats: Repeats
    applied: AppliedWork
    written: Written
    provenance: ProvenanceTracker
    parameters: Parameters
    partial: PartialRun
    earlier: EarlierResults
    admission: Admission
    file_edits: FileEdits
    autosave: Autosave
    news: News
    recent: list[str] = field(default_factory=list)
    """The ids of the cells that the model may still take back: its own, since its last answer."""

    def run_new(self, step: Step, proposal: Proposal) -> Result:
        """Run code that the model has just written."""
        checks = list(dict.fromkeys(check.strip() for check in proposal.checks))
        cell = Cell(proposal.code, checks, worker=proposal.worker)
        if proposal.ends_step:
            lifecycle.add_users_checks(step, cell)
        if proposal.objection:
            failure = Failure("Not run", hint=proposal.objection)
            return self._failed(step, cell, Result(failure=failure))
        try:
            result = self._execute(step, cell, proposal)
        except Stopped as stop:
            if cell.edited and not isinstance(stop, Declined):  # Keep what the user typed.
                self.admission.leave_waiting(step, cell, proposal.ends_step)
                self.provenance.update()
            raise
        if cell.ran and not result.edited:
            self.recent.append(cell.id)
        return result

    def run_stored(self, step: Step, cell: Cell | None) -> None:
        """Run a step's next stored code or, if it has none left, end the step."""
        with self.autosave.changing():
            if step.status.is_open:
                lifecycle.start_next(self.plan)
            if cell is None and set(step.checks) <= {c for k in step.cells for c in k.checks}:
                return self._complete(step)
            if cell is None:
                lifecycle.add_waiting_code(step, cell := Cell(""), ends_step=True)
            ends_step = step.written and step.status.is_open and cell is step.cells[-1]
            if ends_step:
                lifecycle.add_users_checks(step, cell)
            self.news.tell(afresh=True)
        if result := self.partial.reuse(cell):
            self._keep(step, cell, cell.code, result, ends_step, "its result still holds")
            return None
        result = self._execute(step, cell, Proposal(cell.code, ends_step=ends_step))
        with self.autosave.changing():
            if result.edited:
                self._tell(f"The user edited step {self.plan.number(step)}'s code to:", result.code)
            if result.failure is None:
                return None
            failure = parts.failure(result.failure, self.config.options.privacy)
            self.news.tell("The step's stored code did not run to its end.", *failure)
            is_the_models = self.plan.one_shot and cell not in self.repeats and not cell.edited
            if is_the_models or result.feedback:
                return self.hand_back(step)
            return lifecycle.halt(step)

    def hand_back(self, step: Step) -> None:
        """Have the model rewrite a step's code that has not run. It is shown the old code."""
        changes, number = "\n".join(self.provenance.changed_inputs), self.plan.number(step)
        with self.display.lock:
            if old := box_text(step.waiting):
                self.news.tell(parts.described(changes, self.config.options.privacy))
                self._tell(f"Step {number} had this code, to be written anew:", old)
            lifecycle.drop_waiting_code(step)
            lifecycle.clear_answer(self.plan)
            self.provenance.accept_changed_inputs()

    def watch(self, attempt: Attempt, work: Work, activity: str = "running code") -> Result:
        """Run admitted code in the kernel, with its output in view as it comes."""

        def show(outputs: list[Output]) -> None:
            self.display.update(running=replace(attempt, outputs=outputs))

        self.stop.check()
        self.display.update(running=attempt)
        self.display.doing(activity)
        try:
            result = self.config.workspace.attempt(work, self.stop, show, self.config.workdir)
        finally:
            self.display.update(running=None)
        if result.interrupted:
            self.stop.set()
        if result.failure is None and not work.rules.all_goes_back:
            for note in result.notes:
                self.display.notice(note)
        return result

    def _execute(self, step: Step, cell: Cell, proposal: Proposal) -> Result:
        """Get consent for the cell and run it. If the user's own edit fails, ask them again."""
        written, error = box_text([cell]), ""
        pauses: list[Pause] = []
        while True:
            self.admission.check_consent(step, cell, proposal.ends_step)
            earlier = self.written.earlier(step, cell, has_run=cell in self.repeats)
            permit = self.admission.admit(step, cell, proposal.ends_step, error, earlier, pauses)
            edited = box_text([cell]) != written
            if isinstance(permit, Rejection):
                result = self._rejected(step, cell, permit)
            elif isinstance(permit, Failure):
                result = self._failed(step, cell, Result(failure=permit))
            elif permit.left_out:
                return self._leave_out(step, cell, proposal.ends_step)
            else:
                result = self._attempt(step, cell, permit, earlier, proposal)
                if result.pause and result.pause not in pauses:
                    pauses.append(result.pause)
                    continue
                if result.failure and cell.edited and permit.was_shown and self.config.has_a_box:
                    error = str(result.failure)
                    continue
            return replace(result, edited=edited)

    def _attempt(
        self, step: Step, cell: Cell, permit: Permit, earlier: Earlier, proposal: Proposal
    ) -> Result:
        lifted = None if cell in step.cells else self.parameters.lift(cell.code)
        code = lifted.code if lifted else cell.code
        self.provenance.note_inputs([code, *cell.checks])
        self.written.vouch_for(step, earlier)
        with self.autosave.changing():
            self.consent.use(cell)
            if permit.found.risks:
                lifecycle.note_risky_start(step, cell.code)
        self.autosave.require_saved()

        parameters = self.parameters.due(lifted)
        key = self.applied.key_of(cell)
        rules = self.gate.rules(permit, earlier, step.id, cell.id)
        work = Work(code, rules, cell.checks, parameters, self.applied.tag, key, proposal.protected)
        new_files = [
            p for p in real_paths(permit.found.writes, self.config) if not os.path.exists(p)
        ]
        result = self.watch(Attempt(step.id, cell.code, worker=cell.worker), work)
        self._own(permit, new_files, result)
        changes = [change for change in result.changes if change.name not in parameters]
        ran = "\n".join(filter(None, [*parameters.values(), box_text([replace(cell, code=code)])]))
        result = replace(result, changes=changes, code=ran)
        if result.failure is None:
            if lifted:
                self.parameters.keep(lifted)
            self.parameters.were_set(parameters)
            self.partial.ran(cell)
            return self._keep(step, cell, code, result, proposal.ends_step)
        return self._failed(step, cell, result)

    def _leave_out(self, step: Step, cell: Cell, ends_step: bool) -> Result:
        """Keep code without running it. Its output says so, to the user and to the model."""
        rules, key = self.gate.rules(Permit(), Earlier()), self.applied.key_of(cell)
        # Undo needs a record of each cell on its way back.
        self.watch(Attempt(step.id, ""), Work("", rules, plan=self.applied.tag, key=key))
        self.partial.forget()  # What it would have made is missing.
        old = [output for output in self.repeats.old_outputs(cell) if output != LEFT_OUT]
        result = Result([*old, LEFT_OUT], writes=cell.writes)
        return self._keep(step, cell, cell.code, result, ends_step)

    def _keep(
        self,
        step: Step,
        cell: Cell,
        code: str,
        result: Result,
        ends_step: bool,
        how: str = "the code ran",
    ) -> Result:
        is_repeat = cell in self.repeats
        with self.display.lock:
            lifecycle.keep(step, cell, code, result)
            self.consent.spend(cell)
            self.repeats.ran(step, cell)
            if not is_repeat:
                self.file_edits.keep_repeatable(cell)
        if not is_repeat:
            self.provenance.update()
        elif not self.repeats.pending:
            self.earlier.conclude()
        with self.autosave.changing() as plan:
            summary = f"Step {plan.number(step)}: {how}"
            self.display.record(EventKind.ATTEMPT, summary, code=cell.code)
            if ends_step:
                self._complete(step)
        return result

    def _complete(self, step: Step) -> None:
        lifecycle.end(step, StepStatus.COMPLETED)
        self.display.record(EventKind.STEP, f"Step {self.plan.number(step)} completed")
        if not self.stop.is_set():
            lifecycle.start_next(self.plan)

    def _rejected(self, step: Step, cell: Cell, rejection: Rejection) -> Result:
        reason = rejection.reason
        if rejection.stops:
            self._tell("The user rejected this code, so it did not run:", box_text([cell]))
            self.news.tell("Do not send it again. Do it another way, or ask what they want.")
            raise Declined("You rejected the code. Resume, or say what to do instead.")
        if reason:
            with self.autosave.changing() as plan:
                plan.remarks.append(Remark(reason))
        advice = f"They said: {reason}" if reason else ADVICE
        failure = Failure("The user declined this code", hint=advice)
        result = Result(failure=failure, code=box_text([cell]), feedback=reason)
        return self._failed(step, cell, result)

    def _failed(self, step: Step, cell: Cell, result: Result) -> Result:
        """Show and record a failed attempt. Raises `Stopped` if the run cannot go on from it."""
        number, failure = self.plan.number(step), result.failure
        assert failure
        error = str(failure) if failure.message else f"{failure}. {failure.hint}".strip()
        rollback = Rollback(result)
        attempt = Attempt(step.id, cell.code, result.outputs, error, cell.worker)
        if not result.pause:
            self.display.show_failure(replace(attempt, rollback=rollback.for_the_user()))
        summary, not_restored = f"Step {number} failed: {error}", rollback.not_restored
        self.display.record(EventKind.ATTEMPT, summary, code=cell.code, not_restored=not_restored)
        if rollback.writes_that_stay:
            stay = listed(rollback.writes_that_stay)
            self.display.notice(f"An attempt at step {number} failed. Not put back: {stay}.")
        if not (rollback.lost or result.interrupted):
            return result
        lead = "The user interrupted this code:" if result.interrupted else "This code failed:"
        self._tell(lead, result.code)
        with self.autosave.changing():
            self.news.tell(parts.outputs(result.unabridged))
            self.news.tell(*parts.failure(failure, self.config.options.privacy))
            self.news.tell(*parts.rollback(result))
            if rollback.lost:
                lost = (
                    "The code may have changed data that could not be restored: "
                    f"{listed(rollback.lost)}."
                )
                lifecycle.halt(step, f"{lost} Check or recreate that data, then retry.")
                raise Stopped
            self.news.tell("Its variables were put back.")
        also = f" So were: {listed(rollback.put_back)}." if rollback.put_back else ""
        raise Stopped(f"Step {number} was interrupted, and its variables were put back.{also}")

    def _tell(self, lead: str, code: str) -> None:
        with self.display.lock:
            self.news.tell(lead, parts.source(code, self.config.options.privacy))

    def _own(self, permit: Permit, new_files: list[str], result: Result) -> None:
        """Note the files that the attempt made, which later steps may overwrite unasked."""
        paths = [path for path in new_files if os.path.exists(path)]
        for pattern in [] if permit.found.risks else permit.found.patterns:
            paths += sorted(glob.glob(pattern))
        made = [os.path.relpath(path, self.written.project.home) for path in paths]
        for write in [] if result.failure else result.writes:
            if write.action == "made" and not (write.table or write.stays or write.is_folder):
                made.append(write.place)
        made = [path.replace(os.sep, "/") for path in made]
        self.plan.own_files = list(dict.fromkeys([*self.plan.own_files, *made]))
