"""A step's output looks as a cell's would."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.replies import IMPORTS, blocking_until, code, plan
from tests.scripted import say

pytestmark = pytest.mark.browser

TABLE = "import pandas as pd\npd.DataFrame({'mass': [3700, 5076]})"
FIGURE = "import matplotlib.pyplot as plt\nplt.figure(figsize=(3, 1))\nplt.plot([1, 3, 2]);"
PLOTLY = "import plotly.graph_objects as go\ngo.Figure(go.Bar(y=[1, 3, 2]), {'height': 250})"


def test_tables_and_figures_show_and_become_real_cells(start, model):
    model.add(plan("Table", "Figure", "Plotly"), code(TABLE, checks=["True"]), code(FIGURE))
    model.add(code(PLOTLY), say("All three are above."))
    notebook = start("%%plan --yes\nShow three things", "'the cell after'")

    notebook.wait_for_status("completed")
    expect(notebook.step(1).get_by_role("cell", name="5076")).to_be_visible()
    expect(notebook.step(2).locator("img")).to_be_visible()
    expect(notebook.step(3).locator(".js-plotly-plot .bars .point")).to_have_count(3)
    expect(notebook.output(2)).to_contain_text("the cell after")
    assert len(notebook.cells()[1]["outputs"]) == 2  # The two checklists, and nothing astray.

    notebook.button("Replace with cells").click()
    expect(notebook.checklist).to_have_count(0)
    expect(notebook.node.get_by_role("cell", name="5076")).to_be_visible()
    notebook.save()
    cells = nbformat.read(notebook.file, 4).cells
    assert cells[1].cell_type == "markdown"
    assert "Show three things" in cells[1].source
    with_outputs = [cell.source for cell in cells[1:] if cell.get("outputs")]
    assert with_outputs == [TABLE, FIGURE, PLOTLY, "'the cell after'"]
    assert not any("%%plan" in cell.source for cell in cells)


def test_progress_bars_move_while_the_code_runs(start, model):
    def halting(module, file):
        wait = blocking_until(file).replace("\n    ", " ").replace("not ", "n == 2 and not ")
        return f"from {module} import tqdm\nfor n in tqdm(range(4), mininterval=0):\n    {wait}"

    model.add(plan("Text", "Widget"), code(halting("tqdm", "a")))
    model.add(code(halting("tqdm.notebook", "b")), say("Done."))
    notebook = start("%%plan --yes\nShow progress", first=IMPORTS)

    for number, file, where in ((1, "a", ".jpp-console"), (2, "b", ".widget-hbox")):
        bar = notebook.step(number).locator(where)
        expect(bar).to_contain_text("2/4")
        (notebook.file.parent / file).touch()
        expect(bar).to_contain_text("4/4")
        expect(bar).not_to_contain_text("2/4")
    notebook.wait_for_status("completed")


def test_a_million_printed_lines_leave_the_page_and_the_files_small(start, model):
    model.add(plan("Print"), code("for n in range(1_000_000):\n    print('line', n)"), say("Done."))
    notebook = start("%%plan --yes\nPrint a lot")

    notebook.wait_for_status("completed")
    expect(notebook.step(1)).to_contain_text("line 999999")
    assert len(notebook.output(1).inner_html()) < 300_000
    assert notebook.checklist.bounding_box()["height"] < 1000
    notebook.save()
    sizes = [file.stat().st_size for file in notebook.file.parent.rglob("*.ipynb")]
    assert len(sizes) >= 2
    assert max(sizes) < 300_000
