import pytest

from tests.kernel.undo.notebook import PLENTY, Budgeted, Notebook

SETUP = """
import io, pyarrow as pa
df = pd.DataFrame({"age": range(100), "team": ["a", "b"] * 50, "mass": [None, None] + [1.5] * 98})
orders = pd.DataFrame({"id": [1, 2, 3, 4] * 5})
customers = pd.DataFrame({"id": [1, 2, 3, 4], "city": list("wxyz")})
doubled = pd.concat([customers, customers])
strangers = pd.DataFrame({"id": [7, 8], "city": list("pq")})
pf, table = pl.from_pandas(df), pa.Table.from_pandas(df)
"""
LOAD = "file = io.StringIO(orders.to_csv(index=False)); raw = pd.read_csv(file)"


def changes(code):
    return Notebook(SETUP).attempt(code).seal()


@pytest.mark.parametrize(
    ("code", "kind", "summary"),
    [
        ("df = df.dropna()", "changed", "100 → 98 rows (−2); missing: mass 2 → 0"),
        ("df.dropna(inplace=True)", "changed", "100 → 98 rows (−2); missing: mass 2 → 0"),
        ("pf = pf.drop_nulls()", "changed", "100 → 98 rows (−2); missing: mass 2 → 0"),
        ("table = table.drop_null()", "changed", "100 → 98 rows (−2); missing: mass 2 → 0"),
        ("df.loc[5, 'mass'] = None", "changed", "values changed in mass; missing: mass 2 → 3"),
        ("df['x'] = df.pop('mass')", "changed", "added x; dropped mass; missing: x 2"),
        ("df['age'] = df.age / 2", "changed", "retyped age int64 → float64"),
        ("df = df[['mass', 'age', 'team']]", "changed", "columns reordered"),
        ("df = df.drop_duplicates()", "changed", "100 rows, same values"),
        ("pf[0, 'age'] = 5", "changed", "values changed in age"),
        ("df.columns = ['age', 'age', 'mass']", "changed", "added age (2); dropped team"),
        ("x = df.groupby('team').mean()", "made", "2 × 2"),
        ("x = df.age", "made", "Series of 100"),
        ("x = np.zeros((2000, 3))", "made", "2,000 × 3 float64 array"),
        ("x = [1, 2]", "made", "list of 2"),
        ("df = 5", "changed", "100 × 3 → int"),
        ("del df", "deleted", "deleted"),
    ],
)
def test_a_change_is_summed_up(code, kind, summary):
    (change,) = changes(code)
    assert (change.kind, change.summary, change.warnings) == (kind, summary, ())


@pytest.mark.parametrize(
    ("code", "warning"),
    [
        ("x = orders.merge(doubled)", "rows of orders multiplied: 20 → 40"),
        ("x = pd.merge(orders, doubled, how='left').reset_index()", "multiplied: 20 → 40"),
        ("orders = orders.merge(doubled.sort_values('id'))", "rows multiplied: 20 → 40"),
        ("x = orders.merge(doubled); x = x.sort_values('id')", "multiplied"),
        ("x = pf.join(pf, on='team')", "multiplied: 100 → 5,000"),
        ("x = orders.merge(customers.head(2))", "50% of the rows of orders lost"),
        ("x = df[df.age > 66]", "67% of the rows of df lost: 100 → 33"),
        ("x = df.loc[df.age > df.age.mean(), ['age']].copy()", "50% of the rows of df lost"),
        ("x = df[df.age > 66]; y = x.sort_values('age')", "67% of the rows of df lost"),
        ("x = pf.filter(pl.col('age') > 66)", "67% of the rows of pf lost"),
        ("df.query('age > 66', inplace=True)", "67% of the rows lost"),
        ("def clean(d): return d[d.age > 66]\ndf = clean(df)", "67% of the rows lost"),
        ("x = pd.DataFrame({'a': range(9)}); x2 = x[x.a > 6]", "78% of the rows of x lost"),
        (f"{LOAD}; x = raw.merge(doubled, how='left')", "rows of raw multiplied: 20 → 40"),
        ("n = 2; raw = (lambda _: orders)(n); x = raw.merge(doubled)", "rows of raw multiplied"),
        ("x = df.drop_duplicates('team', keep='last')", "98% of the rows of df lost"),
        ("old = df.age > 5; x = df[old].drop_duplicates('team')", "98% of the rows of df lost"),
        (
            "df['note'] = None; df['age'] = df.age.where(df.age < 0)",
            "all values are missing in age",
        ),
        ("x = df[df.age < 0]", "empty"),
        ("x = orders.merge(strangers)", "empty"),
        ("df['team'] = pd.to_numeric(df.team, errors='coerce')", "all values are missing in team"),
        ("x = orders.merge(strangers, how='left')", "all values are missing in city"),
        ("pf = pf.with_columns(pl.col('team').cast(int, strict=False))", "missing in team"),
    ],
)
def test_an_accident_gets_a_warning(code, warning):
    (found,) = [text for change in changes(code) for text in change.warnings]
    assert warning in found


@pytest.mark.parametrize(
    "code",
    [
        "x = orders.merge(customers)",
        "x = customers.merge(orders)",
        "x = orders.merge(strangers, how='outer')",
        "x = orders.merge(customers, how='cross')",
        "df = df.groupby('team').mean()",
        "x = df[df.age > 66].groupby('team').size().reset_index()",
        "x = pf.group_by('team').agg(pl.len()).filter(pl.col('len') > 1)",
        "x = df.head(); y = df.sample(3); z = df.describe(); w = df[:5]; v = df.iloc[[1, 2]]",
        "df = df.melt('age')",
        "df = pd.concat([df, df])",
        "a, b = (lambda d: (d[:80], d[80:]))(df)",
        "mask = df.age < 80; train = df[mask]; test = df[~mask]",
        "train = df.sample(frac=0.8); test = df.drop(train.index)",
        "x = pd.DataFrame(columns=['a'])",
        "df = pd.DataFrame({'a': [1]})",
        "x = df[df.age > 5]",
        f"{LOAD}; x = raw.merge(customers, how='left')",
        "text = orders.to_csv(); df = pd.read_csv(io.StringIO(text)); df = df.sort_values('id')",
        "x = df[['team']].drop_duplicates()",
        "keys = ['team']; x = df[keys].drop_duplicates().reset_index(drop=True)",
        "df = df.loc[:, ['team']].drop_duplicates()",
        "df['note'] = None",
        "df['mass'] = np.nan; df.loc[:, 'when'] = pd.NaT; df[['a', 'b']] = pd.NA",
        "for name in 'ab': df[name] = float('nan')",
        "x = df.assign(note=None); df.insert(0, 'first', None)",
        "pf = pf.with_columns(pl.lit(None).cast(str).alias('a'), b=pl.lit(None))",
    ],
)
def test_what_was_meant_gets_no_warning(code):
    assert [change.warnings for change in changes(code) if change.warnings] == []


def test_tables_come_first_and_noise_is_left_out():
    found = changes(
        "import json\nfrom matplotlib.figure import Figure\ndef f(): pass\nclass A: pass\n"
        "fig = Figure(); axes = fig.subplots(2); lines = axes[0].plot([1]); n = 1; x = df.head()"
    )
    assert [change.name for change in found] == ["x", "n"]


def test_no_value_is_in_a_change_and_no_count_in_its_schema():
    found = changes(
        "s = 'CANARY'; d = {s: s}; n = 8675309; df['k'] = pd.Categorical([s] * 100); df = df[3:]\n"
        "pf = pf.with_columns(team=pl.lit(s).cast(pl.Enum([s]))); a = np.array([s] * 97)\n"
        "row = pd.Series([s], name=s)"
    )
    assert len(found) == 7
    assert "CANARY" not in repr(found) and "8675309" not in repr(found)
    assert not any("97" in change.schema for change in found)


def test_a_wide_table_gets_a_short_summary():
    (change,) = changes("df = df.join(pd.DataFrame(np.ones((100, 2000))))")
    assert change.summary == "added 0, 1, 2, 3, 4, 5 and 1,994 more"


@pytest.mark.parametrize(
    "cell", ["%%time\n{}", "%time {}", "%matplotlib inline\n{}", "{}\n!ls", "%%capture\n{}"]
)
def test_a_magic_in_the_step_does_not_hide_an_accident(cell):
    notebook, join = Notebook(SETUP), "x = orders.merge(doubled)"
    snapshot = Budgeted(notebook, cell.format(join), PLENTY)
    notebook.run(join)
    (change,) = snapshot.seal()
    assert change.warnings == (
        "rows of orders multiplied: 20 → 40; the join's keys are not unique",
    )


def test_a_table_that_its_own_join_makes_longer_gets_a_warning():
    notebook = Notebook(SETUP + "\nfew = doubled.drop_duplicates('id')[['id']]")
    (change,) = notebook.attempt("few = few.merge(doubled)").seal()
    assert "multiplied" in change.warnings[0]
