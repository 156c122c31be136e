"""%plan fix, and the diffs of cells and files, in JupyterLab and Notebook 7."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab
from tests.harness import last_said, plan
from tests.run.editing import edit_cell, edit_file
from tests.scripted import call, say

pytestmark = pytest.mark.browser

DATA = "units = {'north': 4, 'south': 2}"
TYPO = "total = units['nort'] + units['south']\ntotal"
FIXED = TYPO.replace("nort", "north")


@pytest.fixture(params=["lab", "notebooks"])
def front_end(request, lab, browser, server):
    if request.param == "lab":
        yield lab
    else:
        other = Lab(browser, server, request.param)
        yield other
        assert not [error for error in other.errors if "blob:" in error]
        other.close_notebooks()
        other.page.context.close()


@pytest.fixture
def failed(start, front_end):
    """Cell 2 has failed, as [3]. The cell below it has the same text, and has not run."""
    notebook = start(DATA, TYPO, TYPO, lab=front_end)
    expect(notebook.output(2)).to_contain_text("KeyError")
    return notebook


def sources(notebook):
    return ["".join(cell["source"]) for cell in notebook.cells()][1:]


def type_in(notebook, index, text):
    notebook.cell(index).locator(".cm-content").click()
    notebook.page.keyboard.press("Control+End")
    notebook.page.keyboard.type(text)


def test_accept_changes_that_cell_which_then_runs_and_undo_takes_it_back(failed, model, axe):
    model.add(edit_cell(3, FIXED), say("The key is north."))
    failed.add_and_run("%plan fix --yes")
    expect(failed.checklist.locator(".jpp-removed")).to_have_text(f"-{TYPO.splitlines()[0]}")
    expect(failed.checklist.locator(".jpp-added")).to_have_text(f"+{FIXED.splitlines()[0]}")
    assert sources(failed)[:3] == [DATA, TYPO, TYPO] and failed.violations() == []
    on_disk = failed.file.read_bytes()

    failed.button("Accept change").click()
    failed.wait_for_status("completed")
    assert sources(failed) == [DATA, FIXED, TYPO, "%plan fix --yes"]
    expect(failed.output(2).locator(".jp-OutputArea-output")).to_have_text("6")
    expect(failed.checklist).to_have_attribute("data-tone", "completed")
    expect(failed.checklist.locator(".jpp-step")).to_have_count(0)
    assert failed.evaluate("total") == "6" and failed.file.read_bytes() == on_disk
    failed.run(2)
    expect(failed.prompt(2)).to_have_text("[5]:")
    expect(failed.output(2).locator(".jp-OutputArea-output")).to_have_text("6")
    expect(failed.add_and_run("%plan fix")).to_contain_text("There is nothing to fix")
    assert len(model.requests) == 2

    failed.cell(2).locator(".cm-content").click()
    failed.page.keyboard.press("Control+z")
    assert sources(failed)[:3] == [DATA, TYPO, TYPO]


def test_a_cell_that_is_far_out_of_view_is_changed_and_can_be_undone(start, model):
    notebook = start(DATA, TYPO, *["# a note\n" * 8] * 60)
    expect(notebook.output(2)).to_contain_text("KeyError")
    model.add(edit_cell(3, FIXED), say("The key is north."))
    notebook.add_and_run("%plan fix")
    expect(notebook.button("Accept change")).to_be_visible()
    notebook.save()
    notebook.reload()
    notebook.select(63)
    notebook.button("Accept change").click()
    notebook.wait_for_status("completed")
    expect(notebook.cell(2)).not_to_be_in_viewport()
    assert sources(notebook)[1] == FIXED

    notebook.select(2)
    expect(notebook.output(2)).to_contain_text("6")
    notebook.cell(2).locator(".cm-content").click()
    notebook.page.keyboard.press("Control+z")
    assert sources(notebook)[1] == TYPO


def test_decline_leaves_the_cell_and_tells_the_model(failed, model):
    model.add(edit_cell(3, FIXED), say("I left it."))
    failed.add_and_run("%plan fix")
    failed.button("Decline change").click()
    failed.wait_for_status("completed")
    expect(failed.checklist).to_have_attribute("data-tone", "partial")
    assert sources(failed)[:3] == [DATA, TYPO, TYPO] and failed.evaluate("total") == "NameError"
    assert "declined" in last_said(model.requests[1])


def test_an_edit_made_meanwhile_is_not_overwritten(failed, model):
    model.add(edit_cell(3, FIXED), say("You were quicker."))
    failed.add_and_run("%plan fix")
    expect(failed.button("Accept change")).to_be_visible()
    type_in(failed, 2, " # mine")
    failed.button("Accept change").click()
    failed.wait_for_status("completed")
    expect(failed.checklist).to_contain_text("You edited cell [3] meanwhile")
    expect(failed.checklist.get_by_text("Code to copy")).to_be_visible()
    assert sources(failed)[1] == f"{TYPO} # mine" and "# mine" in last_said(model.requests[1])


def test_a_cell_that_failed_before_we_were_loaded_is_fixed_after_a_reload(lab, model):
    load = (
        f"%env JUPYTER_PLANNER_BASE_URL={model.url}\n%env JUPYTER_PLANNER_MODEL=scripted\n"
        "%load_ext jupyter_planner"
    )
    notebook = lab.open("before-loading/work.ipynb", [DATA, TYPO, load, "%plan fix"])
    model.add(edit_cell(2, FIXED), say("Done."))
    for index in range(4):
        notebook.run(index)
        expect(notebook.prompt(index)).to_have_text(f"[{index + 1 if index < 3 else '*'}]:")
    expect(notebook.button("Accept change")).to_be_visible()
    assert "KeyError: 'nort'" in model.requests[0]["messages"][1]["content"]
    notebook.save()
    notebook.reload()
    notebook.checklist.get_by_text("Edit the code").click()
    notebook.textbox("Code to run").fill(f"{FIXED} * 2")
    notebook.button("Accept change").click()
    notebook.wait_for_status("completed")
    assert sources(notebook)[0] == f"{FIXED} * 2"
    expect(notebook.output(1)).to_contain_text("12")


def test_the_model_reads_cells_that_are_not_saved_yet(start, model):
    notebook = start(DATA, "print('an output')\nfrom IPython.display import HTML\nHTML('<b>x</b>')")
    expect(notebook.output(2)).to_contain_text("an output")
    notebook.page.evaluate(
        """() => window.jupyterapp.shell.currentWidget.model.sharedModel.addCell(
            {cell_type: "markdown", source: "Units are *dozens*."})"""
    )
    model.add(call("read_file", path="work.ipynb"), say("Dozens."))
    notebook.add_and_run("%%plan\nWhat are the units?")
    notebook.wait_for_status("completed")
    told = last_said(model.requests[1])
    assert f"--- cell [2]\n{DATA}" in told and "--- output\nan output" in told
    assert "--- text\nUnits are *dozens*." in told and "%%plan" not in told


def test_a_files_diff_is_shown_first_and_stays_text(start, model, axe):
    markup = "<img src=x onerror=window.injected=1></pre>"
    edit = edit_file("notes.py", "a = 1", f"a = '{markup}'", step_done=True)
    model.add(plan("Edit"), edit_cell(2, f"b = '{markup}'"), edit, say("Done."))
    first = "open('notes.py', 'w').write('a = 1\\n')"
    notebook = start("b = 1", "%%plan --yes\nEdit the notes", first=first)
    expect(notebook.checklist.locator(".jpp-added")).to_contain_text(markup)
    notebook.button("Accept change").click()
    question = notebook.checklist.get_by_role("group", name="Question")
    expect(question).to_contain_text("Change notes.py?")
    expect(question.locator(".jpp-added").last).to_contain_text(markup)
    expect(notebook.textbox("Code to run")).to_be_hidden()
    notebook.button("Run it").click()
    notebook.wait_for_status("completed")
    expect(notebook.step(1).locator(".jpp-added").filter(has_text=markup)).to_have_count(2)
    expect(notebook.node.locator(".jpp img")).to_have_count(0)
    assert notebook.page.evaluate("window.injected") is None and notebook.violations() == []
