"""Measure the total and the free memory. In a container, its limit counts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class _Files(NamedTuple):
    """The file and field names of one version of cgroups."""

    mount: str
    limit: str
    used: str
    reclaimable: tuple[str, ...]


_V1 = _Files(
    "sys/fs/cgroup/memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_inactive_file", "total_active_file"),
)
_V2 = _Files("sys/fs/cgroup", "memory.max", "memory.current", ("inactive_file", "active_file"))


def memory_limit(root: Path = Path("/")) -> int:
    """The most bytes that this process and its siblings may ever hold."""
    import psutil

    return min([psutil.virtual_memory().total, *(limit for limit, _ in _groups(root))])


def available_memory(root: Path = Path("/")) -> int:
    """The bytes that can be taken now without swapping or being killed."""
    import psutil

    left = (max(0, limit - used) for limit, used in _groups(root))
    return min([psutil.virtual_memory().available, *left])


def _groups(root: Path) -> Iterator[tuple[int, int]]:
    """Yield the limit and the usage of this process's cgroup, and of each parent cgroup."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        files = _V1 if controllers else _V2
        # A container often has its own group at the top, though the path is the host's.
        own = Path(path.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # No such group, or a limit of "max".
                yield _read(root / files.mount / folder, files)


def _read(folder: Path, files: _Files) -> tuple[int, int]:
    limit = int((folder / files.limit).read_text())
    used = int((folder / files.used).read_text())
    # Cached files count as used, but give way when memory is wanted.
    with suppress(OSError, ValueError):
        counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        used -= sum(int(counts.get(key, 0)) for key in files.reclaimable)
    return limit, max(0, used)
