"""A plan follows its notebook, and a notebook that comes alone keeps its results."""

import shutil

import pytest
from playwright.sync_api import expect

from jupyter_planner import load_plan
from tests.browser.replies import code, plan
from tests.scripted import say

pytestmark = pytest.mark.browser

GOAL = "%%plan --yes\nAdd up the numbers"
TABLE = "import pandas as pd\ntotal = sum(numbers)\npd.DataFrame({'total': [total]})"
REPLAY = "This is a replay"


def script(model):
    model.add(plan("Add up"), code(TABLE), say("The total is 6."))


def plans(notebook):
    return [load_plan(path) for path in sorted(notebook.file.parent.glob("plans/*.ipynb"))]


def beside(notebook, name):
    return f"{notebook.path.rpartition('/')[0]}/{name}"


def test_a_plan_follows_a_rename_a_duplicate_and_a_move(start, model, lab):
    script(model)
    notebook = start(GOAL, first="numbers = [1, 2, 3]")
    notebook.wait_for_status("completed")
    notebook.save()
    setup, old_name = notebook.cells()[0]["source"], notebook.path
    notebook.rename(beside(notebook, "sums.ipynb"))

    newer = lab.open(old_name, [setup, "%plan list", "%plan show"])
    newer.run_all()
    expect(newer.output(1)).to_contain_text("No plans yet")
    expect(newer.output(2)).to_contain_text("There is no plan")

    lab.open(notebook.path).run(1)  # Its kernel still has the old name.
    expect(notebook.checklist).to_contain_text(REPLAY)
    notebook.wait_for_status("completed")
    [original] = plans(notebook)
    assert original.notebook == "sums.ipynb"

    copy = lab.open(notebook.duplicate())
    copy.rename(beside(copy, "other.ipynb"))
    copy.run(0)
    copy.add_and_run("numbers = [5, 5]")
    copy.run(1)
    expect(copy.checklist).to_contain_text("its own copy of the plan from sums.ipynb")
    expect(copy.checklist).to_contain_text("written for numbers = [1, 2, 3]")
    copy.wait_for_status("completed")
    assert original in plans(notebook) and len(plans(notebook)) == 2

    lab.open(notebook.path)
    (notebook.file.parent / "archive").mkdir()
    notebook.rename(beside(notebook, "archive/sums.ipynb"))
    notebook.restart()
    notebook.run_all()
    expect(notebook.checklist).to_contain_text("copied from ../plans/")
    notebook.wait_for_status("completed")
    assert [one.id for one in plans(notebook)] == [original.id] and len(model.requests) == 3


def test_a_notebook_that_is_renamed_before_its_cell_is_saved_keeps_its_plan(start, model, lab):
    script(model)
    notebook = start(first="numbers = [1, 2, 3]")
    setup, old_name = notebook.cells()[0]["source"], notebook.path
    notebook.rename(beside(notebook, "sums.ipynb"))
    newer = lab.open(old_name, [setup, "%plan list"])

    lab.open(notebook.path).add_and_run(GOAL)
    notebook.wait_for_status("completed")
    lab.open(old_name).run_all()
    expect(newer.output(1)).to_contain_text("No plans yet")


def test_a_notebook_that_comes_alone_keeps_its_results(start, model, lab):
    script(model)
    model.add(plan("Halve", title="Halve it"), code("print(total / 2)"), say("Half is 3."))
    cells = [GOAL, "%%plan --yes --continue\nNow halve it", "print('later', total)"]
    mine = start(*cells, first="numbers = [1, 2, 3]")
    expect(mine.output(3)).to_contain_text("later 6")
    expect(mine.static).to_contain_text("Half is 3.")
    mine.save()
    lab.close_notebooks()
    folder = mine.file.parent
    [file] = folder.glob("plans/work-on-*.ipynb")
    (folder / "plans").rename(folder / "unsent")

    theirs = lab.open(mine.path)
    for count in (1, 3):
        theirs.run_all()
        expect(theirs.prompt(1)).to_contain_text(f"[{count + 1}]")
        expect(theirs.checklist).to_contain_text(f"plans/{file.name}, is missing")
        expect(theirs.output(1).get_by_text("The total is 6.")).to_be_visible()
        expect(theirs.output(1).locator("table.dataframe")).to_be_visible()
        expect(theirs.output(1).get_by_text("saved with the notebook")).to_have_count(1)
        expect(theirs.output(2).get_by_text("Half is 3.")).to_be_visible()
        expect(theirs.output(3)).to_have_text("")
        theirs.save()

    shutil.copytree(folder / "unsent", folder / "plans")
    theirs.button("Resume").click()
    theirs.wait_for_status("completed")
    expect(theirs.output(1).get_by_text("saved with the notebook")).to_have_count(0)
    assert theirs.evaluate("total") == "6" and len(model.requests) == 6
