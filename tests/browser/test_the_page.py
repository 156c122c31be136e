"""What the page shows is true, and what needs the user is in view."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab
from tests.browser.replies import IMPORTS, PICTURE, ask, blocking_until, code, plan
from tests.scripted import error, say, stall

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
    notebook.run(1)
    expect(notebook.checklist).to_contain_text("This is a replay")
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


@pytest.mark.parametrize("is_saved", [True, False], ids=["saved in review", "not saved"])
def test_a_page_reloaded_during_a_long_step_shows_it_and_can_stop_it(start, model, is_saved):
    endless = f"values.append(2)\nprint('working')\n{blocking_until('never')}"
    model.add(plan("Draw", "Hang", "Sum"), code(PICTURE), code(endless))
    notebook = start("%%plan\nDraw and hang", first=IMPORTS + "values = [1]")
    notebook.wait_for_status("review")
    if is_saved:
        notebook.save()
    notebook.button("Approve").click()
    expect(notebook.step(2).locator(".jpp-console")).to_have_text("working")

    notebook.reload()
    notebook.wait_for_status("running")
    expect(notebook.step(1).get_by_role("img", name="completed")).to_be_visible()
    expect(notebook.step(1)).to_contain_text("This output appears when the running code ends")
    expect(notebook.step(2).locator(".jpp-console")).to_have_text("working")
    expect(notebook.static).to_be_hidden()
    notebook.button("Stop").click()
    notebook.button("Interrupt").click()
    notebook.wait_for_status("stopped")
    expect(notebook.step(1).locator("img.jpp-figure")).to_be_visible()
    assert notebook.evaluate("values") == "[1]"


def test_a_long_plan_in_notebook_7_has_its_height_and_shows_what_it_needs(
    start, model, browser, server
):
    wide = "from IPython.display import HTML\nHTML('<table><tr>' + '<td>column' * 40)"
    steps = [code(f"print(*range({n}, {n} + 12), sep='\\n')\n{wide}") for n in range(10)]
    second_question = stall(ask("And the last rows?"))
    model.add(plan(*(f"Part {n}" for n in range(12))), *steps, ask(), second_question)
    lab = Lab(browser, server, "notebooks", width=700, height=600)
    notebook = start("%%plan\nTwelve parts", *["0"] * 15, lab=lab)

    expect(notebook.button("Approve")).to_be_in_viewport(ratio=1)
    notebook.button("Approve").click()
    expect(notebook.button("Answer")).to_be_in_viewport(ratio=1)
    expect(notebook.checklist.get_by_text("Which rows should go?")).to_be_in_viewport()
    assert notebook.output(1).bounding_box()["height"] > 2000

    notebook.button("Answer").click()
    editor = notebook.cell(0).locator(".cm-content")
    notebook.select(0)
    editor.click()
    lab.page.keyboard.type("# at work")
    second_question.release()
    expect(notebook.checklist).to_contain_text("And the last rows?")
    expect(notebook.button("Answer")).not_to_be_in_viewport()
    expect(editor).to_be_in_viewport()
    expect(editor).to_be_focused()
    lab.close_notebooks()
    lab.page.context.close()


def test_a_press_counts_if_the_page_moves_under_it_but_not_if_it_is_dragged_off(start, model):
    model.add(plan("Count"), ask())
    notebook = start("%%plan\nCount")
    mouse = notebook.page.mouse

    notebook.button("Reject").hover()
    mouse.down()
    mouse.move(5, 5)
    mouse.up()
    notebook.button("Approve").hover()
    mouse.down()
    notebook.cell(0).evaluate("cell => { cell.style.paddingTop = '3000px' }")
    notebook.node.locator(".jp-WindowedPanel-outer").evaluate("page => page.scrollTo(0, 0)")
    mouse.up()
    expect(notebook.button("Answer")).to_be_in_viewport(ratio=1)


def test_a_question_stays_in_view_when_the_outputs_above_it_grow_late(start, model):
    model.add(plan("Count", "Choose"), code("print(1)"), ask())
    notebook = start("%%plan\nCount")
    notebook.button("Approve").click()
    expect(notebook.button("Answer")).to_be_in_viewport(ratio=1)

    notebook.step(1).evaluate(
        """async step => {
            for (let frame = 0; frame < 100; frame++) await new Promise(requestAnimationFrame);
            step.closest(".jp-WindowedPanel-outer").style.overflowAnchor = "none";
            step.style.paddingTop = "3000px";
        }"""
    )
    expect(notebook.button("Answer")).to_be_in_viewport(ratio=1)


def test_notes_sent_while_code_runs_are_queued_until_the_model_has_them(start, model):
    model.add(plan("Wait", "Count"), code(f"print('working')\n{blocking_until('go')}"))
    model.add(error(401, "Wrong key"))
    notebook = start("%%plan --yes\nWait and count", first=IMPORTS)
    box = notebook.textbox("Message to the agent")
    queued = notebook.checklist.get_by_role("list", name="Queued messages").get_by_role("listitem")

    expect(notebook.step(1).locator(".jpp-console")).to_have_text("working")
    for note in ("Use metres", "Round it"):
        box.fill(note)
        box.press("Enter")
    expect(queued).to_have_text(["queued Use metres", "queued Round it"])
    expect(box).to_have_value("")
    (notebook.file.parent / "go").touch()
    notebook.wait_for_status("stopped")  # The server has refused the request that carried them.
    expect(queued).to_have_text(["queued Use metres", "queued Round it"])

    held = stall(code("b = 2"))
    model.add(held)
    notebook.button("Resume").click()
    assert held.started.wait(60)
    expect(queued).to_have_count(0)
    expect(notebook.checklist.locator(".jpp-background")).to_contain_text("Round it")
    told = json.dumps(model.requests[-1])
    assert "Use metres" in told and "Round it" in told


def test_a_formula_in_the_answer_is_typeset_and_prices_are_not(start, model):
    answer = r"The mean $\bar{x}$ lies between $120 and $450, at $\frac{1}{2}$ of the range."
    model.add(plan("Count"), code("print(120, 450, 1, 2)"), say(answer))
    notebook = start("%%plan --yes\nThe mean")
    shown = notebook.checklist.locator(".jpp-answer")

    expect(shown).to_contain_text("lies between $120 and $450, at")
    expect(shown).not_to_contain_text("bar")
    letter, bar = (part.bounding_box() for part in shown.locator("mover > *").all())
    assert bar["y"] < letter["y"]

    # The same file from someone else has its MathML stripped.
    expect(notebook.static).to_contain_text("lies between")
    notebook.save()
    foreign = notebook.file.with_name("foreign.ipynb")
    foreign.write_text(notebook.file.read_text().replace("Count", "Theirs"))
    theirs = notebook.lab.open(foreign.relative_to(notebook.lab.server.root).as_posix())
    expect(theirs.output(1)).to_contain_text(answer, use_inner_text=True)
