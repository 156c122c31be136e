import pandas as pd
import pytest

from jupyter_planner.data.describe import describe_variables, inspect_variable
from jupyter_planner.data.kinds import column_types, is_connection, is_distributed, is_lazy
from jupyter_planner.data.privacy import Privacy
from tests.data import clusters

pytestmark = pytest.mark.slow
spark, dask_cluster = clusters.spark, clusters.dask_cluster


def look_at(collections, engine):
    """All that we would say of the collections, having checked that saying it ran nothing."""
    before = engine.jobs()
    namespace = {**collections, "engine": engine.handle}
    assert is_connection(engine.handle)
    for value in collections.values():
        assert is_lazy(value)
        assert is_distributed(value)
        column_types(value)
    text = describe_variables(namespace, "", Privacy.SAMPLES, 5000)
    text += "".join(inspect_variable(namespace, name, [], Privacy.SAMPLES) for name in namespace)
    assert engine.jobs() == before
    assert "could not be" not in text
    return text


def test_describing_spark_starts_no_job(spark):
    frame = spark.handle.range(100).selectExpr("id", "id % 3 as kind")
    on_spark = frame.selectExpr("id", "kind as pandas_kind").pandas_api()
    collections = {
        "frame": frame,
        "grouped": frame.groupBy("kind"),
        "rdd": frame.rdd,
        "on_spark": on_spark,
        "series": on_spark["id"],
        "index": on_spark.index,
    }
    text = look_at(collections, spark)
    assert all(part in text for part in ("kind (bigint)", "pandas_kind (int64)", "in Spark"))
    before = spark.jobs()
    assert frame.count() == 100
    assert spark.jobs() > before


def test_describing_dask_starts_no_job(dask_cluster):
    import dask.array
    import dask.bag
    import dask.dataframe

    frame = dask.dataframe.from_pandas(pd.DataFrame({"mass": range(100)}), npartitions=4)
    collections = {
        "frame": frame[frame.mass > 3],
        "series": frame.mass,
        "total": frame.mass.sum(),
        "array": dask.array.ones((4, 2)),
        "bag": dask.bag.from_sequence([1]),
        "delayed": dask.delayed(sum)([1]),
    }
    text = look_at(collections, dask_cluster)
    assert all(part in text for part in ("mass (int64)", "shape (4, 2)", "in Dask"))
    before = dask_cluster.jobs()
    assert collections["total"].compute() == 4950
    assert dask_cluster.jobs() > before
