"""A kernel with the oldest libraries that we support, as `make test-oldest` installs them."""

import os

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab, Server
from tests.harness import code, plan
from tests.run.editing import edit_cell
from tests.scripted import say

PYTHON = os.environ.get("OLD_KERNEL_PYTHON")
FIRST = "import ipykernel, ipywidgets\nstate, seen = 'before', []"
CELLS = "%%plan\nChange the state", "seen.append(state)"

pytestmark = pytest.mark.skipif(
    not PYTHON, reason="OLD_KERNEL_PYTHON does not name the Python of the `oldest` environment"
)


@pytest.fixture
def old_lab(browser, tmp_path):
    """JupyterLab from the kernel's environment, so that the two ends of anywidget match."""
    with Server(tmp_path, python=PYTHON) as server:
        lab = Lab(browser, server)
        yield lab
        lab.page.context.close()


def test_the_widget_works_and_queued_cells_do_not_run_ahead_of_the_plan(start, model, old_lab):
    model.add(plan("Change"), code("state = 'after'\nprint(state.upper())"), say("Done."))
    notebook = start(*CELLS, first=FIRST, lab=old_lab)

    notebook.wait_for_status("review")
    assert notebook.evaluate("ipykernel.version_info[0], ipywidgets.version_info[0]") == "(6, 7)"
    assert notebook.evaluate("seen") == "[]"
    expect(notebook.checklist).to_contain_text("has not run: “seen.append(state)”")
    notebook.reload()
    notebook.button("Approve").click()
    notebook.wait_for_status("completed")
    expect(notebook.step(1)).to_contain_text("AFTER")
    expect(notebook.static).to_contain_text("Done.")
    assert notebook.evaluate("state, seen") == "('after', [])"


def test_a_failed_cell_is_changed_in_the_page(start, model, old_lab):
    model.add(edit_cell(2, "print(state)"), say("Done."))
    notebook = start("print(stat)", first=FIRST, lab=old_lab)
    expect(notebook.output(1)).to_contain_text("NameError")
    notebook.add_and_run("%plan fix")
    notebook.button("Accept change").click()
    notebook.wait_for_status("completed")
    assert "".join(notebook.cells()[1]["source"]) == "print(state)"
    expect(notebook.output(1)).to_contain_text("before")


def test_under_a_server_with_a_newer_anywidget_commands_do_what_buttons_would(start, model):
    model.add(plan("Change"), code("state = 'after'"), say("Done."))
    notebook = start(*CELLS, first=FIRST, kernel="old")

    expect(notebook.static.get_by_text("%plan approve", exact=True)).to_be_visible()
    notebook.add_and_run("%plan approve")
    expect(notebook.static.get_by_text("Done.")).to_be_visible()
    expect(notebook.checklist).to_have_count(0)
    assert notebook.evaluate("state, seen") == "('after', [])"
