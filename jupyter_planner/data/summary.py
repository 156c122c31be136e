"""Count what a column or an array holds, exactly, and with at most a passing copy of it."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from .kinds import is_a
from .table_view import ArrowColumn, Column, PandasColumn, PolarsColumn
from .values import is_missing, is_scalar_type

FEW = 6
"""Up to this many distinct numbers or times are counted one by one."""
_COMMONEST = 30
"""How many of the commonest values are kept of any other column."""
_BLOCK = 65_536
"""Values that fit in the processor's cache."""
_NUMBERS = {"int", "float", "Decimal"}
_TIMES = {"Timestamp", "datetime", "date", "Timedelta", "timedelta", "time", "Period"}


@dataclass
class Summary:
    length: int
    missing: int = 0
    distinct: int | None = None
    """None for values that are not scalars, which are not compared."""
    kinds: list[str] = field(default_factory=list)
    """The names of the values' types, if they are mixed or are not scalars."""
    extremes: tuple[Any, Any] | None = None
    """The least and the greatest, of numbers and times."""
    moments: tuple[float, float] | None = None
    """The mean and the standard deviation."""
    commonest: list[tuple[Any, int]] = field(default_factory=list)


def summarise(column: Column) -> Summary:
    """Summarise a column, with its own library where possible, which is much faster."""
    summary = None
    if isinstance(column, PandasColumn):
        summary = _of_pandas(column.values)
    elif isinstance(column, PolarsColumn):
        summary = _of_polars(column.values)
    elif isinstance(column, ArrowColumn):
        summary = _of_arrow(column.values)
    return summary or summarise_values(column.to_list(0, len(column.values)))


def summarise_array(array: Any) -> Summary:
    """Summarise all the values of a NumPy array. Masked ones count as missing."""
    is_masked = is_a(array, "numpy", "MaskedArray")
    values = array.compressed() if is_masked else sys.modules["numpy"].asarray(array).ravel("K")
    if values.dtype.kind in "biufmM":
        return _by_sorting(values, array.size, lambda position: values[position])
    summary = summarise_values(values.tolist())
    summary.missing += array.size - summary.length
    summary.length = array.size
    return summary


def summarise_values(values: Sequence[Any]) -> Summary:
    if not all(map(is_scalar_type, set(map(type, values)))):
        present = [value for value in values if not is_missing(value)]
        kinds = sorted({type(value).__name__ for value in present})
        return Summary(len(values), len(values) - len(present), kinds=kinds)
    return _by_counting(values)


def _by_counting(values: Sequence[Any]) -> Summary:
    """Summarise scalars in Python."""
    counts = Counter(values)
    summary = Summary(len(values))
    types = set(map(type, counts))
    if types != {str}:
        for value in [v for v in counts if type(v) is not str and is_missing(v)]:
            summary.missing += counts.pop(value)
        types = set(map(type, counts))
    summary.distinct = len(counts)
    summary.commonest = counts.most_common(_COMMONEST)
    kinds = sorted({_kind(cls) for cls in types})
    if counts and set(kinds) <= _NUMBERS:
        summary.extremes = min(counts), max(counts)
        summary.moments = _moments_of_counts(counts)
    elif len(kinds) > 1:
        summary.kinds = kinds
    elif set(kinds) & _TIMES:
        with suppress(TypeError, ValueError):  # Only some have a zone, or periods differ in length.
            summary.extremes = min(counts), max(counts)
    return summary


def _never_repeats(length: int, texts_between: Callable[[int, int], Any]) -> bool:
    """Whether a long column of text is shown to be a key by its hashes, which all differ.

    That takes a fraction of the time and memory of a count. False means that it has to be counted.
    """
    if length <= _BLOCK or not _has_numpy() or len(set(texts_between(0, _BLOCK))) < _BLOCK:
        return False
    numpy = sys.modules["numpy"]
    hashes = numpy.empty(length, "int64")
    for start in range(0, length, _BLOCK):
        texts = texts_between(start, start + _BLOCK)
        hashes[start : start + _BLOCK] = numpy.fromiter(map(hash, texts), "int64", len(texts))
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()


def _kind(cls: type) -> str:
    """The name of a value's kind. NumPy's `int64` counts as `int`."""
    if issubclass(cls, Decimal) or cls.__module__ != "numpy":
        return cls.__name__
    return cls.__name__.rstrip("0123456789_").removeprefix("u")


def _moments_of_counts(counts: Counter[Any]) -> tuple[float, float] | None:
    total = counts.total()
    if total < 2 or any(abs(value) > 1e150 for value in counts):
        return None
    mean = math.fsum(float(value) * count for value, count in counts.items()) / total
    squares = math.fsum((float(value) - mean) ** 2 * count for value, count in counts.items())
    return mean, math.sqrt(squares / (total - 1))


def _of_pandas(values: Any) -> Summary | None:
    def value_in(array: Any) -> Callable[[int], Any]:
        return lambda position: array[position : position + 1].tolist()[0]

    if is_a(values, "numpy", "ndarray") and values.dtype.kind in "biuf":
        return _by_sorting(values, len(values), value_in(values))
    if is_a(values, "numpy", "ndarray"):
        return _of_objects(values)
    if is_a(values, "pandas", "ArrowExtensionArray"):
        return _of_arrow(values.__arrow_array__())
    if is_a(values, "pandas", "DatetimeArray", "TimedeltaArray", "PeriodArray"):
        return _by_sorting(values.asi8.view("m8[ns]"), len(values), value_in(values))
    if is_a(values, "pandas", "BaseMaskedArray"):
        present = values.dropna().to_numpy(values.dtype.numpy_dtype)
        return _by_sorting(present, len(values), value_in(present))
    if is_a(values, "pandas", "Categorical"):
        return _of_categories(values)
    return None


def _of_objects(values: Any) -> Summary | None:
    """A quicker way for the text columns of pandas 2."""
    infer = sys.modules["pandas"].api.types.infer_dtype
    if infer(values, skipna=True) != "string":
        return None
    is_key = _never_repeats(len(values), lambda start, end: values[start:end].tolist())
    if is_key and infer(values, skipna=False) == "string":
        return Summary(len(values), distinct=len(values))
    return _by_counting(values.tolist())


def _of_categories(values: Any) -> Summary:
    numpy = sys.modules["numpy"]
    counts = numpy.bincount(values.codes[values.codes >= 0], minlength=len(values.categories))
    first = numpy.argsort(-counts, kind="stable")[:_COMMONEST]
    commonest = [(values.categories[code], int(counts[code])) for code in first if counts[code]]
    missing = len(values) - int(counts.sum())
    return Summary(len(values), missing, int(numpy.count_nonzero(counts)), commonest=commonest)


def _of_polars(series: Any) -> Summary | None:
    dtype = series.dtype
    if dtype.is_nested():
        return Summary(len(series), series.null_count(), kinds=[dtype.base_type().__name__.lower()])
    present = series.drop_nulls()
    if dtype.base_type().__name__ in ("String", "Categorical", "Enum", "Boolean"):
        if _never_repeats(len(present), lambda start, end: present[start:end].to_list()):
            return Summary(len(series), series.null_count(), distinct=len(present))
        counts = present.rename("value").value_counts()
        commonest = counts.top_k(_COMMONEST, by="count").sort("count", descending=True).rows()
        return Summary(len(series), series.null_count(), len(counts), commonest=commonest)
    is_number = (dtype.is_integer() or dtype.is_float()) and "128" not in str(dtype)
    if not _has_numpy() or not (is_number or dtype.is_temporal()):
        return None
    numbers = present.to_physical().to_numpy()
    return _by_sorting(numbers, len(series), present.item, has_mean=is_number)


def _of_arrow(array: Any) -> Summary | None:
    import pyarrow.compute

    compute: Any = pyarrow.compute
    types, dtype = pyarrow.types, array.type
    if types.is_nested(dtype):
        return Summary(len(array), array.null_count, kinds=[str(dtype).partition("<")[0]])
    is_number = types.is_integer(dtype) or types.is_floating(dtype)
    if _has_numpy() and (is_number or types.is_timestamp(dtype) or types.is_date(dtype)):
        present = array.drop_null()
        numbers = present.to_numpy(zero_copy_only=False)
        return _by_sorting(numbers, len(array), lambda position: present[position].as_py())
    if types.is_dictionary(dtype):
        return _of_arrow(array.cast(dtype.value_type))
    if not (types.is_string(dtype) or types.is_large_string(dtype) or types.is_boolean(dtype)):
        return None
    present = array.drop_null()
    if _never_repeats(len(present), lambda a, b: present[a:b].to_numpy(zero_copy_only=False)):
        return Summary(len(array), array.null_count, distinct=len(present))
    tally = present.value_counts()
    commonest = []
    if len(tally):
        first = compute.top_k_unstable(tally.field("counts"), _COMMONEST)
        commonest = [(row["values"], row["counts"]) for row in tally.take(first).to_pylist()]
    return Summary(len(array), array.null_count, len(tally), commonest=commonest)


def _has_numpy() -> bool:
    """Whether NumPy is there. Polars and Arrow can be installed without it."""
    with suppress(ImportError):
        import numpy  # noqa: F401
    return "numpy" in sys.modules


def _by_sorting(
    numbers: Any, length: int, value_at: Callable[[int], Any], has_mean: bool = True
) -> Summary:
    """Summarise a NumPy array. Sorting it finds the distinct values faster than hashing does.

    `length` counts missing values that were taken out already. `value_at` gives the value at a
    position as its own library shows it: a time with its zone, say.
    """
    numpy, kind = sys.modules["numpy"], numbers.dtype.kind
    if kind in "mM":  # As an integer, NaT is the least of all.
        numbers = numbers.view("int64")
        ordered = numpy.sort(numbers)
        ordered = ordered[ordered.searchsorted(numpy.iinfo("int64").min, side="right") :]
    elif kind == "f":  # NaN is sorted last.
        ordered = numpy.sort(numbers)
        ordered = ordered[: ordered.searchsorted(ordered.dtype.type("nan"))]
    else:
        ordered = numpy.sort(numbers)
    summary = Summary(length, length - len(ordered), distinct=0)
    if not len(ordered):
        return summary

    def shown(number: Any) -> Any:
        return value_at(int((numbers == number).argmax()))

    changes = ordered[1:] != ordered[:-1]
    summary.distinct = int(numpy.count_nonzero(changes)) + 1
    summary.extremes = shown(ordered[0]), shown(ordered[-1])
    if summary.distinct <= FEW:
        starts = [0, *(numpy.flatnonzero(changes) + 1).tolist()]
        ends = [*starts[1:], len(ordered)]
        counts = [(shown(ordered[a]), b - a) for a, b in zip(starts, ends, strict=True)]
        summary.commonest = sorted(counts, key=lambda pair: -pair[1])
    if has_mean and kind in "iuf" and len(ordered) > 1:
        summary.moments = _moments_of_array(ordered)
    return summary


def _moments_of_array(numbers: Any) -> tuple[float, float] | None:
    """The mean and the standard deviation, or None if there is an infinity.

    They are computed in blocks, since `std` would copy the array.
    """
    numpy = sys.modules["numpy"]
    with numpy.errstate(all="ignore"):
        mean = numbers.mean(dtype="float64")
        squares = 0.0
        for start in range(0, len(numbers), _BLOCK):
            deviations = numbers[start : start + _BLOCK].astype("float64") - mean
            squares += float(numpy.square(deviations, out=deviations).sum())
    deviation = math.sqrt(squares / (len(numbers) - 1))
    return (float(mean), deviation) if math.isfinite(deviation) else None
