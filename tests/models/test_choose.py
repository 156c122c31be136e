"""Which model the settings name, and where the credentials go."""

import asyncio
import ssl
import subprocess
import sys

import openai
import pytest

from jupyter_planner.errors import PlannerError
from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.interface import ModelError
from tests.models.listener import ask
from tests.scripted import ScriptedServer, error


def test_choosing_imports_nothing_slow(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    code = """
import sys
from jupyter_planner.models.choose import choose_model
model = choose_model()
print(model.name, model.host, model.remote, model.window, model.calls_tools)
print(*{"openai", "httpx2", "genai_prices", "mistralrs", "huggingface_hub"} & sys.modules.keys())
"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert said.split() == ["gpt-6.2-sol", "api.openai.com", "True", "128000", "True"]


def test_with_no_key_the_embedded_model_is_chosen_if_it_is_installed(monkeypatch):
    pytest.importorskip("huggingface_hub")
    assert choose_model().name == "Qwen/Qwen3-4B-Instruct-2507"
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    with pytest.raises(PlannerError, match=r"(?s)OPENAI_API_KEY.*ollama/NAME.*--model local"):
        choose_model()
    with pytest.raises(PlannerError, match="pip install"):
        choose_model("local")


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"name": "gpt-6.2-sol"}, "No key or server"),
        ({"name": "ollama/"}, "Name the model"),
        ({"base_url": "localhost:8000"}, "not a URL"),
        ({"base_url": "http://host:port"}, "not a URL"),
        ({"api": "grpc"}, "auto, responses, chat, json"),
        ({"context_tokens": 0}, "positive"),
        ({"client": "sk-key"}, "is a str"),
    ],
)
def test_bad_settings_say_what_to_do(settings, says):
    with pytest.raises(PlannerError, match=says):
        choose_model(**settings)


@pytest.mark.parametrize(
    ("variable", "host", "remote"),
    [
        ("", "127.0.0.1:11434", False),
        ("0.0.0.0", "127.0.0.1:11434", False),
        (":9999", "127.0.0.1:9999", False),
        ("::1", "[::1]:11434", False),
        ("gpu.example", "gpu.example:11434", True),
        ("https://gpu.example/", "gpu.example", True),
    ],
)
def test_ollama_is_where_its_variable_says_and_not_at_a_hosted_url(
    monkeypatch, variable, host, remote
):
    monkeypatch.setenv("OLLAMA_HOST", variable)
    model = choose_model("ollama/hf.co/a/b:q4", base_url="https://hosted.example/v1")
    assert (model.name, model.host, model.remote) == ("hf.co/a/b:q4", host, remote)


def test_openais_credentials_go_only_where_openais_variables_point(serve, heard, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nauthorization: Bearer private")
    monkeypatch.setenv("JUPYTER_PLANNER_API_KEY", "ours\n")
    server, named = serve("Ok", "Ok", "Ok", pages={"/api/ps": {}})
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    for model in (named, choose_model("ollama/m"), choose_model("m")):
        model.complete(ask(), heard)
    to_named, to_ollama, to_openai = server.headers
    assert "private" not in str([to_named, to_ollama])
    assert to_named["authorization"] == "Bearer ours"
    assert "ours" not in str([to_ollama, to_openai])
    assert to_openai["x-team"] == to_openai["openai-project"] == "private"


@pytest.mark.parametrize(
    ("version", "paths"),
    [
        ("", ["/openai/v1/responses", "/openai/v1/chat/completions"]),
        (
            "2025",
            [
                "/openai/responses?api-version=2025",
                "/openai/deployments/mine/chat/completions?api-version=2025",
            ],
        ),
    ],
)
def test_azure_gets_responses_or_failing_that_chat(serve, heard, monkeypatch, version, paths):
    server, _ = serve(error(404, "Resource not found"), "Ok")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    choose_model("mine").complete(ask(), heard)
    assert server.paths == paths
    assert "azure-key" in str(server.headers[0])


@pytest.mark.parametrize("kind", [openai.AzureOpenAI, openai.AsyncAzureOpenAI])
def test_a_users_own_client_signs_each_request(serve, heard, kind):
    server, _ = serve(error(500), "Ok")
    tokens = iter(["first", "second"])
    root = server.url.removesuffix("/v1")
    client = kind(azure_endpoint=root, api_version="1", azure_ad_token_provider=tokens.__next__)
    assert choose_model("mine", client=client).complete(ask(), heard).text == "Ok"
    assert [sent["authorization"] for sent in server.headers] == ["Bearer first", "Bearer second"]
    assert len(heard.retries) == 1


def test_an_async_client_stays_usable_on_the_users_own_loop(serve, heard):
    server, _ = serve("Ok", pages={"/v1/models": {"data": []}})
    client = openai.AsyncOpenAI(base_url=server.url, api_key="key", max_retries=0)

    async def notebook():
        async with client:
            await client.models.list()
            choose_model("m", client=client).complete(ask(), heard)
            await client.models.list()

    asyncio.run(notebook())
    assert (len(server.gets), heard.retries) == (2, [])


def test_a_proxy_carries_remote_requests_but_not_local_ones(serve, heard, monkeypatch):
    proxy, _ = serve("By proxy")
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    remote = choose_model("m", base_url="http://model.invalid/v1")
    assert remote.complete(ask(), heard).text == "By proxy"
    assert serve("Direct")[1].complete(ask(), heard).text == "Direct"


def test_a_private_certificate_is_trusted_once_its_variable_is_set(heard, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ScriptedServer(["Ok"], tls=context) as server:
        with pytest.raises(ModelError, match="Set SSL_CERT_FILE"):
            choose_model("m", base_url=server.url).complete(ask(), heard)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert choose_model("m", base_url=server.url).complete(ask(), heard).text == "Ok"
