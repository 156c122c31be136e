"""Whatever is run again or left out, the state is that of a run from the top."""

import decimal
import random
import re
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jupyter_planner import load_plan
from jupyter_planner.kernel.writes.recorder import Recorder
from jupyter_planner.plan import commands as c
from tests.harness import cell, send
from tests.run.rerunning import printed, ran, run_steps
from tests.seeds import each_seed

NOTEBOOK = """\
given = [1, 2]
holder = {"list": given}
def shifted(n):
    return n + len(given)
"""
FIRST_STEPS = """\
import os, random, sqlite3
from pathlib import Path
import numpy as np
import pandas as pd
A = 1
B = 2
C = 3
random.seed(0)
np.random.seed(0)
rng = np.random.default_rng(0)
a, b, c = [1], [2], [3]
k, m = 1, 2
box = {"x": [0]}
df = pd.DataFrame({"v": [3, 1, 2, 5, 4]})
other = df.copy()
array = np.zeros(4)
views = [array[:2]]
con = sqlite3.connect(":memory:")
con.execute("create table t (n)")
def grow(items):
    items.append(k)
def bump():
    global m
    m += 1
for name in ("one.txt", "two.txt"):
    with open(name, "w") as file:
        file.write("0")
del file

numbers = (n for n in range(1000))

def with_c():
    return C * 10"""
# P and Q are lists, X is a parameter, and F is a file.
TEMPLATES = """\
P = Q
P = list(Q)
P = [X]
P, Q = Q, P
P.append(X)
P.append(len(Q))
P[0] = k
P.sort()
grow(P)
if X % 2: P.append(9)
if X % 2: P = Q
if X > 2: k = 5
k = X
k = 1
k = X // 3
m = k + len(P)
bump()
P.append(with_c())
box["x"] = P
box["x"].append(X)
P = box["x"]
m = len(box["x"])
given.append(X)
k = shifted(m)
m = sum(holder["list"])
df = df[df.v != X]
df = df.query("v >= @X - 2")
df["w"] = len(P)
df["w"] = X
other = df
other = other.assign(u=m)
other.loc[other.v > X, "v"] = 1
m = int(other.v.head(1).sum())
array[0] = X
array += k
m = int(views[0].sum())
views[0][1] = X
k = next(numbers)
P.append([next(numbers) for _ in range(X)][-1])
P.append(random.random())
P.append(len([random.random() for _ in range(X)]))
random.seed(X)
P.append(float(np.random.rand(X)[-1]))
P.append(float(rng.random(X)[-1]))
with open(F, "w") as file: file.write(str(X))
with open(F, "w") as file: file.write(str(P))
with open(F, "a") as file: file.write(str(k))
with open(F) as file: m = len(file.read())
Path(F).write_text(str(X));
print(Path(F).read_text())
P.append(Path(F).read_text().count("1"))
df.to_csv("frame.csv")
k = os.path.getsize("frame.csv") if os.path.exists("frame.csv") else 0
con.execute("insert into t values (?)", (X,)); con.commit()
m = con.execute("select total(n) from t").fetchone()[0]
print(P, k, m)
k = globals()["X"]""".splitlines()
LAST = "print(a, b, c, k, m, A, B, C)"


THEMES = [r"Path\(F", "numbers|random", "df|other", "box|P = Q|array|views"]
"""Half of a plan's lines share one of these, so that its steps meet."""


def random_steps(seeded, theme):
    themed = [template for template in TEMPLATES if re.search(theme, template)]

    def line():
        template = seeded.choice(seeded.choice([TEMPLATES, themed]))
        names = dict(zip("PQ", seeded.sample("abc", 2), strict=True))
        names |= {"X": seeded.choice("ABC"), "F": repr(seeded.choice(["one.txt", "two.txt"]))}
        return re.sub(r"\b[PQXF]\b", lambda m: names[m[0]], template)

    steps = ["\n".join(line() for _ in range(seeded.randint(1, 2))) for _ in range(8)]
    return [*FIRST_STEPS.split("\n\n"), *steps, LAST]


def state(names):
    """The values, which of them are one object, the generators' states, and the files."""
    mutable = [names[n] for n in ("a", "b", "c", "df", "other", "given")] + [names["box"]["x"]]
    shown = [one.to_csv() if isinstance(one, pd.DataFrame) else repr(one) for one in mutable]
    return {
        "values": shown + [repr(names[n]) for n in ("k", "m", "A", "B", "C", "array", "views")],
        "aliases": [[one is other for other in mutable] for one in mutable],
        "generators": [
            random.getstate(),
            np.random.get_state()[2],
            names["rng"].bit_generator.state,
            names["numbers"].gi_frame.f_locals.get("n"),
        ],
        "table": names["con"].execute("select * from t").fetchall(),
        "files": {p.name: p.read_text() for p in [*Path().glob("*.txt"), *Path().glob("*.csv")]},
    }


def from_the_top(saved, folder):
    """As a new kernel would leave things, in an empty folder. This one's generators stay."""
    kept, names = (random.getstate(), np.random.get_state()), {}
    with chdir(folder):
        for source in (saved.parameters, NOTEBOOK, *(one.code for one in saved.cells)):
            exec(source, names)
        found = state(names)
    names["con"].close()
    random.setstate(kept[0])
    np.random.set_state(kept[1])
    return found


@pytest.mark.parametrize("seed", each_seed(3, 12))
def test_a_partial_rerun_leaves_the_state_of_a_full_run(
    planner, server, tmp_path_factory, capsys, seed
):
    seeded = random.Random(seed)
    cell(planner, NOTEBOOK)
    steps = random_steps(seeded, THEMES[seed % len(THEMES)])
    run = run_steps(planner, server, *steps, allow_risky=True)
    left_out = 0
    for _ in range(4):
        names = seeded.sample("ABC", seeded.randint(1, 2))
        values = {name: (run.parameters[name] + seeded.randrange(3)) % 4 + 1 for name in names}
        match seeded.randrange(4):
            case 0:
                run = planner.replay(parameters=values, allow_risky=True)
            case 1:
                cell(planner, "\n".join(f"{name} = {value}" for name, value in values.items()))
                run.rerun()
            case _:
                run.rerun(values)
        assert run.status == "completed", run.reason
        saved = load_plan(run.path)
        assert values.items() <= run.parameters.items()
        capsys.readouterr()
        assert state(run.namespace) == from_the_top(saved, tmp_path_factory.mktemp("fresh"))
        assert printed(saved) == capsys.readouterr().out
        left_out += len(run.plan.steps) - len(ran(run))
    run.namespace["con"].close()
    assert left_out


@pytest.mark.parametrize(
    ("steps", "again"),
    [
        (["a = N", "b = [1]", "print(a, b)"], [1, 3]),
        (["a = [1]", "b = a + [N]", "a.append(2)", "print(a, b)"], [2, 4]),
        (["import math\na = N", "import math\nb = math.pi", "print(b)"], [1]),
        (["for i in [N]: a = i", "for i in [7]: b = i", "print(b, i)"], [1]),
        (["if N == 2: del start", "print('start' in dir())"], [1, 2]),
        (["big = N > 0", "print(big)"], [1]),
        (["# N comes later\nprint('N')", "print(N)"], [2]),
        (["open('a.txt', 'w').write(str(N));", "b = 1", "print(open('a.txt').read())"], [1, 3]),
        (["g = (n for n in range(9))", "b = 1", "print(next(g) + N)"], [1, 3]),
        (["import os\nos.environ['MADE_UP'] = str(N)", "print(os.getenv('MADE_UP'))"], [1, 2]),
        (
            ["import pandas as pd\nt = pd.DataFrame({'v': [1, 2]})\nq = 'v >= @N'", "t.query(q)"],
            [2],
        ),
    ],
)
def test_a_step_runs_again_if_the_change_reaches_it(planner, server, monkeypatch, steps, again):
    monkeypatch.setenv("MADE_UP", "")
    run = run_steps(planner, server, "N = 1\nstart = 0", *steps, allow_risky=True)
    assert [n - 1 for n in ran(run.rerun({"N": 2}))] == again


@pytest.mark.parametrize(
    ("change", "show"),
    [
        ("con.register('t', pd.DataFrame({'v': [N]}));", "*con.sql('from t').df().v"),
        ("held[0].register('t', pd.DataFrame({'v': [N]}));", "*con.sql('from t').df().v"),
        ("duckdb.register('t', pd.DataFrame({'v': [N]}));", "*duckdb.sql('from t').df().v"),
        ("decimal.getcontext().prec = N", "len(str(decimal.Decimal(1) / 3)) - 2"),
        ("kept = tally.note(N)", "tally.last()"),
    ],
)
def test_a_change_that_no_variable_shows_reaches_later_steps(
    planner, server, project, monkeypatch, change, show
):
    module = "seen = []\ndef note(n): seen.append(n)\ndef last(): return seen[-1]\n"
    (project / "tally.py").write_text(module)
    monkeypatch.syspath_prepend(project)
    cell(planner, "import decimal, duckdb, tally, pandas as pd")
    first = "N = 1\ncon = duckdb.connect()\nheld = [con]"
    with decimal.localcontext():
        run = run_steps(planner, server, first, change, f"print({show})", allow_repeats=True)
        assert printed(run.rerun({"N": 2}).plan) == "2\n", run.reason
    del sys.modules["tally"]
    run.namespace["duckdb"].execute("drop view if exists t")


def test_compiled_code_that_reads_a_rewritten_file_runs_again(planner, server):
    write = "N = 1\nname = 'a'\nopen(name + '.csv', 'w').write(f'v\\n{N}\\n');"
    read = "import polars as pl\nprint(pl.read_csv(''.join(['a', '.csv']))['v'][0])"
    assert printed(run_steps(planner, server, write, read).rerun({"N": 2}).plan) == "2\n"


@pytest.mark.parametrize("change", ["base.append(9)", "base = [9]", "del base"])
def test_what_the_user_did_to_a_steps_result_is_not_built_on(planner, server, change):
    run = run_steps(planner, server, "base = [1]", "N = 1\nprint(base, N)")
    cell(planner, change)
    assert (ran(run.rerun({"N": 2})), printed(run.plan)) == ([1, 2], "[1] 2\n")


def test_a_file_that_the_user_has_removed_is_written_again(planner, server, project):
    run = run_steps(planner, server, "open('a.txt', 'w').write('x');", "N = 1\nprint(N)")
    (project / "a.txt").unlink()
    assert ran(run.rerun({"N": 2})) == [1, 2] and (project / "a.txt").exists()


def test_steps_that_were_left_out_can_still_be_undone(planner, server):
    run = run_steps(planner, server, "a = [1]", "N = 1\nb = N", "a.append(2)\nb = 'new'")
    assert ran(run.rerun({"N": 2})) == [2]
    send(run, c.Undo())
    assert (run.namespace["a"], run.namespace["b"]) == ([1], 2)


def test_everything_runs_if_the_starting_state_was_not_kept(planner, server):
    steps = "import numpy as np\nbig = np.ones(1_000_000)", "N = 1\nbig = big[:9] * N"
    run = run_steps(planner, server, *steps, undo_memory_mb=1)
    assert ran(run.rerun({"N": 2})) == [1, 2] and run.namespace["big"].sum() == 18
    assert any("undo memory" in notice for notice in run.live.notices)


def test_a_database_in_memory_may_be_collected_at_any_moment(planner, server, monkeypatch):
    run = run_steps(
        planner,
        server,
        "import sqlite3\nN = 1\nprint(N)\ncon = sqlite3.connect(':memory:')\n"
        "con.execute('create table t (n)');",
        "con.execute('insert into t values (?)', (N,)); con.commit()",
        "print(*con.execute('select n from t'))",
    )
    old, rewind = run.namespace["con"], Recorder._rewind

    def after_a_collection(recorder):
        old.close()
        rewind(recorder)

    monkeypatch.setattr(Recorder, "_rewind", after_a_collection)
    assert ran(run.rerun({"N": 2})) == [1, 2, 3] and printed(run.plan) == "2\n(2,)\n"
