"""Follow docs/walkthrough.md in a real JupyterLab, and check each thing that it says."""

from playwright.sync_api import expect

from tests.walkthrough import script


def follow(lab, folder, look=lambda name, top, bottom: None):
    """Returns the path of the plan's file.

    `look` is called for each of the page's pictures, with its name and the elements at its ends.
    """
    path = script.make_project(lab.server.root / folder)
    notebook = lab.open(f"{folder}/{path.name}")
    cell, checklist = notebook.cell(1), notebook.checklist

    notebook.run_all()
    notebook.radio("Leave them out").check()
    look("question", cell, cell)
    notebook.button("Answer").click()

    notebook.textbox("Step 4 title").fill(script.NEW_TITLE)
    look("review", cell, cell)
    notebook.button("Approve").click()

    notebook.wait_for_status("completed")
    expect(checklist).to_contain_text("4 of 4 · 1 warning")
    expect(checklist).to_have_attribute("data-tone", "warned")
    expect(notebook.step(2)).to_contain_text("multiplied: 342 → 644")
    expect(checklist).to_contain_text("Seen: 147 Pygoscelis adeliae")
    look("warning", cell, notebook.step(3))

    notebook.button("Undo step 2").click()
    notebook.wait_for_status("stopped")
    assert notebook.evaluate("'named' in globals(), len(birds)") == "(False, 342)"
    notebook.textbox("Message to the agent").fill(script.CORRECTION)
    look("undo", notebook.step(1), cell)
    notebook.button("Resume").click()

    expect(checklist).to_contain_text("Seen: 49 Pygoscelis adeliae")
    notebook.wait_for_status("completed")
    expect(checklist).not_to_contain_text("warning")
    expect(notebook.step(4).locator("img.jpp-figure")).to_be_visible()
    look("finished", notebook.step(2), notebook.button("Replace with cells"))

    notebook.textbox("Parameter YEAR").fill("2009")
    notebook.button("Run again").click()
    expect(checklist).to_contain_text("This answer was written for YEAR = 2007")
    notebook.wait_for_status("completed")
    expect(checklist.get_by_text("not run again")).to_have_count(2)
    look("again", notebook.step(2), notebook.button("Write the answer again"))
    notebook.button("Write the answer again").click()
    expect(checklist).to_contain_text("Seen: 52 Pygoscelis adeliae, 43 Pygoscelis papua, 24")
    expect(checklist).to_have_attribute("data-tone", "completed")

    expect(notebook.add_and_run("%plan verify")).to_contain_text("is verified in a fresh kernel.")
    link = checklist.locator("a.jpp-link")
    saved = path.parent / link.inner_text()
    link.click()
    shared = lab.in_front(f"{folder}/plans/{saved.name}")
    second_step = shared.node.locator(".jp-CodeCell", has_text="assert len(named) == len(birds)")
    expect(second_step).to_be_visible()
    look("shared", shared.cell(1), second_step)
    return saved
