"""Real engines on this machine, each with a count of the jobs that it has run.

Import the fixtures into a test module: `from tests.data.clusters import dask_cluster, spark`.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest


@dataclass(frozen=True)
class Engine:
    handle: Any
    """The SparkSession or the Dask Client."""
    jobs: Callable[[], int]
    """A count that grows whenever the engine is given work."""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.ansi.enabled": "false",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        session = sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        # The scheduler counts a job as it is submitted. The status tracker hears of it later.
        scheduler = session.sparkContext._jsc.sc().dagScheduler()
        yield Engine(session, lambda: scheduler.numTotalJobs())
        session.stop()


@pytest.fixture(scope="module")
def dask_cluster():
    distributed = pytest.importorskip("distributed")

    class GraphCounter(distributed.SchedulerPlugin):
        count = 0

        def update_graph(self, scheduler, **_):
            self.count += 1

    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        counter = GraphCounter()
        cluster.scheduler.add_plugin(counter, name="graph-counter")
        yield Engine(client, lambda: counter.count)
