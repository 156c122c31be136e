"""Which files changed during an attempt, as opposed to between two of them."""

import time

import pytest

from jupyter_planner.kernel.writes import project
from jupyter_planner.kernel.writes.project import Project, Seen, Survey


@pytest.mark.parametrize("coarsest_tick", [0, 3600])
@pytest.mark.parametrize("between", ["", "mine.txt", "data/mine.txt", "data/new/mine.txt"])
def test_only_the_attempts_own_files_are_seen(tmp_path, monkeypatch, between, coarsest_tick):
    monkeypatch.setattr(project, "_COARSEST_TICK", coarsest_tick)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/old.txt").write_text("old")
    survey = Survey(Project(tmp_path, tmp_path, tmp_path / "plans"))
    survey.begin(0)
    survey.end()

    time.sleep(0.03)  # A tick of the file system's clock.
    if between:
        (tmp_path / between).parent.mkdir(exist_ok=True)
        (tmp_path / between).write_text("the user's")
    survey.begin(time.time())
    (tmp_path / "data/made.txt").write_text("new")
    assert survey.end() == [Seen(str(tmp_path / "data/made.txt"), None, 3)]
