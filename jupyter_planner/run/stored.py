"""A plan's stored code: have it run again, or hand it back to the model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..agent import parts
from ..plan import lifecycle
from ..plan.model import Step

if TYPE_CHECKING:
    from .run import Run


def rewind(run: Run) -> None:
    """Make all the kept code wait to run again, and remember its results to compare with."""
    with run.lock:
        run.progress.repeats |= {cell.id: cell.outputs for cell in run.plan.cells if cell.ran}
        lifecycle.rewind(run.plan)


def is_repeat(run: Run, step: Step) -> bool:
    return any(cell.id in run.progress.repeats for cell in step.cells)


def rewrite(run: Run, step: Step) -> None:
    """Have the model write a step's waiting code anew. It is shown the old code."""
    progress, privacy = run.progress, run.wiring.options.privacy
    waiting = [cell for cell in step.cells if not cell.ran]
    if old := "\n".join(cell.code for cell in waiting):
        changes = [parts.described(text, privacy) for text in progress.changed_inputs]
        told = f"Step {run.plan.number(step)} had this code, which is to be written anew:"
        run.tell_model(*changes, told, parts.source(old, privacy))
    with run.lock:
        for cell in waiting:
            progress.repeats.pop(cell.id, None)
        lifecycle.drop_waiting_code(step)
        lifecycle.clear_answer(run.plan)
        if progress.changed_inputs:
            progress.first_seen.clear()
            run.plan.inputs = {}
