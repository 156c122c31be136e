"""Start a new kernel with the current Python, and run one cell at a time in it."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ..errors import PlannerError
from ..plan.model import Output


@dataclass(frozen=True)
class CellResult:
    """The outputs or the error of one cell that ran in the fresh kernel."""

    outputs: list[Output] = field(default_factory=list)
    error: str = ""
    """The error in one line, if there was one."""
    is_final: bool = False
    """The kernel has died or is still busy, so it can run no more."""


class InKernel(Protocol):
    def __call__(self, code: str, timed: bool = True) -> CellResult: ...


@contextmanager
def fresh_kernel(folder: Path, timeout: float | None, wanted: Future[None]) -> Iterator[InKernel]:
    """Start a kernel for the block. Cancelling `wanted`, from any thread, kills it."""
    from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
    from nbformat import v4

    class ThisPython(KernelSpecManager):
        """The installed "python3" kernel may belong to another environment."""

        def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
            argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
            return KernelSpec(argv=argv, language="python")

    def execute(code: str, timed: bool = True) -> CellResult:
        cell = v4.new_code_cell(code, metadata={"timeout": timeout if timed else None})
        client.nb.cells.append(cell)
        errors: list[Any] = []
        try:
            client.execute_cell(cell, len(client.nb.cells) - 1)
        except CellExecutionError as error:
            errors.append(error)
        except CellTimeoutError:
            return CellResult(error=f"it did not end within {timeout:g} s", is_final=True)
        except DeadKernelError:
            return CellResult(error="the kernel died", is_final=True)
        # If showing a result raises, only the outputs hold the error, and not the reply.
        errors += [output for output in cell.outputs if output.output_type == "error"]
        if errors:
            name, message = errors[-1].ename, errors[-1].evalue.strip().partition("\n")[0][:300]
            return CellResult(error=f"{name}: {message}" if message else name)
        return CellResult(json.loads(json.dumps(cell.outputs)))

    with ExitStack() as stack:
        private = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        manager = AsyncKernelManager(
            kernel_name="fresh", kernel_spec_manager=ThisPython(), **_address(Path(private))
        )
        client = NotebookClient(
            v4.new_notebook(),
            km=manager,
            timeout_func=lambda cell: cell.metadata.timeout,  # It takes a fraction too.
            shutdown_kernel="immediate",
            record_timing=False,
        )
        client.reset_execution_trackers()
        environment = {k: v for k, v in os.environ.items() if k != "JPY_SESSION_NAME"}
        log = Path(private, "stderr")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": stack.enter_context(log.open("wb"))}
        try:
            stack.enter_context(
                client.setup_kernel(cwd=str(folder), env=environment, cleanup_kc=True, **quiet)
            )
        except (OSError, RuntimeError) as error:
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise PlannerError(
                f"A fresh kernel did not start. Check that ipykernel runs in {sys.executable}.\n"
                f"{last_line or error}"
            ) from None
        provisioner: Any = manager.provisioner
        process = provisioner.process
        wanted.add_done_callback(lambda _: process.kill())
        yield execute


def _address(folder: Path) -> dict[str, str]:
    """Where the kernel listens: on sockets in `folder` if it can hold any, or else on TCP ports.

    Another program can take a port between its choice and the kernel's start, and the kernel
    then dies or hangs: https://github.com/nteract/papermill/issues/511
    """
    if sys.platform != "win32":
        # The path may be too long, or on a file system without sockets. Jupyter adds "-1" to "-5".
        with suppress(OSError), socket.socket(socket.AF_UNIX) as trial:
            trial.bind(str(folder / "kernel-0"))
            return {"transport": "ipc", "ip": str(folder / "kernel")}
    return {"transport": "tcp"}
