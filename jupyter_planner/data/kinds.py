"""Tell what a value is without importing its library or making it compute."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from operator import attrgetter
from typing import Any

# Type names are matched along the MRO, by package and class: private module paths move between
# releases, and `isinstance` would run a proxy's `__class__` property.
_SPARK = {"DataFrame", "Series", "Index", "RDD", "GroupedData", "GroupBy"}
_CLUSTERS = {"pyspark": {"SparkSession", "SparkContext"}, "distributed": {"Client"}}
_CONNECTIONS = {
    "sqlalchemy": {"Engine", "Connection", "Session", "AsyncEngine", "AsyncConnection"},
    **_CLUSTERS,
}
Schema = list[tuple[object, str]]
"""The label and the type of each column. Labels may repeat, and need not be text."""
LOCAL_DATABASES = ("sqlite", "duckdb")
PLOTTING = frozenset({"matplotlib", "mpl_toolkits", "seaborn", "plotly", "altair", "bokeh"})


def is_a(value: object, package: str, *names: str) -> bool:
    """Whether the value's class, or a base of it, has one of these names in that package."""
    return any(cls.__name__ in names and package_of(cls) == package for cls in type(value).__mro__)


def package_of(cls: type) -> str:
    """The top-level package of a class, with `_duckdb` read as `duckdb`."""
    return str(cls.__module__).partition(".")[0].lstrip("_")


def is_table(value: object) -> bool:
    """A table that is in memory."""
    return (
        is_a(value, "pandas", "DataFrame")
        or is_a(value, "polars", "DataFrame")
        or is_a(value, "pyarrow", "Table", "RecordBatch")
    )


def is_series(value: object) -> bool:
    return is_a(value, "pandas", "Series") or is_a(value, "polars", "Series")


def is_spark(value: object) -> bool:
    return is_a(value, "pyspark", *_SPARK)


def is_dask(value: object) -> bool:
    return any("__dask_graph__" in vars(cls) for cls in type(value).__mro__) and any(
        package_of(cls).startswith("dask") for cls in type(value).__mro__
    )


def is_distributed(value: object) -> bool:
    """A Spark or Dask collection."""
    return is_spark(value) or is_dask(value)


def is_lazy(value: object) -> bool:
    """A collection whose length or contents cost a job to learn."""
    return (
        is_distributed(value)
        or is_a(value, "polars", "LazyFrame")
        or is_a(value, "duckdb", "DuckDBPyRelation")
    )


def is_cluster(value: object) -> bool:
    return any(is_a(value, package, *names) for package, names in _CLUSTERS.items())


def is_connection(value: object) -> bool:
    """A database engine, session or DB-API connection, or the handle of a cluster."""
    if any(is_a(value, package, *names) for package, names in _CONNECTIONS.items()):
        return True
    members = {name for cls in type(value).__mro__ for name in vars(cls)}
    return {"cursor", "commit", "close"} <= members


def remote_database(value: object) -> str:
    """The host of a database that is neither a local file nor in memory, else ""."""
    packages = {package_of(cls) for cls in type(value).__mro__}
    if not is_connection(value) or packages & {"sqlite3", "duckdb", *_CLUSTERS}:
        return ""
    if "sqlalchemy" in packages:
        url = engine_url(value)
        if url is None or url.get_backend_name() in LOCAL_DATABASES:
            return ""
        return str(url.host or url.query.get("host") or url.get_backend_name())
    return _dbapi_host(value)


def engine_url(value: Any) -> Any:
    """The URL of a SQLAlchemy engine, connection or session. None for an unbound session."""
    return getattr(getattr(bind_of(value), "engine", None), "url", None)


def bind_of(value: Any) -> Any:
    """The SQLAlchemy engine or connection behind a session. Other values are returned as is."""
    return value.bind if is_a(value, "sqlalchemy", "Session") else value


def column_types(value: object) -> dict[str, str]:
    """The type of each column of a table, by name. Empty for anything else. Starts no job."""
    try:
        return {str(name): dtype for name, dtype in schema(value)}
    except Exception:  # A closed connection, a missing file or a stopped session.
        return {}


def schema(value: Any) -> Schema:
    """The name and the type of each column of a table, whether it is lazy or in memory."""
    if is_a(value, "pyspark", "DataFrame"):
        dtypes = value.dtypes  # Pairs in Spark SQL, and a Series in pandas-on-Spark.
        return dtypes if isinstance(dtypes, list) else [(c, str(d)) for c, d in dtypes.items()]
    if any(is_a(value, package, "DataFrame") for package in ("pandas", "dask", "dask_expr")):
        dtypes = list(value.dtypes)
        # Naming a dtype is slow, and a wide frame has thousands of the same one.
        names = {key: plain_type(dtype) for key, dtype in {id(d): d for d in dtypes}.items()}
        return [(c, names[id(d)]) for c, d in zip(value.columns.tolist(), dtypes, strict=True)]
    if is_a(value, "polars", "DataFrame", "LazyFrame"):
        return [(name, plain_type(dtype)) for name, dtype in value.collect_schema().items()]
    if is_a(value, "pyarrow", "Table", "RecordBatch", "Dataset"):
        return [(field.name, str(field.type)) for field in value.schema]
    if is_a(value, "duckdb", "DuckDBPyRelation"):
        return [(n, plain_type(t)) for n, t in zip(value.columns, value.types, strict=True)]
    return []


def plain_type(dtype: object) -> str:
    """A type's name without the data in it: an enum's members, a sparse column's fill value."""
    name = re.sub(r"(?is)\b(enum)\(.*", r"\1", str(dtype))
    return re.sub(r"(?s)^(Sparse\[[^,]*),.*", r"\1]", name)


def _dbapi_host(connection: Any) -> str:
    """A connection's host. DB-API has no attribute for it, so try the common drivers' own."""
    for path in ("info.host", "host", "server_host", "_host", "account"):
        with suppress(Exception):
            if isinstance(found := attrgetter(path)(connection), str) and found:
                return found
    driver = package_of(type(connection))
    if any(name in driver for name in LOCAL_DATABASES):
        return ""
    # A driver that names no host may still reach one.
    return driver if hasattr(sys.modules.get(driver), "apilevel") else ""
