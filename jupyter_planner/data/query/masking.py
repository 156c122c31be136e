"""Mask a table's credentials before a query sees it, since SQL can slice a key past a redactor.

DuckDB picks out the few cells that may hold one, and the redactor reads those. A column is copied
only if something in it has to change.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..credentials import MARK, is_credentials_label, is_secret_beside
from ..values import is_missing, is_scalar
from .cells import as_json, as_text, names_credentials, plain
from .column_types import Holds, readable
from .database import Connection
from .limits import Limits
from .search import Rows, Search
from .source import Field, Source

_KEY_COLUMN = re.compile(r"(?i)(?:.*[_ ])?(?:key|name|setting|param\w*|var\w*|option|field|0)")
_VALUE_COLUMN = re.compile(r"(?i)(?:.*[_ ])?(?:values?|val|setting)")


class Masker:
    """Masks the fields of one source. The connection sees them only while it searches them."""

    def __init__(self, source: Source, connection: Connection, limits: Limits) -> None:
        self._source = source
        self._search = Search(source, connection)
        self._limits = limits
        self._holds: dict[str, Holds] = {}
        self.masked: list[str] = []
        """The names of the fields in which something has been masked."""

    def mask(self, wanted: Sequence[Field]) -> list[Field]:
        """The fields as the query may see them."""
        fields = [self._readable(field) for field in wanted]
        searched = [f for f in fields if self._holds[f.name] not in (Holds.FLAGS, Holds.QUANTITIES)]
        labels = self._labels() if searched else []
        suspects = self._search.suspects(
            [f for f in searched if self._holds[f.name] != Holds.OBJECTS]
        )
        return [self._masked(field, suspects.get(field.name), labels) for field in fields]

    def _readable(self, field: Field) -> Field:
        self._limits.check()
        column, self._holds[field.name] = readable(field.column)
        return replace(field, column=column)

    def _masked(
        self, field: Field, suspects: list[Rows] | None, labels: list[tuple[Field, str, Rows]]
    ) -> Field:
        holds = self._holds[field.name]
        if holds != Holds.FLAGS and names_credentials(field.label):
            self.masked.append(field.name)
            values = field.column.to_list(0, self._source.rows)
            marks = [None if is_scalar(v) and is_missing(v) else MARK for v in values]
            return replace(field, column=self._source.text_column(marks), is_text=True)
        if holds in (Holds.FLAGS, Holds.QUANTITIES):
            return field
        changes = self._changes_beside(field, labels)
        if holds == Holds.OBJECTS:
            return self._rewritten(field, changes, mask_all=True)
        if suspects is None:  # Its type spells out a credential, as an enum's may.
            return self._rewritten(field, changes, mask_all=True)
        for rows in suspects:
            self._limits.check()
            [value] = field.column.to_list(rows[0], rows[0] + 1)
            if (masked := plain(value, field.label)) != plain(value, masking=False):
                for row in rows:
                    changes.setdefault(row, masked)
        return self._rewritten(field, changes, mask_all=False) if changes else field

    def _rewritten(self, field: Field, changes: dict[int, Any], mask_all: bool) -> Field:
        """The field as a new column of text, or of JSON if it holds nested values."""
        values: list[Any] = []
        known: dict[str, Any] = {}
        for row, value in enumerate(field.column.to_list(0, self._source.rows)):
            self._limits.check()
            if row in changes:
                values.append(changes[row])
            elif type(value) is not str:
                values.append(plain(value, field.label, mask_all))
            elif not mask_all:
                values.append(value)
            else:
                if value not in known:
                    known[value] = plain(value, field.label)
                values.append(known[value])
        is_json = any(type(value) in (list, dict) for value in values)
        texts = list(map(as_json if is_json else as_text, values))
        if changes or any(MARK in text for text in texts if text):
            self.masked.append(field.name)
        return replace(
            field, column=self._source.text_column(texts), is_text=not is_json, is_json=is_json
        )

    # Tables of names and values, where the row `password | hunter2` holds a credential.

    def _labels(self) -> list[tuple[Field, str, Rows]]:
        """Each cell such as `password`, in any column: its field, its text and its rows."""
        texts, found = [], []
        for field in self._source.fields:
            if field.column.may_hold_text:
                field = self._readable(field)
                if self._holds[field.name] == Holds.TEXT:
                    texts.append(field)
                elif self._holds[field.name] == Holds.OBJECTS:
                    values = field.column.to_list(0, self._source.rows)
                    strings = [plain(v, masking=False) if type(v) is str else None for v in values]
                    texts.append(replace(field, column=self._source.text_column(strings)))
        for field, text, rows in self._search.labels(texts):
            if is_credentials_label(text.strip()):
                found.append((field, text.strip(), rows))
        return found

    def _changes_beside(
        self, field: Field, labels: list[tuple[Field, str, Rows]]
    ) -> dict[int, Any]:
        changes: dict[int, Any] = {}
        for key, label, rows in labels:
            if key.name == field.name:
                continue
            certain = self._is_value_of(key, field)
            for row in rows:
                self._limits.check()
                [value] = field.column.to_list(row, row + 1)
                text = as_text(plain(value, masking=False)) or ""
                is_named = certain and text and names_credentials(label)
                if is_named or is_secret_beside(label, text, certain):
                    changes[row] = MARK
        return changes

    def _is_value_of(self, key: Field, field: Field) -> bool:
        """Whether the cells of `key` name those of `field`, and do not merely share their rows."""
        names = [each.name for each in self._source.fields]
        is_next = names.index(field.name) == names.index(key.name) + 1
        if field.is_index:
            return False
        if key.is_index or _VALUE_COLUMN.fullmatch(field.label):
            return True
        return is_next and (len(names) == 2 or bool(_KEY_COLUMN.fullmatch(key.label)))
