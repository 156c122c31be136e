"""Running the real product against a scripted model, in this process or in a real kernel."""

import base64
import io
import json
import queue
import re
import sys
import time
from dataclasses import dataclass, field
from functools import partial

from jupyter_client.manager import KernelManager
from PIL import Image

from jupyter_planner import Planner
from jupyter_planner.run.open_plan import Start, open_file
from jupyter_planner.run.run import Run
from tests import no_ports
from tests.scripted import call

# Each kernel would warn that its loopback connection is not encrypted.
QUIET = "--log-level=ERROR"


def plan(*titles, **more):
    return call("create_plan", title="A plan", steps=[{"title": t} for t in titles], **more)


def code(source, **more):
    return call("run_code", code=source, **more)


def statuses(run):
    return [str(step.status) for step in run.plan.steps]


def summaries(run, kind):
    return [event.summary for event in run.events if event.kind == kind]


def last_said(request):
    """What a request tells the model after the model's own last turn."""
    messages = request["messages"]
    replies = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
    turn = max((n for n in replies if messages[n].get("tool_calls")), default=0)
    return "\n".join(map(words, messages[turn + 1 :]))


def words(message):
    """A message's text, without its images."""
    content = message["content"] or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def images_in(request):
    """The images in a request of either API, decoded."""
    found = re.findall(r"data:image/\w+;base64,([^\"]+)", json.dumps(request))
    return [Image.open(io.BytesIO(base64.b64decode(data))) for data in found]


def sent(server):
    return json.dumps(server.requests, ensure_ascii=False)


def cell(planner, source):
    """Run a cell of the user's own."""
    planner.session().workspace.shell.run_cell(source, store_history=True).raise_error()


def started(planner, goal="Do the work", **options):
    """A run that takes commands, as it does under a checklist. It has only just begun."""
    run = planner.for_goal(goal, planner.wire(options, attended=True), options)
    run.wake()
    return run


def attended(planner, goal="Do the work", **options):
    """The same, once it needs the person or has ended."""
    return started(planner, goal, **options).wait()


def opened(planner, path, start=Start.RESUME):
    """The same for a plan's file, as `%plan` opens it."""
    run = Run("", planner.wire({}, attended=True), partial(open_file, path=path, start=start))
    run.wake()
    return run.wait()


def send(run, *commands):
    for command in commands:
        run.apply(command)
        run.wait()
    return run


def restarted(planner, **settings):
    """The same settings in a new kernel."""
    for run in list(planner.session().runs):
        run.close()
        run.join()
    return Planner(
        **{"model": planner.model, "base_url": planner.base_url, "namespace": {}} | settings
    )


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)


@dataclass
class Executed:
    status: str = ""
    outputs: list = field(default_factory=list)

    def add(self, output):
        """A kernel may send one `print` in pieces, which a front end joins."""
        if "name" in output and self.outputs and self.outputs[-1].get("name") == output["name"]:
            self.outputs[-1]["text"] += output["text"]
        else:
            self.outputs.append(output)

    @property
    def text(self):
        """What the cell shows in the end, as plain text."""
        shown = {}
        for number, output in enumerate(self.outputs):
            key = output.get("transient", {}).get("display_id", number)
            text = output.get("text") or output.get("data", {}).get("text/plain")
            shown[key] = text or "\n".join(output.get("traceback", []))
        return "\n".join(shown.values())


class Kernel:
    """A real kernel of this Python. With `attended`, requests look like a browser's."""

    def __init__(self, folder, attended=False, arguments=()):
        self.attended = attended
        self.manager = KernelManager(**no_ports.address())
        self.manager.kernel_spec.argv[0] = sys.executable
        self.manager.start_kernel(cwd=str(folder), extra_arguments=[QUIET, *arguments])
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(120)
        self._cells = {}
        self._idle = set()

    def start(self, source):
        request = self._execute(source)
        self._cells[request] = Executed()
        return request

    def _execute(self, source):
        return self.client.execute(source, allow_stdin=self.attended)

    def finish(self, request):
        executed = self._cells[request]
        while not executed.status:
            reply = self.client.get_shell_msg(timeout=120)
            if known := self._cells.get(reply["parent_header"]["msg_id"]):
                known.status = reply["content"]["status"]
        while request not in self._idle:
            self._read(120)
        return executed

    def run(self, source):
        """A kernel turns away what comes right after an error, so that is sent again."""
        while (executed := self.finish(self.start(source))).status == "aborted":
            pass
        return executed

    def value(self, expression):
        executed = self.run(f"print(__import__('json').dumps({expression}))")
        assert executed.status == "ok", executed.text
        return json.loads("".join(o["text"] for o in executed.outputs if "text" in o))

    def _read(self, timeout):
        try:
            message = self.client.get_iopub_msg(timeout=timeout)
        except queue.Empty:
            raise AssertionError("The kernel went quiet.") from None
        parent, kind = message["parent_header"].get("msg_id"), message["msg_type"]
        if kind == "status" and message["content"]["execution_state"] == "idle":
            self._idle.add(parent)
        elif parent in self._cells and kind in _OUTPUTS:
            self._cells[parent].add(message["content"])

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


_OUTPUTS = ("stream", "display_data", "update_display_data", "execute_result", "error")
