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
from tests.harness import code, plan, send, until
from tests.scripted import Scripted, dropped, error, raw, say, stall

STEPS = 4


def next_move(request, step_code):
    """A model that reads the request to see where the plan stands."""
    tools = [tool["function"]["name"] for tool in request["tools"]]
    if "create_plan" in tools:
        return plan(*(f"Part {n}" for n in range(1, STEPS + 1)))
    said = re.findall(r"(?:now|Now do) step (\d)|final answer", json.dumps(request["messages"][1:]))
    return code(step_code(int(said[-1]))) if said[-1] else say("Done.")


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
            assert "fault of its own" not in run.reason
            stops += 1
            send(run, c.Resume())
        os.close(log)
        ran.append((run.status, (project / "log").read_text()))
    assert ran == [("completed", "1234")] * 100
    assert stops and 0.25 < len(injected) / len(server.requests) < 0.35


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILLS", "3"))))
def test_a_kill_at_any_moment_leaves_a_valid_file_that_resumes(project, server, seed):
    def step_code(n):
        start = "import time\nxs = []" if n == 1 else "time.sleep(0.01)"
        return f"{start}\nxs.append({n} * (len(xs) + 1))\nprint(xs)"

    server.script = lambda request: next_move(request, step_code)
    command = [sys.executable, "-m", "jupyter_planner"]
    chance = random.Random(seed)
    with subprocess.Popen(
        [*command, "run", "--yes", "Count"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as process:
        requests = chance.randint(2, STEPS + 2)
        until(lambda: len(server.requests) >= requests)
        time.sleep(chance.uniform(0, 0.04))
        process.kill()
    [path] = project.glob("plans/*.ipynb")
    nbformat.validate(nbformat.read(path, 4))
    done = subprocess.run([*command, "resume", "--json"], capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["answer"]) == (0, "Done."), done.stderr
    printed = [o.text for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]
    assert printed == ["[1]\n", "[1, 4]\n", "[1, 4, 9]\n", "[1, 4, 9, 16]\n"]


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
    assert "had started before" in asked[-1] and (project / "ledger.txt").read_text() == "x"
