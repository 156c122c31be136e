"""Plans survive a server that fails, and a process that is killed."""

import json
import os
import random
import re
import subprocess
import sys
import time

import nbformat
import pytest

from jupyter_planner import Planner
from jupyter_planner.models import faults
from jupyter_planner.models import server as model_server
from jupyter_planner.plan import commands as c
from jupyter_planner.user_files import user_folder
from tests.harness import code, plan, send, until
from tests.run.writing import sql
from tests.scripted import Scripted, dropped, error, raw, say, stall
from tests.seeds import each_seed

STEPS = 4


def next_move(request, step_code):
    """A model that reads the request to see where the plan stands."""
    if "Plan: " not in json.dumps(request["messages"]):
        return plan(*(f"Part {n}" for n in range(1, STEPS + 1)))
    said = re.findall(r"(?:now|Now do) step (\d)|final answer", json.dumps(request["messages"][1:]))
    return code(step_code(int(said[-1]))) if said[-1] else say("Done.")


@pytest.mark.long
@pytest.mark.timeout(900)
def test_100_plans_survive_a_fault_in_30_percent_of_requests(project, server, monkeypatch):
    monkeypatch.setattr(faults, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(model_server, "STALL_SECONDS", 0.05)
    chance, injected = random.Random(6), []

    def script(request):
        good = next_move(request, lambda n: f"note({n})")
        if chance.random() >= 0.3:
            return good
        injected.append(request)
        return chance.choice(
            [
                error(500),
                error(503, retry_after=0),
                error(429, code="rate_limit_exceeded"),
                error(429, type="insufficient_quota"),
                error(400, "Too long", code="context_length_exceeded"),
                dropped(good),
                stall(good, after=2),
                raw({"error": {"message": "The upstream went away", "code": 502}}),
                raw("{not json"),
                Scripted(calls=(("run_code", '{"code": "note('),), finish="length"),
            ]
        )

    server.script, ran, stops = script, [], 0
    planner = Planner(namespace={"note": lambda n: os.write(log, b"%d" % n)}, yes=True)
    for number in range(100):
        log = os.open(project / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        run = planner.run(f"Goal {number}")
        while run.status == "stopped" and stops < 500:
            assert "internal error" not in run.reason
            stops += 1
            send(run, c.Resume())
        os.close(log)
        ran.append((run.status, (project / "log").read_text()))
    assert ran == [("completed", "1234")] * 100
    assert stops and 0.25 < len(injected) / len(server.requests) < 0.35


KILLED_STEP = """\
import sqlite3, time
import duckdb
xs = [*globals().get('xs', []), {n} * {n}]
with open('log.txt', 'a') as log:
    log.write('{n}')
time.sleep(0.01)
for con in (sqlite3.connect('shop.db'), duckdb.connect('shop.duckdb')):
    con.execute('insert into sales values ({n})')
    con.commit()
    con.close()
    time.sleep(0.01)
with open('made.txt', 'a') as made:
    made.write('{n}')
print(xs)"""


@pytest.mark.parametrize("seed", each_seed(1, 3))
def test_a_kill_at_any_moment_leaves_a_valid_file_that_resumes(project, server, seed):
    (project / "log.txt").write_text("0")
    for name in ("shop.db", "shop.duckdb"):
        sql(project / name, "create table sales as select 0 as n")
    server.script = lambda request: next_move(request, lambda n: KILLED_STEP.format(n=n))
    command, allowed = [sys.executable, "-m", "jupyter_planner"], "--allow-risky"
    chance = random.Random(seed)
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([*command, "run", "--yes", allowed, "Count"], **quiet) as process:
        step = chance.randint(1, STEPS)
        try:
            if seed % 3:  # Most kills land among a step's writes.
                until(lambda: str(step) in (project / "log.txt").read_text())
            else:
                until(lambda: len(server.requests) > step)
            time.sleep(chance.uniform(0, 0.25))
        finally:
            process.kill()
    [path] = project.glob("plans/*.ipynb")
    nbformat.validate(nbformat.read(path, 4))
    done = subprocess.run([*command, "resume", allowed, "--json"], capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["answer"]) == (0, "Done."), done.stderr
    printed = [o.text for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]
    assert printed == ["[1]\n", "[1, 4]\n", "[1, 4, 9]\n", "[1, 4, 9, 16]\n"]
    assert [(project / name).read_text() for name in ("log.txt", "made.txt")] == ["01234", "1234"]
    for name in ("shop.db", "shop.duckdb"):
        assert sql(project / name, "select n from sales order by n") == [(n,) for n in range(5)]


def test_a_kill_just_before_the_code_starts_is_no_reason_to_ask(project, server):
    (project / "log.txt").write_text("0")
    append = code("print(1, file=open('log.txt', 'a'))")
    server.add(plan("Append"), append, append, say("Done."))
    killed = (
        "import os, jupyter_planner\n"
        "from jupyter_planner.kernel.workspace import Workspace\n"
        "Workspace.attempt = lambda *_: os._exit(9)\n"
        "jupyter_planner.Planner(yes=True, allow_risky=True).run('Append')"
    )
    assert subprocess.run([sys.executable, "-c", killed], capture_output=True).returncode == 9
    run = Planner(namespace={}).run("Append", yes=True, allow_risky=True)
    assert (run.status, (project / "log.txt").read_text()) == ("completed", "01\n"), run.reason


def test_what_the_user_changes_after_a_kill_is_not_put_back_or_added_to(project, server):
    append = "import os\nwith open('log.txt', 'a') as f:\n    f.write('x')"
    server.add(plan("Append"), code(f"{append}\nos._exit(9)"), code(append))
    command = [sys.executable, "-m", "jupyter_planner", "run", "--yes", "--allow-risky", "Append"]
    assert subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 9
    [ledger] = (user_folder() / "writes").iterdir()
    os.utime(ledger, (time.time() - 60,) * 2)  # A minute has passed.
    (project / "log.txt").write_text("x and mine")
    run = Planner(namespace={}).run("Append", allow_risky=True)
    assert "changed since the kernel died" in run.reason and "--allow-repeats" in run.reason
    assert (project / "log.txt").read_text() == "x and mine"


def test_risky_code_that_had_started_is_not_silently_run_again(project, server):
    (project / "ledger.txt").write_text("")
    append = "import os\nwith open('ledger.txt', 'a') as f:\n    f.write('x')\nos._exit(9)"
    server.add(plan("Append"), code(append), code(append))
    command = [sys.executable, "-m", "jupyter_planner", "run", "--yes", "--allow-risky", "Append"]
    assert subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 9
    asked = []
    Planner(ask_user=lambda q, options: asked.append(q) or options[0]["label"], namespace={}).run(
        "Append"
    )
    assert "was started earlier" in asked[-1] and (project / "ledger.txt").read_text() == ""
