"""Whether a call pulls a whole Spark or Dask frame into memory."""

from __future__ import annotations

import re

from ..syntax import words
from .values import UNKNOWN, Call

_REDUCERS = words(
    "agg aggregate count sum mean avg min max std var stddev median quantile size nunique describe "
    "summary value_counts limit head tail take first nlargest nsmallest corr cov any all len shape "
    "countDistinct count_distinct approx_count_distinct percentile_approx approxQuantile crosstab "
    "pivot_table idxmin idxmax mode unique histogram memory_usage reduce countByKey topk"
)
_COLLECTORS = words(
    "collect compute toPandas to_pandas toArrow to_numpy collectAsMap tolist to_list"
)
_CONVERTERS = words("dask.compute dask.base.compute numpy.array numpy.asarray pandas.DataFrame")
_ENGINES = re.compile(r"pyspark\.|databricks\.connect|dask\.(dataframe|array|bag)\b|dask_expr\.")
_SMALL_SQL = re.compile(
    r"(?i)\b(limit\s+\d|group\s+by|(count|sum|avg|min|max)\s*\((?!.*\bover\b))|^\s*(show|desc)"
)


def is_distributed(call: Call) -> bool:
    """Whether the call's result is a distributed frame, as in Spark or Dask."""
    return call.receiver.distributed or bool(_ENGINES.match(call.name))


def is_reduced(call: Call) -> bool:
    """Whether the call's result comes from an aggregate or a limit."""
    method = call.method
    columns = method in ("select", "selectExpr", "sql") and call.args
    by_row = (call.keywords.get("axis") or UNKNOWN).text in ("1", "columns")
    windowed = method == "over" or re.search(r"\.(rolling|expanding)\(", call.name)
    whole = [given for given in call.args if given.distributed and not given.reduced]
    return (
        (method in _REDUCERS and not by_row and not windowed)
        or (call.receiver.reduced and not whole and method != "over")
        or (bool(columns) and all(a.reduced or _SMALL_SQL.search(a.text) for a in call.args))
    )


def collects(call: Call) -> bool:
    return call.method in _COLLECTORS or call.name in _CONVERTERS


def collects_whole(call: Call) -> bool:
    frames = call.args if call.name in _CONVERTERS else [call.receiver]
    only_spark = call.method == "toPandas"
    return collects(call) and any(
        (frame.distributed or only_spark) and not frame.reduced for frame in frames
    )
