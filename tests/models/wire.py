"""A scripted reply as the events of each API, and checks against the SDK's own types."""

import functools
import json
import re
import typing
from collections.abc import Iterator


def chat_events(reply, body, number):
    def chunk(delta, finish=None):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    head = {"id": f"chat-{number}", "object": "chat.completion.chunk", "created": 1}
    head["model"] = body["model"]
    events = [chunk({"role": "assistant", "content": ""})]
    events += [chunk({"reasoning_content": piece}) for piece in _pieces(reply.reasoning)]
    events += [chunk({"content": piece}) for piece in _pieces(reply.text)]
    for index, (name, arguments) in enumerate(reply.calls):
        opening = {"index": index, "id": f"call_{number}_{index}", "type": "function"}
        events.append(chunk({"tool_calls": [{**opening, "function": {"name": name}}]}))
        for piece in _pieces(arguments):
            more = {"index": index, "function": {"arguments": piece}}
            events.append(chunk({"tool_calls": [more]}))
    events.append(chunk({}, reply.finish or ("tool_calls" if reply.calls else "stop")))
    if body.get("stream_options", {}).get("include_usage"):
        read, written = _tokens(reply, body)
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        }
        events.append({**head, "choices": [], "usage": usage})
    return [*events, "[DONE]"]


def responses_events(reply, body, number):
    def emit(kind, **fields):
        events.append({"type": f"response.{kind}", "sequence_number": len(events), **fields})

    def add(item, empty, kind="", text="", **fields):
        place = {"output_index": len(output)}
        emit("output_item.added", item={**item, **empty}, **place)
        for piece in _pieces(text):
            emit(kind, item_id=item["id"], delta=piece, **place, **fields)
        emit("output_item.done", item=item, **place)
        output.append(item)

    events, output = [], []
    response = {"id": f"resp_{number}", "object": "response", "created_at": 1, "output": []}
    response |= {"model": body["model"], "parallel_tool_calls": True}
    response |= {"tool_choice": "auto", "tools": []}
    status = "incomplete" if reply.finish else "completed"
    emit("created", response={**response, "status": "in_progress"})
    if reply.reasoning:
        item = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
        add({**item, "encrypted_content": reply.reasoning}, {})
    if reply.text:
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": status}
        item["phase"] = "commentary" if reply.calls else "final_answer"
        item["content"] = [{"type": "output_text", "text": reply.text, "annotations": []}]
        add(item, {"content": []}, "output_text.delta", reply.text, content_index=0, logprobs=[])
    for index, (name, arguments) in enumerate(reply.calls):
        item = {"type": "function_call", "id": f"fc_{number}_{index}", "status": status}
        item |= {"call_id": f"call_{number}_{index}", "name": name, "arguments": arguments}
        add(item, {"arguments": ""}, "function_call_arguments.delta", arguments)
    read, written = _tokens(reply, body)
    response |= {"status": status, "output": output}
    response["usage"] = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + written,
    }
    if reply.finish:
        reason = "max_output_tokens" if reply.finish == "length" else reply.finish
        response["incomplete_details"] = {"reason": reason}
    emit(status, response=response)
    return events


def check_request(body):
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    unknown = body.keys() - ResponseCreateParamsStreaming.__annotations__.keys()
    assert not unknown, f"Responses has no parameter {unknown}"
    _exhaust(_adapter(ResponseCreateParamsStreaming).validate_python(body))


def check_events(events):
    for event in events:
        _event_types()[event["type"]].model_validate(event)


@functools.cache
def _adapter(kind):
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


@functools.cache
def _event_types():
    from openai.types.responses import ResponseStreamEvent

    kinds = typing.get_args(typing.get_args(ResponseStreamEvent)[0])
    return {typing.get_args(kind.model_fields["type"].annotation)[0]: kind for kind in kinds}


def _exhaust(value):
    """Pydantic checks the members of an `Iterable` only as they are read."""
    if isinstance(value, dict | list | Iterator):
        for member in value.values() if isinstance(value, dict) else value:
            _exhaust(member)


def _pieces(text):
    """A few words at a time, and never so many pieces that a long reply is slow."""
    return re.findall(f".{{1,{max(12, len(text) // 40)}}}", text, re.DOTALL)


def _tokens(reply, body):
    read = len(json.dumps(body)) // 4 if reply.input_tokens is None else reply.input_tokens
    return read, 1 + len(reply.text + "".join(map("".join, reply.calls))) // 4
