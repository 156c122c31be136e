"""Whatever the model sends as a replan, and whatever the user edits, the list stays sound."""

from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_planner.errors import PlannerError
from jupyter_planner.plan.code_box import take_text
from jupyter_planner.plan.commands import AddStep, EditStep, MoveStep, RemoveStep
from jupyter_planner.plan.edits import apply_edit
from jupyter_planner.plan.model import Cell, Plan, Step, StepStatus
from jupyter_planner.plan.replan import Item, draft, replan

TITLES = list("abcdefg")


@st.composite
def plans(draw):
    ended = draw(st.lists(st.sampled_from(["completed", "failed", "cancelled"]), max_size=3))
    statuses = [*ended, "in_progress", *["pending"] * draw(st.integers(0, 2))]
    steps = [Step(title, status=StepStatus(s)) for title, s in zip(TITLES, statuses, strict=False)]
    for step in steps:
        step.edited = draw(st.booleans())
        step.passed_over = step.status == "failed"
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


@settings(max_examples=300)
@given(st.permutations("abcde"), st.sets(st.sampled_from("abcde")), st.booleans())
def test_no_step_crosses_one_that_the_user_placed(order, moved, is_draft):
    plan = Plan("goal", steps=[Step(title, moved=title in moved) for title in "abcde"])
    items = [Item(title) for title in order]
    draft(plan, items) if is_draft else replan(plan, items, "why")
    titles = [step.title for step in plan.steps]
    assert all(set(titles[: titles.index(one)]) == {t for t in titles if t < one} for one in moved)
    assert moved or titles == order


@pytest.mark.parametrize(
    ("title", "fate"),
    [
        ("Drop outliers", "refused"),
        ("Remove all the outliers.", "refused"),
        ("Drop any outlier from mass", "refused"),
        ("Drop outlying", "marked"),
        ("Plot the outliers", "taken"),
        ("Drop the duplicates", "taken"),
    ],
)
def test_a_removed_step_does_not_come_back_in_other_words(title, fate):
    plan = Plan("goal", removed=["Drop the outliers"])
    revision = draft(plan, [Item("Load"), Item(title)])
    marks = [step.mark for step in plan.steps[1:]]
    fates = {
        "refused": [],
        "marked": ["like “Drop the outliers”, which you removed"],
        "taken": [""],
    }
    assert marks == fates[fate] and bool(revision.notices) == (fate == "refused")


def test_a_skipped_step_keeps_its_place_through_a_replan():
    steps = [Step("a"), Step("b", status=StepStatus.CANCELLED), Step("c")]
    replan(plan := Plan("goal", steps=list(steps)), [Item("a"), Item("c")], "why")
    assert plan.steps == steps


@pytest.mark.parametrize(
    ("text", "code", "checks"),
    [
        ("x = 1\nassert x > 0\nassert (x\n  < 9)", "x = 1", ["x > 0", "(x\n  < 9)"]),
        ("x = 1\n\nassert x > 5\n", "x = 1", ["x > 5"]),
        ("x = 1", "x = 1", []),
        ("assert x > 0", "", ["x > 0"]),
        ("x = 1\nassert x, 'why'", "x = 1\nassert x, 'why'", []),
        ("if x:\n    assert y", "if x:\n    assert y", []),
        ("%%writefile t.py\nassert a\nassert x > 0", "%%writefile t.py\nassert a", ["x > 0"]),
    ],
)
def test_a_cell_becomes_what_its_box_holds(text, code, checks):
    take_text(cell := Cell("old", ["x > 0", "(x\n  < 9)"]), text)
    assert (cell.code, cell.checks) == (code, checks)
