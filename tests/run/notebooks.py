"""Notebook files, and a planner that is told of them what JupyterLab tells a kernel."""

import json
from typing import ClassVar

from jupyter_planner import Planner
from jupyter_planner.kernel.frontend import Frontend
from jupyter_planner.magics.lookup import Lookup
from jupyter_planner.ui import plain
from jupyter_planner.ui.run_view import RunView
from jupyter_planner.ui.static_view import _checklist, framed


class Open(Planner):
    """A notebook with a new kernel. It keeps the name that the notebook had at this moment."""

    runs: ClassVar[list] = []
    """Those of all notebooks. One that waits for an answer has a thread until it is closed."""

    def __init__(self, path):
        super().__init__(namespace={"numbers": [1, 2, 3]})
        self._path, self._cell = path, ""

    def frontend(self):
        return Frontend(True, True, True, self._path.parent, self._path.name, self._cell)

    def cell(self, cell_id, goal, attended=True, **options):
        """Run a `%%plan` cell until it ends or needs the person."""
        self._cell = cell_id
        config = self.wire(options, attended=attended)
        config.in_a_cell = True
        run = self.for_goal(goal, config, options)
        self.runs.append(run)
        run.wake()
        return run.wait()

    @property
    def within_reach(self):
        """What `%plan` sees, from a new cell."""
        self._cell = "command"
        return Lookup(self).library


def goal_cell(cell_id, goal, run=None):
    """With a run, the cell has its checklist as output."""
    cell = {"cell_type": "code", "id": cell_id, "source": f"%%plan\n{goal}", "outputs": []}
    if run:
        view = RunView.of(run)
        text = plain.checklist(view, code=False, results=True, commands=False)
        data = {"text/html": framed(_checklist(view, False), "jpp-saved"), "text/plain": text}
        cell["outputs"] = [{"output_type": "display_data", "data": data, "metadata": {}}]
    return cell


def save(path, *cells):
    """In place, as Jupyter does."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"cells": cells, "nbformat": 4, "nbformat_minor": 5}, indent=1))
    return path
