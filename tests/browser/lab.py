"""Drives a real JupyterLab or Notebook 7 in Chromium.

with Server(folder) as server, chromium() as browser:
    lab = Lab(browser, server)
    notebook = lab.open("penguins.ipynb", ["%load_ext jupyter_planner", "%%plan\\nGoal"])
    notebook.run_all()
    notebook.button("Approve").click()
    notebook.wait_for_status("completed")
    notebook.checklist.screenshot(path="checklist.png")
"""

from __future__ import annotations

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

PATIENCE = 60_000
"""In milliseconds. Only a failing test waits this long."""
AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"

_QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
_PANEL = "window.jupyterapp.shell.currentWidget"


def find_chromium() -> str | None:
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET_CHROMIUM)
        try:
            yield browser
        finally:
            browser.close()


class Server:
    """A Jupyter server on loopback, with settings of its own. It serves both front ends.

    `python` runs the server and its default kernel. `env` is added to the kernels' environment,
    `kernels` maps more kernel names to their Pythons, and `disabled` names lab extensions to
    turn off.
    """

    def __init__(self, root: Path, *, python=sys.executable, env=None, kernels=None, disabled=()):
        self.root = Path(root)
        self.token = secrets.token_hex(16)
        self._python = python
        self._env = env or {}
        self._kernels = {"python3": python, **(kernels or {})}
        self._disabled = disabled

    def __enter__(self):
        # It holds the kernels' sockets, for which macOS's temporary folder is too long a path.
        self._home = home = Path(tempfile.mkdtemp(prefix="lab-", dir="/tmp"))
        for name, values in _SETTINGS.items():
            _write(home / "config/lab/user-settings" / f"{name}.jupyterlab-settings", values)
        disabled = {"disabledExtensions": dict.fromkeys(self._disabled, True)}
        _write(home / "config/labconfig/page_config.json", disabled)
        for name, python in self._kernels.items():
            argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
            spec = {"argv": argv, "display_name": name, "language": "python"}
            _write(home / "data/kernels" / name / "kernel.json", spec)
        # Under pytest's variables, ipykernel would not pass on what subprocesses print.
        private = ("JUPYTER", "OPENAI_", "AZURE_", "OLLAMA_", "JPY_", "PYTEST_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(private)}
        for name in ("config", "data", "runtime"):
            env[f"JUPYTER_{name.upper()}_DIR"] = str(home / name)
        env |= {"IPYTHONDIR": str(home / "ipython"), "JUPYTER_TOKEN": self.token, **self._env}
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            "--KernelManager.transport=ipc",  # See tests/no_ports.py.
            f"--ServerApp.root_dir={self.root}",
            "--LabApp.expose_app_in_browser=True",
            "--JupyterNotebookApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LanguageServerManager.autodetect=False",
        ]
        with (home / "log").open("w") as log:
            command = [self._python, "-m", "jupyterlab", *options]
            self._process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        try:
            self.url = self._wait_for_url()
        except BaseException:
            self.__exit__()
            raise
        return self

    @property
    def log(self) -> str:
        return (self._home / "log").read_text()

    def _wait_for_url(self) -> str:
        deadline = time.monotonic() + 2 * PATIENCE / 1000
        while time.monotonic() < deadline and self._process.poll() is None:
            if "is running at" in self.log:
                for info in (self._home / "runtime").glob("jpserver-*.json"):
                    with suppress(ValueError):  # The server is still writing it.
                        return json.loads(info.read_text())["url"]
            time.sleep(0.1)
        raise RuntimeError(f"The Jupyter server did not start:\n{self.log}")

    def __exit__(self, *_):
        self._process.terminate()
        try:
            self._process.wait(30)
        except subprocess.TimeoutExpired:
            self._process.kill()
        shutil.rmtree(self._home, ignore_errors=True)


def _write(path: Path, values) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))


class Lab:
    """A browser tab. `app` is "lab", or "notebooks" for Notebook 7."""

    def __init__(self, browser, server: Server, app="lab", *, width=1200, height=1400, scale=1):
        self.server = server
        self.app = app
        size = {"width": width, "height": height}
        self.page = browser.new_context(viewport=size, device_scale_factor=scale).new_page()
        self.page.set_default_timeout(PATIENCE)
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.errors: list[str] = []
        """What scripts in the page have thrown."""
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        if app == "lab":
            self.page.goto(
                f"{server.url}lab/workspaces/{secrets.token_hex(4)}?token={server.token}"
            )
            self.wait_for_app()
            self.page.evaluate("window.jupyterapp.shell.collapseLeft()")

    def wait_for_app(self) -> None:
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def command(self, name: str, **arguments) -> None:
        """Start one of the application's commands, without waiting for its end."""
        script = "([name, args]) => { window.jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def open(self, path: str, cells=None, kernel="python3") -> Notebook:
        """Open a notebook under the server's root. With `cells`, write it first."""
        file = self.server.root / path
        if cells is not None:
            spec = {"name": kernel, "display_name": kernel, "language": "python"}
            content = nbformat.v4.new_notebook(metadata={"kernelspec": spec})
            content.cells = [nbformat.v4.new_code_cell(source) for source in cells]
            file.parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(content, file)
        if self.app == "lab":
            self.command("docmanager:open", path=path)
        else:
            self.page.goto(f"{self.server.url}notebooks/{path}?token={self.server.token}")
        return self.in_front(path)

    def in_front(self, path: str) -> Notebook:
        """Wait until this notebook is in front, and has its kernel."""
        notebook = Notebook(self, path)
        notebook.wait_for_kernel()
        # JupyterLab hides a notebook in another tab in a way that no selector can tell.
        self.page.evaluate(
            f"""() => document.querySelectorAll(".jp-NotebookPanel").forEach(
                node => node.toggleAttribute("data-behind", node !== {_PANEL}.node))"""
        )
        return notebook

    def use_theme(self, name: str) -> None:
        """`Light` or `Dark`."""
        body, theme = self.page.locator("body"), f"JupyterLab {name}"
        if body.get_attribute("data-jp-theme-name") != theme:
            self.command("apputils:change-theme", theme=theme)
            expect(body).to_have_attribute("data-jp-theme-name", theme)
            self.wait_for_app()

    def close_notebooks(self) -> None:
        self.page.evaluate(
            """async () => {
                for (const widget of [...window.jupyterapp.shell.widgets("main")]) {
                    if (!widget.context) continue;
                    await widget.context.sessionContext.shutdown();
                    widget.dispose();
                }
            }"""
        )


class Notebook:
    """The notebook that is in front. Cells are counted from 0."""

    def __init__(self, lab: Lab, path: str):
        self.lab, self.page, self.path = lab, lab.page, path
        self.file = lab.server.root / path
        self.node = self.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden, [data-behind])")
        self.checklist = self.node.locator(".jpp-live").last
        self.static = self.node.locator(".jpp-saved").last

    def wait_for_kernel(self, statuses=("idle", "busy")) -> None:
        self.page.wait_for_function(
            f"""([path, statuses]) => {{
                const context = window.jupyterapp && {_PANEL}?.context;
                const kernel = context?.sessionContext.session?.kernel;
                return context?.path === path && context.isReady
                    && kernel?.connectionStatus === "connected" && statuses.includes(kernel.status);
            }}""",
            arg=[self.path, statuses],
        )

    def run_all(self) -> None:
        self.lab.command("notebook:run-all-cells")

    def select(self, index: int) -> None:
        """Make a cell the active one, and scroll to it."""
        self.page.evaluate(
            f"""async index => {{
                {_PANEL}.content.activeCellIndex = index;
                await {_PANEL}.content.scrollToItem(index);
            }}""",
            index,
        )

    def run(self, index: int) -> None:
        self.page.evaluate(f"index => {{ {_PANEL}.content.activeCellIndex = index }}", index)
        self.lab.command("notebook:run-cell")

    def add_and_run(self, source: str):
        """Run a new cell at the end, and return it."""
        index = len(self.cells())
        self.page.evaluate(
            f"source => {{ {_PANEL}.model.sharedModel.addCell({{cell_type: 'code', source}}) }}",
            source,
        )
        self.run(index)
        return self.cell(index)

    def evaluate(self, expression: str) -> str:
        """An expression's repr, once the kernel is free. It leaves no trace in the history."""
        return self.page.evaluate(
            f"""async value => {{
                const request = {{code: "", silent: true, user_expressions: {{value}}}};
                const kernel = {_PANEL}.sessionContext.session.kernel;
                const {{content}} = await kernel.requestExecute(request).done;
                const result = content.user_expressions?.value ?? {{ename: content.status}};
                return result.data?.["text/plain"] ?? result.ename;
            }}""",
            expression,
        )

    def cell(self, index: int):
        return self.node.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')

    def output(self, index: int):
        return self.cell(index).locator(".jp-Cell-outputArea")

    def prompt(self, index: int):
        return self.cell(index).locator(".jp-InputPrompt")

    def cells(self) -> list[dict]:
        """As they would be saved."""
        return self.page.evaluate(f"{_PANEL}.model.toJSON().cells")

    def save(self) -> None:
        self.page.evaluate(f"{_PANEL}.context.save()")

    def rename(self, path: str) -> None:
        """Rename or move it as the file browser does: its kernel goes on, and nothing is saved."""
        script = "paths => window.jupyterapp.serviceManager.contents.rename(...paths)"
        self.page.evaluate(script, [self.path, path])
        self.path, self.file = path, self.lab.server.root / path
        self.wait_for_kernel()

    def duplicate(self) -> str:
        """Returns the copy's path."""
        script = "paths => window.jupyterapp.serviceManager.contents.copy(...paths)"
        return self.page.evaluate(script, [self.path, self.path.rpartition("/")[0]])["path"]

    def restart(self) -> None:
        self.page.evaluate(f"{_PANEL}.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def reload(self) -> None:
        self.page.reload()
        self.lab.wait_for_app()
        if self.lab.app == "lab":
            self.lab.command("docmanager:open", path=self.path)
        # A kernel whose cell is awaiting does not say how it is.
        self.wait_for_kernel(("idle", "busy", "unknown"))

    def button(self, name: str):
        return self.checklist.get_by_role("button", name=name, exact=True)

    def textbox(self, name: str):
        return self.checklist.get_by_role("textbox", name=name, exact=True)

    def radio(self, name: str):
        return self.checklist.get_by_role("radio", name=name, exact=True)

    def step(self, number: int):
        """Steps are counted from 1, as they are shown."""
        return self.checklist.locator(".jpp-step").nth(number - 1)

    def wait_for_status(self, status: str, timeout: float = PATIENCE) -> None:
        expect(self.checklist).to_have_attribute("data-status", status, timeout=timeout)

    def violations(self) -> list[str]:
        """The serious and critical faults that axe finds in the checklist."""
        if not self.page.evaluate("Boolean(window.axe)"):
            self.page.evaluate(f"() => {{ {AXE.read_text(encoding='utf-8')} }}")
        found = self.checklist.evaluate("async node => (await axe.run(node)).violations")
        return [
            f"{fault['id']}: {node['html']}\n{node['failureSummary']}"
            for fault in found
            if fault["impact"] in ("serious", "critical")
            for node in fault["nodes"]
        ]
