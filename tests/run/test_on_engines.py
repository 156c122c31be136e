"""Whole plans on real Spark and Dask: every job that runs is one that a step asked for."""

import pandas as pd
import pytest

from jupyter_planner.plan import commands as c
from tests.data.clusters import dask_cluster, spark  # noqa: F401
from tests.harness import code, last_said, plan, send
from tests.scripted import call, say

pytestmark = pytest.mark.slow

SALES = pd.DataFrame({"shop": ["a", "b", "a"], "units": [1, 2, 3]})


def on_spark(session):
    steps = ["sales = sales.filter('units > 1')", "sales.toPandas()", "print(sales.count())"]
    return {"spark": session, "sales": session.createDataFrame(SALES)}, steps


def on_dask(_):
    import dask.dataframe as dd

    steps = [
        "sales['units'] = sales.units * 2",
        "sales.compute()",
        "print(sales.shop.nunique().compute())",
    ]
    return {"sales": dd.from_pandas(SALES, npartitions=2)}, steps


@pytest.mark.parametrize(("name", "prepare"), [("spark", on_spark), ("dask_cluster", on_dask)])
def test_we_start_no_job(request, planner, server, name, prepare):
    engine = request.getfixturevalue(name)
    variables, (lazy, collect_all, aggregate) = prepare(engine.handle)
    planner.namespace.update(variables)
    before = engine.jobs()
    server.add(call("inspect", name="sales"), plan("Change", "Count"), code(f"{lazy}\n1 / 0"))
    server.add(code(lazy), code(collect_all))
    run = planner.run("Look at sales", yes=True)
    assert "units" in last_said(server.requests[1]) and "risky" in last_said(server.requests[5])
    send(run, c.Undo())
    assert engine.jobs() == before

    counts = []
    planner.namespace["count_jobs"] = lambda: counts.append(engine.jobs())
    server.add(code(f"count_jobs()\n{aggregate}\ncount_jobs()"), say("It is 2."))
    assert send(run, c.Resume()).status == "completed"
    assert run.plan.steps[1].outputs[0]["text"] == "2\n"
    assert before == counts[0] < counts[1] == engine.jobs()
