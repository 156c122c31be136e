"""The embedded model for real, with the smallest weights that it will run."""

import json
import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from jupyter_planner.errors import Stopped
from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.embedded import model as embedded
from jupyter_planner.models.interface import ContextOverflow, ModelError
from tests.models.first_use import use_with_a_full_window, watching_peaks
from tests.models.listener import Listener, ask

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
COUNT = "Count: one, two, three, four, five, six. Repeat that."


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    import huggingface_hub

    try:
        huggingface_hub.snapshot_download(REPO, allow_patterns="config.json", dry_run=True)
    except Exception as refusal:
        pytest.skip(f"THE EMBEDDED MODEL WAS NOT TESTED: the hub refused {REPO}: {refusal}")
    return tmp_path_factory.mktemp("embedded")


@pytest.fixture(autouse=True)
def own_caches(home, monkeypatch, isolated_user):
    monkeypatch.setenv("JUPYTER_PLANNER_CACHE_DIR", str(home / "ours"))
    monkeypatch.setenv("HF_HUB_CACHE", str(home / "hub"))


@pytest.fixture
def model():
    model = choose_model(f"local/{REPO}")
    model.prepare(Listener())
    return model


def engines(process):
    return [child for child in process.children() if '"serve"' in " ".join(child.cmdline())]


def test_it_asks_downloads_and_falls_back(heard, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(embedded, "_engine", None)
    monkeypatch.setenv("JUPYTER_PLANNER_CACHE_DIR", str(tmp_path / "ours"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    with pytest.raises(ModelError, match="declined"):
        choose_model(f"local/{REPO}").prepare(Listener(agrees=False))
    assert not list(tmp_path.rglob("*.safetensors"))

    monkeypatch.setattr(embedded, "DEFAULTS", (str(tmp_path / "missing"), REPO))
    model = choose_model("local")
    model.prepare(heard)
    embedded._engine.child.end(heard.stopping)
    assert (model.name, model.window, len(heard.notices)) == (REPO, 8192, 1)
    (question,) = heard.questions
    assert question.startswith(f"Download {REPO} from Hugging Face (0.3 GB)? It needs up to")
    assert any(fraction for _, fraction in heard.activities)
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_first_use_stays_within_the_memory_that_was_announced(heard, tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "_engine", None)
    monkeypatch.setenv("JUPYTER_PLANNER_CACHE_DIR", str(tmp_path / "ours"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    model = choose_model(f"local/{REPO}", context_tokens=1024)
    with watching_peaks() as peaks:
        assert use_with_a_full_window(model, heard) > 900
    with pytest.raises(ContextOverflow, match="1,024 tokens"):
        model.complete(ask("a b " * 600, tools=()), heard)
    embedded._engine.child.end(heard.stopping)
    announced = float(re.search(r"up to ([\d.]+) GB", heard.questions[0])[1]) * 1e9
    assert announced / 3 < max(peaks["quantise"], peaks["serve"]) < announced


def test_it_streams_and_keeps_to_the_schema_the_stop_and_the_cap(model, heard):
    reply = model.complete(ask(COUNT, tools=(), temperature=0, stop=("four",)), heard)
    assert reply.text.endswith("three, ")
    assert len(heard.texts) > 2
    assert (reply.usage.input_tokens > 20, reply.usage.cost) == (True, 0)

    capped = model.complete(ask(COUNT, tools=(), temperature=0, max_tokens=3), heard)
    assert (capped.cut, capped.usage.output_tokens) == (True, 3)

    schema = {"type": "object", "properties": {"n": {"enum": [1, 2]}}, "required": ["n"]}
    schema["additionalProperties"] = False
    assert json.loads(model.complete(ask(COUNT, tools=(), schema=schema), heard).text)["n"] < 3

    with pytest.raises(ContextOverflow):
        model.complete(ask("a b " * 9000, tools=()), heard)


def test_it_stops_and_the_next_run_shares_the_process(model, heard):
    before = engines(psutil.Process())
    heard.streamed = lambda _: heard.stopping.set()
    with pytest.raises(Stopped):
        model.complete(ask("Write a very long story.", tools=()), heard)
    request = ask(COUNT, tools=(), temperature=0, max_tokens=20)
    assert "two, three" in choose_model(f"local/{REPO}").complete(request, Listener()).text
    assert engines(psutil.Process()) == before


def test_it_is_loaded_again_after_a_crash(model, heard):
    (engine,) = engines(psutil.Process())
    engine.kill()
    engine.wait(30)
    assert model.complete(ask(tools=(), max_tokens=2), heard).text
    assert [activity for activity, _ in heard.activities] == ["Loading SmolLM2-135M-Instruct"]


def test_it_is_loaded_again_once_its_cache_has_grown_too_large(model, heard, monkeypatch):
    (first,) = engines(psutil.Process())
    assert model.complete(ask(COUNT * 20, tools=(), temperature=0, max_tokens=2), heard).text
    assert engines(psutil.Process()) == [first]
    monkeypatch.setattr(embedded, "_MOST_GROWTH", 1_000_000)
    assert model.complete(ask(tools=(), temperature=0, max_tokens=2), heard).text
    assert not first.is_running() and len(engines(psutil.Process())) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="uses process groups")
def test_it_survives_an_interrupt_and_ends_with_a_killed_kernel(model):
    code = f"""
import signal, sys
from jupyter_planner.models.choose import choose_model
from tests.models.listener import Listener, ask
signal.signal(signal.SIGINT, lambda *_: None)
for _ in sys.stdin:
    print(choose_model("local/{REPO}").complete(ask(tools=(), max_tokens=1), Listener()).cut)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with psutil.Popen([sys.executable, "-uc", code], start_new_session=True, **pipes) as kernel:

        def family():
            kernel.stdin.write(b"\n")
            assert kernel.stdout.readline() == b"True\n"
            return kernel.children(recursive=True)

        before = family()
        os.killpg(kernel.pid, signal.SIGINT)
        assert family() == before
        # Too busy to notice that its input has closed, as it is while it loads.
        engine = engines(kernel)[0]
        engine.suspend()
        kernel.kill()
    _, alive = psutil.wait_procs(before, timeout=20)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
