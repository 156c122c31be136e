"""Measure a join that has just run. `kernel/joins.py` catches the calls."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Join:
    keys: tuple[str, ...]
    """The left table's key columns, as far as they are given by name."""
    how: str
    left_rows: int
    rows: int
    is_many_to_many: bool
    """Some key is repeated in both tables, so rows of each are repeated in the result."""

    @property
    def may_be_an_accident(self) -> bool:
        return self.is_many_to_many or (self.how == "left" and self.rows > self.left_rows)


def of_pandas(merge: Any, result: Any, left_indexer: Any, right_indexer: Any) -> Join:
    """Each indexer gives, for each row of the result, its row in that table, or -1 for none."""
    is_many_to_many = _pairs_repeats(left_indexer, right_indexer)
    keys = _names(list(merge.left_on))
    return Join(keys, merge.how, len(merge.left), len(result), is_many_to_many)


def of_polars(
    result: Any, left: Any, other: Any, on: Any = None, how: str = "inner", **options: Any
) -> Join:
    """After `result`, this takes the arguments of `DataFrame.join`."""
    left_on = options.get("left_on") if on is None else on
    right_on = options.get("right_on") if on is None else on
    is_many_to_many = how in ("inner", "left", "right", "full") and _share_a_repeated_key(
        left.select(left_on), other.select(right_on), options
    )
    return Join(_names(left_on), how, len(left), len(result), is_many_to_many)


def _pairs_repeats(left_rows: Any, right_rows: Any) -> bool:
    """Whether some row of a pandas result is made of two rows that each occur in others too."""
    if left_rows is None or right_rows is None:  # That table's rows are each used once.
        return False
    repeated = _is_repeated(left_rows)
    return bool(repeated.any() and (repeated & _is_repeated(right_rows)).any())


def _is_repeated(rows: Any) -> Any:
    """For each of these row numbers, whether it occurs more than once. -1 never does."""
    from_one = rows + 1
    counts = sys.modules["numpy"].bincount(from_one, minlength=1)
    counts[0] = 0
    return (counts > 1)[from_one]


def _share_a_repeated_key(left_keys: Any, right_keys: Any, options: Mapping[str, Any]) -> bool:
    """The shorter Polars table is searched first, since it usually has no repeats."""
    short, long = sorted((left_keys, right_keys), key=len)
    repeats = short.filter(short.is_duplicated())
    if repeats.is_empty():
        return False
    nulls = {name: options[name] for name in ("nulls_equal", "join_nulls") if name in options}
    pairs = {"left_on": long.columns, "right_on": short.columns}
    # Lazily, because the eager `join` is being watched.
    matches = long.lazy().join(repeats.lazy(), how="semi", **pairs, **nulls).collect()
    return bool(matches.is_duplicated().any())


def _names(on: Any) -> tuple[str, ...]:
    keys = on if isinstance(on, list | tuple) else [on]
    return tuple(key for key in keys if isinstance(key, str))
