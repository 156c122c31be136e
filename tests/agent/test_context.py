"""Staying inside the window, and working without tool calling."""

import json

import pytest

from tests.harness import code, plan, summaries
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
