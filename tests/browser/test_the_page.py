"""What the page shows is true, and what needs the user is in view."""

import pytest
from playwright.sync_api import expect

from tests.browser.replies import code, plan
from tests.scripted import say, stall

pytestmark = pytest.mark.browser


def test_cells_that_a_stop_cancelled_are_named_until_they_have_run(start, model):
    held = stall(code("a = 1"))
    model.add(plan("Count"), held)
    notebook = start("%%plan --yes\nCount", "print('second', a)", "print('third', a)")
    notice = notebook.checklist.locator(".jpp-cancelled-cells")

    assert held.started.wait(60)
    notebook.button("Stop").click()
    expect(notice).to_contain_text("2 cells that were queued behind the plan have not run")
    model.add(code("a = 1"), say("Done."))
    notebook.button("Resume").click()
    notebook.wait_for_status("completed")
    expect(notice).to_contain_text("from “print('second', a)” on. Run them now.")
    notebook.run(2)
    expect(notice).to_contain_text("has not run: “print('third', a)”")
    expect(notebook.static).to_contain_text("has not run: “print('third', a)”")
    notebook.run(3)
    expect(notice).to_have_count(0)
    expect(notebook.static).not_to_contain_text("queued")

    model.add(plan("Alone"))
    notebook.add_and_run("%%plan\nThe last cell")
    notebook.button("Free the kernel").click()
    expect(notebook.button("Free the kernel")).to_have_count(0)
    notebook.evaluate("1")
    expect(notebook.checklist).not_to_contain_text("queued")
