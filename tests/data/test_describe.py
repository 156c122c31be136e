import datetime
import re
import sqlite3
from collections import Counter
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jupyter_planner.data.describe import describe_variables, inspect_variable
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.errors import PlannerError

SCHEMA, STATS, SAMPLES = Privacy
BIRDS = {"species": ["a", "b", "a", None, "a", "b"], "mass": [1.0, 2.0, 3.0, 4.0, 5.0, None]}


def everything(namespace, privacy):
    details = [inspect_variable(namespace, name, [], privacy) for name in namespace]
    return "\n".join([describe_variables(namespace, "", privacy, 20_000), *details])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_each_level_tells_more_of_a_table(make):
    schema, stats, samples = (everything({"birds": make(BIRDS)}, level) for level in Privacy)
    assert "species (" in schema
    assert not any(word in schema for word in ("rows", "missing", "mean", "distinct"))
    assert all(fact in stats for fact in ("6 rows x 2 columns", "1 missing", "mean 3,"))
    assert "'a'" not in stats
    assert "'a' (3)" in samples
    assert "'b' | 2" in samples


def canaries():
    frame = pd.DataFrame(
        {
            "text": ["CANARY"] * 6,
            "kind": pd.Categorical(["CANARY"] * 6),
            "constant": [7777] * 6,
            "lone": [7777, *[None] * 5],
            "peak": [7777, 1, 2, 3, 4, 5],
            "nested": [{"CANARY": 7777}] * 6,
        },
        index=["CANARY"] * 6,
    )
    enum = pl.DataFrame({"e": pl.Series(["CANARY"], dtype=pl.Enum(["CANARY"]))})
    database = duckdb.connect()
    database.execute("create table t as select 'CANARY'::enum('CANARY') as e")
    return {
        "frame": frame,
        "row": frame.iloc[0],
        "series": frame.peak,
        "index": frame.index,
        "enum": enum,
        "lazy": enum.lazy(),
        "enum_series": enum["e"],
        "database": database,
        "relation": database.table("t"),
        "text": "CANARY",
        "number": 7777,
        "scalar": np.float64(7777),
        "blob": b"CANARY",
        "mapping": {"CANARY": 7777},
        "counts": Counter(["CANARY"]),
        "items": ["CANARY", 7777],
        "array": np.array([7777.0]),
        "words": np.array(["CANARY"]),
        "arrow": pa.array([7777]),
        "model": LogisticRegression(C=7777).fit([[0], [1]], ["CANARY", "other"]),
        "function": lambda x="CANARY": x,
        "error": ValueError("CANARY"),
    }


@pytest.mark.parametrize("privacy", [SCHEMA, STATS])
def test_no_value_is_given_below_samples(privacy):
    text = everything(canaries(), privacy)
    assert "CANARY" not in text
    assert "7777" not in text
    assert "could not be" not in text


def test_values_are_given_at_samples():
    namespace = canaries()
    for name in ("frame", "row", "enum", "text", "mapping", "items", "words"):
        assert "CANARY" in inspect_variable(namespace, name, [], SAMPLES)


def test_credentials_are_redacted_before_a_value_is_cut(monkeypatch):
    secret = "QQQQ" + "7" * 60
    monkeypatch.setenv("SHOP_TOKEN", secret)
    namespace = {
        "frame": pd.DataFrame({"note": ["x" * 30 + secret], "password": ["QQQQ"]}),
        "text": "x" * 70 + secret,
        "settings": {"api_key": "QQQQ" + "a1" * 40, "db": {"password": "QQQQ"}},
        "db_password": "QQQQ",
    }
    assert "QQ" not in everything(namespace, SAMPLES)


def test_unknown_objects_are_never_called():
    calls = []

    class Touchy:
        def __getattribute__(self, name):
            calls.append(name)
            raise RuntimeError

        def __repr__(self):
            calls.append("repr")
            raise RuntimeError

        __len__ = __str__ = __repr__

    cells = np.empty(1, object)
    cells[0] = Touchy()
    namespace = {"one": Touchy(), "many": [Touchy()], "keyed": {"k": Touchy()}, "cells": cells}
    assert "Touchy" in everything(namespace, SAMPLES)
    assert calls == []


def test_odd_frames_are_described():
    day = datetime.date(2024, 1, 2)
    namespace = {
        "empty": pd.DataFrame(),
        "no_rows": pd.DataFrame({"a": []}),
        "repeated": pd.DataFrame([[1, 2]], columns=["a", "a"]),
        "numbered": pd.DataFrame(np.eye(2)),
        "grouped": pd.DataFrame(BIRDS).groupby("species").agg({"mass": ["min", "max"]}),
        "types": pd.DataFrame(
            {
                "time": pd.date_range("2024", periods=8, tz="UTC"),
                "nullable": pd.array([1, None] * 4, "Int64"),
                "infinite": [np.inf, 1e308, -np.inf, np.nan] * 2,
                "mixed": [1, "a", day, Decimal(1), None, pd.NaT, 1j, True],
                "bins": pd.cut(range(8), 2),
            }
        ),
        "nested": pl.DataFrame({"a": [[1]], "b": [{"x": 1}], "c": [day]}),
        "point": np.array(1.0),
        "matrix": np.ma.masked_array([1.0, 2.0], [True, False]),
    }
    text = everything(namespace, SAMPLES)
    assert "could not be read" not in text
    assert "index species" in text
    assert "('mass', 'min')" in text


def test_noise_is_skipped_and_imports_share_a_line():
    noise = {"_": 1, "In": [], "Out": {}, "exit": 1, "level": SCHEMA, "Privacy": Privacy}
    assert describe_variables(noise, "", SAMPLES, 2000) == ""
    namespace = {**noise, "pd": pd, "sqlite3": sqlite3, "make_pipeline": make_pipeline}
    assert describe_variables(namespace, "", SAMPLES, 2000) == (
        "import pandas as pd; import sqlite3; from sklearn.pipeline import make_pipeline"
    )


def test_what_the_goal_names_comes_first():
    wide = pd.DataFrame(np.zeros((2, 5000)), columns=[f"gene_{n}" for n in range(5000)])
    namespace = {"wide": wide, **{f"other_{n}": pd.DataFrame(BIRDS) for n in range(50)}}
    text = describe_variables(namespace, "Plot gene_4321 of wide.", SAMPLES, 2000)
    assert text.startswith("wide: pandas DataFrame, 2 rows x 5000 columns. Columns: gene_4321 ")
    assert re.search(r"\.\.\. 49\d\d more columns", text)
    assert "Not shown: " in text
    assert len(text.encode()) <= 2000


@given(st.lists(st.text(max_size=30), max_size=30, unique=True), st.integers(50, 1500))
def test_descriptions_keep_to_their_budget(columns, budget):
    frame = pd.DataFrame([columns], columns=columns)
    namespace = {"a": frame, "b": frame, "c": columns}
    assert len(describe_variables(namespace, "b", SAMPLES, budget).encode()) <= budget
    assert len(inspect_variable(namespace, "a", [], SAMPLES, budget).encode()) <= budget


def test_the_overview_samples_a_large_frame_throughout_and_says_so():
    values = np.arange(2_000_000.0)
    values[1_000_000:] = np.nan
    namespace = {"big": pd.DataFrame({"x": values})}
    assert "about 50.0% missing in a sample" in describe_variables(namespace, "", STATS, 2000)
    assert "1000000 missing" in inspect_variable(namespace, "big", [], STATS)


def test_unknown_names_get_close_matches_and_expressions_are_refused():
    namespace = {"birds": pd.DataFrame(BIRDS)}
    with pytest.raises(PlannerError, match="Did you mean birds"):
        inspect_variable(namespace, "Bird", [], SCHEMA)
    with pytest.raises(PlannerError, match="Did you mean mass"):
        inspect_variable(namespace, "birds", ["Mass_g"], SCHEMA)
    with pytest.raises(PlannerError, match="not an expression"):
        inspect_variable(namespace, "birds.pop('mass')", [], SCHEMA)
    assert "species" not in inspect_variable(namespace, "birds", ["mass"], SAMPLES)


def test_an_estimator_says_whether_and_on_what_it_was_fitted():
    namespace = {"model": make_pipeline(StandardScaler(), LogisticRegression())}
    assert "StandardScaler, LogisticRegression, not fitted" in everything(namespace, SCHEMA)
    namespace["model"].fit(pd.DataFrame({"mass": [0, 1]}), [0, 1])
    assert "fitted on mass" in everything(namespace, SCHEMA)


def test_lazy_frames_are_not_computed():
    calls = []

    def noted(value: int) -> int:
        calls.append(value)
        return value

    database = duckdb.connect()
    database.create_function("noted", noted, side_effects=True)
    namespace = {
        "frame": pl.LazyFrame({"a": [1]}).select(pl.col("a").map_elements(noted, pl.Int64)),
        "relation": database.sql("select noted(1) as b"),
    }
    text = everything(namespace, SAMPLES)
    assert all(part in text for part in ("a (Int64)", "b (BIGINT)", "in Polars", "in DuckDB"))
    assert calls == []


def test_a_pending_duckdb_result_survives():
    database = duckdb.connect()
    database.execute("create table sales as select 7 as amount").execute("from sales")
    assert "sales [amount (INTEGER)]" in everything({"database": database}, SCHEMA)
    assert database.fetchall() == [(7,)]


@pytest.mark.parametrize("pool", ["StaticPool", "SingletonThreadPool", "QueuePool"])
def test_an_open_transaction_survives(pool, tmp_path):
    url = f"sqlite:///{tmp_path}/shop.db" if pool == "QueuePool" else "sqlite://"
    engine = sqlalchemy.create_engine(url, poolclass=getattr(sqlalchemy.pool, pool))
    with engine.connect() as connection:
        connection.exec_driver_sql("create table sales (amount REAL)")
        connection.exec_driver_sql("insert into sales values (7)")
        raw = connection.connection.dbapi_connection
        text = everything({"engine": engine, "connection": connection, "raw": raw}, SCHEMA)
        assert text.count("sales [amount (REAL)]") == 6
        assert raw.in_transaction
        assert connection.exec_driver_sql("select * from sales").all() == [(7,)]


def test_a_closed_or_absent_database_does_no_harm(tmp_path):
    closed = sqlite3.connect(":memory:")
    closed.close()
    engine = sqlalchemy.create_engine(f"sqlite:///{tmp_path}/absent.db")
    assert "could not be listed" in everything({"closed": closed, "engine": engine}, SCHEMA)
    assert list(tmp_path.iterdir()) == []


def test_a_remote_database_is_asked_only_when_inspected(tmp_path):
    engine = sqlalchemy.create_engine(f"sqlite:///{tmp_path}/shop.db")
    pd.DataFrame({"amount": [1.5]}).to_sql("sales", engine, index=False)
    engine.url = sqlalchemy.make_url("postgresql://ann:hunter@db.invalid/shop")
    assert "Inspect it for its tables" in describe_variables({"db": engine}, "", SAMPLES, 2000)
    assert "sales [amount (FLOAT)]" in inspect_variable({"db": engine}, "db", ["sales"], SAMPLES)
