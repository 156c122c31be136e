"""What the user chose holds through stops, follow-ups and new kernels."""

import asyncio
import os
from pathlib import Path

import pytest

from jupyter_planner import Planner, load_plan
from jupyter_planner.plan import commands as c
from jupyter_planner.run.open_plan import Start
from tests.harness import attended, cell, code, last_said, opened, plan, restarted, send, sent
from tests.scripted import call, error, say

SECRET = "canary-8841"
LOAD = f"import pandas as pd\npeople = pd.DataFrame({{'name': ['{SECRET}']}})"


@pytest.mark.parametrize(("named", "leaks"), [({}, False), ({"privacy": "samples"}, True)])
def test_privacy_holds_in_a_new_kernel_unless_another_level_is_named(planner, server, named, leaks):
    cell(planner, LOAD)
    server.add(plan("a", "b"), code("print(people)"))
    planner.run("Show the people", yes=True, privacy="schema")
    server.add(code("print(people)"), say("Done."))
    assert restarted(planner).run("Show the people", **named).status == "completed"
    assert (SECRET in sent(server)) == leaks


def test_a_follow_up_keeps_the_privacy(planner, server):
    cell(planner, LOAD)
    server.add(*[plan("a"), code("print(people)"), say("Done.")] * 2)
    planner.run("Show the people", yes=True, privacy="schema")
    assert planner.run("Once more", continue_=True, yes=True).status == "completed"
    assert SECRET not in sent(server)


def test_a_command_in_a_new_kernel_uses_the_model_that_the_cell_named(planner, server):
    server.add(plan("a"))
    path = planner.run("Work", yes=True, model="chosen").path
    server.add(code("a = 1"), say("Done."))
    assert opened(restarted(planner), path).status == "completed"
    assert {request["model"] for request in server.requests} == {"chosen"}


def test_resume_reads_the_settings_again(planner, server):
    server.add(plan("a"), error(401))
    run = send(attended(planner), c.Approve())
    planner.model = "another"
    server.add(code("a = 1"), say("Done."))
    assert send(run, c.Resume()).status == "completed"
    assert server.requests[-1]["model"] == "another"


def test_step_by_step_holds_in_a_new_kernel_and_shows_the_checks(planner, server):
    server.add(plan("a"))
    path = send(attended(planner), c.Approve(step_by_step=True)).path
    server.add(*[code("a = 1", checks=["a > 0"])] * 2)
    unattended = restarted(planner).run("Do the work")
    assert "nobody is there to give it" in unattended.reason and "a" not in unattended.namespace
    run = opened(restarted(planner), path)
    assert run.live.question.code == "a = 1\nassert a > 0"
    send(run, c.Stop())


def test_the_reason_for_a_refusal_does_not_leak_a_variables_value(planner, server):
    planner.namespace["target"] = f"{SECRET}.csv"
    server.add(plan("a"), code("import os\nos.remove(target)"))
    planner.run("Work", yes=True, privacy="schema")
    assert "Refused as risky" in sent(server) and SECRET not in sent(server)


def test_a_fault_during_a_revision_resumes_the_revision(planner, server):
    server.add(plan("Old"), error(401))
    run = send(attended(planner), c.Revise("Shorter"))
    server.add(plan("New"))
    assert [step.title for step in send(run, c.Resume()).plan.steps] == ["New"]


def test_words_that_continue_a_draft_revise_it(planner, server):
    server.add(plan("Old"), plan("New"))
    planner.run("Work")
    run = planner.run("Shorter", continue_=True)
    assert (run.status, run.plan.steps[0].title) == ("review", "New")


def test_a_step_that_is_tried_again_gets_a_new_answer(planner, server):
    server.add(plan("a"), call("advance", status="failed"), say("It failed."))
    run = planner.run("Work", yes=True)
    server.add(code("a = 1"), say("It worked."))
    assert send(run, c.Resume()).answer == "It worked."


def test_feedback_on_code_outside_a_plan_reaches_the_model(project, server):
    verdicts = iter(["Use b", True])
    server.add(code("a = 1"), code("b = 1"), say("Done."))
    run = Planner(namespace={}, approve=lambda _: next(verdicts)).run("Work")
    assert "Use b" in last_said(server.requests[1])
    assert run.status == "completed" and "a" not in run.namespace


def test_approving_one_piece_of_code_does_not_approve_the_users_functions(project, server):
    def wipe():
        raise AssertionError

    server.add(code("a = 1"), call("wipe"))
    run = send(attended(Planner(namespace={}, tools=[wipe])), c.Approve())
    assert run.live.question.code == "wipe()"
    send(run, c.Stop())


def test_cancelling_a_run_ends_a_callback_that_never_returns(project, server):
    async def main():
        asked = asyncio.Event()

        async def ask_user(question, options):
            asked.set()
            await asyncio.Event().wait()

        planner = Planner(namespace={}, ask_user=ask_user)
        task = asyncio.ensure_future(planner.arun("Work"))
        await asked.wait()
        task.cancel()
        run = planner.session().runs[-1]
        return await asyncio.wait_for(run.wait_async(), 60)

    server.add(call("ask_user", question="Which?"))
    assert asyncio.run(main()).status == "stopped"


def test_a_replay_of_a_plan_that_owes_an_answer_asks_no_model(planner, server):
    server.add(plan("a"), code("a = 1"))
    path = planner.run("Work", yes=True).path
    server.requests.clear()
    assert opened(restarted(planner), path, Start.REPLAY).status == "completed"
    assert not server.requests


def test_an_answer_with_no_code_says_so_on_replay(planner, server):
    server.add(say("It looks fine."))
    planner.run("Is it fine?")
    assert "has no code to run again" in planner.run("Is it fine?").live.notices[0]


def test_an_edited_twin_is_pointed_out(planner, server):
    server.add(plan("a"), code("a = 1"), say("Done."))
    twin = planner.run("Work", yes=True).path.with_suffix(".md")
    assert not planner.run("Work").live.notices
    twin.write_text(twin.read_text().replace("a = 1", "a = 2"))
    assert twin.name in planner.run("Work").live.notices[0]


def test_mode_off_writes_no_file_and_continues_from_memory(planner, server, project):
    server.add(call("task", agent="planner", prompts=["Plan it"]), code("a = 1"))
    planner.run("First thing", mode="off", yes=True)
    server.add(say("Done."))
    assert planner.run("Go on", mode="off", continue_=True).status == "completed"
    assert "a = 1" in server.requests[-1]["messages"][1]["content"]
    assert not (project / "plans").exists()


def test_a_run_takes_the_settings_of_its_files_as_options(planner, server, project):
    server.add(plan("a"), code("print(1)"), say("Done."))
    run = planner.run("Work", yes=True, plans_dir="mine", save_outputs=False)
    assert run.path.parent == project / "mine" and not load_plan(run.path).steps[0].outputs


def test_a_failed_attempt_leaves_the_working_directory_as_it_was(planner, server, project):
    os.mkdir("inner")
    server.add(plan("a"), code("import os\nos.chdir('inner')\n1 / 0"))
    planner.run("Work", yes=True)
    assert Path.cwd() == project
