"""What reaches the browser, and how the page bears a flood of output."""

import os
from contextlib import contextmanager
from pathlib import Path

from tests.bench.measuring import Row, project
from tests.bench.running import script_for
from tests.browser.lab import Lab, Server, chromium

FIGURE = "import matplotlib.pyplot as plt\nplt.figure(figsize=(4, 3))\nplt.plot([0, {}, 1]);"
MEMORY = "__import__('psutil').Process().memory_info().rss / 2**20"
WATCH = """() => {
    let last = performance.now();
    window.longestFreeze = 0;
    setInterval(() => {
        const now = performance.now();
        window.longestFreeze = Math.max(window.longestFreeze, now - last);
        last = now;
    }, 10);
}"""


@contextmanager
def _lab():
    with project() as model:
        ours = {k: v for k, v in os.environ.items() if k.startswith("JUPYTER_PLANNER_")}
        with Server(Path.cwd(), env=ours) as server, chromium() as browser:
            yield model, Lab(browser, server)


def _run(model, lab, name, sources, before=lambda notebook: None):
    model.add(*script_for(sources))
    cells = ["%load_ext jupyter_planner", f"%%plan --fresh --max-iterations 200\n{name}"]
    notebook = lab.open(f"{name}.ipynb", cells)
    notebook.run_all()
    notebook.wait_for_status("review")
    before(notebook)
    notebook.button("Approve").click()
    notebook.wait_for_status("completed", timeout=600_000)
    return notebook


def traffic(_):
    frames, totals = [], []
    with _lab() as (model, lab):
        lab.page.on("websocket", lambda ws: ws.on("framereceived", lambda f: frames.append(len(f))))
        for steps in (10, 100):
            frames.clear()
            _run(model, lab, f"figures{steps}", [FIGURE.format(n) for n in range(steps)]).evaluate(
                "1"
            )
            totals.append(sum(frames) / 1000)
            lab.close_notebooks()
    yield Row("Sent to the browser for 100 figures", totals[1], totals[0], "KB", "10 figures", 12)


def flood(_):
    memory = []

    def note(notebook):
        notebook.button("Free the kernel").click()
        while (used := notebook.evaluate(MEMORY)) == "aborted":  # Freeing cancels what is queued.
            pass
        memory.append(float(used))
        notebook.page.evaluate(WATCH)

    with _lab() as (model, lab):
        notebook = _run(
            model, lab, "flood", ["for n in range(1_000_000):\n    print('line', n)"], note
        )
        freeze = lab.page.evaluate("window.longestFreeze")
        grown = float(notebook.evaluate(MEMORY)) - memory[0]
        size = next(Path("plans").glob("*.ipynb")).stat().st_size
    printed = sum(len(f"line {n}\n") for n in range(1_000_000))
    yield Row("A million lines: the page's longest freeze", freeze, 500, "ms", "our bound", 1)
    yield Row("A million lines: the kernel's growth", grown, printed / 2**20, "MB", "the text", 1)
    yield Row(
        "A million lines: the plan's file", size / 1000, printed / 1000, "KB", "the text", 0.01
    )
