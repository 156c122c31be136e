"""Make a step fail when one of its shell commands does.

IPython ignores a `!command`'s exit status by default, and runs the next line:
https://github.com/ipython/ipython/issues/12264
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from IPython.utils.text import LSString, SList

from . import frontend
from .writes.patches import Function

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_SEARCHES = frozenset({"grep", "egrep", "fgrep", "zgrep", "rg", "pgrep", "diff", "cmp"})
"""For these, status 1 is an answer: nothing was found, or the files differ."""
_READ_TO_THE_END = frozenset({"tail", "tee", "cat", "sort", "uniq", "cut", "tr", "wc"})
"""Any other command, such as `head`, may close the pipe early, which fails the one before it."""
_SCRIPT = re.compile(r"\s*%%(?:script +)?(?P<shell>bash|sh|zsh)(?P<options>(?: .*)?)\n")
_STOP = "set -e; "
_NAME_THE_COMMAND = """trap 'echo "Exit status $?: $BASH_COMMAND" >&2' ERR; """


class CommandFailed(BaseException):
    """A shell command failed.

    This is not an `Exception`, or an `except` block would run in the step but not in a plain cell.
    """

    def __init__(self, command: str, status: int) -> None:
        super().__init__(command, status)
        self.command, self.status = command, status

    def __str__(self) -> str:
        return f"exit status {self.status} from `{self.command.strip()}`"

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback, which would be all our frames and its own."""
        return [f"{type(self).__name__}: {self}"]


class _Expanded(str):
    """A command in which `{name}` and `$name` have already been filled in."""


@contextmanager
def failing_on_error(shell: InteractiveShell, is_step: Callable[[], bool]) -> Iterator[None]:
    """Have `!command`, `x = !command` and the magics that use them raise `CommandFailed`."""
    own_system: Function = shell.system
    own_getoutput: Function = shell.getoutput
    own_expand: Function = shell.var_expand

    # IPython finds a command's variables by counting frames, and each of these adds one.
    def var_expand(cmd: str, depth: int = 0, *args: Any, **kwargs: Any) -> Any:
        return cmd if isinstance(cmd, _Expanded) else own_expand(cmd, depth + 1, *args, **kwargs)

    def system(cmd: str, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True  # IPython leaves this frame out of tracebacks.
        expanded = own_expand(cmd, depth=1)
        expanded = _with_pipefail(expanded) if is_step() else expanded
        result = own_system(_Expanded(expanded), *args, **kwargs)
        if is_step():
            _require_success(cmd, frontend.exit_status(shell))
        return result

    def getoutput(cmd: str, split: bool = True, depth: int = 0) -> Any:
        __tracebackhide__ = True
        if not is_step() or cmd.rstrip().endswith("&"):  # IPython refuses a background job.
            return own_getoutput(cmd, split, depth + 1)
        status, text = _captured(_with_pipefail(own_expand(cmd, depth=depth + 1)))
        if _is_failure(cmd, status):
            sys.stdout.write(text)  # It would be lost with the variable.
        _require_success(cmd, status)
        return SList(text.splitlines()) if split else LSString(text)

    with frontend.overriding(shell, system=system, getoutput=getoutput, var_expand=var_expand):
        yield


def stopping_on_error(code: str) -> str:
    """The code, with `set -e` put first if it is a `%%bash` or `%%sh` script."""
    script = _SCRIPT.match(code)
    if not script or {"--no-raise-error", "--bg"} & set(script["options"].split()):
        return code
    # On the script's own first line, so that the shell's messages give the right line numbers.
    start = _STOP + (_NAME_THE_COMMAND if script["shell"] == "bash" else "")
    return code[: script.end()] + start + code[script.end() :]


def failed_script(code: str, error: BaseException) -> CommandFailed | None:
    """The failure of a `%%bash` or `%%sh` script, which IPython raises as an error of its own."""
    script = _SCRIPT.match(code)
    if script and isinstance(error, subprocess.CalledProcessError):
        command = code.replace(_STOP, "", 1).replace(_NAME_THE_COMMAND, "", 1)
        return CommandFailed(command, error.returncode)
    return None


def _captured(command: str) -> tuple[int, str]:
    """Run a command as IPython's `getoutput` does, but return its exit status too.

    `getoutput` drops the status: https://github.com/ipython/ipython/issues/11144
    """
    ran = subprocess.run(
        command,
        shell=True,
        executable=os.environ.get("SHELL") if os.name == "posix" else None,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return ran.returncode, ran.stdout.decode(sys.getfilesystemencoding(), "replace")


def _require_success(command: str, status: int) -> None:
    if status == -signal.SIGINT:  # IPython passes an interrupt to the command, and goes on.
        raise KeyboardInterrupt
    if _is_failure(command, status):
        raise CommandFailed(command, status)


def _is_failure(command: str, status: int) -> bool:
    return status != 0 and not (status == 1 and _ends_in_search(command))


def _with_pipefail(command: str) -> str:
    """Have `pytest | tail` fail when pytest does. Not with a search, which may find nothing."""
    words, bash = _words(command), shutil.which("bash")
    has_search = any(os.path.basename(word) in _SEARCHES for word in words)
    readers = {word for before, word in pairwise(words) if before == "|"}
    if not readers or not readers <= _READ_TO_THE_END or has_search:
        return command
    if os.name != "posix" or not bash or words[-1] == "&":
        return command
    return shlex.join([bash, "-o", "pipefail", "-c", command])


def _words(command: str) -> list[str]:
    try:
        return list(shlex.shlex(command, posix=True, punctuation_chars=True))
    except ValueError:
        return []


def _ends_in_search(command: str) -> bool:
    """Whether the status can only be that of a search, alone or at the end of a pipeline."""
    words = _words(command)
    if "&&" in words:
        return False
    start = max((n + 1 for n, word in enumerate(words) if word in ("|", "||", ";")), default=0)
    return start < len(words) and os.path.basename(words[start]) in _SEARCHES
