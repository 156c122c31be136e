import gc
import os
import sys

import pytest
from hypothesis import settings

from jupyter_planner.models.server import _traits
from tests import no_ports
from tests.scripted import ScriptedServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
no_ports.use_in_nbclient()


@pytest.fixture(autouse=True, scope="module")
def small_heap():
    """A step searches Python's objects for connections. Spare it those of earlier test files."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True, scope="module")
def new_duckdb():
    """DuckDB's default connection would keep its tables for the next test file."""
    if duckdb := sys.modules.get("duckdb"):
        duckdb.close()


@pytest.fixture(autouse=True)
def isolated_user(tmp_path_factory, monkeypatch):
    """No test sees the user's settings, keys or Jupyter folders."""
    for name in list(os.environ):
        if name.startswith(("JUPYTER_PLANNER_", "OPENAI_", "AZURE_", "OLLAMA_", "JPY_")):
            monkeypatch.delenv(name)
    _traits.clear()  # Ports are reused, so what was learnt of one test's server must go.
    home = tmp_path_factory.mktemp("user")
    for name in ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(home / name.lower()))


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def project(tmp_path, monkeypatch, server, isolated_user):
    """An empty project as the working directory, with the scripted server as its model."""
    (tmp_path / "pyproject.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTER_PLANNER_BASE_URL", server.url)
    monkeypatch.setenv("JUPYTER_PLANNER_MODEL", "scripted")
    return tmp_path


@pytest.fixture
def importable(project, monkeypatch):
    """The project's modules can be imported, as in a kernel, and are forgotten afterwards."""
    from IPython.extensions.autoreload import superreload

    monkeypatch.syspath_prepend(project)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    before = set(sys.modules)
    yield project
    for name in set(sys.modules) - before:
        if str(project) in str(vars(sys.modules[name]).get("__file__")):
            del sys.modules[name]
    vars(superreload).pop("old_objects", None)  # Each would cost every later reload a scan.


@pytest.fixture
def planner(project):
    from jupyter_planner import Planner

    made = Planner(namespace={})
    yield made
    for run in list(made.session().runs):
        run.close()
