"""On a real PostgreSQL, no repair, replay, resume or verify inserts twice unasked."""

import glob
import os
import shutil
import socket
import subprocess
import sys
import tempfile

import pytest

from jupyter_planner.data.describe import inspect_variable
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.plan import commands as c
from jupyter_planner.run.verify import NeedsConsent, verify_plan
from tests.harness import attended, code, last_said, plan, restarted, send
from tests.run.writing import GOAL, TYPO, finished, script

pytestmark = pytest.mark.slow

INSERT = "insert into sales values (1), (2), (3)"
URL = "import os\nurl = os.environ['SHOP']\n"
ENGINE = "import sqlalchemy\nengine = sqlalchemy.create_engine(url.replace(':', '+psycopg:', 1))\n"
WAYS = {
    "psycopg": f"import psycopg\nwith psycopg.connect(url) as con:\n    con.execute({INSERT!r})",
    "psycopg2": "import psycopg2\nwith psycopg2.connect(url) as con:\n"
    f"    con.cursor().execute({INSERT!r})",
    "sqlalchemy": f"{ENGINE}with engine.begin() as con:\n"
    f"    con.execute(sqlalchemy.text({INSERT!r}))",
    "pandas": f"{ENGINE}import pandas as pd\n"
    "pd.DataFrame({'n': [1, 2, 3]}).to_sql('sales', engine, if_exists='append', index=False)",
}


@pytest.fixture(scope="module")
def url():
    path = os.pathsep.join([os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")])
    initdb, control = (shutil.which(name, path=path) for name in ("initdb", "pg_ctl"))
    assert initdb and control, "Install PostgreSQL: apt-get install postgresql"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run([*command, "-D", f"{folder}/data"], user=user, cwd=folder, check=True)

        run(initdb, "--auth=trust", "--username=shop", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -F"
        run(control, "start", "--wait", "-o", options, "-l", f"{folder}/log")
        yield f"postgresql://shop@127.0.0.1:{port}/postgres"
        run(control, "stop", "--mode=immediate")


@pytest.fixture
def rows(url, monkeypatch):
    import psycopg

    monkeypatch.setenv("SHOP", url)
    with psycopg.connect(url, autocommit=True) as con:
        con.execute("drop table if exists sales")
        con.execute("create table sales (n int)")
        yield lambda: con.execute("select count(*) from sales").fetchone()[0]


@pytest.fixture(params=[*WAYS, *(f"imported {name}" for name in WAYS)])
def insert(request, project, monkeypatch):
    source = URL + WAYS[request.param.removeprefix("imported ")]
    if request.param in WAYS:
        return source
    lines = "".join(f"    {line}\n" for line in source.splitlines())
    (project / "loading.py").write_text(f"def load():\n{lines}")
    monkeypatch.syspath_prepend(project)
    monkeypatch.delitem(sys.modules, "loading", raising=False)
    return "import loading\nloading.load()"


def test_a_repair(planner, server, rows, insert):
    script(server, [insert + TYPO, insert])
    run = planner.run(GOAL, yes=True, allow_risky=True)
    assert (run.status, rows()) == ("stopped", 3) and "--allow-repeats" in run.reason
    assert "database" in last_said(server.requests[2])


def test_a_replay_and_verify(planner, server, rows, insert):
    path = finished(planner, server, insert).path
    for again in (planner, restarted(planner)):
        assert "--allow-repeats" in again.run(GOAL, yes=True, allow_risky=True).reason
    with pytest.raises(NeedsConsent, match="--allow-repeats"):
        verify_plan(planner.plans(), path, planner.options({"allow_risky": True}), None)
    run = attended(restarted(planner), GOAL, allow_risky=True)
    assert "Done already" in run.live.question.reasons[0] and rows() == 3
    assert send(run, c.Answer("Run it")).status == "completed" and rows() == 6


def test_a_resume_after_a_kill(planner, server, rows, insert):
    server.add(plan("Load"), code(f"{insert}\nimport os\nos._exit(9)"), code(insert))
    command = [sys.executable, "-m", "jupyter_planner"]
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    killed = subprocess.run([*command, "run", "--yes", "--allow-risky", GOAL], **options)
    assert (killed.returncode, rows()) == (9, 3)
    resumed = subprocess.run([*command, "resume", "--yes", "--allow-risky"], **options)
    assert (resumed.returncode, rows()) == (4, 3) and "--allow-repeats" in resumed.stderr


def test_inspect_gives_keys_and_counts_and_does_not_wait_for_a_lock(url, rows):
    import psycopg
    import sqlalchemy

    engine = sqlalchemy.create_engine(url.replace(":", "+psycopg:", 1))
    with psycopg.connect(url) as other:
        other.execute(f"{INSERT}; create table shops (id int primary key)")
        other.execute("create table tills (shop int references shops)")
        other.commit()
        other.execute("lock table tills")
        told = inspect_variable({"engine": engine}, "engine", (), Privacy.SAMPLES)
        other.execute("drop table tills, shops")
    assert "sales [n (INTEGER)]: 3 rows" in told and "primary key (id)" in told
    assert "(shop) references shops (id)" in told
