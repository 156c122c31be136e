"""Start the tests' kernels on Unix sockets.

A test beside this one can take a TCP port between its choice and the kernel's start:
https://github.com/nteract/papermill/issues/511
"""

import runpy
import sys
import tempfile
import uuid

from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

PYTHON_M = [sys.executable, "-P", __file__]
"""Use in place of `python -m` to run papermill or nbconvert."""


def address():
    """The arguments that put a KernelManager on sockets of its own."""
    return {"transport": "ipc", "ip": f"{tempfile.gettempdir()}/kernel-{uuid.uuid4().hex}"}


class _Manager(AsyncKernelManager):
    def __init__(self, **options):
        super().__init__(**options, **address())


def use_in_nbclient():
    """It holds for papermill and nbconvert too, which run notebooks with nbclient."""
    create = NotebookClient.create_kernel_manager

    def create_on_sockets(client):
        client.kernel_manager_class = _Manager
        client.coalesce_streams = True  # Or one `print` may arrive as two outputs.
        return create(client)

    NotebookClient.create_kernel_manager = create_on_sockets


if __name__ == "__main__":
    use_in_nbclient()
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
