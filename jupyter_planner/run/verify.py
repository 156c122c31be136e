"""Verify a plan in a fresh kernel. That runs its code, so it needs a replay's consent."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ..errors import PlannerError
from ..kernel.writes.ledger import Entry, Ledger
from ..kernel.writes.project import Project
from ..kernel.writes.records import name_of, unknown_to
from ..options import Options
from ..plan.code_box import box_text
from ..plan.model import Cell, Plan
from ..plan.rollback import listed
from ..project_root import project_root
from ..source.verdict import SOME_DATABASE, Scene
from ..store.folder import PlanFolder
from ..store.trust import consented
from ..store.verify import Verification, verify
from .consent import Consent, Verdict, how_to_trust
from .folders import start_folder, steps_folder
from .risk_gate import assess_cell
from .scratch_kernel import scratch_kernel


class NeedsConsent(PlannerError):
    """Nothing ran, because nobody has agreed to it."""


def verify_plan(
    plans: PlanFolder,
    path: Path,
    options: Options,
    ask: Callable[[str], str] | None,
    timeout: float | None = None,
) -> Verification:
    """Run a plan's file in a scratch copy, and compare. `ask` asks the user, if there is one."""
    plan, _, signed = plans.open(path)
    consent = Consent(plan)
    consent.allow_again(plan.steps)
    if options.trust or consented(path, plan.id):
        consent.approve()
    elif signed:
        consent.trust()
    if any(consent.may_run(cell, options) == Verdict.REFUSE for cell in plan.cells):
        raise NeedsConsent(how_to_trust(path))
    if not plan.cells:
        raise PlannerError(f"{path.name} has no code yet, so there is nothing to verify.")
    if not os.path.isdir(plans.home):
        raise PlannerError(f"The plan runs in {plans.home}, which is not a folder. Check the path.")

    home = plans.home.resolve()
    start = start_folder(plan, home)
    project = Project(project_root(home, start), home, plans.path.resolve())
    entries = _written(plan, project)
    review = _Review(plan, project, entries, options, ask)
    setup = [Cell(cell.code, id=f"setup-{n}") for n, cell in enumerate(plan.setup, 1)]
    for cell in [*setup, *plan.cells]:
        review.weigh(cell)
    wanted: Future[None] = Future()
    kernel = scratch_kernel(
        project, start, entries, review.named, review.may_repeat, timeout, wanted
    )
    work = partial(verify, path, plan, kernel=kernel, skip=review.left_out)
    with ThreadPoolExecutor(1) as pool:  # nbclient needs a thread with no event loop running.
        try:
            return pool.submit(work).result()
        finally:
            wanted.cancel()


class _Review:
    """Decides which cells run. Code that stays inside the scratch copy needs no approval."""

    def __init__(
        self,
        plan: Plan,
        project: Project,
        entries: list[Entry],
        options: Options,
        ask: Callable[[str], str] | None,
    ) -> None:
        self.left_out: list[str] = []
        """The ids of the cells that are not to run."""
        self.may_repeat: list[str] = []
        """The code that may write to a server, or outside the project, once more."""
        self.named: set[str] = set()
        self._project, self._options, self._ask = project, options, ask
        entries = [entry for entry in entries if entry.target.kind != "other"]
        self._beyond = [e for e in entries if not Path(e.target.place).is_relative_to(project.root)]
        within = [entry.target.place for entry in set(entries) - set(self._beyond)]
        self._own_files = [*(str(project.home / name) for name in plan.own_files), *within]
        self._earlier = [plan.parameters]
        self._folder = steps_folder(plan, project.home)

    def weigh(self, cell: Cell) -> None:
        project, options = self._project, self._options
        scene = Scene(self._folder, project.root, {}, self._own_files, earlier=self._earlier)
        found = assess_cell(cell, scene)
        self._earlier = [*self._earlier, cell.code]
        self.named |= {os.path.realpath(self._folder / name) for name in found.writes}
        self.named |= found.unhooked.keys()
        done = [name_of(e.target, project) for e in self._beyond if e.cell == cell.id]
        done = done or [what for what in found.outside if not what.endswith(SOME_DATABASE)]
        repeats = f"Done already: {listed(done)}." if done and not options.allow_repeats else ""
        risks = "" if options.allow_risky else " ".join(risk.reason for risk in found.risks)
        if repeats and self._ask is None:
            raise NeedsConsent(
                f"{repeats} That happens outside the scratch copy of the project, so verifying "
                "would do it twice. Add --allow-repeats to run it."
            )
        if risks and self._ask is None:
            raise NeedsConsent(f"The plan has risky code: {risks} Add --allow-risky to run it.")
        if self._ask and (reasons := f"{repeats} {risks}".strip()):
            said = self._ask(f"{box_text([cell])}\n\n{reasons}\nRun this again? [y/N] ")
            if said.strip().lower() not in ("y", "yes"):
                self.left_out.append(cell.id)
        if repeats or options.allow_repeats:
            self.may_repeat.append(cell.code)


def _written(plan: Plan, project: Project) -> list[Entry]:
    ledger = Ledger(project.home, plan.id)
    ledger.read()
    return [*ledger.entries, *unknown_to(ledger, plan, project)]
