"""A statement costs the same late in a history as early, and the set-up stays right."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_planner.source.history import dependencies, summaries
from jupyter_planner.source.history.statements import statements
from jupyter_planner.source.history.things import reach
from jupyter_planner.source.setup import Ran, _dependencies
from tests.source.test_setup import PRELUDE, RESULTS, code, run, statement


@pytest.mark.parametrize(
    "cell",
    [
        "row = {{'n': {n}, 'tags': []}}\nrow['a'] = 1\nall.append(row)",
        "row{n} = []\nrow{n}.append(1)\nall.append(row{n})",
        "all[0].append([{n}])",
        "all = all + [[{n}]]",
        "for i in range({n}):\n    all = [i]\nprint(all)",
    ],
)
def test_what_a_statement_needs_does_not_grow_with_the_history(cell):
    history = [Ran("all = [[]]"), *(Ran(cell.format(n=n)) for n in range(400))]
    graph = dependencies.Dependencies(statements(history, lambda name: True, set()))
    assert max(len(need.makers) for node in graph.nodes for need in node.needs) < 100
    assert len(reach(graph.heap.globals["all"])) < 100


def test_a_change_to_an_early_item_of_a_long_list_is_kept():
    rows = [f"row{n} = [{n}]\nrows.append(row{n})" for n in range(200)]
    history = ["rows = []", *rows, "row3.append('by name')", "rows[5].append('by place')"]
    assert run([code("rows", *history)])["rows"][3] == [3, "by name"]
    assert run([code("row5", *history)])["row5"] == [5, "by place"]


def test_a_variable_in_a_long_list_does_not_need_the_other_items():
    rows = ["row = {'columns': columns}\nrow['score'] = 1\nrows.append(row)"] * 100
    assert code("columns", "columns, rows = ['a'], []", *rows) == "columns, rows = ['a'], []"


def test_a_doubt_about_an_early_item_of_a_long_list_is_kept():
    rows = ["row = {}\nrow['a'] = 1\nrows.append(row)"] * 100
    failed = Ran("row['typed'] = 1\nboom()", ok=False)
    assert "Define rows" in code("rows", "rows = []", rows[0], failed, *rows)


@settings(max_examples=40)
@given(st.lists(statement, min_size=8, max_size=25))
def test_the_slice_gives_the_same_values_when_all_is_summarised(history):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(summaries, "MOST_UNNAMED", 1)
        patch.setattr(summaries, "MOST_NAMED", 1)
        patch.setattr(dependencies, "_MOST_BINDERS", 1)
        _dependencies.cache_clear()
        for wanted in RESULTS:
            step = f"result = repr({wanted})"
            sliced = run([code(step, PRELUDE, *history), step])
            assert sliced["result"] == run([PRELUDE, *history, step])["result"]
    _dependencies.cache_clear()
