"""`inspect` and `query` give true figures, and labels and strings as Python needs them."""

import ast
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy

from jupyter_planner.data import catalogs, frame_details, objects
from jupyter_planner.data.describe import describe_variables, inspect_variable
from jupyter_planner.data.privacy import Privacy
from tests.data.querying import rows

SCHEMA, STATS, SAMPLES = Privacy
LIBRARIES = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "objects": lambda frame: frame.astype(object),
    "pandas on Arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.from_pandas,
    "Arrow": pa.table,
}


def inspect(value, *columns, privacy=SAMPLES, **options):
    return inspect_variable({"it": value}, "it", columns, privacy, **options)


def line_of(text, name):
    return next(line for line in text.split("\n") if line.startswith(f"- {name} "))


@pytest.mark.parametrize("library", ["pandas", "Polars", "Arrow"])
def test_a_few_zeros_among_54000_rows_are_the_minimum(library):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(3, 9, (54_000, 10))).add_prefix("c")
    frame["x"] = frame.pop("c0")
    frame.loc[[777, 30_001], "x"] = 0
    text = inspect(LIBRARIES[library](frame))
    assert "53999 distinct" in line_of(text, "x")
    assert f"min 0.0, max {frame.x.max()}" in line_of(text, "x")
    assert "sample" not in text


def random_frame(seed):
    chance = np.random.default_rng(seed)
    length = int(chance.choice([60, 700, 120_000], p=[0.5, 0.4, 0.1]))
    numbers = chance.integers(-500, 500, length)
    frame = pd.DataFrame(
        {
            "real": chance.normal(size=length).round(chance.integers(1, 12)),
            "word": [f"w{number}" for number in chance.integers(0, 40, length)],
            "time": pd.Timestamp("2024") + pd.to_timedelta(numbers * 61, "s"),
        }
    )
    frame = frame.mask(chance.random(frame.shape) < 0.1)
    return frame.assign(whole=numbers * 2**50 + 1)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("seed", [0, 2, 4], ids=["700 rows", "60 rows", "120,000 rows"])
def test_inspect_and_query_agree_with_pandas(seed, library):
    frame = random_frame(seed)
    table = LIBRARIES[library](frame)
    text = inspect(table)
    for name, column in frame.items():
        line, missing = line_of(text, name), column.isna().sum()
        assert (f": {missing} missing" in line) == bool(missing)
        assert f" {column.nunique()} distinct" in line
        sql = f"SELECT count(*) - count({name}), count(DISTINCT {name}) FROM t"
        assert rows(sql, t=table) == [f"{missing} | {column.nunique()}"]
        if name == "word":
            assert f"({column.value_counts().iloc[0]})," in line
            continue
        assert f"min {column.min()}, max {column.max()}" in line
        sql = f"SELECT min({name}), max({name}) FROM t"
        assert rows(sql, t=table) == [f"{column.min()} | {column.max()}"]
    assert f"mean {frame.real.mean():.5g}, std {frame.real.std():.5g}" in text


@pytest.mark.parametrize("library", LIBRARIES)
def test_one_repeat_or_gap_in_a_long_key_is_seen(library):
    keys = [f"k{number}" for number in range(100_000)]
    for last, expected in [
        ("new", ": 100001 distinct; no value repeats"),
        ("k7", ": 100000 distinct; commonest 'k7' (2)"),
        (None, ": 1 missing; 100000 distinct; no value repeats"),
    ]:
        assert expected in inspect(LIBRARIES[library](pd.DataFrame({"key": [*keys, last]})))


def test_an_array_is_counted_whole():
    array = np.ones((1000, 300))
    array[:, 1] = np.arange(1000)
    array[501, 7], array[3, 3] = -2.5, np.nan
    assert "1 missing; 1001 distinct" in inspect(array)
    assert "min -2.5, max 999.0" in inspect(array.T)
    assert "min -2.5, max 999.0" in inspect(pa.array(array.ravel()))
    assert "2 missing; 1000 distinct" in inspect(np.ma.masked_less(array, 0))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (
            pd.Categorical(["a", "b", "a", None], list("abc")),
            "1 missing; 2 distinct; values 'a' (2)",
        ),
        (pd.period_range("2024-01", periods=9, freq="M"), "min 2024-01, max 2024-09"),
        (pd.date_range("2024", periods=9, tz="Asia/Tokyo"), "min 2024-01-01 00:00:00+09:00"),
        ([True, False, True], "values True (2), False (1)"),
        ([np.inf, *range(8)], "9 distinct; min 0.0, max inf"),
        ([np.nan, np.nan], "2 missing\n"),
        ([1, "1", None], "1 missing; 2 distinct; mixes int, str"),
        ([[1], None], "1 missing; holds list"),
        (list("abcdefghh"), "8 distinct; values 'h' (2), 'a' (1), 'b' (1), 'c' (1), 'd' (1)"),
        ([f"k{number}" for number in range(40)], "40 distinct; no value repeats"),
    ],
)
def test_each_kind_of_column_has_its_facts(values, expected):
    assert expected in inspect(pd.DataFrame({"v": values}))


def test_a_figure_from_a_sample_says_so(monkeypatch):
    monkeypatch.setattr(objects, "MOST_COUNTED", 100)
    assert "In a sample of " in inspect(np.arange(5000))
    monkeypatch.setattr(frame_details, "SECONDS", -1)
    assert "in a sample of 1000 rows, 1000 distinct" in inspect(pd.DataFrame({"v": range(5000)}))


def test_all_columns_are_shown_or_the_rest_are_counted():
    wide = pd.DataFrame([range(400)] * 2).add_prefix("c")
    assert inspect(wide).count("\n- ") == 400
    assert inspect(wide).endswith("398 | 399")
    short = inspect(wide, budget=2000)
    shown = short.count("\n- ")
    assert f"... {400 - shown} more columns" in short
    assert "First rows, without the last " in short


@pytest.mark.parametrize(
    "name", [1, "1", 2.5, True, "True", "two\nlines", " a ", "long " * 40, ("a", 1), "(a)", ("a",)]
)
def test_a_label_is_shown_as_python_needs_it_and_is_found_again(name):
    frame = pd.DataFrame([[7, 8]], columns=pd.Index([name, "other"], tupleize_cols=False))
    assert f"Columns: {name!r} (int64)" in describe_variables({"it": frame}, "", SCHEMA, 2000)
    for spelling in (str(name), repr(name)):
        text = inspect(frame, spelling)
        assert f"- {name!r} (int64)" in text
        assert "other" not in text


def test_columns_that_share_a_label_are_each_described():
    text = inspect(pd.DataFrame([[7, "x"]], columns=["a", "a"]), "a")
    assert "values 7 (1)" in text
    assert "values 'x' (1)" in text


def test_a_string_of_several_lines_is_not_flattened():
    sql = "SELECT a -- the key\n\tFROM t\n" + "WHERE a <> 'x'\n" * 500
    assert ast.literal_eval(inspect(sql).partition(" = ")[2]) == sql
    assert r"the key\n\tFROM t" in describe_variables({"sql": sql}, "", SAMPLES, 2000)
    assert repr(sql) in inspect({"query": sql})
    assert "more characters)" in inspect(sql, budget=500)


def test_a_list_is_shown_whole_or_the_rest_is_counted():
    assert inspect(list(range(300))).endswith("\n- 299")
    assert inspect(list(range(5000))).endswith("... 3000 more items")


@pytest.mark.parametrize(
    "value",
    [
        pd.DataFrame({"key": ["host", "password"], "value": ["db", "hunter"]}),
        pl.DataFrame({"key": ["host", "password"], "value": ["db", "hunter"]}),
        pd.Series({"host": "db", "password": "hunter"}),
        pd.DataFrame({"password": range(480_213, 480_223)}),
    ],
)
def test_a_credential_beside_or_under_its_name_is_not_shown(value):
    assert "hunter" not in inspect(value)
    assert "4802" not in inspect(value)


def script():
    yield "CREATE TABLE t0 (id INTEGER PRIMARY KEY)"
    for n in range(1, 10):
        notes = ", ".join(f"a_long_column_name_{k} TEXT" for k in range(15))
        parent = f"parent INTEGER REFERENCES t{n - 1} (id)"
        yield f"CREATE TABLE t{n} (id INTEGER PRIMARY KEY, {parent}, {notes})"
        yield f"INSERT INTO t{n} (id) VALUES {', '.join(f'({k})' for k in range(n))}"
    yield 'CREATE TABLE "order lines" (a INTEGER, b INTEGER, PRIMARY KEY (b, a))'
    yield "CREATE VIEW recent AS SELECT id FROM t9"


@pytest.fixture(params=["sqlite3", "duckdb", "sqlalchemy", "server"])
def database(request, tmp_path):
    path = tmp_path / "shop.db"
    connection = duckdb.connect() if request.param == "duckdb" else sqlite3.connect(path)
    for statement in script():
        connection.execute(statement)
    connection.commit()
    engine = sqlalchemy.create_engine(f"sqlite:///{path}")
    if request.param == "server":  # It is reflected, as a server's would be.
        engine.url = sqlalchemy.make_url("postgresql://ann@db.invalid/shop")
    yield connection if request.param in ("sqlite3", "duckdb") else engine
    connection.close()
    engine.dispose()


def test_a_database_is_shown_with_all_its_tables_row_counts_and_keys(database):
    text = inspect(database, privacy=STATS)
    assert "12 tables: 'order lines', recent, t0, t1," in text
    for n in range(2, 10):
        keys = f"primary key (id); (parent) references t{n - 1} (id)"
        assert line_of(text, f"t{n}").endswith(f"]: {n} rows; {keys}")
        assert "a_long_column_name_14" in line_of(text, f"t{n}")
    assert line_of(text, "'order lines'").endswith("0 rows; primary key (b, a)")
    assert line_of(text, "recent").endswith("a view")


def test_row_counts_are_statistics_and_keys_are_not(database):
    text = inspect(database, privacy=SCHEMA)
    assert "references t8" in text
    assert " row" not in text


def test_a_small_budget_costs_a_database_columns_before_tables(database):
    text = inspect(database, budget=3000)
    assert text.count("\n- ") == 12
    assert "more columns" in text


@pytest.mark.parametrize("database", ["sqlite3", "server"], indirect=True)
def test_a_count_stops_at_its_bound_and_says_so(database, monkeypatch):
    monkeypatch.setattr(catalogs, "MOST_LOCAL_ROWS", 5)
    monkeypatch.setattr(catalogs, "MOST_REMOTE_ROWS", 5)
    assert "]: 5 rows" in inspect(database, "t5")
    assert "]: more than 5 rows" in inspect(database, "t6")
    monkeypatch.setattr(catalogs, "SECONDS", -1)
    assert "]: rows not counted" in inspect(database, "t6")
