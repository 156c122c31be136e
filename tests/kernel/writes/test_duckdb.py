import random
import subprocess
import sys
import traceback
from contextlib import closing, suppress

import duckdb
import pandas as pd
import pytest
from duckdb import sql as sql_imported_earlier

from jupyter_planner.kernel.writes.duckdb import DuckdbTables
from jupyter_planner.kernel.writes.target import Paused, Unavailable
from tests.kernel.writes.watcher import Attempt

IS_VERSION_1 = duckdb.__version__.startswith("1.")
needs_version_2 = pytest.mark.skipif(IS_VERSION_1, reason="DuckDB 1 lacks this")
IS_VERSION_1_3 = duckdb.__version__.startswith("1.3.")

SHOP = """
create type mood as enum ('glad', 'sad');
create sequence ids;
create table people (
    id int primary key default nextval('ids'), name text collate nocase, mood mood, next as (id + 1)
);
create table orders (person int references people (id), total double check (total > 0));
create table notes (text text);
create index by_text on notes (text);
comment on column notes.text is 'it''s free';
create view large as select * from orders where total > 5;
create schema Sales;
create table Sales."Q 1" (n int);
create table staff (id int primary key, boss int references staff (id));
insert into people (name, mood) values ('ann', 'glad'), ('bob', null);
insert into orders values (1, 7), (1, 2);
insert into Sales."Q 1" values (2), (1);
insert into staff values (1, null);
insert into staff values (2, 1);
"""


@pytest.fixture
def storage():
    return DuckdbTables()


@pytest.fixture
def attempt(storage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda **options: Attempt(storage, tmp_path, **options)


def shop(name):
    return duckdb.connect(name).execute(SHOP)


@pytest.fixture(params=["shop.duckdb", ":memory:"])
def con(request, attempt):
    with closing(shop(request.param)) as connection:
        yield connection


@pytest.fixture
def in_memory(attempt):
    with closing(shop(":memory:")) as connection:
        yield connection


def contents(connection):
    """Every definition, and the rows in their order."""

    def rows(sql):
        return connection.execute(sql).fetchall()

    found = {
        "views": rows("select sql from duckdb_views() where not internal order by all"),
        "indexes": rows("select sql from duckdb_indexes() order by all"),
        "sequences": rows("select sql from duckdb_sequences() order by all"),
        "types": rows("select labels from duckdb_types() where type_name in ('mood', 'size')"),
        "schemas": rows("select schema_name from duckdb_schemas() order by all"),
        "comments": rows("select comment from duckdb_columns() where comment notnull order by all"),
    }
    tables = rows(
        "select database_name, schema_name, table_name, sql, comment from duckdb_tables()"
    )
    for database, schema, name, *definition in tables:
        values = rows(f'select columns(*)::text from "{database}"."{schema}"."{name}"')
        found[database, schema, name] = (definition, values)
    return found


def notes_in(connection):
    return [text for (text,) in connection.execute("select text from notes").fetchall()]


WRITES = [
    "insert into people (name) values ('cy')",
    "/* into orders; */ INSERT INTO main.Notes SELECT 'delete from people;' FROM people",
    "insert or replace into staff values (3, 2)",
    "update people set name = upper(name)",
    "with old as (select 2 as n) delete from orders where total in (from old)",
    'truncate sales."q 1"',
    'create or replace table sales."Q 1" as from sales."Q 1" order by n',
    "explain analyze delete from orders",
    "prepare add as insert into notes values ($1); execute add('step')",
    "select nextval('ids')",
    "drop table notes",
    "drop view large; drop table orders",
    "drop index by_text",
    "drop schema sales cascade",
    "create table fresh as pivot orders on person using sum(total)",
    "create temp table notes as select 1 as x; insert into notes values (2)",
    "create schema more; create table more.t (x int); create view more.v as from more.t",
    "create type size as enum ('s'); create table t (s size)",
    "create sequence n; create table u (n int default nextval('n')); insert into u default values",
    "create or replace view large as select 1 as one",
    "create index by_total on orders (total)",
    "comment on table notes is 'mine'",
    'alter table sales."Q 1" add column m int default 3',
    'alter table sales."Q 1" rename to q2',
    'use sales; delete from "Q 1"; create table here (x int)',
    "copy (select 'a') to 'a.csv'; copy notes from 'a.csv'",
]
if not IS_VERSION_1_3:
    WRITES += ["merge into orders using (select 1 as id) on person = id when matched then delete"]


@pytest.mark.parametrize("sql", WRITES)
def test_a_write_is_put_back_exactly(attempt, in_memory, sql):
    before = contents(in_memory)
    with attempt() as step:
        in_memory.execute(sql).fetchall()
    assert contents(in_memory) != before
    step.roll_back()
    assert contents(in_memory) == before
    assert notes_in(in_memory) == []
    assert step.losses == []


def test_every_type_comes_back(attempt, con):
    types = con.execute("describe from test_all_types()").fetchall()
    names = [f'"{name}"' for name, *_ in types if name != "empty_struct"]
    con.execute(f"create table every as select {', '.join(names)} from test_all_types()")
    before = contents(con)
    with attempt() as step:
        con.execute("delete from every")
    assert step.losses == []
    step.roll_back()
    assert contents(con) == before


def test_only_written_tables_are_copied(attempt, con):
    with attempt() as step:
        con.execute("from people, orders").fetchall()
        con.execute("explain delete from people").fetchall()
        con.execute("create table if not exists people (id int)")
        con.executemany("insert into notes select name from people where id = ?", [[1], [2]])
    assert step.copied == ["notes"]
    assert step.rows() == {"notes": (0, 2)}


def test_the_order_of_rows_comes_back_where_duckdb_does_not_keep_it(attempt, in_memory):
    in_memory.execute(
        "set preserve_insertion_order = false; create table many as from range(500000)"
    )
    with attempt() as step:
        in_memory.execute("delete from many where range % 2 = 0")
    assert step.rows() == {"many": (500000, 250000)}
    step.roll_back()


@needs_version_2
def test_the_tables_that_triggers_and_with_clauses_write_are_put_back(attempt, con):
    con.execute(
        "create trigger t after insert on orders for each statement insert into notes values (1)"
    )
    before = contents(con)
    with attempt() as step:
        con.execute(
            "with new as (insert into orders values (2, 1) returning *) from new"
        ).fetchall()
    assert step.copied == ["notes", "orders"]
    step.roll_back()
    assert contents(con) == before
    con.execute("insert into orders values (2, 1)")
    assert notes_in(con) == ["1"]


@needs_version_2
def test_relations_and_appenders_are_watched(attempt, con):
    before = contents(con)
    earlier = con.table("staff")
    with attempt() as step:
        earlier.insert([3, 1])
        con.sql("select 'step'").insert_into("notes")
        con.sql("select 1").create("fresh")
        con.sql("select 1").create_view("seen")
        con.sql("select 1").to_parquet("out.parquet")
        sql_imported_earlier("update people set name = 'x'", connection=con)
        with con.appender("orders") as appender:
            appender.append_row(2, 1)
    assert step.files == ["out.parquet"]
    assert step.losses == []
    step.roll_back()
    assert contents(con) == before


@needs_version_2
def test_an_appender_from_before_the_step_is_named(attempt, in_memory):
    with in_memory.appender("notes") as appender, attempt() as step:
        appender.append_row("step")
    assert step.losses == [("a DuckDB table", "its appender was made before the step")]


def test_the_default_connection_is_watched(attempt):
    duckdb.sql("create or replace table t as select 1 as x")
    with attempt() as step:
        duckdb.sql("delete from t")
        duckdb.append("t", pd.DataFrame({"x": [2, 3]}))
        duckdb.begin()
    step.roll_back()
    duckdb.begin()
    assert duckdb.sql("from t").fetchall() == [(1,)]
    duckdb.execute("drop table t; commit")


def test_cursors_share_the_tables_of_their_connection(attempt, in_memory):
    earlier = in_memory.cursor()
    other = shop(":memory:")
    with attempt() as step:
        in_memory.cursor().execute("insert into notes values ('one')")
        earlier.execute("insert into notes values ('two')").close()
        other.execute("insert into notes values ('three')")
    assert step.copied == ["notes", "notes"]
    step.roll_back()
    assert notes_in(in_memory) == notes_in(other) == []


def test_a_query_finds_the_callers_variables(attempt, in_memory):
    frame = pd.DataFrame({"text": ["local"]})  # noqa: F841
    with attempt() as step:
        in_memory.execute(
            "begin; insert into notes from frame; commit; insert into notes from frame"
        )
        assert in_memory.sql("from frame").fetchall() == [("local",)]
        assert duckdb.sql(query="from frame").fetchall() == [("local",)]
        assert sql_imported_earlier("from frame").fetchall() == [("local",)]
        with pytest.raises(duckdb.CatalogException) as caught:
            in_memory.execute("from args")
    assert step.rows() == {"notes": (0, 2)}
    assert "<duckdb>" not in "".join(traceback.format_tb(caught.tb))


@needs_version_2
def test_results_are_as_in_a_cell(attempt, con):
    with attempt() as step:
        con.execute("from people").fetchone()
        assert con.execute("insert into notes values ('a'), ('b')").fetchall() == [(2,)]
        assert con.execute("select * from range(3)").fetchone() == (0,)
    assert step.rows() == {"notes": (0, 2)}
    assert con.fetchall() == [(1,), (2,)]


def test_a_script_gives_the_result_that_it_gives_in_a_cell(attempt, in_memory):
    script = "begin; use sales; insert into main.notes values ('a') returning text; commit"
    in_a_cell = shop(":memory:").execute(script).fetchall()
    with attempt() as step:
        assert in_memory.execute(script).fetchall() == in_a_cell
    assert step.rows() == {"notes": (0, 1)}


def test_the_hooks_are_gone_afterwards(attempt, in_memory):
    original = vars(duckdb.DuckDBPyConnection)["execute"]
    with attempt() as step:
        kept = in_memory.execute
    kept("delete from orders")
    assert step.copied == []
    assert vars(duckdb.DuckDBPyConnection)["execute"] is original


def test_files_and_attached_databases_are_seen(attempt, in_memory):
    shop("other.duckdb").close()
    in_memory.execute("drop table staff")  # DuckDB cannot export a table that refers to itself.
    script = """
        attach 'other.duckdb'; insert into other.notes values ('step');
        attach 'new.duckdb' as new; copy from database memory to new (schema);
        copy notes to 'notes.csv'; export database 'folder'; use other
    """
    for _ in range(2):
        with attempt() as step:
            in_memory.execute(script)
        assert step.files[-2:] == ["notes.csv", "folder"]
        step.roll_back()
    with closing(duckdb.connect("other.duckdb")) as other:
        assert notes_in(other) == []


@pytest.mark.skipif(IS_VERSION_1_3, reason="DuckDB 1.3 takes no parameter here")
def test_a_file_that_a_parameter_names_is_seen(attempt, in_memory):
    with attempt() as step:
        in_memory.execute("copy notes to $to", {"to": "named.csv"})
    assert step.files == ["named.csv"]


def test_an_import_is_put_back(attempt, in_memory):
    in_memory.execute("drop table staff; export database 'folder'")
    empty = duckdb.connect()
    before = contents(empty)
    with attempt() as step:
        empty.execute("import database 'folder'")
    step.roll_back()
    assert contents(empty) == before


def test_a_new_macro_is_removed_and_a_replaced_one_is_named(attempt, in_memory):
    in_memory.execute("create macro old(a, b := 1) as a + b")
    with attempt() as step:
        in_memory.execute("create macro new(a) as a; create or replace macro old(a) as a")
    step.roll_back()
    in_memory.execute("create macro new(a) as a")
    assert [name for name, _ in step.losses] == ["MACRO old"]


def test_another_process_can_undo_and_keeps_other_tables(attempt, storage):
    shop("shop.duckdb").close()
    with attempt() as step, duckdb.connect("shop.duckdb") as con:
        con.execute("insert into notes values ('step')")
    (target,) = step.before
    code = f"""
import duckdb
from pathlib import Path
from jupyter_planner.kernel.writes.duckdb import DuckdbTables
from jupyter_planner.kernel.writes.target import Target
con = duckdb.connect("shop.duckdb", config={{"threads": 1}})
con.execute("insert into orders values (2, 1)")
storage = DuckdbTables()
storage.put_back({{{target!r}: Path({str(step.copies[target])!r})}})
con.close()
print(storage.version({target!r}).digest)
"""
    if IS_VERSION_1:
        code = code.replace(', config={"threads": 1}', "")
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == step.before[target].digest
    with duckdb.connect("shop.duckdb") as con:
        assert con.execute("select count(*) from orders").fetchall() == [(3,)]


@pytest.mark.parametrize(
    "sql",
    [
        "insert into people (name) values ('cy')",
        "insert into notes values ('step'); insert into staff values (1, null)",
        "select * from a_typo",
        "rollback",
        "rollback; begin; delete from orders",
    ],
)
def test_the_users_work_survives_uncommitted(attempt, con, sql):
    con.execute("begin; insert into notes values ('mine'); drop view large; create table t (x int)")
    before = contents(con)
    with attempt() as step, suppress(duckdb.Error):
        con.execute(sql)
    assert step.roll_back() == []
    assert contents(con) == before
    assert notes_in(con.cursor()) == []
    con.commit()
    assert contents(con) == before


@pytest.mark.parametrize(("ending", "said"), [("commit", "committed"), ("rollback", "discarded")])
def test_the_users_work_stays_when_the_step_commits(attempt, con, ending, said):
    con.execute("begin; insert into notes values ('mine')")
    with attempt() as step:
        con.execute("insert into notes values ('step')")
        getattr(con, ending)()
        con.execute("insert into notes values ('more')")
    (note,) = step.roll_back()
    assert note.startswith(f"The step {said} the DuckDB transaction")
    assert notes_in(con.cursor()) == ["mine"]


def test_a_transaction_that_the_attempt_left_aborted_is_ended(attempt, con):
    with attempt() as step, pytest.raises(duckdb.ConstraintException):
        con.execute("insert into notes values ('step')")
        con.begin()
        con.execute("insert into staff values (1, null)")
    step.roll_back()
    assert notes_in(con) == []


def test_undo_does_not_commit_the_users_transaction(attempt, con):
    with attempt() as step:
        con.execute("delete from orders")
    con.execute("begin; insert into notes values ('mine')")
    (note,) = step.undo()
    assert "commit to keep that" in note
    assert notes_in(con.cursor()) == []
    con.commit()
    assert notes_in(con) == ["mine"]


@pytest.mark.parametrize("begin", ["", "begin;"])
def test_a_restore_that_fails_changes_nothing(attempt, con, begin):
    with attempt() as step:
        con.execute("drop table notes; delete from orders")
    con.execute(f"{begin} create table mine as select 1 as x; create index by_text on mine (x)")
    before = contents(con)
    with pytest.raises(Unavailable, match="by_text"):
        step.undo()
    assert contents(con) == before


def test_a_large_table_pauses_the_step(attempt, in_memory):
    in_memory.execute("create table many as from range(100000)")
    with attempt(largest=100_000) as step:
        in_memory.execute("insert into notes select count(*) from many")
        with pytest.raises(Paused):
            in_memory.execute("delete from many")
    assert step.copied == ["notes"]
    assert in_memory.execute("select count(*) from many").fetchall() == [(100000,)]


def test_a_closed_database_in_memory_is_unavailable(attempt, in_memory):
    with attempt() as step:
        in_memory.execute("delete from orders")
    in_memory.close()
    with pytest.raises(Unavailable, match="closed"):
        step.undo()


def test_a_new_file_is_in_use_while_it_is_open_or_holds_an_object(attempt, storage, tmp_path):
    path = tmp_path / "new.duckdb"
    with attempt() as step:
        duckdb.connect(path).execute(SHOP)
    assert step.files == ["new.duckdb"]
    assert storage.is_in_use(path)
    step.roll_back()
    con = duckdb.connect(path)
    assert storage.is_in_use(path)
    del con
    assert not storage.is_in_use(path)


def test_duckdb_is_watched_once_the_step_imports_it_and_not_imported_before(tmp_path):
    code = f"""
import sys
from pathlib import Path
from jupyter_planner.kernel.writes.duckdb import DuckdbTables
from tests.kernel.writes.watcher import Attempt
with Attempt(DuckdbTables(), Path({str(tmp_path)!r})) as step:
    assert "duckdb" not in sys.modules
    import duckdb
    duckdb.sql("create table t as select 1")
print(step.rows())
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == "{'t': (None, 1)}"


@pytest.mark.parametrize("seed", range(3))
def test_any_failed_attempts_leave_what_the_kept_ones_made(attempt, con, seed):
    chance = random.Random(seed)
    statements = [sql for sql in WRITES if not sql.startswith("use")]
    statements += ["commit", "rollback", "begin"] * 3
    for _ in range(4):
        before = contents(con)
        failed = chance.random() < 0.6
        with attempt() as step:
            try:
                for sql in chance.choices(statements, k=3):
                    con.execute(sql).fetchall()
            except duckdb.Error:
                failed = True
        if failed:
            step.roll_back()
            assert contents(con) == before
        assert step.losses == []
