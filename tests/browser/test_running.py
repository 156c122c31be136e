"""While the steps run."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.replies import IMPORTS, blocking_until, code, plan
from tests.scripted import call, say, stall

pytestmark = pytest.mark.browser


def expect_statuses(notebook, *statuses):
    icons = notebook.checklist.locator(".jpp-row .jpp-icon")
    expect(icons).to_have_class([re.compile(f"jpp-is-{status}") for status in statuses])


def test_stop_abandons_a_request_and_resume_goes_on_from_the_edits(start, model):
    held = stall(say("Let me think about the second step for a good while."), after=3)
    model.add(plan("First", "Second", "Third"), code("a = 1"), held)
    notebook = start("%%plan --yes\nCount to three")

    expect(notebook.step(2).locator(".jpp-stream")).to_contain_text("Let")
    expect(notebook.step(2).locator(".jpp-doing")).to_contain_text(re.compile(r"[1-9]\d* s"))
    notebook.button("Stop").click()
    notebook.wait_for_status("stopped")
    assert held.left.wait(60)
    expect_statuses(notebook, "completed", "in_progress", "pending")

    model.add(code("b = a + 1"), code("c = b + 1"), say("Done."))
    expect(notebook.textbox("Step 1 title")).to_have_count(0)
    notebook.textbox("Step 3 title").fill("Third, renamed")
    notebook.button("Resume").click()
    notebook.wait_for_status("completed")
    assert notebook.evaluate("c") == "3"
    assert "Third, renamed" in json.dumps(model.requests[3])


def test_stop_lets_blocking_code_finish_and_interrupt_does_not(start, model):
    model.add(plan("Wait", "Hang"), code(f"print('one')\n{blocking_until('go')}finished = True"))
    notebook = start("%%plan --yes\nWait twice", first=IMPORTS + "values = [1]")

    expect(notebook.step(1).locator(".jpp-console")).to_have_text("one")
    notebook.button("Stop").click()
    expect(notebook.checklist).to_contain_text("Stopping once this code has finished")
    expect(notebook.button("Interrupt")).to_be_visible()
    hang = f"values.append(2)\nprint('two')\n{blocking_until('never')}"
    model.add(code(hang), code(hang))  # Stop may abandon a request that has already left.
    (notebook.file.parent / "go").touch()
    notebook.wait_for_status("stopped")
    assert notebook.evaluate("finished, values") == "(True, [1])"

    notebook.button("Resume").click()
    expect(notebook.step(2).locator(".jpp-console")).to_have_text("two")
    notebook.button("Stop").click()
    notebook.button("Interrupt").click()
    notebook.wait_for_status("stopped")
    expect_statuses(notebook, "completed", "in_progress")
    assert notebook.evaluate("values") == "[1]"


def test_updates_keep_the_focus_and_typed_text_and_a_message_steers(start, model):
    first, second = stall(code("print('first done')")), stall(code("b = 2"))
    model.add(plan("First", "Second"), first, second, say("Done."))
    notebook = start("%%plan --yes\nTwo steps")

    box = notebook.textbox("Message to the agent")
    box.press_sequentially("Use met")
    first.release()
    expect_statuses(notebook, "completed", "in_progress")
    notebook.page.keyboard.type("ric units")
    expect(box).to_have_value("Use metric units")
    box.press("Enter")
    expect(box).to_have_value("")
    second.release()
    notebook.wait_for_status("completed")
    assert "Use metric units" in json.dumps(model.requests[-1])

    model.add(say("They were metric already."))
    notebook.textbox("Follow-up").fill("Which units were they?")
    notebook.button("Send").click()
    expect(notebook.checklist.locator(".jpp-answer")).to_have_text("They were metric already.")


def test_a_replan_workers_and_their_events_are_shown(start, model):
    todos = [{"content": "Split", "status": "in_progress"}, {"content": "Check the parts"}]
    model.add(plan("Split"), call("todo_write", todos=todos, reason="the parts may overlap"))
    model.add(call("task", agent="worker", prompts=["Look north", "Look south"]))
    workers = [stall(say("Nothing odd.")), stall(say("Nothing odd."))]
    model.add(*workers, code("parts = 2"), code("assert parts"), say("Done."))
    notebook = start("%%plan --yes\nSplit the work")

    expect(notebook.step(2)).to_contain_text("added: the parts may overlap")
    shown = notebook.step(1).locator(".jpp-worker")
    expect(shown).to_contain_text(["Look north", "Look south"])
    notebook.checklist.get_by_text("Events").click()
    events = notebook.checklist.locator(".jpp-events")
    expect(events).to_contain_text("replan")
    for worker in workers:
        assert worker.started.wait(60)
    for worker in workers:
        worker.release()
    notebook.wait_for_status("completed")
    expect(shown.get_by_role("img", name="completed")).to_have_count(2)

    kind = notebook.page.locator(".jpp-kind", has_text="request")
    requests = events.locator("details", has=kind)
    expect(requests).to_have_count(len(model.requests))
    requests.first.locator("summary").click()
    assert json.loads(requests.first.locator("pre").inner_text())["body"] == model.requests[0]


def test_risky_code_waits_for_a_yes_and_runs_as_edited(start, model):
    model.add(plan("Tidy"), code("os.remove('keep.txt')"), say("Done."))
    first = IMPORTS + "for name in ('keep.txt', 'junk.txt'):\n    open(name, 'w').close()"
    notebook = start("%%plan --yes\nTidy the folder", first=first)
    question = notebook.checklist.get_by_role("group", name="Question")

    expect(question.locator(".jpp-warning")).to_contain_text("keep.txt")
    expect(notebook.textbox("Code to run")).to_have_value("os.remove('keep.txt')")
    notebook.textbox("Code to run").fill("os.remove('junk.txt')")
    question.get_by_role("button").first.click()
    notebook.wait_for_status("completed")
    assert [file.name for file in notebook.file.parent.glob("*.txt")] == ["keep.txt"]


def test_step_by_step_shows_each_piece_of_code_first(start, model):
    model.add(plan("Set"), code("value = 1"), say("Done."))
    notebook = start("%%plan\nSet a value")

    notebook.button("Approve step by step").click()
    notebook.textbox("Code to run").fill("value = 2")
    notebook.checklist.get_by_role("group", name="Question").get_by_role("button").first.click()
    notebook.wait_for_status("completed")
    assert notebook.evaluate("value") == "2"


def test_a_join_that_multiplies_rows_is_flagged_undone_and_corrected(start, model):
    join = "orders = orders.merge(customers, on='id')"
    model.add(plan("Join"), code(join), say("Joined."), say("Joined again."))
    first = (
        "import pandas as pd\norders = pd.DataFrame({'id': [1, 2, 1, 2, 1, 2]})\n"
        "customers = pd.DataFrame({'id': [1, 2, 1, 2], 'name': list('abab')})"
    )
    notebook = start("%%plan --yes\nJoin the orders to the customers", first=first)

    notebook.wait_for_status("completed")
    expect(notebook.step(1).locator(".jpp-change")).to_contain_text("6 → 12 rows")
    expect(notebook.step(1).locator(".jpp-warning")).to_contain_text("multiplied")
    notebook.button("Undo step 1").click()
    expect_statuses(notebook, "pending")
    expect(notebook.step(1).locator(".jpp-warning")).to_have_count(0)
    assert notebook.evaluate("orders.shape") == "(6, 1)"

    notebook.step(1).get_by_text("Code", exact=True).click()
    expect(notebook.textbox("Step 1 code")).to_have_value(join)
    notebook.textbox("Step 1 code").fill(join.replace("customers", "customers.drop_duplicates()"))
    notebook.button("Resume").click()
    notebook.wait_for_status("completed")
    assert notebook.evaluate("orders.shape") == "(6, 2)"


def test_a_failed_step_can_be_skipped(start, model):
    give_up = call("advance", status="failed", note="There is no such column", stop=True)
    model.add(plan("Impossible", "Easy"), code("{}['mass']"), give_up)
    notebook = start("%%plan --yes\nTry two things")

    notebook.wait_for_status("failed")
    expect(notebook.button("Retry step 1")).to_be_visible()
    notebook.step(1).get_by_text("1 failed attempt").click()
    expect(notebook.step(1).locator(".jpp-stderr")).to_contain_text("KeyError: 'mass'")
    model.add(code("easy = True"), say("Done."))
    notebook.button("Skip step 1").click()
    notebook.wait_for_status("completed")
    expect_statuses(notebook, "cancelled", "completed")
    expect(notebook.checklist.locator(".jpp-answer")).to_contain_text("Not done: step 1")
    expect(notebook.checklist.locator(".jpp-facts")).to_contain_text("1 of 2 · 1 not done")
    expect(notebook.checklist.locator(".jpp-status")).to_have_class(re.compile("partial"))
