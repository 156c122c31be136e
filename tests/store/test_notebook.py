import json
from dataclasses import replace
from pathlib import Path

import nbformat
import pytest
from hypothesis import example, given, settings
from markdown_it import MarkdownIt

from jupyter_planner.errors import PlannerError
from jupyter_planner.plan.model import Cell, Change, Decision, Plan, Provenance, Step, StepStatus
from jupyter_planner.store.escaping import DOLLAR
from jupyter_planner.store.files import load_plan
from jupyter_planner.store.markdown import from_markdown, to_markdown
from tests.store.plans import from_notebook, plans, printed, sample, shown, text, to_notebook


def cell(notebook, id):
    return next(cell for cell in notebook["cells"] if cell["id"].endswith(id))


def edit(notebook, id, old, new):
    source = "".join(cell(notebook, id)["source"])
    assert old in source
    cell(notebook, id)["source"] = source.replace(old, new)


def markdown(source):
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def code(source, *tags):
    return {"cell_type": "code", "metadata": {"tags": list(tags)}, "source": source, "outputs": []}


def everywhere(words):
    step = Step(words, words, [words], note=words, checks=[words], id="a")
    step.cells = [Cell("x = 1", ran=True, changes=[Change("x", "made", "", warnings=(words,))])]
    return Plan(
        *[words] * 4,
        reason=words,
        steps=[step],
        decisions=[Decision(words, words, words)],
        answer=words,
        ungrounded=[words],
        provenance=Provenance(words, {words: words}, {words: words}, [words]),
    )


@given(plans)
def test_a_plan_comes_back_whole_from_a_valid_notebook(plan):
    notebook = to_notebook(plan)
    assert from_notebook(notebook) == plan
    nbformat.validate(notebook)


def test_a_reader_of_the_file_sees_a_warning_and_no_tick():
    change = Change("joined", "made", "9 × 2", warnings=("rows multiplied",))
    join = Cell("joined = a.merge(b)", ran=True, changes=[change])
    plan = Plan("Join", steps=[Step("Join them", status=StepStatus.COMPLETED, cells=[join])])
    notebook, twin = to_notebook(plan), to_markdown(plan)

    header = "".join(cell(notebook, "header")["source"])
    assert "1. ⚠ Join them — joined: rows multiplied" in header
    assert "⚠ completed" in twin and "✓" not in twin + json.dumps(notebook, ensure_ascii=False)
    assert from_notebook(notebook) == plan
    assert from_markdown(twin).steps[0].details == ""


@settings(max_examples=300)
@given(text)
def test_any_text_comes_back_from_any_field(words):
    plan = everywhere(words)
    assert from_notebook(to_notebook(plan)) == plan


@settings(max_examples=200)
@given(text)
@example("[[a]: http://x")
@example("1. [a]")
def test_no_text_becomes_html_an_image_a_link_or_a_diagram(words):
    plan = everywhere(words)
    sources = ["".join(c["source"]) for c in to_notebook(plan)["cells"] if "outputs" not in c]
    for source in (*sources, to_markdown(plan)):
        blocks = MarkdownIt("commonmark").enable("table").parse(source.replace(DOLLAR, "$"))
        for token in (*blocks, *(child for block in blocks for child in block.children or ())):
            assert token.type not in ("html_block", "html_inline", "image", "link_open")
            assert not token.info.strip().startswith("mermaid")


@pytest.mark.parametrize("words", ["$5", "$5 to $8"])
def test_no_two_prices_in_a_paragraph_can_be_taken_for_a_formula(words):
    plan = everywhere(words)
    plan.steps.append(Step(words, files=[words, words]))
    plan.decisions, plan.ungrounded = plan.decisions * 2, [words, words]
    plan.provenance.data_files["$"] = words
    sources = ["".join(c["source"]) for c in to_notebook(plan)["cells"] if "outputs" not in c]
    for source in (*sources, to_markdown(plan)):
        assert max(paragraph.count("$") for paragraph in source.split("\n\n")) <= 1
    assert from_notebook(to_notebook(plan)) == plan


def test_the_answer_keeps_harmless_markdown_and_says_when_and_on_what():
    plan = sample()
    plan.answer += "\n\n| a | b |\n|---|---|\n| 1 | p < 0.05 |"
    source = "".join(cell(to_notebook(plan), "answer")["source"])
    html = MarkdownIt("commonmark").enable("table").render(source)
    for part in ("<strong>9.0</strong>", "<li>2 adults", "<td>p &lt; 0.05", "2026-01-02"):
        assert part in html
    for part in ("masses.txt (14 B)", "Out of date", "1,000"):
        assert part in html


def test_a_format_1_file_opens_whole():
    assert (
        load_plan(Path(__file__).parent / "fixtures" / "total-body-mass-abc123.ipynb") == sample()
    )


def test_edits_to_the_cells_open_as_edits():
    notebook, expected = to_notebook(sample()), sample()
    edit(notebook, "header", "Plan: Total body mass", "Plan: Mass")
    edit(notebook, "header", ": kg —", ": lb —")
    edit(notebook, "header", "in kg", "in lb")
    edit(notebook, "parameters", "1000", "5")
    edit(notebook, "step-a00001", "Drop chicks", "Filter")
    edit(notebook, "step-a00001", "Keep adults.", "Keep adults.\n\nC:\\data has more.")
    edit(notebook, "code-a00001-c00001", "'kept'", "'left'")
    edit(notebook, "checks-a00001-c00001", ">= minimum", "> 0\nassert kept, 'empty'")
    edit(notebook, "answer", "weigh", "come to")
    expected.title, expected.goal = "Mass", "Total the body masses,\nin lb"
    expected.decisions[0] = replace(expected.decisions[0], choice="lb")
    expected.parameters = expected.parameters.replace("1000", "5")
    first = expected.steps[0]
    first.title, first.details = "Filter", "Keep adults.\n\nC:\\data has more."
    first.cells[0].code = first.cells[0].code.replace("'kept'", "'left'")
    first.cells[0].checks = ["min(kept) > 0", "kept"]
    expected.answer = expected.answer.replace("weigh", "come to")
    assert from_notebook(notebook) == expected


def test_steps_and_cells_can_be_added_moved_pasted_and_deleted():
    notebook = to_notebook(sample())
    cells = notebook["cells"]
    opening, first, third, answer = cells[:4], cells[4:7], cells[10:12], cells[12:]
    added = [markdown("## Report\nBriefly."), code("print(total)"), markdown("In words."), code("")]
    notebook["cells"] = [*opening, code("import os"), *third, third[1], *added, *first, *answer]
    plan = from_notebook(notebook)
    assert [step.title for step in plan.steps] == ["Add up", "Report", "Drop chicks"]
    assert plan.setup[-1].code == "import os"
    assert len({cell.id for cell in plan.steps[0].cells}) == 2
    report = plan.steps[1]
    assert (report.details, report.code) == ("Briefly.\n\nIn words.", "print(total)")
    assert report.written and report.edited and not report.cells[0].ran
    assert from_notebook(notebook) == plan == from_notebook(to_notebook(plan))


def test_a_users_check_that_joined_a_cell_is_edited_there():
    plan = sample()
    plan.steps[2].cells[0].checks = ["total > 0"]
    notebook = to_notebook(plan)
    edit(notebook, "checks-a00003-c00002", "> 0", "> 1")
    step = from_notebook(notebook).steps[2]
    assert (step.checks, step.cells[0].checks) == ([], ["total > 1"])


@pytest.mark.parametrize("id", ["folder", "checks-a00001-c00001"])
def test_code_added_to_a_generated_cell_is_in_view(id):
    notebook = to_notebook(sample())
    cell(notebook, id)["source"].append("\nsurprise()")
    plan = from_notebook(notebook)
    assert any("surprise()" in cell.code for cell in (*plan.setup, *plan.cells))


def test_with_all_metadata_and_ids_stripped_the_cells_still_say_what_the_plan_is():
    clean, notebook = sample(), to_notebook(sample(), outputs=False)
    notebook["metadata"] = {}
    for number, each in enumerate(notebook["cells"]):
        each |= {"metadata": {}, "id": str(number)}
    plan = from_notebook(notebook)
    for each in clean.cells:
        each.changes = []  # Only metadata holds them. Running the code finds them again.
    assert to_markdown(plan) == to_markdown(clean)
    assert [cell.ran for cell in plan.cells] == [True, False, True]
    assert [step.written for step in plan.steps] == [True, False, True]
    assert not any(cell.outputs for cell in plan.cells)


def test_crlf_and_a_bom_change_nothing(tmp_path):
    text = json.dumps(to_notebook(sample(), outputs=False), indent=1)
    notebook = json.loads(text)
    for each in notebook["cells"]:
        each["source"] = "".join(each["source"]).replace("\n", "\r\n")
    path = tmp_path / "plan.IPYNB"
    path.write_text(json.dumps(notebook, indent=1), "utf-8-sig", newline="\r\n")
    assert load_plan(path) == from_notebook(json.loads(text))


def test_only_code_that_ran_stays_runnable_in_a_cancelled_step():
    cells = [Cell("kept = 1", ran=True), Cell("never = 1", ["never"])]
    notebook = to_notebook(Plan("g", steps=[Step("s", status=StepStatus.CANCELLED, cells=cells)]))
    runnable = "".join(str(c["source"]) for c in notebook["cells"] if c["cell_type"] == "code")
    assert "kept" in runnable and "never" not in runnable


def test_nan_in_an_output_is_saved_as_json_that_a_browser_reads():
    plan = sample()
    plan.cells[0].outputs = [shown({"application/json": [float("nan")]})]
    assert from_notebook(to_notebook(plan)).cells[0].outputs == [
        shown({"application/json": [None]})
    ]


def test_an_ordinary_notebook_opens_with_its_headings_as_steps():
    cells = [
        markdown("# Penguins\nFrom Palmer."),
        code("n = 1", "parameters"),
        code("import os"),
        markdown("## Load\nThe CSV."),
        code("a = 1") | {"outputs": [printed(["x\n", "y"])]},
        code("# Not a heading\nb = 2"),
        markdown("Plot\n----\n```python\n# nor this\n```"),
        code("c = 3"),
        markdown("## Conclusion\nGentoos are heavy."),
    ]
    plan = from_notebook({"nbformat": 4, "cells": cells})
    assert (plan.title, plan.goal, plan.context) == ("Penguins", "Penguins", "From Palmer.")
    assert (plan.status, plan.approved, plan.parameters) == ("review", False, "n = 1")
    steps = [(step.title, len(step.cells)) for step in plan.steps]
    assert steps == [("Set up", 1), ("Load", 2), ("Plot", 1)]
    assert plan.steps[1].outputs == [printed("x\ny")]
    assert all(s.written for s in plan.steps) and not any(cell.ran for cell in plan.cells)
    assert plan.notes == "Conclusion: Gentoos are heavy."


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in list(children):
        yield value, key
        if isinstance(child, dict | list) and key != "source":
            yield from places(child)


def test_a_wrong_type_anywhere_is_refused_or_harmless():
    notebook, refused = to_notebook(sample()), 0
    for parent, key in places(notebook):
        original = parent[key]
        for wrong in (None, 7, "x", [[]], {"a": None}):
            parent[key] = wrong
            try:
                to_markdown(from_notebook(to_notebook(from_notebook(notebook))))
            except PlannerError:
                refused += 1
        parent[key] = original
    assert refused > 400
