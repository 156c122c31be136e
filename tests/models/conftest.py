import contextlib

import pytest

from jupyter_planner.models import faults, server
from jupyter_planner.models.choose import choose_model
from tests.models.listener import Listener
from tests.scripted import ScriptedServer


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    """Nothing is remembered from another test's server, and back-off is quick."""
    monkeypatch.setattr(server, "_traits", {})
    monkeypatch.setattr(faults, "FIRST_WAIT", 0.001)


@pytest.fixture
def heard():
    return Listener()


@pytest.fixture(params=["chat", "responses"])
def api(request):
    return request.param


@pytest.fixture
def serve():
    """From replies to a running server, and a model that is pointed at it."""
    with contextlib.ExitStack() as stack:

        def start(*replies, name="some-model", pages=None, **settings):
            running = stack.enter_context(ScriptedServer(replies, pages=pages))
            return running, choose_model(name, base_url=running.url, **settings)

        yield start
