import gc
import random
import weakref

import numpy as np
import pandas as pd
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from jupyter_planner.kernel.undo import object_graph
from jupyter_planner.kernel.undo.journal import Journal
from jupyter_planner.kernel.undo.reach import Access
from tests.kernel.undo.notebook import PLENTY, Budgeted, Notebook

MB = 1 << 20


def lost(losses):
    return [(loss.name, loss.data) for loss in losses]


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        ("def f(): g()\ndef g(): [data.append(i) for i in (1, 2)]", "f()"),
        ("f = (lambda d: lambda: d.append(1))(data)", "f()"),
        ("def f(d=data): d.append(1)", "f()"),
        ("class A:\n def go(self): data.append(1)\nclass B(A): pass\nb = B()", "b.go()"),
        ("class A:\n @property\n def p(self): data.append(1)\na = A()", "a.p"),
        ("class A:\n shared = data", "A().shared.append(1)"),
        ("class A:\n __slots__ = ['d']\na = A(); a.d = data", "a.d.append(1)"),
        ("import functools\n@functools.cache\ndef f(): data.append(1)", "f()"),
        (
            "import contextlib\n@contextlib.contextmanager\ndef f():\n data.append(1); yield",
            "with f(): 1",
        ),
        ("import functools\nf = functools.partial(list.append, data)", "f(1)"),
        ("add = data.append", "add(1)"),
        ("put = data.__setitem__", "put(0, 1)"),
        ("view = {'k': data}.values()", "list(view)[0].append(1)"),
        ("class A:\n @classmethod\n def go(cls): data.append(1)", "A.go()"),
        ("import functools\nf = functools.partial(lambda d: d.append(1), d=data)", "f()"),
        ("", "eval('da' + 'ta').append(1)"),
        ("def f(): globals()['da' + 'ta'].append(1)", "f()"),
        ("loop = [data]; loop.append(loop)", "loop[1][0].append(1)"),
        (
            "deep = data\nfor _ in range(5000): deep = [deep]",
            "d = deep\nwhile d[0]: d = d[0]\nd.append(1)",
        ),
    ],
)
def test_data_is_restored_however_the_code_reaches_it(setup, code):
    notebook = Notebook(f"data = [0]\n{setup}")
    snapshot = notebook.step(code)
    assert "data" in snapshot.touched
    assert snapshot.restore() == []
    assert notebook["data"] == [0]


@pytest.mark.parametrize(
    "cell", ["%time data.append(1)", "%%capture\ndata.append(1)", "%run -i x.py", "await f(data)"]
)
def test_magics_and_await_are_seen_through(cell):
    notebook = Notebook("data = [0]")
    snapshot = Budgeted(notebook, TransformerManager().transform_cell(cell), PLENTY)
    notebook["data"].append(1)
    snapshot.restore()
    assert notebook["data"] == [0]


def test_code_and_a_check_that_only_parse_apart_are_still_rolled_back():
    notebook = Notebook("data = [0]")
    snapshot = Budgeted(notebook, "data.append(1)\n len(data) > 5", PLENTY)
    notebook["data"].append(1)
    assert (snapshot.restore(), notebook["data"]) == ([], [0])


@pytest.mark.parametrize("code", ["heapq.heapreplace(big, 5)", "big.__delitem__(0)"])
def test_a_large_list_is_copied_before_a_call_that_changes_it(code, monkeypatch):
    monkeypatch.setattr(object_graph, "LARGE", 1000)
    notebook = Notebook("import heapq; big = [0] * 2000")
    assert notebook.attempt(code).restore() == []
    assert notebook["big"] == [0] * 2000


def test_code_that_does_not_parse_changes_nothing():
    assert Budgeted(Notebook("x = 1"), "x = (", PLENTY).restore() == []


def test_names_of_ipython_are_left_alone():
    notebook = Notebook("Out = {}; _ = 1")
    snapshot = notebook.attempt("Out[1] = _ = _i3 = _3 = 2; _mine = 3")
    snapshot.restore()
    assert (notebook["Out"], notebook["_"], notebook["_i3"]) == ({1: 2}, 2, 2)
    assert "_mine" not in notebook


def test_objects_classes_and_closures_get_their_attributes_back():
    notebook = Notebook(
        """
import dataclasses, io
@dataclasses.dataclass
class Config:
    rate: float = 0.1
def counter():
    n = 0
    def count():
        nonlocal n
        n += 1
        return n
    return count
config, count, text, raw = Config(), counter(), io.StringIO("ab"), bytearray(b"ab")
"""
    )
    code = "config.rate = 2; config.x = Config.y = 1; count(); text.write('zzz'); raw += b'c'"
    assert notebook.attempt(code).restore() == []
    assert vars(notebook["config"]) == {"rate": 0.1}
    assert not hasattr(notebook["Config"], "y")
    assert (notebook["count"](), notebook["text"].read(), notebook["raw"]) == (1, "ab", b"ab")


def test_an_estimator_is_unfitted_and_a_refit_is_taken_back():
    notebook = Notebook(
        """
from sklearn.linear_model import SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.ensemble import RandomForestRegressor
X, y = np.arange(20.0).reshape(10, 2), np.arange(10.0)
pipe = make_pipeline(StandardScaler(), RandomForestRegressor(2))
model = SGDRegressor(max_iter=2).fit(X, y)
"""
    )
    weights = notebook["model"].coef_.copy()
    assert notebook.step("model.predict(X); pipe.get_params()").touched == set()
    snapshot = notebook.step("pipe.fit(X, y); model.partial_fit(X, -y)")
    assert snapshot.touched == {"pipe", "model"}
    assert snapshot.restore() == []
    assert not hasattr(notebook["pipe"][0], "mean_")
    assert (notebook["model"].coef_ == weights).all()


@pytest.mark.parametrize("layout", ["csr", "csc", "lil", "dok"])
def test_sparse_matrices_are_restored(layout):
    notebook = Notebook(f"import scipy.sparse as sp\nm = sp.{layout}_array(np.eye(3))")
    assert notebook.step("m[0, 0] = 5; m[0, 2] = 7; m *= 2").restore() == []
    assert (notebook["m"].toarray() == np.eye(3)).all()


def test_random_numbers_come_again_after_a_rollback():
    notebook = Notebook("import random\nrng, own = np.random.default_rng(), random.Random()")
    code = "drawn = random.random(), np.random.normal(), rng.random(), own.random()"
    snapshot = notebook.attempt(code)
    first = notebook["drawn"]
    snapshot.restore()
    notebook.run(code)
    assert notebook["drawn"] == first


def test_undo_leaves_alone_what_the_step_did_not_change():
    notebook = Notebook("read, written = [1], [1]")
    snapshot = notebook.step("written += read")
    notebook.run("read.append(2); later = 1; import random; random.random()")
    state = random.getstate()
    assert snapshot.changed_since() == []
    snapshot.restore()
    assert (notebook["read"], notebook["written"], notebook["later"]) == ([1, 2], [1], 1)
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("mine", "names"),
    [
        ("df.loc[0, 'a'] = 9", ["alias", "df"]),
        ("df = None", ["df"]),
        ("made['x'][0] = 9", ["made"]),
        ("del made", ["made"]),
        ("gone = 1", ["gone"]),
        ("pf[0, 'a'] = 9", ["pf"]),
        ("df.describe(); df.values; repr(df); df.T; pf.rechunk(); made['x'].sum()", []),
    ],
)
def test_what_the_user_changed_since_is_named(mine, names):
    notebook = Notebook("alias = df = pd.DataFrame({'a': [1.0, 2.0]}); gone = 0")
    snapshot = notebook.step(
        "df['b'] = 1.0; made = {'x': np.ones(3)}; del gone; pf = pl.DataFrame({'a': [1]})"
    )
    notebook.run(mine)
    assert snapshot.changed_since() == names


def test_kept_variables_keep_their_binding_and_their_contents():
    notebook = Notebook("a, b, c = [[1]], [1], 1")
    snapshot = notebook.step("a[0].append(2); b.append(2); c = d = 2")
    snapshot.restore(keep=["a", "d"])
    assert [notebook[name] for name in "abcd"] == [[[1, 2]], [1], 1, 2]


def test_a_write_through_a_view_touches_all_that_share_the_memory():
    notebook = Notebook(
        "a = np.zeros((4, 2)); top, end = a[:2], a[2:]; df = pd.DataFrame(a, copy=False)"
    )
    assert notebook.step("top[0] = 1").touched == {"a", "top", "df"}


@pytest.mark.parametrize(
    "code",
    [
        "big[5] = 1",
        "v = big[2:]; v += 1",
        "np.add(big, 1, out=big)",
        "spoil(big)",
        "for a in [big]: a.fill(1)",
        "t = Tool(); t.spoil(big)",
        "held = []; held.append(big); held[0][5] = 1",
    ],
)
def test_a_change_to_data_that_was_too_large_is_a_loss_of_data(code):
    notebook = Notebook(
        "big = np.zeros(5_000_000)\ndef spoil(a): a[5] = 1\nclass Tool: spoil = staticmethod(spoil)"
    )
    (loss,) = notebook.attempt(code, budget=MB).restore()
    assert (loss.name, loss.data) == ("big", True)
    assert "too large" in loss.reason


@pytest.mark.parametrize("code", ["total = big.sum()", "look(big)", "df['b'] = df['a'] + big"])
def test_reading_data_that_is_too_large_loses_nothing(code):
    notebook = Notebook(
        "big = np.zeros(500_000); df = pd.DataFrame({'a': big}); look = lambda a: 1"
    )
    snapshot = notebook.attempt(code, budget=MB)
    assert snapshot.nbytes <= MB
    assert snapshot.restore() == []
    assert list(notebook["df"]) == ["a"]


def test_only_what_the_code_may_change_is_copied_when_it_is_large():
    notebook = Notebook("big, far, small = np.zeros(5_000_000), np.zeros(500_000), np.zeros(9)")
    assert notebook.attempt("small[0] = np.mean(big)").nbytes < MB
    assert notebook.attempt("big[0] = 1").nbytes >= 40_000_000


@pytest.mark.skipif(pd.__version__ < "3", reason="pandas 2 does not copy on write")
@pytest.mark.parametrize(
    "code", ["df.loc[0, 'a'] = 1", "df['b'] = df.a.values * 2", "df.loc[:, 'a'] = df.a.to_numpy()"]
)
def test_a_frame_that_copies_on_write_needs_no_budget(code):
    notebook = Notebook("df = pd.DataFrame({'a': np.zeros(500_000)})")
    assert notebook.attempt(code).nbytes < MB
    assert notebook.attempt(f"{code} + 1", budget=0).restore() == []


def test_sealing_frees_what_did_not_change():
    notebook = Notebook("read, other = np.zeros(500_000), np.zeros(3)")
    snapshot = notebook.attempt("total = read.sum()")
    assert snapshot.nbytes >= 4_000_000
    journal = Journal(PLENTY)
    journal.keep("step", snapshot)
    assert journal.nbytes < 10_000
    gone = [weakref.ref(notebook.pop(name)) for name in ("read", "other")]
    gc.collect()
    assert [ref() for ref in gone] == [None, None]


@pytest.mark.parametrize(
    ("setup", "code", "expected"),
    [
        ("it = (i for i in range(5))", "next(it)", [("it", True)]),
        ("it = (i for i in range(5)); next(it)", "next(it)", [("it", True)]),
        ("it = (i for i in range(5))", "type(it)", []),
        ("it = {'rows': map(str, [1])}", "list(it['rows'])", [("it", True)]),
        ("it = iter([1, 2])", "next(it)", []),
        ("it = iter([1, 2])", "list(it)", [("it", True)]),
        ("it = iter([1, 2])", "x = 1", []),
        ("import socket; link, _ = socket.socketpair()", "link.close()", [("link", False)]),
        ("import os; f = open(os.devnull)", "f.read(); f.close()", [("f", False)]),
        (
            "from matplotlib.figure import Figure; ax = Figure().gca()",
            "ax.plot([1])",
            [("ax", False)],
        ),
    ],
)
def test_what_cannot_be_restored_is_named(setup, code, expected):
    assert lost(Notebook(setup).attempt(code).restore()) == expected


def test_no_method_of_an_unknown_object_is_called():
    notebook = Notebook(
        """
calls = []
def trap(self, *args):
    calls.append(args)
    raise RuntimeError
names = "repr eq len iter bool hash deepcopy copy reduce_ex getattr getitem sizeof".split()
traps = {f"__{name}__": trap for name in names} | {"__class__": property(trap)}
odd, odd_list = type("Odd", (), traps)(), type("OddList", (list,), traps)([1])
df = pd.DataFrame({"a": [1]}); df.attrs["odd"] = odd
"""
    )
    snapshot = notebook.step("odd.x = 1; odd_list.append(odd); made = [odd]; df['b'] = 1")
    assert snapshot.changed_since() == []
    assert snapshot.restore() == []
    assert (vars(notebook["odd"]), list.__len__(notebook["odd_list"])) == ({}, 1)
    assert notebook["calls"] == []


def test_a_lazy_frame_is_never_collected():
    notebook = Notebook(
        "ran = []\nlazy = pl.LazyFrame({'a': [1]}).map_batches(lambda f: ran.append(1) or f)"
    )
    snapshot = notebook.attempt("lazy = lazy.with_columns(b=1); other = lazy.head()")
    assert [change.summary for change in snapshot.seal()] == ["added b", "lazy LazyFrame"]
    assert (snapshot.changed_since(), snapshot.restore(), notebook["ran"]) == ([], [], [])


def test_a_dask_assignment_is_undone_without_a_job():
    dask = pytest.importorskip("dask")
    pytest.importorskip("dask.dataframe")
    notebook = Notebook(
        "import dask.dataframe as dd, dask.array as da\n"
        "ddf, grid = dd.from_pandas(pd.DataFrame({'a': [1, 2]}), 2), da.zeros(3)"
    )
    jobs = []
    with dask.config.set(scheduler=lambda *args, **kwargs: jobs.append(args)):
        assert notebook.step("ddf.dtypes; grid.shape").touched == set()
        snapshot = notebook.attempt("ddf['x'] = ddf.a + 1; grid[0] = 1")
        assert snapshot.seal()[0].summary == "added x"
        assert (snapshot.changed_since(), snapshot.restore()) == ([], [])
    assert jobs == []
    assert list(notebook["ddf"].compute()) == ["a"]
    assert notebook["grid"].sum().compute() == 0


def test_a_cache_that_reading_fills_is_no_change_but_does_not_outlive_an_undo():
    notebook = Notebook(
        """
import functools, scipy.sparse as sp
class Basket:
    total = functools.cached_property(lambda self: sum(self.items))
basket, m = Basket(), sp.csr_array(np.eye(3))
basket.items = [1]
"""
    )
    assert notebook.step("m.max(); basket.total; del basket.total; basket.total").touched == set()
    notebook.run("del basket.total")
    notebook.step("basket.items.append(2); basket.total").restore()
    assert notebook["basket"].total == 1


def test_a_column_taken_earlier_is_not_changed_by_a_new_column():
    notebook = Notebook("df = pd.DataFrame({'a': [1.0]}); column = df['a']")
    assert notebook.step("df['b'] = column").touched == {"df"}


def test_an_array_that_was_resized_in_place_is_a_loss():
    snapshot = Notebook("a = np.zeros(3)").attempt("a.resize(500, refcheck=False)")
    assert lost(snapshot.restore()) == [("a", True)]


def test_a_frame_that_was_too_large_to_copy_is_still_said_to_have_changed():
    notebook = Notebook("df = pd.DataFrame({'a': np.zeros(5000)})")
    snapshot = notebook.attempt("df['a'].array[7] = 1", budget=0)
    assert [change.summary for change in snapshot.seal()] == ["values changed"]
    assert lost(snapshot.restore()) == [("df", True)]


def test_too_many_objects_are_a_loss_only_if_the_code_may_write_to_them(monkeypatch):
    monkeypatch.setattr(object_graph, "MOST_OBJECTS", dict.fromkeys(Access, 10))
    notebook = Notebook("rows = [{'a': i} for i in range(50)]")
    assert notebook.attempt("out = []\nfor row in rows: out.append(row['a'])").restore() == []
    assert lost(notebook.attempt("for row in rows: row['a'] = 0").restore()) == [("rows", True)]
