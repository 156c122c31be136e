"""Measure the peak memory of the embedded model's first use, on Linux.

    python -m tests.models.first_use HuggingFaceTB/SmolLM2-1.7B-Instruct [WINDOW]

It downloads, quantises and loads the model in empty caches, and sends a request that fills the
window. `JUPYTER_PLANNER_QUANT` chooses the bits.
"""

import contextlib
import json
import os
import re
import sys
import tempfile
import threading
from pathlib import Path

import psutil

from jupyter_planner.models.choose import choose_model
from tests.models.listener import Listener, ask


@contextlib.contextmanager
def watching_peaks():
    """Gives the peak resident bytes of each job's process, by job, as Linux has recorded them."""
    peaks, done = {}, threading.Event()

    def read():
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.Error, OSError, LookupError, ValueError, TypeError):
                job = json.loads(child.cmdline()[-1])["job"]
                status = Path(f"/proc/{child.pid}/status").read_text()
                peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024
                peaks[job] = max(peaks.get(job, 0), peak)

    def watch():
        while not done.wait(0.1):
            read()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()
        read()


def use_with_a_full_window(model, heard):
    """Returns the tokens that the model read."""
    model.prepare(heard)
    filling = "a b " * ((model.window - 100) // 2)
    return model.complete(ask(filling, tools=(), max_tokens=4), heard).usage.input_tokens


def main(source, window=0):
    heard = Listener()
    with tempfile.TemporaryDirectory() as home, watching_peaks() as peaks:
        os.environ.update(JUPYTER_PLANNER_CACHE_DIR=f"{home}/ours", HF_HUB_CACHE=f"{home}/hub")
        model = choose_model(f"local/{source}", context_tokens=int(window) or None)
        read = use_with_a_full_window(model, heard)
    print(*heard.questions, f"It read {read:,} tokens.", sep="\n")
    for job, peak in peaks.items():
        print(f"{job}: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
