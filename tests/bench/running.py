"""Requests, our own time, replay, Stop, workers, and growth over many plans."""

import statistics
import time
from functools import partial
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from openai import OpenAI

from jupyter_planner import Planner
from jupyter_planner.plan.commands import Stop
from tests.bench.measuring import Row, medians, project, seconds
from tests.harness import QUIET, Kernel, code, plan, send
from tests.scripted import call, say, slowly, stall

ANALYSIS = [
    "import numpy as np, pandas as pd\nrng = np.random.default_rng(0)\n"
    "df = pd.DataFrame(rng.normal(size=(300_000, 8)), columns=list('abcdefgh'))\n"
    "df['group'] = rng.integers(0, 50, len(df))\ndf['y'] = df.a + df.b * df.c > 0",
    "df = df[df.h.abs() < 3].copy()\nmeans = df.groupby('group').mean()\nmeans.head()",
    "from sklearn.ensemble import HistGradientBoostingClassifier as Model\n"
    "from sklearn.model_selection import cross_val_score\n"
    "cross_val_score(Model(random_state=0), df[list('abcdefg')], df.y, cv=2).round(2)",
    "import matplotlib.pyplot as plt\ndf[list('abcd')].hist(bins=50)\nplt.show()",
]


def script_for(sources):
    return [plan(*(f"Step {n}" for n in range(len(sources)))), *map(code, sources), say("Done.")]


def requests(_):
    with project(script_for([f"x{n} = {n}" for n in range(10)])) as server:
        runs = [Planner(namespace={}, yes=True).run("Ten steps") for _ in range(2)]
    first, again = (_completed(run).usage.requests for run in runs)
    assert len(server.requests) == first + again
    yield Row("Requests for 10 steps", first, 12, "", "N + 2", 1)
    yield Row("Requests on replay", again, first, "", "the first run", 0)
    pairs = list(zip(server.requests[1:], server.requests[2:], strict=False))
    broken = sum(
        b != a | {"messages": a["messages"] + b["messages"][len(a["messages"]) :]} for a, b in pairs
    )
    yield Row("Step requests that do not extend the one before", broken, len(pairs), "", "all", 0)


def step_time(_):
    with project(lambda _: say("Done.")) as server:
        client = OpenAI(base_url=server.url, api_key="none")
        ask = partial(client.chat.completions.create, model="m", stream=True)

        def bare():
            messages = [{"role": "user", "content": "Hello"}]
            return 1000 * statistics.median(
                seconds(lambda: list(ask(messages=messages))) for _ in range(50)
            )

        def ours():
            server.add(*script_for([f"x{n} = {n}" for n in range(100)]))
            planner = Planner(namespace={}, yes=True, max_iterations=200)
            return 10 * seconds(lambda: _completed(planner.run("Many", fresh=True)))

        mine, theirs = medians(ours, bare, runs=3)
    yield Row("Time for each of 100 trivial steps", mine, theirs, "ms", "one bare SDK request", 15)


def _completed(run):
    assert run.status == "completed", run.reason
    return run


def replay(_):
    def under_nbclient(sources):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        return lambda: seconds(NotebookClient(notebook, extra_arguments=[QUIET]).execute)

    with project(script_for(ANALYSIS)) as server:
        planned = under_nbclient(["%load_ext jupyter_planner", "%%plan --yes\nAnalyse"])
        planned()
        ours, plain = medians(planned, under_nbclient(ANALYSIS), runs=9)
        assert len(server.requests) == len(ANALYSIS) + 2
    yield Row("Replay of an analysis under nbclient", ours, plain, "s", "the same cells", 1.1)


def stopping(_):
    def stop(reply):
        planner = Planner(namespace={})
        server.add(reply)
        asked = len(server.requests)
        run = planner.for_goal("Wait", planner.wire({}, attended=True), {})
        run.wake()
        run.workspace.main.block_until(lambda: len(server.requests) > asked)
        time.sleep(0.2)
        return 1000 * seconds(lambda: send(run, Stop()))

    with project() as server:
        streaming = slowly(say("word " * 5000), pause=0.01)
        times = medians(lambda: stop(streaming), lambda: stop(stall()), runs=7)
    for what, taken in zip(("streams", "stalls"), times, strict=True):
        yield Row(f"Stop while the model {what}", taken, 200, "ms", "the target", 1)


def workers(_):
    def script(request):
        messages = request["messages"]
        _, is_worker, part = messages[1]["content"].partition("Your part: ")
        turn = sum(message["role"] == "assistant" for message in messages)
        main = [
            plan("Fan out"),
            call("task", agent="worker", prompts=list("abcd")),
            call("advance"),
            say("Ok."),
        ]
        return (
            slowly([code(f"{part} = 1"), say("Done.")][turn], delay=1) if is_worker else main[turn]
        )

    def taken(at_once):
        planner = Planner(namespace={}, yes=True, max_workers=at_once)
        return seconds(lambda: _completed(planner.run("Fan out", fresh=True)))

    with project(script):
        together, in_turn = medians(lambda: taken(4), lambda: taken(1), runs=3)
    yield Row("Four workers, at 1 s a reply", together, in_turn, "s", "one after another", 1 / 3)


def many_plans(_):
    count = (
        "[threading.active_count(), len(asyncio.all_tasks()), psutil.Process().memory_info().rss]"
    )
    with project() as server:
        kernel, counts = Kernel(Path.cwd()), []
        kernel.run("%load_ext jupyter_planner\n%config Planner.undo_memory_mb = 200")
        kernel.run("import asyncio, gc, threading, psutil, numpy as np\nbig = np.ones(5_000_000)")
        for number in range(51):
            server.add(*script_for(["big = big + 1"]))
            assert kernel.run(f"%%plan --yes\nPlan {number}").status == "ok"
            if number in (0, 50):
                time.sleep(1)
                counts.append(kernel.value(count))
        kernel.close()
    (threads, tasks, memory), (later_threads, later_tasks, later_memory) = counts
    yield Row("Threads after 50 more plans", later_threads, threads, "", "after one", 1)
    yield Row("Tasks after 50 more plans", later_tasks, tasks, "", "after one", 1)
    grown = (later_memory - memory) / 2**20
    yield Row(
        "Memory grown by 50 plans that each replace 40 MB", grown, 200, "MB", "the undo budget", 1
    )
