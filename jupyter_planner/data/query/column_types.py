"""Tell what a column holds, and give a pandas column a type that DuckDB reads exactly."""

from __future__ import annotations

import datetime
import sys
from contextlib import suppress
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from ..kinds import is_a
from ..table_view import Column, PandasColumn, PolarsColumn
from ..values import is_missing


class Holds(Enum):
    FLAGS = auto()
    QUANTITIES = auto()
    """Numbers, dates and times."""
    TEXT = auto()
    NESTED = auto()
    """Lists and records, in types that DuckDB reads."""
    OBJECTS = auto()
    """What DuckDB cannot read, or would guess at. Each value has to be converted in Python."""


_PLAIN_OBJECTS = {
    "boolean": "boolean",
    "integer": "Int64",
    "floating": "Float64",
    "mixed-integer-float": "Float64",
    "timedelta": "timedelta64[ns]",
}
"""The pandas type for each kind of object column. DuckDB would guess it from a sample."""
_SQL_TYPES = {datetime.date: "DATE", datetime.time: "TIME"}


def readable(column: Column) -> tuple[Column, Holds]:
    """The column, converted only if it has to be, and what it holds."""
    if isinstance(column, PandasColumn):
        values, holds = _from_pandas(column.values)
        return PandasColumn(values, column.type), holds
    if isinstance(column, PolarsColumn):
        return column, _in_polars(column.values.dtype)
    return column, _in_arrow(column.values.type)


def sql_type_of(values: list[Any]) -> str:
    """The type as which SQL can read the text of these Python objects and lose nothing."""
    present = [value for value in values if not is_missing(value)]
    types = set(map(type, present))
    if types == {Decimal} and all(value.is_finite() for value in present):
        places = max(0, *(-value.as_tuple().exponent for value in present))
        digits = max(value.adjusted() for value in present) + 1
        return f"DECIMAL(38, {places})" if max(digits, 0) + places <= 38 else "DOUBLE"
    if types == {int} and max(map(abs, present)) < 2**127:
        return "HUGEINT"
    return _SQL_TYPES.get(types.pop(), "VARCHAR") if len(types) == 1 else "VARCHAR"


def time_zone(column: Column) -> str | None:
    dtype = getattr(column.values, "dtype", None)
    if dtype is None:
        dtype = column.values.type
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    return None if zone is None else str(zone)


def _from_pandas(values: Any) -> tuple[Any, Holds]:
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    dtype = values.dtype
    if min(getattr(getattr(values, "_ndarray", values), "strides", [0])) < 0:
        values = values.copy()  # DuckDB 1 cannot read an array that runs backwards.
    if is_a(dtype, "pandas", "ArrowDtype"):
        return values, _in_arrow(dtype.pyarrow_dtype)
    if is_a(dtype, "pandas", "StringDtype"):
        if dtype.name == "str" and sys.modules["duckdb"].__version__.startswith("1."):
            # Early releases of DuckDB do not know the text type of pandas 3:
            # https://github.com/duckdb/duckdb-python/issues/278
            values = values.to_numpy(object, na_value=None)
        return values, Holds.TEXT
    if is_a(dtype, "pandas", "PeriodDtype", "IntervalDtype"):
        return _from_pandas(pandas.Categorical(values))
    if is_a(dtype, "pandas", "CategoricalDtype") and len(dtype.categories):
        if dtype.categories.inferred_type in ("period", "interval"):
            return values.rename_categories(str), Holds.TEXT
        if dtype.categories.inferred_type == "string":
            return values, Holds.TEXT
    if is_a(dtype, "pandas", "CategoricalDtype", "SparseDtype"):
        return _from_pandas(numpy.asarray(values))
    if dtype.kind == "b":
        return values, Holds.FLAGS
    if dtype.kind in "iufmM":
        if isinstance(dtype, numpy.dtype) and dtype.kind == "f" and dtype.itemsize not in (4, 8):
            values = values.astype("float64")
        elif isinstance(dtype, numpy.dtype) and not dtype.isnative:
            values = values.astype(dtype.newbyteorder())
        return values, Holds.QUANTITIES
    if not (isinstance(dtype, numpy.dtype) and dtype.kind == "O"):
        return values, Holds.OBJECTS
    kind = pandas.api.types.infer_dtype(values, skipna=True)
    if kind == "string":
        return values, Holds.TEXT
    with suppress(TypeError, ValueError, OverflowError):  # Too large, or in several time zones.
        if kind in ("date", "datetime"):
            return pandas.to_datetime(values).array, Holds.QUANTITIES
        if kind in _PLAIN_OBJECTS:
            return _from_pandas(pandas.array(values, dtype=_PLAIN_OBJECTS[kind]))
    return values, Holds.OBJECTS


def _in_polars(dtype: Any) -> Holds:
    name = dtype.base_type().__name__
    if name == "Boolean":
        return Holds.FLAGS
    if name in ("String", "Categorical", "Enum"):
        return Holds.TEXT
    if dtype.is_nested():
        return Holds.NESTED
    is_read = name not in ("Int128", "UInt128", "Float16")
    is_quantity = dtype.is_numeric() or dtype.is_temporal() or name == "Null"
    return Holds.QUANTITIES if is_quantity and is_read else Holds.OBJECTS


def _in_arrow(dtype: Any) -> Holds:
    types = sys.modules["pyarrow"].types
    if types.is_dictionary(dtype):
        return _in_arrow(dtype.value_type)
    if types.is_boolean(dtype):
        return Holds.FLAGS
    if str(dtype) in ("string", "large_string", "string_view"):
        return Holds.TEXT
    if types.is_nested(dtype):
        return Holds.NESTED
    is_quantity = types.is_primitive(dtype) or types.is_decimal128(dtype)
    return Holds.QUANTITIES if is_quantity and not types.is_float16(dtype) else Holds.OBJECTS
