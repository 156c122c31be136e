"""The embedded model on machines of each size. Only the hub and the child's jobs are stand-ins."""

import json
import re
from pathlib import Path

import pytest

from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.embedded import child, weights
from jupyter_planner.models.embedded import model as embedded
from jupyter_planner.models.interface import ModelError
from tests.models.listener import Listener, ask

pytest.importorskip("mistralrs")

GB = 10**9
QWEN, SMOL = embedded.DEFAULTS
SHAPE = ("num_hidden_layers", "num_key_value_heads", "head_dim", "intermediate_size")
HUB = {
    QWEN: (8_045_000_000, (36, 8, 128, 9728), 262_144),
    SMOL: (3_423_000_000, (24, 32, 64, 8192), 8192),
}


class Machine:
    """Does each job at once, with sparse files for weights, and writes down what was started."""

    def __init__(self, folder):
        self.folder, self.free, self.jobs, self.held = folder, 0, [], 0

    def start(self, job, **arguments):
        self.jobs.append((job, arguments))
        return Job(self, getattr(self, job)(**arguments))

    def started(self, name):
        return [arguments for job, arguments in self.jobs if job == name]

    def measure(self, repo):
        size, shape, window = HUB[repo]
        config = dict(zip(SHAPE, shape, strict=True))
        config |= {"num_attention_heads": 32, "max_position_embeddings": window}
        return {"size": size, "missing": size, "config": config}

    def download(self, repo):
        found = self.measure(repo)
        return self._write(self.folder / repo, "model.safetensors", found["size"], found["config"])

    def quantise(self, source, target, quantisation):
        size = Path(source, "model.safetensors").stat().st_size
        size = int(size * {"Q8_0": 0.53, "Q4K": 0.29}[quantisation])
        config = json.loads(Path(source, "config.json").read_text())
        return self._write(Path(target), "model.uqff", size, config)

    def serve(self, folder):
        return {"window": 262_144, "text": "Ok", "end": "stop", "counts": [1, 1]}

    def _write(self, folder, name, size, config):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text(json.dumps(config))
        with (folder / name).open("wb") as file:
            file.truncate(size)
        return {"folder": str(folder)}


class Job:
    alive = True

    def __init__(self, machine, report):
        self._machine, self._report = machine, report

    @property
    def memory(self):
        return self._machine.held

    def receive(self, *_, **__):
        return self._report

    def send(self, **_):
        pass

    def close(self):
        pass

    def end(self, _):
        self._machine.free += self._machine.held
        self._machine.held = 0


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path / "hub")
    monkeypatch.setenv("JUPYTER_PLANNER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(embedded, "_engine", None)
    monkeypatch.setattr(embedded, "_settled", {})
    for module in (weights, embedded):
        monkeypatch.setattr(module, "Child", machine.start)
        monkeypatch.setattr(module, "available_memory", lambda: machine.free)
    return machine


@pytest.mark.parametrize(
    ("free", "name", "bits", "window"),
    [
        pytest.param(28, QWEN, "Q4K", 16_384, id="32 GB workstation"),
        pytest.param(15.5, SMOL, "Q8_0", 8192, id="16 GB, all free"),
        pytest.param(11.3, SMOL, "Q4K", 8192, id="Colab"),
        pytest.param(8.3, SMOL, "Q4K", 4096, id="16 GB, half in use"),
    ],
)
def test_the_default_is_chosen_by_the_free_memory(machine, heard, free, name, bits, window):
    machine.free = free * GB
    model = choose_model("local")
    model.prepare(heard)
    assert (model.name, model.window) == (name, window)
    assert machine.started("download") == [{"repo": name}]
    assert [job["quantisation"] for job in machine.started("quantise")] == [bits]
    assert any("window is 4,096" in notice for notice in heard.notices) == (window == 4096)
    (question,) = heard.questions
    size, needed, _ = map(float, re.findall(r"([\d.]+) GB", question))
    assert size == round(HUB[name][0] / GB, 1)
    assert 2 * size < needed <= free - 1


@pytest.mark.parametrize(("name", "free"), [("local", 6), (f"local/{QWEN}", 15.5)])
def test_too_little_memory_is_said_before_any_download_with_what_to_do(machine, heard, name, free):
    machine.free = free * GB
    with pytest.raises(ModelError, match=rf"needs .* {free:.1f} GB is free.\nFree some memory"):
        choose_model(name).prepare(heard)
    assert {job for job, _ in machine.jobs} == {"measure"}
    assert heard.questions == []


def test_a_prepared_copy_is_used_without_the_hub_if_it_fits(machine, heard, monkeypatch):
    machine.free = 11 * GB
    choose_model(f"local/{SMOL}").prepare(heard)
    monkeypatch.setattr(embedded, "_engine", None)
    machine.jobs, machine.free = [], 5 * GB
    with pytest.raises(ModelError, match="Free some memory"):
        choose_model(f"local/{SMOL}").prepare(heard)
    machine.free = 30 * GB
    choose_model(f"local/{SMOL}").prepare(heard)
    assert [job for job, _ in machine.jobs] == ["serve"]


def test_bits_that_the_user_chose_are_kept_or_refused(machine, heard, monkeypatch):
    monkeypatch.setenv("JUPYTER_PLANNER_QUANT", "q8_0")
    machine.free = 9 * GB
    with pytest.raises(ModelError, match="Free some memory"):
        choose_model(f"local/{SMOL}").prepare(heard)
    machine.free = 12 * GB
    choose_model(f"local/{SMOL}").prepare(heard)
    assert [job["quantisation"] for job in machine.started("quantise")] == ["Q8_0"]


def test_a_larger_window_is_given_only_as_far_as_memory_goes(machine, heard):
    machine.free = 28 * GB
    choose_model("local").prepare(heard)
    model = choose_model("local", context_tokens=256_000)
    model.prepare(heard)
    assert model.window == 32_000


def test_a_request_is_not_sent_once_the_notebook_has_taken_the_memory(machine, heard):
    machine.free = 11 * GB
    model = choose_model(f"local/{SMOL}")
    model.prepare(heard)
    machine.free = 2 * GB
    assert model.complete(ask(tools=(), max_tokens=100), heard).text == "Ok"
    with pytest.raises(ModelError, match=r"(?s)this request needs.*Free some memory"):
        model.complete(ask("word " * 4000, tools=()), heard)
    assert len(heard.bodies) == 1


def test_cached_prefixes_are_dropped_to_make_room_for_a_long_request(machine, heard, monkeypatch):
    machine.free = 11 * GB
    model = choose_model(f"local/{SMOL}")
    model.prepare(heard)
    machine.free, machine.held = 3 * GB, 2 * GB
    model.complete(ask(tools=(), max_tokens=100), heard)
    assert len(machine.started("serve")) == 1
    monkeypatch.setattr(weights, "available_memory", lambda: 9 * GB)  # With the model unloaded.
    assert model.complete(ask("word " * 4000, tools=()), heard).text == "Ok"
    assert len(machine.started("serve")) == 2


def test_a_real_child_is_ended_when_memory_has_almost_run_out(tmp_path, monkeypatch):
    endless = tmp_path / "endless.py"
    endless.write_text("import sys\nheld = b'x' * 50_000_000\nsys.stdin.read()")
    monkeypatch.setattr(child, "_JOBS", endless)
    monkeypatch.setattr(child, "_LAST_MEMORY", 40_000_000)
    monkeypatch.setattr(child, "available_memory", lambda: 30_000_000)
    running = child.Child("serve")
    with pytest.raises(child.TooLittleMemory, match="almost run out"):
        running.receive(Listener().stopping)
    assert not running.alive
