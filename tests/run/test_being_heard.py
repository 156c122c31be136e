"""What is in the code box is what runs, and the model hears of all that the user does."""

import json
import signal

import pytest

from jupyter_planner import Planner, load_plan
from jupyter_planner.plan import commands as c
from tests.harness import (
    attended,
    cell,
    code,
    last_said,
    opened,
    plan,
    restarted,
    send,
    sent,
    started,
    statuses,
)
from tests.scripted import call, calls, error, say, stall

HEAVY = "heavy = [m for m in masses if m > 4000]"
EDITED = HEAVY.replace("4000", "5000")


@pytest.fixture
def waiting(planner, server):
    """Step by step, with the first piece of code in its box."""
    cell(planner, "masses = [3500, 4500, 5500]")
    server.add(plan("Keep the heavy"), code(HEAVY, checks=["len(heavy) == 2"]))
    return send(attended(planner), c.Approve(step_by_step=True))


def test_the_model_is_shown_the_edit_that_ran_and_a_deleted_assert_is_gone(waiting, server):
    assert waiting.live.question.code == f"{HEAVY}\nassert len(heavy) == 2"
    server.add(say("Done."))
    assert send(waiting, c.Answer("Approve", code=EDITED)).status == "completed"
    told = last_said(server.requests[2])
    assert "edited" in told and EDITED in told and "4000" not in told
    assert [(kept.code, kept.checks) for kept in load_plan(waiting.path).cells] == [(EDITED, [])]


def test_a_changed_assert_is_the_check_that_runs(waiting):
    send(waiting, c.EditCode(f"{HEAVY}\nassert len(heavy) == 3"), c.Approve())
    assert "len(heavy) is 2" in waiting.live.question.error and "heavy" not in waiting.namespace


def test_the_users_own_check_can_be_deleted_from_the_box_too(planner, server):
    server.add(plan("a"), code("x = 1"), say("Done."))
    run = attended(planner)
    send(run, c.EditStep(run.plan.steps[0].id, checks=["x > 5"]), c.Approve(step_by_step=True))
    assert send(run, c.Answer("Approve", code="x = 1")).status == "completed"
    assert restarted(planner).run("Do the work").status == "completed"


def test_an_assert_can_be_deleted_from_an_undone_step(waiting, server):
    server.add(say("Done."), say("Done again."))
    send(waiting, c.Approve(), c.Undo(), c.EditCode(EDITED, waiting.plan.steps[0].id), c.Resume())
    assert send(waiting, c.Approve()).namespace["heavy"] == [5500]
    assert "has written the code of step 1" in last_said(server.requests[-1])


@pytest.mark.parametrize(
    ("typo", "kind"),
    [(EDITED[:-1], "SyntaxError"), (EDITED.replace("masses", "mases"), "NameError")],
)
def test_an_edit_with_a_typo_stays_in_the_box_beside_its_error(waiting, server, typo, kind):
    question = send(waiting, c.Answer("Approve", code=typo)).live.question
    assert question.code == typo and kind in question.error and len(server.requests) == 2
    server.add(say("Done."))
    assert send(waiting, c.Answer("Approve", code=EDITED)).namespace["heavy"] == [5500]
    assert EDITED in last_said(server.requests[2])


@pytest.mark.parametrize("new_kernel", [False, True])
def test_an_edit_outlives_a_stop(waiting, planner, server, new_kernel):
    run = send(waiting, c.EditCode(EDITED), c.Stop())
    assert run.plan.steps[0].code == EDITED and "heavy" not in run.namespace
    run = opened(restarted(planner), run.path) if new_kernel else send(run, c.Resume())
    assert run.live.question.code == EDITED and len(server.requests) == 2
    server.add(say("Done."))
    assert send(run, c.Approve()).namespace["heavy"] == [5500]


def test_an_edit_of_code_outside_a_plan_still_needs_a_yes_after_a_stop(planner, server):
    server.add(code("a = 1"), code("b = 1"))
    run = send(attended(planner), c.Approve(), c.EditCode("b = 2"), c.Stop(), c.Resume())
    assert (run.status, run.plan.steps[1].code) == ("review", "b = 2") and "b" not in run.namespace


def test_a_reason_for_rejecting_code_has_the_model_try_again(waiting, server):
    server.add(*(code(f"heavy = {n}") for n in range(5)))
    for _ in range(5):  # A reason is never taken for a yes, and uses up no repair.
        send(waiting, c.Reject("yes"))
    assert "They said: yes" in last_said(server.requests[2]) and "heavy" not in waiting.namespace
    assert waiting.live.question.code == "heavy = 4"
    assert load_plan(waiting.path).remarks[0].text == "yes"


def test_a_reason_for_rejecting_stored_code_has_it_written_anew(waiting, server):
    server.add(code("heavy = []"))
    send(waiting, c.EditCode(EDITED), c.Stop(), c.Resume(), c.Reject("Use kilograms"))
    assert waiting.live.question.code == "heavy = []" and "kilograms" in sent(server)


def test_a_reason_for_rejecting_a_plan_has_it_redrafted(planner, server):
    server.add(plan("Old"), plan("New"))
    run = send(attended(planner), c.Reject("Too long"))
    assert (run.status, run.plan.steps[0].title) == ("review", "New")
    assert "Too long" in last_said(server.requests[1])


def test_a_rejection_reaches_the_model_even_after_a_fault(waiting, server):
    server.add(error(401))
    send(waiting, c.Reject(), c.Resume(), c.Resume())
    for request in server.requests[2:]:
        told = last_said(request)
        assert "rejected this code" in told and HEAVY in told and "skipped" not in told


def test_the_model_is_told_of_an_interrupt_and_what_to_do_instead(planner, server):
    endless = "print('round 1')\ninterrupt()\nwhile True:\n    pass"
    server.add(plan("Count"), code(endless))
    run = attended(planner)
    planner.namespace["interrupt"] = lambda: signal.raise_signal(signal.SIGINT)
    send(run, c.Approve(), c.Say("Stop at ten"))
    told = last_said(server.requests[2])
    assert all(text in told for text in ("interrupted", "while True", "round 1", "Stop at ten"))
    assert "skipped" not in told


def test_in_a_new_kernel_the_model_is_told_why_the_run_stopped(waiting, planner, server):
    send(waiting, c.Reject())
    opened(restarted(planner), waiting.path)
    assert "rejected the code" in last_said(server.requests[2])


def test_after_an_undo_the_user_can_say_what_to_do_instead(waiting, server):
    server.add(say("Done."), code("heavy = masses[:1]"), say("Done."))
    send(waiting, c.Answer("Approve", code=EDITED), c.Undo(), c.Say("Take the lightest"))
    told = last_said(server.requests[3])
    assert all(text in told for text in ("undid step 1", EDITED, "Take the lightest"))
    assert send(waiting, c.Approve()).namespace["heavy"] == [3500]


@pytest.mark.parametrize("command", [c.Retry(), c.Say("Go on")])
def test_code_that_the_user_has_just_typed_runs_before_the_model_rewrites_it(
    planner, server, command
):
    server.add(plan("a"), call("advance", status="failed", stop=True))
    run = attended(planner, yes=True)
    send(run, c.EditCode("x = oops", run.plan.steps[0].id), command)
    assert "oops" in run.reason and run.plan.steps[0].code == "x = oops"
    server.add(code("x = 1"), say("Done."))
    assert send(run, command).namespace["x"] == 1 and "x = oops" in last_said(server.requests[2])


def test_a_second_call_in_one_reply_cannot_replace_the_users_code(planner, server):
    server.add(plan("a", "b"), calls(code("a = 1"), code("b = 'model'")), say("Done."))
    run = attended(planner)
    send(run, c.EditStep(run.plan.steps[1].id, code="b = 'user'"), c.Approve())
    assert (statuses(run), run.namespace["b"]) == (["completed"] * 2, "user")


@pytest.mark.parametrize(("choice", "columns"), [("Stop", 3), ("Run it anyway", 4)])
def test_a_merge_that_undo_had_to_leave_is_not_applied_twice_unasked(
    planner, server, choice, columns
):
    cell(planner, "import pandas as pd\na = pd.DataFrame({'k': [1]})\nb = a.assign(v=2)")
    server.add(plan("Merge"), code("a = a.merge(b, on='k')"), say("Done."), say("Done."))
    run = attended(planner, yes=True)
    cell(planner, "a['mine'] = 1")
    send(run, c.Undo(), c.Answer("Keep my changes"), c.Resume())
    assert "twice" in run.live.question.text
    assert send(run, c.Answer(choice)).namespace["a"].shape == (1, columns)


def test_a_revision_keeps_the_users_order_and_removals(planner, server):
    server.add(plan("Load", "Drop the outliers", "Plot", "Sum"))
    server.add(plan("Load", "Drop outliers", "Plot", "Sum", "Save"))
    run = attended(planner)
    _, outliers, _, total = (step.id for step in run.plan.steps)
    send(run, c.RemoveStep(outliers), c.MoveStep(total, 1), c.Revise("Save it too"))
    assert [step.title for step in run.plan.steps] == ["Load", "Sum", "Plot", "Save"]
    assert "because you removed" in run.live.notices[0] and "order" in run.live.notices[1]
    assert load_plan(run.path).steps[1].moved


def test_words_sent_during_the_draft_reach_the_draft(planner, server):
    server.add(held := stall(plan("Old")), plan("New"))
    run = started(planner)
    run.workspace.main.block_until(held.started.is_set)
    run.apply(c.Say("Use kilograms"))
    held.release()
    assert run.wait().plan.steps[0].title == "New" and "kilograms" in last_said(server.requests[1])


def test_words_sent_before_the_plan_is_found_are_kept(planner, server):
    server.add(plan("a"))
    planner.run("Do the work", yes=True)
    run = attended(restarted(planner))
    send(run, c.Say("Use kilograms"), c.Answer("Resume"))
    assert "kilograms" in json.dumps(server.requests[-1])


def test_an_edited_call_of_the_users_function_is_not_made_as_it_was(project, server):
    called = []

    def mail(to: str) -> None:
        called.append(to)

    server.add(call("mail", to="all"))
    run = attended(Planner(namespace={}, tools=[mail]))
    send(run, c.Answer("Approve", code="mail(to='me')"))
    assert not called and "mail(to='me')" in last_said(server.requests[1])


def test_the_model_is_shown_where_a_path_became_a_parameter(planner, server, project):
    (project / "rates.csv").write_text("rate\n7\n")
    server.add(plan("a"), code("import pandas as pd\nrates = pd.read_csv('rates.csv')"))
    planner.run("Work", yes=True)
    told = last_said(server.requests[2])
    assert "rates_path = 'rates.csv'\nrates = pd.read_csv(rates_path)" in told


def test_a_constant_that_is_changed_after_an_undo_is_what_runs_and_replays(planner, server):
    server.add(plan("a"), code("LIMIT = 5000\nx = LIMIT"), say("Done."))
    server.add(code("LIMIT = 4500\nx = LIMIT"), say("Done."))
    run = send(attended(planner, yes=True), c.Undo(), c.Say("Lower"))
    assert "LIMIT = 5000" in last_said(server.requests[3]) and run.namespace["x"] == 4500
    assert "5000" not in run.plan.parameters + run.plan.steps[0].code
    assert restarted(planner).run("Do the work").namespace["x"] == 4500


def test_a_cell_whose_imported_function_changes_an_input_is_in_the_set_up(planner, server, project):
    (project / "tidying.py").write_text("def clean(df):\n    df['a'] *= 2\n    return len(df)\n")
    cell(planner, f"import sys\nsys.path.insert(0, {str(project)!r})")
    cell(planner, "import pandas as pd\nfrom tidying import clean\ndf = pd.DataFrame({'a': [1]})")
    cell(planner, "n = clean(df)")
    server.add(plan("a"), code("total = int(df.a.sum())"), say("Done."))
    path = planner.run("Work", yes=True).path
    assert opened(restarted(planner), path).namespace["total"] == 2


def test_yeses_to_single_pieces_never_become_the_approval_of_a_plan(planner, server):
    server.add(code("a = 1"), say("Done."), plan("More"), code("a = 2"))
    run = send(attended(planner), c.Approve(), c.Say("More"), c.Reject(), c.Undo(), c.Say("Other"))
    assert "a" not in run.namespace
