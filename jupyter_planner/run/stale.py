"""Marking the steps whose variables, parameters or files have changed since they ran."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..data.credentials import redact
from ..kernel import graph
from ..kernel.fingerprints import file_summary
from ..kernel.footprint import Footprint
from ..kernel.history import Record
from ..kernel.inputs import short_literal
from ..plan.model import Plan
from ..source.data_files import data_files
from ..source.values import parameter_lines, parameter_values
from .applied import AppliedWork
from .folders import steps_folder
from .parameters import Parameters, own_parameters
from .part import RunPart

Cause = tuple[str, Footprint, Record]
"""What has changed, in words and as a write, and a cell that reads it."""


def changed_files(plan: Plan, folder: Path) -> list[str]:
    """The data files that are no longer as the plan's header describes them.

    `folder` is the notebook's.
    """
    start = steps_folder(plan, folder)
    own = {os.path.realpath(folder / write.place) for cell in plan.cells for write in cell.writes}
    return [
        path
        for path, summary in plan.provenance.data_files.items()
        if os.path.realpath(start / path) not in own and file_summary(start / path) != summary
    ]


def marks_by_files(plan: Plan, folder: Path) -> dict[str, str]:
    """Mark out-of-date steps by their data files alone, for results from another kernel."""
    paths, marks = changed_files(plan, folder), {}
    lines = parameter_lines(plan.parameters).values()
    codes = [cell.code for cell in plan.setup]
    for step in plan.steps if paths else ():
        codes.append(step.code)
        read = [path for path in data_files(codes, lines) if path in paths]
        if read and step.has_run:
            marks[step.id] = "; ".join(f"{path} has changed" for path in read)
    return marks


@dataclass(eq=False)
class StaleResults(RunPart):
    applied: AppliedWork
    parameters: Parameters

    def marks(self, namespace: dict[str, Any]) -> dict[str, str]:
        """Why each step's result is out of date, by the step's id. Main thread only."""
        records = [record for record in self.applied.records() if record.key]
        if not records:
            return marks_by_files(self.plan, self.config.folder)
        reasons: dict[str, dict[str, None]] = {}
        for words, change, reader in self._causes(records, namespace):
            for record in graph.dependents(records, change, reader):
                reasons.setdefault(record.key, {})[redact(words)] = None
        marks = {}
        for step in self.plan.steps:
            keys = [self.applied.key_of(cell) for cell in step.cells if cell.ran]
            if said := dict.fromkeys(words for key in keys for words in reasons.get(key, ())):
                marks[step.id] = "; ".join(said)
        return marks

    def changed_data_files(self) -> dict[str, list[str]]:
        """The files that have changed since inputs were made from them, with those inputs."""
        plan, found = self.plan, {}
        for path in changed_files(plan, self.config.folder) if plan.setup else ():
            from ..source.remaking import SavedSetup

            saved = SavedSetup(list(parameter_lines(plan.parameters).values()), plan.setup)
            file = steps_folder(plan, self.config.folder) / path
            changed_at = file.stat().st_ctime if file.exists() else 0
            names = saved.affected(plan.inputs, (), [path])
            if old := [name for name in names if self._made_at(name) < changed_at]:
                found[path] = old
        return found

    def _made_at(self, name: str) -> float:
        own = set(self.applied.records())
        others = [record for record in self.config.workspace.history.records if record not in own]
        maker = graph.last_writer(others, name)
        return maker.time if maker else float("inf")

    def _causes(self, records: list[Record], namespace: dict[str, Any]) -> Iterator[Cause]:
        home = os.path.realpath(self.config.folder)
        for drift in self.config.workspace.staleness.drifts(records, home):
            if drift.words:
                yield drift.words, drift.input.footprint, drift.record
        saved, own = parameter_values(self.plan.parameters), own_parameters(self.plan)
        changes = [
            (f"{name} was {saved[name]!r}, and is now {short_literal(value) or 'another'}", [name])
            for name, value in self.parameters.set_by_the_user(namespace).items()
            if name in own
        ]
        changes += [(f"{path} has changed", n) for path, n in self.changed_data_files().items()]
        for words, names in changes:
            change = Footprint(frozenset(names))
            if reader := next((r for r in records if r.reads.is_affected_by(change)), None):
                yield words, change, reader
