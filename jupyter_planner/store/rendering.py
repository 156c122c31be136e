"""A plan as the bytes of its two files. A step is rendered again only when it has changed."""

from __future__ import annotations

import os
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ..data.credentials import redact
from ..plan.model import Plan, SetupCell, Step
from . import layout, notebook, trust
from .ipynb import assemble, encode
from .markdown import twin_step, write_twin
from .records import map_text


@dataclass(frozen=True)
class Rendered:
    notebook: list[bytes]
    """In pieces, so that megabytes of figures are neither joined nor compared again."""
    twin: bytes
    claims: list[bytes]


class _RenderedStep:
    def __init__(self, step: Step, number: int, outputs: bool) -> None:
        self.original = deepcopy(step)
        self.redacted = redacted = map_text(self.original, redact)
        self.cells = [encode(cell, 2) for cell in notebook.step_cells(redacted, number, outputs)]
        self.checklist_item = layout.write_checklist_item(redacted, number)
        self.twin = twin_step(redacted, number)
        self.digest = trust.step_digest(redacted)
        self.claims = trust.output_claims(redacted) if outputs else []


class Renderer:
    def __init__(self, home: Path, plans: Path, outputs: bool) -> None:
        """`home` is the notebook's folder, and `plans` the one that the file goes into."""
        self.home, self.plans, self.outputs = home, plans, outputs
        self._steps: dict[int, _RenderedStep] = {}
        self._last: tuple[Plan, Rendered] | None = None
        """A copy of the plan without its steps, and what the whole of it gave."""

    def render(self, plan: Plan) -> Rendered:
        before = self._steps
        self._steps = {n: self._render_step(step, n) for n, step in enumerate(plan.steps, 1)}
        rest = replace(plan, steps=[])
        if not self._last or self._last[0] != rest or self._steps != before:
            frozen = {id(cell): cell for cell in rest.setup}  # These need no copy.
            self._last = deepcopy(rest, frozen), self._around_the_steps(rest)
        return self._last[1]

    def _around_the_steps(self, rest: Plan) -> Rendered:
        steps = self._steps.values()
        plan: Plan = map_text(rest, redact)
        plan.steps = [step.redacted for step in steps]
        checklist = [step.checklist_item for step in steps]
        start = self.home / plan.starts_in
        there, back = relative(start, self.plans), relative(self.plans, start)
        opening = notebook.opening_cells(plan, checklist, there, back)
        cells = [
            *(encode(cell, 2) for cell in opening),
            *(_setup_cell(cell, number) for number, cell in enumerate(plan.setup, 1)),
            *(cell for step in steps for cell in step.cells),
            *(encode(cell, 2) for cell in notebook.answer_cells(plan)),
        ]
        twin = write_twin(plan, (step.twin for step in steps)).encode("utf-8", "backslashreplace")
        claims = [trust.plan_claim(plan, (step.digest for step in steps)), twin_claim(twin)]
        claims += [claim for step in steps for claim in step.claims]
        return Rendered(assemble(cells, notebook.metadata(plan)), twin, claims)

    def leave_out_outputs(self) -> None:
        self.outputs, self._steps, self._last = False, {}, None

    def _render_step(self, step: Step, number: int) -> _RenderedStep:
        # A copy shares its strings with the step, so this comparison is one of pointers.
        if (known := self._steps.get(number)) and known.original == step:
            return known
        return _RenderedStep(step, number, self.outputs)


@lru_cache(1024)
def _setup_cell(cell: SetupCell, number: int) -> bytes:
    return encode(notebook.setup_cell(cell, number), 2)


def twin_claim(twin: bytes) -> bytes:
    """The signed claim for the Markdown twin. It ignores line endings and trailing blank lines."""
    return trust.digest("twin", twin.decode("utf-8-sig", "replace").replace("\r", "").strip())


def relative(path: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(start))).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return path.resolve().as_posix()
