"""What the journal of files and tables adds to a step."""

import asyncio
import sqlite3
from contextlib import closing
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


def added_ms(source: str, namespace: dict) -> float:
    """A whole transaction, less the code alone."""
    home, journal = Path.cwd(), WriteJournal()
    rules = Rules(
        Project(home, home, home / "plans"), journal.ledger(home, "bench"), "step", "cell"
    )

    async def run():
        exec(source, namespace)

    async def journalled():
        transaction = Transaction(journal, rules, source, namespace)
        await transaction.around(run)
        transaction.keep(Result())

    both = [lambda f=f: seconds(lambda: asyncio.run(f())) for f in (journalled, run)]
    with_it, without = medians(*both, runs=9)
    return 1000 * (with_it - without)


def many_files(_):
    """The files are in folders of 100, and the step appends to one more."""
    added = {}
    for count in (10_000, 100_000):
        with project():
            for number in range(count):
                Path(f"d{number // 100}").mkdir(exist_ok=True)
                Path(f"d{number // 100}/{number}.csv").touch()
            added[count] = added_ms(APPEND, {})
    few, many = added.values()
    yield Row("The journal, for a step among 10,000 files", few, 60, "ms", "the target", 1)
    yield Row("Among 100,000 files", many, few, "ms", "10,000 files", 12)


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
            added.append(added_ms(READ, namespace))
            namespace.clear()
            planner = Planner(namespace={})
            path = planner.run("Read", yes=True).path

            def verify(planner=planner, path=path):
                assert verify_plan(planner.plans(), path, planner.options({}), None).ok

            verified += medians(lambda verify=verify: seconds(verify), runs=3)
    yield Row("The journal, for a step that reads 6 GB", added[1], added[0], "ms", "1 MB", 1.5)
    yield Row("Verify, beside 6 GB", verified[1], verified[0], "s", "1 MB", 1.5)
