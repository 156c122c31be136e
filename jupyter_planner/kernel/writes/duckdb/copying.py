"""Reading a DuckDB object, for its digest and for its copy.

A copy is a Parquet file of the rows, with the object's definition in its metadata. Parquet can be
written inside any transaction, which a second database cannot.
"""

from __future__ import annotations

import dataclasses
import hashlib
import json
import re
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ..target import ABSENT, Unavailable, Version
from .catalog import Definition, Key, read_catalog
from .connections import Database
from .tokens import literal, quoted, split_statements, unquoted

_METADATA_KEY = "jupyter_planner_definition"

_PLAIN_TYPE = re.compile(
    r"(BOOLEAN|U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)|VARCHAR|BLOB|UUID|DATE"
    r"|TIME|TIMESTAMP|TIMESTAMP_NS|TIMESTAMP WITH TIME ZONE|ENUM\(.*\))(\[\])*"
)
"""Types that Parquet is known to keep. For any other, the copy is read back and compared."""

_KEPT_AS_TEXT = re.compile(r"\b(U?HUGEINT|INTERVAL|TIME WITH TIME ZONE|BIT|BIGNUM|VARINT)\b")
"""Parquet rounds these, or has no form for them."""


class Column(NamedTuple):
    name: str
    type: str

    @property
    def stored(self) -> str:
        """SQL for the column's value as the copy stores it."""
        is_text = _KEPT_AS_TEXT.search(self.type)
        return f"{quoted(self.name)}::VARCHAR" if is_text else quoted(self.name)

    @property
    def hashed(self) -> str:
        """SQL for the column's value in a form that no collation makes equal to another."""
        is_text = self.type == "VARCHAR" or _KEPT_AS_TEXT.search(self.type)
        return f"encode({self.stored})" if is_text else self.stored


def read_version(database: Database, key: Key) -> Version:
    definition = read_catalog(database, {key.kind}).get(key)
    if definition is None:
        return ABSENT
    return _version(database, key, definition, _rows(database, key))


def copy_object(database: Database, key: Key, to: Path) -> Version:
    """Write the object's copy. No file is left if it is absent or cannot be copied."""
    definition = read_catalog(database, {key.kind}).get(key)
    if definition is None:
        return ABSENT
    require_file_access(database)
    columns = stored_columns(database, key, definition)
    if columns:
        values = ", ".join(f"{column.stored} AS {quoted(column.name)}" for column in columns)
        rows = f"SELECT {values} FROM {_rows(database, key)}"
    else:
        rows = f"SELECT {literal(definition.create)} AS definition"
    metadata = f"{{{_METADATA_KEY}: {literal(json.dumps(dataclasses.asdict(definition)))}}}"
    try:
        database.query(f"COPY ({rows}) TO {literal(to)} (FORMAT parquet, KV_METADATA {metadata})")
        version = _version(database, key, definition, _rows(database, key))
        if not all(_PLAIN_TYPE.fullmatch(column.type) for column in columns):
            _check_copy(database, columns, _rows(database, key), to)
    except BaseException:
        to.unlink(missing_ok=True)
        raise
    return version


def require_file_access(database: Database) -> None:
    """Refuse early what would fail, since a failed statement aborts the user's transaction."""
    if not database.query("SELECT current_setting('enable_external_access')")[0][0]:
        raise Unavailable("its connection may not use files")


def saved_definition(database: Database, copy: Path) -> Definition:
    ((text,),) = database.query(
        f"SELECT decode(value) FROM parquet_kv_metadata({_path(copy)})"
        f" WHERE decode(key) = '{_METADATA_KEY}'"
    )
    return Definition(**json.loads(text))


def saved_rows(database: Database, columns: list[Column], copy: Path) -> str:
    """A query for the rows of a copy, in their order and with their own types."""
    values = ", ".join(f"{quoted(name)}::{kind} AS {quoted(name)}" for name, kind in columns)
    source = f"read_parquet({_path(copy)}, hive_partitioning = false"
    if _keeps_order(database):
        return f"SELECT {values} FROM {source})"
    return f"SELECT {values} FROM {source}, file_row_number = true) ORDER BY file_row_number"


def stored_columns(database: Database, key: Key, definition: Definition) -> list[Column]:
    """The columns of a table, but for the generated ones. Other objects have none."""
    if definition.keyword != "TABLE":
        return []
    rows = database.query(
        "SELECT column_name, data_type FROM duckdb_columns()"
        f" WHERE database_name = {literal(database.name)} AND schema_name = {literal(key.schema)}"
        f" AND table_name = {literal(key.name)} ORDER BY column_index"
    )
    generated = _generated_columns(definition)
    return [Column(*row) for row in rows if row[0] not in generated]


def _generated_columns(definition: Definition) -> set[str]:
    """The generated columns, from the table's SQL: DuckDB 1 shows them nowhere else."""
    statement = next(split_statements(definition.create))
    names = set()
    start = statement.find("(") + 1
    while start < len(statement.words):
        end = statement.find(",", start)
        always = statement.find("ALWAYS", start + 1)
        if always < end and statement.word(always - 1) == "GENERATED":
            names.add(unquoted(statement.tokens[start]))
        start = end + 1
    return names


def _version(database: Database, key: Key, definition: Definition, rows: str) -> Version:
    columns = stored_columns(database, key, definition)
    count, checksum = _checksum(database, columns, rows) if columns else (None, None)
    described = json.dumps([dataclasses.astuple(definition), count, checksum])
    return Version(hashlib.sha256(described.encode()).hexdigest(), count)


def _checksum(database: Database, columns: list[Column], rows: str) -> tuple[int, int | None]:
    """The count of the rows, and a sum that depends on their values and their order."""
    values = ", ".join(column.hashed for column in columns)
    hashes = f"SELECT hash(hash(row_number() OVER (), {values})) AS hashed FROM {rows}"
    ((count, checksum),) = database.query(f"SELECT count(*), sum(hashed) FROM ({hashes})")
    return count, checksum


def _check_copy(database: Database, columns: list[Column], rows: str, copy: Path) -> None:
    # Reading it may fail, so a cursor does that, outside the user's transaction.
    with closing(database.connection.cursor()) as cursor:
        apart = Database(cursor, database.name)
        copied = _checksum(apart, columns, f"({saved_rows(apart, columns, copy)})")
    if copied != _checksum(database, columns, rows):
        raise Unavailable("it has values that a Parquet file cannot hold")


def _rows(database: Database, key: Key) -> str:
    table = key.in_database(database.name)
    return table if _keeps_order(database) else f"(FROM {table} ORDER BY rowid)"


def _keeps_order(database: Database) -> bool:
    return bool(database.query("SELECT current_setting('preserve_insertion_order')")[0][0])


def _path(copy: Path) -> str:
    """The copy's path, escaped because DuckDB reads a path as a glob pattern."""
    return literal(re.sub(r"([\[*?])", r"[\1]", str(copy)))
