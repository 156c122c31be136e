"""The embedded model's set-up, as far as it goes without real weights."""

import threading

import pytest

from jupyter_planner.errors import Stopped
from jupyter_planner.models.choose import choose_model
from jupyter_planner.models.embedded import model as embedded
from jupyter_planner.models.embedded import weights
from jupyter_planner.models.interface import ModelError

pytest.importorskip("mistralrs")


@pytest.fixture
def broken(tmp_path, monkeypatch):
    """A folder that looks like a model until it is loaded."""
    monkeypatch.setenv("JUPYTER_PLANNER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    folder = tmp_path / "broken"
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_bytes(bytes(1000))
    return folder


def test_each_default_is_tried_in_turn_with_the_reason(broken, heard, monkeypatch, capfd):
    monkeypatch.setattr(embedded, "DEFAULTS", ("nobody/nothing", str(broken)))
    with pytest.raises(ModelError, match="broken cannot be used"):
        choose_model("local").prepare(heard)
    (notice,) = heard.notices
    assert "nobody/nothing cannot be used: it could not be downloaded" in notice
    assert capfd.readouterr() == ("", "")
    assert not weights._copies(str(broken))


def test_too_little_memory_is_reported_before_any_work(broken, heard, monkeypatch):
    monkeypatch.setattr(weights, "available_memory", lambda: 1500)
    with pytest.raises(ModelError, match="GB of memory"):
        choose_model(f"local/{broken}").prepare(heard)
    assert heard.activities == []


@pytest.mark.parametrize("source", ["./missing", "three/part/name"])
def test_a_name_that_is_no_model_says_so(broken, heard, source):
    with pytest.raises(ModelError, match="a folder"):
        choose_model(f"local/{source}").prepare(heard)


def test_a_kernel_waits_for_another_that_is_quantising_and_can_stop(broken, heard):
    told = heard.progress
    heard.progress = lambda activity: (told(activity), heard.stopping.set())
    other = type("Other", (), {"stopping": threading.Event()})
    with weights._locked(str(broken), other), pytest.raises(Stopped):
        choose_model(f"local/{broken}").prepare(heard)
    assert "another kernel" in heard.activities[0][0]
