"""What code may write to is copied however large it is, and what it only reads is not."""

import os
import sys
import types

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from jupyter_planner.kernel.undo.reach import Access, reach
from tests.kernel.undo.notebook import Notebook, picture

SETUP = """
import collections, contextlib, functools, itertools, threading
from numpy.random import normal
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
df = pd.DataFrame({"a": [3.0, 1.0, None], "k": list("xyx")})
other = pd.DataFrame({"k": list("xy"), "w": [1, 2]})
nested = pd.DataFrame({"a": [1, 2], "cells": [[1], [2]]})
X, y = np.arange(6.0).reshape(3, 2), np.arange(3.0)
records = np.zeros(3, dtype=[("p", "i1"), ("q", "f8")])
rows = [{"a": 2}, {"a": 1}]
def spoil(a): a[0] = 9
def look(a): return 1
class Tool:
    columns = ["a"]
    def spoil(self, a): a[0] = 9
tool = Tool()
tools, wrapped = [tool], functools.partial(spoil)
"""
DATA = ["df", "other", "nested", "X", "y", "records", "rows"]


def written_and_changed(code):
    """The data that the code is said to write to, and that which really changes when it runs."""
    notebook = Notebook(SETUP)
    names = reach(code, notebook).names
    before = {name: picture(notebook[name]) for name in DATA}
    objects = {name: notebook[name] for name in DATA}
    notebook.run(code)
    written = {name: names[name] for name in DATA if names.get(name)}
    return written, {name for name in DATA if picture(objects[name]) != before[name]}


@pytest.mark.parametrize(
    "code",
    [
        "np.atleast_3d(X)[0] = 9",
        "top, end = np.split(X, [1]); end += 1",
        "row = X[~0]; row += 1",
        "records[['p', 'q']][0] = (1, 2)",
        "np.add(y, 1, y)",
        "StandardScaler(copy=False).fit_transform(X)",
        "make_pipeline(FunctionTransformer(lambda a: a.fill(9))).fit_transform(X)",
        "make_pipeline(FunctionTransformer(spoil)).fit_transform(X)",
        "nested.dropna().cells[0].append(1)",
        "nested[nested.a > 0].copy().cells[0].append(1)",
        "nested.to_dict('records')[0]['cells'].append(1)",
        "d = df.copy(); d['c'] = nested.cells; d.c[0].append(1)",
        "kept = []; nested.cells.apply(lambda c: kept.append(c)); kept[0].append(1)",
        "for row in itertools.chain(rows): row.clear()",
        "rows.copy()[0].clear()",
        "add = rows.append; add(1)",
        "list(map(rows.append, [1]))",
        "held = []; held += [y]; held[0][0] = 9",
        "held = []; next(itertools.chain([held])).append(y); held[0][0] = 9",
        "held = np.empty(1, dtype=object); held[0] = rows; held[0].clear()",
        "collections.defaultdict(lambda: y)[0][0] = 9",
        "sorted([y], key=spoil)",
        "wrapped(y)",
        "for one in tools: one.spoil(y)",
        "list(map(lambda one: one.spoil(y), tools))",
        "def f(a=y): a[0] = 9\nf()",
        "def f(a, b, n):\n if n: return f(b, a, 0)\n a[0] = 9\nf(X, y, 1)",
        "def f(a): a[0] = 9\nt = threading.Thread(target=f, args=(y,)); t.start(); t.join()",
        "def wrap(f): return lambda a: a.fill(9)\n@wrap\ndef f(a): pass\nf(y)",
        "class C:\n def __setitem__(s, k, v): y[0] = 9\nC()[0] = 1",
        "class C:\n @property\n def p(s): return y\nC().p[0] = 9",
        "class C:\n shared = y\nC.shared[0] = 9",
        "a = y\nwith contextlib.suppress(Exception): 1 / 0; a = [0]\na[0] = 9",
        "a = y\ntry: 1 / 0; a = [0]\nexcept Exception: a[0] = 9",
    ],
)
def test_all_that_changes_is_said_to_be_written(code):
    written, changed = written_and_changed(code)
    assert changed and changed <= written.keys()


@pytest.mark.parametrize(
    "code",
    [
        "d = df.copy(); d['z'] = 1; d.dropna(inplace=True)",
        "df = df.dropna(); df['z'] = 1",
        "part = df[df.a > 1]; part['z'] = 1",
        "both = df.merge(other, on='k'); both['z'] = 1",
        "df.dropna(inplace=False); pd.concat([df, other], copy=False)",
        "df.drop(columns=tool.columns).head()",
        "def f(row): return row.a * 2\nz = df.apply(f, axis=1)",
        "def f(d):\n d = d.copy(); d['z'] = 1\nf(df)",
        "found = []\nfor c in 'a': found.append((look(c), df[c].mean()))\npd.DataFrame(found)",
        "z = X * 2; z[0] = 1",
        "z = np.zeros(len(X)); z[0] = 1",
        "f = np.std; f(X); normal(y)",
        "LinearRegression().fit(X, y).predict(X)",
        "z = rows.copy(); z.pop(); next(iter(rows))",
        "print(df, look)",
    ],
)
def test_what_is_only_read_is_not_said_to_be_written(code):
    assert written_and_changed(code) == ({}, set())


@pytest.mark.parametrize(
    ("code", "access"),
    [
        ("def f(d): d.a.array[0] = 9\nf(df)", Access.RAW),
        ("def f(d): return d.a.array\nf(df)[0] = 9", Access.RAW),
        ("spoil(df.a.array)", Access.RAW),
        ("v = df.a.values.copy(); v[0] += 9", Access.WRITE),
        ("v = df.a.values * 2; v[0] += 9", Access.WRITE),
        ("%time df.sum()", Access.READ),
        ("v = df\n%unknown v", Access.RAW),
    ],
)
def test_only_a_write_to_a_tables_memory_is_raw(code, access):
    python = TransformerManager().transform_cell(code)
    assert reach(python, Notebook(SETUP)).names["df"] is access


def test_an_import_that_is_repeated_gives_the_live_object():
    found = reach("from config import ITEMS\nITEMS.append(1)", {"ITEMS": []})
    assert found.names["ITEMS"] is Access.WRITE


@pytest.fixture
def modules():
    from matplotlib import pyplot, rcParams

    live = {"os": os, "sys": sys, "plt": pyplot, "config": types.ModuleType("config")}
    live |= {"rcParams": rcParams, "environ": os.environ, "chdir": os.chdir}
    return Notebook(SETUP + "from pandas import set_option") | live


@pytest.mark.parametrize(
    ("code", "packages"),
    [
        ("pd.set_option('display.width', 80)", {"pandas"}),
        ("set_option('display.width', 80)", {"pandas"}),
        ("pd.options.display.width = 80", {"pandas"}),
        ("plt.rcParams['font.size'] = 8", {"matplotlib"}),
        ("settings = plt.rcParams; settings['font.size'] = 8", {"matplotlib"}),
        ("rcParams.update({'font.size': 8})", {"matplotlib"}),
        ("config.MONTH = 4", {"config"}),
        ("last = config.MONTHS.pop()", {"config"}),
        ("import warnings\ndef f(): warnings.simplefilter('ignore')\nf()", {"warnings"}),
        ("d = df.replace(config.MONTH, np.nan); d['z'] = 1; plt.plot(y); plt.show()", set()),
    ],
)
def test_the_packages_whose_state_may_change_are_named(modules, code, packages):
    assert reach(code, modules).packages == packages


@pytest.mark.parametrize(
    ("code", "process"),
    [
        ("os.environ['A'] = '1'", True),
        ("del environ['A']", True),
        ("variables = os.environ; variables.update(A='1')", True),
        ("sys.path.insert(0, '..')", True),
        ("sys.path += ['..']", True),
        ("chdir('..')", True),
        ("get_ipython().run_line_magic('cd', 'data')", True),
        ("print(os.environ['A'], sys.path, os.getcwd()); normal()", False),
    ],
)
def test_a_change_to_the_process_is_told(modules, code, process):
    assert reach(code, modules).process is process
