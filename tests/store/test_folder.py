import errno
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import replace

import nbformat
import pytest

from jupyter_planner.errors import PlannerError
from jupyter_planner.plan.model import Plan, PlanStatus, Remark, SetupCell
from jupyter_planner.store import files
from jupyter_planner.store.files import load_plan
from jupyter_planner.store.folder import PlanFolder
from jupyter_planner.store.trust import consented
from tests.store.plans import rewrite, sample, shown


@pytest.fixture
def folder(tmp_path):
    return PlanFolder(tmp_path / "plans", tmp_path)


def saved(folder, plan=None, **options):
    plan, file = plan or sample(), folder.new()
    assert file.save(plan, **options) == ""
    return plan, file


def contents(folder):
    paths = (path for path in folder.path.iterdir() if path.is_file())
    return {path.name: (path.read_bytes(), path.stat().st_ino) for path in paths}


def replace_in(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def resave_in_jupyter(path):
    notebook = nbformat.read(path, 4)
    notebook.metadata.language_info.version = "3.99"
    notebook.cells[1].metadata.update(editable=True, collapsed=False)
    nbformat.write(notebook, path)


def test_the_file_is_byte_for_byte_what_jupyter_would_save(folder):
    _, file = saved(folder)
    assert file.path.read_text("utf-8") == nbformat.writes(nbformat.read(file.path, 4)) + "\n"
    assert set(contents(folder)) == {"total-body-mass-abc123.ipynb", "total-body-mass-abc123.md"}


def test_nothing_is_rewritten_when_nothing_changed(folder):
    plan, file = saved(folder)
    resave_in_jupyter(file.path)
    before = contents(folder)
    plan.cells[0].seconds = 2.0
    opened, again, _ = folder.open(file.path)
    assert file.save(plan) == again.save(opened) == ""
    assert contents(folder) == before


def test_changes_made_in_place_are_saved(folder):
    plan, file = saved(folder)
    plan.cells[0].outputs[0]["text"] += "more\n"
    plan.steps[2].cells[0].checks.append("total")
    file.save(plan)
    assert load_plan(file.path) == plan
    plan.steps.reverse()
    file.save(plan)
    assert load_plan(file.path) == plan


@pytest.mark.parametrize("reopen", [False, True])
def test_the_files_are_renamed_for_the_first_title_only(folder, reopen):
    plan, file = saved(folder, Plan("Weigh them all", id="aaaaaa"))
    assert file.path.name == "weigh-them-all-aaaaaa.ipynb"
    if reopen:
        plan, file, _ = folder.open(file.path)
    for plan.title in ("Masses", "", "Other"):
        assert file.save(plan) == ""
        assert set(contents(folder)) == {"masses-aaaaaa.ipynb", "masses-aaaaaa.md"}


@pytest.mark.parametrize("suffix", [".ipynb", ".md"])
def test_a_file_that_the_user_changed_is_left_alone(folder, suffix):
    plan, file = saved(folder)
    file.claim(plan)
    replace_in(file.path.with_suffix(suffix), "Keep adults", "Keep grown ones")
    before = contents(folder)
    plan.notes = "Later"
    notice = file.save(plan)
    assert plan.id != "abc123" and plan.id in notice and file.path.name in notice
    assert before.items() < contents(folder).items()
    assert folder.open(file.path)[::2] == (plan, True)
    folder.new().claim(sample())
    with pytest.raises(PlannerError, match="in use"):
        folder.new().claim(plan)


def test_an_edit_to_the_twin_from_before_opening_is_not_lost(folder):
    _, file = saved(folder)
    twin = file.path.with_suffix(".md")
    replace_in(twin, "Keep adults", "Mine")
    plan, file, _ = folder.open(twin)
    plan.notes = "Later"
    assert twin.name in file.save(plan) and "Mine" in twin.read_text("utf-8")


def test_an_edit_to_the_notebook_from_before_opening_keeps_its_id(folder):
    _, file = saved(folder)
    replace_in(file.path, "Keep adults", "Mine")
    plan, file, trusted = folder.open(file.path)
    assert not trusted and file.save(plan) == "" and folder.open(file.path)[2]
    assert "Mine" in file.path.with_suffix(".md").read_text("utf-8")


def test_an_autosave_new_line_ends_or_a_deleted_file_is_no_conflict(folder):
    plan, file = saved(folder)
    twin = file.path.with_suffix(".md")
    resave_in_jupyter(file.path)
    twin.write_bytes(twin.read_bytes().replace(b"\n", b"\r\n"))
    plan.notes = "Later"
    assert file.save(plan) == ""
    shutil.rmtree(folder.path)
    assert file.save(plan) == "" and load_plan(file.path) == plan and twin.exists()


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("failing", [1, 2])
def test_a_full_disk_keeps_a_good_file_and_saving_goes_on(folder, monkeypatch, call, failing):
    plan, file = saved(folder)
    plan.notes, calls, real = "Later", [], getattr(os, call)

    def full(*arguments):
        calls.append(arguments)
        if len(calls) == failing + (call == "fsync"):  # The first fsync is the signature's.
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, call, full)
        with pytest.raises(PlannerError, match=r"No space left on device\. Free some space"):
            file.save(plan)
    assert len(contents(folder)) == 2
    assert folder.open(file.path)[::2] in [(sample(), True), (plan, True)]
    assert file.save(plan) == "" and load_plan(file.path) == plan
    assert "Later" in file.path.with_suffix(".md").read_text("utf-8")


def test_an_unwritable_folder_says_what_to_do(folder):
    folder.path.write_text("in the way")
    file = folder.new()
    file.claim(sample())
    with pytest.raises(PlannerError, match="JUPYTER_PLANNER_PLANS_DIR"):
        file.save(sample())
    assert file.path is None and folder.entries() == []


def test_outputs_are_left_out_on_request_or_past_the_size_limit(folder, monkeypatch):
    _, file = saved(PlanFolder(folder.path, folder.home, outputs=False))
    plan, file, trusted = folder.open(file.path)
    assert trusted and not plan.steps[0].outputs and plan.cells[0].ran
    monkeypatch.setattr(files, "NOTEBOOK_LIMIT", 20_000)
    plan.cells[0].outputs = [shown({"text/plain": "x" * 20_000})]
    assert "without outputs" in file.save(plan) and folder.open(file.path)[2]


def test_no_credential_reaches_a_file_or_its_name(folder, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", secret := "q7w8e9r0t1y2u3")
    plan = replace(sample(), goal=secret, title=secret, remarks=[Remark(secret)])
    plan.setup.append(SetupCell(f"a = '{secret}'"))
    plan.steps[0].details = plan.cells[0].code = plan.steps[0].started = secret
    _, file = saved(folder, plan)
    assert secret not in str(contents(folder)) and plan.goal == secret
    assert folder.open(file.path)[2]


def test_one_owner_at_a_time_and_any_thread_may_release(folder):
    plan, file = saved(folder, replace(sample(), status=PlanStatus.RUNNING))
    file.claim(plan)
    assert folder.entries()[0].status == "running"
    other, second, _ = folder.open(file.path)
    other.notes = "Mine"
    for act in (second.claim, second.save):
        with pytest.raises(PlannerError, match="in use"):
            act(other)
    (thread := threading.Thread(target=file.release)).start()
    thread.join()
    assert folder.entries()[0].status == "stopped"
    second.claim(other)
    assert (folder.path / ".locks" / ".gitignore").read_text() == "*\n"


SAVE_FOR_EVER = """
import itertools, pathlib, sys
from jupyter_planner.store.folder import PlanFolder
folder = PlanFolder(pathlib.Path("plans"), pathlib.Path(sys.argv[1]))
plan, file, _ = folder.open(folder.locate("abc123"))
file.claim(plan)
print(flush=True)
for number in itertools.count():
    plan.notes = f"{sys.argv[2]} {number}"
    assert not file.save(plan)
"""


def test_a_kill_at_any_moment_leaves_a_trusted_unlocked_plan(folder):
    saved(folder, replace(sample(), status=PlanStatus.RUNNING))
    moments = random.Random(1)
    for attempt in range(int(os.environ.get("KILLS", 4))):
        command = [sys.executable, "-c", SAVE_FOR_EVER, str(folder.home), str(attempt)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as owner:
            try:
                owner.stdout.readline()
                assert folder.entries()[0].status == "running"
                time.sleep(moments.uniform(0, 0.05))
            finally:
                owner.kill()
        assert [entry.status for entry in folder.entries()] == ["stopped"]
        plan, file, trusted = folder.open(folder.locate("abc123"))
        plan.notes = f"Resumed {attempt}"
        assert trusted and file.save(plan) == "" and len(contents(folder)) == 2


def test_a_listing_is_newest_first_and_survives_bad_files(folder):
    _, file = saved(folder)
    (folder.path / "cut-0000ff.ipynb").write_text('{"cells": [')
    (folder.path / "chores-00aa00.md").write_text("- [x] a\n- [ ] b")
    for age, name in enumerate(["cut-0000ff.ipynb", file.path.name, "chores-00aa00.md"]):
        os.utime(folder.path / name, (1000 - age, 1000 - age))
    bad, good, listed = folder.entries()
    assert "truncated" in bad.problem and not good.problem
    assert (good.id, good.done, good.total, good.notebook) == ("abc123", 2, 3, "analysis.ipynb")
    assert (listed.id, listed.done, listed.total, listed.imported) == ("00aa00", 1, 2, True)
    replace_in(file.path, "Plan: Total", "Plan: Grand")
    assert folder.entries()[0].title == "Grand body mass"


def test_a_plan_is_found_by_id_prefix_stem_or_path(folder):
    _, file = saved(folder)
    saved(folder, Plan("Other", id="abd456"))
    shutil.copy(file.path, folder.path / f"{file.path.stem}-Copy1.ipynb")
    stem = file.path.stem
    for reference in ("abc123", "ABC", stem, f"plans/{stem}.md", file.path.name, str(file.path)):
        assert folder.locate(reference) == file.path
    for reference, cause in [("ab", "Several"), ("zz", "no plan"), ("", "Name"), ("\0", "no plan")]:
        with pytest.raises(PlannerError, match=cause):
            folder.locate(reference)


@pytest.mark.parametrize("name", ["sent.ipynb", "plans/copy.ipynb", "plans/alone.md"])
def test_any_other_file_is_imported_and_never_written(folder, name):
    _, original = saved(folder)
    path = folder.home / name
    shutil.copy(original.path.with_suffix(path.suffix), path)
    before, content = contents(folder), path.read_bytes()
    plan, file, _ = folder.open(path)
    assert plan.id != "abc123" and file.path is None and contents(folder) == before
    file.save(plan)
    assert file.path.name == f"total-body-mass-{plan.id}.ipynb" and path.read_bytes() == content


def test_trust_outlasts_a_save_in_jupyter_and_stripped_outputs(folder):
    plan = sample()
    plan.cells[0].outputs.append(shown({"application/vnd.plotly.v1+json": {"x": [2.0]}}))
    _, file = saved(folder, plan)
    resave_in_jupyter(file.path)
    replace_in(file.path, " 2.0\n", " 2\n")
    assert folder.open(file.path)[2]
    rewrite(file.path, lambda nb: [c["outputs"].clear() for c in nb["cells"] if "outputs" in c])
    assert folder.open(file.path)[2]


@pytest.mark.parametrize(
    "words",
    [
        *("in kg", "Drop chicks", "Keep adults", "sum(kept)", "min(kept)", "import units"),
        *("minimum = 1000", "as asked", "Leave out chicks", "out.csv", "9.0</b>", "Round it"),
        *("del _go_to_notebook_folder", "total > 0", "They weigh"),
    ],
)
def test_a_change_on_disk_ends_trust(folder, words):
    _, file = saved(folder)
    replace_in(file.path, words, words + "0")
    assert not folder.open(file.path)[2]


def test_an_unsigned_plan_or_another_users_is_not_trusted(folder, monkeypatch, tmp_path):
    plan, file = saved(folder, sign=False)
    assert not folder.open(file.path)[2]
    file.save(plan)
    assert folder.open(file.path)[2]
    signatures = os.path.join(os.environ["JUPYTER_DATA_DIR"], "jupyter_planner")
    copied = shutil.copytree(signatures, tmp_path / "other" / "jupyter_planner")
    (copied / "key").write_bytes(os.urandom(32))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(copied.parent))
    assert not folder.open(file.path)[2]


def test_with_nowhere_to_keep_a_key_plans_are_saved_untrusted(folder, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "file"))
    plan, file = saved(folder)
    assert folder.open(file.path)[::2] == (plan, False)


def test_consent_names_all_plans_ids_or_paths(tmp_path, monkeypatch):
    path = tmp_path / "a-abc123.ipynb"
    assert not consented(path, "abc123")
    yes = ["1", "True", "all", "x, abc123", f"x{os.pathsep}{path}", str(path.with_suffix(".md"))]
    for setting in [*yes, "0", "false", "abc", ",", str(tmp_path / "b.ipynb")]:
        monkeypatch.setenv("JUPYTER_PLANNER_TRUST", setting)
        assert consented(path, "abc123") == (setting in yes)
