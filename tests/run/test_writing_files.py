"""A step's files are put back with its variables, and nobody else's are touched."""

import os
import queue
import re
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from jupyter_planner import load_plan
from jupyter_planner.kernel.writes import project as project_files
from jupyter_planner.plan import commands as c
from jupyter_planner.user_files import user_folder
from tests.harness import attended, cell, code, last_said, plan, restarted, send
from tests.run.writing import GOAL, TYPO, append, files, finished, notices, script, shown
from tests.scripted import say

FRAME = "import pandas as pd\ndf = pd.DataFrame({'k': [1, 2], 'x': [3, 4]})\n"
POLARS = "import polars as pl\ndf = pl.DataFrame({'k': [1, 2], 'x': [3, 4]})\n"
ARROW = "import pyarrow as pa\nt = pa.table({'k': [1, 2], 'x': [3, 4]})\n"
WRITERS = {
    "overwrite": "open('old.bin', 'w').write('new')",
    "append": "open('old.bin', 'a').write('new')",
    "left open": "f = open('old.bin', 'a')\nf.write('new')\nglobals()['kept'] = f",
    "pathlib": "from pathlib import Path\nPath('new.txt').write_text('new')",
    "os.open": "import os\nos.close(os.open('old.bin', os.O_WRONLY | os.O_TRUNC))",
    "remove": "import os\nos.remove('old.bin')",
    "rename": "import os\nos.replace('old.bin', 'data/a.csv')",
    "rename folder": "import os\nos.rename('data', 'moved')",
    "rmtree": "import shutil\nshutil.rmtree('data')",
    "copytree": "import shutil\nshutil.copytree('data', 'copy/of/data')",
    "link": "import os\nos.symlink('old.bin', 'link')\nopen('link', 'w').write('through')",
    "thread": "from concurrent.futures import ThreadPoolExecutor\nfrom pathlib import Path\n"
    "with ThreadPoolExecutor() as p:\n    p.submit(Path('old.bin').write_text, 'x').result()",
    "to_csv": FRAME + "df.to_csv('old.bin', mode='a')",
    "to_excel": FRAME + "df.to_excel('new.xlsx')",
    "to_parquet": FRAME + "df.to_parquet('old.bin')",
    "partitions": FRAME + "df.to_parquet('data', partition_cols=['k'])",
    "new partitions": FRAME + "df.to_parquet('parts', partition_cols=['k'])",
    "polars": POLARS + "df.write_parquet('old.bin')\ndf.write_csv('new.csv')",
    "sink": POLARS + "df.lazy().sink_parquet('old.bin')",
    "pyarrow": ARROW + "from pyarrow.parquet import write_table\nwrite_table(t, 'old.bin')",
    "feather": ARROW + "from pyarrow import feather\nfeather.write_feather(t, 'old.bin')",
    "duckdb": "import duckdb\nduckdb.sql(\"copy (select 1) to 'old.bin' (format parquet)\")",
    "numpy": "import numpy as np\nnp.save('new', np.ones(3))",
    "memmap": "import numpy as np\nm = np.memmap('old.bin', mode='w+', shape=9)\nm[:] = 7\ndel m",
}


@pytest.fixture
def before(project, monkeypatch):
    (project / "old.bin").write_text("old")
    (project / "data" / "deep").mkdir(parents=True)
    (project / "data" / "a.csv").write_text("a")
    (project / "data" / "deep" / "b.csv").write_text("b")
    monkeypatch.syspath_prepend(project)
    return project


def kept(text):
    """The files in the folder that a message names."""
    folder = Path(re.search(r"kept for 7 days in (\S+)", text)[1])
    assert folder.is_relative_to(user_folder())
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_in_imported_code_is_rolled_back_replayed_once_and_undone(
    before, planner, server, name
):
    (before / "helper.py").write_text(WRITERS[name])
    write = "import runpy\nrunpy.run_path('helper.py') and None"
    start, seen = files(before), queue.SimpleQueue()  # Undo would put a list back.
    planner.namespace["look"] = lambda: seen.put(files(before))
    run = finished(planner, server, [write + TYPO, f"look()\n{write}"])
    once = files(before)
    assert seen.get_nowait() == start and once != start and shown(run)
    run = planner.run(GOAL, allow_risky=True)
    assert run.status == "completed" and seen.get_nowait() == start
    assert len(files(before)) == len(once)
    assert "Put back: " in send(run, c.Undo()).reason
    assert files(before) == start


def test_a_step_shows_and_saves_what_it_wrote(before, planner, server):
    source = "import os\nos.remove('data/a.csv')\nopen('new.txt', 'w').write('x' * 1500)\n"
    run = finished(planner, server, source + append("old.bin", "er"))
    assert shown(run) == [
        ("data/a.csv", "removed", "1 B"),
        ("new.txt", "made", "1.5 KB"),
        ("old.bin", "changed", "3 B → 5 B"),
    ]
    assert load_plan(run.path).cells[0].writes == run.plan.cells[0].writes
    assert "file old.bin changed: 3 B → 5 B" in last_said(server.requests[-1])


def test_an_interrupted_append_is_named_and_done_once_after_resume(before, planner, server):
    planner.namespace["interrupt"] = lambda: signal.raise_signal(signal.SIGINT)
    script(server, [append("log.txt", "row\n") + "\ninterrupt()", append("log.txt", "row\n")])
    run = planner.run(GOAL, yes=True)
    assert "log.txt" in run.reason and not (before / "log.txt").exists()
    assert send(run, c.Resume()).status == "completed"
    assert (before / "log.txt").read_text() == "row\n"


def test_what_a_rollback_replaces_is_kept_and_the_model_is_told(before, planner, server):
    run = finished(planner, server, ["open('old.bin', 'w').write('hours of work')" + TYPO, "1"])
    assert kept(run.live.failed[0].rollback) == {"old.bin": "hours of work"}
    assert re.search(r"were put back.*\n<data>\nold.bin", last_said(server.requests[2]))


def test_a_file_that_only_changed_meanwhile_is_named_and_left_alone(before, planner, server):
    asked, done = threading.Event(), threading.Event()

    def editor():
        asked.wait()
        (before / "old.bin").write_text("the user's")
        (before / "download.csv").write_text("new")
        done.set()

    threading.Thread(target=editor, daemon=True).start()
    planner.namespace["wait"] = lambda: asked.set() or done.wait()
    run = finished(planner, server, [f"wait(){TYPO}\nopen('old.bin', 'w')", "1"])
    assert (before / "old.bin").read_text() == "the user's" and (before / "download.csv").exists()
    for told in (notices(run), last_said(server.requests[2])):
        assert "old.bin (it changed while the step ran" in told and "download.csv" in told


def test_a_folder_that_the_user_has_put_a_file_in_is_not_removed(before, planner, server):
    run = finished(planner, server, "import os\nos.mkdir('out')\nopen('out/a', 'w').close()")
    (before / "out" / "mine").write_text("mine")
    assert "Not restored: out (" in send(run, c.Undo()).reason
    assert os.listdir(before / "out") == ["mine"]


def test_the_open_notebook_and_git_are_never_touched(before, planner, server):
    (before / ".git").mkdir()
    for name in (".git/config", "work.ipynb"):
        (before / name).write_text("old")
    write = "open('.git/config', 'w').write('new')\nopen('work.ipynb', 'w').write('new')"
    script(server, [write + TYPO, "1"])
    options = {"yes": True, "allow_risky": True}
    run = planner.for_goal(GOAL, replace(planner.wire(options), notebook="work.ipynb"), options)
    run.wake()
    assert "work.ipynb (it is in a place that undo never changes)" in notices(run.wait())
    assert {(before / name).read_text() for name in (".git/config", "work.ipynb")} == {"new"}


def test_a_commands_redirection_is_foreseen(before, planner, server):
    command = "import os\nos.system('echo row >> old.bin')"
    finished(planner, server, [command + TYPO, command])
    assert restarted(planner).run(GOAL, allow_risky=True).status == "completed"
    assert (before / "old.bin").read_text() == "oldrow\n"


def test_a_failed_attempt_whose_command_added_to_a_file_is_not_repaired(before, planner, server):
    (before / "add.sh").write_text("echo row >> old.bin")
    command = "import os\nos.system('sh add.sh')"
    script(server, [command + TYPO, command])
    run = planner.run(GOAL, yes=True, allow_risky=True)
    assert run.status == "failed" and "could not be restored: old.bin" in run.reason
    assert (before / "old.bin").read_text() == "oldrow\n"


def test_a_file_that_the_user_holds_open_for_appending_is_put_back(before, planner, server):
    cell(planner, "log = open('old.bin', 'a')\nlog.write(' mine')")
    finished(planner, server, ["log.write(' row')" + TYPO, "log.write(' row')"])
    cell(planner, "log.close()")
    assert (before / "old.bin").read_text() == "old mine row"


@pytest.mark.parametrize("new_kernel", [False, True])
def test_a_replay_starts_from_what_the_plan_first_found(before, planner, server, new_kernel):
    read = "text = open('old.bin').read()"
    double = "open('old.bin', 'w').write(text * 2)"
    finished(planner, server, read, double, append("old.bin", "!"), append("log", "a"))
    for _ in range(2):
        planner = restarted(planner) if new_kernel else planner
        run = planner.run(GOAL)
        assert (run.status, run.namespace["text"]) == ("completed", "old")
        assert [(before / name).read_text() for name in ("old.bin", "log")] == ["oldold!", "a"]


def test_a_replay_that_fails_leaves_the_last_results(before, planner, server):
    finished(
        planner, server, "open('data/a.csv').read()", append("old.bin", "!"), append("log", "a")
    )
    (before / "data" / "a.csv").unlink()
    last = files(before)
    assert restarted(planner).run(GOAL).status == "failed" and files(before) == last


@pytest.fixture
def edited(before, planner, server):
    write = "labels = 'cat'\nopen('labels.csv', 'w').write(labels)"
    run = finished(planner, server, write, "read = open('labels.csv').read()")
    (before / "labels.csv").write_text("dog")
    return run


def test_a_replay_with_nobody_attached_keeps_the_users_edit(edited, before, planner):
    for _ in range(2):
        run = restarted(planner).run(GOAL, yes=True, allow_risky=True)
        assert run.status == "completed" and "your version stays" in notices(run)
        assert (run.namespace["labels"], run.namespace["read"]) == ("cat", "dog")
        assert (before / "labels.csv").read_text() == "dog"


def test_a_replay_asks_before_it_overwrites_an_edit_and_keeps_a_copy(edited, before, planner):
    run = attended(planner, GOAL, yes=True)
    assert "labels.csv has been changed" in run.live.question.text
    assert send(run, c.Answer("Overwrite them")).status == "completed"
    assert (before / "labels.csv").read_text() == "cat"
    assert kept(notices(run)) == {"labels.csv": "dog"}


@pytest.mark.parametrize(("choice", "left"), [("Keep my changes", True), ("Overwrite them", False)])
def test_undo_asks_before_it_removes_an_edit(before, planner, server, choice, left):
    script(server, "open('labels.csv', 'w').write('cat')")
    run = attended(planner, GOAL, yes=True)
    (before / "labels.csv").write_text("dog")
    assert "labels.csv" in send(run, c.Undo()).live.question.text
    send(run, c.Answer(choice))
    assert (before / "labels.csv").exists() == left
    assert left or kept(notices(run)) == {"labels.csv": "dog"}


def test_new_code_pauses_before_it_overwrites_an_edit(before, planner, server):
    write = code("open('labels.csv', 'w').write('cat')")
    server.add(plan("One", "Two"), write)
    run = attended(planner, GOAL, yes=True)
    (before / "labels.csv").write_text("dog")
    server.add(write, say("Done."))
    assert "overwrites labels.csv" in send(run, c.Resume()).live.question.reasons[0]


def test_planning_again_takes_back_what_would_add_up(before, planner, server):
    finished(planner, server, append("old.bin", "!"))
    run = finished(planner, server, append("old.bin", "?"), fresh=True)
    assert (before / "old.bin").read_text() == "old?" and "Put back: old.bin" in notices(run)


@pytest.mark.parametrize("source", ["open('big', 'w').close()", "import wipe"])
def test_a_file_too_large_to_copy_pauses_the_step_first(before, planner, server, source):
    (before / "big").write_bytes(b"x" * 300_000)
    (before / "wipe.py").write_text("try:\n    open('big', 'w')\nexcept BaseException:\n    pass")
    script(server, f"import sys\nsys.modules.pop('wipe', None)\n{source}")
    run = attended(restarted(planner, undo_disk_mb=1), GOAL, yes=True)
    assert "big (300.0 KB) is too large" in run.live.question.reasons[0]
    assert (before / "big").stat().st_size == 300_000
    assert send(run, c.Answer("Run it")).status == "completed"
    assert "big (it is too large to copy)" in send(run, c.Undo()).reason


def test_copies_are_dropped_after_seven_days_or_over_the_budget(before, planner, server):
    shelf = user_folder() / "copies"
    ages = {"a-replaced": 8, "b-replaced": 6, "c-before": 2, "d-before": 1}
    for name, days in ages.items():
        (shelf / name).mkdir(parents=True)
        (shelf / name / "copy").write_bytes(b"x" * (400_000 if days < 7 else 1))
        os.utime(shelf / name, (time.time() - days * 86400,) * 2)
    finished(restarted(planner, undo_disk_mb=1), server, "1")
    assert sorted(os.listdir(shelf)) == ["b-replaced", "d-before"]


def test_a_project_with_too_many_files_to_compare_gets_a_notice(
    before, planner, server, monkeypatch
):
    monkeypatch.setattr(project_files, "MOST_FILES", 3)
    run = finished(planner, server, append("old.bin", "!"))
    assert "are not compared after each step" in notices(run)
    assert shown(run) == [("old.bin", "changed", "3 B → 4 B")]


def test_with_nobody_attached_no_code_runs_if_the_plan_cannot_be_saved(before, planner, server):
    (before / "plans").write_text("A file is in the way.")
    script(server, append("log", "a"))
    run = planner.run(GOAL, yes=True)
    assert "JUPYTER_PLANNER_PLANS_DIR" in run.shortfall() and not (before / "log").exists()
    (before / "plans").unlink()
    assert send(run, c.Resume()).status == "completed" and run.path.exists()
