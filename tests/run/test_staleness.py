"""A result is marked for as long as what it was made from is different."""

import importlib
import sys

import pytest

from jupyter_planner import load_plan
from jupyter_planner.run.open_plan import Start
from jupyter_planner.ui import plain
from jupyter_planner.ui.run_view import RunView
from tests.harness import cell, opened, restarted
from tests.run.rerunning import GOAL, MONTHLY, SALES, printed, ran, run_steps

TABLE = "import pandas as pd\nx = pd.DataFrame({'n': [1, 2], 's': ['a', None]})"


def marks(run):
    """As the checklist has them, with no call that would bring them up to date."""
    return {run.plan.number(run.plan.step(id)): why for id, why in run.live.stale.items()}


def test_a_changed_setting_marks_the_steps_that_depend_on_it_until_it_is_put_back(planner, server):
    cell(planner, "rate = 2")
    run = run_steps(planner, server, "a = 1", "b = [rate]", "print(a)", "print(b)")
    cell(planner, "rate = 3")
    assert marks(run) == dict.fromkeys([2, 4], "rate was 2, and is now 3")
    view = RunView.of(run)
    shown = plain.checklist(view, code=False, results=True, commands=False)
    assert view.tone == "stale" and "This answer is out of date: rate was 2" in shown
    cell(planner, "rate = 2")
    assert not marks(run) and RunView.of(run).tone == "completed"


def test_a_saved_answer_is_fresh_again_once_the_results_are_back(planner, server):
    cell(planner, "rates = {'a': 2}")
    path = run_steps(planner, server, "print(rates)").path
    for source, is_stale in (("rates['a'] = 3", True), ("rates['a'] = 2", False)):
        planner = restarted(planner)
        cell(planner, "rates = {'a': 2}\n" + source)
        assert not marks(planner.run(GOAL)) and load_plan(path).stale == is_stale


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (TABLE, "x.loc[0, 'n'] = 5"),
        (TABLE, "x.loc[0, 's'] = 'b'"),
        (TABLE, "x = x.rename(columns={'n': 'm'})"),
        (TABLE, "x.index = [1, 0]"),
        (TABLE, "alias = x\nalias['new'] = 1"),
        (TABLE, "def clean(): x['n'] += 1\nclean()"),
        (TABLE, "del x"),
        ("import numpy as np\nx = np.zeros(3)", "x[1] = 1"),
        ("import polars as pl\nx = pl.DataFrame({'n': [1, 2]})", "x = x.reverse()"),
        ("x = {'a': [1]}", "x['a'].append(2)"),
        ("def x(): return 1", "def x(): return 2"),
        ("import types\nx = types.SimpleNamespace(a=1)", "x.a = 2"),
    ],
)
def test_any_kind_of_variable_is_marked_and_clears_when_it_is_made_again(
    planner, server, make, change
):
    cell(planner, make)
    run = run_steps(planner, server, "y = [x]")
    cell(planner, "print(x)\nunrelated = [1]\nunrelated.append(2)")
    assert not marks(run)
    cell(planner, change)
    assert marks(run)[1].startswith("x ")
    cell(planner, make)
    assert not marks(run)


def test_a_table_too_large_to_compare_is_doubted(planner, server):
    cell(planner, "import numpy as np\nx = np.zeros(8_000_000)")
    run = run_steps(planner, server, "print(x.sum())", "N = 1\nprint(N)")
    cell(planner, "x.mean()")
    assert not marks(run)
    cell(planner, "x[1] = 1")
    assert marks(run) == {1: "x may have changed"}
    assert printed(run.rerun({"N": 2}).plan) == "1.0\n2\n" and not marks(run)


def test_the_plans_own_changes_and_work_built_on_them_mark_nothing(planner, server):
    cell(planner, TABLE + "\nbox = [x]")
    run = run_steps(planner, server, "print(len(box))", "x['n'] *= 2", "y = x.n.sum()")
    cell(planner, "x = x.dropna()\ny = y + 1")
    assert not marks(run)
    cell(planner, "x = pd.DataFrame({'n': [7]})")
    assert marks(run) == dict.fromkeys([2, 3], "x has changed")


@pytest.fixture
def march(planner, server, project):
    (project / "sales.csv").write_text(SALES)
    return run_steps(planner, server, *MONTHLY)


def test_a_parameter_that_the_user_sets_marks_its_steps(march, planner):
    cell(planner, "MONTH = '04'")
    assert marks(march) == dict.fromkeys([2, 4], "MONTH was '03', and is now '04'")
    assert ran(march.rerun()) == [2, 4] and not marks(march)


def test_a_changed_file_marks_its_steps_and_is_read_again(march, project):
    (project / "sales.csv").write_text(SALES + "03,4\n")
    assert march.stale == dict.fromkeys([1, 2, 4], "sales.csv has changed")
    (project / "sales.csv").write_text(SALES)
    assert not march.stale
    (project / "sales.csv").write_text(SALES + "03,4\n")
    assert (ran(march.rerun()), printed(march.plan), march.stale) == ([1, 2, 4], "03 14\n", {})


def test_results_from_another_kernel_are_held_against_their_files(march, planner, project):
    (project / "sales.csv").write_text(SALES + "03,4\n")
    assert marks(opened(restarted(planner), march.path, Start.HOLD))[4] == "sales.csv has changed"


def test_a_new_file_that_matches_a_pattern_marks_the_step(planner, server, project):
    run = run_steps(planner, server, "import glob\nprint(len(glob.glob('*.csv')))")
    (project / "new.csv").write_text("a\n")
    assert run.stale == {1: "*.csv has changed"}


def test_a_file_behind_the_users_table_marks_it_and_run_again_reads_it(planner, server, project):
    (project / "sales.csv").write_text(SALES)
    cell(planner, "import pandas as pd\nsales = pd.read_csv('sales.csv')")
    run = run_steps(planner, server, "a = 1", "print(len(sales))")
    (project / "sales.csv").write_text(SALES + "03,4\n")
    assert run.stale == {2: "sales.csv has changed"}
    assert (ran(run.rerun()), printed(run.plan), run.stale) == ([2], "6\n", {})


def test_a_reloaded_module_marks_the_step(planner, server, project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    monkeypatch.delitem(sys.modules, "tidy", raising=False)
    (project / "tidy.py").write_text("def n(): return 1\n")
    run = run_steps(planner, server, "import tidy\nprint(tidy.n())", "N = 1\nprint(N)")
    (project / "tidy.py").write_text("def n(): return 222\n")
    importlib.reload(sys.modules["tidy"])
    assert run.stale == {1: "tidy has changed"}
    assert printed(run.rerun({"N": 2}).plan) == "222\n2\n"
    del sys.modules["tidy"]
