"""Working out which tables a SQLite statement will write."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from .catalog import Catalog, is_shadow_table, mentioning
from .copying import has_counter

_NAME = r"""("(?:[^"]|"")+"|'(?:[^']|'')+'|`(?:[^`]|``)+`|\[[^\]]+\]|[^\s;/-]+)"""


class Table(NamedTuple):
    schema: str
    name: str


@dataclass
class Statement:
    """What the authorizer has learnt of the statement that is about to run."""

    written: dict[Table, int] = field(default_factory=dict)
    """Each table, with the connection's count of changed rows when the table was named."""
    created: list[Table] = field(default_factory=list)
    altered: Table | None = None
    attaches: bool = False
    rolls_back: bool = False

    def tables(self, sql: str, catalog_of: Callable[[str], Catalog]) -> list[Table]:
        """Each table or view whose rows or definition it may change."""
        # Creating a table that exists changes nothing: the statement says IF NOT EXISTS, or fails.
        tables = [table for table in self.created if table.name not in catalog_of(table.schema)]
        for schema, name in self.written:
            catalog = catalog_of(schema)
            if name == "sqlite_sequence":
                tables += [Table(schema, each) for each in catalog if has_counter(catalog[each])]
            else:
                tables.append(Table(schema, name))
        if self.altered and _search(r"\bRENAME\b", sql):
            # SQLite rewrites the views, triggers and foreign keys that use the old name.
            for schema in (self.altered.schema, "temp"):
                users = mentioning(catalog_of(schema), self.altered.name)
                tables += [Table(schema, each) for each in users]
            if renamed := _search(rf"\bRENAME\s+TO\s*{_NAME}", sql):
                tables.append(Table(self.altered.schema, _unquoted(renamed[1])))
        return [each for each in tables if not is_shadow_table(catalog_of(each.schema), each.name)]

    def attached_file(self, sql: str) -> str:
        """The name of the file that it attaches, if any."""
        match = self.attaches and _search(rf"\bATTACH\s+(?:DATABASE\s*)?{_NAME}", sql)
        return _unquoted(match[1]) if match else ""

    def may_roll_back(self, sql: str, catalogs: Iterable[Catalog]) -> bool:
        """Whether it may discard the open transaction, as ON CONFLICT ROLLBACK does."""
        if self.rolls_back or _search(r"\bOR\s+ROLLBACK\b", sql):
            return True
        return any(mentioning(catalog, "ROLLBACK") for catalog in catalogs)


def _search(pattern: str, sql: str) -> re.Match[str] | None:
    return re.search(pattern, sql, re.IGNORECASE)


def _unquoted(name: str) -> str:
    if name[0] == "[":
        return name[1:-1]
    if name[0] in "\"'`":
        return name[1:-1].replace(name[0] * 2, name[0])
    return name
