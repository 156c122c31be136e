"""The set-up follows an object through every way in which Python can give it another name."""

import pytest

from tests.source.test_setup import code, run

START = "import numpy as np\na = [0]\nb = [0]\nx = np.zeros(2)"


@pytest.mark.parametrize(
    "cell",
    [
        "for k, v in {'k': a}.items(): v.append(1)",
        "for i, v in enumerate([a]): v.append(1)",
        "match [a]:\n case [v]: v.append(1)",
        "[v := t for t in [a]]\nv.append(1)",
        "class C:\n shared = a\nC.shared.append(1)",
        "def f(p, q): q.append(1)\nf(*[b, a])",
        "def f():\n def g(): v.append(1)\n v = a\n g()\nf()",
        "def f():\n v = b\n def g():\n  nonlocal v\n  v = a\n g()\n v.append(1)\nf()",
        "p = q = r = []\nfor _ in range(4): p.append(1); p = q; q = r; r = a",
        "v = []\nwhile len(a) < 2: v.append(1); v = a",
        "class C:\n def __init__(s, v): s.v = v\n def pop(s): s.v.pop()\nC(a).pop()",
        "list.append(a, 1)",
        "np.add(x, 1, x)",
        "np.copyto(dst=x, src=1)",
        "f = np.copyto\nf(x, 1)",
        "np.subtract(x, 1, out=(x,))",
        "x[0] = np.nan\nnp.nan_to_num(x, copy=False)",
    ],
)
def test_a_change_is_kept(cell):
    step = "result = a, x.tolist()"
    assert run([code(step, START, cell), step])["result"] == run([START, cell, step])["result"]


@pytest.mark.parametrize(
    "history",
    [
        ["b = []", "for t in [a]: print(t)", "for t in [b]: t.append(1)"],
        ["import pylab", "ax = pylab.subplot()", "ax.bar(a)", "ax.set_title('a')"],
    ],
)
def test_what_only_reads_is_left_out(history):
    assert code("a", "a = []", *history) == "a = []"


@pytest.mark.parametrize(
    "sql", ["select 1; drop table t", "with old as (select 1) delete from t where a in old"]
)
def test_a_write_that_starts_like_a_query_is_kept(sql):
    assert sql in code("con", "con = 1", f"rows = con.execute({sql!r})")
