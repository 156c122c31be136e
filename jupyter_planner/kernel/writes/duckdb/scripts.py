"""Split a SQL script wherever its later writes depend on its earlier statements having run."""

from __future__ import annotations

from .effects import Effects, effects_of
from .tokens import Statement

COMMITS = ("COMMIT", "END")
TRANSACTION_WORDS = ("BEGIN", "START", "ROLLBACK", "ABORT", *COMMITS)
CONTEXT_WORDS = ("ATTACH", "DETACH", "USE", "SET", "RESET", "PREPARE", *TRANSACTION_WORDS)
"""Statements that change what the statements after them do."""

_WRITES_INDIRECTLY = ("EXECUTE", "IMPORT", "COPY")


def parts_of(script: list[Statement], follows_transaction: bool) -> list[list[Statement]]:
    """The runs of statements to inspect and execute in turn. Most scripts are one run.

    With `follows_transaction`, each COMMIT or ROLLBACK is a run, so that its outcome is known.
    """
    if len(script) < 2:
        return [script]
    last_write = max((at for at, each in enumerate(script) if _may_write(each)), default=0)
    parts = [[script[0]]]
    for position, statement in enumerate(script[1:], start=1):
        previous = script[position - 1]
        at_transaction = any(each.word(0) in TRANSACTION_WORDS for each in (previous, statement))
        misleads_later_write = position <= last_write and _changes_names(previous)
        if misleads_later_write or (follows_transaction and at_transaction):
            parts.append([statement])
        else:
            parts[-1].append(statement)
    return parts


def _may_write(statement: Statement) -> bool:
    return statement.word(0) in _WRITES_INDIRECTLY or effects_of(statement) != Effects()


def _changes_names(statement: Statement) -> bool:
    """Whether a later statement may write elsewhere than it would have before this one."""
    first = statement.word(0)
    if first in ("SET", "RESET"):
        return bool({"SCHEMA", "SEARCH_PATH"} & set(statement.words))
    if first == "CREATE":
        return "TRIGGER" in statement.words[:4]
    return first in ("ATTACH", "DETACH", "USE", "PREPARE", "DROP")
