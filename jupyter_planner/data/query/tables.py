"""Give a connection the tables that a query names, and nothing else."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from ...errors import PlannerError
from ..credentials import MARK
from ..files import Files
from ..values import listed
from . import variables
from .column_types import time_zone
from .database import Connection, identifier, literal
from .limits import Limits
from .masking import Masker
from .source import Field, Source
from .statement import Reference, Statement
from .table_files import FileLoader, looks_like_a_path

_LONGEST_STRUCTURE = 10_000
"""Records with more fields than this describes have data for keys, and stay JSON."""


class Tables:
    """The tables of one query."""

    def __init__(
        self,
        statement: Statement,
        connection: Connection,
        namespace: Mapping[str, Any],
        files: Files,
        limits: Limits,
    ) -> None:
        self._statement = statement
        self._connection = connection
        self._namespace = namespace
        self._limits = limits
        self._columns = statement.column_names()
        self._loader = FileLoader(files, limits, self._columns)
        self._views: dict[tuple[str, ...], str] = {}
        """The name of the view that holds a variable, or some files."""
        self._zones: set[str] = set()
        self._notes: list[str] = []
        self.sources: list[Source] = []

    @property
    def notes(self) -> list[str]:
        """What the reader of the result has to know about its tables."""
        return list(dict.fromkeys([*self._loader.notes, *self._notes]))

    @property
    def time_zone(self) -> str:
        """The zone of the tables' times if they share one, so that a day is the user's day."""
        return next(iter(self._zones)) if len(self._zones) == 1 else "UTC"

    def provide(self) -> None:
        for reference in self._statement.references():
            name = reference.names[0]
            if reference.is_call or (looks_like_a_path(name) and not self._statement.defines(name)):
                self._provide_files(reference)
            else:
                self._provide_variable(reference)

    def _provide_variable(self, reference: Reference) -> None:
        written = reference.names[0].removeprefix("main.")  # DuckDB's errors advise this schema.
        name = variables.variable_named(written, self._namespace)
        is_table = name is not None and variables.can_be_queried(self._namespace[name])
        # `WITH sales AS (FROM sales ...)` defines the name, and needs the variable too.
        if self._statement.defines(written) and not (is_table and name == written):
            return
        if name is None:
            raise variables.unknown_table(written, self._namespace)
        if not is_table:
            raise variables.out_of_reach(name, self._namespace[name])
        if (name,) not in self._views:
            self._views[name,] = self._add(Source(name, self._namespace[name]))
        if self._views[name,] != name:
            self._statement.redirect(reference, self._views[name,], alias=written)

    def _provide_files(self, reference: Reference) -> None:
        with_filename = "filename" in reference.options
        if unused := [option for option in reference.options if option != "filename"]:
            self._notes.append(
                f"Options not used: {listed(unused)}. "
                "A file is read as the load line from read_file reads it."
            )
        key = ("with filename" if with_filename else "files", *reference.names)
        if key not in self._views:
            frame = self._loader.load(reference.names, with_filename)
            source = Source(reference.names[0], frame)
            source.unread = self._loader.unread
            self._views[key] = self._add(source)
        # DuckDB lets `FROM 'data/sales.csv'` go by the name `sales`.
        alias = "" if reference.is_call else PurePath(reference.names[0]).name.partition(".")[0]
        self._statement.redirect(reference, self._views[key], alias)

    def _add(self, source: Source) -> str:
        """Make a view of the source's masked columns, and give its name."""
        if not source.fields:
            raise PlannerError(f"{source.name} has no columns, so there is nothing to query.")
        masker = Masker(source, self._connection, self._limits)
        fields = masker.mask(self._wanted(source))
        self.sources.append(source)
        self._zones.update(filter(None, (time_zone(field.column) for field in fields)))
        self._notes += source.notes
        if masker.masked:
            self._notes.append(
                f"In {source.name}, credentials are {MARK} in {listed(masker.masked)}. "
                "Counts and comparisons of those cells say nothing of the real values."
            )
        view = source.name
        while view.lower() in map(str.lower, self._views.values()):
            view += "_"
        masked = f"masked {view}"
        self._connection.register(masked, source.table_of(fields))
        columns = ", ".join(self._typed(field, masked) for field in fields)
        self._connection.execute(
            f"CREATE TEMP VIEW {identifier(view)} AS SELECT {columns} FROM {identifier(masked)}"
        )
        return view

    def _wanted(self, source: Source) -> list[Field]:
        """The fields that the query may read. The others need no masking, and are left out."""
        if self._columns is None:
            return source.fields
        named = [field for field in source.fields if field.name.lower() in self._columns]
        # To count rows, any one column will do.
        return named or [min(source.fields, key=lambda field: field.column.may_hold_text)]

    def _typed(self, field: Field, table: str) -> str:
        """The field in a SELECT list. JSON text becomes lists and records again."""
        import duckdb

        name = identifier(field.name)
        if not field.sql_type:
            return name
        if field.sql_type != "JSON":
            return f"{name}::{field.sql_type} AS {name}"
        query = f"SELECT json_group_structure({name}::JSON) FROM {identifier(table)}"
        [(structure,)] = self._connection.execute(query).fetchall()
        structure = structure.replace('"UBIGINT"', '"HUGEINT"')  # So that a difference may be < 0.
        if len(structure) <= _LONGEST_STRUCTURE:
            typed = f"from_json({name}, {literal(structure)})"
            with suppress(duckdb.ProgrammingError):  # An empty record, or keys that differ in case.
                self._connection.execute(
                    f"DESCRIBE SELECT {typed} FROM {identifier(table)}"
                ).fetchall()
                return f"{typed} AS {name}"
        return f"{name}::JSON AS {name}"
