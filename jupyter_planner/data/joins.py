"""Measure a join that has just run. `kernel/joins.py` catches the calls."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Join:
    """A join that repeated rows of its left table."""

    keys: tuple[str, ...]
    """The left table's key columns, as far as they are given by name."""
    how: str
    left_rows: int
    rows: int
    is_many_to_many: bool
    """Some key is repeated in both tables, so rows of each are repeated in the result."""


def of_pandas(merge: Any, result: Any, left_indexer: Any, right_indexer: Any) -> Join | None:
    """Each indexer gives, for each row of the result, its row in that table, or -1 for none."""
    if left_indexer is None or right_indexer is None:  # That table's rows are each used once.
        return None
    matched = (left_indexer >= 0) & (right_indexer >= 0)
    repeated = _is_repeated(left_indexer[matched])
    if not repeated.any():
        return None
    is_many_to_many = bool((repeated & _is_repeated(right_indexer[matched])).any())
    keys = _names(list(merge.left_on))
    return Join(keys, merge.how, len(merge.left), len(result), is_many_to_many)


def of_polars(
    result: Any, left: Any, other: Any, on: Any = None, how: str = "inner", **options: Any
) -> Join | None:
    """After `result`, this takes the arguments of `DataFrame.join`."""
    if how not in ("inner", "left", "right", "full"):
        return None
    left_on, right_on = (
        (options.get("left_on"), options.get("right_on")) if on is None else (on, on)
    )
    repeats = _repeated_keys(other, right_on)
    if repeats.is_empty():
        return None
    nulls = {name: options[name] for name in ("nulls_equal", "join_nulls") if name in options}

    def meets_repeats(keys: Any) -> bool:
        pairs = {"left_on": keys.columns, "right_on": repeats.columns}
        return (
            not keys.lazy().join(repeats.lazy(), how="semi", **pairs, **nulls).collect().is_empty()
        )

    if not meets_repeats(left.select(left_on)):
        return None
    is_many_to_many = meets_repeats(_repeated_keys(left, left_on))
    return Join(_names(left_on), how, len(left), len(result), is_many_to_many)


def _is_repeated(rows: Any) -> Any:
    """For each of these row numbers, whether it occurs more than once."""
    return (sys.modules["numpy"].bincount(rows) > 1)[rows]


def _repeated_keys(table: Any, on: Any) -> Any:
    keys = table.select(on)
    return keys.filter(keys.is_duplicated()).unique()


def _names(on: Any) -> tuple[str, ...]:
    keys = on if isinstance(on, list | tuple) else [on]
    return tuple(key for key in keys if isinstance(key, str))
