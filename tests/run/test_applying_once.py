"""However a plan is reopened or rerun, its steps are applied to the variables exactly once."""

from dataclasses import replace

import pytest

from jupyter_planner import load_plan
from jupyter_planner.plan import commands as c
from jupyter_planner.run.open_plan import Start
from tests.harness import attended, cell, code, opened, plan, restarted, send, statuses, until
from tests.scripted import say, stall

GOAL = "Double the sales and total them"
LOAD = "import pandas as pd\nsales = pd.DataFrame({'units': [1, 2]})"
DOUBLE = code("sales['units'] *= 2")
TOTAL = code("total = int(sales['units'].sum())\nprint(total)")


@pytest.fixture
def done(planner, server):
    cell(planner, LOAD)
    server.add(plan("Double", "Total"), DOUBLE, TOTAL, say("It is 6."))
    return planner.run(GOAL, yes=True)


@pytest.fixture
def halfway(planner, server):
    cell(planner, LOAD)
    server.add(plan("Double", "Total"), DOUBLE)
    run = send(attended(planner, GOAL), c.Approve())
    assert (run.status, statuses(run)) == ("stopped", ["completed", "in_progress"])
    server.add(TOTAL, say("Done."))
    return run


def units(planner):
    return planner.namespace["sales"]["units"].tolist()


def test_opening_and_rejecting_touch_neither_the_variables_nor_the_file(done, planner):
    before = done.path.read_bytes()
    run = opened(planner, done.path, Start.REVIEW)
    assert run.status == "review" and units(planner) == [2, 4]
    send(run, c.Reject())
    assert units(planner) == [2, 4] and done.path.read_bytes() == before


def test_draft_leaves_a_completed_plan_and_its_variables_alone(done, planner):
    run = planner.run(GOAL, draft=True)
    assert (run.status, units(planner)) == ("completed", [2, 4])
    assert "total" not in restarted(planner).run(GOAL, draft=True).namespace


def test_a_drafts_set_up_waits_for_approval(planner, server):
    cell(planner, LOAD)
    server.add(plan("Double sales"), DOUBLE, say("Done."))
    planner.run(GOAL)
    later = restarted(planner)
    run = attended(later, GOAL)
    assert run.status == "review" and "sales" not in later.namespace
    assert send(run, c.Approve()).status == "completed" and units(later) == [2, 4]


def test_a_follow_up_in_a_new_kernel_rebuilds_the_variables_and_needs_approval(
    done, planner, server
):
    later = restarted(planner)
    run = opened(later, done.path, Start.HOLD)
    assert run.status == "completed" and "sales" not in later.namespace
    server.add(code("sales['units'] = 0"))
    send(run, c.Say("Zero them"))
    assert "= 0" in run.live.question.code and units(later) == [2, 4]
    send(run, c.Reject())
    assert (load_plan(run.path).status, run.answer) == ("completed", "It is 6.")
    assert statuses(run) == ["completed", "completed"]


def test_an_edit_in_a_new_kernel_keeps_the_finished_steps_results(halfway, planner):
    run = opened(restarted(planner), halfway.path, Start.HOLD)
    send(run, c.AddStep("Plot"))
    saved = load_plan(run.path)
    assert [step.has_run for step in saved.steps] == [True, False, False]


@pytest.mark.parametrize(
    "change", ["sales = sales.dropna()", "copy = sales.copy()\nsales = copy", "sales['x'] = 1"]
)
def test_what_is_made_from_the_plans_work_is_not_a_fresh_input(done, planner, change):
    cell(planner, change)
    run = planner.run(GOAL)
    assert "twice" in run.reason and (units(planner), planner.namespace["total"]) == ([2, 4], 6)
    assert "twice" in send(run, c.Resume()).reason
    cell(planner, LOAD)
    assert send(run, c.Resume()).status == "completed" and units(planner) == [2, 4]


def test_an_input_that_was_remade_is_not_put_back_to_the_old_one(done, planner):
    cell(planner, "sales = pd.DataFrame({'units': [2, 4]})")
    assert planner.run(GOAL).namespace["total"] == 12


def test_what_an_undo_had_to_leave_is_remembered(done, planner):
    run = attended(planner, GOAL)
    cell(planner, "sales['x'] = 1")
    send(run, c.Undo(run.plan.steps[0].id), c.Answer("Keep my changes"))
    assert "twice" in planner.run(GOAL).reason and units(planner) == [2, 4]


@pytest.mark.parametrize(
    ("choice", "total"), [("Run the finished steps again", 6), ("Go on as it is", 3)]
)
def test_resume_asks_when_the_user_has_remade_an_input(halfway, planner, choice, total):
    cell(planner, LOAD)
    assert "recreated sales" in send(halfway, c.Resume()).live.question.text
    assert send(halfway, c.Answer(choice)).namespace["total"] == total


def test_a_change_between_steps_is_named_and_stays_out_of_the_set_up(halfway, planner):
    cell(planner, "sales.loc[0, 'units'] = 0")
    assert send(halfway, c.Resume()).namespace["total"] == 4
    assert any("changed sales" in notice for notice in halfway.live.notices)
    assert [setup.code for setup in halfway.plan.setup] == [LOAD]


def test_a_plan_that_was_saved_under_a_new_id_is_still_undone_and_applied_once(halfway, planner):
    first, old_id = halfway.path, halfway.plan.id
    first.write_text(first.read_text().replace("Double", "Twice"))
    send(halfway, c.Resume())
    assert halfway.plan.id != old_id and len(halfway.live.undoable) == 2
    assert send(opened(planner, first, Start.REVIEW), c.Approve()).status == "stopped"
    assert units(planner) == [2, 4]


def test_a_file_that_is_opened_twice_is_applied_once(planner, project):
    cell(planner, LOAD)
    path = project / "notes.md"
    path.write_text("# Plan: Double\n### Step 1: Double\n```python\nsales['units'] *= 2\n```\n")
    for _ in range(2):
        assert send(opened(planner, path, Start.REVIEW), c.Approve()).status == "completed"
    assert units(planner) == [2, 4]


def test_yes_does_not_draft_a_reworded_goal_on_top_of_the_first(done, planner, server):
    run = attended(planner, GOAL.replace("total", "average"), yes=True)
    assert "changes to sales stay" in run.live.question.options[1].description


def test_a_goal_that_is_being_drafted_is_not_started_twice(planner, server):
    server.add(reply := stall())
    first = planner.for_goal(GOAL, planner.wire({}, attended=True), {})
    first.wake()
    first.workspace.main.block_until(reply.started.is_set)
    assert "running now" in attended(planner, GOAL).reason and len(server.requests) == 1
    first.apply(c.Stop())
    until(lambda: not first.working)


def test_a_follow_up_cell_finds_its_plan_after_another_plan_has_run(done, planner, server):
    def follow_up(cell_id):
        options = {"continue_": True, "yes": True}
        run = planner.for_goal("Halve it", replace(planner.wire(options), cell=cell_id), options)
        run.wake()
        return run.wait()

    server.add(plan("Halve"), code("half = total / 2"), say("Done."))
    server.add(plan("Other"), code("other = 1"), say("Done."))
    first = follow_up("b")
    planner.run("Something else", yes=True)
    assert follow_up("b").path == first.path and first.status == "completed"


def test_rejecting_a_new_draft_leaves_the_cell_with_its_old_plan(done, planner, server):
    server.add(plan("Worse"))
    draft = send(attended(planner, GOAL, fresh=True), c.Reject())
    assert load_plan(draft.path).rejected
    run = planner.run(GOAL)
    assert (run.path, run.status, units(planner)) == (done.path, "completed", [2, 4])
