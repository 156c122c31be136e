"""Find, among millions of cells, the few that may hold or name a credential."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..credentials import NAME_HINT, hint_pattern, is_credentials_label
from .database import Connection, identifier, literal
from .source import Field, Source

Rows = list[int]

_UNMASKED = "unmasked table"
_LONGEST_LABEL = 60


class Search:
    """Searches the fields of one source with DuckDB, which sees them only meanwhile."""

    def __init__(self, source: Source, connection: Connection) -> None:
        self._source = source
        self._connection = connection

    def labels(self, fields: list[Field]) -> list[tuple[Field, str, Rows]]:
        """The short cells that may be a name such as `password`: field, text and rows."""

        def test(field: Field) -> str:
            is_hinted = f"regexp_matches({_text(field)}, {literal(NAME_HINT)}, 'i')"
            return f"strlen({_text(field)}) <= {_LONGEST_LABEL} AND {is_hinted}"

        with self._registered(fields):
            return [
                (field, text, rows)
                for field in self._having(fields, test)
                for text, rows in self._cells(field, test)
            ]

    def suspects(self, fields: list[Field]) -> dict[str, list[Rows]]:
        """The rows that may hold a credential, grouped by value, under each field's name.

        A field is left out if its type may spell one out, as the members of an enum may.
        """
        hints = hint_pattern()

        def test(field: Field) -> str:
            if is_credentials_label(field.label):
                return f"{_text(field)} IS NOT NULL"
            return f"regexp_matches({_text(field)}, {literal(hints)})"

        with self._registered(fields) as types:
            searched = [f for f in fields if not _may_spell_a_secret(f, types[f.name], hints)]
            found: dict[str, list[Rows]] = {field.name: [] for field in searched}
            for field in self._having(searched, test):
                found[field.name] = [rows for _, rows in self._cells(field, test)]
        return found

    @contextmanager
    def _registered(self, fields: list[Field]) -> Iterator[dict[str, str]]:
        """Gives the type of each field. After an error, the connection is not used again."""
        if not fields:
            yield {}
            return
        self._connection.register(_UNMASKED, self._source.table_of(fields))
        described = self._connection.execute(f"DESCRIBE {identifier(_UNMASKED)}").fetchall()
        yield {field.name: row[1] for field, row in zip(fields, described, strict=True)}
        self._connection.unregister(_UNMASKED)

    def _having(self, fields: list[Field], test: Callable[[Field], str]) -> list[Field]:
        """The fields in which some cell passes the test. This is one pass, on all cores."""
        if not fields:
            return []
        columns = ", ".join(f"bool_or({test(field)})" for field in fields)
        query = f"SELECT {columns} FROM {identifier(_UNMASKED)}"
        [answers] = self._connection.execute(query).fetchall()
        return [field for field, answer in zip(fields, answers, strict=True) if answer]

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
    return f"{identifier(field.name)}::VARCHAR"


def _may_spell_a_secret(field: Field, sql_type: str, hints: str) -> bool:
    is_enum_of_tokens = "ENUM" in sql_type and is_credentials_label(field.label)
    return is_enum_of_tokens or bool(re.search(hints, sql_type))
