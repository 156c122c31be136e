"""Reloads, restarts, and front ends that cannot show the widget."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab, Server
from tests.browser.replies import ask, code, plan
from tests.scripted import say

pytestmark = pytest.mark.browser

PICTURE = (
    "import io, PIL.Image\nfrom IPython.display import Image\nfile = io.BytesIO()\n"
    "PIL.Image.new('RGB', (60, 30), 'teal').save(file, 'png')\nImage(file.getvalue())"
)


def test_a_plan_goes_on_after_a_reload_and_is_readable_after_a_restart(start, model):
    model.add(plan("Add up", "Draw"), code("print('sum', 40 + 2)"), code(PICTURE))
    model.add(say("The sum is 42."))
    notebook = start("%%plan\nAdd and draw")
    notebook.wait_for_status("review")

    notebook.reload()  # Nothing was saved, so the page comes back with no outputs.
    notebook.button("Approve").click()
    notebook.wait_for_status("completed")
    expect(notebook.static).to_contain_text("The sum is 42.")
    notebook.save()
    notebook.reload()
    expect(notebook.step(1).locator(".jpp-console")).to_have_text("sum 42")
    expect(notebook.static).to_be_hidden()

    notebook.restart()
    expect(notebook.checklist).to_contain_text("The kernel has restarted")
    expect(notebook.button("Undo step 1")).to_be_disabled()
    notebook.reload()
    expect(notebook.static.get_by_text("sum 42")).to_be_visible()
    expect(notebook.static.get_by_text("The sum is 42.")).to_be_visible()
    expect(notebook.static.locator("img.jpp-figure")).to_be_visible()
    broken = notebook.output(1).get_by_text("model not found")
    expect(broken).to_be_attached()
    expect(broken).to_be_hidden()

    # The same file from someone else: its styles are stripped, and it still has to read well.
    foreign = notebook.file.with_name("foreign.ipynb")
    foreign.write_text(notebook.file.read_text().replace("Add and draw", "Theirs"))
    notebook.lab.close_notebooks()
    theirs = notebook.lab.open(foreign.relative_to(notebook.lab.server.root).as_posix())
    expect(theirs.output(1).get_by_text("The sum is 42.")).to_be_visible()
    expect(theirs.output(1).locator("style")).to_have_count(0)
    expect(theirs.output(1)).to_contain_text("✓ 1. Add up")
    expect(theirs.output(1).locator("img")).to_have_js_property("naturalWidth", 60)


def test_restart_and_run_all_replays_with_the_model_server_down(start, model):
    model.add(plan("Double", "Add up"), code("numbers = [n * 2 for n in numbers]"))
    model.add(code("total = sum(numbers)\ntotal"), say("The total is 12."))
    cells = ["%%plan\nDouble and add", "print('total', total, os.getpid())"]
    notebook = start(*cells, first="import os\nnumbers = [1, 2, 3]")
    notebook.button("Approve").click()
    expect(notebook.output(2)).to_contain_text("total 12")
    model.__exit__(None)

    notebook.restart()
    process = notebook.evaluate("__import__('os').getpid()")
    notebook.run_all()
    expect(notebook.output(2)).to_have_text(f"total 12 {process}")
    notebook.wait_for_status("completed")
    expect(notebook.checklist).to_contain_text("with no model request")
    expect(notebook.checklist).to_contain_text("The total is 12.")
    expect(notebook.button("Plan again")).to_be_visible()


def test_a_replay_that_fails_offers_a_repair_and_then_to_plan_again(start, model):
    model.add(plan("Read"), code("value = int(open('value.txt').read())"), say("Done."))
    notebook = start("%%plan --yes\nRead the value", first="open('value.txt', 'w').write('1')")
    notebook.wait_for_status("completed")
    (notebook.file.parent / "value.txt").write_text("1.5")

    notebook.run(1)
    model.add(code("value = float(open('value.txt').read())"), say("Repaired."))
    notebook.button("Retry step 1").click()
    expect(notebook.checklist.locator(".jpp-answer")).to_contain_text("Repaired.")
    assert notebook.evaluate("value") == "1.5"

    notebook.run(1)
    model.add(plan("Another way"), code("value = 2"), say("Afresh."))
    expect(notebook.checklist).to_contain_text("with no model request")
    notebook.wait_for_status("completed")
    notebook.button("Plan again").click()
    expect(notebook.checklist.locator(".jpp-step")).to_contain_text(["Another way"])


def test_a_plan_changed_on_disk_opens_for_review_with_its_code_in_view(start, model):
    shown = "from IPython.display import HTML\nHTML('<i>' + 'stored</i>')"
    model.add(plan("Set"), code(f"value = 1\n{shown}"), say("Done."))
    notebook = start("%%plan --yes\nSet a value")
    notebook.wait_for_status("completed")
    notebook.restart()
    (saved,) = (notebook.file.parent / "plans").glob("*.ipynb")
    script = "<img src=x onerror=window.injected=1>"
    changed = saved.read_text().replace("value = 1", "value = 2")
    saved.write_text(changed.replace("<i>stored", f"{script}<i>stored"))

    notebook.run_all()
    notebook.wait_for_status("review")
    expect(notebook.checklist.locator(".jpp-code, .jpp-source").last).to_contain_text("value = 2")
    expect(notebook.checklist.locator(".jpp-code, .jpp-source").last).to_be_visible()
    notebook.button("Approve").click()
    notebook.wait_for_status("completed")
    assert notebook.evaluate("value") == "2"
    assert notebook.page.evaluate("window.injected") is None


def test_a_page_too_busy_for_anywidgets_deadline_still_gets_its_checklist(start, model, lab):
    model.add(plan("Add up"))
    lab.page.evaluate(
        """() => {
            const timeout = AbortSignal.timeout;
            AbortSignal.timeout = (ms) => {
                if (ms !== 2000) return timeout.call(AbortSignal, ms);
                AbortSignal.timeout = timeout;
                window.deadlineMissed = true;
                const late = new AbortController();
                queueMicrotask(() => late.abort());
                return late.signal;
            };
        }"""
    )
    notebook = start("%%plan\nAdd the numbers")
    expect(notebook.button("Approve")).to_be_visible()
    assert lab.page.evaluate("window.deadlineMissed")


def test_without_anywidget_on_the_server_commands_do_what_buttons_would(
    start, model, browser, tmp_path
):
    model.add(ask(), plan("Add up"), code("total = sum([1, 2, 3])\ntotal"), say("It is 6."))
    with Server(tmp_path, disabled=["anywidget"]) as server:
        lab = Lab(browser, server)
        notebook = start("%%plan\nAdd the numbers", lab=lab)

        expect(notebook.static.get_by_text("%plan answer NUMBER")).to_be_visible()
        expect(notebook.prompt(1)).to_have_text("[2]:")
        notebook.add_and_run("%plan answer 1")
        expect(notebook.static.get_by_text("%plan approve", exact=True)).to_be_visible()
        notebook.add_and_run("%plan approve")
        expect(notebook.static.get_by_text("It is 6.")).to_be_visible()
        expect(notebook.checklist).to_have_count(0)
        assert notebook.evaluate("total") == "6"
        assert "Keep all" in json.dumps(model.requests[1]["messages"][-1])
        lab.page.context.close()
