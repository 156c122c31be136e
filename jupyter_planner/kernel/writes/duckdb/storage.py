"""The storage of DuckDB tables, and of the views, sequences and other objects beside them."""

from __future__ import annotations

import gc
import importlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..open_files import is_open_here
from ..target import ABSENT, Target, Unavailable, Version, Watcher
from .catalog import KINDS, Key, read_catalog
from .connections import Database, LiveConnections, duckdb_error
from .copying import copy_object, read_version
from .restoring import restore_objects, transaction_insured
from .watch import DuckdbWatch


class DuckdbTables:
    """Reads, copies and restores the tables of DuckDB databases, on disk and in memory."""

    def __init__(self) -> None:
        self._live = LiveConnections()
        self._watch: DuckdbWatch | None = None

    def version(self, target: Target) -> Version:
        if _is_missing(target):
            return ABSENT
        with self._open(target.place) as database:
            return read_version(database, Key.from_label(target.table))

    def copy(self, target: Target, to: Path) -> Version:
        if _is_missing(target):
            return ABSENT
        with self._open(target.place) as database:
            return copy_object(database, Key.from_label(target.table), to.absolute())

    def suffix(self, target: Target) -> str:
        return ".parquet"

    def put_back(self, copies: Mapping[Target, Path | None]) -> list[str]:
        target = next(iter(copies), None)
        if target is None or (_is_missing(target) and not any(copies.values())):
            return []
        if _is_missing(target):
            # DuckDB would replay the log of a deleted database into the new one.
            Path(f"{target.place}.wal").unlink(missing_ok=True)
        by_key = {Key.from_label(each.table): path for each, path in copies.items()}
        with self._open(target.place, to_write=True) as database:
            if not database.in_transaction:
                restore_objects(database, by_key)
                return []
            with transaction_insured(self._writable_beside(database)):
                restore_objects(database, by_key)
        if self._watch and self._watch.is_rolling_back:
            return []
        label = "the DuckDB database in memory" if target.in_memory else Path(target.place).name
        return [
            f"Your connection to {label} has a transaction open. "
            "The tables were put back inside it: commit to keep that."
        ]

    @contextmanager
    def watching(self, watcher: Watcher) -> Iterator[DuckdbWatch]:
        self._watch = DuckdbWatch(self._live, watcher)
        with self._watch.hooked():
            yield self._watch

    def is_in_use(self, path: Path) -> bool:
        """Whether this process has the database open, or it holds any object."""
        gc.collect()
        if not path.exists():
            return False
        if is_open_here(path):
            return True
        try:
            with self._open(os.path.realpath(path)) as database:
                return bool(read_catalog(database, set(KINDS)))
        except Unavailable:
            return True

    def files_of(self, place: str) -> list[Path]:
        """The database's file, and the log that DuckDB may keep beside it."""
        return [] if place.startswith(":") else [Path(place), Path(f"{place}.wal")]

    @contextmanager
    def _open(self, place: str, to_write: bool = False) -> Iterator[Database]:
        try:
            importlib.import_module("duckdb")
        except ImportError:
            raise Unavailable("DuckDB is not installed") from None
        try:
            with self._live.open(place, to_write) as database:
                yield database
        except duckdb_error() as error:
            reason = str(error).splitlines()[0]
            raise Unavailable("it is locked" if "set lock" in reason else reason) from None

    def _writable_beside(self, database: Database) -> list[Database]:
        return [
            Database(database.connection, each.name, in_transaction=True)
            for each in self._live.attached(database.connection)
            if each.is_local and not each.is_read_only
        ]


def _is_missing(target: Target) -> bool:
    return not target.in_memory and not os.path.exists(target.place)
