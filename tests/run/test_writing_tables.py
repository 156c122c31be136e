"""A step's tables are put back with its variables, in SQLite and DuckDB, on disk and in memory."""

import json
import shutil
from contextlib import closing

import pytest

from jupyter_planner.plan import commands as c
from jupyter_planner.user_files import user_folder
from tests.harness import Kernel, attended, cell, last_said, restarted, send
from tests.run.writing import GOAL, TYPO, finished, notices, script, shown, sql

INSERT = "con.execute('insert into sales values (1), (2), (3)')\ncon.commit()"
COUNT = "select count(*) from sales"
CONNECTIONS = {
    "shop.db": "import sqlite3\ncon = sqlite3.connect('shop.db')",
    "shop.duckdb": "import duckdb\ncon = duckdb.connect('shop.duckdb')",
    "sqlite in memory": "import sqlite3\ncon = sqlite3.connect(':memory:')",
    "shared.db": "import sqlite3\ncon = sqlite3.connect('shared.db', check_same_thread=False)",
    "duckdb in memory": "import duckdb\ncon = duckdb.connect()",
}
ON_DISK = ["shop.db", "shop.duckdb"]


def connect(planner, where):
    cell(planner, CONNECTIONS[where])
    cell(planner, "con.execute('create table if not exists sales (n int)')\ncon.commit();")


def count(planner):
    return planner.namespace["con"].execute(COUNT).fetchone()[0]


@pytest.mark.parametrize("where", CONNECTIONS)
def test_rows_are_inserted_once_through_a_repair_and_a_replay_and_undone(planner, server, where):
    connect(planner, where)
    run = finished(planner, server, [INSERT + TYPO, INSERT])
    name = f"sales in {'memory' if 'memory' in where else where}"
    assert count(planner) == 3 and shown(run) == [(name, "changed", "0 → 3 rows (+3)")]
    assert "0 → 3 rows" in last_said(server.requests[-1])
    run = planner.run(GOAL)
    assert run.status == "completed" and count(planner) == 3
    assert send(run, c.Undo()).reason == f"Undone to before step 1. Put back: {name}."
    assert count(planner) == 0


@pytest.mark.parametrize("where", ON_DISK)
def test_a_database_that_the_plan_makes_is_made_anew_and_undone(planner, server, project, where):
    make = f"{CONNECTIONS[where]}\ncon.execute('create table sales (n int)')\n{INSERT}"
    finished(planner, server, [make + TYPO, make], INSERT + "\ncon.close()", allow_risky=False)
    for again in (planner, restarted(planner)):
        run = again.run(GOAL)
        assert run.status == "completed", run.reason
        assert sql(project / where, COUNT) == [(6,)]
    send(run, c.Undo(run.plan.steps[0].id))
    assert "Not restored" not in run.reason and not list(project.glob("shop*"))


@pytest.mark.parametrize("where", ON_DISK)
@pytest.mark.parametrize("start", ["shutil.copy('template', {!r})", "os.remove({!r})"])
def test_a_database_that_is_also_written_as_a_file(planner, server, project, where, start):
    sql(project / where, "create table notes (n int)")
    shutil.copy(project / where, project / "template")
    sql(project / where, "insert into notes values (1)")
    before = (project / where).read_bytes()
    fill = (
        f"{CONNECTIONS[where]}\ncon.execute('create table if not exists sales (n int)')\n{INSERT}"
    )
    first = f"import os, shutil\n{start.format(where)}\n{fill}"
    finished(planner, server, [first + TYPO, first], f"{INSERT}\ncon.close()")
    run = restarted(planner).run(GOAL, allow_risky=True)
    assert run.status == "completed" and "has been changed" not in notices(run), run.reason
    assert sql(project / where, COUNT) == [(6,)]
    send(run, c.Undo(run.plan.steps[0].id))
    assert (project / where).read_bytes() == before


@pytest.fixture(params=ON_DISK)
def shop(request, planner, server, project):
    """A database of the user's, into which a finished plan has inserted three rows."""
    path = project / request.param
    sql(path, "create table sales (n int)")
    sql(path, "create table notes (n int)")
    show = f"print(con.execute({COUNT!r}).fetchall())\ncon.close()"
    finished(planner, server, f"{CONNECTIONS[path.name]}\n{INSERT}\n{show}")
    return path


def test_a_new_kernel_takes_the_rows_back_first_and_spares_other_tables(shop, planner):
    sql(shop, "insert into notes values (7)")
    run = restarted(planner).run(GOAL)
    assert run.status == "completed" and not run.plan.stale
    assert sql(shop, f"select ({COUNT}), n from notes") == [(3, 7)]


def test_rows_that_the_user_has_added_since_survive_a_replay(shop, planner):
    sql(shop, "insert into sales values (9)")
    run = restarted(planner).run(GOAL)
    assert run.status == "completed" and f"sales in {shop.name} has been changed" in notices(run)
    assert sql(shop, "select n from sales order by n") == [(1,), (2,), (3,), (9,)]


@pytest.mark.parametrize("gone", ["copies", "writes"])
def test_without_a_copy_the_rows_are_not_inserted_again_unasked(shop, planner, gone):
    shutil.rmtree(user_folder() / gone)
    run = restarted(planner).run(GOAL, yes=True, allow_risky=True)
    assert run.status == "stopped" and "--allow-repeats" in run.reason and "sales" in run.reason
    run = attended(restarted(planner), GOAL, allow_risky=True)
    assert "Done already" in run.live.question.reasons[0]
    assert send(run, c.Answer("Go on without it")).status == "completed"
    assert sql(shop, COUNT) == [(3,)]
    restarted(planner).run(GOAL, allow_risky=True, allow_repeats=True)
    assert sql(shop, COUNT) == [(6,)]


def test_a_plan_file_with_no_record_of_writes_does_not_insert_again(shop, planner, monkeypatch):
    [path] = shop.parent.glob("plans/*.ipynb")
    notebook = json.loads(path.read_text())
    assert [
        cell["metadata"].get("jupyter_planner", {}).pop("writes", 0) for cell in notebook["cells"]
    ].count(0) < len(notebook["cells"])
    path.write_text(json.dumps(notebook))
    shutil.rmtree(user_folder() / "writes")
    monkeypatch.setenv("JUPYTER_PLANNER_TRUST", "all")
    run = restarted(planner).run(GOAL, yes=True, allow_risky=True)
    assert "--allow-repeats" in run.reason and sql(shop, COUNT) == [(3,)]


def test_set_up_that_inserts_is_not_repeated_unasked(planner, server, project):
    cell(
        planner,
        f"{CONNECTIONS['shop.db']}\ncon.execute('create table if not exists sales (n)')\n{INSERT}",
    )
    finished(planner, server, f"print(con.execute({COUNT!r}).fetchall())")
    run = restarted(planner).run(GOAL, allow_risky=True)
    send(run, c.Resume())
    assert "--allow-repeats" in run.reason and sql(project / "shop.db", COUNT) == [(3,)]


@pytest.mark.parametrize("where", CONNECTIONS)
def test_the_users_uncommitted_work_survives_a_rollback(planner, server, where):
    connect(planner, where)
    cell(planner, "con.execute('begin')\ncon.execute('insert into sales values (9)');")
    finished(planner, server, ["con.execute('insert into sales values (1)')" + TYPO, "1"])
    assert planner.namespace["con"].execute("select n from sales").fetchall() == [(9,)]
    cell(planner, "con.rollback();")
    assert count(planner) == 0


@pytest.mark.kernel
@pytest.mark.parametrize("url", ["sqlite://", "sqlite:///shop.db"])
def test_pandas_through_sqlalchemy_in_a_real_kernel(project, server, url):
    append = "df.to_sql('sales', engine, if_exists='append', index=False)"
    script(server, [append + TYPO, append])
    with closing(Kernel(project)) as kernel:
        kernel.run("%load_ext jupyter_planner\nimport pandas as pd, sqlalchemy")
        kernel.run(
            f"engine = sqlalchemy.create_engine({url!r})\ndf = pd.DataFrame({{'n': [1, 2]}})"
        )
        kernel.run(append)
        for _ in range(2):
            assert "2 → 4 rows" in kernel.run(f"%%plan --yes --allow-risky\n{GOAL}").text
            assert kernel.value("len(pd.read_sql('sales', engine))") == 4
        assert "Not restored" not in kernel.run("%plan undo").text
        assert kernel.value("len(pd.read_sql('sales', engine))") == 2


def test_an_insert_that_could_not_be_watched_is_not_replayed_unasked(planner, server):
    connect(planner, "shared.db")
    finished(planner, server, f"import threading\nthreading.Thread().start()\n{INSERT}")
    assert "--allow-repeats" in planner.run(GOAL, allow_risky=True).reason and count(planner) == 3


def test_undo_restores_a_delete_on_duckdbs_own_connection(planner, server):
    cell(planner, "import duckdb\nduckdb.sql('create or replace table t as from range(5)')")
    script(server, "duckdb.sql('delete from t')")
    send(planner.run(GOAL, yes=True), c.Undo())
    assert planner.namespace["duckdb"].sql("select count(*) from t").fetchall() == [(5,)]
