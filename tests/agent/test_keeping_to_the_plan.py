"""A model that ignores its instructions is corrected or stopped, and an event says why."""

import json

import pytest

from jupyter_planner.plan import commands as c
from tests.harness import attended, cell, code, last_said, plan, send, statuses, summaries
from tests.scripted import Scripted, call, calls, say


def todos(*items, reason="a reason"):
    listed = [{"content": content, "status": status} for content, status in items]
    return call("todo_write", todos=listed, reason=reason)


def offered(request):
    return {tool["function"]["name"] for tool in request["tools"]}


@pytest.mark.parametrize(("goal", "mode"), [("Make x", "always"), ("Plan first: make x", "auto")])
def test_code_before_an_approved_plan_is_refused(planner, server, goal, mode):
    server.add(code("x = 1"), plan("Make x"))
    run = planner.run(goal, mode=mode)
    assert "x" not in planner.namespace
    assert "No code runs before" in summaries(run, "refusal")[0]
    assert run.status == "review"


def test_a_one_shot_is_shown_for_approval_and_replays(planner, server):
    server.add(code("x = 6 * 7\nx"), say("42."))
    run = attended(planner, "What is x?")
    assert run.live.question.code == "x = 6 * 7\nx" and "x" not in planner.namespace
    assert (send(run, c.Approve()).status, len(run.plan.steps)) == ("completed", 1)
    assert planner.run("What is x?").answer == "42." and len(server.requests) == 2


def test_a_one_shot_that_nobody_approves_is_saved_as_a_draft(planner, server):
    server.add(code("x = 1"))
    assert planner.run("Make x").status == "review" and "x" not in planner.namespace
    server.add(say("Done."))
    assert planner.run("Make x", yes=True).status == "completed" and planner.namespace["x"] == 1


def test_mode_off_has_no_plan_tools_and_no_file(planner, server, project):
    server.add(plan("a"), code("x = 1"), say("Done."))
    run = planner.run("Make x", mode="off", yes=True)
    assert not offered(server.requests[0]) & {"create_plan", "advance", "todo_write"}
    assert (run.status, run.path) == ("completed", None) and not (project / "plans").exists()


def test_just_run_it_is_remembered_for_like_requests(planner, server):
    server.add(plan("a"), code("a = 1"), say("Done."), say("No."), say("No."))
    run = send(attended(planner, "Show the mean of the price column"), c.Revise("Just run it"))
    assert run.status == "completed"
    planner.run("Show the mean of the units column")
    planner.run("Train a churn model")
    instructions = [request["messages"][0]["content"] for request in server.requests[-2:]]
    assert ["There is no plan" in text for text in instructions] == [True, False]


def test_two_steps_in_progress_are_refused(planner, server):
    server.add(plan("a", "b"), todos(("a", "in_progress"), ("b", "in_progress")))
    run = planner.run("Work", yes=True)
    assert statuses(run) == ["in_progress", "pending"]
    assert "Only one step" in summaries(run, "refusal")[0]


def test_a_replan_keeps_identity_and_finished_work_and_marks_changes(planner, server):
    server.add(plan("a", "b", "c"), code("a = 1"))
    server.add(todos(("new", "in_progress"), ("b", "pending"), reason="dates are text"))
    run = attended(planner)
    a, b, dropped = (step.id for step in run.plan.steps)
    send(run, c.Approve())
    assert [(step.title, step.status, step.mark) for step in run.plan.steps] == [
        ("a", "completed", ""),
        ("c", "cancelled", "dropped: dates are text"),
        ("new", "in_progress", "added: dates are text"),
        ("b", "pending", ""),
    ]
    assert [run.plan.steps[n].id for n in (0, 1, 3)] == [a, dropped, b]
    assert "left out stay" in summaries(run, "refusal")[0] and summaries(run, "replan")


def test_a_step_that_the_user_removed_does_not_come_back(planner, server):
    server.add(
        plan("a", "Delete outliers"), todos(("a", "pending"), ("delete outliers.", "pending"))
    )
    run = attended(planner)
    send(run, c.RemoveStep(run.plan.steps[1].id), c.Approve())
    assert [step.title for step in run.plan.steps] == ["a"]
    assert "removed" in summaries(run, "refusal")[0]


def test_todo_write_before_a_plan_is_a_draft(planner, server):
    server.add(todos(("a", "completed"), ("b", "in_progress")))
    run = planner.run("Work")
    assert (run.status, statuses(run)) == ("review", ["pending", "pending"])


def test_an_early_answer_is_refused(planner, server):
    server.add(plan("a"), say("All done!"), code("a = 1"), say("Now it is."))
    run = planner.run("Work", yes=True)
    assert run.answer == "Now it is." and "1 step(s) are open" in summaries(run, "refusal")[0]


def test_a_model_that_only_ever_answers_is_stopped(planner, server):
    server.add(plan("a"), *[say("All done!")] * 30)
    run = planner.run("Work", yes=True)
    assert (run.status, run.answer, len(server.requests)) == ("stopped", "", 9)
    assert summaries(run, "limit")


def test_the_same_failing_call_halts_the_plan(planner, server):
    server.add(plan("a", "b", "c"), *[code("1 / 0")] * 30)
    run = planner.run("Work", yes=True)
    assert (run.status, statuses(run)) == ("failed", ["failed", "pending", "pending"])
    assert len(server.requests) == 4 and "same run_code call" in summaries(run, "refusal")[0]
    assert "ZeroDivisionError" in run.reason


def test_the_model_cannot_retry_its_way_past_the_bound_on_repairs(planner, server):
    server.add(plan("a"), code("1 / 0"), call("advance", status="failed"), todos(("a", "pending")))
    server.add(code("2 / 0"), code("a = 1"))
    run = planner.run("Work", yes=True, max_repairs=1)
    assert (run.status, run.plan.steps[0].mark) == ("failed", "retried: a reason")
    assert len(server.requests) == 5


def test_a_step_whose_code_never_ran_cannot_be_ticked(planner, server):
    server.add(plan("a"), code("1 / 0"), call("advance", status="completed"))
    run = planner.run("Work", yes=True)
    assert statuses(run) == ["in_progress"] and "None of this" in summaries(run, "refusal")[0]


@pytest.mark.parametrize(
    "bad",
    [
        Scripted(calls=(("run_code", "[1, 2]"),)),
        call("run_code"),
        call("run_code", code=["x"]),
        call("advance", status="finished"),
        call("todo_write", todos=7),
        call("make_coffee"),
        plan("again"),
    ],
)
def test_a_bad_call_gets_an_error_and_changes_nothing(planner, server, bad):
    server.add(plan("a"), calls(bad, code("skipped = 1")))
    run = planner.run("Work", yes=True)
    refusal, skipped = (m["content"] for m in server.requests[2]["messages"][-2:])
    assert refusal.startswith("Error:") and skipped.startswith("skipped")
    assert statuses(run) == ["in_progress"] and summaries(run, "refusal")
    assert "skipped" not in planner.namespace


def test_code_that_does_not_parse_never_reaches_the_kernel(planner, server):
    server.add(plan("a"), code("open('made', 'w')\nx = (1"))
    planner.run("Work", yes=True)
    assert "SyntaxError" in last_said(server.requests[2])


def test_a_call_that_was_cut_off_is_neither_run_nor_sent_back(planner, server):
    cut = Scripted(calls=(("run_code", '{"code": "half = 1'),), finish="length")
    server.add(plan("a"), cut, cut, code("a = 1"), say("Done."))
    assert planner.run("Work", yes=True).status == "completed"
    assert "half" not in planner.namespace and "half" not in json.dumps(server.requests)
    assert "cut off" in last_said(server.requests[3])


@pytest.mark.parametrize(("window", "cap"), [(None, None), (16_000, 4000)])
def test_a_reply_is_capped_only_in_a_small_window_that_is_known(planner, server, window, cap):
    server.add(say("Hello."))
    planner.run("Say hello", context_tokens=window)
    assert server.requests[0].get("max_tokens") == cap


def test_a_reminder_names_the_open_steps_after_idle_turns(planner, server):
    server.add(plan("Load", "Plot"), *(call("glob", pattern=name) for name in "abcd"))
    planner.run("Work", yes=True, remind_every=2)
    reminded = ["\nReminder:" in "\n" + last_said(request) for request in server.requests[1:]]
    assert reminded == [False, False, True, False, True]
    assert "1. Load (in_progress); 2. Plot (pending)" in last_said(server.requests[3])


def test_a_tool_result_is_bounded_and_ends_with_the_status(planner, server):
    server.add(plan("Print", "Next"), code("print('é' * 100_000)"))
    planner.run("Work", yes=True, context_tokens=8000)
    result = server.requests[2]["messages"][-1]["content"]
    assert len(result.encode()) <= 4096
    assert result.splitlines()[-1] == "[plan: 1 of 2 done; now step 2: Next]"


def test_a_number_from_nowhere_goes_back_once_and_is_then_flagged(planner, server):
    server.add(plan("a"), code("print(0.4237)"), *[say("42.4% of 2024's 9,999 rows.")] * 2)
    run = planner.run("Look at 2024", yes=True)
    assert "9,999" in summaries(run, "refusal")[0]
    assert (run.status, run.plan.ungrounded) == ("completed", ["9,999"])


def test_the_answer_may_name_a_parameters_value(planner, server):
    server.add(plan("a"), code("LIMIT = 5000\nprint(LIMIT > 1)"), say("All are over 5000."))
    assert planner.run("Work", yes=True).status == "completed"


def test_rows_that_a_step_dropped_may_be_reported_as_a_count(planner, server):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'k': [*range(80), *range(13)]})")
    server.add(plan("a"), code("df = df.drop_duplicates()"), say("Duplicates: 13"))
    run = planner.run("Work", yes=True)
    assert (run.answer, run.plan.ungrounded) == ("Duplicates: 13", [])


def test_the_model_is_told_what_a_step_did_to_the_data(planner, server):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'k': [1, 1, 1, 2]})")
    server.add(plan("Join"), code("df = df.merge(df, on='k')"))
    planner.run("Work", yes=True)
    assert "4 → 10 rows" in last_said(server.requests[2])
    assert "WARNING" in last_said(server.requests[2])
