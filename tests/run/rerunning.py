"""A monthly analysis that the tests of parameters, staleness and follow-ups share."""

from tests.harness import code, plan
from tests.scripted import say

GOAL = "Total the March sales"
SALES = "month,units\n03,1\n03,2\n04,10\n04,20\n05,-5\n"
LOAD = """\
import pandas as pd
MONTH = "03"
FACTOR = 2
df = pd.read_csv("sales.csv", dtype={"month": str})
"""
MONTHLY = [
    code(LOAD),
    code("df = df[df.month == MONTH]", checks=["len(df) > 0", "(df.units > 0).all()"]),
    code("labels = ['units']"),
    code("total = int(df[labels[0]].sum()) * FACTOR\nprint(MONTH, total)"),
]


def run_steps(planner, server, *steps, goal=GOAL, answer="Done.", **options):
    """A plan of one step for each piece of code, run to its end."""
    calls = [code(step) if isinstance(step, str) else step for step in steps]
    server.add(plan(*(f"Step {n}" for n in range(1, len(steps) + 1))), *calls, say(answer))
    run = planner.run(goal, yes=True, **options)
    assert run.status == "completed", run.reason
    server.requests.clear()
    return run


def ran(run):
    """The numbers of the steps whose code ran when the plan last did."""
    assert run.status == "completed", run.reason
    steps = enumerate(run.plan.steps, 1)
    return [n for n, step in steps if any(c.id not in run.live.reused for c in step.cells)]


def printed(plan):
    return "".join(output.get("text", "") for cell in plan.cells for output in cell.outputs)
