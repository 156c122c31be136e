"""An exact `inspect` and a `query` on a large table, and what DuckDB costs before it is used."""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from jupyter_planner.data.describe import inspect_variable
from jupyter_planner.data.files import Files
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.data.query import run_query
from tests.bench.measuring import Row, project, seconds

ROWS = 2_000_000
GROUP_BY = """SELECT region, count(*), avg(real_1), max(day), count(DISTINCT product)
              FROM df GROUP BY region"""
REGIONS = ["North", "South", "East", "West", "Centre", "Online", "Overseas", "Unknown"]
LOAD = """
import sys
from IPython.core.interactiveshell import InteractiveShell
InteractiveShell.instance().extension_manager.load_extension("jupyter_planner")
print(sum("duckdb" in name.split(".")[0] for name in sys.modules))
"""


def sales() -> pd.DataFrame:
    """Nine columns of floats, five of integers, four of text and two of times."""
    chance = np.random.default_rng(0)
    columns = {"id": chance.permutation(ROWS)}
    for number in range(9):
        values = chance.normal(100, 30, ROWS)
        with_gaps = np.where(chance.random(ROWS) < 0.02, np.nan, values)
        columns[f"real_{number}"] = with_gaps if number % 2 else values.round(2)
    for digits in (1, 3, 5, 7):
        columns[f"whole_{digits}"] = chance.integers(0, 10**digits, ROWS)
    for name, words in {
        "region": REGIONS,
        "product": [f"Item {number} {REGIONS[number % 8]}" for number in range(2000)],
        "customer": [f"customer{number}@example.com" for number in range(200_000)],
    }.items():
        columns[name] = chance.choice(np.array(words, dtype=object), ROWS)
    columns["reference"] = [f"INV-{number:08}" for number in columns["id"].tolist()]
    start = pd.Timestamp("2020")
    columns["day"] = start + pd.to_timedelta(chance.integers(0, 1500, ROWS), "D")
    columns["moment"] = start + pd.to_timedelta(chance.integers(0, 10**8, ROWS), "s")
    return pd.DataFrame(columns)


def peak_growth(work) -> int:
    """Of the process's resident memory, since tracemalloc sees neither DuckDB's nor Arrow's."""
    process, done = psutil.Process(), threading.Event()
    seen = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            seen.append(process.memory_info().rss)

    thread = threading.Thread(target=watch)
    thread.start()
    work()
    done.set()
    thread.join()
    return max(seen) - seen[0]


def measured(tool: str, path: Path) -> tuple[float, int]:
    """The median time, and the first call's memory, which includes any import."""
    namespace = {"df": pd.read_pickle(path)}
    files = Files(path.parent, [], Privacy.SAMPLES)

    def work():
        if tool == "query":
            assert run_query(GROUP_BY, namespace, files).startswith("8 rows")
        else:
            text = inspect_variable(namespace, "df", [], Privacy.SAMPLES)
            assert text.count(" distinct") == 20
            assert "sample" not in text

    memory = peak_growth(work)
    return statistics.median(seconds(work) for _ in range(5)), memory


def exact_figures(_):
    """Each tool has a new process, which holds no freed memory in which a copy could hide."""
    frame = sales()
    megabytes = frame.memory_usage(deep=True).sum() / 2**20
    spawn = multiprocessing.get_context("spawn")
    names = {"inspect": "An exact `inspect`", "query": "A `query` with a group-by"}
    with tempfile.TemporaryDirectory() as folder:
        frame.to_pickle(path := Path(folder, "sales.pickle"))
        for tool, name in names.items():
            with ProcessPoolExecutor(1, spawn) as pool:
                taken, memory = pool.submit(measured, tool, path).result()
            yield Row(f"{name}, 2 million rows × 20", taken, 1, "s", "the target", 1)
            yield Row("Its added memory", memory / 2**20, megabytes, "MB", "the frame", 0.5)


def duckdb_import(_):
    with project():
        done = subprocess.run([sys.executable, "-c", LOAD], capture_output=True, check=True)
    imported = min(int(done.stdout.split()[-1]), 1)
    yield Row("Imports of DuckDB by `%load_ext`", imported, 1, "", "a first `query`", 0)
