"""What an attempt did to the transaction that the user had open, and how to make up for it."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass
from enum import Enum, auto

from .connections import Database, borrowed


class Fate(Enum):
    """What has become of the user's transaction."""

    NONE_WAS_OPEN = auto()
    OPEN = auto()
    COMMITTED = auto()
    ROLLED_BACK = auto()
    ROLLED_BACK_THEN_COMMITTED = auto()
    """It was rolled back, and later writes of the attempt were committed."""


@dataclass
class Transaction:
    """Follows the transaction that a connection had open when the attempt began."""

    label: str
    """Names the connection's database to the user."""
    fate: Fate
    is_copied: bool = False
    """Whether every table was copied while the transaction was open."""
    _is_committing: bool = False

    @property
    def is_at_risk(self) -> bool:
        """Whether a ROLLBACK now would discard changes of which there is no copy."""
        return self.fate is Fate.OPEN and not self.is_copied

    @property
    def is_lost(self) -> bool:
        rolled_back = self.fate in (Fate.ROLLED_BACK, Fate.ROLLED_BACK_THEN_COMMITTED)
        return rolled_back and not self.is_copied

    def observe(self, in_transaction: bool) -> None:
        """Take note of the connection's state. A COMMIT can fail, so only this shows an end."""
        if self.fate is Fate.OPEN and not in_transaction:
            self.fate = Fate.COMMITTED if self._is_committing else Fate.ROLLED_BACK

    def on_statement(self, commits: bool) -> None:
        """Take note of a statement that writes or that controls a transaction."""
        self._is_committing = commits
        if commits and self.fate is Fate.ROLLED_BACK:
            self.fate = Fate.ROLLED_BACK_THEN_COMMITTED

    def prepare_for_restore(self, connection: sqlite3.Connection) -> list[str]:
        """End the attempt's transaction, and open the user's again if the attempt discarded it."""
        if self.fate is Fate.OPEN:
            return []
        with borrowed(connection):
            if connection.in_transaction:
                Database(connection).run("ROLLBACK")
            if self.fate is Fate.ROLLED_BACK and self.is_copied:
                Database(connection).run("BEGIN IMMEDIATE")
        if self.fate is Fate.COMMITTED:
            return [
                f"The step committed the transaction that you had open on {self.label}. "
                "Your changes are kept, and are now committed."
            ]
        if self.fate is Fate.ROLLED_BACK_THEN_COMMITTED and self.is_copied:
            return [
                f"The step rolled back the transaction that you had open on {self.label}, and "
                "then committed. Your changes were put back, and are now committed."
            ]
        return []
