"""A failed step halts the plan, and a plan with steps that were not done does not look clean."""

from pathlib import Path

import pytest

from jupyter_planner import load_plan
from jupyter_planner.plan import commands as c
from jupyter_planner.ui import plain
from jupyter_planner.ui.run_view import RunView
from tests.harness import attended, cell, code, last_said, plan, restarted, send, statuses
from tests.scripted import call, calls, say

PENGUINS = Path(__file__).parents[2] / "notebooks" / "data" / "penguins.csv"
STEPS = ["Keep only Gentoo", "Mean mass"]
FAILURES = [code(f"birds = birds[birds.kind{n} == 'Gentoo']") for n in range(4)]
KEEP = code("birds = birds[birds.species == 'Gentoo']")
MEAN = code("mean = round(float(birds.body_mass_g.mean()), 1)\nprint(mean)")
GO_ON = call("advance", status="failed", note="There is no such column")


def load(planner):
    cell(planner, f"import pandas as pd\nbirds = pd.read_csv({str(PENGUINS)!r})")
    return planner


@pytest.fixture
def halted(planner, server):
    server.add(plan(*STEPS), *FAILURES[:3], calls(FAILURES[3], MEAN))
    return attended(load(planner), yes=True)


@pytest.fixture
def gone_past(planner, server):
    server.add(plan(*STEPS), GO_ON, MEAN, say("It is 4201.8."))
    return attended(load(planner), yes=True)


def titles(run):
    return [step.title for step in run.plan.steps]


@pytest.mark.parametrize("command", [c.Retry(), c.Resume(), c.Say("The column is species")])
def test_a_step_that_has_used_up_its_repairs_halts_the_plan(halted, server, command):
    assert (halted.status, statuses(halted)) == ("failed", ["failed", "pending"])
    assert "mean" not in halted.namespace and len(server.requests) == 5
    assert halted.plan.progress == (0, 2) and "kind3" in halted.reason
    server.add(KEEP, MEAN, say("It is 5076.0."))
    assert (send(halted, command).status, titles(halted)) == ("completed", STEPS)
    assert (halted.namespace["mean"], halted.answer) == (5076.0, "It is 5076.0.")


@pytest.mark.parametrize("force", [c.Retry, c.Skip])
def test_acting_on_a_later_step_does_not_get_past_it(halted, server, force):
    server.add(MEAN, say("Done."))
    assert send(halted, force(halted.plan.steps[1].id)).status == "failed"
    assert len(server.requests) == 5 and halted.reason.startswith("Step 1 failed")


def test_the_halt_holds_in_a_new_kernel(halted, planner, server):
    server.add(KEEP, MEAN, say("Done."))
    assert load(restarted(planner)).run("Do the work").namespace["mean"] == 5076.0
    assert "Now do step 1" in server.requests[5]["messages"][1]["content"]


def test_a_skipped_step_is_named_in_the_answer_and_is_no_clean_success(halted, server):
    server.add(MEAN, say("It is 4201.8."))
    assert send(halted, c.Skip()).status == "completed"
    assert "step 1, “Keep only Gentoo”, was cancelled" in load_plan(halted.path).answer
    view = RunView.of(halted)
    assert view.tone == "partial" and "1 of 2 · 1 not done" in plain.headline(view)


def test_the_model_may_go_past_a_failed_step_and_the_answer_says_so(gone_past):
    assert (gone_past.status, statuses(gone_past)) == ("failed", ["failed", "completed"])
    assert gone_past.answer == (
        "It is 4201.8.\n\nNot done: step 1, “Keep only Gentoo”, failed: There is no such column."
    )


@pytest.mark.parametrize("new_kernel", [False, True])
def test_retrying_that_step_runs_the_later_ones_again(gone_past, planner, server, new_kernel):
    server.add(KEEP, say("It is 5076.0."))
    run = load(restarted(planner)).run("Do the work") if new_kernel else send(gone_past, c.Retry())
    assert (run.status, titles(run), run.namespace["mean"]) == ("completed", STEPS, 5076.0)
    assert (run.answer, run.plan.stale) == ("It is 5076.0.", False)
    assert "5076.0" in last_said(server.requests[-1])


def test_code_typed_into_that_step_runs_before_the_later_ones_again(planner, server):
    cell(planner, "log = []")
    server.add(plan("a", "b", "c"), GO_ON, code("log.append(2)"))
    run = attended(planner, yes=True)
    send(run, c.EditCode("log.append(1)", run.plan.steps[0].id), c.Resume())
    assert planner.namespace["log"] == [1, 2]


def test_a_retry_takes_back_only_the_steps_after_it(planner, server):
    cell(planner, "log = []")
    server.add(plan("a", "b", "c"), code("import os\nos.mkdir('once')\nlog.append(1)"), GO_ON)
    server.add(code("log.append(3)"), say("Done."), code("log.append(2)"), say("Done."))
    assert send(attended(planner, yes=True), c.Retry()).status == "completed"
    assert planner.namespace["log"] == [1, 2, 3]


def test_resuming_after_a_stop_leaves_a_step_that_was_gone_past(planner, server):
    server.add(plan("a", "b", "c"), GO_ON, code("b = 1"))
    run = attended(planner, yes=True)
    server.add(code("c = 1"), say("Done."))
    assert statuses(send(run, c.Resume())) == ["failed", "completed", "completed"]


def test_the_model_cannot_retry_a_step_behind_later_work(planner, server):
    server.add(plan("a", "b", "c"), GO_ON, code("b = 1"), call("todo_write", todos=["a", "c"]))
    run = attended(planner, yes=True)
    assert (titles(run), statuses(run)) == (list("abc"), ["failed", "completed", "in_progress"])


def test_either_of_two_failed_steps_can_be_retried_and_neither_is_progress(planner, server):
    server.add(plan(*"abcdef"), code("a = 1"), GO_ON, call("advance", status="failed", stop=True))
    run = attended(planner, yes=True)
    view = RunView.of(run)
    assert "1 of 6" in plain.headline(view)
    assert [run.plan.number(step) for step in view.stuck] == [2, 3]
    server.add(code("b = 1"))
    send(run, c.Retry(run.plan.steps[1].id))
    assert statuses(run)[:4] == ["completed", "completed", "failed", "pending"]
