import threading

import nbformat
import pytest

from jupyter_planner import Planner, load_plan
from jupyter_planner.errors import PlannerError
from jupyter_planner.plan import commands as c
from tests.harness import (
    attended,
    cell,
    code,
    last_said,
    plan,
    send,
    started,
    statuses,
    summaries,
    until,
)
from tests.scripted import call, calls, error, say, stall

QUESTION = call(
    "ask_user",
    question="Missing masses?",
    options=[
        {"label": "Fill", "description": "with the median"},
        {"label": "Drop", "description": "only two rows", "recommended": "true"},
    ],
)


def serve_until(run, condition):
    run.workspace.main.block_until(condition)


def test_a_goal_becomes_steps_an_answer_and_a_saved_notebook(planner, server):
    cell(planner, "prices = [3, 4]")
    server.add(
        plan("Sum", "Show"), code("total = sum(prices)"), code("total * 2"), say("It is 14.")
    )
    run = planner.run("Double the total", yes=True)
    assert (run.status, run.answer, statuses(run)) == ("completed", "It is 14.", ["completed"] * 2)
    assert len(server.requests) == run.usage.requests == 4
    assert "prices" in server.requests[0]["messages"][1]["content"]
    nbformat.validate(nbformat.read(run.path, 4))
    saved = load_plan(run.path)
    assert saved.steps[1].outputs[0]["data"]["text/plain"] == "14"
    assert [setup.code for setup in saved.setup] == [] and saved.parameters == "prices = [3, 4]"
    assert run.path.with_suffix(".md").read_text().startswith("# Plan: A plan")


def test_each_request_repeats_the_one_before_while_steps_run(planner, server):
    server.add(plan("a", "b", "c"), code("a = 1"), code("1 / 0"), code("b = 2"), code("c = 3"))
    server.add(say("Done."))
    planner.run("Three things", yes=True)
    for before, after in zip(server.requests[1:], server.requests[2:], strict=False):
        assert after["tools"] == before["tools"]
        assert after["messages"][: len(before["messages"])] == before["messages"]


def test_with_nobody_to_approve_the_draft_is_saved_and_nothing_runs(planner, server):
    server.add(calls(plan("Make x"), code("x = 1")))
    run = planner.run("Make x")
    assert run.status == load_plan(run.path).status == "review"
    assert "x" not in planner.namespace
    server.add(code("x = 1"), say("Done."))
    assert planner.run("Make x", yes=True).path == run.path
    assert planner.namespace["x"] == 1


def test_the_model_works_from_the_users_version(planner, server):
    server.add(plan("One", "Two", "Three"), code("a = 1"), code("b = 1"), code("c = 1"), say("Ok."))
    run = attended(planner)
    one, two, three = (step.id for step in run.plan.steps)
    send(run, c.EditStep(one, "Uno", "with care"), c.RemoveStep(two), c.MoveStep(three, 0))
    send(run, c.AddStep("Four"))
    assert [step.title for step in load_plan(run.path).steps] == ["Three", "Uno", "Four"]
    send(run, c.Approve())
    told = last_said(server.requests[1])
    assert told.index("Three") < told.index("Uno") < told.index("with care") < told.index("Four")
    assert run.status == "completed"


def test_revise_redrafts_and_keeps_what_the_user_edited(planner, server):
    server.add(plan("One", "Two"), plan("Two", "Three"))
    run = attended(planner)
    send(run, c.EditStep(run.plan.steps[0].id, "Mine"), c.Revise("add a third"))
    assert "add a third" in last_said(server.requests[1])
    assert (run.status, [s.title for s in run.plan.steps]) == ("review", ["Mine", "Two", "Three"])


def test_a_rejected_plan_runs_nothing_and_the_cell_drafts_anew(planner, server):
    server.add(plan("One"), plan("Other"))
    assert send(attended(planner), c.Reject()).status == "stopped"
    assert attended(planner).plan.steps[0].title == "Other"


def test_a_question_waits_and_its_answer_becomes_a_decision(planner, server):
    server.add(QUESTION, plan("One"))
    run = attended(planner)
    assert run.status == load_plan(run.path).status == "waiting"
    assert run.live.question.default.label == "Drop"
    with pytest.raises(PlannerError, match="No question"):
        run.apply(c.Answer("Drop", question="an earlier one"))
    send(run, c.Answer("ask the biologist"))
    assert "ask the biologist" in last_said(server.requests[1])
    assert load_plan(run.path).decisions[0].choice == "ask the biologist"


def test_with_nobody_attached_the_recommended_option_is_taken(planner, server):
    server.add(QUESTION, plan("One"))
    [decision] = planner.run("Clean").plan.decisions
    assert (decision.choice, decision.reason, decision.automatic) == ("Drop", "only two rows", True)


def test_a_failed_attempt_is_rolled_back_in_place_and_repaired(planner, server):
    cell(planner, "items = [1]; alias = items")
    server.add(plan("Add"), code("items.append(2)\nnew = 1\nitems.oops"), code("items.append(3)"))
    server.add(say("Done."))
    run = planner.run("Add", yes=True)
    assert planner.namespace["alias"] == [1, 3] and "new" not in planner.namespace
    assert "AttributeError at: items.oops" in last_said(server.requests[2])
    assert [kept.code for kept in load_plan(run.path).cells] == ["items.append(3)"]


def test_data_that_cannot_be_restored_stops_the_plan_without_a_retry(planner, server):
    cell(planner, "rows = (n for n in range(3))")
    server.add(plan("Read"), code("list(rows)\n1 / 0"), code("print(list(rows))"))
    run = planner.run("Read", yes=True)
    assert (run.status, len(server.requests)) == ("failed", 2)
    assert "rows" in run.reason


def test_a_false_check_fails_the_attempt_and_shows_the_values(planner, server):
    server.add(plan("Make"), code("xs = [1, 1]", checks=["len(set(xs)) == len(xs)"]))
    server.add(code("xs = [1, 2]", checks=["len(set(xs)) == len(xs)"]), say("Done."))
    run = planner.run("Make", yes=True)
    assert "len(set(xs)) is 1; len(xs) is 2" in last_said(server.requests[2])
    assert "assert len(set(xs)) == len(xs)" in run.path.read_text()


@pytest.mark.parametrize("evasion", [code("xs = []"), call("advance", status="completed")])
def test_the_model_cannot_get_past_the_users_check(planner, server, evasion):
    server.add(
        plan("Make"), code("xs = []", step_done=False), evasion, code("xs = [1]"), say("Ok.")
    )
    run = attended(planner)
    send(run, c.EditStep(run.plan.steps[0].id, checks=["len(xs) > 0"]), c.Approve())
    assert "Check failed" in last_said(server.requests[3])
    assert run.plan.cells[-1].checks == ["len(xs) > 0"] and run.status == "completed"


def test_stop_abandons_a_stalled_request_and_resume_goes_on(planner, server):
    server.add(plan("a", "b", "c"), code("a = 1"), stalled := stall())
    run = started(planner, yes=True)
    serve_until(run, stalled.started.is_set)
    send(run, c.Stop())
    assert (run.status, statuses(run)) == ("stopped", ["completed", "in_progress", "pending"])
    until(stalled.left.is_set)
    server.add(code("b = 1"), code("c = 1"), say("Done."))
    send(run, c.EditStep(run.plan.steps[2].id, "see"), c.Resume())
    assert run.status == "completed" and "see" in last_said(server.requests[3])


def test_stop_lets_running_code_finish_and_answers_the_other_calls(planner, server):
    server.add(plan("a", "b"), calls(code("stop()\na = 1"), code("b = 1")))
    run = attended(planner)
    planner.namespace["stop"] = lambda: run.apply(c.Stop())
    send(run, c.Approve())
    assert (run.status, statuses(run)) == ("stopped", ["completed", "pending"])
    assert planner.namespace["a"] == 1 and "b" not in planner.namespace
    server.add(code("b = 1"), say("Done."))
    assert send(run, c.Resume()).status == "completed"
    assert "skipped" in last_said(server.requests[2])


@pytest.mark.parametrize("pause", ["time.sleep(100)", "await asyncio.sleep(100)"])
def test_interrupt_ends_running_code_and_rolls_it_back(planner, server, pause):
    planner.namespace["began"] = (began := threading.Event()).set
    server.add(plan("Wait"), code(f"import asyncio, time\nx = 1\nbegan()\n{pause}"))
    run = started(planner, yes=True)
    threading.Thread(target=lambda: began.wait(60) and run.apply(c.Interrupt())).start()
    assert (run.wait().status, statuses(run)) == ("stopped", ["in_progress"])
    assert "x" not in planner.namespace and "interrupted" in run.reason


def test_step_by_step_shows_code_and_runs_the_users_edit(planner, server):
    server.add(plan("Make"), code("x = 1"), say("Done."))
    run = send(attended(planner), c.Approve(step_by_step=True))
    assert run.live.question.code == "x = 1" and "x" not in planner.namespace
    send(run, c.Answer("Approve", code="x = 2"))
    assert (planner.namespace["x"], run.plan.steps[0].code) == (2, "x = 2")


def test_a_message_during_a_run_steers_the_next_turn(planner, server):
    server.add(plan("a", "b"), code("say()"), code("b = 1"), say("Done."))
    run = attended(planner)
    planner.namespace["say"] = lambda: run.apply(c.Say("use kilograms"))
    send(run, c.Approve())
    assert "use kilograms" in last_said(server.requests[2])


def test_a_follow_up_extends_the_plan_after_its_own_review(planner, server):
    server.add(plan("a"), code("a = 1"), say("First."), plan("b"), code("b = 2"), say("Second."))
    run = send(attended(planner), c.Approve(), c.Say("now b"))
    assert (run.status, statuses(run)) == ("review", ["completed", "pending"])
    assert send(run, c.Approve()).answer == "Second."
    server.add(plan("c"))
    send(run, c.Say("now c"), c.Reject())
    assert (run.status, run.answer, len(run.plan.steps)) == ("completed", "Second.", 2)


def test_the_iteration_limit_warns_at_review_then_stops_and_can_go_on(planner, server):
    server.add(plan("a", "b", "c"), code("a = 1"), code("b = 1"), code("c = 1"), say("Done."))
    run = attended(planner, max_iterations=3)
    assert "needs at least 4 more" in run.live.notices[0]
    send(run, c.Approve())
    assert (run.status, len(server.requests)) == ("stopped", 3)
    assert summaries(run, "limit") == ["Reached the limit of 3 model requests (--max-iterations)"]
    assert send(run, c.Resume()).status == "completed"


def test_the_cost_limit_stops_a_priced_model_and_cannot_hold_for_another(planner, server):
    server.add(plan("a"), plan("a"), code("a = 1"), say("Done."))
    priced = planner.run("One", yes=True, model="gpt-6.2-sol", max_cost=1e-9)
    assert priced.status == "stopped" and priced.usage.cost > 0 and "--max-cost" in priced.reason
    unpriced = planner.run("Another", yes=True, max_cost=1e-9)
    assert unpriced.status == "completed" and unpriced.usage.cost is None
    assert "cannot be enforced" in unpriced.live.notices[0]


def test_a_bad_key_stops_the_plan_and_it_resumes_on_another_model(planner, server):
    server.add(plan("a", "b"), code("a = 1"), error(401, "Bad key", code="invalid_api_key"))
    run = planner.run("Work", yes=True)
    assert run.status == "stopped" and "127.0.0.1" in run.reason
    server.add(code("b = a"), say("Done."))
    assert planner.run("Work", model="other").status == "completed"
    assert server.requests[-1]["model"] == "other"
    assert "a = 1" in server.requests[3]["messages"][1]["content"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [(c.Retry(), ["completed", "completed"]), (c.Skip(), ["cancelled", "completed"])],
)
def test_the_user_can_force_a_retry_or_a_skip(planner, server, command, expected):
    server.add(plan("a", "b"), call("advance", status="failed", note="no data", stop=True))
    run = send(attended(planner), c.Approve())
    assert (run.status, run.reason) == ("failed", "Step 1 failed: no data.")
    server.add(*[code("x = 1")] * expected.count("completed"), say("Done."))
    assert (send(run, command).status, statuses(run)) == ("completed", expected)


def test_a_plan_that_cannot_be_saved_stays_usable_and_says_so(project, server):
    (project / "blocked").write_text("a file, not a folder")
    server.add(plan("a"), code("a = 1"), say("Done."))
    run = attended(Planner(namespace={}, plans_dir="blocked/plans"), "Work", yes=True)
    assert (run.status, run.path) == ("completed", None)
    [notice] = run.live.notices
    assert "JUPYTER_PLANNER_PLANS_DIR" in notice


def test_a_plan_changed_on_disk_is_left_alone(planner, server):
    server.add(plan("Sum"), code("a = 1"), say("Done."))
    run = attended(planner)
    first = run.path
    first.write_text(edited := first.read_text().replace("Sum", "My own"))
    send(run, c.Approve())
    assert first.read_text() == edited and run.path != first
    assert "changed on disk" in run.live.notices[0]


def test_two_plans_in_one_kernel_keep_their_own_state(planner, server):
    server.add(plan("first"), plan("second"), code("b = 1"), say("B."), code("a = 1"), say("A."))
    one, two = attended(planner, "Alpha"), attended(planner, "Something else")
    send(two, c.Approve())
    assert one.status == "review"
    send(one, c.Approve())
    assert [load_plan(run.path).answer for run in (one, two)] == ["A.", "B."]


def test_another_kernel_cannot_take_a_plan_that_is_under_review(planner, server):
    server.add(plan("a"))
    attended(planner, "Work")
    other = Planner(namespace={}).run("Work", yes=True)
    assert other.status == "stopped" and "another kernel" in other.reason.lower()
    assert len(server.requests) == 1


def test_no_thread_outlives_its_plan(planner, server):
    for number in range(3):
        server.add(plan("a"), code("a = 1"), say("Done."))
        planner.run(f"Goal {number}", yes=True, fresh=True)
    until(lambda: not [t for t in threading.enumerate() if t.name == "jupyter_planner run"])
