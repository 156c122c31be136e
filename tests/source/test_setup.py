import random
import re
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_planner.source.setup import Ran, setup_cells


def find_secrets(text):
    found = re.finditer(r"hunter\d", text)
    return [
        SimpleNamespace(start=m.start(), end=m.end(), variable="KNOWN" * (m[0] == "hunter1"))
        for m in found
    ]


def setup(step, *history, absent=()):
    cells = [cell if isinstance(cell, Ran) else Ran(cell) for cell in history]
    return setup_cells([step], cells, lambda n: None if n in absent else "a table", find_secrets)


def code(*args, **options):
    return "\n".join(cell.code for cell in setup(*args, **options).cells)


def run(cells):
    names = {}
    for cell in cells:
        exec(cell, names)
    return names


# Lines that start with "-" are in the history, and must be left out of the set-up.
@pytest.mark.parametrize(
    ("step", "script"),
    [
        ("df", "import pandas as pd|-import os|df = pd.read_csv('a')|-df.head()|-df.plot.pie()"),
        ("x", "-x = 1|x = 2|x += 1|x += 1|-y = x"),
        ("df", "df = 1|df['a'] = 1|df.loc[0, 'b'] = 2|df.dropna(inplace=True)|-df.dropna()"),
        ("a", "a = []|b = a|b.append(1)|-c = a.copy()|-c.append(2)"),
        ("a", "a = []|d = {'k': a}|d['k'].append(1)|-d['j'] = 2"),
        ("df", "df = 1|df.isetitem(0, 2)|df.scatter(0, 1)|-df.plot.scatter('a', 'b')"),
        ("a", "a = 1|a.partition(2)|-head = a.partition(',')"),
        ("a", "import numpy as np|a = 1|np.put_along_axis(a, 0, 1, 0)"),
        ("df", "df = 1|-part = df[df.a > 1]|-part['b'] = 1"),
        ("a", "a = []|b = []|for t in (a, b): t.append(1)"),
        ("f()", "-k = 1|def f(): return k|k = 2"),
        ("a", "def f(v): v.append(1)|-def g(v): print(v)|a = []|f(a)|-g(a)"),
        ("a", "-def f(v): v = v.copy(); v.append(1)|a = []|-f(a)"),
        ("n", "def f(): global n; n = 1|f()"),
        ("m", "from sklearn.svm import SVC|m = SVC()|X = 1|m.fit(X)|-m.predict(X)|-m.score(X)"),
        ("b", "import numpy as np|np.random.seed(0)|a = np.random.rand()|b = np.random.rand()"),
        ("b", "import numpy as np|-np.random.seed(0)|-np.random.rand()|b = np.ones(2)"),
        ("df.sample(3)", "import numpy as np|df = 1|np.random.seed(0)"),
        ("b", "import numpy as np|r = np.random.default_rng(0)|a = r.normal()|b = r.normal()"),
        ("f", "import sys|sys.path.append('../src')|from mine import f"),
        ("pd", "-import sys|-sys.path.append('../src')|import pandas as pd"),
        ("open('a')", "%cd data|-%matplotlib inline|-!ls"),
        ("f", "%run tools.py|-%load_ext jupyter_planner|-%config Planner.yes = 1|-%plan list"),
        ("sqrt", "from math import *|-from random import *"),
        ("f", "from not_loaded import *"),
        ("xml", "import xml.dom|import xml.sax"),
        ("max", "max = 3"),
        ("con", "con = 1|con.execute('create table t (a)')|-con.execute('select 1')"),
        ("duckdb.sql('select * from df')", "import duckdb|df = 1"),
        ("pd", "import pandas as pd|pd.set_option('a', 1)|-pd.read_csv('a')"),
        ("pd.set_option('a', 1)", "import pandas as pd"),
        ("plt", "import matplotlib.pyplot as plt|plt.rcParams['a'] = 1"),
        ("os.getenv('A')", "import os|os.environ['A'] = '1'"),
        ("environ['A']", "from os import environ|environ['A'] = '1'"),
        ("df", "from mine import clean|df = 1|clean(df)"),
        # Code that we cannot see may change what it is given, however it is called.
        ("df", "from mine import clean|df = []|n = clean(df)|-other = clean([])"),
        ("df", "import utils|df = []|n = utils.clean(df)|m = utils.text.clean(table=df)"),
        ("df", "from mine import clean as c|df = []|print(c(*[df]))|n = c(**{'table': df})"),
        ("df", "from mine import validate, replace|df = []|validate(df)|n = replace(df)"),
        ("df", "from not_loaded import *|df = []|n = clean(df)|-n = len(df)"),
        ("df", "df = []|%run tools.py|n = clean(df)|-print(df)"),
        ("df", "import utils|df = []|f = utils.clean|n = f(df)|m = getattr(utils, 'g')(df)"),
        ("df", "from mine import clean|df = []|ns = [clean(d) for d in [df]]"),
        ("df", "from mine import clean|df = []|def f(d): return clean(d)|n = f(df)"),
        ("df", "from mine import clean|df = []|fs = []|fs.append(clean)|n = fs[0](df)"),
        ("df", "from mine import clean|df = []|n = df.pipe(clean)|-m = df.a.map(clean)"),
        ("df", "from mine import clean|df = []|ns = list(map(clean, [df]))"),
        ("df", "import functools, mine|df = []|f = functools.partial(mine.f, 1)|n = f(df)"),
        ("df", "from mine import Cleaner|df = []|c = Cleaner()|n = c.transform(df)"),
        ("df", "from mine import Cleaner|df = []|c = Cleaner(df)|n = c.transform()"),
        ("df", "import mine|df = []|n = mine.make().build().run(df)"),
        ("df", "from mine import Base|df = []|class C(Base):\n def f(): 1|n = C().run(df)"),
        ("c", "from mine import Counter|c = Counter()|n = c.step()"),
        ("df", "from mine import clean|df = []|same = clean(df)|same['a'] = 1|-same.head()"),
        # Known libraries only read, and nothing changes a string or a path.
        ("df", "-import numpy as np|df = []|-n = np.mean(df)|-f = np.std|-m = f(df)"),
        ("df", "-from numpy import *|df = []|-n = mean(df)|-m = sorted(df)"),
        ("X", "-from sklearn.svm import SVC|X = []|-m = SVC().fit(X)|-p = m.predict(X)"),
        ("df", "import mine|df = mine.load()|-n = df.mean()|-m = df.a.str.contains('x')"),
        ("df", "-from mine import NAMES|df = []|-part = df.drop(columns=NAMES)"),
        ("con", "import mine|con = mine.connect()|-rows = con.execute('select 1')"),
        ("p, q", "-import mine|import pathlib|p = 'a'|q = pathlib.Path(p)|-n = mine.f(p, q)"),
        ("names", "-import ipywidgets|names = []|-w = ipywidgets.Dropdown(options=names)"),
    ],
)
def test_the_slice_holds_what_matters_and_no_more(step, script):
    lines = script.split("|")
    history = [line.removeprefix("-") for line in lines]
    assert code(step, *history) == "\n".join(line for line in lines if line[0] != "-")


@pytest.mark.parametrize("line", ["from tidying import clean", "from tidying import *"])
def test_an_imported_function_that_changes_a_frame_in_place_is_run_again(monkeypatch, line):
    def clean(frame):
        frame["a"] = frame["a"].fillna(0)
        return len(frame)

    monkeypatch.setitem(sys.modules, "tidying", SimpleNamespace(clean=clean))
    history = ["import pandas as pd", line, "df = pd.DataFrame({'a': [1, None]})", "n = clean(df)"]
    assert run([code("df", *history)])["df"].a.tolist() == [1, 0]


def test_the_users_text_and_comments_are_kept():
    cell = "%%time\n# The rate\nrate = ( 1 +\n   2 )  # yearly\nprint(rate)\n\n@wrap\ndef f(): ..."
    kept = "# The rate\nrate = ( 1 +\n   2 )  # yearly\n\n@wrap\ndef f(): ..."
    assert code("f(rate)", "wrap = id", cell) == "wrap = id\n" + kept


@pytest.mark.parametrize(
    "history",
    [
        [],
        ["1 + 1", "df = _"],
        ["df = Out[3]"],
        ["df = input()"],
        ["import pandas as pd", "df = pd.read_clipboard()"],
        [Ran("df = 1\nboom()", ok=False)],
        ["df = {}", Ran("df['a'] = 1\nboom()", ok=False)],
        ["from jupyter_planner import Planner", "run = Planner().run('a')", "df = run.answer"],
        ["%store -r df"],
    ],
)
def test_a_doubtful_name_gets_a_placeholder_that_can_be_filled(history):
    (cell,) = setup("df", *history).cells
    assert cell.placeholder
    with pytest.raises(NameError, match="Define df as a table"):
        run([cell.code])
    run(["df = 1", cell.code])


def test_an_older_value_does_not_satisfy_a_placeholder():
    with pytest.raises(NameError, match="Define x"):
        run([code("x, y", "x = 1", "y = x", Ran("x = 2\nboom()", ok=False))])


def test_a_failed_cell_that_was_put_right_leaves_no_doubt():
    failed = Ran("df['a'] = 1\ndf['b'] = typo", ok=False)
    fixed = "df['a'] = 1\ndf['b'] = 2"
    assert code("df", "df = {}", failed, fixed) == f"df = {{}}\n{fixed}"


def test_typos_from_before_we_were_loaded_are_left_out():
    cells = ["df = {}", "df = dff.copy()", "df['b'] = df['typo']", "df['b'] = 1"]
    assert code("df", *(Ran(c, None) for c in cells), absent=["dff"]) == "df = {}\ndf['b'] = 1"


def test_secrets_become_environment_variables(monkeypatch):
    cell = (
        "u = 'me'\nkey = 'hunter1'  # was hunter1\nurl = f'postgresql://{u}:hunter2@h/db'.strip()"
    )
    found = setup("key, url, os.getenv('OTHER')", cell, absent=["os"])
    assert "hunter" not in "".join(cell.code for cell in found.cells)
    assert sorted(found.environment) == ["KNOWN", "OTHER", "POSTGRESQL_PASSWORD"]
    assert found.inputs == ["key", "url"]
    monkeypatch.setenv("KNOWN", "k")
    monkeypatch.setenv("POSTGRESQL_PASSWORD", "p")
    names = run(cell.code for cell in found.cells)
    assert (names["key"], names["url"]) == ("k", "postgresql://me:p@h/db")


@pytest.mark.parametrize(
    "literal",
    ["b'a hunter1'", "('a' 'hunter1' 'b')", "r'\\d hunter1'[1:]", "f'{1:>3} hunter1 hunter1' * 2"],
)
def test_a_secret_in_any_kind_of_literal_is_filled_in_again(monkeypatch, literal):
    monkeypatch.setenv("KNOWN", "hunter1")
    rewritten = code("key", f"key = {literal}")
    assert "hunter1" not in rewritten
    assert run([rewritten])["key"] == eval(literal)


def test_a_secret_beside_a_magic_is_replaced_too():
    cell = "if True:\n    !echo hunter1\n    key = 'hunter1'"
    assert code("key", cell).endswith('!echo $KNOWN\n    key = os.environ["KNOWN"]')


PRELUDE = """
import random
import numpy as np
import pandas as pd
random.seed(1)
np.random.seed(1)
k = 1
a, b, c = [1], [2], [3]
box = {'x': [0]}
df = pd.DataFrame({'v': [3.0, 1.0, None]})
other = df.copy()
array = np.zeros(4)
view = np.ones(2)
rng = np.random.default_rng(0)
def grow(items, by=1):
    items.append(k * by)
def same(items):
    return items
def bump():
    global k
    k += 1
def counter():
    n = 0
    def count():
        nonlocal n
        n += 1
        return n
    return count
tick = counter()
class Bag:
    def __init__(self, items):
        self.items = items
    def put(self):
        self.items.append(k)
bag = Bag([])
"""
TEMPLATES = """P = Q
P = list(Q)
P = Q + R
P, Q = Q, P
P = Q = [k]
P += [k]
P.append(len(Q))
P[0] = k
P.sort()
P = same(Q)
grow(P)
grow(by=2, items=P)
[grow(t) for t in (P, Q)]
for t in [P, Q]: t.append(7)
if len(P) % 2: Q = R
P = Q if k % 2 else R
k = len(P)
bump()
P.append(tick())
box['x'] = P
box['x'].append(k)
P = box['x']
P = box.get('x')
box = dict(box)
for t in box.values(): t.append(9)
bag = Bag(P)
bag.put()
P.append(random.random())
random.shuffle(P)
random.seed(k)
P.append(np.random.rand())
P.append(rng.random())
other = df
other = df.pipe(same)
df = df.copy()
other['w'] = len(P)
df.loc[0, 'v'] = k
other.fillna(k, inplace=True)
df = df.sample(frac=1)
df['v'] = df['v'].apply(lambda x: x + k)
view = array[:2]
view += k
array[0] = len(P)
len(P), df.head()""".splitlines()
lists = st.sampled_from("abc")
statement = st.builds(
    lambda text, *names: re.sub(r"\b[PQR]\b", lambda m: names["PQR".index(m[0])], text),
    st.sampled_from(TEMPLATES),
    lists,
    lists,
    lists,
)
RESULTS = ["a", "b", "c", "k", "box", "df", "other", "array", "view", "bag.items", "tick()"]


@settings(max_examples=40)
@given(st.lists(statement, min_size=8, max_size=25))
def test_the_slice_gives_the_same_values_as_the_whole_history(history):
    def result(cells, step):
        random.seed(), np.random.seed()
        value = run([*cells, step])["result"]
        return value.to_csv() if isinstance(value, pd.DataFrame) else repr(value)

    for wanted in [*RESULTS, "random.random()"]:
        step = f"result = {wanted}"
        assert result([code(step, PRELUDE, *history)], step) == result([PRELUDE, *history], step)
