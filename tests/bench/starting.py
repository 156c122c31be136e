"""Loading, the cold start, and the first request, beside the peers."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

from tests.bench.measuring import Row, medians, project, seconds
from tests.harness import Kernel
from tests.scripted import say

GOAL = "Summarise the sales"
PEERS = Path(__file__).with_name("peers")
LOAD = """
import sys, time
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
began = time.perf_counter()
shell.extension_manager.load_extension(sys.argv[1])
print(time.perf_counter() - began)
"""


def loading(peers):
    def load(python, name):
        done = subprocess.run(
            [python, "-c", LOAD, name], capture_output=True, text=True, check=True
        )
        return 1000 * float(done.stdout.split()[-1])

    with project():
        ours, theirs = medians(
            lambda: load(sys.executable, "jupyter_planner"),
            lambda: load(peers / "magics/bin/python", "jupyter_ai_magics"),
        )
    yield Row("`%load_ext`", ours, theirs, "ms", "Jupyter AI's magics", 0.01)


def cold_start(peers):
    arrived, sizes, shown = threading.Event(), {}, []

    def first_request(name, start):
        """From `start` to the server's seeing a request."""
        arrived.clear()
        server.requests.clear()
        taken = seconds(lambda: (start(), arrived.wait(120)))
        assert arrived.is_set(), name
        sizes[name] = len(json.dumps(server.requests[0], separators=(",", ":"))) / 1000
        return taken

    def in_process(name, *command):
        started = []
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        taken = first_request(name, lambda: started.append(subprocess.Popen(command, **quiet)))
        started[0].kill()
        started[0].wait()
        return taken

    def peer(name):
        python = peers / "agents/bin/python"
        return lambda: in_process(name, python, PEERS / f"{name}_answer.py", server.url, "m", GOAL)

    def script(api):
        run = f"import jupyter_planner as p; p.Planner(api={api!r}).run({GOAL!r}, fresh=True)"
        return lambda: in_process(api, sys.executable, "-c", run)

    def in_kernel(measure):
        kernel = Kernel(Path.cwd(), attended=True)
        try:
            kernel.run("pass")
            return measure(kernel)
        finally:
            kernel.close()

    def magic(kernel):
        cells, began = [], time.time()
        sources = ["%load_ext jupyter_planner", f"%%plan --fresh\n{GOAL}"]
        taken = first_request("magic", lambda: cells.extend(map(kernel.start, sources)))
        while (message := kernel.client.get_iopub_msg(timeout=60))["msg_type"] != "display_data":
            pass
        shown.append(message["header"]["date"].timestamp() - began)
        return taken

    with project(lambda _: arrived.set() or say("Done.")) as server:
        ours, smol, deep, cell, bare = medians(
            script("chat"),
            peer("smolagents"),
            peer("pydantic_deep"),
            lambda: in_kernel(magic),
            lambda: in_kernel(lambda kernel: seconds(lambda: kernel.run("import openai"))),
        )
        script("json")()
    yield Row("Script: start to first request", ours, smol, "s", "smolagents", 1)
    yield Row("Script: start to first request", ours, deep, "s", "pydantic-deep", 1)
    yield Row("Kernel: `%load_ext` to first request", cell, bare, "s", "`import openai`", 1.3)
    yield Row(
        "Kernel: `%load_ext` to the widget", sorted(shown)[2], bare, "s", "`import openai`", 1
    )
    for name, what, limit in (("chat", "with tools", 6), ("json", "with JSON actions", 3)):
        yield Row(f"First request, {what}", sizes[name], limit, "KB", "the target", 1)
    for name in ("smolagents", "pydantic_deep"):
        yield Row(
            "First request, with tools", sizes["chat"], sizes[name], "KB", name.replace("_", "-"), 1
        )
