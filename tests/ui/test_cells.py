import pytest

from jupyter_planner.plan.model import Cell, Decision, StepStatus
from jupyter_planner.ui.cells import notebook_cells, plan_code
from tests.ui.puppet import printed


def test_the_code_runs_with_the_parameters_that_only_the_plan_sets(run):
    run.plan.parameters = "limit = 2\nscale = 5\nunused = 'for the set-up'"
    run.plan.inputs = {"numbers": {}, "scale": {}}
    run.plan.steps[0].title = "Clean\nraise SystemExit"
    run.complete(1, "kept = [n * scale for n in numbers if n >= limit]", checks=["kept"])

    names = {"numbers": [1, 2, 3], "scale": 10}
    exec(plan_code(run.plan), names)
    assert names["kept"] == [20, 30]
    assert "unused" not in names
    with pytest.raises(AssertionError):
        exec(plan_code(run.plan), {"numbers": [], "scale": 1})


def test_cells_carry_only_the_outputs_that_this_kernel_made(run):
    run.complete(1, "fresh", printed("fresh"), checks=["True"])
    run.complete(2, "stored", printed("stored"))
    run.plan.steps[1].cells[0].seconds = 0

    code = [cell for cell in notebook_cells(run.plan) if cell["cell_type"] == "code"]
    assert [cell["source"].splitlines()[-1] for cell in code] == ["fresh", "assert True", "stored"]
    assert [cell["outputs"] for cell in code] == [[printed("fresh")], [], []]


def test_code_that_the_user_skipped_is_left_out(run):
    run.plan.parameters = "doomed = 'a.csv'"
    run.complete(1, "kept = 1")
    for step in run.plan.steps:
        step.cells.append(Cell("os.remove(doomed)", ["not os.path.exists(doomed)"]))
        step.status = StepStatus.CANCELLED

    for source in (plan_code(run.plan), str(notebook_cells(run.plan))):
        assert "kept = 1" in source
        assert "doomed" not in source
        assert "Step 2" not in source


def test_prices_in_the_cells_are_not_taken_for_a_formula(run):
    run.plan.answer = "From $5 to $8"
    run.plan.decisions = [Decision("Lowest", "$5"), Decision("Highest", "$8")]
    assert "$" not in str(notebook_cells(run.plan))
