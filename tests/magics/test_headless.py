"""Notebooks under nbclient, papermill and nbconvert, and terminal IPython."""

import subprocess
import sys

import nbformat
import papermill
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tests.harness import code, plan
from tests.no_ports import PYTHON_M
from tests.scripted import call, error, say

pytestmark = pytest.mark.kernel


def under_nbclient(path):
    notebook = nbformat.read(path, 4)
    return NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()


def under_papermill(path):
    return papermill.execute_notebook(
        path, path.with_name("out.ipynb"), cwd=path.parent, progress_bar=False
    )


def write(project, options):
    sources = ["%load_ext jupyter_planner", f"%%plan {options}\nMake x", "print(x * 2)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    notebook.metadata.kernelspec = {
        "name": "python3",
        "display_name": "Python",
        "language": "python",
    }
    nbformat.write(notebook, project / "work.ipynb")
    return project / "work.ipynb"


@pytest.mark.parametrize("execute", [under_nbclient, under_papermill])
def test_with_yes_the_plan_ends_before_the_next_cell(project, server, execute):
    server.add(call("ask_user", question="Which?", options=["First", "Second"]), plan("Make it"))
    server.add(code("x = 21\nprint('made', x)"), say("It is made."))
    cells = execute(write(project, "--yes")).cells
    assert cells[2].outputs[0].text == "42\n"
    [shown] = cells[1].outputs
    assert all(
        text in shown.data["text/html"] for text in ("Make it", "made 21", "It is made.", "First")
    )


@pytest.mark.parametrize("execute", [under_nbclient, under_papermill])
def test_without_yes_no_code_runs_and_the_cell_says_how_to_approve(project, server, execute):
    server.add(plan("Make it"), code("open('ran', 'w')"))
    with pytest.raises((CellExecutionError, papermill.PapermillExecutionError), match="add --yes"):
        execute(write(project, ""))
    assert len(server.requests) == 1 and len(list(project.glob("plans/*.ipynb"))) == 1


@pytest.mark.long
def test_nbconvert_makes_a_page_with_the_checklist_the_results_and_the_answer(project, server):
    server.add(plan("Make it"), code("x = 21\nprint('made', x)"), say("It is made."))
    command = [*PYTHON_M, "nbconvert", "--execute", "--to=html", "--stdout"]
    page = subprocess.check_output([*command, write(project, "--yes")], text=True)
    assert all(text in page for text in ("Make it", "made 21", "It is made."))


def test_an_unfinished_plan_fails_its_cell(project, server):
    server.add(plan("a", "b"), code("x = 1"), error(401, "Bad key"))
    with pytest.raises(CellExecutionError, match="stopped with 1 of 2"):
        under_nbclient(write(project, "--yes"))


def test_terminal_ipython_shows_text(project, server):
    server.add(plan("Make it"), code("x = 21\nx"), say("It is made."))
    (project / "work.ipy").write_text("%load_ext jupyter_planner\n%%plan --yes\nMake x")
    source = (
        "%load_ext jupyter_planner\nget_ipython().run_cell_magic('plan', '--draft', 'Make x')\n"
    )
    (project / "work.ipy").write_text(f"{source}%plan approve\nprint(x * 2)")
    done = subprocess.run(
        [sys.executable, "-m", "IPython", "work.ipy"],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert "✓ 1. Make it" in done.stdout and done.stdout.endswith("42\n"), done.stdout + done.stderr
