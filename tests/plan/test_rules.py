"""Whatever the model sends as a replan, and whatever the user edits, the list stays sound."""

from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_planner.errors import PlannerError
from jupyter_planner.plan import lifecycle
from jupyter_planner.plan.commands import AddStep, EditStep, MoveStep, RemoveStep
from jupyter_planner.plan.edits import apply_edit
from jupyter_planner.plan.model import Cell, Plan, Step, StepStatus
from jupyter_planner.plan.replan import Item, replan

TITLES = list("abcdefg")


@st.composite
def plans(draw):
    ended = draw(st.lists(st.sampled_from(["completed", "failed", "cancelled"]), max_size=3))
    statuses = [*ended, "in_progress", *["pending"] * draw(st.integers(0, 2))]
    steps = [Step(title, status=StepStatus(s)) for title, s in zip(TITLES, statuses, strict=False)]
    for step in steps:
        step.edited = draw(st.booleans())
        if step.status == "completed" or (step.status != "pending" and draw(st.booleans())):
            step.cells.append(Cell(f"{step.title} = 1", ran=True))
    return Plan("goal", steps=steps, removed=["g"], approved=True)


def assert_sound(before, plan):
    assert [step.status for step in plan.steps].count("in_progress") <= 1
    assert plan.cells == before.cells
    assert len({step.id for step in plan.steps}) == len(plan.steps)
    assert [s for s in plan.steps if s.status == "completed" and s in before.steps] == [
        s for s in before.steps if s.status == "completed"
    ]
    waiting = [n for n, step in enumerate(plan.steps) if step.status.is_open]
    assert not any(step.has_run for step in plan.steps[min(waiting, default=99) + 1 :])


@settings(max_examples=400)
@given(plans(), st.data())
def test_a_replan_keeps_what_is_finished_and_what_is_the_users(plan, data):
    ids = st.sampled_from(["", *(step.id for step in plan.steps)])
    item = st.builds(Item, st.sampled_from(TITLES), status=st.sampled_from(StepStatus), id=ids)
    before = deepcopy(plan)
    try:
        replan(plan, data.draw(st.lists(item, max_size=6)), "why")
    except PlannerError:
        assert plan == before
    assert_sound(before, plan)
    assert "g" not in [step.title for step in plan.steps]
    for old in before.steps:
        new = plan.step(old.id)
        if old.edited:
            assert new.title == old.title
            assert not (old.status.is_open and new.status == "cancelled")


@settings(max_examples=300)
@given(plans(), st.data())
def test_an_edit_is_applied_whole_or_not_at_all(plan, data):
    ids, places = st.sampled_from([step.id for step in plan.steps]), st.integers(-1, 8)
    edit = data.draw(
        st.builds(AddStep, st.sampled_from(["new", " "]), position=places)
        | st.builds(RemoveStep, ids)
        | st.builds(MoveStep, ids, places)
        | st.builds(EditStep, ids, st.sampled_from(["x", ""]), checks=st.just(["1 +"]) | st.none())
    )
    before = deepcopy(plan)
    try:
        apply_edit(plan, edit)
    except PlannerError:
        assert plan == before
    assert_sound(before, plan)


@pytest.mark.parametrize(("has_code", "titles"), [(False, "bac"), (True, "abac")])
def test_a_retried_step_goes_after_what_has_run_since(has_code, titles):
    failed = Step("a", status=StepStatus.FAILED, cells=[Cell("a", ran=True)] * has_code)
    later = Step("b", status=StepStatus.COMPLETED, cells=[Cell("b", ran=True)])
    plan = Plan("goal", steps=[failed, later, Step("c")])
    assert lifecycle.reopen(plan, failed) is lifecycle.due(plan)[0]
    assert "".join(step.title for step in plan.steps) == titles
