"""The same code, as a cell in one kernel and as a step in another, shows and leaves the same."""

import json
import re
import textwrap
from dataclasses import dataclass

import pytest

from jupyter_planner.data.figures.displayed import METADATA_KEY
from jupyter_planner.data.outputs import ANSI
from tests.kernel.steps import start_kernel

pytestmark = pytest.mark.kernel

SETUP = """
import asyncio, logging, multiprocessing, os, subprocess, sys, threading, time, warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
import numpy as np, pandas as pd
from IPython.display import HTML, JSON, Markdown, clear_output, display
old_pool = ThreadPoolExecutor(1)
old_pool.submit(int).result()
def shout(n):
    # One write, since ipykernel 6 does not keep those of a child process in order.
    sys.stdout.write(f"worker {n}" + chr(10))
    sys.stdout.flush()
    return n
def _state():
    hidden = get_ipython().user_ns_hidden
    names = [name for name in globals() if name[0] != "_" and name not in hidden]
    return {
        "variables": {name: repr(globals()[name]) for name in names},
        "folder": os.path.basename(os.getcwd()),
        "files": sorted(os.listdir()),
        "environment": os.environ.get("FLAVOUR"),
        "hooks": [sys.exit.__name__, threading.Thread.start.__name__, type(sys.stdout).__name__],
    }
"""
SAME = {
    "nothing": "# only a comment",
    "assignment": "a, b = 1, [2]",
    "value": "a = 2\na * 21",
    "none": "None",
    "only the last value": "1\n2",
    "value in a block": "if True:\n    5",
    "semicolon": "5;",
    "semicolon and comment": "5;  # hidden",
    "semicolon in a comment": "5  # shown;",
    "indented": "    a = 3\n    a",
    "prompts": ">>> a = 4\n>>> a",
    "print": "print('a', 1, sep='-', end='!')",
    "both streams": "print('a', flush=True)\nprint('b', file=sys.stderr, flush=True)\nprint('c')",
    "write": "sys.stdout.writelines(['a\\n', 'b\\n'])\nsys.stdout.write('né 中\\n')",
    "carriage return": "for n in range(3):\n    print(f'\\r{n}', end='')",
    "colour": "print('\\x1b[31mred\\x1b[0m')",
    "redirect": """
        import contextlib, io
        with contextlib.redirect_stdout(io.StringIO()) as text:
            print('inside')
        text = text.getvalue()""",
    "logging": "log = logging.Logger('x')\nlog.addHandler(logging.StreamHandler())\nlog.error('e')",
    "warning": "warnings.warn_explicit('careful', UserWarning, 'lib.py', 1)",
    "warning filter": "warnings.filterwarnings('ignore', 'dull')\nwarnings.warn('dull')",
    "table": "df = pd.DataFrame({'a': [1.5, None], 'b': ['<i>', 'y']})\ndf",
    "wide table": "df = pd.DataFrame(np.eye(70))\nprint(df)\ndf",
    "array": "np.arange(6).reshape(2, 3)",
    "rich displays": "display(HTML('<b>a</b>'), Markdown('*b*'), JSON({'c': [1]}))",
    "raw display": "display({'text/plain': 'a', 'text/x-own': 'b'}, raw=True, metadata={'k': 1})",
    "self display": "class Own:\n    def _ipython_display_(self): print('own')\nOwn()",
    "update": "shown = display('old', display_id='d')\nprint('between')\nshown.update('new')",
    "clear": "print('gone')\nclear_output()\nprint('stays')",
    "clear later": "print(1)\nclear_output(wait=True)\nprint(2)\nclear_output(wait=True)",
    "figure": "import matplotlib.pyplot as plt\nplt.figure(figsize=(1, 1))\nplt.plot([1, 2]);",
    "shown figure": "import matplotlib.pyplot as plt\nplt.figure().gca()\nplt.show()\nprint(1)",
    "class": "from dataclasses import dataclass\n@dataclass\nclass P:\n    x: int\np = P(1)",
    "pickle": "import pickle\ndef f(): return 1\npickle.loads(pickle.dumps(f))()",
    "source": "import inspect\ndef f(): return 2\nprint(inspect.getsource(f))",
    "global": "def f():\n    global made\n    made = __name__\nf()",
    "delete": "gone = 1\ndel gone",
    "seed": "np.random.seed(1)\ndrawn = np.random.rand()",
    "await": "await asyncio.sleep(0)\nprint('awaited')\nawait asyncio.sleep(0, 'value')",
    "tasks": "async def f(n): print(n)\nawait asyncio.gather(f(1), f(2))",
    "default executor": "await asyncio.get_running_loop().run_in_executor(None, shout, 1)",
    "thread": "t = threading.Thread(target=shout, args=[1])\nt.start()\nt.join()\ndel t",
    "older thread pool": "old_pool.submit(shout, 1).result()",
    "process pool": "with multiprocessing.Pool(1) as _pool:\n    got = _pool.map(shout, [2])",
    "process executor": "with ProcessPoolExecutor(1) as _pool:\n    got = [*_pool.map(shout, [3])]",
    "exit in a process": """
        _child = multiprocessing.Process(target=sys.exit, args=[3])
        _child.start()
        _child.join()
        _child.exitcode""",
    "joblib": """
        from joblib import Parallel, delayed
        got = Parallel(2)(delayed(print)('worker', flush=True) for _ in range(1))""",
    "subprocess": "_done = subprocess.run(['echo', 'child'])",
    "os.system": "status = os.system('echo child >&2')",
    "shell": "a = 'word'\n!echo {a}",
    "shell value": "lines = !echo one",
    "shell script": "%%sh\necho one",
    "line magic": "%env FLAVOUR=plum",
    "magic value": "a = %config InteractiveShell.ast_node_interactivity\na",
    "capture": "%%capture caught\nprint('inside')\ndisplay(1)",
    "writefile": "%%writefile tool.py\nprint('tool', __name__)\nfrom_tool = 1",
    "run": "open('job.py', 'w').write('from_job = 2; print(__name__)')\n%run job.py",
    "folder": "os.makedirs('inner', exist_ok=True)\nos.chdir('inner')",
    "widget": "import ipywidgets\n_slider = ipywidgets.IntSlider(3)\n_slider",
    "caught exit": "try:\n    sys.exit(2)\nexcept SystemExit as _stop:\n    print(_stop.code)",
    "error": "print('before')\n1 / 0",
    "error after a clear": "print('gone')\nclear_output(wait=True)\n{}['k']",
    "chained error": "raise KeyError('k') from ValueError('v')",
    "syntax error": "x = (",
    "indentation error": "if True:\n        1\n    2",
    "unknown magic": "%no_such_magic",
    "sys.exit": "sys.exit('enough')",
}


@dataclass(frozen=True)
class Difference:
    """What stays different. docs/front-ends.md has the same list."""

    code: str
    in_a_cell: str
    in_a_step: str
    then: str = "None"
    """An expression to evaluate afterwards."""


DIFFERENT = {
    "a failed step is rolled back": Difference(
        "kept = 1\n1 / 0", "=1", "=None", "vars().get('kept')"
    ),
    "a step is not in the history": Difference("'latest'", "=True", "=False", "_ == 'latest'"),
    "its error is not kept for %debug": Difference(
        "1 / 0", "=True", "=False", "hasattr(sys, 'last_value')"
    ),
    "it cannot read the keyboard": Difference("input()", "StdinNotImplemented", "RuntimeError"),
    "exit() fails it": Difference("exit(keep_kernel=True)", "ok", "SystemExit"),
    "an error in a widget fails it": Difference(
        "import ipywidgets\nwith ipywidgets.Output():\n    1 / 0", "ok", "error"
    ),
    "an error that is only shown fails it": Difference(
        "try:\n    1 / 0\nexcept Exception:\n    get_ipython().showtraceback()", "ok", "error"
    ),
    "a shell command that fails fails it": Difference("!false", "ok", "CommandFailed"),
    "help is an output": Difference("len?", "ok []", "Return the number of items"),
    "credentials are redacted": Difference("print('a://b:hunter2@c')", "hunter2", "[REDACTED]"),
    "long output loses its middle": Difference("print(*range(9999))", " 5000 ", "left out"),
    "a backend that shows nothing does not last": Difference(
        "import matplotlib\nmatplotlib.use('pdf')",
        "=False",
        "=True",
        "'inline' in matplotlib.get_backend()",
    ),
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("side") / "work" for _ in range(2)]
    with start_kernel(folders[0]) as cells, start_kernel(folders[1]) as steps:
        for kernel in (cells, steps):
            assert kernel.run(SETUP).status == "ok"
        yield cells, steps


def comparable(outputs):
    """What a reader would see, without addresses and the numbers of cells."""
    seen = []
    for output in outputs:
        kind = output["output_type"]
        if kind == "stream":
            seen.append([output["name"], re.sub(r"(?m)^.*\r(?!\n)", "", output["text"])])
        elif kind == "error":
            last_line = ANSI.sub("", "\n".join(output["traceback"])).strip().splitlines()[-1]
            seen.append([output["ename"], last_line])
        else:
            metadata = {k: v for k, v in output["metadata"].items() if k != METADATA_KEY}
            seen.append([kind, output["data"], metadata])
    return without_addresses(seen).replace("\\r\\n", "\\n")


def without_addresses(value):
    return re.sub(r"0x[0-9a-f]+|[0-9a-f]{32}", "…", json.dumps(value, sort_keys=True))


@pytest.mark.parametrize("name", SAME)
def test_a_step_shows_and_leaves_what_a_cell_does(kernels, name):
    cells, steps = kernels
    source = SAME[name]
    if source.startswith("\n"):
        source = textwrap.dedent(source).lstrip()
    step = steps.step(source)
    cell = cells.cell(source, until=lambda shown: comparable(shown) == comparable(step.outputs))
    assert comparable(step.outputs) == comparable(cell.outputs)
    assert (step.status, step.astray) == (cell.status, [])
    assert without_addresses(steps.value("_state()")) == without_addresses(cells.value("_state()"))


@pytest.mark.parametrize("name", DIFFERENT)
def test_the_differences_that_stay(kernels, name):
    difference, seen = DIFFERENT[name], []
    for kernel, run in zip(kernels, ("cell", "step"), strict=True):
        ran = getattr(kernel, run)(difference.code)
        seen.append(f"{ran.status} {comparable(ran.outputs)} ={kernel.value(difference.then)}")
        kernel.run("%matplotlib inline\nimport ipywidgets, matplotlib\nkept = None")
    in_a_cell, in_a_step = seen
    assert difference.in_a_cell in in_a_cell and difference.in_a_cell not in in_a_step
    assert difference.in_a_step in in_a_step and difference.in_a_step not in in_a_cell
