"""From the goal to an approved plan."""

import itertools
import json

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab
from tests.browser.replies import ask, code, plan
from tests.scripted import call, say, stall

pytestmark = pytest.mark.browser


def expect_titles(notebook, *titles):
    expect(notebook.checklist.locator(".jpp-step")).to_have_count(len(titles))
    for number, title in enumerate(titles, 1):
        expect(notebook.textbox(f"Step {number} title")).to_have_value(title)


def follow_the_main_path(start, model, **where):
    model.add(ask(), plan("Add up", "Double"), code("total = sum(numbers)\ntotal"))
    model.add(code("doubled = total * 2\ndoubled"), say("Twice the total is **12**."))
    cells = ["%%plan\nAdd the numbers, then double them", "print('later', doubled)"]
    notebook = start(*cells, first="numbers = [1, 2, 3]", **where)

    expect(notebook.radio("Drop the blanks")).to_be_checked()
    expect(notebook.checklist).to_contain_text("recommended")
    notebook.radio("Keep all").check()
    notebook.button("Answer").click()

    notebook.textbox("Step 2 title").fill("Double the total")
    expect(notebook.checklist).to_contain_text("Which rows should go? → Keep all")
    expect(notebook.prompt(2)).to_have_text("[*]:")
    expect(notebook.static).to_be_hidden()
    # A click made by script moves no focus, so the edit has not been sent when it lands.
    notebook.button("Approve").dispatch_event("click")

    notebook.wait_for_status("completed")
    expect(notebook.checklist.locator(".jpp-answer strong")).to_have_text("12")
    expect(notebook.checklist).to_contain_text("2 of 2")
    expect(notebook.checklist).to_contain_text("privacy: samples")
    expect(notebook.output(2)).to_have_text("later 12")
    assert "Double the total" in json.dumps(model.requests[2])
    return notebook


def test_run_all_waits_for_a_question_an_edit_and_approval(start, model):
    notebook = follow_the_main_path(start, model)

    (saved,) = (notebook.file.parent / "plans").glob("*.ipynb")
    notebook.checklist.get_by_role("link", name=f"plans/{saved.name}").click()
    expect(notebook.page.get_by_role("tab", name=saved.name)).to_be_visible()


def test_the_main_path_works_in_notebook_7(start, model, browser, server):
    lab = Lab(browser, server, "notebooks")
    try:
        notebook = follow_the_main_path(start, model, lab=lab)
        notebook.button("Replace with cells").click()
        expect(notebook.node.get_by_role("heading", name="Step 1: Add up")).to_be_visible()
    finally:
        lab.page.context.close()


def test_steps_can_be_added_removed_reordered_and_revised(start, model):
    model.add(plan("One", "Two", "Three"))
    notebook = start("%%plan\nDo three things")
    page = notebook.page

    notebook.button("Move step 1 down").press("Enter")
    expect_titles(notebook, "Two", "One", "Three")
    page.keyboard.press("Enter")  # The focus went along with the step.
    expect_titles(notebook, "Two", "Three", "One")
    notebook.textbox("Step 2 title").press("Alt+ArrowUp")
    expect_titles(notebook, "Three", "Two", "One")

    notebook.step(3).locator(".jpp-grip").drag_to(notebook.step(1).locator(".jpp-number"))
    expect_titles(notebook, "One", "Three", "Two")

    notebook.button("Remove step 2").click()
    expect_titles(notebook, "One", "Two")
    notebook.button("Add step").click()
    expect(notebook.textbox("Step 3 title")).to_be_focused()
    page.keyboard.type("Add a chart")
    notebook.textbox("Step 3 details").fill("Bars, sorted")

    notebook.textbox("Step 1 title").fill("")
    notebook.button("Approve").click()
    expect(notebook.checklist.get_by_role("alert")).to_contain_text("A step needs a title")
    notebook.textbox("Step 1 title").press("Escape")
    expect_titles(notebook, "One", "Two", "Add a chart")

    model.add(plan("One and two", "Add a chart"))
    notebook.textbox("Feedback on the plan").fill("Merge the first two")
    notebook.button("Revise").click()
    expect_titles(notebook, "One and two", "Add a chart")
    assert len(model.requests) == 2
    assert "Merge the first two" in json.dumps(model.requests[1])
    assert "Bars, sorted" in json.dumps(model.requests[1])

    notebook.button("Reject").click()
    notebook.wait_for_status("stopped")


def test_the_kernel_can_be_freed_and_the_plan_approved_later(start, model):
    model.add(ask(), plan("Count"), code("count = len(numbers)"), code("count = 4"), say("Done."))
    notebook = start("%%plan\nCount them", "print('too soon')", first="numbers = [1, 2, 3]")

    notebook.textbox("Another answer").fill("Only the odd ones")
    expect(notebook.radio("Drop the blanks")).not_to_be_checked()
    notebook.textbox("Another answer").press("Enter")
    notebook.button("Add a check to step 1").click()
    notebook.page.keyboard.type("count == 4")
    notebook.button("Free the kernel").click()
    expect(notebook.button("Free the kernel")).to_be_hidden()
    expect(notebook.add_and_run("numbers[-1] * 111")).to_contain_text("333")

    notebook.button("Approve").click()
    notebook.wait_for_status("completed")
    expect(notebook.step(1)).to_contain_text("1 failed attempt")
    expect(notebook.step(1)).to_contain_text("✓ count == 4")
    assert "Only the odd ones" in json.dumps(model.requests[1])
    assert notebook.cells()[2]["outputs"] == []


def test_markup_stays_text(start, model):
    markup = "<img src=x onerror=window.injected=1><b>bold</b> $a$ $b$"
    model.add(ask(markup, first=markup), plan(markup, title=markup), code(f"print({markup!r})"))
    model.add(say(f"{markup} ![picture](x.png) [link](javascript:window.injected=1)"))
    notebook = start(f"%%plan\nShow {markup}")

    notebook.radio(markup).check()
    notebook.button("Answer").click()
    expect(notebook.textbox("Step 1 title")).to_have_value(markup)
    notebook.button("Approve").click()
    notebook.wait_for_status("completed")
    notebook.checklist.get_by_text("Events").click()
    expect(notebook.checklist.locator(".jpp-events")).to_contain_text("request")

    for view in (notebook.checklist, notebook.static):
        for part in (".jpp-title", ".jpp-step-title", ".jpp-console"):
            expect(view.locator(part)).to_contain_text(markup)
        expect(view.locator(".jpp-answer")).to_contain_text(markup.removesuffix(" $a$ $b$"))
        expect(view.locator("math")).to_have_text(["a", "b"])  # Only the answer has formulas.
    found = notebook.output(1).locator("img, b, mjx-container, a[href^=javascript]")
    expect(found).to_have_count(0)

    notebook.button("Replace with cells").click()
    expect(notebook.node.get_by_role("heading", name=f"Step 1: {markup}")).to_be_visible()
    expect(notebook.node.locator(".jp-RenderedMarkdown :is(img, b, mjx-container)")).to_have_count(
        0
    )
    assert notebook.page.evaluate("window.injected") is None


def test_axe_finds_nothing_serious_in_light_or_dark(start, model, lab, axe):
    held = stall(say("The table has a row for each of the keys, twice over."), after=3)
    join = "table = table.merge(table, on='k')  # Joins\nprint(len(table), 'rows')\ntable"
    model.add(ask(), plan("Join", "Tidy"), code("table['missing']"), code(join, checks=["True"]))
    model.add(code("import os\nos.remove('old.txt')"), call("advance", status="cancelled"), held)
    first = "import pandas as pd\ntable = pd.DataFrame({'k': [1, 1, 2, 2]})"
    notebook = start("%%plan\nJoin the table with itself", first=first)
    question = notebook.checklist.get_by_role("group", name="Question")
    themes = itertools.cycle(["Dark", "Light"])

    def check():
        assert notebook.violations() == []
        lab.use_theme(next(themes))
        assert notebook.violations() == []

    try:
        expect(question).to_be_visible()
        check()
        notebook.button("Answer").click()
        notebook.wait_for_status("review")
        check()
        notebook.button("Approve").click()
        expect(question).to_contain_text("old.txt")
        notebook.checklist.get_by_text("Events").click()
        notebook.step(1).locator("summary").first.click()
        notebook.step(1).locator("summary").last.click()
        check()
        question.get_by_role("button").last.click()
        expect(notebook.checklist.locator(".jpp-stream")).to_be_visible()
        assert notebook.violations() == []
        held.release()
        notebook.wait_for_status("completed")
        check()
    finally:
        lab.use_theme("Light")
