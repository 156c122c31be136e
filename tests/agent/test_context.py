"""Staying inside the window, and working without tool calling."""

import json

import pytest

from jupyter_planner.plan import commands as c
from tests.harness import attended, cell, code, plan, send, summaries
from tests.scripted import call, error, say

NO_TOOLS = error(400, "this model does not support tools")


def action(name, **arguments):
    return say(json.dumps({"action": name, "arguments": arguments}))


def size(request):
    return len(json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode())


@pytest.mark.parametrize(("api", "limit"), [("chat", 6000), ("responses", 6000), ("json", 3000)])
def test_the_first_request_is_small(planner, server, api, limit):
    planner.run("Summarise the sales", api=api)
    assert size(server.requests[0]) <= limit


def test_twenty_steps_finish_in_a_window_of_4096_tokens(planner, server):
    titles = [f"Work out part {number} of the analysis" for number in range(20)]
    server.add(call("ask_user", question="Units?", options=["grams"]), plan(*titles))
    server.add(*(code(f"v{n} = {n}\nprint('row of output ' * 300)") for n in range(20)), say("Ok."))
    run = planner.run("A very particular goal", yes=True, context_tokens=4096)
    assert (run.status, len(server.requests)) == ("completed", 23)
    assert summaries(run, "compaction")
    for request in server.requests[2:]:
        assert size(request) / 3.2 + request["max_tokens"] <= 4096
        text = json.dumps(request)
        assert all(kept in text for kept in ["A very particular goal", "grams", *titles])


def test_an_overflow_is_recovered_from_by_compacting(planner, server):
    overflow = error(400, "Too long", code="context_length_exceeded")
    server.add(plan(*"abcd"), *[code("print('words ' * 600)")] * 3, overflow, code("d = 1"))
    server.add(say("Done."))
    assert planner.run("Work", yes=True).status == "completed"
    assert size(server.requests[5]) < size(server.requests[4]) - 3000


def test_an_overflow_that_compacting_cannot_cure_stops_the_plan(planner, server):
    server.add(*[error(400, "Too long", code="context_length_exceeded")] * 10)
    run = planner.run("Work")
    assert (run.status, len(server.requests)) == ("stopped", 4)


def test_a_refusal_of_tools_moves_to_json_actions_and_says_so_once(planner, server):
    server.add(NO_TOOLS, action("ls"), action("create_plan", steps=["a", "b"]))
    server.add(action("run_code", code="a = 1"), say("```python\nb = a + 1\n```"))
    server.add(action("answer", text="Done."))
    run = planner.run("Work", yes=True)
    assert (run.status, run.answer, planner.namespace["b"]) == ("completed", "Done.", 2)
    assert len(run.live.notices) == 1
    for request in server.requests[1:]:
        assert "tools" not in request and request["response_format"]["type"] == "json_schema"
        assert {message["role"] for message in request["messages"]} <= {
            "system",
            "user",
            "assistant",
        }


def test_the_responses_api_runs_a_plan(planner, server):
    server.add(plan("a"), code("a = 1"), say("Done."))
    assert planner.run("Work", yes=True, api="responses").answer == "Done."
    assert {request["store"] for request in server.requests} == {False}


def test_a_small_model_is_led_through_plan_code_repair_and_answer(planner, server):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'mass': [2, 4, None]})")
    server.add(say('{"steps": ["Drop missing", "Average"]}'), say("```python\ndf = df.dropna()"))
    server.add(say("```python\nprint(df['Mass'].mean())"), say("```python\nprint(df.mass.mean())"))
    server.add(say("The mean is 3.0."))
    run = planner.run("Clean df, then average it", yes=True, api="json", context_tokens=4096)
    assert (run.status, run.answer, len(server.requests)) == ("completed", "The mean is 3.0.", 5)
    assert "mass" in server.requests[3]["messages"][-1]["content"]
    assert not any("response_format" in request for request in server.requests)


@pytest.mark.parametrize(
    "draft",
    ["First, clean it.", '{"steps": [""]}', '{"steps": [{"do": 1}]}', '{"steps": ["{a: 1}"]}'],
)
def test_a_small_models_bad_draft_is_asked_for_under_a_schema_and_then_warmer(
    planner, server, draft
):
    server.add(say(draft), say(draft), say('{"steps": ["`df`: clean it", "描く"]}'))
    run = planner.run("Clean df, then plot it", api="json", context_tokens=4096)
    assert [step.title for step in run.plan.steps] == ["`df`: clean it", "描く"]
    asked = [("response_format" in r, r["temperature"] > 0) for r in server.requests]
    assert asked == [(False, False), (True, False), (False, True)]


def test_a_small_model_is_spared_the_plan_for_a_plain_question(planner, server):
    server.add(say("```python\nprint(6 * 7)"), say("42"))
    run = planner.run(
        "What is 6 times 7? Answer in digits.", yes=True, api="json", context_tokens=4096
    )
    assert (run.answer, run.plan.one_shot) == ("42", True)
    assert all("in digits" in json.dumps(request) for request in server.requests)


SMALL = {"yes": True, "api": "json", "context_tokens": 4096}


def test_a_small_models_code_runs_as_written(planner, server, project):
    (project / "rates.csv").write_text("rate\n7\n")
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'mass': [2]})")
    server.add(
        say('{"steps": ["Get the rates"]}'), say("```python\nrates = pd.read_csv('rates.csv')")
    )
    assert planner.run("Clean up the rates", **SMALL).status == "completed"
    assert planner.namespace["rates"].to_dict("list") == {"rate": [7]}


@pytest.mark.parametrize(
    "written",
    [
        "print(math.sqrt(data['mass'][0]))",
        "df = pd.read_csv('made-up.csv')\nprint(df.mass[0] ** 0.5)",
        "df = pd.DataFrame({'mass': [1]})\nprint(df.mass[0] ** 0.5)",
    ],
)
def test_our_repair_is_a_new_attempt_that_needs_its_own_yes(planner, server, written):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'mass': [4]})")
    server.add(say(f"```python\n{written}"), say("It is 2.0."))
    run = attended(planner, "What is the root of the mass?", api="json", context_tokens=4096)
    if not run.live.failed:
        assert run.live.question.code == written
        send(run, c.Approve())
    assert [attempt.code for attempt in run.live.failed] == [written]
    assert run.live.question.code.startswith("# jupyter_planner's repair")
    assert (send(run, c.Approve()).answer, run.plan.ungrounded) == ("It is 2.0.", [])
    assert planner.namespace["df"].mass[0] == 4


def test_a_missing_file_that_the_user_named_is_not_swapped_for_a_table(planner, server):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'mass': [4]})")
    server.add(*[say("```python\nrates = pd.read_csv('rates.csv')")] * 4)
    assert planner.run("What is in rates.csv?", **SMALL).status == "failed"
    assert "rates" not in planner.namespace


def test_a_result_that_is_only_assigned_is_printed_by_a_cell_of_its_own(planner, server):
    server.add(say("```python\nproduct = 6 * 7"), say("42"))
    run = planner.run("What is 6 times 7?", **SMALL)
    assert [kept.code for kept in run.plan.cells] == [
        "product = 6 * 7",
        "print('product:', product)",
    ]
    assert (run.answer, run.plan.ungrounded, len(server.requests)) == ("42", [], 2)


@pytest.mark.parametrize("printed", ["p 0.000312", "mean 4201.754385964912", "p 3.5e-12"])
def test_a_small_model_reads_outputs_as_they_are(planner, server, printed):
    server.add(say(f"```python\nprint({printed!r})"), say("Done."))
    planner.run("What is it, to two decimals?", **SMALL)
    assert f"<data>\n{printed}\n</data>" in server.requests[1]["messages"][-1]["content"]


def test_with_a_small_model_the_runtime_asks_about_an_ambiguous_file(planner, server, project):
    (project / "days.csv").write_text("day,n\n01/02/2024,1\n03/04/2024,2\n")
    server.add(say('{"steps": ["Load"]}'))
    run = planner.run("Plot days.csv", api="json", context_tokens=4096)
    assert "day" in run.plan.decisions[0].question and run.status == "review"
