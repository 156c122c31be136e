"""The state machine: its table, every command in every state of a real run, and its one writer."""

import ast
import json
from copy import deepcopy
from pathlib import Path
from typing import get_args

import pytest

import jupyter_planner
from jupyter_planner import Planner, PlannerError
from jupyter_planner.plan import commands as c
from jupyter_planner.run.machine import TABLE, Phase, RunState, transition
from jupyter_planner.run.reruns import can_run_again
from tests.run.situations import SITUATIONS, example

ACCEPTED = json.loads((Path(__file__).parents[1] / "released/caa01bf/accepted.json").read_text())
PACKAGE = Path(jupyter_planner.__file__).parent


def reachable_from(state):
    found, new = set(), {state}
    while new:
        found |= new
        new = {transition(s, trigger) for s in new for trigger in TABLE[s.phase]} - found
    return found


def test_every_phase_is_reached_and_has_a_status_and_a_way_to_rest():
    states = reachable_from(RunState(Phase.OPENING))
    assert {state.phase for state in states} == set(Phase) == set(TABLE)
    for state in states:
        assert state.status
        assert any(one.is_idle for one in reachable_from(state))


def test_every_phase_has_a_situation():
    assert set(SITUATIONS) == {phase.name.lower() for phase in Phase}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_each_command_moves_as_the_table_says_or_changes_nothing(project, server, situation):
    run = None
    for kind in get_args(c.Command):
        if run is None:
            planner = Planner(namespace={}, plans_dir=kind.__name__)
            run = SITUATIONS[situation](planner, server)
        with run.lock:
            state, before = run.state, deepcopy((run.plan, run.live.question, run.events))
            assert state.phase.name.lower() == situation
            has_its_object = {
                c.Answer: run.live.question or run.plan.question,
                c.Rerun: can_run_again(run.plan),
                c.RewriteAnswer: run.plan.stale,
            }
            if kind not in TABLE[state.phase] or not has_its_object.get(kind, True):
                with pytest.raises(PlannerError, match=r"\w+ \w+ \w+.*\.$"):
                    run.apply(example(kind.__name__, run))
                assert (run.state, (run.plan, run.live.question, run.events)) == (state, before)
                assert kind.__name__ not in ACCEPTED[situation]
                continue
            run.apply(example(kind.__name__, run))
            expected = transition(state, kind)
            assert (run.state.phase, run.status) == (expected.phase, expected.status), kind
            run.close()
        assert run.wait().state.is_idle
        assert not [event.data for event in run.events if event.kind == "error"]
        run = None
    if run:
        run.close()
        run.wait()


def writers(owner, *fields):
    """The files that assign one of these fields of something named `owner`."""
    found = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            is_written = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if is_written and node.attr in fields and ast.unparse(node.value).endswith(owner):
                found.add(path.relative_to(PACKAGE).as_posix())
    return {path for path in found if not path.startswith("store/")}  # It reads them from files.


def test_each_piece_of_state_has_one_writer():
    assert writers(("plan", "new", "old"), "status", "reason", "rejected") == {"run/machine.py"}
    assert writers("", "approved", "step_by_step", "one_shot") == {"run/consent.py"}
    assert writers("", "live", "events") == {"run/display.py"}
    fields = "status", "cells", "written", "started", "passed_over", "ran", "code", "checks"
    assert {path.partition("/")[0] for path in writers(("step", "cell"), *fields)} == {"plan"}
