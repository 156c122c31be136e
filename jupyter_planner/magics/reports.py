"""The `%plan` commands that only show something."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from IPython.display import display

from ..errors import PlannerError
from ..kernel.interrupts import interruptible
from ..plan.model import Plan
from ..run.outcome import shortfall
from ..run.run import Run
from ..store.private import EventLog
from ..store.sanitising import sanitise
from .waiting import REPORT_SECONDS, Waiting

if TYPE_CHECKING:
    from ..ui.widget import Probe
    from .desk import Desk

Options = dict[str, Any]


def untrusted(run: Run) -> str:
    return shortfall(run) or "That plan is not trusted. Set JUPYTER_PLANNER_TRUST to run it."


def _plan(desk: Desk, reference: str) -> tuple[Plan, Path | None]:
    if run := desk.open_run(reference):
        return run.plan, run.path
    library = desk.library()
    path = library.locate(reference)
    plan = library.folder_of(path).open(path)[0]
    for cell in plan.cells:
        cell.outputs = sanitise(cell.outputs)
    return plan, path


def _list(desk: Desk, options: Options, awaited: bool) -> None:
    from ..ui.listings import list_bundle

    library = desk.library()
    display(list_bundle(library.entries(), library.plans.home), raw=True)


def _show(desk: Desk, options: Options, awaited: bool) -> None:
    from ..ui.static_view import plan_bundle

    display(plan_bundle(*_plan(desk, options["id"])), raw=True)


def _cells(desk: Desk, options: Options, awaited: bool) -> None:
    from ..ui.cells import plan_code

    print(plan_code(_plan(desk, options["id"])[0]) or "The plan has no code yet.")


def _events(desk: Desk, options: Options, awaited: bool) -> None:
    from ..ui.listings import events_bundle

    run = desk.open_run(options["id"])
    events = EventLog(_plan(desk, options["id"])[0].id).read()
    if run and len(run.events) > len(events):  # The log could not be written.
        events = list(run.events)
    display(events_bundle(events, options["full"]), raw=True)


def _verify(desk: Desk, options: Options, awaited: bool) -> None:
    from ..run.verifying import verify_plan

    library, path = desk.library(), desk.path_of(options["id"])
    report = verify_plan(
        library.folder_of(path),
        path,
        trust=False,
        allow_risky=bool(options["allow_risky"] or desk.planner.allow_risky),
        ask=input if desk.planner.frontend().attended else None,
        timeout=options["timeout"],
    )
    print(report.text())
    if options["out"]:
        desk.planner.namespace[options["out"]] = report
    if not report.ok and not desk.planner.frontend().attended:
        raise PlannerError(f"{path.name} does not reproduce. The report above says where.")


@dataclass
class _Examination:
    """The doctor's report waits for its widget to be heard from."""

    desk: Desk
    options: Options
    probe: Probe | None

    def block(self) -> None:
        from ..doctor import examine, widget_finding

        heard = self.probe.reported.is_set() if self.probe else None
        if self.probe:
            self.probe.close()
        with interruptible():
            print(examine(self.desk.planner, self.options, widget_finding(heard)).text())

    async def wait(self) -> None:
        deadline = time.monotonic() + REPORT_SECONDS
        while self.probe and not self.probe.reported.is_set() and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        self.block()


def _doctor(desk: Desk, options: Options, awaited: bool) -> Waiting:
    front, probe = desk.planner.frontend(), None
    if awaited and front.attended and front.clicks_while_awaiting:
        from ..ui.widget import Probe

        (probe := Probe()).show()
    return _Examination(desk, options, probe)


REPORTS: dict[str, Callable[[Desk, Options, bool], Waiting | None]] = {
    "list": _list,
    "show": _show,
    "cells": _cells,
    "events": _events,
    "verify": _verify,
    "doctor": _doctor,
}
