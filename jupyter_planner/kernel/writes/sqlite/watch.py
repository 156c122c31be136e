"""Keeping hooks on every SQLite connection for the length of one attempt."""

from __future__ import annotations

import functools
import gc
import os
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..audit import listening
from ..patches import calling_first, patched
from ..target import Target, Watcher
from .callbacks import before_next_call
from .connections import (
    Database,
    LiveConnections,
    end_queries,
    is_usable,
    new_file,
)
from .hooks import ConnectionHooks
from .threads import (
    Unwatched,
    hand_over,
    is_inside_pool,
    is_progress_monitor,
    may_be_shared,
)
from .transaction import Fate, Transaction

_HAND_WORK_TO_A_THREAD = (
    "threading:Thread.start",
    "concurrent.futures.thread:ThreadPoolExecutor.submit",
)


class SqliteWatch:
    """The hooks of one attempt, and what its rollback has to know of each connection."""

    def __init__(self, live: LiveConnections, watcher: Watcher) -> None:
        self._live = live
        self._watcher = watcher
        # Each of these goes by the id of the connection, so that none is kept open afterwards.
        self._hooks: dict[int, ConnectionHooks] = {}
        self._transactions: dict[int, Transaction] = {}
        self._checked_for_sharing: set[int] = set()
        self._unwatched: dict[int, Unwatched] = {}
        self._opened: set[int] = set()
        self._releasing = threading.Lock()
        self._uses_threads = False
        self.is_hooked = False
        self.is_rolling_back = False
        self.made_unseen: set[Target] = set()
        """Tables that are being reported after they were made. They count as absent meanwhile."""

    @contextmanager
    def hooked(self) -> Iterator[None]:
        self.is_hooked = True
        wraps = dict.fromkeys(_HAND_WORK_TO_A_THREAD, calling_first(self._before_thread))
        events = {
            "sqlite3.connect": self._before_connect,
            "sqlite3.connect/handle": self._on_new_connection,
        }
        gc.callbacks.append(self._release_dropped)
        try:
            with self._watcher.muted():
                self._hook_existing()
            with listening(events, self._watcher.is_watched), patched(wraps):
                yield
        finally:
            gc.callbacks.remove(self._release_dropped)
            with self._watcher.muted(), self._releasing:
                for key in list(self._hooks):
                    self._release(key)
            self.is_hooked = False

    @contextmanager
    def rolling_back(self) -> Iterator[list[str]]:
        self.is_rolling_back = True
        try:
            yield self._prepare_connections()
        finally:
            self.is_rolling_back = False

    def connections_to(self, place: str) -> list[Database]:
        """The watched connections that have this database open, and that this thread may use."""
        return [
            Database(hooks.connection, schema)
            for hooks in self._hooks.copy().values()
            for schema, its_place in hooks.tables.places.items()
            if its_place == place and is_usable(hooks.connection)
        ]

    def with_earlier_work(self, place: str) -> list[Database]:
        """The connections to this database with a transaction open from before the attempt."""
        databases = [
            database
            for database in self.connections_to(place)
            if self._transactions[id(database.connection)].fate is Fate.OPEN
        ]
        return sorted(databases, key=lambda database: -database.connection.total_changes)

    def _prepare_connections(self) -> list[str]:
        if not self._transactions:
            return []
        watched = [each for each in self._live.find() if id(each) in self._transactions]
        # A traceback can keep a half-read cursor alive, and with it a lock on the file.
        end_queries([each for each in watched if id(each) in self._opened])
        notes = []
        for connection in watched:
            transaction = self._transactions[id(connection)]
            try:
                notes += transaction.prepare_for_restore(connection)
            except sqlite3.Error as error:
                notes.append(f"The transaction on {transaction.label} was not put back: {error}.")
        return notes

    def _hook_existing(self) -> None:
        for connection in self._live.find():
            self._hook(connection)

    def _hook(self, connection: sqlite3.Connection) -> None:
        if not self.is_hooked or not is_usable(connection):
            return
        try:
            hooks = ConnectionHooks(connection, self._watcher, self.made_unseen)
        except sqlite3.Error as error:
            self._watcher.note_loss("a SQLite database", f"it could not be watched ({error})")
            return
        self._transactions[id(connection)] = hooks.transaction
        self._hooks[id(connection)] = hooks

    def _before_connect(self, database: Any) -> None:
        with suppress(TypeError):  # `connect` is about to refuse this argument itself.
            if path := new_file(os.fsdecode(database)):
                self._watcher.before_database("sqlite", path)

    def _on_new_connection(self, connection: sqlite3.Connection) -> None:
        self._opened.add(id(connection))
        # The event comes before the connection is ready for use.
        if not before_next_call(functools.partial(self._hook_new, connection)):
            self._watcher.note_loss("a SQLite database", "it was opened while a profiler ran")

    def _hook_new(self, connection: sqlite3.Connection) -> None:
        self._hook(connection)
        hooks = self._hooks.get(id(connection))
        if hooks and self._uses_threads and not is_inside_pool():
            with self._watcher.muted():
                self._unhook_if_shared(hooks)

    def _before_thread(self, worker: object, /, *_args: object, **_kwargs: object) -> None:
        """Called when the code is about to hand work to another thread."""
        if not self.is_hooked or not self._watcher.is_watched() or is_progress_monitor(worker):
            return
        self._uses_threads = True
        with self._watcher.muted():
            for hooks in self._hooks.copy().values():
                self._unhook_if_shared(hooks)

    def _unhook_if_shared(self, hooks: ConnectionHooks) -> None:
        key = id(hooks.connection)
        if key not in self._checked_for_sharing:
            self._checked_for_sharing.add(key)
            if may_be_shared(hooks.connection) and not hand_over(hooks):
                self._unwatched[key] = Unwatched(hooks)

    def _release_dropped(self, phase: str, _details: object) -> None:
        """Before a garbage collection, let go of the connections that the code has dropped."""
        if phase != "start" or not self._hooks or not self._releasing.acquire(blocking=False):
            return
        try:
            for key, hooks in self._hooks.copy().items():
                references = sys.getrefcount(hooks.connection)
                is_dropped = references <= self._live.references_of_one_holder
                # Looking for new tables takes queries, which are not safe at just any moment.
                if is_dropped and not hooks.tables.complete:
                    self._release(key)
        finally:
            self._releasing.release()

    def _release(self, key: int) -> None:
        hooks = self._hooks[key]
        hooks.release()
        del self._hooks[key]
        self._checked_for_sharing.discard(key)
        unwatched = self._unwatched.pop(key, None)
        if unwatched and unwatched.may_have_written():
            reason = "a connection that threads may share cannot be watched"
            self._watcher.note_loss(hooks.tables.label, reason)
