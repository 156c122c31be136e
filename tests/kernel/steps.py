"""A real kernel that runs code as a cell or as a step, with no model and no plan."""

import json
import os
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from unittest import mock

from jupyter_planner.kernel.standalone import shell_for
from jupyter_planner.kernel.workspace import Work, Workspace
from jupyter_planner.kernel.writes.project import Project
from jupyter_planner.kernel.writes.rules import Rules
from tests.harness import Kernel

# As under `%%plan`: the cell awaits, while another thread asks for the work.
DRIVER = """
def _driver():
    import asyncio, dataclasses, json, threading
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path
    from jupyter_planner.kernel.workspace import Work, Workspace
    from jupyter_planner.kernel.writes.project import Project
    from jupyter_planner.kernel.writes.rules import Rules

    workspace, thread, home = Workspace(get_ipython()), ThreadPoolExecutor(1), Path.cwd()
    rules = Rules(Project(home, home, home / "plans"), workspace.writes.ledger(home, "plan"))

    async def serve(function, *arguments):
        workspace.main.attach()
        job = thread.submit(function, *arguments)
        await workspace.main.wait_until(job.done)
        return job.result()

    async def step(code, key, workdir):
        work = Work(code, rules, key=key)
        result = await serve(workspace.attempt, work, threading.Event(), len, workdir)
        report = json.dumps(dataclasses.asdict(result), default=str)
        display({"application/x-result": report}, raw=True)

    async def undo(keys):
        print(*await serve(workspace.undo, keys, (), threading.Event()), end="")

    return step, undo

_step, _undo = _driver()
"""


@dataclass
class Ran:
    status: str
    outputs: list
    failure: dict | None = None
    astray: list = field(default_factory=list)
    """What a step sent to the cell that waits for it."""
    unabridged: list = field(default_factory=list)

    @property
    def text(self):
        return "".join(output.get("text", "") for output in self.outputs)

    @property
    def figures(self):
        return sum("image/png" in output.get("data", {}) for output in self.outputs)


class StepKernel(Kernel):
    def cell(self, source, until=lambda outputs: True):
        """`until` waits for late output: a subprocess's may come after the cell has ended."""
        request = self.client.execute(source, allow_stdin=False, stop_on_error=False)
        messages, ended = [], False
        with suppress(queue.Empty):
            while not (ended and until(as_shown(messages))):
                message = self.client.get_iopub_msg(timeout=5 if ended else 120)
                if message["parent_header"].get("msg_id") == request:
                    messages.append(message)
                    ended |= message["content"].get("execution_state") == "idle"
        reply = self.client.get_shell_msg(timeout=120)
        return Ran(reply["content"]["status"], as_shown(messages))

    def step(self, source, key="", workdir=None):
        waiting = self.cell(f"await _step({source!r}, {key!r}, {workdir!r})")
        assert waiting.status == "ok", waiting.outputs
        [report] = [o for o in waiting.outputs if "application/x-result" in o.get("data", {})]
        waiting.outputs.remove(report)
        result = json.loads(report["data"]["application/x-result"])
        status = "error" if result["failure"] else "ok"
        return Ran(
            status, result["outputs"], result["failure"], waiting.outputs, result["unabridged"]
        )

    def undo(self, *keys):
        """What could not be restored."""
        ran = self.cell(f"await _undo({keys!r})")
        assert ran.status == "ok", ran.outputs
        return ran.text


class NoKernel:
    """Runs steps in this process, as the command line does."""

    def __init__(self, folder):
        self.workspace = Workspace(shell_for({}, None))
        ledger = self.workspace.writes.ledger(folder, "plan")
        self.rules = Rules(Project(folder, folder, folder / "plans"), ledger)

    def step(self, source):
        work = Work(source, self.rules)
        with ThreadPoolExecutor(1) as thread:
            job = thread.submit(self.workspace.attempt, work, threading.Event(), len)
            self.workspace.main.block_until(job.done)
        result = asdict(job.result())
        status = "error" if result["failure"] else "ok"
        return Ran(status, result["outputs"], result["failure"], unabridged=result["unabridged"])


def as_shown(messages):
    """The outputs that a front end makes of a cell's messages."""
    outputs, clear_on_next = [], False
    for message in messages:
        kind, content = message["msg_type"], message["content"]
        if kind == "clear_output":
            clear_on_next = content["wait"]
            outputs = outputs if clear_on_next else []
        elif kind == "update_display_data":
            for output in outputs:
                if output.get("transient") == content["transient"]:
                    output.update(content)
        elif kind in ("stream", "display_data", "execute_result", "error"):
            if clear_on_next:
                outputs, clear_on_next = [], False
            if kind == "stream" and outputs and outputs[-1].get("name") == content["name"]:
                outputs[-1]["text"] += content["text"]
            else:
                outputs.append({"output_type": kind, **content})
    return outputs


@contextmanager
def start_kernel(folder):
    folder.mkdir(exist_ok=True)
    home = {name: str(folder.parent / "home") for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR")}
    with mock.patch.dict(os.environ, home):
        # Under pytest, ipykernel would not pass on what subprocesses print.
        for name in ("PYTEST_CURRENT_TEST", "MPLBACKEND"):
            os.environ.pop(name, None)
        kernel = StepKernel(folder)
    try:
        ran = kernel.run(DRIVER)
        assert ran.status == "ok", ran.text
        yield kernel
    finally:
        kernel.close()
