"""Parameters as fields, Run again, and the marks on what is out of date."""

import pytest
from playwright.sync_api import expect

from jupyter_planner import load_plan
from tests.browser.replies import IMPORTS, blocking_until, code, plan
from tests.run.rerunning import GOAL, LOAD, SALES, printed
from tests.scripted import say

pytestmark = pytest.mark.browser

STEPS = {
    "Load the sales": LOAD,
    "Keep the month": "df = df[df.month == MONTH]",
    "Choose the column": "labels = ['units']",
    "Add up": "total = int(df[labels[0]].sum()) * FACTOR\nprint(MONTH, total)",
}
FIRST = f"from pathlib import Path\nPath('sales.csv').write_text({SALES!r})"
UP_TO_DATE = "warned"
"""The plan's tone when nothing is out of date. Its filter loses most rows, which gets a warning."""


def saved(notebook):
    [path] = notebook.file.parent.glob("plans/*.ipynb")
    return load_plan(path)


@pytest.fixture
def march(start, model):
    """Each step prints the time, so one that has run again shows it."""
    steps = [f"{source}\nprint('at', time.time_ns())" for source in STEPS.values()]
    model.add(plan(*STEPS, title="March sales"), *map(code, steps), say("The total is 6."))
    notebook = start(f"%%plan --yes\n{GOAL}", first=f"{FIRST}\n{IMPORTS}")
    notebook.wait_for_status("completed")
    return notebook


def test_run_again_runs_only_the_dependent_steps_and_marks_the_answer(march, model, axe):
    before = [step.outputs for step in saved(march).steps]
    march.textbox("Parameter MONTH").fill("04")
    march.button("Run again").click()
    said = "This answer was written for MONTH = '03'. The results above are for MONTH = '04'."
    expect(march.checklist).to_contain_text(said)
    march.wait_for_status("completed")
    expect(march.checklist).to_have_attribute("data-tone", "stale")
    for number, step in enumerate(saved(march).steps, 1):
        was_left = number in (1, 3)
        assert (step.outputs == before[number - 1]) == was_left
        expect(march.step(number).get_by_text("not run again")).to_have_count(int(was_left))
    assert "04 60" in printed(saved(march)) and len(model.requests) == 6
    assert march.violations() == []

    model.add(say("The total is 60."))
    march.button("Write the answer again").click()
    expect(march.checklist).to_have_attribute("data-tone", UP_TO_DATE)
    expect(march.checklist).to_contain_text("The total is 60.")
    expect(march.checklist).not_to_contain_text("was written for")


def test_a_wrong_value_stays_in_its_field_and_runs_nothing(march):
    field = march.textbox("Parameter FACTOR")
    field.fill("two")
    field.press("Enter")
    expect(march.checklist).to_contain_text("FACTOR takes a whole number")
    expect(field).to_have_value("two")
    field.fill("3")
    field.press("Enter")
    expect(march.step(4)).to_contain_text("03 9")
    expect(march.checklist).not_to_contain_text("takes a whole number")


def test_a_changed_variable_or_file_is_marked_until_it_is_back(march):
    march.add_and_run("MONTH = '04'")
    expect(march.step(2)).to_contain_text("MONTH was '03', and is now '04'")
    march.add_and_run("MONTH = '03'")
    expect(march.checklist).to_have_attribute("data-tone", UP_TO_DATE)

    (march.file.parent / "sales.csv").write_text(SALES + "03,4\n")
    march.step(1).hover()
    expect(march.step(1)).to_contain_text("sales.csv has changed")
    march.button("Run again").click()
    expect(march.step(4)).to_contain_text("03 14")
    expect(march.step(1)).not_to_contain_text("has changed")


def test_the_advice_after_a_restart_works(start, model):
    wait = IMPORTS + blocking_until("go")
    model.add(plan("Count", "Wait", "Scale"), code("a = len(numbers)"), code(wait))
    notebook = start(f"%%plan --yes\n{GOAL}", first="numbers = [1, 2]\nscale = 10")
    expect(notebook.step(2)).to_contain_text("time.sleep")
    notebook.restart()
    expect(notebook.checklist).to_contain_text("run %load_ext jupyter_planner and your other cells")
    model.add(code("b = 1"), code("print(a * scale)"), say("It is 20."))
    notebook.run_all()
    expect(notebook.checklist).to_contain_text("It is 20.")
    assert printed(saved(notebook)) == "20\n"
