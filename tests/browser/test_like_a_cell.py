"""Workers and `Output` widgets show in a step as they do under a cell."""

import pytest
from playwright.sync_api import expect

from tests.browser.replies import code, plan
from tests.scripted import say

pytestmark = pytest.mark.browser

WORKERS = """
import multiprocessing, subprocess
from concurrent.futures import ProcessPoolExecutor
from joblib import Parallel, delayed
print('own line')
with multiprocessing.Pool(1) as pool:
    pool.map(print, ['from the pool'])
with ProcessPoolExecutor(1) as pool:
    pool.submit(print, 'from the executor').result()
Parallel(2)([delayed(print)('from joblib', flush=True)])
done = subprocess.run(['echo', 'from echo'])
"""
OUTPUT = """
import ipywidgets, matplotlib.pyplot as plt
out = ipywidgets.Output(layout={'border': '1px solid'})
print('above')
display(out)
with out:
    print('cleared')
out.clear_output()
with out:
    print('inside')
    plt.figure(figsize=(3, 1)).gca().plot([1, 3, 2])
    plt.show()
print('below')
"""
INTERACT = """
print('own line')
@ipywidgets.interact(n=(0, 9))
def square(n=3):
    print('the square is', n * n)
"""


def test_workers_and_output_widgets_show_beside_the_steps_own_output(start, model):
    model.add(plan("Workers", "Output", "Interact"), code(WORKERS), code(OUTPUT), code(INTERACT))
    model.add(say("Done."))
    notebook = start("%%plan --yes\nShow three things")
    notebook.button("Run it").click()  # A subprocess counts as risky.
    notebook.wait_for_status("completed")
    workers, output, interact = (notebook.step(number) for number in (1, 2, 3))

    for line in ("own line", "from the pool", "from the executor", "from joblib", "from echo"):
        expect(workers.locator(".jpp-console")).to_contain_text(line)

    expect(output.locator(".jpp-console")).to_have_text(["above", "below"])
    expect(output.locator(".widget-output")).to_have_text("inside")
    expect(output.locator(".widget-output img")).to_be_visible()

    expect(interact.locator(".widget-output")).to_have_text("the square is 9")
    interact.get_by_role("slider").press("ArrowRight")
    expect(interact.locator(".widget-output")).to_have_text("the square is 16")
    expect(interact.locator(".jpp-console")).to_have_text("own line")
    assert len(notebook.cells()[1]["outputs"]) == 2  # The two checklists, and nothing astray.
