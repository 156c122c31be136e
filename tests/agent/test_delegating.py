"""Sub-agents, skills, standing instructions and the user's own tools."""

import json
import os
import threading
from pathlib import Path

import pytest

from jupyter_planner import Planner, load_plan
from jupyter_planner.plan import commands as c
from tests.harness import code, last_said, plan, send, sent, summaries
from tests.scripted import call, error, say, stall


def with_workers(server, work, prompts):
    """`work(prompt, turn, request)` gives each worker's replies."""
    main = [
        plan("Fan out"),
        call("task", agent="worker", prompts=prompts),
        call("advance"),
        say("Ok."),
    ]

    def script(request):
        messages = request["messages"]
        _, found, prompt = messages[1]["content"].partition("Your part: ")
        turn = sum(message["role"] == "assistant" for message in messages)
        return work(prompt, turn, request) if found else main.pop(0)

    server.script = script


def test_workers_ask_at_once_and_their_code_is_saved_in_the_order_it_ran(planner, server):
    together = threading.Barrier(3, timeout=60)
    planner.namespace["note"] = (order := []).append

    def work(prompt, turn, _):
        together.wait()
        return [code(f"note({prompt!r})\n{prompt}_total = 1"), say(f"Found {prompt}.")][turn]

    with_workers(server, work, ["north", "south", "east"])
    run = planner.run("Work", yes=True)
    assert run.status == "completed" and len(server.requests) == run.usage.requests == 10
    assert [kept.code.split("'")[1] for kept in load_plan(run.path).cells] == order
    assert all(f"Found {prompt}." in last_said(server.requests[-2]) for prompt in order)
    assert {(worker.step, worker.status) for worker in run.live.workers} == {
        (run.plan.steps[0].id, "completed")
    }


def test_a_worker_cannot_change_the_plan_or_anothers_variable(planner, server):
    replies = {
        "first": [code("import json\nshared = [1]"), say("Mine.")],
        "second": [code("shared = 2"), call("advance"), code("import json\nown = 2"), say("Fine.")],
    }
    with_workers(server, lambda prompt, turn, _: replies[prompt][turn], list(replies))
    run = planner.run("Work", yes=True, max_workers=1)
    assert (planner.namespace["shared"], planner.namespace["own"]) == ([1], 2)
    assert (
        "belongs to worker 1" in sent(server) and "no tool advance" in summaries(run, "refusal")[0]
    )


def test_one_worker_failing_does_not_end_the_others(planner, server):
    def work(prompt, turn, _):
        return error(400, "Bad request") if prompt == "bad" else [code("ok = 1"), say("Ok.")][turn]

    with_workers(server, work, ["bad", "good"])
    run = planner.run("Work", yes=True)
    assert [worker.status for worker in run.live.workers] == ["failed", "completed"]
    assert run.status == "completed"


def test_the_limit_counts_workers_requests(planner, server):
    with_workers(server, lambda *_: call("ls"), ["a", "b", "c"])
    run = planner.run("Work", yes=True, max_iterations=6)
    assert (run.status, len(server.requests)) == ("stopped", 6)


def test_stop_covers_all_workers(planner, server):
    stalls = {"a": stall(), "b": stall()}
    with_workers(server, lambda prompt, *_: stalls[prompt], list(stalls))
    run = planner.for_goal("Work", planner.wire({"yes": True}, attended=True), {})
    run.wake()
    run.workspace.main.block_until(lambda: all(s.started.is_set() for s in stalls.values()))
    assert send(run, c.Stop()).status == "stopped"
    assert [worker.status for worker in run.live.workers] == ["cancelled"] * 2


def test_workers_need_an_approved_plan_and_can_be_switched_off(planner, server):
    server.add(call("task", agent="worker", prompts=["x"]))
    assert "approved plan" in summaries(planner.run("Work"), "refusal")[0]
    planner.run("Other", subagents=False)
    assert "task" not in [tool["function"]["name"] for tool in server.requests[-1]["tools"]]


def test_a_planner_runs_no_code_and_returns_a_saved_draft(planner, server, project):
    server.add(call("task", agent="planner", prompts=["Plan the move"]), code("x = 1"))
    server.add(plan("Copy", "Test"), say("It is drafted."))
    planner.run("Get a plan for the move", yes=True)
    [draft] = [p for p in map(load_plan, (project / "plans").glob("*.ipynb")) if p.steps]
    assert (draft.status, draft.goal, "x" in planner.namespace) == (
        "review",
        "Plan the move",
        False,
    )
    assert draft.id in last_said(server.requests[3])


def write_skill(root, name, text):
    (root / "skills" / name).mkdir(parents=True)
    (root / "skills" / name / "SKILL.md").write_bytes(text.encode())


def test_a_skill_shows_only_its_description_until_it_is_used(planner, server, project):
    write_skill(
        project,
        "fy",
        "\ufeff---\r\nname: fiscal\r\ndescription: Dates: ours\r\n---\r\nStart in April.",
    )
    user = Path(os.environ["JUPYTER_CONFIG_DIR"], "jupyter_planner")
    write_skill(user, "mine", "---\ndescription: My charts\n---\nUse grey.")
    write_skill(project, "broken", "No front matter.")
    (project / "AGENTS.md").write_text("Amounts are in euros.")
    server.add(call("use_skill", name="fiscal"))
    run = planner.run("Work")
    first = json.dumps(server.requests[0])
    assert all(
        t in first for t in ("fiscal: Dates: ours", "mine: My charts", "check-join", "in euros")
    )
    assert "April" not in first and "Start in April." in last_said(server.requests[1])
    assert "broken" in summaries(run, "notice")[0]


def test_a_linked_agents_file_from_outside_the_project_is_not_read(
    planner, server, project, tmp_path_factory
):
    (private := tmp_path_factory.mktemp("elsewhere") / "notes").write_text("my diary")
    (project / "AGENTS.md").symlink_to(private)
    planner.run("Work")
    assert "my diary" not in sent(server) and server.requests


@pytest.mark.parametrize("is_async", [False, True])
def test_the_users_functions_are_tools(project, server, is_async):
    def rate(currency: str, year: int = 2024) -> float:
        """Look up an exchange rate."""
        return {("EUR", 2024): 1.08}[currency, year]

    async def later(currency: str) -> float:
        return rate(currency)

    function = later if is_async else rate
    name = function.__name__
    server.add(call(name, currency="XXX"), call(name, currency="EUR"), say("It is 1.08."))
    run = Planner(tools=[function], namespace={}).run("Rate?", yes=True)
    assert "KeyError" in last_said(server.requests[1]) and "1.08" in last_said(server.requests[2])
    assert (run.answer, run.plan.ungrounded) == ("It is 1.08.", [])


def test_the_users_function_is_not_called_before_any_approval(project, server):
    called = []

    def send_mail(to: str) -> None:
        called.append(to)

    server.add(call("send_mail", to="a"))
    run = Planner(tools=[send_mail], namespace={}).run("Work")
    assert not called and "not allowed" in summaries(run, "refusal")[0]
