"""A follow-up has its parent's parameters, checks and decisions, and its file runs alone."""

import os

import papermill
import pytest

from jupyter_planner import load_plan
from tests.environments import environment_without_the_project, register_kernel
from tests.harness import cell, code, plan, restarted, sent
from tests.run.rerunning import GOAL, MONTHLY, SALES, printed, run_steps
from tests.scripted import call, say

LARGEST = "print(MONTH, df.units.max())"
ANOTHER_MONTH = """\
MONTH = "04"
everything = pd.read_csv("sales.csv", dtype={"month": str})
other = everything[everything.month == MONTH]
print(MONTH, other.units.sum(), "against", df.units.sum())"""


@pytest.fixture(autouse=True)
def sales(project):
    (project / "sales.csv").write_text(SALES + "06,100\n")


@pytest.fixture
def march(planner, server):
    return run_steps(planner, server, *MONTHLY, answer="The total is 6.")


@pytest.fixture
def follow_up(planner, server):
    return lambda *steps: run_steps(planner, server, *steps, goal="And more", continue_=True)


@pytest.fixture
def under_papermill(project, tmp_path_factory):
    """Runs a plan's file in a kernel that has no jupyter_planner, and returns the notebook."""
    python = environment_without_the_project(tmp_path_factory.mktemp("bare"))
    register_kernel(python, os.environ["JUPYTER_DATA_DIR"], "bare")

    def execute(run, **values):
        out = tmp_path_factory.mktemp("out") / "out.ipynb"
        options = {"kernel_name": "bare", "cwd": project, "progress_bar": False}
        papermill.execute_notebook(run.path, out, values, **options)
        return out

    return execute


@pytest.mark.kernel
@pytest.mark.long
def test_papermill_gives_the_month_and_the_answer_names_its_own(march, under_papermill):
    out = under_papermill(march, MONTH="04")
    assert printed(load_plan(out)) == "04 60\n"
    answer = papermill.iorw.load_notebook_node(str(out)).cells[-1].source
    assert "The total is 6." in answer and "**Written for**: MONTH = '03'" in answer


@pytest.mark.kernel
@pytest.mark.long
def test_papermill_is_stopped_from_reading_the_month_as_a_number(march, under_papermill):
    with pytest.raises(papermill.PapermillExecutionError, match="to papermill with -r"):
        under_papermill(march, MONTH=4)
    assert not load_plan(march.path).setup


@pytest.mark.kernel
@pytest.mark.long
def test_papermill_gives_a_follow_up_the_month_and_its_parents_checks(
    march, follow_up, under_papermill
):
    largest = follow_up(LARGEST)
    assert printed(load_plan(under_papermill(largest, MONTH="04"))) == "04 20\n"
    with pytest.raises(papermill.PapermillExecutionError, match="units > 0"):
        under_papermill(largest, MONTH="05")


@pytest.mark.kernel
@pytest.mark.long
def test_a_follow_up_that_sets_another_month_keeps_both_live(march, follow_up, under_papermill):
    both = follow_up(ANOTHER_MONTH)
    assert printed(both.plan) == "04 30 against 3\n"
    assert (both.parameters["MONTH"], both.parameters["EARLIER_MONTH"]) == ("04", "03")
    assert printed(load_plan(under_papermill(both))) == "04 30 against 3\n"
    assert printed(load_plan(under_papermill(both, MONTH="06"))) == "06 100 against 3\n"
    out = under_papermill(both, MONTH="06", EARLIER_MONTH="04")
    assert printed(load_plan(out)) == "06 100 against 30\n"
    with pytest.raises(papermill.PapermillExecutionError, match="units > 0"):
        under_papermill(both, EARLIER_MONTH="05")


@pytest.mark.kernel
@pytest.mark.long
def test_a_follow_up_writes_the_file_that_it_reads_again(
    planner, server, follow_up, project, under_papermill
):
    run_steps(planner, server, *MONTHLY, "df.to_csv('part.csv')")
    reader = follow_up("print(pd.read_csv('part.csv').units.sum())")
    assert printed(load_plan(under_papermill(reader, MONTH="04"))) == "30\n"


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize(
    ("step", "values", "result"),
    [
        (LARGEST, {"MONTH": "04"}, "04 20\n"),
        (ANOTHER_MONTH, {"MONTH": "06"}, "06 100 against 3\n"),
        (ANOTHER_MONTH, {"EARLIER_MONTH": "06"}, "04 30 against 100\n"),
    ],
    ids=["inherited", "own", "earlier"],
)
def test_a_follow_up_runs_again_with_other_values(
    march, follow_up, planner, is_new, step, values, result
):
    before, parent = follow_up(step), march.path.read_bytes()
    was, first = before.parameters, printed(before.plan)
    run = (restarted(planner) if is_new else planner).replay(before.plan.id, values)
    assert (run.status, printed(load_plan(run.path))) == ("completed", result), run.reason
    assert run.parameters == was | values and march.path.read_bytes() == parent
    assert printed(run.rerun({name: was[name] for name in values}).plan) == first


def test_a_false_check_of_the_parents_stops_a_follow_up(march, follow_up):
    run = follow_up(LARGEST).rerun({"MONTH": "05"})
    assert run.status == "stopped" and "units > 0" in run.reason
    assert printed(load_plan(run.path)) == "03 2\n" and run.namespace["MONTH"] == "03"


def test_a_follow_up_is_marked_when_its_parent_moves_on_and_then_follows(march, follow_up):
    largest = follow_up(LARGEST)
    march.rerun({"MONTH": "04"})
    assert "MONTH was '03', and is now '04'" in largest.stale[1]
    saved = load_plan(largest.rerun().path)
    assert (printed(saved), largest.stale) == ("04 20\n", {})
    assert "MONTH = '04'" in saved.parameters.replace('"', "'")


def test_the_parent_is_right_after_its_follow_up_has_set_another_month(march, follow_up, planner):
    follow_up(ANOTHER_MONTH)
    assert printed(march.rerun({"FACTOR": 10}).plan) == "03 30\n"
    later = restarted(planner)
    for _ in range(2):
        assert printed(later.run(GOAL).plan) == "03 30\n"
        assert printed(later.run("And more", continue_=True).plan) == "04 30 against 3\n"


def test_a_month_from_the_users_cell_is_inherited_too(planner, server, follow_up):
    cell(planner, "import pandas as pd\nMONTH = '03'")
    cell(planner, "df = pd.read_csv('sales.csv', dtype={'month': str})")
    run_steps(planner, server, "df = df[df.month == MONTH]")
    largest = follow_up(LARGEST)
    assert printed(largest.rerun({"MONTH": "04"}).plan) == "04 20\n"
    assert printed(restarted(planner).replay(parameters={"MONTH": "06"}).plan) == "06 100\n"


def test_a_follow_up_holds_its_parents_decisions_and_its_model_is_told(planner, server):
    options = [{"label": "Net", "recommended": True}, {"label": "Gross"}]
    server.add(call("ask_user", question="Net or gross?", options=options))
    run_steps(planner, server, *MONTHLY)
    server.add(plan("More"), code(LARGEST), say("Done."))
    run = planner.run("And more", yes=True, continue_=True)
    [decision] = load_plan(run.path).decisions
    assert decision.question == "Net or gross?" and "Net or gross?" in sent(server)
