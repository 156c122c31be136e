"""The hooks on one SQLite connection.

SQLite calls the authorizer while it compiles a statement, for each table that the statement or its
triggers and cascades may write. The authorizer may refuse the statement, but must not query the
connection. So it sets a trace callback, which runs once, just before the statement, and copies.
"""

from __future__ import annotations

import functools
import re
import sqlite3
import weakref
from contextlib import suppress
from typing import Any

from ..target import Paused, Target, Watcher
from .callbacks import (
    Callback,
    RepeatInterrupt,
    before_next_call,
    swap_authorizer,
    swap_trace,
)
from .connections import (
    borrowed,
    flush_search_indexes,
    is_usable,
    new_file,
)
from .copying import SETTINGS
from .statement import Statement, Table
from .tables import ReachableTables
from .transaction import Fate, Transaction

_CREATES = {
    sqlite3.SQLITE_CREATE_TABLE,
    sqlite3.SQLITE_CREATE_TEMP_TABLE,
    sqlite3.SQLITE_CREATE_VIEW,
    sqlite3.SQLITE_CREATE_TEMP_VIEW,
    sqlite3.SQLITE_CREATE_VTABLE,
}
_WRITES_FIRST_ARGUMENT = {
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_UPDATE,
    sqlite3.SQLITE_DELETE,
    sqlite3.SQLITE_DROP_TABLE,
    sqlite3.SQLITE_DROP_TEMP_TABLE,
    sqlite3.SQLITE_DROP_VIEW,
    sqlite3.SQLITE_DROP_TEMP_VIEW,
    sqlite3.SQLITE_DROP_VTABLE,
}
_WRITES_SECOND_ARGUMENT = {
    sqlite3.SQLITE_CREATE_INDEX,
    sqlite3.SQLITE_CREATE_TEMP_INDEX,
    sqlite3.SQLITE_CREATE_TRIGGER,
    sqlite3.SQLITE_CREATE_TEMP_TRIGGER,
    sqlite3.SQLITE_DROP_INDEX,
    sqlite3.SQLITE_DROP_TEMP_INDEX,
    sqlite3.SQLITE_DROP_TRIGGER,
    sqlite3.SQLITE_DROP_TEMP_TRIGGER,
}
_READS = {sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION}

_VACUUM_SCHEMA = re.compile(r"vacuum_(db|[0-9a-f]{16})")
"""Where VACUUM builds its copy."""


class ConnectionHooks:
    """Tells the watcher of each table that a connection is about to write."""

    def __init__(
        self, connection: sqlite3.Connection, watcher: Watcher, absent: set[Target]
    ) -> None:
        self.connection = connection
        self._watcher = watcher
        self._is_on = True
        self._statement: Statement | None = None
        self._users_authorizer: Callback | None = None
        self._users_trace: Callback | None = None
        self._trace = self._before_statement
        self._unseen_since: int | None = None
        """The connection's count of changed rows when the code replaced our authorizer."""
        with borrowed(connection):
            flush_search_indexes(connection)
            self.tables = ReachableTables(connection, watcher, absent)
        fate = Fate.OPEN if connection.in_transaction else Fate.NONE_WAS_OPEN
        self.transaction = Transaction(self.tables.label, fate)
        self._set_authorizer()

    def take_off(self) -> None:
        """Restore the user's own callbacks. On another thread's connection, ours just go idle."""
        self._is_on = False
        with suppress(sqlite3.ProgrammingError):
            self._report_unseen_writes()
            self._remove_trace()
            if self._authorizer_replaced.detach():
                sqlite3.Connection.set_authorizer(self.connection, self._users_authorizer)

    def release(self) -> None:
        """Take the hooks off, and report a transaction that is lost."""
        self.take_off()
        if self.tables.complete and is_usable(self.connection):
            with borrowed(self.connection):
                self.tables.report_new_tables(self.connection)
        try:
            self.transaction.observe(self.connection.in_transaction)
        except sqlite3.ProgrammingError:  # Closing a connection rolls its transaction back.
            self.transaction.observe(in_transaction=False)
        if self.transaction.is_lost:
            self._note_loss("the step discarded the transaction that you had open")

    def _set_authorizer(self) -> None:
        # Only the connection refers to this object, so it dies if the code sets an authorizer.
        authorizer = functools.partial(self._authorize)
        self._users_authorizer = swap_authorizer(self.connection, authorizer)
        self._authorizer_replaced: weakref.finalize[Any, Any] = weakref.finalize(
            authorizer, self._on_authorizer_replaced
        )

    def _on_authorizer_replaced(self) -> None:
        with suppress(sqlite3.ProgrammingError):  # It was closed.
            if self._is_on and not before_next_call(self._set_authorizer_again):
                self._unseen_since = self.connection.total_changes

    def _set_authorizer_again(self) -> None:
        with suppress(sqlite3.ProgrammingError):
            if self._is_on:
                self._set_authorizer()

    def _authorize(
        self, action: int, first: str | None, second: str | None, schema: str | None, source: object
    ) -> object:
        try:
            answer = sqlite3.SQLITE_OK
            if self._users_authorizer:
                answer = self._users_authorizer(action, first, second, schema, source)
            if self._is_on and action not in _READS and answer != sqlite3.SQLITE_DENY:
                self.transaction.observe(self.connection.in_transaction)
                if self._watcher.is_watched():
                    with self._watcher.muted():
                        self._on_action(action, first, second or "", schema or "main")
        except Paused:
            return sqlite3.SQLITE_DENY
        except KeyboardInterrupt:
            return RepeatInterrupt()  # Anything but a number refuses the statement.
        return answer

    def _on_action(self, action: int, first: str | None, second: str, schema: str) -> None:
        if first is None:
            if action == sqlite3.SQLITE_ATTACH:
                # The file's name is a parameter, which only the trace callback sees.
                self._next_statement().attaches = True
        elif action in _CREATES:
            self._on_write(Table(schema, first), creates=True)
        elif action in _WRITES_FIRST_ARGUMENT:
            self._on_write(Table(schema, first))
        elif action in _WRITES_SECOND_ARGUMENT:
            self._on_write(Table(schema, second))
        elif action == sqlite3.SQLITE_ALTER_TABLE:
            self._on_write(Table(first, second))
            self._next_statement().altered = Table(first, second)
        elif action == sqlite3.SQLITE_PRAGMA and second and f"PRAGMA {first.lower()}" in SETTINGS:
            self._on_write(Table(schema, f"PRAGMA {first.lower()}"))
        elif action == sqlite3.SQLITE_ATTACH:
            self._before_opening(first)  # VACUUM INTO also attaches the file that it writes.
        elif action == sqlite3.SQLITE_DETACH:
            self.tables.forget_attached()
        elif action in (sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT):
            self.transaction.on_statement(commits=first in ("COMMIT", "RELEASE"))
            if first == "ROLLBACK" and self.transaction.is_at_risk:
                self._next_statement().rolls_back = True

    def _on_write(self, table: Table, creates: bool = False) -> None:
        is_internal = table.name.startswith("sqlite_") and table.name != "sqlite_sequence"
        if is_internal or _VACUUM_SCHEMA.fullmatch(table.schema):
            return
        self.transaction.on_statement(commits=not self.connection.in_transaction)
        if self.transaction.is_at_risk:
            self._next_statement()  # It may say OR ROLLBACK.
        if table in self.tables.copied:
            return
        statement = self._next_statement()
        if creates:
            if table.name != "sqlite_sequence":
                statement.created.append(table)
        elif table not in statement.written and table not in statement.created:
            self.tables.admit_without_query(table)
            statement.written[table] = self.connection.total_changes

    def _before_opening(self, filename: str) -> None:
        if path := new_file(filename):
            self._watcher.before_file(path)

    def _next_statement(self) -> Statement:
        """What is known of the next statement. The trace callback will run before it."""
        if self._statement is None:
            self._statement = Statement()
            self._users_trace = swap_trace(self.connection, self._trace)
        return self._statement

    def _remove_trace(self) -> None:
        if self._statement:
            self._statement = None
            current = swap_trace(self.connection, self._users_trace)
            if current is not self._trace:  # The code has set its own.
                sqlite3.Connection.set_trace_callback(self.connection, current)

    def _before_statement(self, sql: str) -> object:
        """The trace callback. It must not raise: it removes itself, which frees its context."""
        if self._users_trace:
            with suppress(Exception):
                self._users_trace(sql)
        statement = self._statement
        if statement is None or not self._is_on:
            return None
        result = None
        try:
            try:
                self._copy_for(statement, sql)
            except KeyboardInterrupt:
                # The statement will run all the same, so the copy has to be finished.
                result = RepeatInterrupt()
                self._copy_for(statement, sql)
        except Paused:
            self.connection.interrupt()
        except BaseException as error:
            self._note_loss(f"it could not be copied ({str(error) or 'interrupted'})")
        return result

    def _copy_for(self, statement: Statement, sql: str) -> None:
        self._report_unseen_writes()
        # A virtual table runs statements of its own while an ALTER is being compiled.
        if not statement.altered or "alter" in sql.lower():
            self._remove_trace()
        with self._watcher.muted(), borrowed(self.connection):
            self.tables.find_attached(self.connection)
            self._before_opening(statement.attached_file(sql))
            catalog_of = functools.cache(functools.partial(self.tables.catalog, self.connection))
            catalogs = map(catalog_of, self.tables.places)
            if self.transaction.is_at_risk and statement.may_roll_back(sql, catalogs):
                # SQLite does not tell which tables have uncommitted changes.
                self.copy_everything()
            for table in statement.tables(sql, catalog_of):
                self.tables.copy(self.connection, table)
            # What is left needs no copy of its own, such as the shadow table of a virtual table.
            self.tables.copied.update(statement.written)

    def copy_everything(self) -> None:
        """Copy every table. The connection must be borrowed."""
        self.tables.copy_everything(self.connection)
        if self.transaction.fate is Fate.OPEN:
            self.transaction.is_copied = True

    def _report_unseen_writes(self) -> None:
        changes = self.connection.total_changes
        if self._unseen_since not in (None, changes):
            self._unseen_since = None
            self._note_loss("it was written while the step's own authorizer was set")
        written = self._statement.written if self._statement else {}
        for table, changes_before in written.items():
            # SQLite skips the trace callback when it has to compile a running statement again.
            if changes != changes_before and table not in self.tables.copied:
                self.tables.copied.add(table)
                self._watcher.note_loss(table.name, "it was written before it could be copied")

    def _note_loss(self, reason: str) -> None:
        self._watcher.note_loss(self.tables.label, reason)
