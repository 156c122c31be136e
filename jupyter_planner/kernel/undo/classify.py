"""Decide from an object's class how undo saves it, and which other objects it refers to."""

from __future__ import annotations

import _thread
import datetime
import decimal
import enum
import fractions
import functools
import gc
import io
import pathlib
import random
import re
import socket
import sys
import sysconfig
import threading
import types
import uuid
from collections.abc import Callable
from typing import Any

from ...data.kinds import PLOTTING, is_a, is_connection, is_lazy, is_series, is_table
from ...source.syntax import words
from . import databases, objects, streams, tables
from .state import State

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
_IMMUTABLE = (
    *(str, bytes, int, float, complex, range, slice, enum.Enum, types.ModuleType, re.Pattern),
    *(datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo, uuid.UUID),
    *(decimal.Decimal, fractions.Fraction, pathlib.PurePath, random.SystemRandom),
)
_PLAIN = ("sklearn", "imblearn", "scipy.sparse", "networkx", "xarray", "collections", "argparse")
"""Libraries whose objects are no more than their attributes."""
_STATELESS = frozenset(
    {"builtins", "typing", "functools", "operator", "weakref"}
    | {"_abc", "IPython", "ipykernel", "jupyter_planner"}
)
"""Modules whose other objects have no state worth saving or reporting."""
_MADE_AT_RUN_TIME = 1 << 9
"""The flag of a class that is not built into Python."""
_LOCKS = (_thread.LockType, type(threading.RLock()))
_VALUES = {
    "numpy": words("dtype ufunc _ArrayFunctionDispatcher vectorize Generator finfo iinfo"),
    "pandas": words(
        "ExtensionDtype Period Interval BaseOffset NAType NaTType NDFrameIndexerBase "
        "Grouper IndexEngine SharedEngine BaseMultiIndexCodesEngine"
    ),
    "polars": words("Expr DataType When ChainedWhen LazyGroupBy"),
    "pyarrow": words(
        "Table RecordBatch Array ChunkedArray Scalar Schema Field DataType Expression Dataset "
        "FileSystem FileMetaData"
    ),
    "sqlalchemy": words(
        "Executable ColumnElement TypeEngine QueryableAttribute ClassManager Mapper registry"
    ),
}
"""Classes whose methods make new objects, and leave their own as they were."""
_START_AFRESH = words("GroupBy RollingGroupBy DynamicGroupBy")
"""In Polars 1.35 these have `__next__`, but each loop over one starts from its first group."""
_RECORDS = (types.SimpleNamespace, types.CellType)
_WRAPPERS = frozenset(
    {types.MethodType, types.BuiltinMethodType, types.MethodWrapperType, functools.partial}
    | {staticmethod, classmethod, property, type({}.values()), type({}.items())}
)
"""They refer to little but what they wrap, so the garbage collector can list it."""

Part = Callable[[Any], State]
_LIBRARY_PARTS: dict[tuple[str, ...], Part] = {
    ("pandas", "DataFrame", "Series"): tables.Pandas,
    ("pandas", "Index"): tables.PandasIndex,
    ("pandas", "ExtensionArray"): tables.Array,
    ("numpy", "ndarray"): tables.Array,
    ("polars", "DataFrame", "Series"): tables.Polars,
    ("numpy", "RandomState", "BitGenerator"): streams.RandomState,
    ("random", "Random"): streams.RandomState,
}


def is_immutable(value: object) -> bool:
    return issubclass(type(value), _IMMUTABLE) or is_a(value, "numpy", "generic")


def parts_of(value: Any) -> list[Part]:
    """How to make the states of this value, and of any other of its class."""
    cls = type(value)
    if issubclass(cls, type):
        mutable = is_users(value) and not issubclass(value, enum.Enum)
        return [objects.ClassAttributes] if mutable else []
    if is_a(value, "numpy", "MaskedArray"):
        return [tables.Array, objects.Attributes]
    for (library, *names), part in _LIBRARY_PARTS.items():
        if is_a(value, library, *names):
            return [part]
    if cls in objects.Bytes.TYPES:
        return [objects.Bytes]
    if cls in streams.Position.TYPES:
        return [streams.Position]
    module = str(cls.__module__)
    package = module.partition(".")[0]
    if is_lazy(value):
        return [objects.Graph] if package in ("dask", "dask_expr") else []
    if is_a(value, "sqlalchemy", "Result"):
        return [_outside("it is a query's result, and fetching its rows cannot be undone")]
    if is_connection(value) or issubclass(cls, socket.socket) or hasattr(cls, "fetchone"):
        return [databases.state_of]
    if issubclass(cls, io.IOBase):
        return [_outside("it is an open file, and reading or writing it cannot be undone")]
    if package in PLOTTING:
        return [_unknown("it is a figure, and drawing on it cannot be undone")]
    if issubclass(cls, threading.Thread):
        return [_outside("it is a thread, and its work cannot be undone")]
    found: list[Part] = [objects.Items] if issubclass(cls, objects.CONTAINERS) else []
    estimator = hasattr(cls, "get_params") and hasattr(cls, "fit")
    if is_users(cls) or estimator or module.startswith(_PLAIN) or cls in _RECORDS:
        return [*found, objects.Attributes]
    if found:
        return found
    if hasattr(cls, "__next__") and not is_a(value, "polars", *_START_AFRESH):
        return [streams.Stream]
    if _has_no_state(value, package):
        return []
    # A tensor or an HDF5 data set, say.
    data = hasattr(cls, "shape") and hasattr(cls, "__setitem__")
    return [_unknown(f"a {cls.__name__} from {package} cannot be copied", data)]


def _has_no_state(value: Any, package: str) -> bool:
    if package == "builtins":  # A class written in Rust often claims to be from there.
        return not type(value).__flags__ & _MADE_AT_RUN_TIME
    if package in _STATELESS:
        return True
    if type(value) in _LOCKS or type(value).__name__ == "cython_function_or_method":
        return True
    return any(is_a(value, library, *names) for library, names in _VALUES.items())


def _unknown(reason: str, data: bool = False) -> Part:
    return functools.partial(streams.Unknown, reason=reason, data=data)


def _outside(reason: str) -> Part:
    return functools.partial(streams.Outside, reason=reason)


def links(value: Any) -> list[Any]:
    """What an object refers to in ways that cannot change, and so need no state."""
    cls = type(value)
    if issubclass(cls, tuple | frozenset):
        return list((tuple if issubclass(cls, tuple) else frozenset).__iter__(value))
    if cls in _WRAPPERS:
        return gc.get_referents(value)
    if cls is functools.cached_property:
        return [value.func]
    if cls is memoryview:
        return [value.obj]
    if cls is types.GeneratorType:
        return list(value.gi_frame.f_locals.values()) if value.gi_frame else []
    if is_a(value, "numpy", "Generator"):
        return [value.bit_generator]
    if is_a(value, "numpy", "flatiter"):
        return [value.base]
    own = objects.attributes(value)
    if str(cls.__module__).startswith(("pandas", "polars")) and not is_data(value):
        # The table behind `df.loc`, a groupby or a Styler.
        behind = [value.obj] if is_a(value, "pandas", "NDFrameIndexerBase") else own.values()
        return [table for table in behind if is_data(table)]
    return [own[name] for name in ("__wrapped__", "pyfunc", "py_func") if name in own]


def is_data(value: Any) -> bool:
    """A table or a column that is in memory."""
    return is_table(value) or is_series(value)


def is_users(cls: type) -> bool:
    """Whether a class comes from the notebook or the project, and not from a library."""
    if cls.__module__ == "builtins":
        return bool(cls.__flags__ & _MADE_AT_RUN_TIME) and "__dict__" in vars(
            cls
        )  # Made by `exec`.
    return is_users_module(str(cls.__module__))


@functools.cache
def is_users_module(name: str) -> bool:
    package = name.partition(".")[0]
    if name == "__main__":
        return True
    if package in _STATELESS or package in sys.stdlib_module_names:
        return False
    path = objects.attributes(sys.modules.get(name)).get("__file__")
    if not isinstance(path, str):
        return False
    return not _is_installed(package, path) and not path.startswith(sysconfig.get_path("stdlib"))


def _is_installed(package: str, path: str) -> bool:
    if "site-packages" in path or "dist-packages" in path:
        return True
    # As by `pip install --target`, which leaves its record beside the package.
    folders = (folder for folder in pathlib.Path(path).parents if folder.name == package)
    return any(any(folder.parent.glob(f"{package}-*.dist-info")) for folder in folders)
