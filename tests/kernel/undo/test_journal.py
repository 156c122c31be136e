import pytest

from jupyter_planner.errors import PlannerError
from jupyter_planner.kernel.undo.journal import Journal, default_budget
from jupyter_planner.memory import memory_limit
from tests.kernel.undo.notebook import PLENTY, Notebook

MB = 1_000_000


def run(journal, notebook, **steps):
    for key, code in steps.items():
        snapshot = journal.take(notebook, code)
        notebook.run(code)
        journal.keep(key, snapshot)


@pytest.mark.parametrize("mine", ["df.loc[0, 'a'] = 9", "df = df.copy()"])
@pytest.mark.parametrize("second", ["df['c'] = 1", "df = df.assign(c=1)", "other = 1"])
def test_a_change_between_two_steps_conflicts_only_with_undoing_both(mine, second):
    journal, notebook = Journal(PLENTY), Notebook("df = pd.DataFrame({'a': [1, 2]})")
    run(journal, notebook, one="df['b'] = 1")
    notebook.run(mine)
    run(journal, notebook, two=second)
    assert journal.conflicts(["two"]) == []
    assert journal.conflicts(["one", "two"]) == ["df"]


def test_a_change_between_steps_is_noticed_though_the_second_writes_through_a_view():
    journal, notebook = Journal(PLENTY), Notebook("a = np.zeros(4); top = a[:2]")
    run(journal, notebook, one="a += 1", two="top += 1")
    assert journal.conflicts(["one", "two"]) == []
    notebook.run("a[3] = 9")
    run(journal, notebook, three="top += 1")
    assert journal.conflicts(["one", "two", "three"]) == ["a"]


def test_a_later_step_of_another_plan_is_a_conflict():
    journal, notebook = Journal(PLENTY), Notebook("a = np.zeros(3)")
    run(journal, notebook, mine="a += 1; b = 1", theirs="a += 1")
    assert journal.conflicts(["mine"]) == ["a"]
    journal.undo(["mine"], keep=["a"])
    assert (notebook["a"][0], "b" in notebook, journal.has("mine")) == (2, False, False)


def test_the_oldest_snapshots_make_way_and_then_nothing_is_half_undone():
    journal, notebook = Journal(2 * MB + MB // 2), Notebook("a = np.zeros(125_000)")
    run(journal, notebook, one="a += 1", two="a += 1", three="a += 1")
    assert [journal.has(key) for key in ("one", "two", "three")] == [False, True, True]
    with pytest.raises(PlannerError, match="no longer kept"):
        journal.undo(["one", "two", "three"])
    assert notebook["a"][0] == 3
    assert journal.undo(["two", "three"]) == []
    assert (notebook["a"][0], journal.nbytes) == (1, 0)


@pytest.mark.parametrize("code", ["big += 1", "big = big + 1", "big.sum()"])
def test_nothing_is_evicted_in_vain(code):
    journal, notebook = Journal(2 * MB), Notebook("a, big = np.zeros(125_000), np.zeros(500_000)")
    run(journal, notebook, one="a += 1", two=code)
    assert journal.has("one")
    assert journal.nbytes <= 2 * MB


@pytest.mark.parametrize(
    "make",
    [
        "pd.DataFrame({'a': np.random.rand(125_000)})",
        "pl.DataFrame({'a': np.random.rand(125_000)})",
        "pl.DataFrame({'a': np.random.rand(125_000)}).to_arrow()",
        "{'parts': [np.random.rand(125) for _ in range(900)]}",
        "np.random.bytes(1_000_000)",
    ],
)
def test_old_values_that_only_snapshots_hold_count_against_the_budget(make):
    journal, notebook = Journal(3 * MB + MB // 2), Notebook()
    run(journal, notebook, **{f"step{n}": f"x = {make}" for n in range(8)})
    assert MB <= journal.nbytes <= 3 * MB + MB // 2
    assert (journal.has("step3"), journal.has("step7")) == (False, True)


def test_a_variable_is_free_while_it_is_bound_and_counts_once_it_is_deleted():
    journal, notebook = Journal(PLENTY), Notebook()
    run(journal, notebook, one="x = np.ones(125_000)", two="y = x")
    assert journal.nbytes < MB // 10
    notebook.run("del x, y")
    assert MB <= journal.nbytes < 2 * MB
    journal.forget(["one", "two", "unknown"])
    assert journal.nbytes == 0


def test_the_default_budget_is_a_share_of_the_memory():
    assert 0 < default_budget() <= memory_limit() // 4
