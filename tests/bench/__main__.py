"""Print each benchmark beside what it is compared with. Run it on an idle machine: `make bench`."""

import argparse
import compileall
import os
import sys
from pathlib import Path

import jupyter_planner
from tests.bench import browser, data, looking, rerunning, running, starting, writing

BENCHMARKS = [
    starting.loading,
    starting.cold_start,
    running.requests,
    running.replay,
    rerunning.late_parameter,
    rerunning.long_history,
    running.step_time,
    running.stopping,
    running.workers,
    running.many_plans,
    browser.traffic,
    browser.flood,
    data.large_frames,
    looking.exact_figures,
    looking.duckdb_import,
    writing.many_files,
    writing.large_inputs,
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--peers", required=True, help="the folder of the peers' environments")
parser.add_argument("only", nargs="*", help=", ".join(b.__name__ for b in BENCHMARKS))
options = parser.parse_args()
# The kernels that nbclient starts have to be this Python's.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
# pip compiled the peers. Under PYTHONDONTWRITEBYTECODE, a checkout would compile at every start.
compileall.compile_dir(Path(jupyter_planner.__file__).parent, quiet=1)

print("| What | Ours | Compared with | Ratio | Target | |\n|---|---|---|---|---|---|")
missed = 0
for benchmark in BENCHMARKS:
    if benchmark.__name__ in options.only or not options.only:
        for row in benchmark(Path(options.peers).absolute()):
            print(row, flush=True)
            missed += not row.holds
sys.exit(bool(missed))
