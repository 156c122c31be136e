"""Running a plan again with other values: what is saved, and what finding that out costs."""

import itertools
import time
from functools import partial
from statistics import median

import numpy as np
import pandas as pd

from jupyter_planner import Planner
from tests.bench.measuring import Row, medians, project, seconds
from tests.bench.running import script_for
from tests.harness import cell
from tests.run.rerunning import ran

MONTHLY = [
    "import pandas as pd\nsales = pd.read_csv('sales.csv.gz')\n"
    "sales['day'] = pd.to_datetime(sales.day, format='%d %b %Y %H:%M:%S')",
    "MONTH = 3\nsales = sales[sales.day.dt.month == MONTH]",
    "totals = sales.groupby('shop').units.sum()\n"
    "daily = sales.groupby(['shop', sales.day.dt.date]).units.median()\n"
    "hourly = sales.groupby(['shop', sales.day.dt.floor('h')]).units.quantile([0.1, 0.9])\n"
    "by_hour = sales.day.dt.strftime('%m-%d %H').value_counts()",
    "print(MONTH, totals.sum(), totals.idxmax())",
]
USERS_CELLS = [
    "part{n} = base[base.v > {n} % 3].copy()",
    "part{last}['w'] = part{last}.v * 2",
    "rows.append({{'n': {n}, 'size': len(base)}})",
    "def scaled{n}(frame):\n    return frame.v * {n}",
    "summary = base.v.describe()",
]
FIRST_CELL = """\
import pandas as pd
LEAST = 0
base = pd.DataFrame({'v': range(100)})
rows = []
kept = base[base.v > LEAST]"""
OVER_THE_HISTORY = [
    "total = int(kept.v.sum()) + len(base)",
    "TOP = 3\nprint(total, TOP, len(rows))",
]


def late_parameter(_):
    with project(script_for(MONTHLY)) as server:
        _write_sales(rows=2_000_000)
        run = Planner(namespace={}, yes=True).run("Total the month")
        asked, months, shares = len(server.requests), itertools.cycle([4, 5]), []

        def again():
            taken = seconds(partial(run.rerun, {"MONTH": next(months)}))
            assert ran(run) == [2, 3, 4]
            return taken

        def in_full():
            taken = seconds(run.rerun)
            assert ran(run) == [1, 2, 3, 4]
            shares.append(run.plan.cells[0].seconds / taken)
            return taken

        ours, full = medians(again, in_full)
        requests = len(server.requests) - asked
    what = f"A rerun for a late parameter, where the load is {median(shares):.0%} of a replay"
    yield Row(what, ours, full, "s", "a full replay", 0.1)
    yield Row("Its requests", requests, asked, "", "the first run", 0)


def _write_sales(rows):
    chance = np.random.default_rng(0)
    days = pd.Timestamp("2019") + pd.to_timedelta(chance.integers(0, 365 * 86400, rows), "s")
    columns = {"shop": chance.integers(0, 50, rows), "units": chance.integers(1, 9, rows)}
    frame = pd.DataFrame({"day": days.strftime("%d %b %Y %H:%M:%S")} | columns)
    frame.to_csv("sales.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1})


def long_history(_):
    for what, parameter in (("a step's", "TOP"), ("a set-up", "LEAST")):
        few, many = (_finding(cells, parameter) for cells in (500, 5000))
        what = f"Finding what to rerun for {what} parameter, 500 cells"
        yield Row(what, few, 100, "ms", "the target", 1)
        yield Row("With 5,000 cells", many, few, "ms", "500 cells", 10)


def _finding(cells, parameter):
    """From the command until the run says which values it runs with, in ms.

    By then it has made its inputs again, and taken back the steps that have to run.
    """
    with project(script_for(OVER_THE_HISTORY)):
        planner = Planner(namespace={}, yes=True)
        cell(planner, FIRST_CELL)
        for n in range(cells - 1):
            cell(planner, USERS_CELLS[n % len(USERS_CELLS)].format(n=n, last=n - 1))
        run, values = planner.run("Total it"), itertools.count(4)

        def again():
            asked = time.time()
            run.rerun({parameter: next(values)})
            assert ran(run) == ([2] if parameter == "TOP" else [1, 2])
            said = [event for event in run.events if event.summary.startswith("Run with")]
            return 1000 * (said[-1].time - asked)

        return medians(again, runs=9)[0]
