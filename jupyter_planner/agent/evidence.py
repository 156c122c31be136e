"""What the numbers in an answer, or in a report that a step wrote, may come from."""

from __future__ import annotations

from collections.abc import Iterable

from ..data.budget import WHOLE, Budget
from ..data.grounding import ungrounded_numbers
from ..data.outputs import clip, output_text
from ..data.privacy import Privacy
from ..data.reports import report_text
from ..plan.model import Cell, Output, Plan, Step
from ..source.file_changes import change_in
from . import briefing, notebook, parts
from .host import Host
from .toolbox import ToolResult


class Evidence:
    def __init__(self, host: Host, seen: list[str]) -> None:
        """`seen` grows with all that the model is told of the data by tools that only read."""
        self._host, self._seen = host, seen
        self._told: dict[str, tuple[list[Output], str]] = {}
        """By a cell's id, with its outputs: once those are gone, this is no evidence any more."""

    def ran(self, step: Step, told: ToolResult) -> None:
        """Note what the model is told of a step's last cell, which may be more than is saved."""
        if told.ok and step.cells:
            budget = Budget.for_window(self._host.model.window).result
            data = [part for part in told.parts if isinstance(part, parts.Part) and part.data]
            cell = step.cells[-1]
            self._told[cell.id] = cell.outputs, "\n".join(clip(p.text, budget) for p in data)

    def heard(self, told: ToolResult) -> None:
        """Note what the model is told of a run of the user's own cell."""
        self._seen += [p.text for p in told.parts if isinstance(p, parts.Part) and p.data]

    def keep_results(self) -> None:
        """The model is about to run the plan with other values, and may compare the results."""
        self._seen += [self._host.plan.parameters, *self._shown(self._host.plan.cells)]

    def not_in_any_output(self, answer: str) -> list[str]:
        plan = self._host.plan
        sources = [*self._given(), plan.parameters, *self._shown(plan.cells), *self._seen]
        sources += self._about_the_users_code()
        doubted = self.in_reports(plan.cells)
        sources += [self._report(place) for place in _writers(plan.cells) if place not in doubted]
        return ungrounded_numbers(answer, sources)

    def in_reports(self, cells: Iterable[Cell]) -> dict[str, list[str]]:
        """The numbers that no output holds, for each report that these cells wrote."""
        found = {place: self._in_report(place, cell) for place, cell in _writers(cells).items()}
        return {place: numbers for place, numbers in found.items() if numbers}

    def _in_report(self, place: str, writer: Cell) -> list[str]:
        """Only a number that the model typed can be invented. One that code computed is not."""
        plan = self._host.plan
        report = self._report(place)
        if not report:
            return []
        earlier = plan.cells[: plan.cells.index(writer)]
        code = "\n".join([plan.parameters, *(cell.code for cell in [*earlier, writer])])
        computed = ungrounded_numbers(report, [code])
        unseen = ungrounded_numbers(report, [*self._given(), *self._shown(earlier)])
        typed = [number for number in unseen if number not in computed]
        if not typed:
            return []
        # The report's own sentences are no evidence, as a parameter, printed, or read back.
        sentences = {_letters(s) for s in report.splitlines() if any(n in s for n in typed)}
        sentences = {sentence for sentence in sentences if not sentence.isdigit()}
        others = [plan.parameters, *self._shown(plan.cells[len(earlier) :]), *self._seen]
        lines = [line for text in others for line in text.split("\n")]
        lines = [line for line in lines if not any(one in _letters(line) for one in sentences)]
        unsupported = ungrounded_numbers(report, ["\n".join(lines)])
        return [number for number in typed if number in unsupported]

    def _about_the_users_code(self) -> list[str]:
        """Sources for numbers about the user's own code and its repair."""
        host, plan = self._host, self._host.plan
        changes = filter(None, (change_in(cell.code) for cell in plan.cells if cell.ran))
        texts = [change.diff for change in changes if change.old and change.path.endswith(".py")]
        texts += [f"{edit.count} {edit.diff} {edit.note}" for edit in plan.cell_edits]
        if (cell := notebook.to_fix(host)) is not None:
            texts += [cell.source, notebook.traceback(cell.trace).text if cell.trace else ""]
        return texts

    def _report(self, place: str) -> str:
        return report_text(self._host.places.folder / place) or ""

    def _given(self) -> list[str]:
        """The user's words, and all of the plan that this one follows up."""
        plan, earlier = self._host.plan, self._host.earlier_plan
        if earlier is None:
            return [_wishes(plan)]
        return [_wishes(plan), _wishes(earlier), earlier.parameters, *self._shown(earlier.cells)]

    def _shown(self, cells: Iterable[Cell]) -> list[str]:
        texts = []
        for cell in cells:
            texts.append(output_text(cell.outputs, WHOLE))
            outputs, told = self._told.get(cell.id, (None, ""))
            texts.append(told if outputs is cell.outputs else "")
            changes = " ".join(
                f"{change.summary} {' '.join(change.warnings)}" for change in cell.changes
            )
            changes += "".join(f" {write.summary}" for write in cell.writes)
            texts += [changes, changes.replace("−", "")]  # −2 rows is also a count of 2.
        return texts


def _writers(cells: Iterable[Cell]) -> dict[str, Cell]:
    """For each file, the last of these cells that wrote it."""
    kept = [cell for cell in cells if cell.ran]
    return {write.place: cell for cell in kept for write in cell.writes if write.kind == "file"}


def _wishes(plan: Plan) -> str:
    return parts.render(briefing.wishes(plan), Privacy.SCHEMA)


def _letters(line: str) -> str:
    """A line's letters and digits, which are the same with or without its punctuation."""
    return "".join(filter(str.isalnum, line))
