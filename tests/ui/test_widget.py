"""The kernel's side of the widget, with the comm's traffic in place of a browser."""

import base64
import json
import random
import re
import sys
import threading

import pytest

from jupyter_planner.plan.model import PlanStatus, Step
from jupyter_planner.ui import channel
from jupyter_planner.ui.widget import Checklist, Probe
from tests.ui.puppet import displayed, printed, view_threads_end
from tests.ui.wire import Wire


@pytest.fixture
def wire(monkeypatch, published):
    return Wire(monkeypatch)


@pytest.fixture
def checklist(run, wire):
    checklist = Checklist(run, on_free=lambda: None)
    checklist.show()
    yield checklist
    checklist.close()


def test_it_has_reported_once_the_browser_says_hello(checklist, wire):
    assert not checklist.reported.is_set()
    wire.hello()
    assert checklist.reported.is_set()


def test_commands_apply_in_order_up_to_the_first_that_is_refused(checklist, wire, run):
    first, second = (step.id for step in run.plan.steps)
    edits = [(first, "Tidy"), (first, " "), (second, "Never")]
    commands = [["EditStep", {"step": step, "title": title}] for step, title in edits]
    reply = wire.ask(kind="commands", commands=commands)
    assert "needs a title" in reply["error"]
    assert [wire.parts[f"step:{s}"]["fields"]["title"] for s in (first, second)] == ["Tidy", "Plot"]


@pytest.mark.parametrize(
    "request_", [{"kind": "new"}, {"kind": "commands", "commands": [["Nope", {}]]}]
)
def test_a_request_that_makes_no_sense_gets_a_line_back(checklist, wire, request_):
    assert wire.ask(**request_)["error"]


def test_bytes_grow_with_the_steps_and_no_faster(run, wire):
    def traffic(count):
        run.plan.steps = [Step(f"Plot {n}") for n in range(count)]
        run.busy = True
        wire.messages.clear()
        checklist = Checklist(run, on_free=lambda: None)
        checklist.show()
        wire.hello()
        for number in range(1, count + 1):
            figure = base64.b64encode(random.Random(number).randbytes(3000)).decode()
            run.complete(number, f"plot({number})", displayed({"image/png": figure}))
            checklist.flush()
        checklist.close()
        return len(json.dumps(wire.messages))

    assert traffic(100) <= 12 * traffic(10)


def test_a_reloaded_page_gets_everything_again_and_the_static_checklist(checklist, wire, run):
    wire.hello()
    run.complete(1, "print(342)", printed("342"))
    checklist.flush()
    before, wire.parts = wire.parts, {}
    assert not any(message["kind"] == "saved" for message in wire.messages)

    wire.hello(page="second")
    assert wire.parts == before
    run.complete(2, "print(151)", printed("151 Adelie"))
    checklist.flush()
    saved = [message["bundle"] for message in wire.messages if message["kind"] == "saved"]
    assert "151 Adelie" in saved[-1]["text/html"]


def test_only_the_latest_checklist_of_a_cell_puts_itself_back(checklist, wire, run):
    wire.hello()
    assert "Masses" in wire.hello(page="second")["result"]["text/html"]
    first = wire.comm
    later = Checklist(run, on_free=lambda: None)
    later.show()
    later.close()
    wire.comm = first
    assert wire.hello(page="third")["result"] is None


def test_the_moment_of_saving_after_an_edit_does_not_take_the_fields_away(checklist, wire, run):
    run.can_edit, run.busy = lambda step: True, True
    checklist.flush()
    assert "fields" in wire.parts[f"step:{run.plan.steps[0].id}"]
    assert not wire.parts["state"]["busy"]


def test_only_outputs_made_in_this_run_are_trusted(checklist, wire, run):
    run.complete(1, "a", displayed({"text/html": "<b>fresh</b>"}))
    run.complete(2, "b", displayed({"text/html": "<b>stored</b>"}))
    run.plan.steps[1].cells[0].seconds = 0
    checklist.flush()
    rich = [part["rich"]["data"] for part in wire.parts.values() if part.get("rich")]
    assert rich == [{"text/html": "<b>fresh</b>"}]


def test_a_parameter_shows_once_it_has_been_lifted(checklist, wire, run):
    assert wire.parts["setup"]["html"] == ""
    run.plan.parameters = "LIMIT = 3"
    run.complete(1, "rows[:LIMIT]")
    checklist.flush()
    assert "LIMIT = 3" in wire.parts["setup"]["html"]


def test_changes_arrive_unasked_and_no_thread_outlives_the_work(checklist, wire, run):
    with run.changing():
        run.busy, run.plan.status = True, PlanStatus.RUNNING
    assert any(thread.name == "plan view" for thread in threading.enumerate())
    with run.changing():
        run.busy, run.plan.status = False, PlanStatus.STOPPED
    assert view_threads_end()
    assert wire.parts["state"]["status"] == "stopped"


def test_closing_lets_go_of_the_run(checklist, run):
    checklist.close()
    assert run.subscribers == []


def test_without_anywidget_the_static_checklist_names_the_commands(run, published, monkeypatch):
    channel._widget_class.cache_clear()
    monkeypatch.setitem(sys.modules, "anywidget", None)
    checklist = Checklist(run, on_free=lambda: None)
    checklist.show()
    checklist.close()
    (output,) = published
    assert "%plan approve" in output.html
    assert "1. Clean" in output.data["text/plain"]


def test_a_probe_reports_when_its_script_has_run(wire):
    probe = Probe()
    probe.show()
    assert not probe.reported.is_set()
    wire.ask(kind="hello")
    assert probe.reported.is_set()
    probe.close()


def test_the_joined_modules_import_nothing_and_share_no_name():
    source = channel.joined_module("checklist.js")
    names = re.findall(r"(?m)^(?:export )?(?:async )?(?:class|function|const|let) (\w+)", source)
    assert "View" in names
    assert len(names) == len(set(names))
    assert not re.search(r"(?m)^import ", source)
