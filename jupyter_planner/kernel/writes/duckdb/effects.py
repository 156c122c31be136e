"""What one DuckDB statement writes, as far as its text tells."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from .tokens import Name, Statement, parse_name, unquoted

_KINDS = {
    "TABLE": "table",
    "VIEW": "table",
    "COLUMN": "table",
    "INDEX": "index",
    "TRIGGER": "trigger",
    "SEQUENCE": "sequence",
    "TYPE": "type",
    "MACRO": "macro",
    "FUNCTION": "macro",
    "SCHEMA": "schema",
}
_MODIFIERS = ("OR", "REPLACE", "TEMP", "TEMPORARY", "LOCAL", "UNIQUE", "RECURSIVE", "ON")
_WRITING_FUNCTIONS = {"DBGEN", "DSDGEN", "CREATE_FTS_INDEX", "DROP_FTS_INDEX"}
_SERVER_FUNCTIONS = {"POSTGRES_EXECUTE", "MYSQL_EXECUTE"}


class Verb(Enum):
    CHANGE_ROWS = auto()
    """It changes the rows of a table, or draws a number from a sequence."""
    CREATE = auto()
    """It leaves an existing object as it is."""
    REPLACE = auto()
    ALTER = auto()
    DROP_CASCADE = auto()


class Write(NamedTuple):
    verb: Verb
    kind: str
    """`table` (which includes views), `index`, `sequence`, `type`, `macro` or `schema`."""
    name: Name
    temporary: bool = False
    new_name: str = ""


@dataclass
class Effects:
    writes: list[Write] = field(default_factory=list)
    file: str = ""
    """The token that names the file or folder that it writes: a string, or a parameter."""
    unplaced: str = ""
    """A function that writes tables of its own choosing."""
    outside: str = ""
    """A function that runs a statement on a server."""


def effects_of(statement: Statement) -> Effects:
    first = statement.word(0)
    if first == "PREPARE" or (first == "EXPLAIN" and not _analyzes(statement)):
        return Effects()
    if first == "EXPLAIN":
        start = statement.skip(1, "ANALYZE", "ANALYSE")
        if statement.word(1) == "(":
            start = statement.words.index(")") + 1 if ")" in statement.words else 1
        return effects_of(Statement("", statement.tokens[start:], statement.words[start:]))
    effects = Effects()
    if first in ("CREATE", "DROP", "ALTER", "COMMENT"):
        effects.writes = _definitions(statement)
        if statement.word(statement.skip(1, *_MODIFIERS)) != "TABLE":
            return effects  # The body of a view, a macro or a trigger does not run now.
    elif first == "TRUNCATE":
        name = statement.name_at(statement.skip(1, "TABLE"))
        effects.writes = [Write(Verb.CHANGE_ROWS, "table", name)]
    elif first == "COPY" and statement.word(1) != "FROM":
        to = statement.find("TO")
        if statement.find("FROM") < to:
            effects.writes = [Write(Verb.CHANGE_ROWS, "table", statement.name_at(1))]
        elif statement.word(to + 1):
            effects.file = statement.tokens[to + 1]
    elif first == "EXPORT" and statement.word(2):
        effects.file = statement.tokens[4 if statement.word(3) == "TO" and statement.word(4) else 2]
    effects.writes += row_changes(statement)
    effects.unplaced = _called(statement, _WRITING_FUNCTIONS)
    effects.outside = _called(statement, _SERVER_FUNCTIONS)
    return effects


def row_changes(statement: Statement) -> list[Write]:
    """The tables and sequences that it changes anywhere in its text, as in a WITH clause."""
    writes = []
    for position, word in enumerate(statement.words):
        if word == "NEXTVAL" and statement.word(position + 2).startswith("'"):
            name = parse_name(unquoted(statement.tokens[position + 2]))
            writes.append(Write(Verb.CHANGE_ROWS, "sequence", name))
        elif _precedes_written_table(statement, position):
            writes.append(Write(Verb.CHANGE_ROWS, "table", statement.name_at(position + 1)))
    return writes


def _precedes_written_table(statement: Statement, position: int) -> bool:
    match statement.words[position]:
        case "INTO":
            return True
        case "FROM":
            return statement.word(position - 1) == "DELETE"
        case "UPDATE":
            return statement.word(position + 1) != "SET"  # As in ON CONFLICT DO UPDATE SET.
    return False


def _definitions(statement: Statement) -> list[Write]:
    """The object that a CREATE, DROP, ALTER or COMMENT statement names."""
    position = statement.skip(1, *_MODIFIERS)
    modifiers = statement.words[1:position]
    keyword = statement.word(position)
    if keyword not in _KINDS:
        return []
    kind = _KINDS[keyword]
    position = statement.skip(position + 1, "IF", "NOT", "EXISTS", "TABLE")
    name = statement.name_at(position)
    creates = statement.word(0) == "CREATE"
    if kind == "trigger" or (kind == "index" and creates):
        table = statement.name_at(statement.find("ON", position) + 1)
        return [Write(Verb.ALTER, "table", table)]
    if creates:
        verb = Verb.REPLACE if "REPLACE" in modifiers else Verb.CREATE
        return [Write(verb, kind, name, temporary=bool({"TEMP", "TEMPORARY"} & set(modifiers)))]
    if keyword == "COLUMN":
        return [Write(Verb.ALTER, kind, name[:-1])]
    if statement.word(0) == "DROP" and "CASCADE" in statement.words:
        return [Write(Verb.DROP_CASCADE, kind, name)]
    rename = statement.find("RENAME", position + 1)
    if statement.word(rename + 1) == "TO" and statement.word(rename + 2):
        return [Write(Verb.ALTER, kind, name, new_name=statement.name_at(rename + 2)[-1])]
    return [Write(Verb.ALTER, kind, name)]


def _analyzes(statement: Statement) -> bool:
    """Whether an EXPLAIN runs its statement."""
    return bool({"ANALYZE", "ANALYSE"} & set(statement.words[1:8]))


def _called(statement: Statement, functions: set[str]) -> str:
    return min(functions.intersection(statement.words), default="").lower()
