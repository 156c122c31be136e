"""Paths that the model is shown open in the kernel, and the saved plan runs from anywhere."""

import subprocess
import sys
from contextlib import closing

import nbformat
import pytest
from nbclient import NotebookClient

from jupyter_planner.data.files import Files
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.errors import PlannerError
from tests.harness import QUIET, Kernel, code, last_said, plan
from tests.scripted import call, say

pytestmark = pytest.mark.kernel

GOAL = "%%plan --yes\nAdd up the sales"
READ = "total = sum(map(int, open('data/sales.txt'))) + bonus\nprint('total', total)"
WRITE = "open('total.txt', 'w').write(str(total))"
LOAD = "bonus = int(open('data/bonus.txt').read())"
# tests/source/test_folder_changes.py has the other ways to spell a move.
MOVES = {"workspace": "", "%cd": "%cd ..", "chdir": "from os import chdir as go\ngo('..')"}


@pytest.fixture
def notebooks(project):
    (project / "data").mkdir()
    (project / "data/sales.txt").write_text("1\n2\n3\n")
    (project / "data/bonus.txt").write_text("10")
    (project / "notebooks").mkdir()
    (project / "notebooks/report.ipynb").write_text(nbformat.writes(nbformat.v4.new_notebook()))
    return project / "notebooks"


def kernel_for(notebooks, start):
    kernel = Kernel(start, attended=True)
    kernel.run(f"__vsc_ipynb_file__ = {str(notebooks / 'report.ipynb')!r}")
    kernel.run("%load_ext jupyter_planner")
    return closing(kernel)


def finish(kernel, source):
    """With no page to click in, the cell ends while the plan goes on."""
    kernel.run(source)
    kernel.run("run = __import__('jupyter_planner').Planner().session().runs[-1].wait()")
    assert kernel.value("[run.shortfall(), repr(run.live.question)]") == ["", "None"]


def add_up(kernel, server):
    server.add(
        call("glob", pattern="sales.*"),
        plan("Add", "Save"),
        code(READ),
        code(WRITE),
        say("It is 16."),
    )
    kernel.run(LOAD)
    finish(kernel, GOAL.replace("--yes", "--yes --background"))


def command(folder, *words):
    line = [sys.executable, "-m", "jupyter_planner", *words]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.long
@pytest.mark.parametrize("way", MOVES)
def test_a_plan_made_above_its_notebook_runs_again_from_anywhere(project, notebooks, server, way):
    if way == "workspace":
        (project / "pyproject.toml").unlink()  # The editor's workspace is the project.
    with kernel_for(notebooks, notebooks if MOVES[way] else project) as kernel:
        kernel.run(MOVES[way])
        add_up(kernel, server)
        assert "\ndata/sales.txt (" in last_said(server.requests[1])
        assert "6 bytes" in kernel.value("run.plan.provenance.data_files['data/sales.txt']")

        kernel.run("del bonus")
        finish(kernel, "%plan replay --background")
        assert kernel.value("[total, __import__('os').getcwd()]") == [16, str(project)]

    [file] = notebooks.glob("plans/*.ipynb")
    result = project / "total.txt"
    assert "is verified" in command(notebooks, "verify", file)
    result.unlink()
    command(project, "replay", file)
    assert result.read_text() == "16"

    result.unlink()
    in_its_folder = {"metadata": {"path": file.parent}}
    client = NotebookClient(nbformat.read(file, 4), resources=in_its_folder)
    client.extra_arguments = [QUIET]
    client.execute()
    assert result.read_text() == "16"


def test_in_a_kernel_beside_the_notebook_it_runs_where_its_files_are(project, notebooks, server):
    with kernel_for(notebooks, project) as kernel:
        add_up(kernel, server)
    with kernel_for(notebooks, notebooks) as kernel:
        finish(kernel, "%plan replay --background")
        assert kernel.value("[total, __import__('os').getcwd()]") == [16, str(notebooks)]
        assert "The plan's code runs in ../, because" in str(kernel.value("run.live.notices"))
        assert not (notebooks / "total.txt").exists()

        (project / "data/sales.txt").write_text("5\n")
        assert "data/sales.txt has changed" in kernel.run("%plan show").text


def test_a_user_who_moves_to_other_files_of_the_same_names_gets_those(project, notebooks, server):
    (project / "june/data").mkdir(parents=True)
    (project / "june/data/sales.txt").write_text("100\n")
    (project / "june/data/bonus.txt").write_text("1")
    with kernel_for(notebooks, project) as kernel:
        add_up(kernel, server)
    with kernel_for(notebooks, project / "june") as kernel:
        finish(kernel, "%plan replay --background")
        assert kernel.value("total") == 101


def test_paths_follow_a_step_that_changes_folder(planner, project, notebooks, server):
    server.add(
        plan("Move", "Read"),
        code("import os\nos.chdir('notebooks')"),
        call("glob", pattern="sales.*"),
        call("read_file", path="../data/sales.txt"),
        code("len(open('../data/sales.txt').read())"),
        say("Done."),
    )
    assert planner.run("Read it", yes=True).status == "completed"
    assert "\n../data/sales.txt (" in last_said(server.requests[3])
    assert "1\n2\n3" in last_said(server.requests[4]).replace("\t", "\n")


def test_from_a_folder_outside_the_project_only_the_project_is_read(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/sales.txt").write_text("1")
    (tmp_path / "private.txt").write_text("2")
    files = Files(tmp_path / "project", [], Privacy.SCHEMA, working=lambda: tmp_path)
    assert files.ls() == "project/sales.txt"
    with pytest.raises(PlannerError, match="outside the project"):
        files.read_file("private.txt")
