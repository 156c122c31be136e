"""Actions that wait for the next builtin call survive a garbage collection at any moment."""

import os
import subprocess
import sys

PROGRAM = """
import gc
from jupyter_planner.kernel.writes.sqlite.callbacks import before_next_call

class Thing:
    def __del__(self):
        len("")

def work(depth):
    return work(depth - 1) if depth else len("")

ran = []
for threshold in range(1, 60):  # Each starts a collection at a later allocation.
    gc.collect()
    garbage = Thing()
    garbage.cycle = garbage
    del garbage
    gc.set_threshold(threshold)
    before_next_call(lambda: ran.append(threshold))
    work(20)
assert ran == list(range(1, 60)), ran
"""


def test_each_runs_once_and_python_does_not_crash():
    environment = os.environ | {"PYTHONMALLOC": "debug"}  # Any use of freed memory then crashes.
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
