"""The tables that one watched connection can reach, and having the watcher copy them."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from ..target import Paused, Target, Watcher
from .catalog import Catalog, read_catalog, table_bytes
from .connections import (
    Database,
    give_name,
    name_of,
    open_file,
    places_of,
)
from .statement import Table


class ReachableTables:
    """A connection's tables. Methods that take the connection need it to be `borrowed`."""

    def __init__(
        self, connection: sqlite3.Connection, watcher: Watcher, absent: set[Target]
    ) -> None:
        self._watcher = watcher
        self._absent = absent
        """Targets that the storage is to report as absent, whatever it finds."""
        self._began_in_transaction = connection.in_transaction
        self._name = name_of(connection)
        self.places = places_of(connection, self._name)
        self.copied: set[Table] = set()
        self.complete: set[str] = set()
        """The schemas of which every table has been copied. Any other table there is new."""

    @property
    def label(self) -> str:
        """Names the connection's main database to the user."""
        main = self.places["main"]
        return "a SQLite database in memory" if main.startswith(":") else Path(main).name

    def target(self, table: Table) -> Target:
        return Target("sqlite", self.places[table.schema], table.name)

    def find_attached(self, connection: sqlite3.Connection) -> None:
        self.places = places_of(connection, self._name)

    def forget_attached(self) -> None:
        """Forget the attached databases: after a DETACH, a schema name may be used again."""
        self.places = {schema: self.places[schema] for schema in ("main", "temp")}
        self.copied = {table for table in self.copied if table.schema in self.places}
        self.complete &= self.places.keys()

    def catalog(self, connection: sqlite3.Connection, schema: str) -> Catalog:
        """The catalog. It may lack the attempt's own changes, whose tables are copied already."""
        if schema not in self.places:
            return {}
        # A read on the user's connection would keep its next write from waiting for a lock.
        committed = None if self._began_in_transaction else self._committed_catalog(schema)
        return read_catalog(Database(connection, schema)) if committed is None else committed

    def _committed_catalog(self, schema: str) -> Catalog | None:
        if not self.places[schema].startswith(":"):
            with suppress(sqlite3.Error), closing(open_file(self.places[schema])) as own:
                return read_catalog(Database(own))
        return None

    def copy_everything(self, connection: sqlite3.Connection) -> None:
        for schema in self.places:
            for name in self._names(connection, schema):
                self.copy(connection, Table(schema, name))
        # A ROLLBACK can bring back a dropped table. Only for a file is its name known beforehand.
        self.complete |= {schema for schema in self.places if self.places[schema].startswith(":")}

    def report_new_tables(self, connection: sqlite3.Connection) -> None:
        """Tell the watcher of the tables that have come into the complete schemas unseen."""
        for schema in self.complete:
            with suppress(sqlite3.Error, Paused):
                for name in self._names(connection, schema):
                    self.copy(connection, Table(schema, name))

    def _names(self, connection: sqlite3.Connection, schema: str) -> list[str]:
        """Each table and view, with those that an open transaction has made or dropped."""
        current = read_catalog(Database(connection, schema))
        return sorted({*current, *(self._committed_catalog(schema) or {})})

    def admit_without_query(self, table: Table) -> None:
        """Ask the watcher about a table in a file. One in memory is judged when it is copied."""
        if table.schema not in self.places:
            return
        target = self.target(table)
        files = [] if target.in_memory else [target.place, f"{target.place}-wal"]
        nbytes = sum(os.path.getsize(file) for file in files if os.path.exists(file))
        if nbytes > self._watcher.largest:
            with suppress(sqlite3.Error), closing(open_file(target.place)) as own:
                nbytes = table_bytes(Database(own), table.name)
        self._watcher.admit(target, nbytes)

    def copy(self, connection: sqlite3.Connection, table: Table) -> None:
        if table in self.copied or table.schema not in self.places:
            return
        target = self.target(table)
        if target.in_memory:
            give_name(connection, self._name)
            database = Database(connection, table.schema)
            nbytes = database.nbytes()
            if nbytes > self._watcher.largest:
                nbytes = table_bytes(database, table.name)
            self._watcher.admit(target, nbytes)
        else:
            self.admit_without_query(table)
        if table.schema in self.complete:
            self._absent.add(target)
        try:
            self._watcher.before_write(target)
        finally:
            self._absent.discard(target)
        self.copied.add(table)
        for entry in self.catalog(connection, table.schema).get(table.name, []):
            if entry.type == "shadow":
                self.copied.add(Table(table.schema, entry.name))
