import gc
import random
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing.pool import ThreadPool
from sqlite3 import connect as connect_imported_earlier

import pandas as pd
import polars as pl
import pytest
import sqlalchemy
from tqdm import TMonitor, tqdm

from jupyter_planner.kernel.writes.open_files import is_open_here
from jupyter_planner.kernel.writes.sqlite import SqliteTables
from jupyter_planner.kernel.writes.target import ABSENT, Target, Unavailable
from tests.kernel.writes.watcher import Attempt

SHOP = """
create table people (id integer primary key autoincrement, name text unique);
create table orders (person references people on delete cascade, total real check (total > 0));
create index by_total on orders (total);
create table log (line);
create trigger logged after insert on orders begin insert into log values (new.total); end;
create view large as select * from orders where total > 5;
create table "odd ""one" (a text, b blob, c as (a || 'x') stored, primary key (a)) without rowid;
create virtual table docs using fts5(body);
create virtual table boxes using rtree(id, low, high);
create table notes (text);
insert into people (name) values ('ann'), ('bob'), ('gone');
delete from people where name = 'gone';
insert into orders (rowid, person, total) values (4, 1, 2.5), (9, 2, 7.0);
insert into "odd ""one" values ('é' || char(0) || 'z', x'00ff'), ('1', 9223372036854775807);
insert into docs values ('red fox'), ('blue whale');
insert into boxes values (1, 0, 1);
pragma foreign_keys = on;
"""


@pytest.fixture(scope="module")
def storage():
    return SqliteTables()


@pytest.fixture
def attempt(storage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda **options: Attempt(storage, tmp_path, **options)


def shop(name):
    connection = sqlite3.connect(name)
    connection.execute("pragma synchronous = off")
    connection.executescript(SHOP)
    return connection


@pytest.fixture(params=["shop.db", ":memory:"])
def con(request, attempt):
    with closing(shop(request.param)) as connection:
        yield connection


@pytest.fixture
def on_disk(attempt):
    with closing(shop("shop.db")) as connection:
        yield connection


def contents(connection):
    """Every definition and row, with the rowids."""
    found = {}
    for _, schema, _ in connection.execute("pragma database_list").fetchall():
        objects = connection.execute(f"select type, name, sql from {schema}.sqlite_master")
        for kind, name, sql in objects.fetchall():
            rows = []
            if kind == "table":
                has_rowid = "without rowid" not in sql.lower() and name != "sqlite_sequence"
                table = name.replace('"', '""')
                query = f'select {"rowid, " * has_rowid}* from {schema}."{table}"'
                rows = sorted(map(repr, connection.execute(query)))
            found[schema, name] = (sql, rows)
    return found


def notes_in(connection):
    return [text for (text,) in connection.execute("select text from notes")]


def committed_notes():
    with closing(sqlite3.connect("shop.db", timeout=0)) as other:
        return notes_in(other)


WRITES = [
    "insert into people (name) values ('cy')",
    "insert into orders values (1, 3)",
    "update orders set total = total + 1",
    "delete from people where id = 1",
    "replace into people values (2, 'robert')",
    "delete from sqlite_sequence",
    "drop table orders",
    "drop table people",
    "drop index by_total",
    "drop trigger logged",
    "drop view large",
    "create table fresh as select * from orders",
    "create table counted (id integer primary key autoincrement, x unique)",
    "create view names as select name from people",
    "create unique index one_line on log (line)",
    "create trigger guard before delete on LOG begin select raise(abort, 'no'); end",
    "create temp trigger echo after insert on log begin insert into notes values (1); end",
    "create temp table scratch as select 1 as x",
    "alter table people add column age default 3",
    "alter table people rename to persons",
    'alter table orders rename to "old orders"',
    "alter table orders rename column total to amount",
    "drop table log; create table LOG (other)",
    'update "odd ""one" set b = 1.0',
    "insert into docs values ('green frog')",
    "delete from docs",
    "drop table docs",
    "alter table docs rename to papers",
    "create virtual table more using fts4(body); insert into more values ('a')",
    "insert into boxes values (2, 5, 6)",
]


@pytest.mark.parametrize("sql", WRITES)
def test_a_write_is_put_back_exactly(attempt, con, sql):
    before = contents(con)
    with attempt() as step:
        con.executescript(sql)
    assert contents(con) != before
    step.roll_back()
    assert contents(con) == before
    assert con.execute("select rowid from docs('fox OR frog')").fetchall() == [(1,)]
    con.execute("insert into docs (docs) values ('integrity-check')")
    assert step.losses == []


@pytest.mark.parametrize("sql", WRITES)
def test_a_write_inside_the_users_transaction_is_put_back_uncommitted(attempt, con, sql):
    committed = contents(con)
    con.execute("insert into orders values (2, 1)")
    con.execute("insert into docs values ('grey owl')")
    con.execute("savepoint flush").execute("release flush")  # Stores the new search terms.
    before = contents(con)
    with attempt() as step:
        for statement in sql.split("; ") if "trigger" not in sql else [sql]:
            con.execute(statement)
    assert step.roll_back() == []
    assert contents(con) == before
    assert con.execute("select rowid from docs('owl OR frog')").fetchall() == [(3,)]
    con.rollback()
    assert contents(con) == committed


def test_only_written_tables_are_copied(attempt, con):
    with attempt() as step:
        con.execute("select * from people, docs, boxes").fetchall()
        con.execute("create table if not exists people (id)")
        con.execute("insert into orders select id, 1 from people")
    assert step.copied == ["log", "orders"]
    assert step.rows() == {"orders": (2, 4), "log": (2, 4)}


def test_the_schema_version_of_a_migration_is_put_back(attempt, con):
    with attempt() as step:
        con.execute("pragma user_version = 7")
    step.roll_back()
    assert con.execute("pragma user_version").fetchone() == (0,)


def test_a_cached_statement_is_seen_in_each_attempt(attempt, con):
    for _ in range(3):
        with attempt() as step, con:
            con.executemany("insert into notes values (?)", ["a", "b"])
        assert step.rows() == {"notes": (0, 2)}
        step.roll_back()


class Subclass(sqlite3.Connection):
    pass


@pytest.mark.parametrize(
    "connect",
    [
        lambda name: sqlite3.connect(name),
        connect_imported_earlier,
        sqlite3.Connection,
        lambda name: sqlite3.connect(f"file:{name}?mode=rw", uri=True, factory=Subclass),
    ],
)
def test_a_connection_made_by_the_step_is_watched(attempt, connect):
    shop("shop.db").close()
    with attempt() as step, closing(connect("shop.db")) as con, con:
        con.execute("insert into notes values ('step')")
    assert step.files == []
    step.roll_back()
    assert committed_notes() == []


def test_pandas_polars_and_sqlalchemy_are_watched(attempt, on_disk):
    before = contents(on_disk)
    engine = sqlalchemy.create_engine("sqlite:///shop.db")
    pd.read_sql("notes", engine)
    with attempt() as step:
        pd.DataFrame({"text": ["a"]}).to_sql("notes", engine, if_exists="append", index=False)
        pd.DataFrame({"x": [1, 2, 3]}).to_sql("log", on_disk, if_exists="replace")
        pl.DataFrame({"y": [1]}).write_database("fresh", "sqlite:///shop.db")
    assert step.rows() == {"notes": (0, 1), "log": (2, 3), "fresh": (None, 1)}
    step.roll_back()
    assert contents(on_disk) == before
    engine.dispose()


def test_attached_databases_are_watched_and_new_files_are_told(attempt, con):
    shop("other.db").close()
    with attempt() as step:
        con.executescript("attach 'other.db' as other; insert into other.notes values ('step')")
        con.executescript("detach other; attach ':memory:' as other; create table other.notes (x)")
        con.execute("attach ? as made", ["made.db"])
        con.execute("vacuum into 'backup.db'")
        con.execute("vacuum")
        sqlite3.connect("new.db").close()
    assert step.files == ["made.db", "backup.db", "new.db"]
    assert step.copied == ["notes", "notes"]
    step.roll_back()
    with closing(sqlite3.connect("other.db")) as other:
        assert notes_in(other) == []


def test_another_process_keeps_its_rows_and_can_undo(attempt, storage, on_disk):
    with attempt() as step, on_disk:
        on_disk.execute("insert into notes values ('step')")
    (target,) = step.before
    code = f"""
import sqlite3
from pathlib import Path
from jupyter_planner.kernel.writes.open_files import is_open_here
from jupyter_planner.kernel.writes.sqlite import SqliteTables
from jupyter_planner.kernel.writes.target import Target
with sqlite3.connect("shop.db") as con:
    con.execute("insert into log values ('theirs')")
storage = SqliteTables()
storage.put_back({{{target!r}: Path({str(step.copies[target])!r})}})
print(storage.version({target!r}).digest)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == step.before[target].digest
    assert notes_in(on_disk) == []
    assert on_disk.execute("select count(*) from log").fetchone() == (3,)


def test_the_users_work_survives_a_rollback_by_the_step(attempt, con):
    con.execute("insert into notes values ('mine')")
    with attempt() as step, suppress(sqlite3.IntegrityError), con:
        con.execute("insert into people values (1, 'twice')")
    assert notes_in(con) == []
    assert step.roll_back() == []
    assert notes_in(con) == ["mine"]
    con.rollback()
    assert notes_in(con) == []


def test_a_table_that_the_user_dropped_stays_dropped_after_a_rollback_by_the_step(attempt, con):
    con.execute("begin")
    con.execute("drop table notes")
    before = contents(con)
    with attempt() as step:
        con.rollback()
    step.roll_back()
    assert contents(con) == before


def test_the_users_work_survives_a_conflict_that_rolls_back(attempt, con):
    con.execute("insert into notes values ('mine')")
    with attempt() as step, pytest.raises(sqlite3.IntegrityError):
        con.execute("insert into people (name) values ('cy')")
        con.execute("insert or rollback into people values (1, 'twice')")
    step.roll_back()
    assert notes_in(con) == ["mine"]
    assert con.in_transaction


def test_the_users_work_stays_when_the_step_commits_it(attempt, on_disk):
    on_disk.execute("insert into notes values ('mine')")
    with attempt() as step:
        on_disk.execute("insert into notes values ('step')")
        on_disk.commit()
        on_disk.execute("insert into notes values ('more')")
    (note,) = step.roll_back()
    assert "committed the transaction that you had open on shop.db" in note
    assert committed_notes() == ["mine"]


def test_a_commit_that_fails_does_not_cost_the_users_work(attempt, con):
    con.execute("insert into notes values ('mine')")
    with attempt() as step, pytest.raises(sqlite3.IntegrityError):
        con.execute("pragma defer_foreign_keys = on")
        con.execute("insert into orders values (99, 1)")
        con.commit()
    assert step.roll_back() == []
    con.commit()
    assert notes_in(con) == ["mine"]


def test_a_second_connection_that_is_locked_out_does_not_cost_the_users_work(attempt, on_disk):
    on_disk.execute("insert into notes values ('mine')")
    with attempt() as step, pytest.raises(sqlite3.OperationalError, match="locked"):
        sqlite3.connect("shop.db", timeout=0).execute("insert into notes values ('step')")
    step.roll_back()
    assert notes_in(on_disk) == ["mine"]


def test_closing_the_users_transaction_is_named(attempt, on_disk):
    on_disk.execute("insert into notes values ('mine')")
    with attempt() as step:
        on_disk.close()
    assert step.losses == [("shop.db", "the step discarded the transaction that you had open")]


def test_a_failed_attempt_leaves_no_lock(attempt):
    shop("shop.db").close()
    with attempt() as step:
        kept_by_a_traceback = sqlite3.connect("shop.db")
        kept_by_a_traceback.execute("insert into notes values ('step')")
        half_read = kept_by_a_traceback.execute("select * from people")
    step.roll_back()
    with closing(sqlite3.connect("shop.db", timeout=0)) as other, other:
        other.execute("insert into notes values ('next')")
    assert committed_notes() == ["next"]
    assert half_read.fetchall() == []


def test_a_half_read_query_does_not_stop_an_undo(attempt, con):
    with attempt() as step:
        con.execute("create table fresh (x)")
    half_read = con.execute("select * from people")
    (note,) = step.undo()
    assert "rows left to fetch" in note
    assert half_read.fetchall() == []


def test_undo_does_not_commit_the_users_transaction(attempt, on_disk):
    with attempt() as step, on_disk:
        on_disk.execute("insert into people (name) values ('cy')")
    on_disk.execute("insert into orders values (1, 4)")
    on_disk.execute("insert into notes values ('mine')")
    (note,) = step.undo()
    assert "commit to keep that" in note
    assert committed_notes() == []
    on_disk.commit()
    assert on_disk.execute("select count(*) from orders").fetchone() == (3,)


def test_a_restore_that_fails_changes_nothing(attempt, con):
    with attempt() as step:
        con.executescript("drop index by_total; insert into notes values ('step')")
    con.execute("create index by_total on log (line)")
    before = contents(con)
    with pytest.raises(Unavailable, match="by_total already exists"):
        step.undo()
    assert contents(con) == before


def test_the_step_sees_its_connection_as_a_cell_would(attempt, monkeypatch):
    monkeypatch.setitem(sqlite3.converters, "SHOUT", bytes.upper)
    con = sqlite3.connect(":memory:", detect_types=sqlite3.PARSE_DECLTYPES)
    con.executescript("create table t (x shout, y); insert into t values ('a', 'b'), ('c', 'd')")
    con.row_factory = lambda cursor, row: list(row)
    con.text_factory = bytes
    traced = []
    con.set_trace_callback(traced.append)
    con.set_authorizer(lambda action, *_: action == sqlite3.SQLITE_DELETE)
    pending = con.execute("select * from t where rowid < 3")
    traced.clear()
    with attempt() as step:
        cursor = con.execute("insert into t values ('e', 'f')")
        assert (cursor.lastrowid, cursor.rowcount) == (3, 1)
        assert pending.fetchall() == [[b"A", b"b"], [b"C", b"d"]]
        con.commit()
        with pytest.raises(sqlite3.DatabaseError, match="not authorized"):
            con.execute("delete from t")
    step.roll_back()
    assert con.execute("select +x from t").fetchall() == [[b"a"], [b"c"]]
    assert traced == ["BEGIN ", "insert into t values ('e', 'f')", "COMMIT", "select +x from t"]
    with pytest.raises(sqlite3.DatabaseError, match="not authorized"):
        con.execute("delete from t")


def test_an_authorizer_that_the_step_sets_is_chained_and_stays(attempt, con):
    def allow(*_):
        return sqlite3.SQLITE_OK

    with attempt() as step:
        con.set_authorizer(allow)
        con.execute("insert into notes values ('step')")
    assert step.copied == ["notes"]
    assert allow in gc.get_referents(con)


def test_a_dropped_connection_closes_as_in_a_cell(attempt):
    shop("shop.db").close()
    with attempt() as step:
        sqlite3.connect("shop.db").execute("insert into notes values ('never committed')")
        gc.collect()
        with sqlite3.connect("shop.db", timeout=0) as con:
            con.execute("insert into notes values ('kept')")
    assert committed_notes() == ["kept"]
    del con
    gc.collect()
    assert not is_open_here("shop.db")
    assert step.rows() == {"notes": (0, 1)}


def test_a_write_still_waits_for_a_lock(attempt, on_disk):
    code = (
        "import sqlite3, sys, time; con = sqlite3.connect('shop.db');"
        "con.execute('insert into log values (1)'); print(flush=True);"
        "time.sleep(0.3); con.commit()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with attempt(), on_disk:
            on_disk.execute("insert into notes values ('step')")
    assert committed_notes() == ["step"]


def test_a_large_table_pauses_the_step_and_a_small_one_beside_it_does_not(attempt, con):
    with con:
        con.execute("insert into log values (zeroblob(500000))")
    with attempt(largest=100_000) as step:
        with con:
            con.execute("insert into notes values ('step')")
        with pytest.raises(sqlite3.DatabaseError):
            con.execute("delete from log")
    assert step.paused == ["log"]
    assert con.execute("select count(*) from log").fetchone() == (3,)


@pytest.fixture
def interruptible():
    """A process that is started in the background ignores SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_an_interrupt_during_the_copy_reaches_the_step(attempt, storage, con, interruptible):
    def interrupted_once(*_):
        del storage.copy
        raise KeyboardInterrupt

    storage.copy = interrupted_once
    with attempt() as step, pytest.raises(KeyboardInterrupt):
        con.executescript("insert into notes values ('step')")
        notes_in(con)
    step.roll_back()
    assert notes_in(con) == []


def write_from_threads(connection):
    def write(number):
        for row in range(50):
            connection.execute(f"insert into notes values (? + {number * 100 + row})", [1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))


@contextmanager
def shared(name):
    with closing(sqlite3.connect(name, check_same_thread=False, isolation_level=None)) as con:
        con.executescript("pragma synchronous = off; create table if not exists notes (text)")
        yield con


def test_threads_may_share_a_connection_in_memory(attempt):
    with shared(":memory:") as con:
        with attempt() as step:
            write_from_threads(con)
            con.execute("create table fresh (x)")
        assert step.rows() == {"notes": (0, 200), "fresh": (None, 0)}
        step.roll_back()
        assert notes_in(con) == []


def test_a_file_that_threads_share_is_named_only_if_it_is_written(attempt):
    with shared("shop.db") as con:
        with attempt() as reading, ThreadPoolExecutor(2) as pool:
            list(pool.map(notes_in, [con] * 2))
        with attempt() as writing:
            write_from_threads(con)
    assert reading.losses == []
    assert [name for name, _ in writing.losses] == ["shop.db"]


def test_a_connection_that_is_made_after_a_thread_started_counts_as_shared(attempt, on_disk):
    with attempt() as step, ThreadPool(2) as pool, shared("shop.db") as con:
        pool.map(con.execute, [f"insert into notes values ({n})" for n in range(4)])
    assert [name for name, _ in step.losses] == ["shop.db"]


def test_pooled_connections_stay_watched_beside_threads(attempt, on_disk):
    earlier = sqlalchemy.create_engine("sqlite:///shop.db")
    later = sqlalchemy.create_engine("sqlite:///shop.db")
    pd.read_sql("notes", earlier)
    with attempt() as step, ThreadPool(1):
        pd.DataFrame({"text": ["a"]}).to_sql("notes", earlier, if_exists="append", index=False)
        pd.DataFrame({"line": ["a"]}).to_sql("log", later, if_exists="append", index=False)
    assert step.rows() == {"notes": (0, 1), "log": (2, 3)}
    earlier.dispose()
    later.dispose()


def test_a_progress_bar_does_not_count_as_a_thread(attempt):
    with shared("shop.db") as con, attempt() as step:
        TMonitor(tqdm, sleep_interval=10).exit()
        con.execute("insert into notes values ('step')")
    assert step.rows() == {"notes": (0, 1)}


def test_a_thread_with_its_own_connection_is_watched(attempt, on_disk):
    def write():
        with closing(sqlite3.connect("shop.db")) as con, con:
            con.execute("insert into notes values ('step')")

    with attempt() as step:
        thread = threading.Thread(target=write)
        thread.start()
        thread.join()
    assert step.rows() == {"notes": (0, 1)}
    assert step.copied == ["notes"]


def test_a_table_that_needs_the_users_collation_is_put_back(attempt, on_disk):
    on_disk.create_collation("backwards", lambda a, b: (a < b) - (a > b))
    on_disk.executescript(
        "create table words (w primary key collate backwards) without rowid;"
        "insert into words values ('a'), ('b')"
    )
    with attempt() as step, on_disk:
        on_disk.execute("delete from words")
    step.roll_back()
    assert on_disk.execute("select * from words").fetchall() == [("b",), ("a",)]


def test_a_closed_or_unknown_database_in_memory_is_unavailable(attempt, storage):
    con = shop(":memory:")
    with attempt() as step:
        con.execute("delete from log")
    con.close()
    with pytest.raises(Unavailable, match="closed"):
        step.undo()


def test_a_new_file_is_in_use_while_it_is_open_or_holds_a_table(attempt, storage, tmp_path):
    path = tmp_path / "new.db"
    assert storage.version(Target("sqlite", str(path), "t")) == ABSENT
    assert not path.exists()
    with attempt() as step:
        con = sqlite3.connect(path)
        con.execute("create table t (id integer primary key autoincrement)")
    con.close()
    assert storage.is_in_use(path)
    step.roll_back()
    con = sqlite3.connect(path)
    assert storage.is_in_use(path)
    del con
    assert not storage.is_in_use(path)


def test_ipythons_history_is_left_alone(attempt, on_disk, monkeypatch):
    import IPython

    class Shell:
        class history_manager:
            db = on_disk

    monkeypatch.setattr(IPython, "get_ipython", Shell)
    with attempt() as step:
        on_disk.execute("delete from log")
    assert step.copied == []


@pytest.mark.parametrize("seed", [0, 5, 9, 51, 62, 151])
def test_any_failed_attempts_leave_what_the_kept_ones_made(attempt, con, seed):
    chance = random.Random(seed)
    statements = [sql for sql in WRITES if "; " not in sql and sql != "drop table people"]
    statements += ["commit", "rollback", "begin"] * 3
    for _ in range(6):
        with attempt():
            before = contents(con)
        with attempt() as step:
            for sql in chance.choices(statements, k=4):
                with suppress(sqlite3.Error):
                    con.execute(sql)
        if chance.random() < 0.7:
            step.roll_back()
            assert contents(con) == before
        assert step.losses == []
