"""The saved plan runs: under Run All, under papermill, and in `verify`."""

import json
import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from jupyter_planner.plan.model import Cell, Plan, SetupCell, Step
from jupyter_planner.store.files import load_plan
from jupyter_planner.store.folder import PlanFolder
from jupyter_planner.store.fresh_kernel import fresh_kernel
from jupyter_planner.store.verify import verify
from tests.store.plans import add_sample_data, printed, sample


@pytest.mark.parametrize("plans", ["plans", "out/my plans", "../shared", "."])
@pytest.mark.parametrize("start", ["plans folder", "notebook's folder"])
def test_the_first_set_up_cell_ends_at_home_however_often_it_runs(
    tmp_path, monkeypatch, plans, start
):
    home = tmp_path / "plans"  # The notebook's own folder may have that name.
    home.mkdir()
    file = PlanFolder(home / plans, home).new()
    file.save(sample())
    code = "".join(json.loads(file.path.read_bytes())["cells"][2]["source"])
    monkeypatch.chdir(file.path.parent if start == "plans folder" else home)
    monkeypatch.setattr(sys, "path", list(sys.path))
    names = {"os": 1, "__builtins__": __builtins__}
    for _ in range(2):
        exec(code, names)
        assert home.samefile(os.getcwd()) and sys.path.count(os.getcwd()) == 1
    assert names == {"os": 1, "__builtins__": __builtins__}


@pytest.mark.kernel
def test_papermill_runs_a_plan_on_other_data_and_its_output_opens(tmp_path):
    import papermill

    add_sample_data(tmp_path)
    (tmp_path / "other.txt").write_text("1 2000")
    plan, folder = sample(), PlanFolder(tmp_path / "plans", tmp_path)
    plan.steps.append(
        Step("Write", cells=[Cell("%%writefile a.txt\nhi", ["open('a.txt').read()"])])
    )
    (file := folder.new()).save(plan)
    output = tmp_path / "out.ipynb"
    papermill.execute_notebook(
        file.path, output, {"source": "other.txt"}, cwd=folder.path, progress_bar=False
    )
    ran = load_plan(output)
    assert ran.steps[2].outputs[0]["data"]["text/plain"] == "2.0"
    assert ran.parameters == "source = 'other.txt'\nminimum = 1000" and ran.setup == plan.setup
    assert (tmp_path / "a.txt").read_text() == "hi\n"


@pytest.mark.kernel
def test_verify_passes_a_plan_that_reproduces_whatever_python3_means(tmp_path):
    spec = os.path.join(os.environ["JUPYTER_DATA_DIR"], "kernels", "python3")
    os.makedirs(spec)
    with open(os.path.join(spec, "kernel.json"), "w") as file:
        json.dump({"argv": ["no-such-python"], "display_name": "x", "language": "python"}, file)
    add_sample_data(tmp_path)
    with ThreadPoolExecutor() as pool:
        kernel = fresh_kernel(tmp_path, None, Future())
        report = pool.submit(verify, tmp_path / "p.ipynb", sample(), kernel=kernel).result()
    assert report.ok and json.loads(json.dumps(report.as_json()))["steps"][0]["matches"] is True
    assert report.text().split("\n")[1:] == [
        "✓ Set-up — ran",
        "✓ 1. Drop chicks — ran, checks held, results match",
        "– 2. Clear the list — not run: cancelled",
        "✓ 3. Add up — ran, checks held, results match",
    ]


@pytest.mark.kernel
def test_verify_tells_each_kind_of_failure_apart(tmp_path):
    cells = [
        Cell("print(2)", outputs=[printed("1\n")], ran=True),
        Cell("a = 1", ["a == 1", "a == 2"], ran=True),
        Cell("open('made', 'w')", id="risky"),
        Cell("1 / 0"),
        Cell("open('made', 'w')"),
    ]
    plan = Plan("g", steps=[Step("s", cells=[cell]) for cell in cells])
    report = verify(
        tmp_path / "p.ipynb", plan, kernel=fresh_kernel(tmp_path, None, Future()), skip=["risky"]
    )
    assert not report.ok and not (tmp_path / "made").exists()
    assert [line.partition(" — ")[2] for line in report.text().split("\n")[2:]] == [
        "ran, results differ: was “1”, now “2”",
        "ran, check failed: a == 2, results match",
        "not run: left out",
        "failed: ZeroDivisionError: division by zero",
        "not run: earlier code failed",
    ]


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("code", "timeout", "error"),
    [
        ("import time; time.sleep(60)", 2.5, "within 2.5 s"),
        ("import os; os._exit(1)", None, "died"),
    ],
)
def test_verify_survives_code_that_hangs_or_kills_the_kernel(tmp_path, code, timeout, error):
    plan = Plan("g", setup=[SetupCell(code)])
    report = verify(tmp_path / "p.ipynb", plan, kernel=fresh_kernel(tmp_path, timeout, Future()))
    assert not report.ok and error in report.setup.error
