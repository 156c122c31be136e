import pytest

from jupyter_planner.source.mending import showing_results, with_real_data, with_tables_bound

LOAD = "pd.read_csv('data/s.csv', sep=';')"


@pytest.mark.parametrize(
    ("code", "tables", "loads", "mended"),
    [
        ("df = pd.read_csv('made-up.csv')\ndf.a", ["df"], {}, "\ndf.a"),
        ("data = sns.load_dataset('tips')", ["df", "old"], {}, "data = df"),
        ("rows = {'a': [1]}\ndf = pd.DataFrame(rows)", ["df"], {}, "rows = {'a': [1]}\n"),
        ("x = pd.read_csv('s.csv')", ["df"], {"data/s.csv": LOAD}, f"x = {LOAD}"),
        ("x = pd.read_csv('other.csv')", [], {"data/s.csv": LOAD}, f"x = {LOAD}"),
        ("m = df.a.mean()\nout = pd.DataFrame({'m': [m]})", ["df"], {}, None),
        ("x = pd.read_csv('any.csv')", [], {}, None),
        ("df = pd.read_csv(", ["df"], {}, None),
    ],
)
def test_invented_data_gives_way_to_the_users(code, tables, loads, mended):
    assert with_real_data(code, tables, loads) == (code if mended is None else mended)


@pytest.mark.parametrize(
    ("code", "tables", "loads", "first"),
    [
        ("data['a'].sum()", ["df"], {}, "data = df\n"),
        ("s['a'].sum()", [], {"s.csv": LOAD}, f"s = {LOAD}\n"),
        ("data['a'].sum()", ["df", "other"], {}, ""),
        ("settings['a']", ["df"], {}, ""),
        ("total + 1", ["df"], {}, ""),
    ],
)
def test_a_table_that_was_never_made_is_the_users_only_one(code, tables, loads, first):
    assert with_tables_bound(code, ["settings", *tables], tables, loads) == first + code


@pytest.mark.parametrize(
    ("code", "added"),
    [("r, _ = f()", "\nprint('r:', r)"), ("x = 1\nx", ""), ("print(1)\nx = 1", ""), ("x = (", "")],
)
def test_code_that_shows_nothing_prints_its_result(code, added):
    assert showing_results(code) == code + added
