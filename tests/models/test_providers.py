"""What particular providers do in the ordinary course of things, each against a scripted server."""

import json
import re
from typing import Literal

import pytest

from jupyter_planner.errors import Stopped
from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.interface import ContextOverflow, Message, ModelError, ToolCall
from tests.models.listener import answered, ask
from tests.scripted import Scripted, ScriptedServer, call, error, raw, say

OLLAMA = {"/api/ps": {"models": [{"name": "small:latest", "context_length": 4096}]}}
PICTURE = "data:image/png;base64,AAAA"


def ending(text, reason, **more):
    return {"choices": [{"delta": {"content": text}, "finish_reason": reason, **more}]}


def caps(server):
    return [body.get("max_tokens", body.get("max_output_tokens")) for body in server.requests]


# Finish reasons


@pytest.mark.parametrize(
    "chunks",
    [
        [ending("The mean is", "content_filter: RECITATION")],
        [ending("The mean is", "SAFETY")],
        [ending("The mean is", "guardrail_intervened")],
        [ending("The mean is", "stop", native_finish_reason="PROHIBITED_CONTENT")],
        [ending("The mean is", "content_filter"), ending("", "stop")],
    ],
)
def test_a_filtered_reply_is_no_answer(serve, heard, chunks):
    server, model = serve(raw(*chunks), "Never asked.")
    with pytest.raises(ModelError, match="content filter"):
        model.complete(ask(), heard)
    assert (len(server.requests), heard.texts[-1]) == (1, "")


def test_replies_that_are_thrown_away_count_towards_the_cost(planner, server):
    counts = {"choices": [], "usage": {"prompt_tokens": 900, "completion_tokens": 40, "cost": 0.25}}
    withheld = raw(ending("I will look.", "malformed_function_call"), counts)
    server.add(withheld, raw(ending("The mean is", "SAFETY"), counts))
    run = planner.run("Find the mean", yes=True)
    assert run.status == "stopped" and "content filter" in run.reason
    assert (run.usage.input_tokens, run.usage.output_tokens, run.usage.cost) == (1800, 80, 0.5)

    server.add(withheld, raw(ending("It is 3.", "stop"), counts))
    usage = planner.run("Find the median", yes=True).usage
    assert (usage.input_tokens, usage.output_tokens, usage.cost) == (1800, 80, 0.5)


@pytest.mark.parametrize("reason", ["MAX_TOKENS", "length: MAX_TOKENS"])
def test_a_cut_reply_is_known_under_any_name(serve, heard, reason):
    _, model = serve(raw(ending("The mean is", reason)))
    assert model.complete(ask(max_tokens=3), heard).cut


@pytest.mark.parametrize("reason", ["STOP", "end_turn", "eos"])
def test_another_name_for_a_whole_reply_is_accepted(serve, heard, reason):
    reply = serve(raw(ending("Done.", reason)))[1].complete(ask(), heard)
    assert (reply.text, reply.cut) == ("Done.", False)


def test_a_call_that_gemini_withheld_is_asked_for_again(serve, heard):
    withheld = raw(ending("I will look.", "function_call_filter: MALFORMED_FUNCTION_CALL"))
    _, model = serve(withheld, call("ls"), *[withheld] * 4)
    assert model.complete(ask(), heard).calls[0].name == "ls"
    with pytest.raises(ModelError, match=r"malformed tool call.*MALFORMED_FUNCTION_CALL"):
        model.complete(ask(), heard)


# Waits and retries


def gemini_limit(message, delay):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    report = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Scripted(status=429, body=[{"error": report}])


def failed(code, message="It failed."):
    report = {"code": code, "message": message}
    return raw({"type": "response.failed", "response": {"error": report}})


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [
        (gemini_limit("You exceeded your current quota.", "47s"), 47),
        (gemini_limit("Please retry in 47.5s.", "47s"), 47.5),
        (error(429, "Limit 30000, Used 29000. Please try again in 34.337s. Visit"), 34.337),
        (error(429, "Please try again in 564ms."), 0.564),
        (error(429, "Please try again in 1m26.4s."), 86.4),
        (error(429, "Please retry after 20 seconds."), 20),
        (error(429, "Rate limit of 10 per 60s exceeded. Please wait 1 minute."), 60),
        (error(429, "Please try again in 50s.", retry_after=7), 7),
        (failed("rate_limit_exceeded", "Please try again in 11.054s."), 11.054),
    ],
)
def test_a_wait_that_is_stated_in_the_body_is_kept(serve, heard, limit, seconds):
    told = heard.retrying
    heard.retrying = lambda *retry: (told(*retry), heard.stopping.set())
    _, model = serve(limit, api="responses" if limit.chunks else "chat")
    with pytest.raises(Stopped):
        model.complete(ask(), heard)
    assert heard.retries[0][1] == pytest.approx(seconds)


def test_a_wait_of_hours_in_the_body_is_reported_at_once(serve, heard):
    server, model = serve(error(429, "Please try again in 2h30m0s."), "Never asked.")
    with pytest.raises(ModelError, match="150 minutes"):
        model.complete(ask(), heard)
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [429, 500])
def test_a_server_that_says_not_to_retry_is_not_asked_again(serve, heard, api, status):
    server, model = serve(error(status, headers={"X-Should-Retry": "false"}), "No.", api=api)
    with pytest.raises(ModelError, match=f"HTTP {status}"):
        model.complete(ask(), heard)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("block", "says"),
    [
        (failed("bio_policy"), "content filter"),
        (failed("misalignment_policy_violation"), "content filter"),
        (failed("invalid_prompt"), "content filter"),
        (raw({"type": "error", "code": "cyber_policy", "message": "Flagged"}), "content filter"),
        (failed("data_residency_mismatch"), "rejected"),
        (failed("a_code_of_next_year"), "rejected"),
    ],
)
def test_a_response_that_was_blocked_is_not_retried(serve, heard, block, says):
    server, model = serve(block, "Never asked.", api="responses")
    with pytest.raises(ModelError, match=says):
        model.complete(ask(), heard)
    assert len(server.requests) == 1


@pytest.mark.parametrize("code", ["server_error", "server_is_overloaded", "rate_limit_exceeded"])
def test_a_response_that_failed_on_the_servers_side_is_retried(serve, heard, code):
    _, model = serve(failed(code), "Whole.", api="responses")
    assert model.complete(ask(), heard).text == "Whole."


# The cap on a reply


def hidden_thinking(**usage):
    counts = {"prompt_tokens": 900, "completion_tokens": 3, **usage}
    return raw(ending("The mean", "length"), {"choices": [], "usage": counts})


@pytest.mark.parametrize(
    ("api", "cut"),
    [
        ("chat", say("", reasoning="Hmm", finish="length")),
        ("chat", say("The mean", reasoning="Hmm", finish="length")),
        ("chat", say("<think>Hmm", finish="length")),
        ("chat", say("", finish="length")),
        ("chat", hidden_thinking(total_tokens=1100)),
        ("chat", hidden_thinking(completion_tokens_details={"reasoning_tokens": 2})),
        ("responses", say("The mean", reasoning="Hmm", finish="length")),
    ],
)
def test_a_cap_that_thinking_used_up_is_lifted_for_good(serve, heard, api, cut):
    server, model = serve(cut, "Whole.", "Again.", api=api)
    reply = model.complete(ask(tools=(), max_tokens=200), heard)
    assert (reply.text, reply.cut, reply.usage.requests) == ("Whole.", False, 2)
    model.complete(ask(tools=(), max_tokens=200), heard)
    assert caps(server) == [200, None, None]


@pytest.mark.parametrize("text", ["I ramble", "\n \n \n"])
def test_a_cap_that_the_text_used_up_stays(serve, heard, api, text):
    server, model = serve(say(text, finish="length"), "Ok", api=api)
    assert model.complete(ask(max_tokens=200), heard).cut
    model.complete(ask(max_tokens=200), heard)
    assert caps(server) == [200, 200]


def test_ollama_gets_the_rest_of_its_window_to_think_in_and_then_is_told_not_to(serve, heard):
    cut = say("", reasoning="Hmm", finish="length")
    server, model = serve(cut, cut, "Whole.", name="ollama/small", pages=OLLAMA)
    assert model.complete(ask(max_tokens=200), heard).text == "Whole."
    assert 3000 < caps(server)[1] < 4096
    assert [body.get("reasoning_effort") for body in server.requests] == [None, None, "none"]


def test_an_ollama_that_cannot_stop_thinking_gives_a_cut_reply(serve, heard):
    cut = say("", reasoning="Hmm", finish="length")
    refusal = error(400, 'invalid reasoning_effort: "none"')
    server, model = serve(cut, cut, refusal, cut, name="ollama/small", pages=OLLAMA)
    assert model.complete(ask(max_tokens=200), heard).cut
    assert server.paths == ["/v1/chat/completions"] * 4


def test_a_servers_own_low_cap_is_raised(serve, heard):
    server, model = serve(say("A long script", finish="length"), "Whole.")
    assert model.complete(ask(), heard).text == "Whole."
    assert caps(server) == [None, 8000]


def test_a_reply_that_was_thrown_away_is_charged_though_the_next_overflows(serve, heard):
    cut = say("", finish="length", input_tokens=700)
    _, model = serve(cut, error(400, code="context_length_exceeded"))
    with pytest.raises(ContextOverflow) as raised:
        model.complete(ask(max_tokens=200), heard)
    assert raised.value.usage.input_tokens == 700


def can_afford(tokens):
    said = "This request requires more credits, or fewer max_tokens. You requested up to 65536"
    return error(402, f"{said} tokens, but can only afford {tokens}. To increase, visit", code=402)


def test_openrouter_is_asked_again_with_the_cap_that_the_credit_covers(serve, heard, api):
    server, model = serve(can_afford(30104), "Whole.", "Topped up.", api=api)
    assert model.complete(ask(), heard).text == "Whole."
    model.complete(ask(), heard)
    assert caps(server) == [None, 30104, None]
    assert "Credit" in heard.notices[0]


@pytest.mark.parametrize("amounts", [[0], [40], [3000, 3000], [4000, 3900, 3800, 3700]])
def test_credit_that_covers_no_reply_stops_the_run(serve, heard, amounts):
    server, model = serve(*map(can_afford, amounts), "Never asked.")
    with pytest.raises(ModelError, match="Add credit"):
        model.complete(ask(), heard)
    assert len(server.requests) == len(amounts)


def test_a_cap_that_the_credit_set_is_not_lifted(serve, heard):
    _, model = serve(can_afford(300), say("", reasoning="Hmm", finish="length"), "Never asked.")
    assert model.complete(ask(), heard).cut


# Commentary


def phased(*texts):
    output = [
        {
            "type": "message",
            "id": f"msg_{number}",
            "role": "assistant",
            "status": "completed",
            "phase": phase,
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }
        for number, (phase, text) in enumerate(texts)
    ]
    deltas = [{"type": "response.output_text.delta", "delta": text} for _, text in texts]
    return raw(*deltas, {"type": "response.completed", "response": {"output": output}})


def test_commentary_is_left_out_of_the_answer_and_kept_in_the_history(serve, heard):
    both = phased(("commentary", "Let me check."), ("final_answer", "It is 4."))
    server, model = serve(both, "Ok", api="responses")
    reply = model.complete(ask(), heard)
    assert reply.text == heard.texts[-1] == "It is 4."
    model.complete(ask("Hello", *answered(reply), "Thanks"), heard)
    phases = [item.get("phase") for item in server.requests[1]["input"]]
    assert phases == [None, "commentary", "final_answer", None]


def test_after_commentary_alone_the_model_goes_on(serve, heard):
    server, model = serve(phased(("commentary", "Let me check.")), "It is 4.", api="responses")
    assert model.complete(ask(), heard).text == "It is 4."
    assert server.requests[1]["input"][-1]["phase"] == "commentary"


def test_endless_commentary_is_an_empty_reply(serve, heard):
    server, model = serve(*[phased(("commentary", "Let me check."))] * 9, api="responses")
    assert (model.complete(ask(), heard).text, len(server.requests)) == ("", 4)


# Claude behind a gateway


def texts_of(message):
    content = message["content"]
    return [content] if isinstance(content, str) else [p["text"] for p in content if "text" in p]


def marked_roles(body):
    return [one["role"] for one in body["messages"] if "cache_control" in json.dumps(one)]


@pytest.mark.parametrize(
    "complaint",
    [
        "messages: text content blocks must be non-empty",
        "messages: text content blocks must contain non-whitespace text",
        "The text field in the ContentBlock object at messages.1.content.0 is blank.",
    ],
)
def test_a_gateway_that_refuses_empty_text_is_sent_none(heard, complaint):
    def databricks(body):
        if all(text.strip() for message in body["messages"] for text in texts_of(message)):
            return "Ok"
        report = {"error_code": "BAD_REQUEST", "message": json.dumps({"message": complaint})}
        return Scripted(status=400, body=report)

    history = [
        Message("user", "", images=(PICTURE,)),
        Message("assistant", "", (ToolCall("a", "ls", {}),)),
        Message("tool", "", call_id="a"),
        Message("assistant", "\n\n", (ToolCall("b", "ls", {}),)),
        Message("tool", "ok", call_id="b"),
    ]
    with ScriptedServer(databricks) as server:
        model = choose_model("databricks-claude-opus-4-6", base_url=server.url)
        for _ in range(2):
            assert model.complete(ask(*history, cache_key="k"), heard).text == "Ok"
    assert len(server.requests) == 3
    assert PICTURE in json.dumps(server.requests[2]) and marked_roles(server.requests[2])


@pytest.mark.parametrize(
    "name", ["anthropic/claude-opus-5", "databricks-claude-opus-5", "us.anthropic.claude-opus-5"]
)
def test_claudes_prefix_is_marked_for_the_cache(serve, heard, name):
    server, model = serve(call("ls"), call("ls"), "Ok", name=name)
    assert (model.window, model.conduct.is_proven) == (128_000, True)
    history = ["Hello"]
    for _ in range(3):
        history += answered(model.complete(ask(*history, cache_key="k"), heard))
    assert [marked_roles(body) for body in server.requests] == [
        ["system", "user"],
        ["system", "user", "tool"],
        ["system", "tool", "tool"],
    ]
    mark = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    assert server.requests[0]["messages"][0]["content"] == [mark]


@pytest.mark.parametrize(("name", "key"), [("gemini-3-pro", "k"), ("claude-opus-5", "")])
def test_other_models_and_single_requests_get_no_marks(serve, heard, name, key):
    server, model = serve("Ok", name=name)
    model.complete(ask(cache_key=key), heard)
    assert marked_roles(server.requests[0]) == []


@pytest.mark.parametrize("said", ["cache_control: Extra inputs", "Content must be a string"])
def test_a_gateway_that_refuses_marks_gets_no_more_and_keeps_its_images(serve, heard, said):
    server, model = serve(error(400, said), "Ok", "Ok", name="claude-opus-5")
    for _ in range(2):
        model.complete(ask(Message("user", "See", images=(PICTURE,)), cache_key="k"), heard)
    assert [bool(marked_roles(body)) for body in server.requests] == [True, False, False]
    assert model.sees


@pytest.mark.parametrize("prompt_tokens", [9010, 10], ids=["with the cache", "without it"])
def test_claudes_own_cache_counts_are_read(serve, heard, prompt_tokens):
    usage = {"cache_read_input_tokens": 8000, "cache_creation_input_tokens": 1000}
    usage |= {"prompt_tokens": prompt_tokens, "completion_tokens": 5}
    _, model = serve(raw(ending("Ok", "stop") | {"usage": usage}))
    counted = model.complete(ask(), heard).usage
    assert (counted.input_tokens, counted.cached_tokens, counted.output_tokens) == (9010, 8000, 5)


# The set-ups in the manual


def test_no_request_holds_a_field_or_a_schema_keyword_that_gemini_refuses(planner, server):
    def convert(amounts: dict[str, float], unit: Literal["kg"], digits: int | None = None) -> str:
        """Convert amounts."""
        return unit

    planner.tools = (convert,)
    server.add("Hello.")
    planner.run("Hi", model="gemini-3.8-flash")
    [request] = server.requests
    tools = json.dumps(request["tools"])
    assert "convert" in tools and not {"store", "metadata"} & request.keys()
    assert not re.search(r'"(\$\w+|const|additionalProperties)":', tools)
