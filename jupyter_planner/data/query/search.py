"""Find, among millions of cells, the few that may hold or name a credential."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..credentials import NAME_HINT, hint_pattern, is_credentials_label
from ..secret_columns import LONGEST_KEY
from .database import Connection, identifier, literal
from .source import Field, Source

Rows = list[int]

_UNMASKED = "unmasked table"
_MANY_ROWS = 100_000
_FIRST_ROWS = 10_000
_LAST_LETTERS = 'detnygDETNYG" '
"""Of password, passphrase, secret, token, key and sig, which may be quoted or padded."""


@dataclass(frozen=True)
class Cells:
    """The cells of one field that have the same text."""

    field: Field
    text: str
    rows: Rows


@dataclass
class Suspects:
    in_type: bool
    """The field's type may spell out a credential, which `typeof` would show."""
    rows: list[Rows]
    """Grouped by their value."""


class Search:
    """Searches the fields of one source with DuckDB, which sees them only meanwhile."""

    def __init__(self, source: Source, connection: Connection) -> None:
        self._source = source
        self._connection = connection

    def possible_keys(self, fields: list[Field]) -> list[Cells]:
        """The short cells that may be a name such as `password`."""

        def test(field: Field) -> str:
            text = _text(field)
            # A look at the last letter spares most cells the regular expression, which is slow.
            ends_so = f"contains({literal(_LAST_LETTERS)}, {text}[-1])"
            is_hinted = f"regexp_matches({text}, {literal(NAME_HINT)}, 'i')"
            is_short = f"strlen({text}) <= {LONGEST_KEY}"
            return f"CASE WHEN {is_short} AND {ends_so} THEN {is_hinted} ELSE false END"

        with self._registered(fields):
            return [
                Cells(field, text, rows)
                for field in self._having(fields, test)
                for text, rows in self._cells(field, test)
            ]

    def suspects(self, fields: list[Field]) -> dict[str, Suspects]:
        """What may hold a credential in each field, by the field's name."""
        hints = hint_pattern()

        def test(field: Field) -> str:
            if is_credentials_label(field.label):
                return f"{_text(field)} IS NOT NULL"
            return f"regexp_matches({_text(field)}, {literal(hints)})"

        with self._registered(fields) as types:
            found = {
                f.name: Suspects(_may_spell_a_secret(f, types[f.name], hints), []) for f in fields
            }
            for field in self._having(fields, test):
                found[field.name].rows = [rows for _, rows in self._cells(field, test)]
        return found

    @contextmanager
    def _registered(self, fields: list[Field]) -> Iterator[dict[str, str]]:
        """Register the fields with DuckDB for the block, and yield each one's type.

        After an error, the connection is not used again.
        """
        if not fields:
            yield {}
            return
        self._connection.register(_UNMASKED, self._source.table_of(fields))
        described = self._connection.execute(f"DESCRIBE {identifier(_UNMASKED)}").fetchall()
        yield {field.name: row[1] for field, row in zip(fields, described, strict=True)}
        self._connection.unregister(_UNMASKED)

    def _having(self, fields: list[Field], test: Callable[[Field], str]) -> list[Field]:
        """The fields in which some cell passes the test."""
        if not fields:
            return []
        table = identifier(_UNMASKED)
        if self._source.rows > _MANY_ROWS:
            searches = (f"SELECT bool_or({test(f)}) FROM {self._values_of(f)}" for f in fields)
            answers = [self._one_row(search)[0] for search in searches]
        else:  # A wide table would take longer to plan for, field by field, than to search.
            columns = ", ".join(f"bool_or({test(field)})" for field in fields)
            answers = self._one_row(f"SELECT {columns} FROM {table}")
        return [field for field, answer in zip(fields, answers, strict=True) if answer]

    def _values_of(self, field: Field) -> str:
        """What to search. Where values repeat, it is quicker to test each of them only once."""
        table, name = identifier(_UNMASKED), identifier(field.name)
        first = f"(SELECT {name} FROM {table} LIMIT {_FIRST_ROWS})"
        [distinct] = self._one_row(f"SELECT count(DISTINCT {name}) FROM {first}")
        return f"(SELECT DISTINCT {name} FROM {table})" if distinct < _FIRST_ROWS / 2 else table

    def _one_row(self, query: str) -> list[Any]:
        return list(self._connection.execute(query).fetchall()[0])

    def _cells(self, field: Field, test: Callable[[Field], str]) -> list[tuple[str, Rows]]:
        """Each text in the field that passes the test, with its rows."""
        row = identifier(f"row of {field.name}")
        query = f"""
            SELECT {_text(field)}, list({row})
            FROM (SELECT {identifier(field.name)}, row_number() OVER () - 1 AS {row}
                  FROM {identifier(_UNMASKED)})
            WHERE {test(field)} GROUP BY 1"""
        return list(self._connection.execute(query).fetchall())


def _text(field: Field) -> str:
    return f"CAST({identifier(field.name)} AS VARCHAR)"


def _may_spell_a_secret(field: Field, sql_type: str, hints: str) -> bool:
    """Whether the type's text may hold a secret, as a record's field name or an enum's member."""
    is_enum_of_tokens = "ENUM" in sql_type and is_credentials_label(field.label)
    return is_enum_of_tokens or bool(re.search(hints, sql_type))
