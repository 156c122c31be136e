"""A notebook without a kernel: the real magics in an IPython shell of this process.

A person counts as attached, and a cell shows what it would with no widget: the checklist as text.
"""

import io
import shlex
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace

from jupyter_planner import Planner, cli
from jupyter_planner.kernel import frontend
from jupyter_planner.magics.dispatch import Dispatcher
from jupyter_planner.ui.static_view import StaticView
from tests.no_ports import PYTHON_M

SALES = """\
month,region,units
March,North,12
March,South,7
March,North,5
April,North,9
April,South,14
April,South,-2
"""
LOAD = '%load_ext jupyter_planner\nimport pandas as pd\nsales = pd.read_csv("sales.csv")'


class Notebook:
    def __init__(self, monkeypatch):
        self.variables = {}
        self._session = Planner(namespace=self.variables).session()
        self.shell = self._session.workspace.shell
        self.shell.display_pub.publish = self._publish
        self.shell.showtraceback = lambda *_, **__: None
        self._displays = {}
        monkeypatch.setattr("jupyter_planner.planner.detect", self._detect)
        monkeypatch.setattr(Dispatcher, "_plain_view", lambda _, run: StaticView(run))

    def _detect(self, shell):
        return replace(frontend.detect(shell), attended=shell is self.shell)

    def _publish(self, data, metadata=None, *, transient=None, **_):
        key = (transient or {}).get("display_id", len(self._displays))
        self._displays[key] = data["text/plain"]

    @property
    def run(self):
        """The latest run."""
        return self._session.runs[-1]

    def attempt(self, source):
        """What a cell shows, with its error on the last line, and whether it passed."""
        self._displays = {}
        with frontend.current(self.shell), redirect_stdout(io.StringIO()) as printed:
            result = self.shell.run_cell(source, store_history=True)
        shown = [printed.getvalue(), *self._displays.values()]
        if error := result.error_before_exec or result.error_in_exec:
            shown.append(f"{type(error).__name__}: {error}")
        return "\n".join(shown).strip("\n"), result.success

    def cell(self, source):
        shown, passed = self.attempt(source)
        assert passed, shown
        return shown

    def close(self):
        for run in list(self._session.runs):
            run.close()
            run.join()


def command(line):
    """What a shell command prints, and whether it passed. Ours runs in this process."""
    program, *arguments = shlex.split(line)
    if program == "papermill":
        done = subprocess.run([*PYTHON_M, "papermill", *arguments], capture_output=True, text=True)
        return done.stdout + done.stderr, done.returncode == 0
    assert program == "jupyter-planner", f"The manual's tests cannot run {program}."
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        status = cli.main(arguments)
    return printed.getvalue(), status == 0
