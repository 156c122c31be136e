"""The worked notebooks replay with no model, and their plans stand alone."""

import os
import re
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest
from nbclient import NotebookClient

from jupyter_planner import load_plan
from tests.environments import environment_without_the_project, register_kernel

pytestmark = pytest.mark.long

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
PLANS = sorted(path.name for path in NOTEBOOKS.glob("plans/*.ipynb"))


@pytest.fixture
def copy(project):
    return Path(shutil.copytree(NOTEBOOKS, project / "elsewhere"))


def printed(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return "".join(output.text for output in outputs if output.get("name") == "stdout")


@pytest.mark.parametrize(
    ("name", "last"), [("cleaning", "datetime64"), ("join", "344"), ("baseline", "0.92")]
)
def test_a_worked_notebook_replays_with_no_model(copy, server, monkeypatch, name, last):
    monkeypatch.setenv("JUPYTER_PLANNER_TRUST", "1")
    notebook = nbformat.read(copy / f"{name}.ipynb", 4)
    cells = NotebookClient(notebook, resources={"metadata": {"path": copy}}).execute().cells
    assert last in cells[-1].outputs[0].data["text/plain"] and not server.requests
    assert not any(load_plan(copy / "plans" / plan).stale for plan in PLANS)
    if name == "join":
        assert "multiplied" in cells[4].outputs[0].data["text/plain"]
        assert cells[7].outputs[0].data["text/plain"] == "344"


@pytest.mark.parametrize("name", PLANS)
def test_a_plan_gives_the_same_numbers_without_us_and_runs_on_another_file(copy, project, name):
    register_kernel(
        environment_without_the_project(project / "bare"), os.environ["JUPYTER_DATA_DIR"], "bare"
    )
    path = copy / "plans" / name
    notebook = nbformat.read(path, 4)
    saved = printed(notebook)
    NotebookClient(
        notebook, kernel_name="bare", resources={"metadata": {"path": path.parent}}
    ).execute()
    assert printed(notebook) == saved != ""
    assert not load_plan(path).ungrounded

    parameter, original = re.search(r'(penguins\w*) = "(.+)"', load_plan(path).parameters).groups()
    pd.read_csv(copy / original).iloc[::3].to_csv(copy / "fewer.csv", index=False)
    other = papermill.execute_notebook(
        path,
        project / "out.ipynb",
        {parameter: "fewer.csv"},
        kernel_name="bare",
        cwd=copy,
        progress_bar=False,
    )
    assert printed(other) not in (saved, "")
