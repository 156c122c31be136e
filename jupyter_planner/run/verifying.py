"""Verifying a plan runs its code, so it needs the same trust and consent as a replay."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ..data.files import project_root
from ..errors import PlannerError
from ..source.risk import assess
from ..source.verdict import Scene
from ..store.folder import PlanFolder
from ..store.trust import consented
from ..store.verify import Verification, verify
from .outcome import how_to_trust


class NeedsConsent(PlannerError):
    """Nothing ran, because nobody has agreed to it."""


def verify_plan(
    plans: PlanFolder,
    path: Path,
    *,
    trust: bool,
    allow_risky: bool,
    ask: Callable[[str], str] | None,
    timeout: float | None = None,
) -> Verification:
    """`ask` puts a question to the person, if one is there."""
    plan, _, signed = plans.open(path)
    if not (trust or consented(path, plan.id) or (signed and plan.approved)):
        raise NeedsConsent(how_to_trust(path))
    if not plan.cells:
        raise PlannerError(f"{path.name} has no code yet, so there is nothing to verify.")
    blocks = {f"setup-{n}": cell.code for n, cell in enumerate(plan.setup, 1)}
    blocks |= {cell.id: "\n".join([cell.code, *cell.checks]) for cell in plan.cells}
    earlier, skip = [plan.parameters], []
    for key, code in ({} if allow_risky else blocks).items():
        scene = Scene(plans.home, project_root(plans.home), {}, plan.own_files, earlier=earlier)
        if reasons := " ".join(risk.reason for risk in assess(code, scene).risks):
            if ask is None:
                raise NeedsConsent(
                    f"The plan has risky code: {reasons} Add --allow-risky to run it."
                )
            said = ask(f"{code}\n\n{reasons}\nRun this again? [y/N] ")
            if said.strip().lower() not in ("y", "yes"):
                skip.append(key)
        earlier = [*earlier, code]
    wanted: Future[None] = Future()
    work = partial(verify, path, plan, home=plans.home, skip=skip, timeout=timeout, wanted=wanted)
    with ThreadPoolExecutor(1) as pool:  # nbclient needs a thread with no event loop running.
        try:
            return pool.submit(work).result()
        finally:
            wanted.cancel()
