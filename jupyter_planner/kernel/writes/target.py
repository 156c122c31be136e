"""Targets, the things that code writes to, and the protocols for watching and restoring them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Target:
    """One file, one table of a local database, or one kind of write to a server."""

    kind: str
    """`file`, `sqlite`, `duckdb`, `outside` for a server, or `other` for what only has a name."""
    place: str
    """The real, absolute path of the file or the database.

    For what lives only in this process (a database in memory, a temporary table) it is a name
    that starts with a colon, and that nothing else in any process ever has.
    """
    table: str = ""
    """As the user would write it in SQL. It may also be a view or another named object."""

    @property
    def in_memory(self) -> bool:
        return self.place.startswith(":")

    @property
    def is_only_named(self) -> bool:
        """Whether the target can only be named, since there is nothing to read or copy."""
        return self.kind in ("outside", "other")

    @property
    def is_database(self) -> bool:
        """Whether the target is a database's own file, and not one of its tables."""
        return self.kind in ("sqlite", "duckdb") and not self.table


@dataclass(frozen=True)
class Version:
    """What a target held at one moment."""

    digest: str = ""
    """Equal for equal contents, in any process. Empty if the target did not exist."""
    size: int | None = None
    """Bytes of a file, or rows of a table. None for a folder or a view."""


ABSENT = Version()
UNKNOWN = Version("?")


class Unavailable(Exception):
    """A target cannot be read or put back. The message says why: "it is locked", say."""


class Paused(BaseException):
    """Stops code before a write that needs the user's yes. `except Exception` does not catch it."""


class Databases(Protocol):
    """Reads and restores the tables of one engine. Each method may raise `Unavailable`.

    The journal calls these with the hooks muted. They leave the user's connections as they were.
    """

    def version(self, target: Target) -> Version: ...

    def copy(self, target: Target, to: Path) -> Version:
        """Copy it to this new file, which people can open, and return the version that was copied.

        Nothing is written for a target that does not exist.
        """

    def suffix(self, target: Target) -> str:
        """How the name of its copy should end, such as `.sqlite`."""

    def put_back(self, copies: Mapping[Target, Path | None]) -> list[str]:
        """Restore the targets of one database from their copies. None removes a target.

        Either all are restored, or none. Returns sentences for the user.
        """

    def watching(self, watcher: Watcher) -> AbstractContextManager[Watch]:
        """Hook the ways in which code writes to such targets, for the length of one attempt."""

    def files_of(self, place: str) -> list[Path]:
        """A database's file and its side files."""

    def is_in_use(self, path: Path) -> bool:
        """Whether this database is open in this process, or holds anything."""


class Watch(Protocol):
    """One storage's hooks during one attempt. It outlives them, for the rollback."""

    def rolling_back(self) -> AbstractContextManager[list[str]]:
        """Around the `put_back` calls for an attempt that failed.

        It ends the transactions that the attempt opened, and leaves open those that the user had
        open. The list holds what the user should know, as sentences, once the block has ended.
        """


class Watcher(Protocol):
    """What a hook calls before it lets a write through."""

    def is_watched(self) -> bool:
        """Whether the code that is running on this thread is the attempt's. Hooks ask it first."""

    def muted(self) -> AbstractContextManager[None]:
        """Inside this, `is_watched` is false on this thread. For a hook's own reads and writes."""

    largest: int
    """The bytes of the largest target that can be copied."""

    def admit(self, target: Target, nbytes: int) -> None:
        """Raise `Paused` if this write must not happen. It reads nothing, so it is always safe.

        `nbytes` is about what a copy would take. Any figure up to `largest` has the same effect.
        """

    def before_write(self, target: Target) -> None:
        """Copy an admitted target, unless that has been done. It never raises."""

    def before_file(self, path: str | Path) -> None:
        """Admit and copy a file, or each file of a folder, that is about to be written."""

    def before_database(self, kind: str, path: str | Path) -> None:
        """Note that opening a database is about to make its file."""

    def before_outside(self, what: str) -> None:
        """Note a write that cannot be put back, such as "a POST to api.example.com".

        Raises `Paused` if it would repeat one.
        """

    def note_loss(self, name: str, reason: str) -> None:
        """Note data that the attempt has changed, and that no rollback will put back."""
