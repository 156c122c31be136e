"""Replace files so that a crash or a full disk leaves each either as it was or complete."""

from __future__ import annotations

import os
import secrets
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..user_files import sync_folder

_TEMPORARY = ".planner-{}-{}.tmp"


def write_atomically(path: Path, text: str) -> None:
    replace_files({path: [text.encode("utf-8", "backslashreplace")]})


def replace_files(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Replace files of one folder, in order, and only once all of them are written."""
    written: dict[Path, Path] = {}
    try:
        for path, pieces in contents.items():
            written[path] = path.with_name(_TEMPORARY.format(path.stem[-6:], secrets.token_hex(4)))
            with written[path].open("xb", buffering=2**18) as file:
                with suppress(OSError):
                    written[path].chmod(stat.S_IMODE(path.stat().st_mode))
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
        for path, temporary in written.items():
            _replace(temporary, path)
    finally:
        for temporary in written.values():
            with suppress(OSError):
                temporary.unlink()
    for folder in {path.parent for path in contents}:
        sync_folder(folder)


def _replace(source: Path, target: Path) -> None:
    # Windows refuses while another program, such as a virus scanner, has the target open.
    for pause in (0.02, 0.1, 0.4) if os.name == "nt" else ():
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def clear_temporaries(folder: Path, plan_id: str) -> None:
    """Remove what a killed process left. Another plan's recent file may be a save under way."""
    with suppress(OSError):
        for path in folder.glob(_TEMPORARY.format("*", "*")):
            with suppress(OSError):
                if f"{plan_id[-6:]}-" in path.name or time.time() - path.stat().st_mtime > 600:
                    path.unlink()
