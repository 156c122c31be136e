"""Verifying a plan runs its code, so it needs the same trust and consent as a replay."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ..data.files import project_root
from ..errors import PlannerError
from ..options import Options
from ..plan.code_box import box_text
from ..plan.model import Cell
from ..source.verdict import Scene
from ..store.folder import PlanFolder
from ..store.trust import consented
from ..store.verify import Verification, verify
from .consent import Consent, Verdict, how_to_trust
from .risk_gate import assess_cell


class NeedsConsent(PlannerError):
    """Nothing ran, because nobody has agreed to it."""


def verify_plan(
    plans: PlanFolder,
    path: Path,
    options: Options,
    ask: Callable[[str], str] | None,
    timeout: float | None = None,
) -> Verification:
    """`ask` puts a question to the person, if one is there."""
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

    setup = [Cell(cell.code, id=f"setup-{n}") for n, cell in enumerate(plan.setup, 1)]
    earlier, skip = [plan.parameters], []
    for cell in [] if options.allow_risky else [*setup, *plan.cells]:
        scene = Scene(plans.home, project_root(plans.home), {}, plan.own_files, earlier=earlier)
        reasons = " ".join(risk.reason for risk in assess_cell(cell, scene).risks)
        if reasons and ask is None:
            raise NeedsConsent(f"The plan has risky code: {reasons} Add --allow-risky to run it.")
        if reasons and ask:
            said = ask(f"{box_text([cell])}\n\n{reasons}\nRun this again? [y/N] ")
            skip += [] if said.strip().lower() in ("y", "yes") else [cell.id]
        earlier = [*earlier, cell.code]
    wanted: Future[None] = Future()
    work = partial(verify, path, plan, home=plans.home, skip=skip, timeout=timeout, wanted=wanted)
    with ThreadPoolExecutor(1) as pool:  # nbclient needs a thread with no event loop running.
        try:
            return pool.submit(work).result()
        finally:
            wanted.cancel()
