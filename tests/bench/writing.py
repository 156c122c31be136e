"""What the journal of files and tables adds to a step."""

import asyncio
import os
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import duckdb

from jupyter_planner import Planner
from jupyter_planner.kernel.writes.journal import WriteJournal
from jupyter_planner.kernel.writes.project import Project
from jupyter_planner.kernel.writes.rules import Rules
from jupyter_planner.kernel.writes.transaction import Transaction
from jupyter_planner.plan.attempt import Result
from jupyter_planner.run.verify import verify_plan
from tests.bench.measuring import Row, medians, project, seconds
from tests.harness import code, plan
from tests.scripted import say

APPEND = "with open('log.txt', 'a') as log:\n    log.write('x')"
READ = """
with open('data.bin', 'rb') as file:
    file.read(10)
for con in (lite, duck):
    con.execute('select * from t limit 1').fetchall()
"""


def journal_ms(source: str, namespace: dict, home: Path):
    """What measures a whole transaction, less the code alone."""
    journal = WriteJournal()
    rules = Rules(
        Project(home, home, home / "plans"), journal.ledger(home, "bench"), "step", "cell"
    )

    async def run():
        exec(source, namespace)

    async def journalled():
        transaction = Transaction(journal, rules, source, namespace)
        await transaction.around(run)
        transaction.keep(Result())

    def measure():
        with chdir(home):
            with_it, without = (seconds(lambda f=f: asyncio.run(f())) for f in (journalled, run))
        return 1000 * (with_it - without)

    return measure


def many_files(_):
    """The files are in folders of 100, and the step appends to one more."""
    with project():
        homes = {count: Path.cwd() / str(count) for count in (10_000, 100_000)}
        for count, home in homes.items():
            for number in range(count):
                (home / f"d{number // 100}").mkdir(parents=True, exist_ok=True)
                (home / f"d{number // 100}/{number}.csv").touch()
        os.sync()
        few, many = medians(*(journal_ms(APPEND, {}, home) for home in homes.values()), runs=9)
    yield Row("The journal, for a step among 10,000 files", few, 60, "ms", "the target", 1)
    yield Row("Among 100,000 files", many, few, "ms", "10,000 files", 10)


def make_inputs(rows: int) -> None:
    """About 100 bytes a row in each database, and 1,000 in the file."""
    with open("data.bin", "wb") as file:
        file.truncate(1000 * rows)
    with (
        closing(sqlite3.connect("lite.db")) as lite,
        closing(duckdb.connect("duck.duckdb")) as duck,
    ):
        numbers = f"with recursive n(i) as (select 1 union all select i + 1 from n limit {rows})"
        lite.execute(f"create table t as {numbers} select i, randomblob(100) from n")
        duck.execute(f"create table t as select uuid(), uuid(), uuid(), uuid() from range({rows})")


def large_inputs(_):
    """A step that only reads a file, a SQLite table and a DuckDB table. Then verifying it."""
    opening = "import duckdb, sqlite3\nlite = sqlite3.connect('lite.db')\n"
    opening += "duck = duckdb.connect('duck.duckdb')"
    added, verified = [], []
    for rows in (1000, 5_000_000):
        step = code(f"{opening}\n{READ}\nlite.close()\nduck.close()\n{APPEND}")
        with project([plan("Read"), step, say("Done.")]):
            make_inputs(rows)
            exec(opening, namespace := {})
            added += medians(journal_ms(READ, namespace, Path.cwd()), runs=9)
            namespace.clear()
            planner = Planner(namespace={})
            path = planner.run("Read", yes=True).path

            def verify(planner=planner, path=path):
                assert verify_plan(planner.plans(), path, planner.options({}), None).ok

            verified += medians(lambda verify=verify: seconds(verify), runs=3)
    yield Row("The journal, for a step that reads from 6 GB", added[1], added[0], "ms", "1 MB", 1.5)
    yield Row("Verify, beside 6 GB", verified[1], verified[0], "s", "1 MB", 1.5)
