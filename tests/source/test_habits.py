import pytest

from jupyter_planner.source.habits import code_to_show_results, makes_up_a_table


@pytest.mark.parametrize(
    ("code", "made_up"),
    [
        ("data = sns.load_dataset('tips')", True),
        ("rows = {'a': [1]}\ndf = pd.DataFrame(rows)\ndf.a.mean()", True),
        ("m = df.a.mean()\nout = pd.DataFrame({'m': [m]})", False),
        ("x = pd.DataFrame(pd.read_csv('any.csv'))", False),
        ("df = pd.DataFrame(", False),
    ],
)
def test_a_table_is_made_up_if_no_data_goes_into_it(code, made_up):
    assert makes_up_a_table(code, ["df"]) == made_up


@pytest.mark.parametrize(
    ("code", "showing"),
    [("r, _ = f()", "print('r:', r)"), ("x = 1\nx", ""), ("print(1)\nx = 1", ""), ("x = (", "")],
)
def test_the_results_of_code_that_shows_nothing_can_be_printed(code, showing):
    assert code_to_show_results(code) == showing
