"""Mask a table's credentials before a query sees it, since SQL can slice a key past a redactor.

DuckDB picks out the few cells that may hold one, and the redactor reads those. A column is copied
only if something in it has to change.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..credentials import MARK
from ..secret_columns import is_key, is_secret_of, names_credentials, names_values
from ..values import is_missing
from .cells import as_json, as_text, plain
from .column_types import Holds, readable, sql_type_of
from .database import Connection
from .limits import Limits
from .search import Cells, Rows, Search
from .source import Field, Source

SHORT_TABLE = 100_000
"""Up to this many rows, a key in any column makes a secret of what looks like one in its row.

In a longer table only a column of names does, as `setting` does for `value`.
"""


class Masker:
    """Masks the fields of one source. The connection sees them only while it searches them."""

    def __init__(self, source: Source, connection: Connection, limits: Limits) -> None:
        self._source = source
        self._search = Search(source, connection)
        self._limits = limits
        self._positions = {field.name: position for position, field in enumerate(source.fields)}
        self._labels = [field.label for field in source.fields]
        self._index_levels = sum(field.is_index for field in source.fields)
        self._holds: dict[str, Holds] = {}
        self.masked: list[str] = []
        """The names of the fields in which something has been masked."""

    def mask(self, wanted: Sequence[Field]) -> list[Field]:
        """The fields as the query may see them."""
        fields = [self._readable(field) for field in wanted]
        searchable = {
            field.name: self._searchable(field)
            for field in fields
            if self._holds[field.name] not in (Holds.FLAGS, Holds.QUANTITIES)
        }
        keys = self._keys(list(searchable.values()))
        suspects = self._search.suspects(list(searchable.values()))
        result = []
        for field in fields:
            if self._holds[field.name] != Holds.FLAGS and names_credentials(field.label):
                result.append(self._all_masked(field))
            elif field.name not in searchable:
                result.append(field)
            else:
                changes = self._changes_in(field, suspects[field.name].rows)
                changes |= self._changes_beside(field, keys)
                is_clean = not changes and not suspects[field.name].in_type
                result.append(searchable[field.name] if is_clean else self._changed(field, changes))
        return result

    def _readable(self, field: Field) -> Field:
        self._limits.check()
        column, self._holds[field.name] = readable(field.column)
        return replace(field, column=column)

    def _searchable(self, field: Field) -> Field:
        """The field in a form that DuckDB reads, not yet masked."""
        return self._changed(field, {}) if self._holds[field.name] == Holds.OBJECTS else field

    def _all_masked(self, field: Field) -> Field:
        self.masked.append(field.name)
        values = field.column.to_list(0, self._source.rows)
        marks = [None if is_missing(value) else MARK for value in values]
        return replace(field, column=self._source.text_column(marks), sql_type="VARCHAR")

    def _changes_in(self, field: Field, suspects: list[Rows]) -> dict[int, Any]:
        """The masked value of each row that holds a credential."""
        changes: dict[int, Any] = {}
        for rows in suspects:
            self._limits.check()
            [value] = field.column.to_list(rows[0], rows[0] + 1)
            if (masked := plain(value, field.label)) != plain(value, masking=False):
                changes.update(dict.fromkeys(rows, masked))
        return changes

    def _changed(self, field: Field, changes: dict[int, Any]) -> Field:
        """The field as a new column of text, with these rows changed."""
        originals = field.column.to_list(0, self._source.rows)
        values = []
        for row, value in enumerate(originals):
            self._limits.check()
            values.append(changes[row] if row in changes else plain(value, masking=False))
        if changes:
            self.masked.append(field.name)
        if any(type(value) in (list, dict) for value in values):
            texts, sql_type = list(map(as_json, values)), "JSON"
        else:
            texts = list(map(as_text, values))
            sql_type = "VARCHAR" if changes else sql_type_of(originals)
        return replace(field, column=self._source.text_column(texts), sql_type=sql_type)

    # Tables of names and values, where the row `password | hunter2` holds a credential.

    def _keys(self, masked: list[Field]) -> list[Cells]:
        """The cells such as `password` that bear on these fields, read by the query or not."""
        texts = []
        for field in self._source.fields:
            if not field.column.may_hold_text or not any(self._bears_on(field, m) for m in masked):
                continue
            field = self._readable(field)
            if self._holds[field.name] == Holds.TEXT:
                texts.append(field)
            elif self._holds[field.name] == Holds.OBJECTS:
                values = field.column.to_list(0, self._source.rows)
                strings = [value if type(value) is str else None for value in values]
                texts.append(replace(field, column=self._source.text_column(strings)))
        return [cells for cells in self._search.possible_keys(texts) if is_key(cells.text)]

    def _bears_on(self, keys: Field, values: Field) -> bool:
        if keys.name == values.name:
            return False
        return self._source.rows <= SHORT_TABLE or self._names(keys, values)

    def _names(self, keys: Field, values: Field) -> bool:
        first, second = self._positions[keys.name], self._positions[values.name]
        return names_values(self._labels, first, second, self._index_levels)

    def _changes_beside(self, field: Field, keys: list[Cells]) -> dict[int, Any]:
        changes: dict[int, Any] = {}
        for key in keys:
            if not self._bears_on(key.field, field):
                continue
            is_named = self._names(key.field, field)
            for row in key.rows:
                self._limits.check()
                [value] = field.column.to_list(row, row + 1)
                if is_secret_of(key.text, as_text(plain(value, masking=False)) or "", is_named):
                    changes[row] = MARK
        return changes
