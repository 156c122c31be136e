"""The model taking back its own work, and advice that it can follow."""

import pytest

from jupyter_planner import load_plan
from jupyter_planner.plan import commands as c
from jupyter_planner.run.open_plan import Start
from tests.harness import attended, cell, code, last_said, opened, plan, restarted, send, statuses
from tests.scripted import ScriptedServer, call, raw, say

REDO = call("advance", status="redo", note="The key was not unique.")


def test_a_redone_step_leaves_no_trace_and_its_work_is_done_once(planner, server, project):
    cell(planner, "rows = [1]")
    wrong = "WRONG_LIMIT = 77\nrows.append(WRONG_LIMIT)\nopen('log.txt', 'a').write('wrong')"
    right = "rows.append(2)\nopen('log.txt', 'a').write('right')"
    server.add(plan("Add", "Show"), code(wrong), REDO, code(right), code("print(rows)"), say("Ok."))
    run = planner.run("Work", yes=True)
    assert statuses(run) == ["completed"] * 2 and "now step 1" in last_said(server.requests[3])
    assert planner.namespace["rows"] == [1, 2] and "WRONG_LIMIT" not in planner.namespace
    assert (project / "log.txt").read_text() == "right"
    assert "wrong" not in run.path.read_text().lower()
    assert "undid a try at step 1. The key was not unique." in run.live.notices[-1]
    fresh = restarted(planner)
    assert opened(fresh, run.path, Start.REPLAY).status == "completed"
    assert fresh.namespace["rows"] == [1, 2]


def test_the_last_step_can_be_redone_and_its_numbers_then_count_for_nothing(planner, server):
    server.add(plan("a"), code("print(4000 + 201)"), REDO, code("print(5000 + 76)"))
    server.add(*[say("It is 4201.")] * 2)
    assert planner.run("Work", yes=True).plan.ungrounded == ["4201"]


def test_a_step_can_be_redone_when_the_next_one_fails_because_of_it(planner, server):
    server.add(plan("a", "b"), code("n = 0"), code("1 / n"), REDO, code("n = 2"), code("1 / n"))
    server.add(say("Done."))
    run = planner.run("Work", yes=True)
    assert (run.status, [step.code for step in run.plan.steps]) == ("completed", ["n = 2", "1 / n"])


def test_a_step_that_is_redone_past_its_repairs_fails_and_is_not_ticked(planner, server):
    server.add(plan("a", "b"), code("x = 1"), REDO, code("x = 2"), REDO)
    run = planner.run("Work", yes=True, max_repairs=1)
    assert (run.status, statuses(run)) == ("failed", ["failed", "pending"])
    assert "x" not in planner.namespace and "not unique" in run.plan.reason


def test_only_the_step_that_has_just_run_can_be_redone(planner, server):
    server.add(plan(*"abc"), REDO, code("a = 1"), code("b = 1"), REDO, REDO)
    run = planner.run("Work", yes=True)
    assert statuses(run) == ["completed", "in_progress", "pending"] and planner.namespace["a"] == 1
    assert all("just run" in last_said(server.requests[n]) for n in (2, 6))


def test_a_follow_up_cannot_redo_what_was_already_answered(planner, server):
    server.add(plan("a"), code("a = 1"), say("Done."), plan("b"), REDO)
    run = send(attended(planner), c.Approve(), c.Say("More"), c.Approve())
    assert run.plan.steps[0].code == "a = 1" and "just run" in last_said(server.requests[-1])


def test_code_that_the_user_edited_is_never_redone(planner, server):
    server.add(plan("a", "b"), code("a = 1"), REDO)
    run = send(attended(planner), c.Approve(True), c.Answer("Approve", code="a = 2"))
    assert (run.plan.steps[0].code, planner.namespace["a"]) == ("a = 2", 2)


def test_a_step_that_wrote_to_a_server_stays_and_the_user_hears_the_doubt(planner, server):
    with ScriptedServer([raw("received")]) as other:
        post = f"import urllib.request\nurllib.request.urlopen('{other.url}', b'{{}}').read()"
        server.add(plan("Send"), code(post), REDO, call("todo_write", todos=["Correct it"]))
        run = planner.run("Work", yes=True, allow_risky=True)
    assert "todo_write" in last_said(server.requests[3])
    assert statuses(run) == ["completed", "in_progress"]
    assert any("doubts the result of step 1" in notice for notice in run.live.notices)


@pytest.mark.parametrize("done", [True, False])
def test_a_probe_before_a_plan_leaves_no_trace(planner, server, done):
    cell(planner, "rows = [1, 2]")
    server.add(code("peek = len(rows)\nprint(peek)", step_done=done), code("1 / 0"), plan("Use it"))
    run = send(attended(planner), c.Approve(), c.Approve())
    assert [step.title for step in load_plan(run.path).steps] == ["Use it"]
    assert "peek" not in planner.namespace and "peek" not in run.path.read_text()
    server.add(code("x = 1"), say("Done."))
    assert send(run, c.Approve()).status == "completed"
    assert "gone:\npeek" in last_said(server.requests[3])


@pytest.mark.parametrize("work", ["rows.append(3)", "open('out.txt', 'w').write('x')"])
def test_code_that_did_work_before_a_plan_stays(planner, server, work):
    cell(planner, "rows = [1, 2]")
    server.add(code(work), plan("Use it"))
    run = send(attended(planner), c.Approve())
    assert statuses(run) == ["completed", "pending"] and run.plan.steps[0].code


def test_an_earlier_answers_code_is_no_probe(planner, server):
    server.add(code("x = 6 * 7\nx"), say("42."), plan("Use it"))
    run = send(attended(planner), c.Approve(), c.Say("Now use it"))
    assert statuses(run) == ["completed", "pending"] and planner.namespace["x"] == 42


def test_the_advice_about_an_unprinted_number_can_be_followed(planner, server):
    server.add(plan("a"), code("total = 60 * 70"), say("It is 4200."), code("print(total)"))
    server.add(say("It is 4200."))
    run = planner.run("Work", yes=True)
    assert "with run_code" in last_said(server.requests[3])
    assert (run.status, run.plan.ungrounded) == ("completed", [])
    assert run.plan.steps[1].mark.startswith("added")


def test_where_no_code_may_run_the_advice_is_to_plan(planner, server):
    server.add(say("It is 4200."), plan("Compute it"))
    assert planner.run("What is it?", mode="always").status == "review"
    assert "create_plan" in server.requests[1]["messages"][-1]["content"]


def test_a_shell_command_that_fails_is_not_ticked(planner, server):
    server.add(plan("Test"), code("x = 1\n!echo broken; exit 3"))
    run = planner.run("Work", yes=True, allow_risky=True, max_repairs=0)
    assert statuses(run) == ["failed"] and "x" not in planner.namespace
    assert "broken" in str(run.live.failed[0].outputs)


def test_the_users_own_set_up_goes_on_past_a_command_that_fails(planner, server):
    cell(planner, "listing = !ls absent\nn = len(listing)")
    server.add(plan("a"), code("m = n + 1"), say("Done."))
    run = planner.run("Work", yes=True)
    assert "!ls absent" in run.plan.setup[0].code
    fresh = restarted(planner, allow_risky=True)
    assert opened(fresh, run.path, Start.REPLAY).status == "completed"
    assert fresh.namespace["m"] == 2
