"""A model is led by how it behaves, and an answer with no code behind it says so."""

import json

import pytest

from jupyter_planner import load_plan
from jupyter_planner.plan import commands as c
from jupyter_planner.ui import wording
from tests.harness import attended, cell, code, last_said, plan, send, summaries
from tests.scripted import call, say

GOAL = "Drop the penguins with no body mass, and report each species' mean."
PROSE = [
    "First we clean it:\n```python\npenguins = penguins.dropna()\n```\nNow the data is clean.",
    'create_plan(title="Penguins", steps=["Drop", "Average"])',
    "1. Drop the rows.\n2. Take the means.\nNow the data is clean.",
]
LED = [
    say('{"steps": ["Drop missing", "Compute the mean"]}'),
    say("```python\npenguins = penguins.dropna()"),
    say("```python\nprint(penguins.mass.mean())"),
    say("The mean is 3.0."),
]


@pytest.fixture(autouse=True)
def penguins(planner):
    cell(planner, "import pandas as pd\npenguins = pd.DataFrame({'mass': [2, 4, None]})")


def action(name, /, **arguments):
    return say(json.dumps({"action": name, "arguments": arguments}))


def was_led(run):
    return any("It is now led" in notice for notice in run.live.notices)


@pytest.mark.parametrize("prose", PROSE)
@pytest.mark.parametrize("mode", ["always", "auto"])
@pytest.mark.parametrize("window", [16_000, 200_000])
def test_after_one_reply_of_prose_the_model_is_led(planner, server, prose, mode, window):
    server.add(say(prose), *LED)
    run = planner.run(GOAL, yes=True, mode=mode, context_tokens=window)
    assert (run.status, run.answer, len(planner.namespace["penguins"])) == (
        "completed",
        "The mean is 3.0.",
        2,
    )
    assert was_led(run) and ["tools" in r for r in server.requests] == [True, *[False] * 4]


def test_the_next_plan_wastes_no_request_and_a_greeting_takes_one(planner, server):
    server.add(say(PROSE[0]), *LED, *LED, say("Hello there."))
    planner.run(GOAL, yes=True)
    assert planner.run(GOAL, yes=True, fresh=True).status == "completed"
    assert (planner.run("Hello!").answer, len(server.requests)) == ("Hello there.", 10)


def test_a_call_that_only_leaked_into_the_text_proves_nothing(planner, server):
    leaked = [{"name": "create_plan", "arguments": {"steps": ["Drop missing", "Compute the mean"]}}]
    server.add(say(json.dumps(leaked)), say("I would now drop the rows."), *LED[1:])
    run = planner.run(GOAL, yes=True)
    assert run.status == "completed" and was_led(run)


@pytest.mark.parametrize(
    ("goal", "answer"),
    [
        ("Hello", "Hello. What shall we work on?"),
        ("Which columns does penguins have?", "Only mass."),
        ("How do I drop missing rows from penguins?", "```python\npenguins.dropna()\n```"),
        ("Clean the sales", "There is no such table. Load it first."),
    ],
)
@pytest.mark.parametrize("mode", ["always", "auto"])
def test_a_plain_answer_takes_one_request_and_says_that_nothing_ran(
    planner, server, goal, answer, mode
):
    server.add(say(answer))
    run = planner.run(goal, mode=mode)
    assert (run.answer, len(server.requests), was_led(run)) == (answer, 1, False)
    assert wording.answer_flags(run.plan) == [wording.NOTHING_RAN]
    assert "nothing ran" in run.path.read_text() and load_plan(run.path).answer == answer


def test_an_answer_with_code_behind_it_has_no_such_flag(planner, server):
    server.add(code("print(len(penguins))"), say("3"))
    assert wording.answer_flags(planner.run("How many?", yes=True).plan) == []


def test_a_model_that_has_made_a_call_is_not_led_for_one_slip(planner, server):
    server.add(plan("a"), say('run_code(code="x = 1")'), code("x = 1"), say("Done."))
    run = planner.run(GOAL, yes=True)
    assert run.status == "completed" and not was_led(run)
    assert "Nothing ran" in server.requests[2]["messages"][-1]["content"]


def test_a_large_hosted_model_is_never_led_for_its_first_reply(planner, server):
    server.add(say(PROSE[0]))
    run = planner.run(GOAL, model="anthropic/claude-sonnet-5")
    assert not was_led(run) and wording.answer_flags(run.plan) == [wording.NOTHING_RAN]


def test_a_read_that_repeats_is_not_served_and_ends_in_being_led(planner, server):
    server.add(*[action("use_skill", name="profile-table")] * 4, *LED)
    run = planner.run(GOAL, yes=True, api="json", context_tokens=16_000)
    assert run.status == "completed" and was_led(run)
    told = [request["messages"][-1]["content"] for request in server.requests[1:4]]
    assert ["made this very call" in text for text in told] == [False, True, True]
    assert sum("nothing has changed" in line for line in summaries(run, "refusal")) == 3


def test_a_read_is_served_again_once_its_result_has_changed(planner, server):
    look = call("inspect", name="penguins")
    server.add(look, plan("a"), code("penguins = penguins.dropna()"), look, say("Done."))
    planner.run(GOAL, yes=True)
    assert "2 rows" in last_said(server.requests[4])


def test_a_led_model_that_still_does_nothing_stops_with_a_reason(planner, server):
    server.script = lambda _: say(PROSE[2])
    run = planner.run(GOAL, yes=True, mode="always")
    assert (run.status, run.answer) == ("stopped", "") and "another model" in run.plan.reason


def test_with_json_actions_one_early_answer_is_no_reason_to_lead(planner, server):
    early = action("answer", text="Done.")
    server.add(action("create_plan", steps=["a", "b"]), early, action("run_code", code="a = 1"))
    server.add(early, early, early, *LED[2:])
    run = planner.run(GOAL, yes=True, api="json")
    assert ["response_format" in request for request in server.requests] == [True] * 6 + [False] * 2
    assert run.status == "completed" and was_led(run)


def test_a_follow_up_that_is_answered_with_no_new_code_says_so_until_the_next(planner, server):
    server.add(plan("a"), code("a = 1"), say("Done."), say("Now the data is clean."))
    run = send(attended(planner), c.Approve(), c.Say("Clean the penguins"))
    assert ["Nothing ran" in notice for notice in run.live.notices] == [True]
    server.add(code("penguins = penguins.dropna()"), say("Done."))
    send(run, c.Say("Really do it"), c.Approve())
    assert (run.status, run.live.notices) == ("completed", ())
