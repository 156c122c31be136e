"""edit_file and write_file: consent, the file's own form, reloading, undo, and the saved cell."""

import os
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from jupyter_planner import load_plan
from jupyter_planner.plan import commands as c
from jupyter_planner.run.verify import verify_plan
from tests.harness import attended, cell, code, last_said, plan, restarted, send, statuses
from tests.run.editing import RUN_IT, edit_file, write_file
from tests.run.rerunning import printed
from tests.run.writing import files
from tests.scripted import call, calls, say

HELPER = """\
from functools import cache

RATE = 10


def net(price):
    return price + RATE


@cache
def cached(price):
    return price + 1


class Till:
    def tax(self):
        return 1
"""
TESTS = "from shop import net\n\n\ndef test_net():\n    assert net(100) == 90\n"
RUN_TESTS = "import sys\n!{sys.executable} -m pytest -q -p no:cacheprovider test_shop.py"
FIX = edit_file("shop.py", "price + RATE", "price - RATE", step_done=True)


@pytest.fixture
def shop(importable):
    (importable / "shop.py").write_text(HELPER)
    return importable / "shop.py"


def done(planner, server, *replies, steps=1, **options):
    server.add(plan(*(f"Part {n}" for n in range(steps))), *replies, say("Done."))
    run = planner.run("Work", **{"yes": True, "allow_risky": True} | options)
    assert run.status == "completed", (run.reason, run.live.failed)
    return run


def in_a_fresh_kernel(path, times=1):
    """What the last cell prints, each time that the notebook runs in one kernel."""
    notebook = nbformat.read(path, 4)
    cells = [one for one in notebook.cells if one.cell_type == "code"]
    notebook.cells = [nbformat.v4.new_code_cell(one.source) for one in cells * times]
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    return [one.outputs[0].text.strip() for one in notebook.cells[len(cells) - 1 :: len(cells)]]


@pytest.mark.long
def test_a_plan_fixes_a_helper_tests_it_and_recomputes_and_undo_restores_it(planner, server, shop):
    shop.with_name("test_shop.py").write_text(TESTS)
    cell(planner, "from shop import net\nprices = [100, 200]\nprint(net(100))")
    total = code("total = sum(map(net, prices))\nprint(total)")
    server.add(plan("Fix net", "Test", "Recompute"), FIX, code(RUN_TESTS), total, say("280."))
    run = send(attended(planner), c.Approve())
    question = run.live.question
    assert (question.text, question.diff_says_all) == ("Change shop.py?", True)
    assert "-    return price + RATE\n+    return price - RATE\n" in question.diff
    assert shop.read_text() == HELPER
    send(run, RUN_IT)
    while run.live.question:
        send(run, RUN_IT)
    assert statuses(run) == ["completed"] * 3 and "1 passed" in printed(run.plan)
    assert planner.namespace["total"] == 280 and run.stale == {}

    send(run, c.Undo(run.plan.steps[0].id))
    assert shop.read_text() == HELPER and planner.namespace["net"](100) == 110
    assert sys.modules["shop"].net(100) == 110

    assert in_a_fresh_kernel(run.path, times=2) == ["280", "280"]
    fixed = shop.read_bytes()
    assert in_a_fresh_kernel(run.path) == ["280"] and shop.read_bytes() == fixed
    assert "jupyter_planner" not in run.plan.cells[0].code


@pytest.mark.parametrize(
    ("imports", "use", "old", "new", "before", "after"),
    [
        ("import shop", "shop.net(1)", "+ RATE", "* RATE", 11, 10),
        ("from shop import net as f", "f(1)", "+ RATE", "* RATE", 11, 10),
        ("from shop import RATE as R", "R", "= 10", "= 20", 10, 20),
        ("from shop import *", "RATE + cached(0)", "= 10", "= 20", 11, 21),
        ("from shop import cached", "cached(1)", "+ 1", "+ 2", 2, 3),
        ("from shop import Till\ntill = Till()", "till.tax()", "return 1", "return 2", 1, 2),
        ("from shop import net\nsteps = [net]", "steps[0](1)", "+ RATE", "* RATE", 11, 10),
        ("from report import twice", "twice()", "= 10", "= 20", 20, 40),
        ("from shop import RATE\nRATE = 7", "RATE", "= 10", "= 20", 7, 7),
    ],
)
def test_the_next_step_runs_the_new_code_and_undo_the_old(
    planner, server, shop, imports, use, old, new, before, after
):
    shop.with_name("report.py").write_text("from shop import RATE\ndef twice(): return 2 * RATE\n")
    cell(planner, f"{imports}\n{use}")
    look, edit = code(f"print({use})"), edit_file("shop.py", old, new, step_done=True)
    run = done(planner, server, look, edit, look, steps=3)
    assert printed(run.plan).split() == [str(before), str(after)] and run.stale == {}
    send(run, c.Undo(run.plan.steps[1].id))
    assert eval(use, planner.namespace) == before
    server.add(say("Again."))
    send(run, c.Resume())
    assert printed(run.plan).split() == [str(before), str(after)]
    send(run, c.Rerun())
    assert printed(run.plan).split() == [str(before), str(after)]


def test_a_module_that_is_imported_after_the_edit_follows_undo_and_resume(planner, server, shop):
    shop.with_name("report.py").write_text("from shop import RATE\ndef twice(): return 2 * RATE\n")
    edit = edit_file("shop.py", "= 10", "= 20", step_done=True)
    run = done(planner, server, edit, code("import report\nprint(report.twice())"), steps=2)
    send(run, c.Undo(run.plan.steps[0].id))
    assert sys.modules["report"].twice() == 20
    server.add(say("Again."))
    assert printed(send(run, c.Resume()).plan).strip() == "40"


def test_an_edit_that_breaks_the_module_is_rolled_back(planner, server, shop):
    cell(planner, "from shop import net")
    bad = edit_file("shop.py", "RATE = 10", "RATE = 20\nundefined")
    run = done(planner, server, bad, code("print(net(1))"))
    assert "NameError" in last_said(server.requests[2]) and shop.read_text() == HELPER
    assert printed(run.plan).strip() == "11"


def test_a_module_that_other_code_rewrites_is_said_not_to_be_reloaded(planner, server, shop):
    cell(planner, "import shop")
    run = done(planner, server, code("%%writefile shop.py\nRATE = 1"))
    assert "still runs the old code of shop" in last_said(server.requests[2])
    assert "has not reloaded it" in run.live.notices[0]


def test_a_function_can_be_renamed(planner, server, shop):
    cell(planner, "from shop import net, RATE")
    run = done(planner, server, edit_file("shop.py", "def net", "def gross", step_done=True))
    assert "imports net from shop" in run.live.notices[0] and "def gross" in shop.read_text()


def test_edits_of_the_same_lines_run_twice_and_can_be_verified(planner, server, importable):
    edits = calls(
        write_file("pkg/__init__.py", ""),
        write_file("pkg/one.py", "def f():\n    return 1\n"),
        code("from pkg.one import f\nprint(f())", step_done=False),
        edit_file("pkg/one.py", "return 1", "return 2"),
        edit_file("pkg/one.py", "return 2", "return 3"),
        code("print(f())"),
    )
    before = files(importable)
    run = done(planner, server, edits, allow_risky=False)
    assert printed(run.plan).split() == ["1", "3"] and load_plan(run.path).cells == run.plan.cells
    report = verify_plan(planner.plans(), run.path, planner.options({}), None)
    assert report.ok and all(step.matches for step in report.steps), report.text()
    assert in_a_fresh_kernel(run.path, times=2) == ["3", "3"]
    assert printed(send(run, c.Rerun()).plan).split() == ["1", "3"]
    send(run, c.Undo())
    assert files(importable) == before and "pkg.one" not in sys.modules


def test_the_step_stays_open_unless_it_is_said_to_be_done(planner, server, project):
    server.add(plan("Write", "More"), write_file("a.txt", "a"))
    assert statuses(planner.run("Work", yes=True)) == ["in_progress", "pending"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [
        ("utf-8", ""),
        ("utf-8", "\ufeff"),
        ("cp1252", ""),
        ("utf-16-be", "\ufeff"),
        ("utf-16-le", "\ufeff"),
    ],
)
def test_a_file_keeps_its_line_endings_and_encoding(
    planner, server, project, ending, encoding, mark
):
    def saved(text):
        return (mark + text).replace("\n", ending).encode(encoding)

    text = "Le café est fermé.\nLa crème aussi.\nà bientôt"
    for name in ("a.txt", "b.txt"):
        (project / name).write_bytes(saved(text))
    edit = edit_file("a.txt", "fermé.\nLa", "ouvert.\nDéjà.\nLa")
    done(planner, server, calls(edit, write_file("b.txt", "Été\nhiver\n", step_done=True)))
    assert (project / "a.txt").read_bytes() == saved(text.replace("fermé.", "ouvert.\nDéjà."))
    assert (project / "b.txt").read_bytes() == saved("Été\nhiver\n")


def test_mixed_endings_a_coding_line_and_permissions_stay(planner, server, project):
    (project / "a.py").write_bytes(b"# coding: latin-1\r\na = 1\nb = 2\r\nc = 3\r\n")
    (project / "a.py").chmod(0o750)
    done(planner, server, edit_file("a.py", "b = 2", "b = 'é'", step_done=True))
    assert (project / "a.py").read_bytes() == b"# coding: latin-1\r\na = 1\nb = '\xe9'\r\nc = 3\r\n"
    assert (project / "a.py").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (edit_file("a.txt", "three", "3"), "matches nothing"),
        (edit_file("a.txt", "", "3"), "matches nothing"),
        (edit_file("a.txt", "o", "0"), "more than once"),
        (edit_file("a.txt", "aa", "b"), "more than once"),
        (edit_file("a.txt", "one", "one"), "has that text already"),
        (edit_file("none.txt", "a", "b"), "There is no none.txt"),
        (edit_file("latin.txt", "café", "漢"), "cannot hold that"),
        (write_file("image.bin", "a"), "not a text file"),
        (write_file("../outside.txt", "a"), "outside the project"),
        (write_file("link/outside.txt", "a"), "outside the project"),
        (write_file("a\0b", "a"), "not a valid path"),
        (write_file(".env", "A=1"), "credentials"),
        (write_file(".git/config", "a"), "never changed|own files"),
        (write_file("plans/a.md", "a"), "own files"),
        (write_file("folder", "a"), "own files"),
        (write_file("work.ipynb", "{}"), "edit_cell"),
    ],
)
def test_what_is_refused_changes_nothing(planner, server, project, tmp_path_factory, edit, said):
    (project / "a.txt").write_text("one two aaa")
    (project / "latin.txt").write_bytes("Le café est fermé.".encode("cp1252"))
    (project / "image.bin").write_bytes(bytes(range(256)) * 4)
    (project / "folder").mkdir()
    (project / "link").symlink_to(outside := tmp_path_factory.mktemp("outside"))
    before = files(project)
    server.add(plan("Edit"), edit)
    planner.run("Work", yes=True, allow_risky=True, read_paths=[str(outside)])
    told = last_said(server.requests[2])
    assert told.startswith("Error") and any(words in told for words in said.split("|")), told
    assert files(project) == before and not os.listdir(outside)
    assert not (project.parent / "outside.txt").exists()


@pytest.mark.parametrize("edit", [FIX, write_file("shop.py", "x = 1\n")])
def test_yes_alone_does_not_change_the_users_file(planner, server, shop, edit):
    server.add(plan("Fix"), edit)
    planner.run("Work", yes=True)
    assert "Refused as risky" in last_said(server.requests[2]) and shop.read_text() == HELPER


def test_nothing_is_written_before_a_plan_is_approved(planner, server, project):
    server.add(write_file("a.txt", "a"), write_file("a.txt", "a"))
    assert planner.run("Work", mode="always", yes=True).plan.steps == []
    server.script = lambda _: write_file("a.txt", "a")
    run = attended(planner, "Other work")
    assert (run.live.question.text, run.live.question.diff.splitlines()[3]) == (
        "Write a.txt?",
        "+a",
    )
    send(run, c.Stop())
    assert not (project / "a.txt").exists()


def test_risky_code_that_a_reload_would_run_is_named(planner, server, importable):
    module = write_file("made.py", "import os\n")
    harm = edit_file("made.py", "import os", "import os\nos.remove('pyproject.toml')")
    server.add(plan("Make"), calls(module, code("import made", step_done=False), harm))
    planner.run("Work", yes=True)
    assert "In made.py: Line 2 deletes pyproject.toml" in last_said(server.requests[2])
    assert (importable / "pyproject.toml").exists()


@pytest.mark.parametrize(
    ("edit", "mine"),
    [(FIX, HELPER.replace("+ RATE", "* 2")), (write_file("shop.py", "x = 1\n"), "# mine\n")],
)
def test_what_the_user_saves_while_the_question_waits_is_not_overwritten(
    planner, server, shop, edit, mine
):
    server.add(plan("Fix"), edit)
    run = send(attended(planner), c.Approve())
    shop.write_text(mine)
    send(run, RUN_IT)
    assert shop.read_text() == mine and "other text than" in last_said(server.requests[2])
    assert statuses(run) == ["in_progress"]


def test_their_change_elsewhere_in_the_file_stays_beside_ours(planner, server, shop):
    server.add(plan("Fix"), FIX, say("Done."))
    run = send(attended(planner), c.Approve())
    shop.write_text(HELPER + "# mine\n")
    send(run, RUN_IT)
    assert shop.read_text() == HELPER.replace("+ RATE", "- RATE") + "# mine\n"


def test_a_diff_that_has_changed_while_it_was_read_is_shown_again(planner, server, shop):
    server.add(plan("Fix"), FIX, say("Done."))
    run = send(attended(planner), c.Approve())
    shop.write_text(mine := HELPER.replace("RATE = 10\n", "RATE = 10\n# mine\n"))
    send(run, RUN_IT)
    assert shop.read_text() == mine and "@@ -5,7 +5,7 @@" in run.live.question.diff
    send(run, RUN_IT)
    assert shop.read_text() == mine.replace("+ RATE", "- RATE")


def test_after_a_restart_the_model_is_told_the_diff_and_not_the_cell(planner, server, shop):
    server.add(plan("Fix", "More"), FIX)
    planner.run("Work", yes=True, allow_risky=True)
    restarted(planner).run("Work", yes=True)
    told = server.requests[-1]["messages"][1]["content"]
    assert "+    return price - RATE" in told and "_change_file" not in told


def test_the_refactoring_skill_is_offered(planner, server):
    server.add(call("use_skill", name="refactor"), say("Read."))
    planner.run("Make this a module")
    assert "refactor:" in server.requests[0]["messages"][0]["content"]
    assert "assert_frame_equal" in last_said(server.requests[1])
