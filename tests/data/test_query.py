import datetime
import subprocess
import sys
import threading
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_planner.data.files import Files
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.data.query import limits, run_query
from jupyter_planner.errors import PlannerError
from tests.data.querying import query, rows

SALES = {"shop": ["a", "b", "a", None], "amount": [1, 2, 4, 8]}
ENDLESS = "SELECT sum(a.range * b.range) FROM range(10000000) a, range(10000000) b"


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_variable_is_a_table(make):
    sql = "SELECT shop, max(amount) AS most FROM sales GROUP BY shop ORDER BY shop;"
    assert query(sql, sales=make(SALES)) == (
        "3 rows\nshop (VARCHAR) | most (BIGINT)\na | 4\nb | 2\nNULL | 8"
    )


@pytest.mark.parametrize(
    ("sql", "first"),
    [
        ("FROM sales", "a | 1"),
        ("from SALES -- in any case", "a | 1"),
        ("DESCRIBE sales", "shop | VARCHAR"),
        ("SUMMARIZE sales", "shop | VARCHAR | a | b"),
        pytest.param(
            "WITH sales AS (FROM sales WHERE amount > 1) SELECT min(amount) FROM sales",
            "2",
            marks=pytest.mark.skipif(
                duckdb.__version__.startswith("1.3."), reason="DuckDB 1.3 calls this circular"
            ),
        ),
        ("WITH sales AS (FROM main.sales WHERE amount > 1) SELECT min(amount) FROM sales", "2"),
        ("SELECT count(*) FROM main.SALES", "4"),
        ("SELECT count(*) FROM sales", "4"),
        ("SELECT count(*) FROM sales JOIN shops USING (shop)", "2"),
        ("SELECT count(*) FROM sales NATURAL JOIN shops", "2"),
        ("SELECT s FROM sales s", "{'shop': a, 'amount': 1}"),
        ("SELECT #2 FROM sales", "1"),
        ("SELECT x FROM sales AS s(x, amount)", "a"),
        ("SELECT amount, shop.upper() FROM sales", "1 | A"),
        ("SELECT max(COLUMNS('^am')) FROM sales", "8"),
        ("SELECT count(*) FROM (PIVOT sales ON shop IN ('a') USING count(*))", "4"),
        ("SELECT 1 AS a, 2 AS a", "1 | 2"),
    ],
)
def test_a_query_finds_each_column_however_it_refers_to_it(sql, first):
    shops = pl.DataFrame({"shop": ["a"], "town": ["Ely"]})
    assert rows(sql, sales=pd.DataFrame(SALES), shops=shops)[0].startswith(first)


def test_variables_that_differ_only_in_case_are_told_apart():
    x, big_x = pd.DataFrame({"v": [1]}), pd.DataFrame({"v": [2]})
    assert rows("SELECT a.v, b.v FROM x a, X b", x=x, X=big_x) == ["1 | 2"]


def test_a_series_is_a_table_with_its_index():
    totals = pd.DataFrame(SALES).groupby("shop").amount.sum()
    assert rows("SELECT shop, amount FROM totals", totals=totals) == ["a | 5", "b | 2"]
    assert rows("SELECT sum(value) FROM s", s=pl.Series([1, 2])) == ["3"]


def test_an_index_is_a_column_unless_it_only_numbers_the_rows():
    sales = pd.DataFrame(SALES)
    assert rows("FROM t", t=sales.iloc[[2, 0, 1]]) == ["a | 4", "a | 1", "b | 2"]
    assert rows("SELECT index FROM t", t=sales.set_axis(list("wxyz"))) == list("wxyz")
    kept = sales.set_index("amount", drop=False)
    assert "another 'amount' is 'amount_2'" in query("FROM t", t=kept)
    grouped = sales.assign(year=2024).groupby(["shop", "year"]).agg({"amount": ["min", "max"]})
    assert rows("SELECT shop, year, amount_max FROM t", t=grouped)[0] == "a | 2024 | 4"


def test_repeated_and_odd_labels_each_get_a_name():
    frame = pd.DataFrame([range(7)], columns=["a", "A", "a", "a_2", 1, 'x\n"y"', ""])
    assert rows('SELECT a, A_3, a_4, a_2, "1", "x\n""y""", unnamed FROM t', t=frame) == [
        "0 | 1 | 2 | 3 | 4 | 5 | 6"
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.5, np.nan], "1.5"),
        (np.array([1.5, np.nan], "float16"), "1.5"),
        (np.array([1.5, np.nan], ">f8"), "1.5"),
        (np.array([1 + 2j, np.nan], object), "(1+2j)"),
        (pd.array([2**62 + 1, None], "Int64"), str(2**62 + 1)),
        (pd.array([1, None], "int64[pyarrow]"), "1"),
        (pd.array(["x", None], "string"), "x"),
        (pd.array([True, None], "boolean"), "true"),
        (pd.arrays.SparseArray([1.5, np.nan]), "1.5"),
        (pd.Categorical(["x", None]), "x"),
        (pd.Categorical([3.5, None]), "3.5"),
        (pd.cut([1, np.nan], [0, 2]), "(0, 2]"),
        (pd.PeriodIndex(["2024-03", None], freq="M"), "2024-03"),
        (pd.to_datetime(["2024-03-01 01:02:03.000000004", None]), "2024-03-01 01:02:03.000000004"),
        (np.array([datetime.date(2024, 3, 1), None]), "2024-03-01 00:00:00"),
        (np.array([datetime.time(1, 2), None]), "01:02:00"),
        (np.array([Decimal("12345678901234567.89"), None]), "12345678901234567.89"),
        (np.array([True, np.nan], object), "true"),
        (np.array([10**30, None], object), str(10**30)),
        (np.array([b"ab", None], object), "ab"),
        (np.array([threading.Event(), None]), "<Event>"),
        (np.array([{"a": [1, 2]}, None]), "{'a': [1, 2]}"),
        (np.array([{}, None]), "{}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_pandas_type_keeps_its_value_and_what_is_missing_is_null(values, expected):
    assert rows("FROM t", t=pd.DataFrame({"v": values})) == [expected, "NULL"]


def test_a_date_that_is_too_early_for_pandas_is_still_a_date():
    frame = pd.DataFrame({"v": [datetime.date(1, 3, 1)]})
    assert rows("SELECT year(v), month(v) FROM t", t=frame) == ["1 | 3"]


def test_a_column_that_changes_type_late_is_read_whole():
    frame = pd.DataFrame({"v": [*range(5000), "n/a", 0.5], "late": [*[None] * 5001, "x"]})
    sql = "SELECT count(v), count(try_cast(v AS DOUBLE)), max(late) FROM t"
    assert rows(sql, t=frame) == ["5002 | 5001 | x"]


def test_a_slice_with_a_step_is_read_as_pandas_reads_it():
    frame = pd.DataFrame(np.arange(12.0).reshape(4, 3), copy=False)
    frame = frame.assign(day=pd.date_range("2024", periods=4), text=list("abcd"))[::-2]
    assert rows('SELECT "1", day(day), text FROM t', t=frame) == ["10.0 | 4 | d", "4.0 | 2 | b"]


def test_nan_is_a_value_in_polars_as_polars_has_it():
    assert rows("FROM t", t=pl.DataFrame({"v": [np.nan, None]})) == ["nan", "NULL"]


def test_a_day_is_a_day_in_the_columns_own_time_zone():
    frame = pd.DataFrame({"t": pd.to_datetime(["2024-01-02 00:30"]).tz_localize("Asia/Tokyo")})
    assert rows("SELECT t::DATE, t FROM f", f=frame) == ["2024-01-02 | 2024-01-02 00:30:00+09"]


def test_text_that_could_be_misread_is_quoted():
    texts = ["plain text", " padded", "", "NULL", None, "a | b", "two\nlines", "no\xa0break"]
    assert rows("FROM t", t=pa.table({"v": texts})) == [
        *("plain text", "' padded'", "''", "'NULL'", "NULL"),
        *("'a | b'", r"'two\nlines'", r"'no\xa0break'"),
    ]


def test_a_wide_result_has_all_its_columns_and_an_empty_one_its_header():
    wide = pd.DataFrame([range(300)]).add_prefix("c")
    assert rows("FROM wide", wide=wide) == [" | ".join(map(str, range(300)))]
    assert query("SELECT c0 FROM wide", wide=wide[:0]) == "0 rows\nc0 (BIGINT)"


def test_what_is_left_out_is_counted_and_the_advice_reaches_it(tmp_path):
    assert query("FROM range(2500)").startswith("2500 rows: 1000 shown, 1500 left out.")
    assert "OFFSET 1000" in query("FROM range(2500)")
    assert rows("FROM range(2500) ORDER BY 1 OFFSET 1000")[0] == "1000"
    files = Files(tmp_path, [], Privacy.SAMPLES)
    text = run_query("SELECT repeat('ab ', 5000) FROM range(50)", {}, files, budget=2000)
    assert len(text.encode()) <= 2000
    assert "left out" in text
    assert "more characters" in text


@pytest.mark.parametrize(
    "sql",
    [
        "COPY sales TO 'out.csv'",
        "CREATE TABLE t AS FROM sales",
        "DELETE FROM sales",
        "ATTACH 'new.duckdb'",
        "SET enable_external_access = true",
        "EXPLAIN ANALYZE COPY sales TO 'out.csv'",
        "SELECT 1; COPY sales TO 'out.csv'",
        "SELECT 1; SELECT 2",
        "PIVOT sales ON shop",
        "",
    ],
)
def test_anything_but_one_select_is_refused(sql, tmp_path, monkeypatch):
    (folder := tmp_path / "empty").mkdir()
    monkeypatch.chdir(folder)
    with pytest.raises(PlannerError, match="SELECT"):
        query(sql, sales=pd.DataFrame(SALES))
    assert list(folder.iterdir()) == []


def test_a_mistake_is_answered_with_what_there_is():
    variables = {"sales": pd.DataFrame(SALES), "db": duckdb.connect(), "count": 3}
    with pytest.raises(PlannerError, match=r"in memory: sales\..*tables of db: use explore"):
        query("FROM orders", **variables)
    with pytest.raises(PlannerError, match="sales has: shop, amount"):
        query("SELECT price FROM sales", **variables)
    with pytest.raises(PlannerError, match="syntax error"):
        query("SELEC 1")
    assert "Tables in memory: sales." in query("SHOW TABLES", **variables)


def test_what_is_lazy_is_not_computed_and_is_left_to_explore():
    calls = []
    lazy = pl.LazyFrame({"a": [1]}).select(pl.col("a").map_elements(calls.append, pl.Int64))
    database = duckdb.connect()
    for value in (lazy, database, database.sql("SELECT 1")):
        with pytest.raises(PlannerError, match=r"query does not reach.*explore \(Python\)"):
            query("FROM it", it=value)
    assert calls == []


def test_neither_the_variables_nor_the_users_duckdb_are_touched():
    frame = pd.DataFrame({"password": ["hunter22"], "mixed": [{"a": 1}]}, index=["x"])
    before = frame.copy(deep=True)
    settings = duckdb.sql("SELECT name, value FROM duckdb_settings()").fetchall()
    duckdb.execute("SELECT 7")
    query("FROM frame", frame=frame)
    assert duckdb.fetchall() == [(7,)]
    assert duckdb.sql("SELECT name, value FROM duckdb_settings()").fetchall() == settings
    pd.testing.assert_frame_equal(frame, before)


def test_a_query_ends_at_its_time_limit(monkeypatch):
    monkeypatch.setattr(limits, "SECONDS", 0.3)
    with pytest.raises(PlannerError, match=r"stopped after 0\.3 seconds"):
        query(ENDLESS)


def test_a_query_ends_when_the_user_stops_it(tmp_path):
    stopping = threading.Event()
    threading.Timer(0.3, stopping.set).start()
    with pytest.raises(PlannerError, match="The user stopped"):
        run_query(ENDLESS, {}, Files(tmp_path, [], Privacy.SAMPLES), stopping)
    assert "jupyter-planner-query" not in [thread.name for thread in threading.enumerate()]


def test_a_query_ends_at_its_memory_limit_and_spills_nothing(tmp_path, monkeypatch):
    (folder := tmp_path / "empty").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(limits, "MOST_MEMORY", 60 * 10**6)
    with pytest.raises(PlannerError, match="60 MB of memory"):
        query("SELECT count(DISTINCT md5(range::TEXT)) FROM range(30000000)")
    assert list(folder.iterdir()) == []


def test_duckdb_is_not_imported_until_a_query_runs():
    code = """
import sys
from IPython.core.interactiveshell import InteractiveShell
InteractiveShell.instance().extension_manager.load_extension("jupyter_planner")
import jupyter_planner.data.query
assert not [name for name in sys.modules if "duckdb" in name.split(".")[0]]
"""
    subprocess.run([sys.executable, "-c", code], check=True)
