"""Finding out, from ordinary requests, whether a model has tools and how much it can read."""

from dataclasses import replace

import pytest

from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.interface import ContextOverflow, ModelError, ToolsUnsupported
from tests.models.listener import ask
from tests.scripted import Scripted, call, error, raw, say

LOADED = {"/api/ps": {"models": [{"name": "small:latest", "context_length": 4096}]}}


@pytest.mark.parametrize(
    ("refusal", "advice"),
    [
        (error(400, "small does not support tools"), ""),
        (error(500, "tools param requires --jinja flag"), "start llama-server with --jinja"),
        (error(400, '"auto" tool choice requires --enable-auto-tool-choice'), "--tool-call-parser"),
        (error(404, "No endpoints found that support tool use."), ""),
        (error(400, "Unrecognized request argument supplied: tools"), ""),
        (say("I would look at the files.", input_tokens=20), ""),
    ],
)
def test_a_model_without_tools_is_found_out_and_reported_once(serve, heard, refusal, advice):
    server, model = serve(refusal)
    with pytest.raises(ToolsUnsupported):
        model.complete(ask(), heard)
    later = choose_model("some-model", base_url=server.url)
    with pytest.raises(ToolsUnsupported):
        later.complete(ask(), heard)
    assert not later.calls_tools
    assert len(server.requests) == len(heard.notices) == 1
    assert advice in heard.notices[0]


def test_with_the_api_fixed_a_lack_of_tools_is_an_error(serve, heard):
    _, model = serve(error(400, "small does not support tools"), api="chat")
    with pytest.raises(ModelError, match="auto or json"):
        model.complete(ask(), heard)
    assert model.calls_tools


@pytest.mark.parametrize(
    "replies",
    [
        [say("Hi")],
        [say("Hi", input_tokens=0)],
        [say("Hi", input_tokens=20, cached_tokens=400)],
        [replace(call("ls"), input_tokens=20), say("Hi", input_tokens=20)],
    ],
)
def test_prose_alone_does_not_show_that_tools_were_dropped(serve, heard, replies):
    _, model = serve(*replies)
    for _ in replies:
        model.complete(ask(), heard)
    assert model.calls_tools


def test_llama_server_is_asked_about_itself_once_and_only_after_a_reply(serve, heard):
    props = {"default_generation_settings": {"n_ctx": 8192}}
    props["chat_template_caps"] = {"supports_tools": False}
    reply = say("Hi", headers={"Server": "llama.cpp"})
    server, model = serve(reply, reply, pages={"/props": props})
    model.prepare(heard)
    assert (server.gets, model.window) == ([], 32_000)
    with pytest.raises(ToolsUnsupported) as raised:
        model.complete(ask(), heard)
    assert raised.value.usage.requests == 1
    assert model.complete(ask(tools=()), heard).usage.cost == 0
    assert (server.gets, model.window) == (["/props"], 8192)


@pytest.mark.parametrize(
    ("header", "path", "key"),
    [
        ({"Server": "uvicorn"}, "/v1/models", "max_model_len"),
        ({"X-Powered-By": "Express"}, "/api/v0/models", "loaded_context_length"),
    ],
)
def test_vllm_and_lm_studio_give_their_windows(serve, heard, header, path, key):
    page = {"data": [{"id": "other", key: 1}, {"id": "some-model", key: 6000}]}
    _, model = serve(say("Hi", headers=header), pages={path: page})
    model.complete(ask(), heard)
    assert model.window == 6000


def test_a_server_that_will_not_say_keeps_the_assumed_window(serve, heard):
    _, model = serve(say("Hi", headers={"Server": "llama.cpp"}))
    assert model.complete(ask(), heard).text == "Hi"
    assert model.window == 32_000


def test_the_price_table_gives_the_window_unless_it_is_set(serve, heard):
    server, model = serve("Hi", name="gpt-6.2-sol")
    model.complete(ask(), heard)
    assert model.window > 100_000
    assert choose_model("gpt-6.2-sol", base_url=server.url, context_tokens=5000).window == 5000


def test_ollama_is_made_to_load_a_model_that_refused_tools_and_is_asked_again(serve, heard):
    replies = error(400, "small does not support tools"), error(500, "Not loaded"), "Hi"
    server, model = serve(*replies, name="ollama/small", pages={"/api/ps": {"models": []}})
    with pytest.raises(ToolsUnsupported):
        model.complete(ask(), heard)
    assert server.paths[1] == "/api/generate"
    server.pages.update(LOADED)
    model.complete(ask(tools=()), heard)
    assert model.window == 4096


def test_ollamas_silent_truncation_is_an_overflow(serve, heard):
    replies = say("Hi", input_tokens=2500), say("Hi", input_tokens=2500)
    _, model = serve(*replies, name="ollama/small", pages=LOADED, context_tokens=50_000)
    model.complete(ask("word " * 2000, tools=()), heard)
    assert model.window == 4096
    with pytest.raises(ContextOverflow, match="OLLAMA_CONTEXT_LENGTH") as raised:
        model.complete(ask("word " * 4000, tools=()), heard)
    assert raised.value.usage.input_tokens == 2500


@pytest.mark.parametrize(
    ("overflow", "window"),
    [
        (error(400, "Too long", type="exceed_context_size_error", n_ctx=4096), 4096),
        (error(400, "This model's maximum context length is 8192 tokens."), 8192),
        (error(400, "prompt is too long: 20100 tokens > 20000 maximum"), 20_000),
        (error(400, "input token count (9000) exceeds the number of tokens allowed (8000)"), 8000),
        (error(413, "Request too large on tokens per minute: Limit 6000, Requested 9000"), 6000),
        (Scripted(status=400, body={"error": "Reached context length of 4096 tokens"}), 4096),
        (raw({"type": "error", "code": "context_length_exceeded", "message": "Too long"}), 7501),
    ],
)
def test_an_overflow_teaches_the_window(serve, heard, api, overflow, window):
    server, model = serve(overflow, api=api)
    with pytest.raises(ContextOverflow):
        model.complete(ask("word " * 8000, tools=()), heard)
    assert (model.window, len(server.requests)) == (window, 1)


def test_a_response_that_failed_for_its_length_is_an_overflow(serve, heard):
    failed = {"error": {"code": "context_length_exceeded", "message": "Too long"}}
    _, model = serve(raw({"type": "response.failed", "response": failed}), api="responses")
    with pytest.raises(ContextOverflow):
        model.complete(ask(), heard)


def test_a_cap_that_does_not_fit_is_lifted_for_that_request_only(serve, heard):
    said = "maximum context length is 4096 tokens (300 in the messages, 4000 in the completion)"
    server, model = serve(error(400, said), "Ok", "Ok")
    model.complete(ask(max_tokens=4000), heard)
    model.complete(ask(max_tokens=100), heard)
    assert [body.get("max_tokens") for body in server.requests] == [4000, None, 100]
    assert model.window == 4096
