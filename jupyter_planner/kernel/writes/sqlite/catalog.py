"""What a SQLite database holds, grouped by the table or view that each object belongs to."""

from __future__ import annotations

import re
from typing import NamedTuple

from .connections import Database, quoted

_SHADOW_SUFFIXES = {
    "fts3": ("content", "segments", "segdir", "stat"),
    "fts4": ("content", "segments", "segdir", "docsize", "stat"),
    "fts5": ("content", "data", "idx", "docsize", "config"),
    "rtree": ("node", "parent", "rowid"),
    "rtree_i32": ("node", "parent", "rowid"),
    "geopoly": ("node", "parent", "rowid"),
}
"""The tables in which each kind of virtual table keeps its data, such as `docs_idx` for `docs`."""

_KINDS_WITHOUT_DATA = ("fts4aux", "fts3tokenize", "fts5vocab", "dbstat")


class Entry(NamedTuple):
    """One object of a database."""

    type: str
    """`table`, `view`, `index`, `trigger`, `virtual`, or `shadow` for a virtual table's data."""
    name: str
    sql: str

    @property
    def holds_rows(self) -> bool:
        return self.type in ("table", "shadow")


Catalog = dict[str, list[Entry]]


def read_catalog(database: Database) -> Catalog:
    """Each table or view, with its indexes, triggers and shadow tables, in order of creation."""
    rows = database.run(
        f"SELECT +type, +name, +tbl_name, +sql FROM {database.qualified('sqlite_master')}"
        r" WHERE sql NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY rowid"
    ).fetchall()
    spelling = {name.lower(): name for kind, name, _, _ in rows if kind in ("table", "view")}
    statements = {name: sql for _, name, _, sql in rows}
    catalog: Catalog = {}
    for kind, name, table, sql in rows:
        owner = spelling.get(table.lower(), table)
        if _module_of(sql):
            kind = "virtual"
        elif kind == "table" and _is_shadow(name, statements):
            kind = "shadow"
            owner = name.rpartition("_")[0]
        catalog.setdefault(owner, []).append(Entry(kind, name, sql))
    return catalog


def is_shadow_table(catalog: Catalog, name: str) -> bool:
    """Whether a virtual table keeps its data there. It is copied with the virtual table."""
    entries = catalog.get(name.rpartition("_")[0], [])
    return any(entry.type == "shadow" and entry.name == name for entry in entries)


def unknown_module(entries: list[Entry]) -> str:
    """The module of a virtual table that keeps its data in a way we do not know, if any."""
    for entry in entries:
        module = _module_of(entry.sql)
        if module and module not in _SHADOW_SUFFIXES and module not in _KINDS_WITHOUT_DATA:
            return module
    return ""


def mentioning(catalog: Catalog, word: str) -> list[str]:
    """The tables and views whose definitions, or whose triggers, contain this word."""
    pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)", re.IGNORECASE)
    return [
        owner
        for owner, entries in catalog.items()
        if any(pattern.search(entry.sql) for entry in entries)
    ]


def table_bytes(database: Database, table: str) -> int:
    """About how large a table's rows are, judged by a sample."""
    entries = read_catalog(database).get(table, [])
    return sum(_sampled_bytes(database, entry.name) for entry in entries if entry.holds_rows)


def _sampled_bytes(database: Database, table: str) -> int:
    source = database.qualified(table)
    columns = database.run(f"PRAGMA {quoted(database.schema)}.table_info({quoted(table)})")
    lengths = ", ".join(f"avg(length({quoted(column[1])}))" for column in columns.fetchall())
    averages = database.run(f"SELECT {lengths} FROM (SELECT * FROM {source} LIMIT 1000)").fetchone()
    (rows,) = database.run(f"SELECT count(*) FROM {source}").fetchone()
    return int(rows * sum(1 + (average or 0) for average in averages))


def _module_of(sql: str) -> str:
    match = re.match(r"CREATE VIRTUAL TABLE .*?\bUSING\s+\W?(\w+)", sql, re.IGNORECASE | re.DOTALL)
    return match[1].lower() if match else ""


def _is_shadow(name: str, statements: dict[str, str]) -> bool:
    owner, _, suffix = name.rpartition("_")
    sql = statements.get(owner, "")
    if suffix == "content" and re.search(r"\bcontent\s*=", sql, re.IGNORECASE):
        return False  # The content is external: a table of this name is the user's own.
    return suffix in _SHADOW_SUFFIXES.get(_module_of(sql), ())
