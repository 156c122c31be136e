"""What the scripted server is made to do elsewhere, seen on the real ones."""

import json

import pytest

from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.interface import ContextOverflow, Message, ToolsUnsupported
from tests.models.listener import Listener, ask

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


def test_the_lack_of_tools_the_window_and_an_overflow_are_all_found_out(real_server):
    model, heard = choose_model(real_server.model, base_url=real_server.url), Listener()

    with pytest.raises(ToolsUnsupported):
        model.complete(ask(max_tokens=4), heard)
    assert (model.calls_tools, model.window, len(heard.notices)) == (False, 4096, 1)

    schema = {"type": "object", "properties": {"n": {"enum": [1, 2]}}, "required": ["n"]}
    schema["additionalProperties"] = False
    reply = model.complete(ask("Pick a number.", tools=(), schema=schema, max_tokens=30), heard)
    assert json.loads(reply.text)["n"] in (1, 2)
    assert reply.usage.input_tokens > 0
    assert reply.usage.cost == 0

    too_long = ask("penguin " * 5000, Message("assistant", "Yes."), "Hi", tools=(), max_tokens=2)
    with pytest.raises(ContextOverflow):
        model.complete(too_long, heard)
    assert model.window == 4096
