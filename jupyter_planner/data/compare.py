"""Say what an attempt did to the variables, in counts and names, and warn of the accidents."""

from __future__ import annotations

import ast
import io
import types
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..plan.model import Change
from .blanks import Blanks
from .joins import Join
from .kinds import PLOTTING, column_types, is_a, is_lazy, is_series, is_table
from .lineage import Lineage, Origin
from .table_view import TableView
from .values import listed

LARGE_SHARE = 0.3
"""Losing this share of the rows earns a warning."""
_LISTED = 6
_NOT_UNIQUE = "; the join's keys are not unique"
_CODE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType, type)


def compare(
    before: Mapping[str, Any],
    after: Mapping[str, Any],
    names: Iterable[str],
    code: ast.Module,
    first_rows: Mapping[str, int] | None = None,
    joins: Sequence[Join] = (),
) -> list[Change]:
    """The changes to the variables in `names`, tables first.

    `before` and `after` also hold the other variables, which the code may have used as inputs.
    `first_rows` has the length of the first table that the code gave to each variable.
    Any of `joins` that multiplied rows, where no variable shows that, is a change of its own.
    """
    shown = [n for n in names if not _is_noise(n, after[n] if n in after else before[n])]
    if not shown and not joins:
        return []
    comparison = _Comparison(before, after, code, first_rows or {})
    changes = [comparison.change(name) for name in shown]
    changes.sort(key=lambda change: comparison.rank(change.name))
    return changes + comparison.hidden_joins(joins)


class _Comparison:
    def __init__(
        self,
        before: Mapping[str, Any],
        after: Mapping[str, Any],
        code: ast.Module,
        first_rows: Mapping[str, int],
    ) -> None:
        self.before, self.after, self.first_rows = before, after, first_rows
        self.lineage = Lineage(code, self._is_table)
        self.origins = self.lineage.origins
        self.blanks = Blanks(code)
        self._joined_to: set[int] = set()
        """The lengths of the variables that were made with a join."""
        self._multiplied_to: set[int] = set()
        """The lengths of the variables that have a warning of multiplied rows."""
        self._lost: set[tuple[str, int]] = set()
        """The losses that have a warning: the table, and how many of its rows are left."""

    def _is_table(self, name: str) -> bool:
        values = self.before.get(name), self.after.get(name)
        return any(is_table(value) or is_series(value) for value in values)

    def rank(self, name: str) -> int:
        value = self.after.get(name, self.before.get(name))
        if is_table(value) or is_lazy(value):
            return 0
        return 1 if hasattr(type(value), "shape") else 2

    def change(self, name: str) -> Change:
        kind = "changed" if name in self.before else "made"
        if name not in self.after:
            return Change(name, "deleted", "deleted", "deleted")
        try:
            return Change(name, kind, *self._describe(name))
        except Exception:  # A broken subclass must not fail a step that succeeded.
            label = type(self.after[name]).__name__
            return Change(name, kind, label, label)

    def hidden_joins(self, joins: Sequence[Join]) -> list[Change]:
        """Warnings for the joins that `change` has not warned of. A join in a loop gets one."""
        found: dict[str, Change] = {}
        for join in joins:
            if join.rows not in self._multiplied_to and self._looks_like_an_accident(join):
                name = f"join on {_listed(join.keys)}" if join.keys else "a join"
                rows = f"{join.left_rows:,} → {join.rows:,}"
                warning = f"rows multiplied: {rows}{_NOT_UNIQUE}"
                found.setdefault(name, Change(name, "made", f"{rows} rows", warnings=(warning,)))
        return list(found.values())[:_LISTED]

    def _looks_like_an_accident(self, join: Join) -> bool:
        """A left join of customers to their orders is meant, if the step goes on to add it up."""
        return join.is_many_to_many or join.rows in self._joined_to

    def _describe(self, name: str) -> tuple[str, str, tuple[str, ...]]:
        value = self.after[name]
        new, old = TableView.of(value), TableView.of(self.before.get(name))
        if new is None:
            if name not in self.before:
                return _outline(value), type(value).__name__, ()
            return *_other_change(self.before[name], value), ()
        warnings = tuple(self._warnings(name, old, new))
        if self.before.get(name) is value:  # Through a view, or inside its cells.
            return "values changed", "", warnings
        if old is not None and old.series == new.series:
            return *_table_change(old, new), warnings
        if new.series:
            return _outline(value), f"{type(value).__name__} of {new.columns[''].type}", warnings
        return _outline(value), f"columns {_listed(new.columns)}" if new.columns else "", warnings

    def _input(self, name: str) -> TableView | None:
        # What the code assigned without using its old value is an input as it is now.
        fresh = name in self.lineage.loads
        return TableView.of(
            self.before[name] if name in self.before and not fresh else self.after.get(name)
        )

    def _rows_of_input(self, name: str, table: TableView) -> int:
        """The rows of a join's input, which the join's own result may since have replaced."""
        loaded_once = name in self.lineage.first_loaded and self.lineage.loads[name] == 1
        replaced = loaded_once and self.origins[name].source == name
        return self.first_rows.get(name, table.rows) if replaced else table.rows

    def _warnings(self, name: str, old: TableView | None, new: TableView) -> Iterable[str]:
        origin = self.origins.get(name)
        if origin is None:  # Changed in place, or by a function.
            origin, source = Origin(name), old
        else:
            source = self._input(origin.source)
        if origin.joined:
            self._joined_to.add(new.rows)
        rows = self._rows_of_input(origin.source, source) if source else 0
        if not new.rows:
            if new.columns and not origin.built and (source is None or rows):
                yield "the result is empty"
            return
        if source and rows and not origin.reshaped:
            # The distinct values of some columns are meant to be fewer than the rows.
            lists_values = origin.distinct and not source.columns.keys() <= new.columns.keys()
            if new.rows > rows or not lists_values:
                yield from self._row_warnings(name, origin, rows, new)
        if source and not origin.built:
            inputs = [source, *filter(None, map(self._input, origin.joined))]
            if emptied := [
                label
                for label, column in new.columns.items()
                if column.all_missing
                and not self.blanks.include(label, is_new=label not in source.columns)
                and not any(label in g.columns and g.columns[label].all_missing for g in inputs)
            ]:
                yield "all values are missing" + ("" if new.series else f" in {_listed(emptied)}")

    def _row_warnings(self, name: str, origin: Origin, rows: int, new: TableView) -> Iterable[str]:
        replaced = origin.source == name
        others = [self._input(other) for other in origin.joined]
        sizes = [other.rows for other in others if other]
        of = "" if replaced else f" of {origin.source}"
        if new.rows > rows:
            if origin.how == "left" or (replaced and origin.joined and origin.how != "outer"):
                expected = rows
            elif not origin.joined:
                expected = 2 * rows - 1 if replaced and name in self.origins else new.rows
            elif len(sizes) < len(others) and not replaced:
                expected = new.rows  # The size of the other side is not known.
            else:
                expected = rows + sum(sizes) if origin.how == "outer" else max([rows, *sizes])
            if new.rows > expected:
                self._multiplied_to.add(new.rows)
                hint = _NOT_UNIQUE if origin.joined else ""
                yield f"rows{of} multiplied: {rows:,} → {new.rows:,}{hint}"
        elif rows - new.rows >= LARGE_SHARE * rows and new.rows not in sizes:
            selected = (origin.filtered or origin.joined) and not new.series
            # What is made from a filtered table has not lost those rows a second time.
            is_news = replaced or (origin.source, new.rows) not in self._lost
            if (replaced or selected) and is_news and not self._is_split(origin.source, rows):
                self._lost.add((origin.source, new.rows))
                share = min(99, round(100 * (rows - new.rows) / rows))
                yield f"{share}% of the rows{of} lost: {rows:,} → {new.rows:,}"

    def _is_split(self, source: str, rows: int) -> bool:
        """Whether the tables made from the source share out its rows between them."""
        names = [name for name, origin in self.origins.items() if origin.source == source]
        tables = [TableView.of(self.after.get(name)) for name in names]
        parts = [table.rows for table in tables if table and not table.series and table.rows < rows]
        return len(parts) > 1 and sum(parts) in (rows, 2 * rows)


def _table_change(old: TableView, new: TableView) -> tuple[str, str]:
    schema = _schema_change(
        {name: column.type for name, column in old.columns.items()},
        {name: column.type for name, column in new.columns.items()},
    )
    edited, missing = [], []
    for name, column in new.columns.items():
        was = old.columns.get(name)
        if was and old.rows == new.rows and type(was) is type(column):
            if was.same(column):
                continue
            if was.type == column.type:
                edited.append(name)
        counts = was.missing() if was else 0, column.missing()
        if counts[0] != counts[1]:
            missing.append(f"{name} {f'{counts[0]:,} → ' if was else ''}{counts[1]:,}".strip())
    parts = list(schema)
    if old.rows != new.rows:
        difference = f"{new.rows - old.rows:+,}".replace("-", "−")
        parts.insert(0, f"{old.rows:,} → {new.rows:,} rows ({difference})")
    if edited:
        parts.append("values changed" + ("" if new.series else f" in {_listed(edited)}"))
    if missing:
        parts.append(f"missing: {_listed(missing)}")
    return "; ".join(parts) or f"{new.rows:,} rows, same values", "; ".join(schema)


def _schema_change(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    kept = [name for name in new if name in old]
    groups = {
        "added": [name for name in new if name not in old],
        "dropped": [name for name in old if name not in new],
        "retyped": [f"{n} {old[n]} → {new[n]}".strip() for n in kept if old[n] != new[n]],
    }
    parts = [f"{verb} {_listed(names)}" for verb, names in groups.items() if names]
    return parts or (["columns reordered"] if kept != list(old) else [])


def _other_change(old: Any, new: Any) -> tuple[str, str]:
    if is_lazy(old) and is_lazy(new):
        schema = "; ".join(_schema_change(column_types(old), column_types(new)))
        return schema or _outline(new), schema
    was, now = _outline(old), _outline(new)
    kinds = type(old).__name__, type(new).__name__
    return (
        f"{now}, changed" if was == now else f"{was} → {now}",
        kinds[1] if kinds[0] == kinds[1] else " → ".join(kinds),
    )


def _outline(value: Any) -> str:
    """The type and size of a value. Only libraries that we know are asked for a size."""
    label = type(value).__name__
    if table := TableView.of(value):
        if table.series:
            return f"{label} of {table.rows:,}"
        return f"{table.rows:,} × {len(table.schema):,}"
    if is_a(value, "numpy", "ndarray") or is_a(value, "scipy", "spmatrix", "sparray"):
        return f"{' × '.join(f'{n:,}' for n in value.shape)} {value.dtype.name} array".strip()
    for container in (list, tuple, dict, set, frozenset, deque):
        if issubclass(type(value), container):
            return f"{label} of {container.__len__(value):,}"
    return f"lazy {label}" if is_lazy(value) else label


def _is_noise(name: str, value: Any) -> bool:
    cls = type(value)
    if name.startswith("_") or issubclass(cls, (*_CODE, io.IOBase)):
        return True
    if (cls in (list, tuple) and value) or (is_a(value, "numpy", "ndarray") and value.size):
        # What `subplots` and `plot` return.
        cls = type(value[0] if cls in (list, tuple) else value.flat[0])
    return str(cls.__module__).partition(".")[0] in PLOTTING


def _listed(names: Iterable[str]) -> str:
    return listed((name if len(name) <= 60 else f"{name[:59]}…" for name in names), _LISTED)
