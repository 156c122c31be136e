"""A fresh kernel that works in a scratch copy of the project."""

from __future__ import annotations

import json
import pickle
import re
import tempfile
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..errors import PlannerError
from ..kernel.writes import guard
from ..kernel.writes.ledger import Entry
from ..kernel.writes.project import Project
from ..kernel.writes.scratch import Scratch
from ..store.fresh_kernel import CellResult, fresh_kernel
from ..store.verify import Execute

_GUARD = f"__import__('importlib').import_module({guard.__name__!r})"
"""The module, with no name bound among the plan's variables."""


@contextmanager
def scratch_kernel(
    project: Project,
    start: Path,
    entries: list[Entry],
    named: Collection[str],
    may_repeat: Collection[str],
    timeout: float | None,
    wanted: Future[None],
) -> Iterator[Execute]:
    """Start a fresh kernel in a scratch copy of the project, in the copy of folder `start`.

    `may_repeat` holds the code that may write to servers.
    """

    def execute(code: str) -> CellResult:
        run(f"{_GUARD}.Guard.may_repeat = {code in may_repeat}")
        result = run(root.sub(lambda _: str(scratch.twin(project.root)), code))
        refusal = run(f"{_GUARD}.raise_if_refused()").error
        if refusal.startswith("Paused: "):
            return CellResult(error=refusal.removeprefix("Paused: "))
        outputs = json.dumps(result.outputs).replace(json.dumps(str(scratch.base))[1:-1], "")
        error = result.error.replace(str(scratch.base), "")
        return replace(result, outputs=json.loads(outputs), error=error)

    def run(code: str) -> CellResult:
        """After a time-out the kernel is still busy, so nothing more is sent to it."""
        if not ended:
            result = in_kernel(code)
            if not result.is_final:
                return result
            ended.append(result)
        return ended[0]

    ended: list[CellResult] = []
    root = re.compile(rf"(?<![\w./-]){re.escape(str(project.root))}(?![\w.-])")
    with tempfile.TemporaryDirectory(prefix="verify-", ignore_cleanup_errors=True) as folder:
        scratch = Scratch(Path(folder).resolve() / "copy", project, entries, named)
        scratch.twin(project.home).mkdir(parents=True)
        description = Path(folder, "scratch.pickle")
        description.write_bytes(pickle.dumps(scratch))
        with fresh_kernel(scratch.twin(project.home), timeout, wanted) as in_kernel:
            if error := in_kernel(f"{_GUARD}.enter({str(description)!r})", timed=False).error:
                raise PlannerError(
                    f"A scratch copy of the project could not be made in {folder} ({error}). "
                    "Set TMPDIR to a folder with more room."
                )
            if in_kernel(f"__import__('os').chdir({str(scratch.twin(start))!r})").error:
                raise PlannerError(f"The plan runs in {start}, which is not a folder.")
            yield execute
