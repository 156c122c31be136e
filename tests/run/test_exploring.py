"""`explore`: who has to agree to it, and that it leaves nothing behind."""

import builtins

import pytest

from jupyter_planner.plan import commands as c
from tests.harness import attended, cell, code, last_said, plan, send
from tests.scripted import ScriptedServer, call, calls, raw, say


def explore(source):
    return call("explore", code=source)


@pytest.fixture
def ran(monkeypatch):
    """A list that code can add to, out of any rollback's reach."""
    seen = []
    monkeypatch.setattr(builtins, "note", seen.append, raising=False)
    return seen


def test_it_leaves_no_variable_file_row_step_or_cell(planner, server, project):
    cell(planner, "import pandas as pd, random, sqlite3\ndf = pd.DataFrame({'k': [1, 1, 2]})")
    cell(
        planner,
        "db = sqlite3.connect(':memory:')\ndb.execute('create table t (n)')\nrandom.seed(1)",
    )
    tried = (
        "df.loc[0, 'k'] = 9\ndf = df.merge(df, on='k')\nprint('PEEK', random.random())\n"
        "df.to_csv('peek.csv')\ndb.execute('insert into t values (1)')\ndb.commit()\nLIMIT = 5"
    )
    server.add(
        explore(tried), plan("a"), explore("del df"), code("x = random.random()"), say("Ok.")
    )
    run = planner.run("Work", yes=True)
    assert run.status == "completed" and "PEEK 0.134" in last_said(server.requests[1])
    names = planner.namespace
    assert names["df"].k.tolist() == [1, 1, 2] and "LIMIT" not in names
    assert round(names["x"], 3) == 0.134 and not (project / "peek.csv").exists()
    assert names["db"].execute("select count(*) from t").fetchone() == (0,)
    assert len(run.plan.cells) == 1 and not run.live.failed and not run.live.notices
    assert "PEEK" not in run.path.read_text() and not run.plan.parameters


def test_before_approval_it_is_shown_and_may_be_allowed_once_or_for_the_plan(planner, server, ran):
    server.add(*(explore(f"note({n})") for n in range(4)), plan("a"))
    run = attended(planner)
    assert (run.live.question.code, ran) == ("note(0)", [])
    assert (send(run, c.Answer("Allow once")).live.question.code, ran) == ("note(1)", [0])
    assert (send(run, c.Answer("Allow for this plan")).status, ran) == ("review", [0, 1, 2, 3])
    server.add(explore("note(4)"))
    assert attended(planner, "Another goal").live.question.code == "note(4)"


def test_allowing_it_approves_no_other_code(planner, server, ran):
    server.add(explore("note(0)"), code("note(1)"))
    run = send(attended(planner), c.Answer("Allow for this plan"))
    assert (run.live.question.code, ran, run.plan.approved) == ("note(1)", [0], False)


@pytest.mark.parametrize("reason", ["", "Use the small table"])
def test_planning_goes_on_when_the_user_declines(planner, server, ran, reason):
    server.add(explore("note(0)"), plan("a"))
    run = send(attended(planner), c.Reject(reason))
    assert (run.status, ran) == ("review", [])
    assert "declined" in last_said(server.requests[1]) and reason in last_said(server.requests[1])


def test_the_users_edit_is_what_runs_unless_it_is_risky(planner, server, project, ran):
    (project / "keep.txt").touch()
    server.add(explore("note(0)"), explore("note(2)"), plan("a"))
    run = send(attended(planner), c.Answer("Allow once", code="note(1)"))
    send(run, c.Answer("Allow once", code="import os\nos.remove('keep.txt')"))
    assert ran == [1] and "note(1)" in last_said(server.requests[1])
    assert (project / "keep.txt").exists() and "risky" in last_said(server.requests[2])


@pytest.mark.parametrize(
    ("goal", "options"),
    [
        ("Work", {}),
        ("Work", {"draft": True, "yes": True}),
        ("Work", {"mode": "always", "yes": True}),
        ("Plan first: work", {"yes": True}),
    ],
)
def test_where_no_code_may_precede_the_plan_it_is_refused_and_planning_goes_on(
    planner, server, ran, goal, options
):
    server.add(calls(explore("note(0)"), plan("a")))
    run = planner.run(goal, **options)
    assert ran == [] and [step.title for step in run.plan.steps] == ["a"]


def test_an_approved_plan_covers_it_unless_all_code_is_to_be_shown(planner, server, ran):
    server.add(plan("a"), explore("note(0)"))
    assert send(attended(planner, mode="always"), c.Approve()).live.question is None
    server.add(plan("a"), explore("note(1)"))
    question = send(attended(planner, "More"), c.Approve(step_by_step=True)).live.question
    assert ran == [0] and [o.label for o in question.options] == ["Allow once", "Do not allow"]


def test_a_callback_that_takes_the_first_option_does_not_allow_it(planner, server, ran):
    planner.ask_user = lambda question, options: options[0]["label"]
    server.add(explore("note(0)"), plan("a"))
    assert (planner.run("Work").status, ran) == ("review", [])


@pytest.mark.parametrize("risky", ["import os\nos.remove('keep.txt')", "!touch made", "%pip list"])
def test_risky_code_is_refused_whatever_is_allowed(planner, server, project, ran, risky):
    (project / "keep.txt").touch()
    risky = risky.replace("%pip list", "%pip install --no-index ./nothing")
    server.add(plan("a"), explore(f"note(0)\n{risky}"))
    planner.run("Work", yes=True, allow_risky=True)
    assert ran == [] and "explore runs no risky code" in last_said(server.requests[2])


def test_a_write_to_a_server_from_imported_code_is_stopped(planner, server, project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    with ScriptedServer([raw("received")]) as other:
        (project / "sender.py").write_text(
            f"import urllib.request\ndef go():\n    urllib.request.urlopen('{other.url}', b'{{}}')"
        )
        cell(planner, "import sender")
        server.add(explore("sender.go()"))
        planner.run("Work", yes=True, allow_risky=True, allow_repeats=True)
    assert not other.requests and "Not allowed in explore" in last_said(server.requests[1])


def test_data_too_large_to_copy_may_be_read_but_not_changed(planner, server):
    cell(planner, "import numpy as np\nbig = np.ones(2_000_000)")
    server.add(explore("big[:] = 0"), explore("print(big.sum())"))
    planner.run("Work", yes=True, undo_memory_mb=1)
    assert "big, which is too large to copy" in last_said(server.requests[1])
    assert "2000000.0" in last_said(server.requests[2])


def test_a_failure_uses_none_of_the_steps_repairs(planner, server):
    server.add(plan("a"), *(explore(f"{n} / 0") for n in range(4)), code("a = 1"), say("Done."))
    assert planner.run("Work", yes=True, max_repairs=0).status == "completed"
    assert "ZeroDivisionError" in last_said(server.requests[2])


def test_a_stop_at_the_question_runs_nothing_and_can_be_resumed(planner, server, ran):
    server.add(explore("note(0)"), plan("a"))
    run = send(attended(planner), c.Stop())
    assert (run.status, send(run, c.Resume()).status, ran) == ("stopped", "review", [])


def test_an_interrupt_rolls_it_back_and_the_model_is_told(planner, server):
    cell(planner, "import signal\nrows = [1]")
    server.add(explore("rows.append(2)\nsignal.raise_signal(signal.SIGINT)"), plan("a"))
    run = attended(planner, yes=True)
    assert (run.status, planner.namespace["rows"]) == ("stopped", [1])
    send(run, c.Resume())
    assert "interrupted the code that you tried" in last_said(server.requests[1])
