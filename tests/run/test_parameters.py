"""Running a plan again with other values, through every door."""

import json

import pytest

from jupyter_planner import PlannerError, load_plan
from jupyter_planner.cli import main
from jupyter_planner.plan import commands as c
from jupyter_planner.run.open_plan import Start
from jupyter_planner.ui.wording import answer_flags
from tests.harness import attended, cell, code, last_said, opened, plan, restarted, send, sent
from tests.run.rerunning import GOAL, MONTHLY, SALES, printed, ran, run_steps
from tests.scripted import call, say


@pytest.fixture(autouse=True)
def sales(project):
    (project / "sales.csv").write_text(SALES)


@pytest.fixture
def march(planner, server):
    return run_steps(planner, server, *MONTHLY, answer="The total is 6.")


def earlier_plans(project):
    return [load_plan(path) for path in sorted(project.glob("plans/earlier/*/*/*.ipynb"))]


def test_constants_of_the_first_step_are_parameters_of_the_later_ones(march):
    assert march.parameters == {"MONTH": "03", "FACTOR": 2, "sales_path": "sales.csv"}
    assert printed(march.plan) == "03 6\n"


def test_only_the_dependent_steps_run_from_the_state_that_they_first_had(march, server):
    assert ran(march.rerun({"MONTH": "04"})) == [2, 4] and printed(march.plan) == "04 60\n"
    assert ran(march.rerun({"FACTOR": 1})) == [4] and printed(march.plan) == "04 30\n"
    assert ran(march.rerun()) == [1, 2, 3, 4] and not server.requests
    saved = load_plan(march.path)
    assert (printed(saved), "MONTH = '04'" in saved.parameters) == ("04 30\n", True)


def test_a_new_kernel_runs_everything(march, planner, server):
    run = restarted(planner).replay(parameters={"MONTH": "04"})
    assert (ran(run), printed(run.plan), server.requests) == ([1, 2, 3, 4], "04 60\n", [])


def test_a_replay_from_the_file_reuses_this_kernels_work(march, planner):
    run = planner.replay(march.plan.id, {"FACTOR": "10"})
    assert (ran(run), printed(run.plan)) == ([4], "03 30\n")


def test_the_command_line_keeps_a_leading_zero(march, capsys):
    march.close()
    assert main(["replay", "-p", "MONTH=04", "-p", "FACTOR=3", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["parameters"]["MONTH"] == "04" and result["stale"]
    assert "MONTH = '03'" in result["answered_for"]
    assert printed(load_plan(march.path)) == "04 90\n"


@pytest.mark.parametrize(
    ("pair", "said"),
    [
        ("month=04", "no parameter 'month'. Did you mean MONTH?"),
        ("FACTOR=two", "FACTOR takes a whole number"),
        ("FACTOR=2.5", "FACTOR takes a whole number"),
    ],
)
def test_a_wrong_name_or_type_lists_the_right_ones_and_runs_nothing(march, capsys, pair, said):
    before, df = march.path.read_bytes(), march.namespace["df"]
    assert main(["replay", "-p", pair]) == 2
    with pytest.raises(PlannerError) as refusal:
        march.rerun(dict([pair.split("=")]))
    for message in (capsys.readouterr().err, str(refusal.value)):
        assert said in message and "MONTH (text), FACTOR (a whole number)" in message
    assert march.path.read_bytes() == before and march.namespace["df"] is df


def test_a_credential_is_no_value(march):
    with pytest.raises(PlannerError, match="environment variable"):
        march.rerun({"sales_path": "postgresql://me:s3cr3tpassw0rd@host/db"})


def test_a_false_check_stops_the_run_and_leaves_the_saved_results(march):
    before = march.path.read_bytes()
    assert march.rerun({"MONTH": "05"}).status == "failed" and "Check failed" in march.reason
    assert march.path.read_bytes() == before and "total" not in march.namespace
    assert ran(march.rerun({"MONTH": "04"}))[0] == 2
    assert printed(load_plan(march.path)) == "04 60\n"


def test_putting_a_mistyped_value_right_does_not_load_again(planner, server):
    keep = code("TOP = 1\nkept = rows[:TOP]", checks=["kept"])
    run = run_steps(planner, server, "rows = [1, 2, 3]", keep, "print(kept)")
    assert run.rerun({"TOP": 0}).status == "failed"
    assert (ran(run.rerun({"TOP": 2})), printed(run.plan)) == ([2, 3], "[1, 2]\n")


def test_the_users_value_for_a_parameter_is_not_reset(march, planner):
    cell(planner, "MONTH = '04'")
    run = opened(planner, march.path, Start.REPLAY)
    assert (ran(run), printed(run.plan), run.parameters["MONTH"]) == ([2, 4], "04 60\n", "04")
    later = restarted(planner)
    cell(later, "FACTOR = 1")
    assert printed(later.run(GOAL).plan) == "04 30\n"


def test_a_variable_that_cannot_be_the_parameter_is_not_overwritten(march, planner):
    cell(planner, "MONTH = 4")
    run = planner.run(GOAL)
    assert run.status == "stopped" and "del MONTH" in run.reason and run.namespace["MONTH"] == 4


def test_another_plans_parameter_of_the_same_name_is_not_taken(march, planner, server):
    other = run_steps(planner, server, "FACTOR = 7\nprint(FACTOR)", goal="Something else")
    assert other.parameters == {"FACTOR": 7}
    assert printed(march.rerun({"MONTH": "04"}).plan) == "04 60\n"


def test_a_value_that_a_step_overrode_is_not_taken_back_by_run_all(planner, server):
    cell(planner, "LIMIT = 3\ndef limit(): return LIMIT")
    run = run_steps(planner, server, "LIMIT = 5\nprint(limit())")
    assert printed(run.plan) == "5\n"
    later = restarted(planner)
    cell(later, "LIMIT = 3\ndef limit(): return LIMIT")
    again = later.run(GOAL)
    assert printed(again.plan) == "5\n" and printed(again.rerun({"LIMIT": 6}).plan) == "6\n"


def test_a_second_value_for_a_name_is_a_parameter_of_its_own(planner, server):
    run = run_steps(planner, server, "N = 1\nprint(N)", "N = 2\nprint(N)")
    assert run.parameters == {"N": 1, "N_2": 2}
    assert printed(run.rerun({"N": 5}).plan) == "5\n2\n"
    assert printed(run.rerun({"N_2": 7}).plan) == "5\n7\n"


def test_the_users_variable_is_saved_with_the_result_that_it_gave(planner, server):
    cell(planner, "rate = 2")
    run = run_steps(planner, server, "base = [10]", "print(base[0] * rate)")
    cell(planner, "rate = 3.5")
    run = planner.run(GOAL)
    saved = load_plan(run.path)
    assert (saved.parameters, printed(saved), ran(run)) == ("rate = 3.5", "35.0\n", [2])
    assert printed(run.rerun({"rate": 4}).plan) == "40.0\n" and run.namespace["rate"] == 4


def test_a_value_that_is_set_halfway_reaches_the_finished_steps(planner, server):
    server.add(plan("a", "b"), code("N = 1\na = N"))
    run = planner.run(GOAL, yes=True)
    cell(planner, "N = 2")
    server.add(code("print(a, N)"), say("Done."))
    assert printed(send(run, c.Resume()).plan) == "2 2\n" and run.parameters == {"N": 2}


class TestTheNotebooksOwnCells:
    @pytest.fixture
    def run(self, planner, server):
        cell(planner, "import pandas as pd\nraw = pd.read_csv('sales.csv', dtype={'month': str})")
        cell(planner, "month = '03'")
        cell(planner, "part = raw[raw.month == month]")
        return run_steps(planner, server, "other = 1", "print(part.units.sum())")

    def test_a_parameter_of_theirs_remakes_only_what_depends_on_it(self, run, project):
        raw = run.namespace["raw"]
        (project / "sales.csv").write_text(SALES)
        assert (ran(run.rerun({"month": "04"})), printed(run.plan)) == ([2], "30\n")
        assert run.namespace["raw"] is raw and run.namespace["month"] == "04"
        assert "month = '04'" in load_plan(run.path).parameters
        assert printed(run.rerun({"month": "03"}).plan) == "3\n"

    def test_a_table_that_the_user_has_changed_since_is_read_again(self, run, planner):
        cell(planner, "raw.loc[3, 'units'] = 0")
        assert printed(run.rerun({"month": "04"}).plan) == "30\n"
        assert run.namespace["raw"].units[3] == 0

    def test_another_path_is_read(self, run, project):
        (project / "next.csv").write_text("month,units\n03,8\n")
        assert printed(run.rerun({"sales_path": "next.csv"}).plan) == "8\n"
        assert list(load_plan(run.path).provenance.data_files) == ["next.csv"]

    @pytest.mark.parametrize(("choice", "total"), [("Make part again", 30), ("Use it as it is", 3)])
    def test_a_value_that_the_input_was_not_made_with_is_asked_about(
        self, run, planner, choice, total
    ):
        cell(planner, "month = '04'")
        run = send(attended(planner, GOAL), c.Answer(choice))
        saved = load_plan(run.path)
        assert printed(saved) == f"{total}\n" and ("'04'" in saved.parameters) == (total == 30)

    def test_an_edited_cell_keeps_the_earlier_results_too(self, run, planner, project):
        cell(planner, "month = '04'\npart = raw[raw.month == month]")
        saved = load_plan(planner.run(GOAL).path)
        assert printed(saved) == "30\n" and "month = '04'" in saved.parameters
        assert list(map(printed, earlier_plans(project))) == ["3\n"]


def test_sql_of_several_lines_stays_in_its_step(planner, server):
    source = 'QUERY = """\nselect 1\nfrom sales\n"""\nLIMIT = 3\nprint(len(QUERY), LIMIT)'
    run = run_steps(planner, server, source)
    assert run.parameters == {"LIMIT": 3} and "select 1\nfrom sales" in run.plan.cells[0].code


def test_the_answer_says_what_it_was_written_for_until_that_holds_again(march):
    assert "**Written for**: MONTH = '03'" in march.path.with_suffix(".md").read_text()
    said = "This answer was written for MONTH = '03'. The results above are for MONTH = '04'."
    assert answer_flags(load_plan(march.rerun({"MONTH": "04"}).path)) == [said]
    assert not answer_flags(load_plan(march.rerun({"MONTH": "03"}).path))


def test_a_rejected_follow_up_leaves_an_old_answer_marked(march, planner, server):
    server.add(plan("More"))
    march = attended(planner, GOAL)
    send(march.rerun({"MONTH": "04"}), c.Say("More"), c.Reject())
    assert march.answer == "The total is 6." and load_plan(march.path).stale


def test_the_answer_is_written_anew_in_one_request_and_old_numbers_are_doubted(march, server):
    with pytest.raises(PlannerError, match="is up to date"):
        march.apply(c.RewriteAnswer())
    march.rerun({"FACTOR": 41})
    server.add(say("The total is 123."))
    send(march, c.RewriteAnswer())
    saved = load_plan(march.path)
    assert (saved.answer, answer_flags(saved)) == ("The total is 123.", [])
    assert "FACTOR = 41" in saved.answered_for and "03 123" in sent(server)
    march.rerun({"FACTOR": 50})
    server.add(say("The total is 123."), say("The total is 123."))
    assert send(march, c.RewriteAnswer()).plan.ungrounded == ["123"]


def test_the_old_answer_stays_if_no_new_one_comes(march):
    send(march.rerun({"MONTH": "04"}), c.RewriteAnswer())
    assert march.status == "stopped" and load_plan(march.path).answer == "The total is 6."


def test_earlier_results_and_their_files_are_kept(planner, server, project):
    write = "df.to_csv(f'report-{MONTH}.csv')\nopen('last.txt', 'w').write(MONTH);"
    run = run_steps(planner, server, *MONTHLY, write, answer="The total is 6.")
    run.rerun({"MONTH": "04"})
    [kept] = earlier_plans(project)
    assert (printed(kept), kept.answer, kept.stale) == ("03 6\n", "The total is 6.", False)
    assert [p.read_text() for p in project.glob("plans/earlier/*/*/files/last.txt")] == ["03"]
    for month in ("04", "03", "04"):
        again = restarted(planner).replay(parameters={"MONTH": month})
        assert again.status == "completed" and (project / "last.txt").read_text() == month
        assert sorted(p.name for p in project.glob("report-*")) == [
            "report-03.csv",
            "report-04.csv",
        ]


def test_a_file_of_earlier_values_does_not_leak_into_a_later_step(planner, server):
    write = "N = 1\nopen(f'part-{N}.txt', 'w').write('x');"
    run = run_steps(planner, server, write, "import glob\nprint(glob.glob('part-*.txt'))")
    for n in (2, 3):
        assert printed(run.rerun({"N": n}).plan) == f"['part-{n}.txt']\n"


@pytest.mark.parametrize("values", [{"MONTH": "04"}, ["MONTH='04'"], '{"MONTH": "04"}'])
def test_the_model_runs_it_again_and_hears_the_results(march, server, values):
    server.add(call("rerun", parameters=values), say("It was 6, and is 60."))
    send(march, c.Say("The same for April"))
    assert (ran(march), march.answer, march.plan.ungrounded) == ([2, 4], "It was 6, and is 60.", [])
    assert "04 60" in last_said(server.requests[1]) and len(server.requests) == 2
    saved = load_plan(march.path)
    assert saved.approved and "MONTH = '04'" in saved.answered_for and not saved.stale


def test_the_model_is_told_of_a_wrong_name_and_of_a_wrong_time(march, planner, server):
    server.add(call("rerun", parameters={"YEAR": 1}), say("No."))
    send(march, c.Say("Last year"))
    assert "MONTH (text)" in last_said(server.requests[1])
    server.add(call("rerun", parameters={"MONTH": "04"}), say("No."))
    planner.run("Something new", yes=True)
    assert "steps have all run" in last_said(server.requests[3])
    assert printed(march.plan) == "03 6\n"


def test_a_follow_up_cell_runs_its_parent_again_and_then_needs_no_model(march, planner, server):
    server.add(call("rerun", parameters={"MONTH": "04"}), say("It is 60."))
    run = planner.run("The same for April", continue_=True)
    assert (run.path, ran(run), run.answer) == (march.path, [2, 4], "It is 60.")
    later = restarted(planner)
    later.run(GOAL)
    again = later.run("The same for April", continue_=True)
    assert (again.answer, again.namespace["total"], len(server.requests)) == ("It is 60.", 60, 2)


def test_a_plan_that_is_not_trusted_waits_for_review_with_its_values(march, planner):
    march.path.write_text(march.path.read_text().replace("* FACTOR", "* FACTOR * 1"))
    run = restarted(planner).replay(parameters={"MONTH": "04"})
    assert run.status == "review" and "df" not in run.namespace
    assert printed(send(run, c.Approve()).plan) == "04 60\n"


def test_a_one_shot_runs_again_and_has_its_answer_written_anew(planner, server):
    server.add(code("TOP = 3\nprint(TOP * 2)"), say("It is 6."), say("It is 8."))
    run = planner.run("Double it", yes=True).rerun({"TOP": 4})
    assert (printed(run.plan), run.answer, run.plan.stale) == ("8\n", "It is 6.", True)
    send(run, c.RewriteAnswer())
    assert (run.status, run.answer, run.plan.stale) == ("completed", "It is 8.", False)


def test_a_small_model_answers_anew_without_the_old_month_before_it(march, planner, server):
    run = restarted(planner, api="json", context_tokens=4096).replay(parameters={"MONTH": "04"})
    server.add(say("The total is 60."))
    assert send(run, c.RewriteAnswer()).answer == "The total is 60."
    assert "MONTH = '04'" in sent(server) and "March" not in sent(server)


def test_a_follow_up_is_told_that_its_parents_answer_is_out_of_date(march, planner, server):
    march.rerun({"MONTH": "04"})
    server.add(code("print(total + 1)"), say("It is 61."))
    planner.run("Add one", yes=True, continue_=True)
    assert "Its answer, from before those results changed" in sent(server)
