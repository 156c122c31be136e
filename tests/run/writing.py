"""What the tests of writes share: a plan from its code, and a look at a database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb

from tests.harness import code, plan
from tests.scripted import say

GOAL = "Write it down"
TYPO = "\nundefined_name"


def script(server, *steps):
    """A step is its code, or a list of attempts of which the last succeeds."""
    attempts = [one for step in steps for one in ([step] if isinstance(step, str) else step)]
    titles = [f"Part {n}" for n in range(1, len(steps) + 1)]
    server.add(plan(*titles), *map(code, attempts), say("Done."))


def finished(planner, server, *steps, **options):
    script(server, *steps)
    run = planner.run(GOAL, **{"yes": True, "allow_risky": True} | options)
    assert run.status == "completed", run.reason
    return run


def append(name, text):
    return f"with open({name!r}, 'a') as file:\n    file.write({text!r})\ndel file"


def sql(path, statement):
    """Run a statement as another program would."""
    engine = duckdb if str(path).endswith(".duckdb") else sqlite3
    with closing(engine.connect(str(path))) as connection:
        rows = connection.execute(statement).fetchall()
        connection.commit()
    return rows


def files(folder):
    """All that a project holds, but for its plans."""
    paths = [p.relative_to(folder) for p in Path(folder).rglob("*")]
    paths = [p for p in paths if not {"plans", "__pycache__"} & set(p.parts)]
    return {
        p.as_posix(): (folder / p).read_bytes() if (folder / p).is_file() else None for p in paths
    }


def notices(run):
    return " ".join(run.live.notices)


def shown(run):
    return [(w.name, w.action, w.summary) for cell in run.plan.cells for w in cell.writes]
