import sqlite3

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import sqlalchemy

from jupyter_planner.data.kinds import (
    column_types,
    is_connection,
    is_distributed,
    is_lazy,
    remote_database,
)


def test_lazy_values_are_told_from_those_in_memory():
    lazy = [pl.LazyFrame({"a": [1]}), duckdb.connect().sql("select 1 as a")]
    eager = [pd.DataFrame({"a": [1]}), pl.DataFrame({"a": [1]}), pa.table({"a": [1]})]
    assert all(map(is_lazy, lazy))
    assert not any(map(is_lazy, [*eager, pl.LazyFrame, None]))
    assert not any(map(is_distributed, lazy + eager))
    assert [list(column_types(table)) for table in lazy + eager] == [["a"]] * 5
    assert column_types([1]) == column_types(pl.scan_csv("absent.csv")) == {}


def test_local_databases_are_not_remote():
    engine = sqlalchemy.create_engine("sqlite://")
    for connection in (sqlite3.connect(":memory:"), duckdb.connect(), engine, engine.connect()):
        assert is_connection(connection)
        assert remote_database(connection) == ""
    assert not is_connection(sqlite3.Connection)


def test_a_remote_database_gives_its_host_without_connecting():
    engine = sqlalchemy.create_engine("sqlite://")
    engine.url = sqlalchemy.make_url("postgresql://ann:pw@db.invalid/sales")

    class Connection:
        cursor = commit = close = None
        host = "mysql.invalid"

    assert remote_database(engine) == "db.invalid"
    assert remote_database(Connection()) == "mysql.invalid"
