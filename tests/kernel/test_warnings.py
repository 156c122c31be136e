"""A table that a step loads and joins is compared with what was loaded."""

import pandas as pd
import pytest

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
