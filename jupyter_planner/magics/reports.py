"""The `%plan` commands that only show something."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython.display import display

from ..doctor import examine, widget_finding
from ..errors import PlannerError
from ..kernel.interrupts import interruptible
from ..plan.model import Plan
from ..run.stale import marks_by_files
from ..run.verify import verify_plan
from ..store.private import EventLog
from ..store.sanitising import sanitise
from ..ui.cells import plan_code
from ..ui.listings import events_bundle, list_bundle
from ..ui.static_view import plan_bundle
from ..ui.widget import Probe
from .lookup import Lookup
from .waiting import REPORT_SECONDS, Waiting

Options = dict[str, Any]


def _plan(lookup: Lookup, reference: str) -> tuple[Plan, Path | None]:
    if run := lookup.run(reference):
        return run.plan, run.path
    library = lookup.library
    path = library.locate(reference)
    plan = library.folder_of(path).open(path)[0]
    for cell in plan.cells:
        cell.outputs = sanitise(cell.outputs)
    return plan, path


def _list(lookup: Lookup, options: Options, awaited: bool) -> None:
    library = lookup.library
    display(list_bundle(library.entries(), library.plans.home), raw=True)


def _show(lookup: Lookup, options: Options, awaited: bool) -> None:
    plan, path = _plan(lookup, options["id"])
    if run := lookup.run(options["id"]):
        run.look_for_changes()
        stale, question = run.live.stale, run.live.question
    else:
        assert path
        stale, question = marks_by_files(plan, lookup.library.folder_of(path).home), None
    display(plan_bundle(plan, path, stale, question), raw=True)


def _cells(lookup: Lookup, options: Options, awaited: bool) -> None:
    print(plan_code(_plan(lookup, options["id"])[0]) or "The plan has no code yet.")


def _events(lookup: Lookup, options: Options, awaited: bool) -> None:
    run = lookup.run(options["id"])
    events = EventLog(_plan(lookup, options["id"])[0].id).read()
    if run and len(run.events) > len(events):  # The log could not be written.
        events = list(run.events)
    display(events_bundle(events, options["full"]), raw=True)


def _verify(lookup: Lookup, options: Options, awaited: bool) -> None:
    library, path = lookup.library, lookup.path(options["id"])
    planner = lookup.planner
    ask = input if planner.frontend().attended else None
    folder = library.folder_of(path)
    report = verify_plan(folder, path, planner.options(options), ask, options["timeout"])
    print(report.text())
    if options["out"]:
        lookup.planner.namespace[options["out"]] = report
    if not report.ok and not lookup.planner.frontend().attended:
        raise PlannerError(f"{path.name} does not reproduce. The report above says where.")


@dataclass
class _Examination:
    """Holds the doctor's report back until the test widget has replied or timed out."""

    lookup: Lookup
    options: Options
    probe: Probe | None

    def block(self) -> None:
        heard = self.probe.reported.is_set() if self.probe else None
        if self.probe:
            self.probe.close()
        with interruptible():
            print(examine(self.lookup.planner, self.options, widget_finding(heard)).text())

    async def wait(self) -> None:
        deadline = time.monotonic() + REPORT_SECONDS
        while self.probe and not self.probe.reported.is_set() and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        self.block()


def _doctor(lookup: Lookup, options: Options, awaited: bool) -> Waiting:
    front, probe = lookup.planner.frontend(), None
    if awaited and front.attended and front.clicks_while_awaiting:
        (probe := Probe()).show()
    return _Examination(lookup, options, probe)


REPORTS: dict[str, Callable[[Lookup, Options, bool], Waiting | None]] = {
    "list": _list,
    "show": _show,
    "cells": _cells,
    "events": _events,
    "verify": _verify,
    "doctor": _doctor,
}
