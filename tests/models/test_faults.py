"""Servers that fail, throttle, stall or reject, and Stop in the midst of it."""

import json
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import openai
import pytest

from jupyter_planner.errors import Stopped
from jupyter_planner.models import server as server_module
from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.interface import Message, ModelError, ToolCall
from tests.models.listener import Listener, answered, ask
from tests.scripted import Scripted, ScriptedServer, call, dropped, error, raw, say, slowly, stall

LONG = say("A reply that comes in a good many pieces, one after another.")
TRANSIENT = {
    "throttled": error(429, "Slow down", code="rate_limit_exceeded"),
    "throttled in a 200": raw({"error": {"code": "slow_down", "message": "Later"}}),
    "timeout": error(408),
    "conflict": error(409),
    "server error": error(503),
    "gateway page": Scripted(status=502, body="<html><h1>Bad Gateway</h1></html>"),
    "dropped": dropped(LONG, after=4),
    "early end": raw({"choices": [{"delta": {"content": "Half"}}]}, "[DONE]"),
    "empty chunk": raw({"choices": [{"delta": {}, "finish_reason": None}]}),
    "not JSON": raw('{"choi'),
    "odd shape": raw({"type": "response.completed", "choices": [3]}),
    "error in a 200": raw({"error": {"code": 502, "message": "Provider down"}}),
    "flat error": raw({"type": "error", "code": "server_error", "message": "Oops"}),
    "failed": raw({"type": "response.failed", "response": {"error": {"message": "Oops"}}}),
}


@pytest.mark.parametrize("fault", TRANSIENT)
def test_a_passing_fault_is_retried_in_the_open(serve, heard, api, fault):
    _, model = serve(TRANSIENT[fault], "Whole.", api=api)
    assert model.complete(ask(), heard).text == "Whole."
    assert len(heard.bodies) == 2
    assert [model.host in reason for reason, _ in heard.retries] == [True]


def test_retries_back_off_and_then_give_up(serve, heard):
    _, model = serve(*[error(500, "Disk on fire")] * 9)
    with pytest.raises(ModelError, match=rf"{model.host} failed \(HTTP 500\): Disk on fire"):
        model.complete(ask(), heard)
    waits = [seconds for _, seconds in heard.retries]
    assert len(waits) == 5
    assert waits == sorted(waits)


def test_retry_after_is_honoured_and_stop_cuts_it_short(serve):
    class Impatient(Listener):
        def retrying(self, reason, seconds):
            super().retrying(reason, seconds)
            self.stopping.set()

    heard = Impatient()
    server, model = serve(error(429, retry_after=100), "Too late.")
    with pytest.raises(Stopped):
        model.complete(ask(), heard)
    assert (heard.retries[0][1], len(server.requests)) == (100, 1)


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        (error(429, type="insufficient_quota", code="credit_balance_exhausted"), "Add credit"),
        (error(429, code="project_spend_limit_exceeded"), "Add credit"),
        (error(402, "Pay up"), "Add credit"),
        (error(401, "Incorrect key"), "Check JUPYTER_PLANNER_API_KEY"),
        (Scripted(status=400, body=[{"error": {"message": "API key not valid."}}]), "credentials"),
        (error(400, "Blocked", code="content_filter"), "content filter"),
        (say("Well", finish="content_filter"), "content filter"),
        (Scripted(status=404, body={"error": "no such model"}), "not have some-model.*no such"),
        (Scripted(body="<html><p>Sign in to the Wi-Fi</p></html>"), "addresses end in /v1"),
        (error(429, retry_after=3600), "60 minutes"),
    ],
)
def test_what_a_retry_cannot_mend_names_the_cause_host_and_fix(serve, heard, api, fault, says):
    server, model = serve(fault, "Never asked.", api=api)
    with pytest.raises(ModelError, match=f"(?s){model.host}.*{says}"):
        model.complete(ask(), heard)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("quoted", "shown"),
    [
        ("sesame", "[REDACTED]"),
        ("sk-proj-abc***wxyz", "[REDACTED]"),
        ("gsk_" + "Ab1" * 12, "[REDACTED]"),
        ("Bearer 0f3a9c1d77e2b4", "Bearer [REDACTED]"),
        ("http://me:pa55word@proxy", "http://me:[REDACTED]@proxy"),
    ],
)
def test_an_error_never_holds_a_key(serve, heard, monkeypatch, quoted, shown):
    monkeypatch.setenv("JUPYTER_PLANNER_API_KEY", "sesame")
    _, model = serve(error(401, f"Not {quoted} again"))
    with pytest.raises(ModelError) as raised:
        model.complete(ask(), heard)
    assert f"Not {shown} again" in str(raised.value)


def test_an_unreachable_server_is_named(heard):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"(?s){host} cannot be reached.*Start the server"):
            choose_model("m", base_url=f"http://me:secret@{host}/v1").complete(ask(), heard)
    assert "secret" not in heard.urls[0]


@pytest.mark.parametrize(
    "silence", [stall(), stall(LONG, after=3), slowly(raw(*[b": ping\n\n"] * 9000), pause=0.02)]
)
def test_a_stall_ends_at_our_own_deadline(serve, heard, monkeypatch, silence):
    monkeypatch.setattr(server_module, "STALL_SECONDS", 0.05)
    _, model = serve(silence, silence)
    with pytest.raises(ModelError, match="stopped answering"):
        model.complete(ask(), heard)
    assert silence.left.wait(10)


@pytest.mark.parametrize(
    ("kind", "after"), [(None, 0), (None, 3), (openai.AsyncOpenAI, 0), (openai.OpenAI, 3)]
)
def test_stop_hangs_up_on_a_stalled_server(serve, heard, kind, after):
    held = stall(LONG, after=after)
    server, model = serve(held, "Again.")
    if kind:
        model = choose_model("m", client=kind(base_url=server.url, api_key="key"))
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(model.complete, ask(), heard)
        assert held.started.wait(20)
        heard.stopping.set()
        assert isinstance(asked.exception(10), Stopped)
    assert held.left.wait(10)
    assert model.complete(ask(), Listener()).text == "Again."


def test_stop_does_not_wait_for_a_sync_client_that_has_had_no_headers(serve, heard):
    held = stall()
    server, _ = serve(held)
    model = choose_model("m", client=openai.OpenAI(base_url=server.url, api_key="key"))
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(model.complete, ask(), heard)
        assert held.started.wait(20)
        heard.stopping.set()
        assert isinstance(asked.exception(10), Stopped)


@pytest.mark.parametrize(
    ("rejection", "gone"),
    [
        (error(400, "Unsupported value: 'temperature'", param="temperature"), "temperature"),
        (error(400, "'response_format.type' must be 'text'"), "response_format"),
        (error(400, "Unsupported parameter: 'stop'"), "stop"),
        (error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'."), "max_tokens"),
        (
            Scripted(
                status=422,
                body={"detail": [{"loc": ["body", "stream_options"], "input": {"stop": 1}}]},
            ),
            "stream_options",
        ),
    ],
)
def test_a_rejected_parameter_is_dropped_and_stays_dropped(serve, heard, rejection, gone):
    server, model = serve(rejection, "{}", "{}")
    request = ask(tools=(), schema={"type": "object"}, temperature=0, stop=("x",), max_tokens=9)
    model.complete(request, heard)
    choose_model("some-model", base_url=server.url).complete(request, heard)
    first, second, third = server.requests
    assert first.keys() - second.keys() == {gone}
    assert second.get("max_tokens", second.get("max_completion_tokens")) == 9
    assert third == second


def test_a_change_that_did_not_help_is_forgotten(serve, heard):
    server, model = serve(*[error(400, "The temperature of the room is wrong")] * 2, "Ok")
    with pytest.raises(ModelError, match="rejected"):
        model.complete(ask(temperature=0), heard)
    model.complete(ask(temperature=0), heard)
    assert "temperature" in server.requests[2]


@pytest.mark.parametrize(
    ("message", "mended"),
    [
        (
            "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.",
            lambda sent: len(sent[3]["tool_call_id"]) == 9,
        ),
        ("Unexpected role 'user' after role 'tool'", lambda sent: sent[4]["role"] == "assistant"),
        ("System role not supported", lambda sent: sent[0]["content"] == "Be brief.\n\nHello"),
        (
            "Function call is missing a thought_signature",
            lambda sent: "extra_content" in sent[2]["tool_calls"][0],
        ),
        (
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
            lambda sent: sent[2]["reasoning_content"] == "",
        ),
    ],
)
def test_another_models_history_is_reshaped_for_a_strict_server(serve, heard, message, mended):
    server, model = serve(error(400, message), "Ok")
    said = Message("assistant", calls=(ToolCall("call_1", "ls", {}),))
    model.complete(ask("Hello", said, Message("tool", "ok", call_id="call_1"), "Go on"), heard)
    assert mended(server.requests[1]["messages"])


def test_reasoning_that_the_server_will_not_take_back_is_left_out(serve, heard, api):
    rejection = error(400, "Could not be verified", code="invalid_encrypted_content")
    server, model = serve(replace(call("ls"), reasoning="Hmm"), rejection, "Ok", api=api)
    model.complete(ask("Hello", *answered(model.complete(ask(), heard))), heard)
    assert ["Hmm" in json.dumps(body) for body in server.requests] == [False, True, False]


def test_a_gateway_to_openai_that_refuses_tools_on_chat_gets_responses(serve, heard):
    refusal = error(400, "Function tools are not supported with this", param="reasoning_effort")
    server, model = serve(refusal, "Ok", "Ok")
    for _ in range(2):
        model.complete(ask(), heard)
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


def test_a_call_that_the_server_rejected_comes_back_as_a_bad_call(serve, heard):
    failed = {"code": "tool_use_failed", "message": "No `path`", "failed_generation": "<ls>"}
    (bad,) = serve(raw({"error": failed}))[1].complete(ask(), heard).calls
    assert (bad.name, bad.error) == ("ls", "No `path`")


def test_many_runs_on_a_faulty_server_leave_no_threads_or_connections(heard):
    seeded, faults = random.Random(1), list(TRANSIENT.values())

    def ours():
        return [thread for thread in threading.enumerate() if thread.name.startswith("planner-")]

    with ScriptedServer(
        lambda _: seeded.choice(faults) if seeded.random() < 0.3 else "Ok"
    ) as server:
        for _ in range(50):
            assert choose_model("m", base_url=server.url).complete(ask(), heard).text == "Ok"
        assert len(heard.retries) > 10
        assert len(server.connections) <= 3
        assert [thread.name for thread in ours()].count("planner-http") == 1
        assert len(ours()) <= 4
