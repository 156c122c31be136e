"""Running a step's code and its checks in the user's shell, as a cell would run."""

from __future__ import annotations

import asyncio
import io
import sys
import tokenize
import traceback
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

from ..data.outputs import clip
from ..plan.attempt import Failure
from ..source.hints import COMMAND_HINT, hint
from . import checks, figures, frontend, shell_commands, standalone
from .capture import capture
from .interrupts import Interrupter
from .outputs import Outputs

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

_EXIT_HINT = "A step cannot exit. Let the code run to its end, or raise an error that says why not."
_MESSAGE_BYTES = 1000
"""The size of a failure's summary. The full error is among the outputs."""


async def run(
    shell: InteractiveShell,
    parameters: str,
    code: str,
    expressions: Sequence[str],
    outputs: Outputs,
    interrupter: Interrupter,
    commands_may_fail: bool = False,
) -> Failure | None:
    """Set the parameters, run the code, then test the checks. Returns how that failed, if so.

    With `commands_may_fail`, the code goes on after a shell command fails, as a cell would.
    """
    if not commands_may_fail:
        code = shell_commands.stopping_on_error(code)
    surroundings = nullcontext() if frontend.in_kernel(shell) else standalone.like_a_kernel(shell)
    with surroundings, capture(shell, outputs, _ends_in_semicolon(code), commands_may_fail):
        try:
            with interrupter.armed():
                return await _run_cell(shell, parameters, code, expressions, outputs)
        except (KeyboardInterrupt, asyncio.CancelledError):
            return Failure("KeyboardInterrupt")
        finally:
            frontend.settle(shell)


async def _run_cell(
    shell: InteractiveShell,
    parameters: str,
    code: str,
    expressions: Sequence[str],
    outputs: Outputs,
) -> Failure | None:
    try:
        exec(parameters, shell.user_ns)
    except Exception as error:
        return Failure(type(error).__name__, str(error), "the parameters cell")
    backend = figures.backend()
    ran = await _execute(shell, code)
    figures.keep_visible(backend)
    # Inline figures are drawn by these events, which are the kernel's job to send.
    shell.events.trigger("post_execute")
    shell.events.trigger("post_run_cell", ran)
    if not frontend.in_kernel(shell):
        figures.show_open()
    for page in frontend.help_pages(shell):
        outputs.display("display_data", page, None)
    if (raised := ran.error_before_exec or ran.error_in_exec) is not None:
        return _failure(raised, code, shell.user_ns)
    # Drawing a figure or formatting a result can fail after the code itself has ended.
    for output in outputs.as_list():
        if output["output_type"] == "error":
            return Failure(output["ename"], output["evalue"])
    for check in expressions:
        if (values := checks.failure(check, shell.user_ns)) is not None:
            outputs.error("AssertionError", values, [f"Check failed: {check}", values])
            return Failure("Check failed", values, check)
    return None


async def _execute(shell: InteractiveShell, code: str) -> ExecutionResult:
    try:
        python, unreadable = shell.transform_cell(code), None
    except Exception:  # IPython shows it as the cell's error.
        python, unreadable = code, sys.exc_info()
    return await shell.run_cell_async(
        code, transformed_cell=python, preprocessing_exc_tuple=unreadable
    )


def _ends_in_semicolon(code: str) -> bool:
    """Whether the code ends in a semicolon, ignoring comments."""
    last = ""
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            if token.type != tokenize.COMMENT and token.string.strip():
                last = token.string
        return last == ";"
    return code.rstrip().endswith(";")  # A magic's line need not be Python.


def _failure(error: BaseException, code: str, namespace: dict[str, Any]) -> Failure:
    frames = traceback.walk_tb(error.__traceback__)
    line = next((n for frame, n in frames if frame.f_globals is namespace), None)
    # IPython drops leading blank lines, and a cell magic runs as one line.
    lines = [] if code.lstrip().startswith("%%") else code.lstrip("\n").splitlines()
    where = lines[line - 1].strip() if line and line <= len(lines) else ""
    error = shell_commands.failed_script(code, error) or error
    try:
        message = clip(str(error), _MESSAGE_BYTES)
    except Exception:
        message = ""
    if isinstance(error, shell_commands.CommandFailed):
        return Failure(type(error).__name__, message, where, COMMAND_HINT)
    advice = _EXIT_HINT if isinstance(error, SystemExit) else hint(code, error, line, namespace)
    above = "\n".join(lines[:line]) if where else ""
    return Failure(type(error).__name__, message, where, advice, above)
