"""A notebook that is shared without its plans, with no browser."""

import shutil
import subprocess

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError

from tests.harness import code, plan
from tests.magics.test_headless import under_nbclient, write
from tests.no_ports import PYTHON_M
from tests.scripted import say

pytestmark = pytest.mark.kernel


@pytest.fixture
def shared(project, server):
    """The notebook, and the name of the plan file that it lacks."""
    server.add(plan("Make it"), code("x = 21\nprint('made', x)"), say("It is made."))
    path = write(project, "--yes")
    nbformat.write(under_nbclient(path), path)
    [file] = project.glob("plans/*.ipynb")
    shutil.rmtree(file.parent)
    server.requests.clear()
    return path, f"plans/{file.name}"


@pytest.mark.long
def test_with_no_model_it_names_the_file_and_keeps_the_result(shared, monkeypatch):
    path, file = shared
    monkeypatch.delenv("JUPYTER_PLANNER_MODEL")
    command = [*PYTHON_M, "nbconvert", "--execute", "--inplace", "--allow-errors", path]
    results = []
    for _ in range(2):
        subprocess.run(command, check=True, capture_output=True)
        _checklist, result, error = nbformat.read(path, 4).cells[1].outputs
        assert f"{file}, is missing" in error.evalue and "--fresh" in error.evalue
        results.append(result.data)
    assert results[0] == results[1]
    for words in ("made 21", "It is made.", "Nothing ran"):
        assert words in result.data["text/html"] and words in result.data["text/plain"]


def test_with_a_model_it_stops_too_even_where_the_kernel_is_told_of_no_notebook(shared, server):
    path, file = shared
    with pytest.raises(CellExecutionError, match=f"{file}, is missing"):
        under_nbclient(path)
    assert not server.requests
