"""What a step must not do to the kernel, and output that takes a way of its own."""

import pytest

from tests.harness import code, last_said, plan
from tests.kernel.steps import start_kernel
from tests.scripted import say

pytestmark = pytest.mark.kernel

PLOT = "import matplotlib.pyplot as plt\nplt.figure(figsize=(1, 1))\nplt.plot([1, 2]);"
AGG = "import matplotlib\nmatplotlib.use('Agg')\n"
FOLDER = "os.path.basename(os.getcwd())"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with start_kernel(tmp_path_factory.mktemp("steps") / "work") as kernel:
        kernel.run("import asyncio, multiprocessing, os, sys, time, ipywidgets\nhome = os.getcwd()")
        kernel.run("os.mkdir('a'); os.mkdir('b')")
        yield kernel


@pytest.fixture
def kernel(shared):
    shared.run("os.chdir(home)")
    return shared


@pytest.mark.parametrize(
    "source",
    [
        "exit()",
        "quit()",
        "exit(1)",
        "sys.exit(0)",
        "raise SystemExit",
        "try:\n    exit()\nexcept Exception:\n    pass",
        "open('script.py', 'w').write('import sys; sys.exit(2)')\nimport script",
        "open('other.py', 'w').write('exit()')\nimport other",
        "async def f(): sys.exit()\nawait asyncio.gather(f())",
        "with ipywidgets.Output():\n    exit()",
    ],
)
def test_exiting_fails_the_attempt_and_spares_the_kernel(kernel, source):
    assert kernel.step(f"made = 1\n{source}").status == "error"
    shell = "get_ipython().exit_now, get_ipython().keepkernel_on_exit"
    assert kernel.value(f"['made' in vars(), {shell}]") == [False, False, None]


@pytest.mark.filterwarnings("ignore:To exit")
def test_exiting_outside_a_kernel_tells_the_model_what_to_do(planner, server):
    server.add(plan("Work"), code("exit()"), code("x = 1"), say("Done."))
    assert planner.run("Work", yes=True).status == "completed"
    assert "A step cannot exit" in last_said(server.requests[2])


def test_the_score_after_many_progress_bars_is_kept(kernel):
    ran = kernel.step(
        "from tqdm import tqdm\nprint('start')\n"
        "for n in range(120):\n    list(tqdm(range(2)))\n    print('round', n)\nprint('score 0.93')"
    )
    assert ran.text.startswith("start\n") and ran.text.endswith("round 119\nscore 0.93\n")
    assert "[… 41 outputs left out …]" in ran.text


def test_a_pool_prints_into_the_step_that_uses_it(kernel):
    kernel.step("pool = multiprocessing.Pool(1)")
    ran = kernel.step("print('before')\npool.map(print, ['one', 'two'])\nprint('after')")
    assert (ran.text, ran.astray) == ("before\none\ntwo\nafter\n", [])
    kernel.run("pool.terminate()")


def test_what_a_worker_displays_is_shown(kernel):
    ran = kernel.step("with multiprocessing.Pool(1) as p:\n    p.apply(display, [[42]])")
    assert [output["data"] for output in ran.outputs] == [{"text/plain": "[42]"}]


def test_no_line_is_lost_when_workers_print_at_once(kernel):
    ran = kernel.step(
        "def work(n): sys.stdout.write(f'{n}\\n')\n"
        "with multiprocessing.Pool(4) as p:\n    p.map(work, range(2000), 10)"
    )
    assert sorted(map(int, ran.text.split())) == list(range(2000))


def shown_in(kernel, widget):
    outputs = kernel.value(f"{widget}.outputs")
    return [output.get("text") or output["data"]["text/plain"] for output in outputs]


def test_an_output_widget_gets_its_own_output_and_no_other(kernel):
    ran = kernel.step(
        "out, inner = ipywidgets.Output(), ipywidgets.Output()\nprint('before')\n"
        "with out:\n    print('gone')\nout.clear_output(wait=True)\n"
        "with out:\n    print('one')\n    with inner:\n        print('deep')\n"
        "    out.append_stdout('two')\n    display(3)\nprint('after')"
    )
    assert (ran.text, ran.astray) == ("before\nafter\n", [])
    assert shown_in(kernel, "inner") == ["deep\n"]
    kernel.step("with out:\n    print('later')")
    assert shown_in(kernel, "out") == ["one\n", "two", "3", "later\n"]


def test_an_output_widget_is_filled_while_the_code_runs(kernel):
    waits = "with ipywidgets.Output():\n    pass\nlive = ipywidgets.Output()\nwith live:\n"
    waits += "    print('early')\n    while not live.outputs:\n        time.sleep(0.01)"
    assert kernel.step(waits).status == "ok"


def test_interact_leaves_the_steps_own_output(kernel):
    ran = kernel.step("print('before')\n@ipywidgets.interact(n=3)\ndef f(n): print('n is', n)")
    assert ran.text == "before\n"
    assert shown_in(kernel, "f.widget.out") == ["n is 3\n"]


def test_a_step_updates_a_display_under_the_users_cell(kernel):
    kernel.run("handle = display('old', display_id=True)")
    sent = kernel.run("await _step('handle.update(42)', '', None)").outputs
    assert sent[0]["data"] == {"text/plain": "42"}


@pytest.mark.parametrize("first", ["", PLOT], ids=["before any plot", "after a plot"])
def test_figures_go_on_appearing_after_a_step_chose_agg(tmp_path, first):
    with start_kernel(tmp_path / "work") as kernel:
        kernel.run(first)
        assert kernel.step(AGG + PLOT).figures == 1
        assert (kernel.cell(PLOT).figures, kernel.step(PLOT).figures) == (1, 1)
        for source in (f"{AGG}1 / 0", "%matplotlib agg", "plt.switch_backend('svg')"):
            kernel.step(source)
            assert kernel.cell(PLOT).figures == 1


def test_a_failed_attempt_and_undo_put_the_backend_back(kernel):
    kernel.run(AGG)
    kernel.step("%matplotlib inline\n1 / 0")
    assert kernel.value("matplotlib.get_backend().lower()") == "agg"
    assert kernel.step(f"%matplotlib inline\n{PLOT}", key="inline").figures == 1
    assert kernel.undo("inline") == ""
    assert kernel.value("matplotlib.get_backend().lower()") == "agg"


def test_a_failed_attempt_and_undo_put_the_folder_back(kernel):
    kernel.step("os.chdir('a')\n1 / 0")
    assert kernel.value(FOLDER) == "work"
    kernel.step("os.chdir('a')", key="1")
    kernel.step("%cd ../b", key="2")
    assert kernel.value(FOLDER) == "b"
    assert (kernel.undo("1", "2"), kernel.value(FOLDER)) == ("", "work")


def test_undo_leaves_a_folder_that_the_user_chose_since(kernel):
    kernel.step("os.chdir('a')", key="1")
    kernel.run("os.chdir('../b')")
    assert (kernel.undo("1"), kernel.value(FOLDER)) == ("", "b")


def test_a_folder_that_is_gone_is_named(kernel):
    kernel.run("os.mkdir('brief'); os.chdir('brief')")
    kernel.step("os.chdir('..')", key="1")
    kernel.run("os.rmdir('brief')")
    assert kernel.undo("1").startswith("the working folder (")


@pytest.mark.parametrize("source", ["x = 1", "os.chdir('../b')", "os.chdir('..')"])
def test_undo_does_not_lead_into_the_folder_of_a_plan_from_elsewhere(kernel, source):
    kernel.step(source, key="1", workdir="a")
    assert (kernel.undo("1"), kernel.value(FOLDER)) == ("", "work")
