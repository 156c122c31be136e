"""Failed steps halt the plan, and nothing that the user types is lost or ignored."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.replies import IMPORTS, ask, blocking_until, code, plan
from tests.scripted import call, say

pytestmark = pytest.mark.browser

PENGUINS = Path(__file__).parents[2] / "notebooks" / "data" / "penguins.csv"
HEAVY = "heavy = [m for m in masses if m > 4000]"
EDITED = HEAVY.replace("4000", "5000")


def told(model):
    return json.dumps(model.requests[-1]["messages"][1:])


def test_a_failed_step_halts_the_plan_until_its_own_retry(start, model, axe):
    model.add(plan("Keep only Gentoo", "Mean mass"))
    model.add(*(code(f"birds = birds[birds.kind{n} == 'Gentoo']") for n in range(4)))
    first = f"import pandas as pd\nbirds = pd.read_csv({str(PENGUINS)!r})"
    notebook = start("%%plan --yes\nThe mean mass of Gentoo penguins", first=first)

    notebook.wait_for_status("failed")
    expect(notebook.checklist.locator(".jpp-facts")).to_contain_text("0 of 2")
    expect(notebook.step(1).get_by_role("button", name="Retry step 1")).to_be_visible()
    assert not notebook.violations()
    model.add(code("birds = birds[birds.species == 'Gentoo']"))
    model.add(code("print(round(birds.body_mass_g.mean(), 1))"), say("It is 5076.0."))
    notebook.textbox("Message to the agent").fill("The column is species")
    notebook.button("Retry step 1").click()
    notebook.wait_for_status("completed")
    expect(notebook.step(1)).to_contain_text("Keep only Gentoo")
    expect(notebook.step(2).locator(".jpp-console")).to_have_text("5076.0")
    assert "The column is species" in json.dumps(model.requests[5])


def test_each_of_two_failed_steps_has_its_buttons(start, model):
    failed = call("advance", status="failed")
    model.add(plan(*"abcdef"), code("a = 1"), failed, call("advance", stop=True))
    notebook = start("%%plan --yes\nSix things")

    notebook.wait_for_status("failed")
    expect(notebook.checklist.locator(".jpp-facts")).to_contain_text("1 of 6")
    for number in (2, 3):
        buttons = notebook.step(number).locator(".jpp-buttons button")
        expect(buttons).to_have_text([f"Retry step {number}", f"Skip step {number}"])
    model.add(code("b = 2"))
    notebook.button("Retry step 2").click()
    expect(notebook.checklist.locator(".jpp-facts")).to_contain_text("2 of 6")
    expect(notebook.checklist.locator(".jpp-reason")).to_contain_text("Step 3 failed")


def test_an_edit_stays_in_its_box_and_is_what_runs(start, model, axe):
    model.add(plan("Keep the heavy"), code(HEAVY, checks=["len(heavy) == 2"]), say("Done."))
    notebook = start("%%plan\nKeep the heavy ones", first="masses = [3500, 4500, 5500]")
    notebook.button("Approve step by step").click()
    box = notebook.textbox("Code to run")
    question = notebook.checklist.get_by_role("group", name="Question")

    expect(box).to_have_value(f"{HEAVY}\nassert len(heavy) == 2")
    for typo, error in [(EDITED[:-1], "SyntaxError"), (EDITED.replace("ss", "s"), "NameError")]:
        box.fill(typo)
        notebook.button("Approve").click()
        expect(question).to_contain_text(f"Your edit failed: {error}")
        expect(box).to_have_value(typo)
    assert not notebook.violations()

    box.fill(EDITED)
    box.press("Escape")
    expect(box).to_have_value(EDITED)
    notebook.textbox("Reason for rejecting").fill("Weights are in grams")
    notebook.button("Stop").click()
    notebook.wait_for_status("stopped")
    expect(notebook.textbox("Step 1 code")).to_have_value(EDITED)
    expect(notebook.textbox("Message to the agent")).to_have_value("Weights are in grams")
    notebook.button("Resume").click()
    expect(box).to_have_value(EDITED)
    notebook.reload()
    expect(box).to_have_value(EDITED)
    notebook.button("Approve").click()
    notebook.wait_for_status("completed")
    assert notebook.evaluate("heavy") == "[5500]"
    assert EDITED in told(model) and "Weights are in grams" in told(model)


def test_a_rejection_an_interrupt_and_an_undo_each_take_words(start, model):
    endless = f"print('looping')\n{blocking_until('never')}"
    model.add(plan("Count"), code("n = 1"), code(endless), code("n = 10"), say("Done."))
    notebook = start("%%plan\nCount", first=IMPORTS)
    notebook.button("Approve step by step").click()
    box, message = notebook.textbox("Code to run"), notebook.textbox("Message to the agent")

    notebook.textbox("Reason for rejecting").fill("Use a loop")
    notebook.button("Reject").click()
    expect(box).to_have_value(endless.strip())
    assert "They said: Use a loop" in told(model)

    notebook.button("Approve").click()
    expect(notebook.step(1).locator(".jpp-console:visible")).to_have_text("looping")
    notebook.button("Stop").click()
    notebook.button("Interrupt").click()
    notebook.wait_for_status("stopped")
    message.fill("It never ends")
    notebook.button("Resume").click()
    expect(box).to_have_value("n = 10")
    assert "The user interrupted this code" in told(model) and "It never ends" in told(model)

    notebook.button("Approve").click()
    notebook.button("Undo step 1").click()
    model.add(code("n = 20"))
    message.fill("Count to twenty")
    message.press("Enter")
    expect(box).to_have_value("n = 20")
    assert "undid step 1" in told(model) and "Count to twenty" in told(model)


def test_typed_feedback_holds_an_approval_and_a_revision_keeps_the_users_choices(start, model):
    model.add(ask(), plan("Load", "Drop the outliers", "Plot", "Sum"))
    model.add(plan("Load", "Drop outliers", "Plot", "Sum", "Save"))
    notebook = start("%%plan\nSum it up")

    notebook.textbox("Another answer").fill("Mind the weights")
    notebook.radio("Keep all").check()
    notebook.button("Answer").click()
    notebook.button("Remove step 2").click()
    assert "Keep all" in told(model) and "Mind the weights" in told(model)
    expect(notebook.textbox("Step 3 title")).to_have_value("Sum")
    notebook.button("Move step 3 up").click()
    notebook.textbox("Feedback on the plan").fill("Save it too")
    notebook.button("Approve").click()
    expect(notebook.checklist.get_by_role("alert")).to_contain_text("has not been sent")
    assert len(model.requests) == 2
    notebook.button("Revise").click()
    for number, title in enumerate(["Load", "Sum", "Plot", "Save"], 1):
        expect(notebook.textbox(f"Step {number} title")).to_have_value(title)
    expect(notebook.checklist).to_contain_text("because you removed")


def test_resuming_a_merge_that_undo_had_to_leave_asks_first(start, model):
    model.add(plan("Merge"), code("a = a.merge(b, on='k')"), say("Done."))
    first = "import pandas as pd\na = pd.DataFrame({'k': [1]})\nb = a.assign(v=2)"
    notebook = start("%%plan --yes\nMerge them", "a['mine'] = 1", first=first)

    notebook.wait_for_status("completed")
    assert notebook.evaluate("a.shape") == "(1, 3)"
    notebook.button("Undo step 1").click()
    expect(notebook.radio("Keep my changes")).to_be_checked()
    notebook.button("Answer").click()
    notebook.button("Resume").click()
    expect(notebook.checklist.get_by_role("group", name="Question")).to_contain_text("twice")
    notebook.button("Answer").click()
    notebook.wait_for_status("stopped")
    assert notebook.evaluate("a.shape") == "(1, 3)"
