"""Trying code, redoing a step and sending a figure, as the user sees them."""

import pytest
from playwright.sync_api import expect

from tests.browser.replies import code, plan
from tests.scripted import call, say

pytestmark = pytest.mark.browser

DRAW = "import matplotlib.pyplot as plt\nplt.figure(figsize=(4, 2))\nplt.plot(rows)\nplt.show()"


def test_code_is_tried_only_with_a_yes_and_leaves_nothing(start, model, axe):
    tries = [call("explore", code=f"rows.append({n})\nprint(rows)") for n in (7, 8, 9)]
    model.add(*tries, plan("Draw the rows"))
    notebook = start("%%plan\nDraw the rows", first="rows = [1, 2, 4]")
    expect(notebook.textbox("Code to run")).to_have_value("rows.append(7)\nprint(rows)")
    assert notebook.violations() == []
    notebook.button("Do not allow").click()
    expect(notebook.textbox("Code to run")).to_have_value("rows.append(8)\nprint(rows)")
    notebook.button("Allow for this plan").click()
    notebook.wait_for_status("review")
    expect(notebook.checklist).not_to_contain_text("append")
    assert "[1, 2, 4, 9]" in model.requests[3]["messages"][-1]["content"]


def test_a_redo_is_announced_and_the_events_show_the_figure_as_sent(start, model):
    redo = call("advance", status="redo", note="The <b>order</b> was wrong.")
    model.add(plan("Draw the rows"), code("rows.reverse()"), redo, code(DRAW), say("They rise."))
    notebook = start("%%plan --yes\nDraw the rows", first="rows = [1, 2, 4]")
    notebook.wait_for_status("completed")
    expect(notebook.checklist).to_contain_text("a try at step 1. The <b>order</b> was wrong.")
    expect(notebook.step(1)).not_to_contain_text("reverse")
    assert notebook.evaluate("rows") == "[1, 2, 4]"

    notebook.checklist.get_by_text("Events").click()
    notebook.checklist.get_by_text("Request to").last.click()
    sent = notebook.checklist.get_by_role("img", name="Image 1, as sent")
    expect(sent).to_be_visible()
    assert sent.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300


def test_an_answer_with_no_code_says_that_nothing_ran(start, model):
    model.add(say("Hello. What shall we work on?"))
    notebook = start("%%plan\nHello")
    expect(notebook.checklist).to_contain_text("Nothing ran in the notebook")
