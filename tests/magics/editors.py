"""Stand-ins for VS Code and Colab: real kernels, spoken to as their source shows that they do."""

import uuid

from tests.harness import Kernel

WIDGET = "application/vnd.jupyter.widget-view+json"
MANAGER = "https://widgets.invalid/manager.js"
IMPATIENT = (
    "import jupyter_planner.magics.waiting as w, jupyter_planner.ui.page as p\n"
    "w.REPORT_SECONDS = p.LOAD_SECONDS = 0.5"
)

# What Colab's kernel does that touches us: it wraps the traceback of an ImportError in an object,
# and has a module through which a widget asks for the manager of third-party widgets.
_AS_COLAB = f"""
def _as_colab(shell):
    import sys, types

    class Wrapped(Exception):
        def _render_traceback_(self):
            return types.SimpleNamespace(stb=self.lines)

    def on_import_error(shell, kind, error, traceback, tb_offset=None):
        wrapped = Wrapped(str(error))
        wrapped.lines = shell.InteractiveTB.structured_traceback(kind, error, traceback)
        wrapped.lines.append("NOTE: install the package.")
        shell.showtraceback(exc_tuple=(kind, wrapped, traceback))

    show = shell._showtraceback
    shell._showtraceback = lambda kind, error, said: show(kind, error, getattr(said, "stb", said))
    shell.set_custom_exc((ImportError,), on_import_error)

    output = sys.modules["google.colab.output"] = types.ModuleType("google.colab.output")
    output._widgets = types.SimpleNamespace(_installed_url=None)
    output.enable_custom_widget_manager = lambda: setattr(
        output._widgets, "_installed_url", {MANAGER!r}
    )

_as_colab(get_ipython())
del _as_colab
"""


class Editor(Kernel):
    """It keeps the queue of a Run All itself. Its widgets stay silent until `tell` is called."""

    def __init__(self, folder):
        super().__init__(folder, attended=True)
        self.cell = ""
        """The id that the next cell is sent with, if not a new one."""

    def run_all(self, *sources):
        """Send one cell at a time, up to the first that ends in an error."""
        results = []
        for source in sources:
            results.append(self.finish(self.start(source)))
            if results[-1].status == "error":
                break
        return results

    def tell(self, executed, **message):
        """Send a message from the widget that this cell has shown."""
        [widget] = [o["data"][WIDGET] for o in executed.outputs if WIDGET in o.get("data", {})]
        data = {"method": "custom", "content": message}
        self._send("comm_msg", {"comm_id": widget["model_id"], "data": data}, {})

    def hear(self, kind):
        """The next message of this kind to a widget."""
        while True:
            message = self.client.get_iopub_msg(timeout=60)
            content = message["content"].get("data", {}).get("content", {})
            if message["msg_type"] == "comm_msg" and content.get("kind") == kind:
                return content

    def _execute(self, source):
        cell, self.cell = self.cell or uuid.uuid4().hex[:12], ""
        content = {"code": source, "silent": False, "store_history": True, "allow_stdin": True}
        return self._send("execute_request", content | {"stop_on_error": False}, self.about(cell))

    def _send(self, kind, content, metadata):
        message = self.client.session.msg(kind, content, metadata=metadata)
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]


class VsCode(Editor):
    def about(self, cell):
        return {"cellId": f"vscode-notebook-cell:/project/report.ipynb#{cell}"}


class Colab(Editor):
    def __init__(self, folder):
        super().__init__(folder)
        assert self.run(_AS_COLAB).status == "ok"

    def about(self, cell):
        return {"colab": {"cell_id": cell}}
