"""Replay, trust, resume, follow-ups and undo."""

import json

import pytest

from jupyter_planner import load_plan
from jupyter_planner.errors import PlannerError
from jupyter_planner.plan import commands as c
from tests.harness import attended, cell, code, last_said, plan, restarted, send, sent, statuses
from tests.scripted import call, say

GOAL = "Double the sales and total them"
LOAD = "import pandas as pd\nsales = pd.read_csv('sales.csv')"


@pytest.fixture
def done(planner, server, project):
    (project / "sales.csv").write_text("units\n1\n2\n")
    cell(planner, "unrelated = 'nothing to do with it'")
    cell(planner, LOAD)
    server.add(plan("Double", "Total"), code("FACTOR = 2\nsales['units'] *= FACTOR"))
    server.add(code("total = int(sales['units'].sum())\nprint(total)"), say("It is 6."))
    run = planner.run(GOAL, yes=True)
    server.requests.clear()
    return run


def reloaded(planner):
    planner = restarted(planner)
    cell(planner, LOAD)
    return planner


def test_the_file_holds_what_it_needs_to_stand_alone(done):
    saved = load_plan(done.path)
    assert sorted(saved.parameters.splitlines()) == ["FACTOR = 2", "sales_path = 'sales.csv'"]
    assert [c.code for c in saved.setup] == ["import pandas as pd\nsales = pd.read_csv(sales_path)"]
    assert saved.inputs == {"sales": {"units": "int64"}}
    assert saved.provenance.model == "scripted" and "pandas" in saved.provenance.packages
    assert list(saved.provenance.data_files) == ["sales.csv"]


def test_a_replay_asks_no_model_and_leaves_the_file_alone(done, planner, server):
    before = done.path.stat().st_mtime_ns
    run = reloaded(planner).run(f"  {GOAL.replace(' and', chr(10) + 'and')}")
    assert (run.status, run.answer, run.namespace["total"]) == ("completed", "It is 6.", 6)
    assert run.live.replay and not run.plan.stale and not server.requests
    assert done.path.stat().st_mtime_ns == before


def test_running_it_again_does_not_apply_it_twice(done, planner):
    assert [planner.run(GOAL).namespace["total"] for _ in range(2)] == [6, 6]
    cell(planner, LOAD)
    assert planner.run(GOAL).namespace["total"] == 6


def test_it_stops_rather_than_apply_itself_twice_to_what_it_cannot_undo(done, planner):
    cell(planner, "sales['extra'] = 1")
    run = planner.run(GOAL)
    assert run.status == "stopped" and "twice" in run.reason
    assert planner.namespace["sales"]["units"].tolist() == [2, 4]


def test_other_results_mark_the_answer_as_out_of_date(done, planner, project):
    (project / "sales.csv").write_text("units\n5\n")
    run = reloaded(planner).run(GOAL)
    assert run.namespace["total"] == 10 and run.plan.stale and load_plan(run.path).stale


def test_changed_columns_are_named_and_the_plan_can_be_repaired(done, planner, server, project):
    (project / "sales.csv").write_text("count\n1\n2\n")
    run = attended(reloaded(planner), GOAL)
    assert "sales no longer has units" in run.live.question.text
    send(run, c.Answer("Run it as it is"))
    assert run.status == "failed" and "KeyError" in run.reason and "now has count" in run.reason
    assert load_plan(run.path).status == "completed"
    server.add(code("sales['units'] = sales['count'] * 2"), say("Still 6."))
    assert send(run, c.Retry()).answer == "Still 6."
    assert "*= FACTOR" in sent(server) and run.namespace["total"] == 6


def test_a_replay_without_its_inputs_says_so_and_resume_makes_them(done, planner):
    run = restarted(planner).run(GOAL)
    assert run.status == "stopped" and "needs sales" in run.reason
    assert send(run, c.Resume()).namespace["total"] == 6


def test_fresh_plans_again_on_the_variables_as_they_were(done, planner, server):
    server.add(plan("Total"), code("total = int(sales['units'].sum())"), say("Done."))
    new = planner.run(GOAL, fresh=True, yes=True)
    assert new.path != done.path and done.path.exists() and planner.namespace["total"] == 3
    assert attended(planner, GOAL).path == new.path


def test_a_cell_can_be_pinned_and_is_asked_when_several_plans_fit(done, planner, project):
    copy = json.loads(done.path.read_text().replace(done.plan.id, "abcdef"))
    (project / "plans" / "copy-abcdef.ipynb").write_text(json.dumps(copy))
    run = attended(planner, GOAL)
    assert {option.label for option in run.live.question.options} == {"copy-abcdef", done.path.stem}
    send(run, c.Stop())
    assert planner.run(GOAL, id=done.plan.id).status == "completed"


def test_a_slightly_changed_goal_offers_to_amend(done, planner, server):
    run = attended(planner, GOAL.replace("total", "average"))
    server.add(plan("Double", "Average"), code("mean = sales['units'].mean()"), say("Done."))
    send(run, c.Answer("Amend that plan"), c.Approve())
    assert (run.status, planner.namespace["mean"], len(server.requests)) == ("completed", 3, 3)


@pytest.fixture(params=["changed on disk", "someone else's"])
def untrusted(request, done, planner, tmp_path_factory, monkeypatch):
    if request.param == "changed on disk":
        done.path.write_text(done.path.read_text().replace("print(total)", "print(total + 0)"))
    else:
        monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("colleague")))
    return reloaded(planner)


def test_yes_is_no_consent_to_an_untrusted_plan(untrusted, done):
    before = done.path.read_bytes()
    for _ in range(2):
        run = untrusted.run(GOAL, yes=True, allow_risky=True)
        assert run.status == "review" and "JUPYTER_PLANNER_TRUST" in run.shortfall()
    send(run, c.Stop(), c.Resume())
    assert run.status == "review" and "total" not in run.namespace
    assert done.path.read_bytes() == before


def test_a_click_after_review_is_consent_and_is_remembered(untrusted):
    run = attended(untrusted, GOAL)
    assert run.live.untrusted
    assert send(run, c.Approve()).namespace["total"] == 6
    assert reloaded(untrusted).run(GOAL).status == "completed"


def test_an_edit_at_review_does_not_sign_an_untrusted_plan(untrusted):
    run = attended(untrusted, GOAL)
    send(run, c.EditStep(run.plan.steps[0].id, "Twice"))
    assert reloaded(untrusted).run(GOAL, yes=True).status == "review"


def test_the_environment_can_consent(untrusted, done, monkeypatch):
    monkeypatch.setenv("JUPYTER_PLANNER_TRUST", done.plan.id)
    assert untrusted.run(GOAL).namespace["total"] == 6


def test_risky_code_asks_again_on_replay(planner, server, project):
    command = code("import os\nos.system('exit 0')")
    server.add(plan("Run", "Next"), command, code("after = 1"), say("Done."))
    planner.run("Run it", yes=True, allow_risky=True)
    assert restarted(planner).run("Run it", yes=True).status == "failed"
    run = attended(restarted(planner), "Run it")
    assert "has run before" in run.live.question.text
    assert send(run, c.Answer("Go on without it")).status == "completed"
    assert run.namespace["after"] == 1


def test_a_new_kernel_rebuilds_the_variables_and_asks_the_open_question(planner, server, project):
    (project / "sales.csv").write_text("units\n1\n2\n")
    cell(planner, LOAD + "\nrate = len(sales)")
    server.add(plan("Scale by rate", "Total"), code("sales['units'] *= rate"))
    server.add(call("ask_user", question="Net or gross?", options=["Net", "Gross"]))
    send(attended(planner, GOAL), c.Approve())
    later = restarted(planner)
    cell(later, "rate = 10")
    run = send(attended(later, GOAL), c.Answer("Resume"))
    assert run.live.question.text == "Net or gross?" and len(server.requests) == 3
    assert (run.namespace["rate"], run.namespace["sales"]["units"].tolist()) == (10, [10, 20])
    server.add(code("total = 1"), say("Done."))
    assert send(run, c.Answer("Gross")).status == "completed"
    assert "Net or gross? → Gross" in server.requests[3]["messages"][1]["content"]


def test_resuming_in_the_same_kernel_runs_nothing_twice(planner, server):
    planner.namespace["note"] = lambda: runs.append(1)
    runs = []
    server.add(plan("a", "b"), code("note()"))
    assert planner.run("Work", yes=True).status == "stopped"
    server.add(code("b = 1"), say("Done."))
    assert planner.run("Work").status == "completed" and runs == [1]


def test_continue_follows_up_with_context_and_replays_in_order(done, planner, server):
    server.add(plan("Halve"), code("half = total / 2"), say("Halved."))
    follow_up = planner.run("Now halve it", continue_=True, yes=True)
    assert follow_up.plan.continues == done.plan.id
    assert all(
        text in json.dumps(server.requests[0]) for text in (GOAL, "It is 6.", "print(total)")
    )
    assert "*= FACTOR" in "\n".join(setup.code for setup in follow_up.plan.setup)
    assert planner.run("Now halve it", continue_=True).path == follow_up.path
    again = reloaded(planner)
    again.run(GOAL)
    assert again.run("Now halve it", continue_=True).namespace["half"] == 3
    assert len(server.requests) == 3


def test_continue_resumes_an_unfinished_plan(planner, server):
    server.add(plan("a", "b"), code("a = 1"))
    first = planner.run("Work", yes=True)
    server.add(code("b = 1"), say("Done."))
    run = planner.run("and be brief", continue_=True)
    assert (run.status, run.path) == ("completed", first.path) and "be brief" in sent(server)


def test_undo_restores_in_place_and_runs_on_from_the_edited_code(done, planner, server):
    sales, first = planner.namespace["sales"], done.plan.steps[0].id
    send(done, c.Undo(first))
    assert sales["units"].tolist() == [1, 2] and "total" not in planner.namespace
    assert statuses(done) == ["pending", "pending"] and not load_plan(done.path).answer
    server.add(say("It is 9."))
    send(done, c.EditStep(first, code="sales['units'] *= 3"), c.Resume())
    assert (done.answer, planner.namespace["total"], len(server.requests)) == ("It is 9.", 9, 1)


def test_a_step_that_is_reworded_after_undo_is_written_anew(done, planner, server):
    server.add(code("total = 0"), say("Done."))
    send(done, c.Undo(), c.EditStep(done.plan.steps[1].id, "Zero"), c.Resume())
    assert planner.namespace["total"] == 0 and "undid step 2" in last_said(server.requests[0])


@pytest.mark.parametrize(("choice", "left"), [("Keep my changes", 99), ("Overwrite them", None)])
def test_undo_asks_before_overwriting_the_users_change(done, planner, choice, left):
    done = attended(planner, GOAL)
    cell(planner, "total = 99")
    assert "total" in send(done, c.Undo()).live.question.text
    send(done, c.Answer(choice))
    assert planner.namespace.get("total") == left and statuses(done) == ["completed", "pending"]


def test_undo_says_when_it_cannot(planner, server):
    cell(planner, "import numpy as np\nbig = np.zeros(1_000_000)")
    server.add(plan("Replace"), code("big = big + 1"), say("Done."))
    run = planner.run("Work", yes=True, undo_memory_mb=1)
    with pytest.raises(PlannerError, match="undo memory"):
        run.apply(c.Undo())
