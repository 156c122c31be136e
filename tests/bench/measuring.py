"""What the benchmarks share: rows, medians of interleaved runs, and a scratch project."""

import os
import statistics
import tempfile
import time
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from tests.scripted import ScriptedServer


@dataclass(frozen=True)
class Row:
    what: str
    ours: float
    against: float
    unit: str
    """Of both figures."""
    compared_with: str
    most: float
    """The highest ratio that meets the target."""

    @property
    def ratio(self):
        return self.ours / self.against

    @property
    def holds(self):
        return self.ratio <= self.most

    def __str__(self):
        figures = (f"{n:,.0f}" if n >= 100 else f"{n:.3g}" for n in (self.ours, self.against))
        ours, against = (f"{figure} {self.unit}".strip() for figure in figures)
        verdict = "holds" if self.holds else "MISSED"
        cells = [self.what, ours, f"{against} ({self.compared_with})", f"{self.ratio:.3g}"]
        return f"| {' | '.join(cells)} | ≤ {self.most:.3g} | {verdict} |"


def medians(*measures, runs=5):
    """Each measure's median. They take turns, so that a noisy moment hits them alike."""
    rounds = [[measure() for measure in measures] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@contextmanager
def project(script=()):
    """An empty folder and user, with an instant model."""
    with tempfile.TemporaryDirectory() as root, ScriptedServer(script, validate=False) as server:
        (folder := Path(root, "project")).mkdir()
        clean = {k: v for k, v in os.environ.items() if not k.startswith(("JUPYTER", "OPENAI"))}
        clean |= {"JUPYTER_PLANNER_BASE_URL": server.url, "JUPYTER_PLANNER_MODEL": "scripted"}
        clean |= {"JUPYTER_DATA_DIR": f"{root}/data", "IPYTHONDIR": f"{root}/ipython"}
        with mock.patch.dict(os.environ, clean, clear=True), chdir(folder):
            yield server
