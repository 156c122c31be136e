"""Describe what is not a table: scalars, containers, arrays, estimators and functions."""

from __future__ import annotations

import inspect
import math
from itertools import islice
from types import FunctionType
from typing import Any

from .frames import label, statistics
from .kinds import is_a, package_of, plain_type
from .privacy import Privacy
from .values import COLLECTIONS, MAPPINGS, counted, fit, is_scalar, show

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


def describe_object(value: Any, name: str, privacy: Privacy, deep: bool) -> str:
    """What follows the type's name. `deep` adds lines with more detail."""
    cls = type(value)
    if is_scalar(value):
        shown = show(value, name, 1000 if deep else 80)
        return f" = {shown}" if privacy.allows(Privacy.SAMPLES) else ""
    if cls in MAPPINGS or cls in COLLECTIONS:
        return _container(value, privacy, deep)
    if is_a(value, "numpy", "ndarray"):
        return _array(value, privacy, deep)
    if is_a(value, "sklearn", "BaseEstimator") and not issubclass(cls, type):
        return _estimator(value, privacy, deep)
    if cls is FunctionType:
        code = value.__code__  # Names only: a default is a value.
        count = code.co_argcount + code.co_kwonlyargcount
        return f" {name}({', '.join(code.co_varnames[:count])})"
    if is_a(value, "pandas", "Index") or is_a(value, "pyarrow", "Array", "ChunkedArray"):
        dtype = value.dtype if is_a(value, "pandas", "Index") else value.type
        length = f", {counted(len(value), 'value')}" if privacy.allows(Privacy.STATS) else ""
        return f" ({plain_type(dtype)}){length}"
    # The attributes of a namespace or a Bunch are keys, which may be data.
    return _attributes(value) if deep and privacy.allows(Privacy.SAMPLES) else ""


def _container(value: Any, privacy: Privacy, deep: bool) -> str:
    is_mapping = type(value) in MAPPINGS
    first = list(islice(value.values() if is_mapping else value, 100))
    kinds = sorted({type_name(item) for item in first})
    text = f" of {' or '.join(kinds[:3])}" if kinds else ""
    if privacy.allows(Privacy.STATS):
        text += f", {counted(len(value), 'item')}"
    if not privacy.allows(Privacy.SAMPLES):
        return text
    if not deep:
        shown = show(value)
        return f"{text} = {shown if len(shown) <= 200 else show(value, depth=1)}"
    lines = (f"- {show(item)}" for item in first)
    if is_mapping:
        lines = (
            f"- {show(key)}: {show(item, key if type(key) is str else '')}"
            for key, item in islice(value.items(), 100)
        )
    return f"{text}\n" + fit(lines, len(value), 1500, "items", "\n")


def _array(array: Any, privacy: Privacy, deep: bool) -> str:
    dtype = "str" if array.dtype.kind == "U" else array.dtype
    if not privacy.allows(Privacy.STATS):
        return f" ({dtype}), {array.ndim}-dimensional"
    text = f" ({dtype}), shape {array.shape}"
    if not deep or not array.size:
        return text
    step = math.ceil(array.size / 10_000)
    sample = array.flat[:: step if step == 1 else step | 1]  # Odd, to miss no column of a pair.
    values = list(sample) if array.dtype.kind in "mM" else sample.tolist()
    facts = statistics(values, "", privacy)
    if missing := sum(type(value) is float and math.isnan(value) for value in values):
        facts.insert(0, f"{missing} NaN")
    text += f"\nIn a sample of {len(values)} values: " if step > 1 else "\n"
    text += "; ".join(facts)
    if privacy.allows(Privacy.SAMPLES):
        text += f"\nFirst values: {', '.join(map(show, array.flat[:5]))}"
    return text


def _estimator(estimator: Any, privacy: Privacy, deep: bool) -> str:
    # Read from __dict__, since properties such as `feature_importances_` compute.
    state = vars(estimator)
    steps = [step[1] for step in state.get("steps", ())]
    text = f" of {', '.join(type(step).__name__ for step in steps)}" if steps else ""
    parts = [state, *(getattr(step, "__dict__", {}) for step in steps)]
    learned = [key for part in parts for key in part if key.endswith("_") and key[0] != "_"]
    text += ", fitted" if learned else ", not fitted"
    names = next((part["feature_names_in_"] for part in parts if "feature_names_in_" in part), ())
    if len(names):
        text += " on " + fit(map(label, names), len(names), 800 if deep else 150, "features")
    if deep and learned:
        text += "\nLearned: " + fit(learned, len(learned), 500, "attributes")
    if deep and privacy.allows(Privacy.SAMPLES):
        keys = [key for key in state if key[0] != "_" and key[-1] != "_"]
        settings = (f"{key}={show(state[key], key)}" for key in keys)
        text += "\nParameters: " + fit(settings, len(keys), 1000, "parameters")
    return text


def _attributes(value: object) -> str:
    if not inspect.isgetsetdescriptor(inspect.getattr_static(value, "__dict__", None)):
        return ""  # It has none, or a property stands in its place.
    state = object.__getattribute__(value, "__dict__")
    names = [name for name in state if not name.startswith("_")]
    entries = (f"{name} ({type_name(state[name])})" for name in names)
    return "\nAttributes: " + fit(entries, len(names), 1500, "attributes") if names else ""
