"""A request is the same, and fails the same, whether it goes directly or through a user's SDK."""

import subprocess
import sys

import openai
import pytest

from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.interface import ModelError
from tests.models.listener import ask
from tests.scripted import error

SDKS = pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI])


@SDKS
def test_openais_variables_give_the_request_that_the_sdk_sends(
    serve, heard, monkeypatch, kind, api
):
    server, _ = serve("Direct", "Through the SDK")
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"my-{name}")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    models = [choose_model("m", api=api, client=client) for client in (None, kind())]
    assert [model.complete(ask(), heard).text for model in models] == ["Direct", "Through the SDK"]

    names = "authorization", "openai-organization", "openai-project", "accept", "content-type"
    ours, theirs = ([sent[name] for name in names] for sent in server.headers)
    assert ours == theirs
    assert (server.paths[0], server.requests[0]) == (server.paths[1], server.requests[1])


@SDKS
@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 413])
def test_a_failure_reads_the_same(serve, heard, kind, status):
    server, direct = serve(*[error(status, "Because.")] * 4, api="chat")
    theirs = choose_model(direct.name, api="chat", client=kind(base_url=server.url, api_key="key"))
    causes = []
    for model in (direct, theirs):
        with pytest.raises(ModelError) as raised:
            model.complete(ask(), heard)
        causes.append((type(raised.value), str(raised.value).splitlines()[0]))
    assert causes[0] == causes[1]


def test_a_query_and_a_password_in_the_url_go_with_the_request(serve, heard):
    server, _ = serve("Ok")
    url = server.url.replace("://", "://me:secret@") + "/chat/completions?api-version=1"
    assert choose_model("m", base_url=url).complete(ask(), heard).text == "Ok"
    assert server.paths == ["/v1/chat/completions?api-version=1"]
    assert server.headers[0]["authorization"] == "Basic bWU6c2VjcmV0"


def test_a_request_that_needs_no_sdk_does_not_wait_for_its_import(project, server):
    server.add("Hello.")
    run = "import sys, jupyter_planner as p; p.Planner().run('Hi'); print('openai' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", run], text=True) == "False\n"
    assert server.requests
