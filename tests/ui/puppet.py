"""A run whose state a test sets by hand, so that a view can be shown any state at all."""

import threading
from contextlib import contextmanager
from pathlib import Path

from jupyter_planner.plan.edits import apply_edit, is_editable
from jupyter_planner.plan.events import Usage
from jupyter_planner.plan.model import Cell, StepStatus
from jupyter_planner.run.display import Live


class Puppet:
    def __init__(self, plan, busy=False):
        self.plan, self.busy = plan, busy
        self.live, self.usage, self.events = Live(), Usage(), []
        self.folder = Path.cwd()
        self.path = self.folder / "plans" / "masses-a1b2c3.ipynb"
        self.lock = threading.RLock()
        self.subscribers = []

    def subscribe(self, callback):
        self.subscribers.append(callback)
        return lambda: self.subscribers.remove(callback)

    def apply(self, command):
        with self.changing():
            apply_edit(self.plan, command)

    def can_edit(self, step):
        return not self.busy and is_editable(step)

    @contextmanager
    def changing(self):
        with self.lock:
            yield
            for callback in self.subscribers:
                callback()

    def complete(self, number, code, *outputs, **more):
        with self.changing():
            step = self.plan.steps[number - 1]
            step.cells.append(Cell(code, outputs=list(outputs), ran=True, seconds=0.1, **more))
            step.status = StepStatus.COMPLETED


def printed(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


def displayed(data):
    return {"output_type": "display_data", "data": data, "metadata": {}}


def view_threads_end():
    threads = [thread for thread in threading.enumerate() if thread.name == "plan view"]
    for thread in threads:
        thread.join(30)
    return not any(thread.is_alive() for thread in threads)
