"""The objects of a DuckDB database, their definitions, and which of them need which."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .connections import Database
from .effects import Write, row_changes
from .tokens import (
    literal,
    parse_name,
    quoted,
    split_statements,
)

KINDS = ("schema", "type", "sequence", "macro", "table")
"""In the order in which they can be created. Views count as tables, whose names they share."""


class Key(NamedTuple):
    """Names an object within its database."""

    kind: str
    schema: str
    name: str

    @property
    def label(self) -> str:
        """The object's name in a `Target`: `orders`, `sales."Q 1"` or `SEQUENCE ids`."""
        parts = [self.name] if self.schema in ("main", "") else [self.schema, self.name]
        name = ".".join(part if part.isidentifier() else quoted(part) for part in parts)
        return name if self.kind == "table" else f"{self.kind.upper()} {name}"

    @classmethod
    def from_label(cls, label: str) -> Key:
        kind = next((kind for kind in KINDS if label.startswith(f"{kind.upper()} ")), "table")
        *schema, name = parse_name(label.removeprefix(f"{kind.upper()} "))
        return cls(kind, "" if kind == "schema" else "".join(schema) or "main", name)

    def in_database(self, database: str) -> str:
        """Its full name in SQL."""
        return quoted(*(part for part in (database, self.schema, self.name) if part))


@dataclass
class Definition:
    """The statements that make an object, to be run with its database as the default one."""

    keyword: str
    """As in DROP: `TABLE`, `VIEW`, `SEQUENCE`..."""
    create: str
    extras: list[str] = field(default_factory=list)
    """Its indexes and comments."""
    triggers: list[str] = field(default_factory=list)

    @property
    def reads_python_object(self) -> bool:
        """Whether it is a view of a frame, which no SQL can make again."""
        pattern = r"\b(pandas_scan|arrow_scan\w*|python_map_function|__duckdb_source\w*)\b"
        return self.keyword == "VIEW" and bool(re.search(pattern, self.create))

    def further_writes(self) -> list[Write]:
        """What a write to this table also changes, through its defaults and its triggers."""
        sql = ";".join([self.create, *self.triggers])
        return [write for statement in split_statements(sql) for write in row_changes(statement)]

    def needs(self, other: Key) -> bool:
        """Whether it may depend on that object. A mere namesake can count too."""
        name = re.escape(other.name.replace('"', '""'))
        if self.keyword == "TABLE" and other.kind == "table":
            pattern = rf'REFERENCES [^(]*(?<!\w){name}"?\('
            if re.search(pattern, self.create, re.IGNORECASE):
                return True
            text = " ".join(self.triggers)
        else:
            text = self.create
        return bool(re.search(rf"(?<!\w){name}(?!\w)", text, re.IGNORECASE))


Catalog = dict[Key, Definition]


def read_catalog(database: Database, kinds: set[str]) -> Catalog:
    """The objects of these kinds. Listing macros is slow, so callers ask for what they need."""
    readers = {
        "schema": _schemas,
        "type": _types,
        "sequence": _sequences,
        "macro": _macros,
        "table": _tables,
    }
    catalog: Catalog = {}
    for kind in KINDS:
        if kind in kinds:
            catalog.update(readers[kind](database))
    return catalog


def find(catalog: Catalog, wanted: Key) -> Key | None:
    """The object of that name, which DuckDB matches in any case."""
    folded = [part.lower() for part in wanted]
    return next((key for key in catalog if [part.lower() for part in key] == folded), None)


def table_of_index(database: Database, index: Key) -> Key | None:
    for schema, name, table in _listed(database, "indexes", "schema_name, index_name, table_name"):
        if (schema.lower(), name.lower()) == (index.schema.lower(), index.name.lower()):
            return Key("table", schema, table)
    return None


def estimated_bytes(database: Database, key: Key) -> int:
    """About what a table's copy would take, from the statistics alone."""
    columns = "schema_name, table_name, estimated_size * column_count * 8"
    sizes = {Key("table", *row[:2]): row[2] for row in _listed(database, "tables", columns)}
    return int(sizes.get(key) or 0)


def _listed(database: Database, what: str, columns: str, condition: str = "true") -> list[Any]:
    return database.query(
        f"SELECT {columns} FROM duckdb_{what}()"
        f" WHERE database_name = {literal(database.name)} AND {condition}"
    )


def _tables(database: Database) -> Catalog:
    catalog = {}
    for keyword in ("TABLE", "VIEW"):
        columns = f"schema_name, {keyword}_name, sql, comment"
        for schema, name, sql, comment in _listed(database, f"{keyword}s", columns, "NOT internal"):
            comments = _comment(keyword, [schema, name], comment)
            catalog[Key("table", schema, name)] = Definition(keyword, sql, comments)
    columns = "schema_name, table_name, index_name, sql, comment"
    for schema, table, name, sql, comment in sorted(
        _listed(database, "indexes", columns, "sql NOTNULL")
    ):
        comments = _comment("INDEX", [schema, name], comment)
        catalog[Key("table", schema, table)].extras += [sql, *comments]
    columns = "schema_name, table_name, column_name, comment"
    for schema, table, name, comment in _listed(database, "columns", columns, "comment NOTNULL"):
        comments = _comment("COLUMN", [schema, table, name], comment)
        catalog[Key("table", schema, table)].extras += comments
    if _is_duckdb_1():
        _add_self_references(database, catalog)
    else:
        for schema, table, sql in sorted(
            _listed(database, "triggers", "schema_name, table_name, sql")
        ):
            catalog[Key("table", schema, table)].triggers.append(sql)
    return catalog


def _is_duckdb_1() -> bool:
    """Whether this is DuckDB 1, where asking for triggers would abort the user's transaction."""
    return int(sys.modules["duckdb"].__version__.partition(".")[0]) < 2


def _add_self_references(database: Database, catalog: Catalog) -> None:
    """Add the foreign keys from a table to itself, which DuckDB 1 omits from its SQL."""
    columns = "schema_name, table_name, constraint_column_names, referenced_column_names"
    rows = _listed(database, "constraints", columns, "referenced_table = table_name")
    for schema, table, own, referenced in rows:
        definition = catalog[Key("table", schema, table)]
        if gap := re.search(r"(?<=, )(?=, |\);$)", definition.create):
            foreign_key = (
                f"FOREIGN KEY ({', '.join(map(quoted, own))})"
                f" REFERENCES {quoted(schema, table)}({', '.join(map(quoted, referenced))})"
            )
            before, after = definition.create[: gap.start()], definition.create[gap.start() :]
            definition.create = before + foreign_key + after


def _comment(keyword: str, name: list[str], comment: str | None) -> list[str]:
    return (
        [] if comment is None else [f"COMMENT ON {keyword} {quoted(*name)} IS {literal(comment)}"]
    )


def _schemas(database: Database) -> Catalog:
    return {
        Key("schema", "", name): Definition("SCHEMA", f"CREATE SCHEMA {quoted(name)}")
        for (name,) in _listed(database, "schemas", "schema_name", "NOT internal")
    }


def _sequences(database: Database) -> Catalog:
    """The sequences, each with a statement that starts it at its next value."""
    catalog = {}
    for schema, name, sql in _listed(database, "sequences", "schema_name, sequence_name, sql"):
        key = Key("sequence", schema, name)
        options = sql[sql.rindex(" INCREMENT BY ") :]
        catalog[key] = Definition("SEQUENCE", _create(database, key) + options)
    return catalog


def _types(database: Database) -> Catalog:
    catalog = {}
    is_users = "NOT internal AND NOT starts_with(type_name, '__pivot_enum')"  # PIVOT leaves those.
    for schema, name in _listed(database, "types", "schema_name, type_name", is_users):
        key = Key("type", schema, name)
        ((meaning,),) = database.query(f"SELECT typeof(NULL::{key.in_database(database.name)})")
        catalog[key] = Definition("TYPE", f"{_create(database, key)} AS {meaning}")
    return catalog


def _macros(database: Database) -> Catalog:
    """The macros. DuckDB does not list their parameters' defaults, so those are missing."""
    catalog = {}
    columns = "schema_name, function_name, function_type, parameters, macro_definition"
    condition = "NOT internal AND macro_definition NOTNULL"
    for schema, name, kind, parameters, body in _listed(database, "functions", columns, condition):
        key = Key("macro", schema, name)
        table = " TABLE" if kind == "table_macro" else ""
        create = f"{_create(database, key)}({', '.join(map(quoted, parameters))}) AS{table} {body}"
        catalog[key] = Definition(f"MACRO{table}", create)
    return catalog


def _create(database: Database, key: Key) -> str:
    if database.name == "temp":
        return f"CREATE TEMP {key.kind} {quoted(key.name)}"
    return f"CREATE {key.kind} {quoted(key.schema, key.name)}"
