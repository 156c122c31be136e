"""The input (`Scene`) and the result (`Assessment`) of the risk check."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..data import kinds

SOME_DATABASE = "a database that is not known"
"""It may be a server, or a local file that the hooks will see."""


class RiskKind(StrEnum):
    DELETE = "delete"
    OVERWRITE = "overwrite"
    SHELL = "shell"
    INSTALL = "install"
    NETWORK = "network"
    DATABASE_WRITE = "database_write"
    DATABASE_READ = "database_read"
    DYNAMIC = "dynamic"
    COLLECT = "collect"
    REPEAT = "repeat"
    """The code would do again what was done before, and cannot be put back."""
    TOO_LARGE = "too_large"
    """What the code changes cannot be copied first."""


@dataclass(frozen=True)
class Risk:
    kind: RiskKind
    reason: str
    host: str = ""
    """For a remote database, where it is known."""


@dataclass(frozen=True)
class Assessment:
    risks: list[Risk] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    """Files that the code will write, where the path is known, relative to the folder."""
    diff: str = ""
    """For existing text files whose new content is known."""
    patterns: list[str] = field(default_factory=list)
    """Globs for the files that it will write under names that are only partly known."""
    appends: list[str] = field(default_factory=list)
    """Those of `writes` that it adds to, so that running it twice is not the same as once."""
    unhooked: dict[str, int] = field(default_factory=dict)
    """The real paths that compiled code or a command will write, each with its line."""
    outside: dict[str, int] = field(default_factory=dict)
    """What it may do to servers, each with its line."""


@dataclass(frozen=True)
class Scene:
    """Where the code would run."""

    folder: Path
    project: Path
    namespace: Mapping[str, Any]
    own_files: Collection[str] = ()
    """Files that the plan made, relative to the folder."""
    allowed_hosts: Collection[str] = ()
    remote_database: Callable[[object], str] = kinds.remote_database
    """The host of a live connection to a remote database, else ""."""
    is_distributed: Callable[[object], bool] = kinds.is_distributed
    earlier: Sequence[str] = ()
    """Source that ran before."""
    is_imported: Callable[[Path], bool] = lambda _: False
    """Whether the kernel has imported this file as a module."""
