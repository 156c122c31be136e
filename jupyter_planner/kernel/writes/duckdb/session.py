"""What one attempt does on one DuckDB connection, and how to take that back."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from enum import Enum, auto
from pathlib import Path
from urllib.parse import urlsplit

from ..target import Target, Watcher
from .connections import (
    Connection,
    LiveConnections,
    drop_result,
    duckdb_error,
    is_aborted,
    query,
    transaction_id,
)
from .effects import Verb, Write, effects_of
from .scripts import COMMITS, CONTEXT_WORDS, TRANSACTION_WORDS
from .targets import Targets
from .tokens import (
    Statement,
    literal,
    quoted,
    split_statements,
    unquoted,
)


class Commit(Enum):
    """What the attempt has committed on a connection that had a transaction open."""

    NOTHING = auto()
    THE_USERS_TRANSACTION = auto()
    LATER_WRITES = auto()
    """The attempt rolled back the user's transaction, and then committed its own writes."""


class Session:
    """One attempt's work on one connection. It holds no reference to the connection."""

    def __init__(
        self, connection: Connection, live: LiveConnections, watcher: Watcher, copied: set[Target]
    ) -> None:
        self._live = live
        self._watcher = watcher
        self._copied = copied
        self._seen: set[Write] = set()
        """Writes whose targets have been copied, while their names keep their meaning."""
        self._commit = Commit.NOTHING
        self._is_committing_users = False
        self._databases: list[str] | None = None
        self._search_path: str | None = None
        self._users_transaction = None if is_aborted(connection) else transaction_id(connection)
        live.known(connection).may_be_in_transaction = self._users_transaction is not None
        if self._users_transaction is not None:
            # Any error aborts the user's transaction, even a typo in a query, and DuckDB does not
            # tell what the transaction holds.
            try:
                self._targets(connection).copy_everything()
            finally:
                if is_aborted(connection):
                    reason = "the transaction that you had open ended before it could be copied"
                    watcher.note_loss("a DuckDB database", reason)

    @property
    def began_in_transaction(self) -> bool:
        return self._users_transaction is not None

    def before(self, connection: Connection, statement: Statement, parameters: object) -> None:
        """Tell the watcher what a statement is about to write."""
        first = statement.word(0)
        self._is_committing_users = False
        if first in CONTEXT_WORDS:
            self._before_change_of_context(connection, statement)
            return
        if first == "EXECUTE":
            self._before_script(connection, _prepared(connection, statement), parameters)
        elif first == "IMPORT" and statement.word(2):
            with suppress(OSError):
                schema = Path(unquoted(statement.tokens[2]), "schema.sql").read_text("utf-8")
                self._before_script(connection, schema, None)
        elif statement.words[:3] == ["COPY", "FROM", "DATABASE"] and statement.word(5):
            source, destination = unquoted(statement.tokens[3]), unquoted(statement.tokens[5])
            self._targets(connection).before_database_copy(source, destination)
        effects = effects_of(statement)
        if effects.file:
            self._before_file(_file_named(effects.file, statement, parameters))
        if effects.outside:
            self._watcher.before_outside(f"a call of {effects.outside} through DuckDB")
        if effects.unplaced:
            self._watcher.note_loss(effects.unplaced, "the tables that it writes are not known")
        self._before_writes(connection, effects.writes)

    def _before_writes(self, connection: Connection, writes: list[Write]) -> None:
        if writes and self._users_transaction is not None and transaction_id(connection) is None:
            self._note_later_commit()
        if any(write.verb is not Verb.CHANGE_ROWS for write in writes):
            self._seen.clear()
        if unseen := [write for write in writes if write not in self._seen]:
            targets = self._targets(connection)
            for write in unseen:
                targets.before(write)
            if not targets.is_outside:
                self._seen.update(write for write in unseen if write.verb is Verb.CHANGE_ROWS)

    def after_success(self) -> None:
        if self._is_committing_users:
            self._commit = Commit.THE_USERS_TRANSACTION

    def prepare_for_restore(self, connection: Connection) -> list[str]:
        """End the attempt's transaction, and open the user's again if the attempt discarded it."""
        if not self._live.known(connection).may_be_in_transaction:
            return []
        try:
            drop_result(connection)
            if is_aborted(connection):
                query(connection, "ROLLBACK")
            current = transaction_id(connection)
            if current == self._users_transaction:
                return []
            if current is not None:
                query(connection, "ROLLBACK")
            if self._users_transaction is not None and self._commit is Commit.NOTHING:
                query(connection, "BEGIN")
        except duckdb_error():  # The attempt has closed it.
            if self._commit is Commit.NOTHING:
                self._commit = Commit.LATER_WRITES
        if self._users_transaction is None or self._commit is Commit.NOTHING:
            return []
        if self._commit is Commit.THE_USERS_TRANSACTION:
            return [
                "The step committed the DuckDB transaction that you had open. "
                "Your changes are kept, and are now committed."
            ]
        return [
            "The step discarded the DuckDB transaction that you had open. "
            "Your changes were put back, and are now committed."
        ]

    def restore_context(self, connection: Connection) -> None:
        """Undo USE and ATTACH, which would make the same code fail in the next attempt."""
        if self._search_path is None or self._databases is None:
            return
        with suppress(duckdb_error()):
            drop_result(connection)
            if _context(connection)[0] != self._search_path:
                query(connection, f"SET search_path = {literal(self._search_path)}")
            for name in _context(connection)[1]:
                if name not in self._databases:
                    with closing(connection.cursor()) as cursor:
                        query(cursor, f"DETACH {quoted(name)}")

    def _before_change_of_context(self, connection: Connection, statement: Statement) -> None:
        first = statement.word(0)
        self._seen.clear()
        self._live.keep_if_default(connection)
        if first in TRANSACTION_WORDS:
            self._live.known(connection).may_be_in_transaction = True
        elif self._databases is None:
            self._search_path, self._databases = _context(connection)
        if first in COMMITS and self._users_transaction is not None and not is_aborted(connection):
            if transaction_id(connection) == self._users_transaction:
                self._is_committing_users = True
            else:
                self._note_later_commit()
        elif first == "ATTACH":
            position = statement.skip(1, "OR", "REPLACE", "DATABASE", "IF", "NOT", "EXISTS")
            if path := new_file("".join(statement.name_at(position))):
                self._watcher.before_database("duckdb", path)
        elif first == "DETACH":
            name = "".join(statement.name_at(statement.skip(1, "DATABASE", "IF", "EXISTS")))
            if name.lower() in [each.lower() for each in self._databases or []]:
                self._watcher.note_loss(name, "the step detached it")

    def _note_later_commit(self) -> None:
        if self._commit is Commit.NOTHING:
            self._commit = Commit.LATER_WRITES

    def _before_script(self, connection: Connection, sql: str, parameters: object) -> None:
        for statement in split_statements(sql):
            self.before(connection, statement, parameters)

    def _before_file(self, name: str | None) -> None:
        if name is None:
            self._watcher.note_loss("a file", "its name is not known until DuckDB's COPY runs")
        else:
            before_file(self._watcher, name)

    def _targets(self, connection: Connection) -> Targets:
        return Targets(connection, self._live, self._watcher, self._copied)


def before_file(watcher: Watcher, name: str) -> None:
    """Tell the watcher of a file that DuckDB will write, which may be on a server."""
    scheme, is_address, rest = name.partition("://")
    if is_address and scheme != "file":
        watcher.before_outside(f"a write to {scheme}://{urlsplit(name).hostname}")
    else:
        watcher.before_file(os.path.expanduser(rest if is_address else name))


def new_file(name: str) -> str | None:
    """The file that opening a database of this name would create, if any."""
    path = os.path.expanduser(name)
    # As in `:memory:`, `md:sales` and a server's `dbname=sales`. One letter is a Windows drive.
    is_no_file = not name or re.match(r":|\w{2,}:|\w+=", name)
    return None if is_no_file or os.path.exists(path) else path


def _context(connection: Connection) -> tuple[str, list[str]]:
    """The connection's search path, and the names of its databases."""
    ((search_path, names),) = query(
        connection,
        "SELECT current_setting('search_path'), list(database_name) FROM duckdb_databases()",
    )
    return search_path, names


def _prepared(connection: Connection, execute: Statement) -> str:
    name = literal("".join(execute.name_at(1)).lower())
    sql = f"SELECT statement FROM duckdb_prepared_statements() WHERE lower(name) = {name}"
    return "".join(text for (text,) in query(connection, sql))


def _file_named(token: str, statement: Statement, parameters: object) -> str | None:
    """The value of a string or a parameter. None for any other expression."""
    if token[0] in "'\"":
        return unquoted(token)
    if isinstance(parameters, Mapping):
        value = parameters.get(token.removeprefix("$"))
    elif isinstance(parameters, Sequence) and parameters and token == "?":
        value = parameters[0] if statement.words.count("?") == 1 else None
    elif isinstance(parameters, Sequence) and token[1:].isdecimal():
        value = dict(enumerate(parameters, start=1)).get(int(token[1:]))
    else:
        value = None
    return None if value is None else str(value)
