"""Lock a plan for one kernel at a time. The operating system frees a dead process's lock."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ..errors import PlannerError
from ..user_files import file_name


class PlanLock:
    def __init__(self, folder: Path, plan_id: str) -> None:
        from filelock import FileLock

        self.plan_id = plan_id
        self._path = folder / ".locks" / f"{file_name(plan_id)}.lock"
        self._lock = FileLock(self._path, thread_local=False)

    def acquire(self) -> None:
        if self._lock.is_locked:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if not (ignore := self._path.with_name(".gitignore")).exists():
                ignore.write_text("*\n")
            self._lock.acquire(timeout=0.25)  # A listing holds it for a moment.
        except TimeoutError:
            raise PlannerError(
                f"Plan {self.plan_id} is in use by another kernel or run. "
                "Stop it there, or shut that kernel down, and try again."
            ) from None
        except (OSError, NotImplementedError):
            pass  # Saving says so if the folder is unwritable, and works where locks do not.

    def release(self) -> None:
        with suppress(OSError):
            self._lock.release(force=True)

    def is_taken(self) -> bool:
        try:
            if self._path.exists():
                with self._lock.acquire(timeout=0):
                    pass
        except TimeoutError:
            return True
        except (OSError, NotImplementedError):
            pass
        return False
