"""A step warns of a join that multiplied rows, even if it loaded the table or kept none."""

import pandas as pd
import pytest

from jupyter_planner import load_plan
from tests.harness import code, last_said, plan
from tests.scripted import say


@pytest.mark.parametrize("result", ["joined", "raw"])
@pytest.mark.parametrize(("keys", "warns"), [([1, 1, 2, 2], True), ([1, 2], False)])
def test_a_join_that_doubles_a_table_just_loaded(planner, server, project, result, keys, warns):
    (project / "raw.csv").write_text("id\n1\n2\n2\n")
    planner.namespace.update(pd=pd, names=pd.DataFrame({"id": keys, "name": "a"}))
    step = f"raw = pd.read_csv('raw.csv')\n{result} = raw.merge(names, on='id', how='left')"
    server.add(plan("Join"), code(step), say("Done."))
    planner.run("Join them", yes=True)
    said = last_said(server.requests[2])
    assert ("multiplied: 3 → 6" in said, "WARNING" in said) == (warns, warns)


@pytest.mark.parametrize(("privacy", "is_told"), [("samples", True), ("schema", False)])
def test_a_join_that_is_only_added_up_takes_the_steps_tick(planner, server, privacy, is_told):
    orders = pd.DataFrame({"id": [1, 1, 2], "paid": 5})
    planner.namespace.update(orders=orders, names=pd.DataFrame({"id": [1, 1, 2]}))
    server.add(plan("Total"), code("print(orders.merge(names).paid.sum())"), say("Done."))
    run = planner.run("Add it up", yes=True, privacy=privacy)

    [step] = load_plan(run.path).steps
    assert step.icon == "⚠"
    assert step.warnings == ["join on id: rows multiplied: 3 → 5; the join's keys are not unique"]
    assert ("join on id" in last_said(server.requests[2])) == is_told
