import pytest

from jupyter_planner.source import repairs

LOAD = "pd.read_csv('data/s.csv', sep=';')"


@pytest.mark.parametrize(
    ("code", "imitates"),
    [
        ("df = sns.load_dataset('tips')", True),
        ("rows = {'a': [1]}\ndata = pd.DataFrame(rows)\ndata.a.mean()", True),
        ("rates = pd.DataFrame({'a': [1], 'rate': [2]})", False),
        ("m = df.a.mean()\ndf = pd.DataFrame({'a': [m]})", False),
        ("df = pd.DataFrame(pd.read_csv('any.csv'))", False),
        ("df = pd.DataFrame(", False),
    ],
)
def test_a_made_up_copy_of_a_live_table_is_recognised(code, imitates):
    assert repairs.imitates_a_table(code, {"df": ["a", "b"]}) == imitates


@pytest.mark.parametrize(
    ("code", "source", "repaired"),
    [
        ("df = pd.read_csv('made-up.csv')\ndf.a", "df", "\ndf.a"),
        ("data = sns.load_dataset('tips')", "df", "data = df"),
        ("rows = {'a': [1]}\ndf = pd.DataFrame(rows)", "df", "rows = {'a': [1]}\n"),
        ("x = pd.read_csv('other.csv')", LOAD, f"x = {LOAD}"),
        ("rates = pd.read_csv('in/rates.csv')", "df", None),
        ("df = pd.read_csv(", "df", None),
    ],
)
def test_invented_data_gives_way_to_the_users(code, source, repaired):
    assert repairs.with_real_table(code, source, "Join rates.csv") == (repaired or code)


@pytest.mark.parametrize(
    ("code", "source", "first"),
    [
        ("data['a'].sum()", "df", "data = df\n"),
        ("np.log(s['a'])", LOAD, f"import numpy as np\ns = {LOAD}\n"),
        ("data['a'].sum()", "", ""),
        ("left['a'] + right['a']", "df", ""),
        ("settings['a'] + total", "df", ""),
    ],
)
def test_names_that_were_never_bound_get_their_usual_meaning(code, source, first):
    assert repairs.with_names_bound(code, ["settings", "df"], source) == first + code


@pytest.mark.parametrize(
    ("code", "showing"),
    [("r, _ = f()", "print('r:', r)"), ("x = 1\nx", ""), ("print(1)\nx = 1", ""), ("x = (", "")],
)
def test_the_results_of_code_that_shows_nothing_can_be_printed(code, showing):
    assert repairs.code_to_show_results(code) == showing


@pytest.mark.parametrize(
    ("code", "error", "repaired"),
    [
        ("df[['age', 'fare']]", "['age', 'fare'] not in index", "df[['Age', 'Fare']]"),
        ('é = df["age"]; print("fare")', "'age'", "é = df['Age']; print(\"fare\")"),
        ("df['Sales 2024']", "'Sales 2024'", "df['sales_2024']"),
        ("df['sales_2023']", "'sales_2023'", None),
        ("df['Id']", "'Id'", None),
        ("df['age'", "'age'", None),
    ],
)
def test_a_column_is_respelled_only_where_one_alone_can_be_meant(code, error, repaired):
    columns = ["Age", "Fare", "sales_2024", "id", "ID"]
    assert repairs.with_real_columns(code, columns, error) == (repaired or code)
