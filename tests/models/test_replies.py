"""Putting a reply together from its stream, and sending it back as history."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.models.calls import read_call
from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.interface import Message, ModelError, ToolCall
from tests.models.listener import answered, ask
from tests.scripted import Scripted, call, calls, raw, say

END = {"choices": [{"delta": {}, "finish_reason": "stop"}]}


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def piece(name=None, arguments=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def made(reply):
    return [(one.name, one.arguments) for one in reply.calls]


def test_text_and_calls_stream_in(serve, heard, api):
    text = "Let me look at the files\u2028first, 企鹅."
    server, model = serve(calls(call("ls", path="a"), call("ls", path="b"), text=text), api=api)
    reply = model.complete(ask(), heard)
    assert reply.text == heard.texts[-1] == text
    assert len(heard.texts) > 1
    assert made(reply) == [("ls", {"path": "a"}), ("ls", {"path": "b"})]
    assert heard.bodies == server.requests
    assert heard.urls == [server.url.removesuffix("/v1") + server.paths[0]]
    assert None not in server.requests[0].values()
    assert server.gets == []


def test_each_request_repeats_the_one_before_byte_for_byte(serve, heard, api):
    step = replace(calls(call("run_code", code="x = 'é'"), text="Next."), reasoning="Hmm.")
    server, model = serve(step, step, say("Done."), say("Yes."), api=api)
    history = []
    for _ in range(4):
        history += [Message("user", "Go on.")]
        history += answered(model.complete(ask(*history), heard))
    sent = [json.dumps(body.get("messages") or body["input"]) for body in server.requests]
    assert all(sent[n + 1].startswith(sent[n][:-1]) for n in range(3))
    assert sent[-1].count("Hmm.") == 2


A, B = '{"path": "a"}', '{"path": "b"}'


@pytest.mark.parametrize(
    "chunks",
    [
        pytest.param(
            [[piece("ls", A, index=0, id="x")], [piece("ls", B, index=0, id="y")]], id="0s"
        ),
        pytest.param([[piece("ls", A, id="")], [piece("ls", B, id="")]], id="no ids or indexes"),
        pytest.param([[piece("ls", A, id="x"), piece("ls", B, id="x")]], id="one id for both"),
        pytest.param([[piece("ls", {"path": "a"}), piece("ls", {"path": "b"})]], id="objects"),
        pytest.param(
            [
                [piece("l", index=0, id="x")],
                [piece("s", index=0)],
                [piece("ls", B[:4], index=1, id="y")],
                [piece(None, A, index=0)],
                [piece("ls", B[4:], index=1, id="y")],
            ],
            id="names in pieces or repeated, interleaved",
        ),
    ],
)
def test_calls_are_told_apart_however_they_are_numbered(serve, heard, chunks):
    azure = [{"choices": []}, {"choices": [{"content_filter_results": {}}]}, b": ping\r\n\r\n"]
    _, model = serve(raw(*azure, *(delta(tool_calls=pieces) for pieces in chunks), END))
    reply = model.complete(ask(), heard)
    assert made(reply) == [("ls", {"path": "a"}), ("ls", {"path": "b"})]
    assert len({one.id for one in reply.calls} - {""}) == 2


def test_an_event_may_be_split_anywhere(serve, heard):
    data = f"data: {json.dumps(delta(content='企鹅'), ensure_ascii=False)}\r\n\r\n".encode()
    _, model = serve(replace(raw(*(bytes([byte]) for byte in data), END), pause=0.001))
    assert model.complete(ask(), heard).text == "企鹅"


def test_a_server_that_does_not_stream_is_understood(serve, heard):
    message = {"content": "Hi", "tool_calls": [piece("ls", A, id="x")]}
    _, model = serve(Scripted(body={"choices": [{"message": message, "finish_reason": "stop"}]}))
    reply = model.complete(ask(), heard)
    assert (reply.text, made(reply)) == ("Hi", [("ls", {"path": "a"})])
    assert reply.usage.input_tokens > 0


@pytest.mark.parametrize(
    "leak",
    [
        'On it.\n<tool_call>{"name": "run_code", "arguments": {"code": "1", "done": true}}'
        "</tool_call>",
        "On it.<function=run_code>\n<parameter=code>\n1\n</parameter>\n"
        "<parameter=done>True</parameter></function>\n</tool_call>",
        'On it.<function=run_code>{"code": "1", "done": true}</function>',
        'On it.[TOOL_CALLS][{"name": "run_code", "arguments": {"code": "1", "done": true}}]',
        '```json\n{"name": "run_code", "parameters": {"code": "1", "done": true}}\n```',
    ],
)
def test_a_call_that_leaked_into_the_text_is_recovered(serve, heard, leak):
    reply = serve(say(leak))[1].complete(ask(), heard)
    assert made(reply) == [("run_code", {"code": "1", "done": True})]
    assert reply.text == ("On it." if leak.startswith("On") else "")


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "rm", "arguments": {}}</tool_call>',
        '<tool_call>{"name": "run_code", "arguments": {"code": "df.drop(',
        "<function=run_code><parameter=code>df.drop(</function>",
        'Like so:\n```\n<tool_call>{"name": "ls", "arguments": {}}</tool_call>\n```\nSee?',
        '{"name": "ls", "rows": 3}',
        "[1, 2]",
    ],
)
def test_what_only_looks_like_a_call_stays_text(serve, heard, text):
    reply = serve(say(text))[1].complete(ask(), heard)
    assert (reply.text, reply.calls) == (text, ())


@pytest.mark.parametrize("opening", ["<think>", ""])
def test_a_call_that_was_only_thought_of_is_not_made(serve, heard, opening):
    thought = (
        f'{opening}<tool_call>{{"name": "ls", "arguments": {{}}}}</tool_call>\n</think>\n\nNo.'
    )
    reply = serve(say(thought))[1].complete(ask(), heard)
    assert (reply.text, reply.calls) == ("No.", ())


def test_a_cut_reply_has_no_calls_to_run_or_send_back(serve, heard, api):
    cut = Scripted("So", (("run_code", '{"code": "df.drop('),), reasoning="Hm", finish="length")
    reply = serve(cut, cut, api=api)[1].complete(ask(), heard)
    assert (reply.text, reply.cut, reply.calls, reply.echo) == ("So", True, (), {})
    assert reply.usage.output_tokens > 0


def test_unreadable_arguments_become_an_error_and_go_back_as_valid_json(serve, heard, api):
    server, model = serve(Scripted(calls=(("run_code", '{"code": "df.drop('),)), "Ok", api=api)
    reply = model.complete(ask(), heard)
    assert "not one complete JSON object" in reply.calls[0].error
    model.complete(ask("Hello", *answered(reply)), heard)
    assert "df.drop" not in json.dumps(server.requests[1])


@pytest.mark.parametrize(
    "text", ["{'code': 'a\\nb',}", '{"code": "a\nb"}', json.dumps('{"code": "a\\nb"}')]
)
def test_sloppy_but_whole_arguments_are_repaired(text):
    assert read_call("id", "run_code", text).arguments == {"code": "a\nb"}


@given(st.text("ab{}[]'\"\\\n:,", max_size=12), st.data())
def test_cut_or_fused_arguments_are_never_repaired(code, data):
    whole = json.dumps({"code": code, "checks": [code]})
    assert read_call("id", "run_code", whole[: data.draw(st.integers(1, len(whole) - 1))]).error
    assert read_call("id", "run_code", whole + whole).error


def test_reasoning_and_signatures_go_back_only_to_the_model_that_wrote_them(serve, heard):
    signature = {"google": {"thought_signature": "SIGNED"}}
    block = {"type": "reasoning.text", "index": 0}
    first = raw(
        delta(reasoning_content="Let me ", reasoning_details=[{**block, "text": "a"}]),
        delta(
            reasoning_content="see", reasoning_details=[{**block, "text": "b", "signature": "s"}]
        ),
        delta(tool_calls=[piece("ls", A, id="", extra_content=signature)]),
        END,
    )
    server, model = serve(first, "Ok", "Ok", "Ok")
    request = ask("Hello", *answered(model.complete(ask(), heard)))
    model.complete(request, heard)
    echoed = server.requests[1]["messages"][2]
    assert echoed["reasoning_content"] == "Let me see"
    assert echoed["reasoning_details"] == [{**block, "text": "ab", "signature": "s"}]
    assert echoed["tool_calls"][0]["extra_content"] == signature

    choose_model("another", base_url=server.url).complete(request, heard)
    choose_model("some-model", base_url=server.url, api="responses").complete(request, heard)
    assert not any(word in json.dumps(server.requests[2:]) for word in ("SIGNED", "Let me"))


def test_responses_stores_nothing_and_replays_its_items(serve, heard):
    first = replace(calls(call("ls"), text="Looking."), reasoning="SEALED")
    server, model = serve(first, "Ok", "Ok", api="responses", name="gpt-6.2-sol")
    said, result = answered(model.complete(ask(), heard))
    model.complete(ask("Hello", said, result, temperature=0, stop=("x",), cache_key="k"), heard)
    body = server.requests[1]
    assert (body["store"], body["prompt_cache_key"]) == (False, "k")
    assert body["tools"][0]["strict"] is False
    assert not {"temperature", "stop"} & body.keys()
    assert body["input"][1]["encrypted_content"] == "SEALED"
    assert body["input"][2]["phase"] == "commentary"

    model.complete(ask("Hello", replace(said, text="Shortened."), result), heard)
    assert "Looking." not in json.dumps(server.requests[2])


def test_every_call_is_answered_and_no_result_is_left_without_its_call(serve, heard, api):
    two = Message("assistant", calls=(ToolCall("a", "ls", {}), ToolCall("b", "ls", {})))
    stray, late = Message("tool", "stray", call_id="gone"), Message("tool", "late", call_id="a")
    server, model = serve("Ok", api=api)
    model.complete(ask(stray, two, "I pressed Stop.", late), heard)
    assert all(word in json.dumps(server.requests) for word in ("stray", "late", "skipped"))


def test_chat_sends_one_system_message_and_roles_that_alternate(serve, heard):
    server, model = serve("Ok")
    model.complete(ask("a", Message("assistant"), "b", Message("assistant", "c"), "d"), heard)
    contents = [message["content"] for message in server.requests[0]["messages"]]
    assert contents == ["Be brief.", "a\n\nb", "c", "d"]


def test_a_stop_sequence_holds_though_the_server_ignores_it(serve, heard, api):
    _, model = serve(say("x = 1\n```\nNow I ramble", finish="length"), api=api)
    reply = model.complete(ask(tools=(), stop=("\n```",)), heard)
    assert (reply.text, reply.cut) == ("x = 1", False)


def test_a_file_name_that_is_not_unicode_can_be_sent(serve, heard):
    server, model = serve("Ok")
    model.complete(ask("caf\udce9.csv"), heard)
    assert server.requests[0]["messages"][1]["content"] == "caf?.csv"


def test_a_refusal_is_shown(serve, heard, api):
    item = {"type": "message", "content": [{"type": "refusal", "refusal": "I will not."}]}
    ended = {"type": "response.completed", "response": {"output": [item]}}
    events = [delta(refusal="I will not."), END] if api == "chat" else [ended]
    _, model = serve(raw(*events), api=api)
    with pytest.raises(ModelError, match="declined: I will not"):
        model.complete(ask(), heard)


def test_cost_counts_cached_tokens_and_an_unknown_price_is_not_zero(serve, heard, api):
    def usage(name, cached):
        reply = say("Ok", input_tokens=10_000, cached_tokens=cached)
        return serve(reply, name=name, api=api)[1].complete(ask(), heard).usage

    assert usage("gpt-6.2-sol", 0).cost > 2 * usage("gpt-6.2-sol", 9000).cost > 0
    unknown = usage("homemade", 9000)
    assert (unknown.cost, unknown.input_tokens, unknown.cached_tokens) == (None, 10_000, 9000)


COUNTS = {"prompt_tokens": 900, "completion_tokens": 5}


@pytest.mark.parametrize(
    ("last", "counted"),
    [
        ({"usage": COUNTS, "timings": {"cache_n": 800, "prompt_n": 100}}, (900, 800, 5, None)),
        ({"usage": COUNTS | {"prompt_cache_hit_tokens": 800}}, (900, 800, 5, None)),
        ({"x_groq": {"usage": COUNTS}}, (900, 0, 5, None)),
        ({"usage": COUNTS | {"total_tokens": 950}}, (900, 0, 50, None)),
        ({"usage": COUNTS | {"cost": 0.25}}, (900, 0, 5, 0.25)),
    ],
    ids=["llama.cpp", "DeepSeek", "Groq", "Gemini", "OpenRouter"],
)
def test_tokens_are_read_wherever_the_server_puts_them(serve, heard, last, counted):
    _, model = serve(raw(delta(content="Ok"), END, {"choices": [], **last}))
    usage = model.complete(ask(), heard).usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.cost) == counted


def test_writing_to_the_cache_costs_more(serve, heard, api):
    def cost(written):
        side = "prompt" if api == "chat" else "input"
        usage = {f"{side}_tokens": 9000, f"{side}_tokens_details": {"cache_write_tokens": written}}
        ended = {"type": "response.completed", "response": {"usage": usage}}
        reply = raw(END | {"usage": usage} if api == "chat" else ended)
        return serve(reply, name="gpt-6.2-sol", api=api)[1].complete(ask(), heard).usage.cost

    assert cost(9000) > cost(0) > 0


@pytest.mark.parametrize(
    "thought",
    [
        delta(reasoning="Hmm"),
        delta(reasoning_content="Hmm"),
        delta(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "Hmm"}]}]),
    ],
)
def test_thinking_is_no_part_of_the_text(serve, heard, thought):
    reply = serve(raw(thought, delta(content="Ok"), END))[1].complete(ask(), heard)
    assert (reply.text, heard.texts) == ("Ok", ["Ok"])


def test_chat_sends_nothing_that_a_compatible_server_is_known_to_reject(serve, heard):
    server, model = serve(call("ls"), "Ok")
    history = answered(model.complete(ask(), heard))
    model.complete(ask("Hello", *history, max_tokens=9, cache_key="k"), heard)
    body = server.requests[1]
    assert body.keys() == {"model", "messages", "tools", "max_tokens", "stream", "stream_options"}
    assert not any("name" in message for message in body["messages"])
