"""What release caa01bf stored and named keeps working.

That release wrote everything in `caa01bf/`, with a scripted model. Never write it anew.

    plans/          its plan files
    user/           the key that signed them, which signs nothing else, and the signatures
    as_read.json    each plan as it read it back
    names.json      its public names, with their parameters and members
    accepted.json   the commands that it accepted in each of `tests/run/situations.py`
"""

import importlib
import inspect
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from jupyter_planner import load_plan
from jupyter_planner.store.private import user_folder
from tests.harness import cell, code
from tests.scripted import say

RELEASE = Path(__file__).with_name("caa01bf")
PLANS = json.loads((RELEASE / "as_read.json").read_text("utf-8"))
NAMES = json.loads((RELEASE / "names.json").read_text("utf-8"))
TOTAL = code("total = int(sales['units'].sum())\nprint(total)")


@pytest.fixture
def planner(planner, project):
    shutil.copytree(RELEASE / "plans", project / "plans")
    shutil.copytree(RELEASE / "user", user_folder())
    shutil.copy(RELEASE / "sales.csv", project)
    cell(planner, "import pandas as pd\nsales = pd.read_csv('sales.csv')")
    return planner


def path_of(kind):
    [path] = Path("plans").glob(f"*-{PLANS[kind]['id']}.ipynb")
    return path


def only_the_fields_of(old, new):
    """`new` without the fields that were added since."""
    if isinstance(old, dict):
        return {key: only_the_fields_of(old[key], new[key]) for key in old}
    if isinstance(old, list):
        return [only_the_fields_of(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("kind", PLANS)
def test_a_plan_opens_whole_and_trusted(planner, kind):
    plan, _, trusted = planner.plans().open(path_of(kind))
    assert trusted and plan == load_plan(path_of(kind))
    assert only_the_fields_of(PLANS[kind], asdict(plan)) == PLANS[kind]


@pytest.mark.parametrize(("kind", "total"), [("finished", 6), ("one-shot", 3)])
def test_a_completed_plan_replays_and_its_file_stays_as_it_is(planner, server, kind, total):
    before = path_of(kind).read_bytes()
    run = planner.run(PLANS[kind]["goal"])
    assert (run.status, run.answer) == ("completed", PLANS[kind]["answer"])
    assert run.namespace["total"] == total and not server.requests
    assert path_of(kind).read_bytes() == before


def test_a_follow_up_replays_after_its_parent(planner, server):
    planner.run(PLANS["finished"]["goal"])
    run = planner.run(PLANS["follow-up"]["goal"], continue_=True)
    assert (run.status, run.namespace["half"], server.requests) == ("completed", 3, [])


def test_a_draft_waits_for_approval_and_then_runs(planner, server):
    assert planner.run(PLANS["draft"]["goal"]).status == "review" and not server.requests
    server.add(code("sales['units'] *= 2"), TOTAL, say("It is 6."))
    run = planner.run(PLANS["draft"]["goal"], yes=True)
    assert (run.status, run.plan.cells[-1].checks) == ("completed", ["total > 0"])


def test_a_stopped_plan_resumes(planner, server):
    server.add(TOTAL, say("It is 6."))
    run = planner.run(PLANS["stopped"]["goal"])
    assert (run.status, run.namespace["total"]) == ("completed", 6)
    assert planner.plans().open(path_of("stopped"))[2], "It is no longer trusted."


def test_a_plan_that_ran_past_a_failed_step_is_put_right_in_its_order(planner, server):
    server.add(code("sales = sales[sales.units > 1]"), say("It is 2."))
    run = planner.run(PLANS["failed"]["goal"])
    assert (run.status, run.namespace["total"]) == ("completed", 2)
    assert [step.id for step in run.plan.steps] == [s["id"] for s in PLANS["failed"]["steps"]]


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_takes_the_same_arguments(name):
    module, _, attribute = name.partition(":")
    value = getattr(importlib.import_module(module), attribute)
    assert all(hasattr(value, member) for member in NAMES[name].get("members", ()))
    if (old := NAMES[name].get("parameters")) is not None:
        now = list(inspect.signature(value).parameters.values())
        assert [str(p.replace(annotation=p.empty)) for p in now[: len(old)]] == old
        assert all(added.default is not added.empty for added in now[len(old) :])
