import asyncio
import re
import threading

import pytest
from openai import AsyncOpenAI, OpenAI
from traitlets.config import Config

import jupyter_planner
from jupyter_planner import Planner, PlannerError, create_plan_toolset, load_plan
from tests.harness import code, last_said, plan
from tests.scripted import call, say

ASK = call("ask_user", question="Which?", options=[{"label": "A"}, {"label": "B"}])


@pytest.mark.parametrize("client", [OpenAI, AsyncOpenAI])
def test_callbacks_and_a_client_of_ones_own(project, server, monkeypatch, client):
    monkeypatch.delenv("JUPYTER_PLANNER_BASE_URL")
    verdicts, heard = iter(["shorter, please", True]), []

    def ask_user(question, options):
        heard.append((question, options[0], threading.current_thread()))
        return "B"

    server.add(ASK, plan("a", "b"), plan("a"), code("y = x + 1"), say("Done."))
    own = client(base_url=server.url, api_key="key")
    planner = Planner(client=own, ask_user=ask_user, approve=lambda _: next(verdicts))
    run = planner.run("Work", names := {"x": 1})
    assert (run.status, names["y"], run.plan.decisions[0].choice) == ("completed", 2, "B")
    option = {"label": "A", "description": "", "recommended": False}
    assert heard == [("Which?", option, threading.main_thread())]
    assert "shorter, please" in last_said(server.requests[2])


def test_async_callbacks_run_on_the_callers_loop(project, server):
    async def work():
        loop = asyncio.get_running_loop()

        async def ask_user(question, options):
            return "B" if asyncio.get_running_loop() is loop else "A"

        async def approve(plan):
            plan.steps[0].title = "Mine"
            return True

        return await Planner(ask_user=ask_user, approve=approve).arun("Work")

    server.add(ASK, plan("a"), code("import asyncio\nawait asyncio.sleep(0)"), say("Done."))
    saved = load_plan(asyncio.run(work()).path)
    assert (saved.decisions[0].choice, saved.steps[0].title, saved.steps[0].edited) == (
        "B",
        "Mine",
        True,
    )


@pytest.mark.parametrize("first", [plan("a"), code("x = 1")])
@pytest.mark.parametrize("approve", [lambda _: False, lambda _: 1 / 0])
def test_nothing_runs_unless_the_callback_approves(project, server, first, approve):
    server.add(first, code("x = 1"))
    run = Planner(approve=approve).run("Work")
    assert run.status in ("stopped", "review") and "x" not in run.namespace


def test_a_figure_is_captured_outside_jupyter(project, server):
    server.add(
        plan("a"), code("import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()"), say("Ok.")
    )
    [figure] = Planner(yes=True).run("Plot").plan.steps[0].outputs
    assert "image/png" in figure["data"]


def test_settings_are_weighed_in_order_when_a_run_starts(project, server, monkeypatch):
    planner, configured = Planner(), Planner(config=Config({"Planner": {"model": "config"}}))
    monkeypatch.setenv("JUPYTER_PLANNER_MODEL", "environment")
    planner.run("a")
    configured.run("a")
    Planner(model="argument").run("a")
    configured.run("a", model="option")
    assert [r["model"] for r in server.requests] == ["environment", "config", "argument", "option"]


def test_bad_settings_say_what_is_expected(project, monkeypatch):
    with pytest.raises(PlannerError, match="schema, stats, samples"):
        Planner(privacy="total")
    with pytest.raises(PlannerError, match="no setting 'trust'"):
        Planner().run("Work", trust=True)
    monkeypatch.setenv("JUPYTER_PLANNER_MAX_COST", "cheap")
    with pytest.raises(PlannerError, match="JUPYTER_PLANNER_MAX_COST is 'cheap'"):
        Planner().run("Work")


def test_with_no_model_it_names_the_three_ways(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jupyter_planner.models.choose._has_local_extra", lambda: False)
    run = Planner().run("Work")
    assert run.status == "stopped" and all(
        way in run.reason for way in ("OPENAI_API_KEY", "ollama/", "local")
    )


def test_the_toolset_serves_a_loop_of_ones_own(project, server):
    async def ask_user(question, options):
        return options[1]["label"]

    toolset = create_plan_toolset("drafts", ask_user)
    server.add(ASK, call("save_plan", title="../Q3 report?", content="# Plan: Q3\n- [ ] Sum"))
    client, replies = OpenAI(base_url=server.url, api_key="key"), []
    for _ in range(2):
        messages = [{"role": "system", "content": jupyter_planner.PLANNER_INSTRUCTIONS}]
        with client.chat.completions.stream(
            model="m", messages=messages, tools=toolset.tools
        ) as stream:
            [asked] = stream.get_final_completion().choices[0].message.tool_calls
        replies.append(toolset.call(asked.function.name, asked.function.arguments))
    [path] = (project / "drafts").iterdir()
    assert replies[0] == "B" and re.fullmatch(r"q3-report-[0-9a-f]{6}\.md", path.name)
    assert load_plan(path).steps[0].title == "Sum"
    assert toolset.call("save_plan", "{}").startswith("Error")
