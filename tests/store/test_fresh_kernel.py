"""Starting the kernel that `verify` uses."""

import os
import tempfile
from concurrent.futures import Future
from pathlib import Path

import pytest

from jupyter_planner.errors import PlannerError
from jupyter_planner.store.fresh_kernel import fresh_kernel

pytestmark = [pytest.mark.kernel, pytest.mark.long]

ADDRESS = "import ipykernel; print(ipykernel.get_connection_info(unpack=True)['ip'], end='')"


def test_it_listens_in_a_private_folder_and_needs_no_port_that_another_could_take(tmp_path):
    with fresh_kernel(tmp_path, None, Future()) as run:
        folder = Path(run(ADDRESS).outputs[0]["text"]).parent
        assert sum(each.is_socket() for each in folder.iterdir()) >= 4
        assert folder.stat().st_mode & 0o077 == 0
    assert not folder.exists()


def test_it_starts_where_the_temporary_folder_cannot_hold_a_socket(tmp_path, monkeypatch):
    too_long = tmp_path / ("x" * 120)
    too_long.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(too_long))
    with fresh_kernel(tmp_path, None, Future()) as run:
        assert run(ADDRESS).outputs[0]["text"] == "127.0.0.1"


def test_a_kernel_that_cannot_start_is_reported_in_its_own_words(tmp_path, monkeypatch):
    (tmp_path / "zmq.py").write_text("raise ImportError('libzmq is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with (
        pytest.raises(PlannerError, match=r"did not start.*\nImportError: libzmq is missing"),
        fresh_kernel(tmp_path, None, Future()),
    ):
        pass
