"""Describe what is not a table: scalars, containers, arrays, estimators and functions."""

from __future__ import annotations

import inspect
import math
from itertools import islice
from types import FunctionType
from typing import Any

from .facts import MOST_COUNTED, facts
from .frames import label
from .kinds import is_a, package_of, plain_type
from .privacy import Privacy
from .summary import summarise_array
from .values import (
    COLLECTIONS,
    MAPPINGS,
    counted,
    fit,
    is_scalar,
    name_of,
    show,
    show_exactly,
    size,
    value_width,
)

_IN_A_LINE = 80
"""The characters of a value in the overview."""
_MOST_ITEMS = 2000
_ARRAY_SAMPLE = 1_000_000
_LIBRARIES = {
    "pandas": "pandas",
    "polars": "Polars",
    "pyarrow": "PyArrow",
    "numpy": "NumPy",
    "pyspark": "Spark",
    "dask": "Dask",
    "dask_expr": "Dask",
    "distributed": "Dask",
    "duckdb": "DuckDB",
    "sqlalchemy": "SQLAlchemy",
    "sklearn": "scikit-learn",
}


def type_name(value: object) -> str:
    cls = type(value)
    package = package_of(cls)
    if str(cls.__module__).startswith("pyspark.pandas"):
        return f"pandas-on-Spark {cls.__name__}"
    if package in ("builtins", "main__"):
        return cls.__name__
    return f"{_LIBRARIES.get(package, package)} {cls.__name__}"


def describe_object(value: Any, name: str, privacy: Privacy, budget: int, deep: bool) -> str:
    """What follows the type's name. `deep` adds lines with more detail, up to the budget."""
    cls = type(value)
    if is_scalar(value):
        if not privacy.allows(Privacy.SAMPLES):
            return ""
        return f" = {_whole(value, name, budget) if deep else show(value, name, _IN_A_LINE)}"
    if cls in MAPPINGS or cls in COLLECTIONS:
        return _container(value, name, privacy, budget, deep)
    if is_a(value, "numpy", "ndarray"):
        return _array(value, name, privacy, budget, deep)
    if is_a(value, "sklearn", "BaseEstimator") and not issubclass(cls, type):
        return _estimator(value, privacy, budget, deep)
    if cls is FunctionType:
        code = value.__code__  # Names only: a default is a value.
        count = code.co_argcount + code.co_kwonlyargcount
        return f" {name}({', '.join(code.co_varnames[:count])})"
    if is_a(value, "pandas", "Index") or is_a(value, "pyarrow", "Array", "ChunkedArray"):
        dtype = value.dtype if is_a(value, "pandas", "Index") else value.type
        length = f", {counted(len(value), 'value')}" if privacy.allows(Privacy.STATS) else ""
        return f" ({plain_type(dtype)}){length}"
    # The attributes of a namespace or a Bunch are keys, which may be data.
    return _attributes(value, budget) if deep and privacy.allows(Privacy.SAMPLES) else ""


def _whole(value: Any, name: str, budget: int) -> str:
    """As much of a value as fits. A character may take several bytes, or an escape."""
    width = max(budget - _IN_A_LINE, _IN_A_LINE)
    while size(shown := show_exactly(value, name, width)) > budget and width > _IN_A_LINE:
        width //= 2
    return shown


def _container(value: Any, name: str, privacy: Privacy, budget: int, deep: bool) -> str:
    is_mapping = type(value) in MAPPINGS
    first = islice(value.values() if is_mapping else value, 100)
    kinds = sorted({type_name(item) for item in first})
    text = f" of {' or '.join(kinds[:3])}" if kinds else ""
    if privacy.allows(Privacy.STATS):
        text += f", {counted(len(value), 'item')}"
    if not privacy.allows(Privacy.SAMPLES):
        return text
    if not deep:
        shown = show(value, name)
        return f"{text} = {shown if len(shown) <= 200 else show(value, name, depth=1)}"
    width = max(budget // (20 * max(len(value), 1)), value_width(budget, len(value)))
    lines = (f"- {show_exactly(item, name, width)}" for item in value)
    if is_mapping:
        lines = (
            f"- {show_exactly(key, '', width)}: {show_exactly(item, name_of(key), width)}"
            for key, item in value.items()
        )
    listed = fit(islice(lines, _MOST_ITEMS), len(value), budget - size(text) - 1, "items", "\n")
    return f"{text}\n{listed}"


def _array(array: Any, name: str, privacy: Privacy, budget: int, deep: bool) -> str:
    dtype = "str" if array.dtype.kind == "U" else array.dtype
    if not privacy.allows(Privacy.STATS):
        return f" ({dtype}), {array.ndim}-dimensional"
    text = f" ({dtype}), shape {array.shape}"
    if not deep or not array.size:
        return text
    text += "\n"
    values = array
    if array.size > MOST_COUNTED:
        # An odd step, to miss no column of a pair.
        values = array.flat[:: math.ceil(array.size / _ARRAY_SAMPLE) | 1]
        text += f"In a sample of {values.size} values: "
    width = value_width(budget, 1)
    text += facts(summarise_array(values), name, privacy, width)
    if privacy.allows(Privacy.SAMPLES):
        first = (show_exactly(value, name, width) for value in array.flat[:5])
        text += f"\nFirst values: {', '.join(first)}"
    return text


def _estimator(estimator: Any, privacy: Privacy, budget: int, deep: bool) -> str:
    # Read from __dict__, since properties such as `feature_importances_` compute.
    state = vars(estimator)
    steps = [step[1] for step in state.get("steps", ())]
    text = f" of {', '.join(type(step).__name__ for step in steps)}" if steps else ""
    parts = [state, *(getattr(step, "__dict__", {}) for step in steps)]
    learned = [key for part in parts for key in part if key.endswith("_") and key[0] != "_"]
    text += ", fitted" if learned else ", not fitted"
    names = next((part["feature_names_in_"] for part in parts if "feature_names_in_" in part), ())
    if len(names):
        room = budget // 3 if deep else min(budget // 3, 2 * _IN_A_LINE)
        text += " on " + fit(map(label, names), len(names), room, "features")
    if deep and learned:
        text += "\nLearned: " + fit(learned, len(learned), budget // 6, "attributes")
    if deep and privacy.allows(Privacy.SAMPLES):
        keys = [key for key in state if key[0] != "_" and key[-1] != "_"]
        width = value_width(budget, len(keys))
        settings = (f"{key}={show_exactly(state[key], key, width)}" for key in keys)
        text += "\nParameters: " + fit(settings, len(keys), budget // 3, "parameters")
    return text


def _attributes(value: object, budget: int) -> str:
    if not inspect.isgetsetdescriptor(inspect.getattr_static(value, "__dict__", None)):
        return ""  # It has none, or a property stands in its place.
    state = object.__getattribute__(value, "__dict__")
    names = [name for name in state if not name.startswith("_")]
    entries = (f"{name} ({type_name(state[name])})" for name in names)
    head = "\nAttributes: "
    return head + fit(entries, len(names), budget - size(head), "attributes") if names else ""
