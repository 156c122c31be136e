"""Save a plan's notebook and Markdown twin, without overwriting anyone else's change."""

from __future__ import annotations

import errno
import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..data.credentials import redact
from ..errors import PlannerError
from ..plan.model import Plan, new_id
from . import files, trust
from .ipynb import read_cells, read_metadata
from .locks import PlanLock
from .markdown import to_markdown
from .outline import unix_lines
from .reading import PLAN_ID
from .rendering import Rendered, Renderer, twin_claim
from .replacing import clear_temporaries, replace_files

Stamp = tuple[int, ...]


def stamp(path: Path) -> Stamp | None:
    """A value that differs after any write to the file. None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


@dataclass
class _Seen:
    """A file as we last read or wrote it."""

    path: Path
    pieces: list[bytes]
    stamp: Stamp | None = None

    def was_changed(self) -> bool:
        now = stamp(self.path)
        if now is None or now == self.stamp:
            return False
        if not self.means(self.path.read_bytes()):
            return True
        self.stamp = now
        return False

    def means(self, content: bytes) -> bool:
        before = b"".join(self.pieces)
        meaning = _notebook_meaning if files.is_notebook(self.path) else twin_claim
        return content == before or meaning(content) == meaning(before)


def _notebook_meaning(content: bytes) -> object:
    """A notebook's content for comparing, without what Jupyter changes whenever it saves."""
    try:
        notebook = json.loads(files.decode(content), parse_constant=lambda _: None)
        cells = read_cells(notebook)
        said = [(c.kind, unix_lines(c.source), c.tags, c.ours, c.outputs) for c in cells]
        return said, read_metadata(notebook)
    except (PlannerError, ValueError, RecursionError):
        return content


class PlanFile:
    def __init__(self, folder: Path, home: Path, outputs: bool = True) -> None:
        self.path: Path | None = None
        self.twin_was_edited = False
        self._folder = folder
        self._renderer = Renderer(home, folder, outputs)
        self._mutex = threading.RLock()
        self._lock: PlanLock | None = None
        self._signatures: trust.Signatures | None = None
        self._id = ""
        self._has_title = True
        self._seen: list[_Seen] = []
        self._saved: Rendered | None = None
        self._notices: list[str] = []
        """Notices for the user, held until a save succeeds."""

    def adopt(self, path: Path, content: bytes, plan: Plan, trusted: bool) -> None:
        """Use an existing file of this folder, which was just read, for future saves."""
        self.path, self._id = path, plan.id
        self._has_title = bool(plan.title) or path != self._name(plan)
        twin, text = path.with_suffix(".md"), b""
        with suppress(OSError):
            text = twin.read_bytes()
        if trusted and not trust.Signatures(plan.id).cover([twin_claim(text)]):
            self.twin_was_edited = bool(text)
            text = to_markdown(plan).encode(errors="backslashreplace")  # The rest is the user's.
        self._seen = [_Seen(path, [content]), _Seen(twin, [text])]

    def claim(self, plan: Plan) -> None:
        """Take the plan's lock, until `release`."""
        with self._mutex:
            lock = self._lock
            if not lock or lock.plan_id != plan.id:
                lock = PlanLock(self._folder, plan.id)
            lock.acquire()
            if lock is not self._lock:
                self.release()
            self._lock = lock

    def release(self) -> None:
        with self._mutex:
            if self._lock:
                self._lock.release()
            self._lock = None

    def save(self, plan: Plan, *, sign: bool = True) -> str:
        """Save the plan, which may give it a new id. Return a notice for the user, or ""."""
        with self._mutex:
            was_claimed = self._lock is not None
            try:
                self._save(plan, sign)
            except OSError as error:
                remedy = (
                    "Free some space"
                    if error.errno in (errno.ENOSPC, errno.EDQUOT)
                    else "Make that folder writable, or set JUPYTER_PLANNER_PLANS_DIR to another"
                )
                cause = error.strerror or error
                message = f"The plan could not be saved in {self._folder}: {cause}. {remedy}."
                raise PlannerError(message) from None
            finally:
                if not was_claimed:
                    self.release()
            notices, self._notices = self._notices, []
            return " ".join(notices)

    def _save(self, plan: Plan, sign: bool) -> None:
        if not PLAN_ID.fullmatch(plan.id):
            raise PlannerError("The plan was not saved: its id must be letters and digits.")
        if plan.id != self._id:
            self._start(plan)
        rendered = self._render(plan)
        if self._is_on_disk(rendered):
            self._saved = rendered
            self._sign(rendered, sign)
            return
        self.claim(plan)
        if changed := next((seen.path for seen in self._seen if seen.was_changed()), None):
            plan.id = new_id()
            self._start(plan)
            self.claim(plan)
            rendered = self._render(plan)
            self._notices.append(
                f"{changed.name} was changed on disk, so it is left as it is. "
                f"This run goes on as plan {plan.id}, in {self._name(plan).name}."
            )
        self._sign(rendered, sign)
        self._write(plan, rendered)

    def _start(self, plan: Plan) -> None:
        """Begin a new pair of files."""
        while any(self._folder.glob(f"*-{plan.id}.ipynb")):
            taken, plan.id = plan.id, new_id()
            self._notices.append(
                f"Another plan already has the id {taken}, so this one is saved as {plan.id}."
            )
        self._id, self._seen = plan.id, []
        self.path = self._saved = self._signatures = None

    def _render(self, plan: Plan) -> Rendered:
        rendered = self._renderer.render(plan)
        if not self._renderer.outputs or sum(map(len, rendered.notebook)) <= files.NOTEBOOK_LIMIT:
            return rendered
        self._renderer.leave_out_outputs()
        self._notices.append(
            f"The plan is past the limit of {files.NOTEBOOK_LIMIT // 2**20} MB, "
            "so it is saved without outputs."
        )
        return self._renderer.render(plan)

    def _is_on_disk(self, rendered: Rendered) -> bool:
        if not self._seen or not all(seen.path.exists() for seen in self._seen):
            return False
        if self._saved:
            return rendered.notebook == self._saved.notebook and rendered.twin == self._saved.twin
        notebook, twin = self._seen
        return twin.means(rendered.twin) and notebook.means(b"".join(rendered.notebook))

    def _sign(self, rendered: Rendered, sign: bool) -> None:
        self._signatures = self._signatures or trust.Signatures(self._id)
        # The twin's claim grants nothing: it only tells our text from the user's edit of it.
        self._signatures.add(rendered.claims if sign else [twin_claim(rendered.twin)])

    def _write(self, plan: Plan, rendered: Rendered) -> None:
        if not self._saved:
            clear_temporaries(self._folder, plan.id)
        self._folder.mkdir(parents=True, exist_ok=True)
        if self.path and plan.title and not self._has_title:
            self._rename(self._name(plan))
        path = self.path or self._name(plan)
        twin = path.with_suffix(".md")
        contents = {path: rendered.notebook, twin: [rendered.twin]}
        try:
            replace_files(contents)
        except OSError:
            # If only the twin failed, the new notebook must not pass for the user's change.
            with suppress(OSError):
                if path.read_bytes() == b"".join(rendered.notebook):
                    self.path, self._saved = path, None
                    self._seen[:1] = [_Seen(path, rendered.notebook)]
                    self._seen[1:] = self._seen[1:] or [_Seen(twin, [], stamp(twin))]
            raise
        self._has_title = bool(plan.title) or (self._has_title and self.path is not None)
        self.path, self._saved = path, rendered
        self._seen = [_Seen(file, pieces, stamp(file)) for file, pieces in contents.items()]

    def _rename(self, path: Path) -> None:
        """Move the files. Writing new ones could leave two notebooks with one id after a crash."""
        for seen in reversed(self._seen):
            target = path.with_suffix(seen.path.suffix)
            with suppress(FileNotFoundError):
                os.replace(seen.path, target)
            seen.path = target
        self.path = path

    def _name(self, plan: Plan) -> Path:
        return self._folder / f"{files.slug(redact(plan.title or plan.goal))}-{plan.id}.ipynb"
