"""Describing large frames, and what the snapshot and the comparison add to a step."""

import statistics
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd

from jupyter_planner.data.describe import describe_variables
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.kernel.undo.journal import Journal
from tests.bench.measuring import Row, medians, seconds

STEPS = {
    "assign": "df['c3'] = df['c3'] * 2",
    "loc": "df.loc[df['c0'] > 0.999, 'c5'] += 1",
}


def step(namespace: dict, code: str, journal: Journal | None) -> None:
    snapshot = journal.take(namespace, code) if journal else None
    exec(code, namespace)
    if journal and snapshot:
        journal.keep("step", snapshot)


def added_ms(make: Callable[[], dict], code: str) -> float:
    """The whole step is timed, since a copy on write happens inside the user's code."""

    def once(journal: Journal | None) -> float:
        namespace = make()
        start = time.perf_counter()
        step(namespace, code, journal)
        return time.perf_counter() - start

    return 1000 * statistics.median(once(Journal()) - once(None) for _ in range(5))


def peak(namespace: dict, code: str, journal: Journal | None) -> int:
    tracemalloc.start()
    try:
        step(namespace, code, journal)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def large_frames(_):
    """Of two ways to change one of 20 columns, the worse counts."""
    values = np.random.default_rng(0).random((20, 10_000_000))

    def frame() -> dict:
        return {"df": pd.DataFrame(values.T, columns=[f"c{i}" for i in range(20)], copy=False)}

    def describe(namespace: dict) -> str:
        return describe_variables(namespace, "Look at df", Privacy.SAMPLES, 2000)

    [taken] = medians(lambda: 1000 * seconds(lambda: describe(frame())))
    yield Row("Describing 10 million rows × 20 columns", taken, 50, "ms", "the target", 1)
    added = max(added_ms(frame, code) for code in STEPS.values())
    yield Row("Snapshot and comparison, one column of it", added, 100, "ms", "the target", 1)
    memory = max(
        peak(frame(), code, Journal()) - peak(frame(), code, None) for code in STEPS.values()
    )
    yield Row("Their added memory", memory / 2**20, values.nbytes / 2**20, "MB", "the frame", 0.1)
    wide = describe({"df": pd.DataFrame(np.zeros((10, 5000))).add_prefix("column_")})
    yield Row("Describing 5,000 columns", len(wide.encode()), 2000, "bytes", "the target", 1)
