"""What a step may have changed is restored or named, and what it only read is not named."""

import sys

import pytest

from jupyter_planner.kernel.undo import interior
from tests.kernel.undo.notebook import Notebook

SETUP = """
import io, logging, queue, sqlite3, threading
import duckdb, openpyxl, plotly.graph_objects as go, pyarrow as pa, pyarrow.compute as pc
import sqlalchemy as sa, sqlalchemy.orm
from matplotlib.figure import Figure
df = pd.DataFrame({"k": ["a", "b", "a"], "v": [1.0, 2.0, 3.0]})
pf, table = pl.from_pandas(df), pa.Table.from_pandas(df)
"""
STYLER = "x = df.style"
WRITER = "x = pd.ExcelWriter(io.BytesIO(), engine='openpyxl')"
CONTEXT = "x = pl.SQLContext(t=pf)"
BOOK = "x = openpyxl.Workbook(); x.active.append([1, 2])"
PLOTLY = "x = go.Figure(go.Bar(y=[1, 2]))"
AXES = "x = Figure().gca()"
SESSION = """
class Base(sa.orm.DeclarativeBase): pass
class Row(Base):
    __tablename__ = "rows"
    id = sa.Column(sa.Integer, primary_key=True)
x = sa.orm.Session(sa.create_engine("sqlite://"))
"""


@pytest.fixture(params=["a failed attempt", "undo"])
def named(request):
    def named(setup, code):
        notebook = Notebook(SETUP + setup)
        snapshot = notebook.step(code) if request.param == "undo" else notebook.attempt(code)
        return [(loss.name, loss.data) for loss in snapshot.restore()]

    return named


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        (STYLER, "x.format('{:.1f}', subset='v')"),
        (STYLER, "x = x.set_caption('Mass')"),
        (STYLER, "x.highlight_max(subset='v').to_html()"),
        (STYLER, "for one in [x]: one.hide()"),
        (STYLER + "\ndef polish(): x.hide()", "polish()"),
        (STYLER, "def polish(s): s.hide()\npolish(x)"),
        ("x = {'report': df.style}", "x['report'].hide()"),
        ("x = df.style.hide", "x()"),
        ("class R:\n def to_page(self): self.s.hide()\nx = R(); x.s = df.style", "x.to_page()"),
        (WRITER, "df.to_excel(x)"),
        (WRITER, "df.to_excel(excel_writer=x, sheet_name='a')"),
        ("x = df.v.rolling(2)", "x.window = 3"),
        ("x = df.groupby('k')", "x.as_index = False"),
        (CONTEXT, "x.register('u', pf)"),
        (CONTEXT, "x.execute('CREATE TABLE u AS SELECT * FROM t')"),
        (BOOK, "x.active.append([3])"),
        (BOOK, "sheet = x.active\nsheet['A1'] = 5"),
        (BOOK, "for row in x.active.iter_rows(): row[0].value = 5"),
        (BOOK, "x.create_sheet('more')"),
        (PLOTLY, "x.update_layout(title='Mass')"),
        (PLOTLY, "x.data[0].y = [3]"),
        (AXES, "df.plot(ax=x)"),
        ("x = np.random.SeedSequence(1)", "x.spawn(2)"),
        ("x = np.poly1d([1, 2])", "x[3] = 1"),
        ("x = pa.BufferOutputStream()", "x.write(b'a')"),
        ("x = pa.ipc.new_stream(pa.BufferOutputStream(), table.schema)", "x.write_table(table)"),
        ("x = queue.Queue(); x.put(1)", "x.get()"),
        ("x = threading.Event()", "x.set()"),
        ("x = logging.Logger('own')", "x.setLevel(10)"),
        ("x = sqlite3.connect(':memory:')", "x.close()"),
        ("x = duckdb.connect()", "x.close()"),
        ("x = sa.create_engine('sqlite://').connect()", "x.close()"),
        ("x = sa.create_engine('sqlite://').connect().execute(sa.text('select 1'))", "x.all()"),
        ("x = sa.create_engine('postgresql+pg8000://', module=sqlite3)", "x.dispose()"),
        (SESSION, "x.add(Row(id=1))"),
    ],
)
def test_a_changed_object_is_named(named, setup, code):
    assert named(setup, code) == [("x", False)]


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        (STYLER, "page = x.to_html(); print(x); x"),
        (WRITER, "print(x.sheets)"),
        ("x = df.groupby('k')", "x.mean(); x.v.agg(['sum']); x.transform('max'); x.apply(len)"),
        ("x = df.groupby(df.v > 1).v", "x.cumsum(); list(x)"),
        ("x = df.v.rolling(2)", "x.quantile(0.5)"),
        ("x = df.v.ewm(2)", "x.corr(df.v)"),
        ("x = df.set_index(pd.date_range('2020', periods=3)).resample('2D')", "x.first()"),
        ("x = df.k.str", "x.upper()"),
        ("x = [pd.CategoricalDtype(['a']), pd.offsets.Day(), pd.NA]", "df.k.astype(x[0])"),
        ("x = pd.Grouper(key='k')", "df.groupby(x).sum()"),
        ("x = pl.col('v') * 2", "pf.select(x.alias('w'))"),
        ("x = pf.group_by('k')", "x.agg(pl.len())"),
        (CONTEXT, "x.tables(); x.execute('select * from t').filter(pl.col('v') > 1).collect()"),
        ("x = table.schema, pc.field('v') > 1", "table.cast(x[0]).filter(x[1]).to_pandas()"),
        ("x = table.group_by('k')", "x.aggregate([('v', 'sum')])"),
        ("x = np.dtype(int), np.add, np.mean", "np.ones(2).astype(x[0]); x[1].reduce([1])"),
        ("x = np.poly1d([1, 2])", "x(3); x.deriv()"),
        ("x = np.random.default_rng(1)", "x.normal()"),
        (BOOK, "print(x.sheetnames, x.active['A1'].value, list(x.active.iter_rows()))"),
        (BOOK, "x.save(io.BytesIO())"),
        (PLOTLY, "x.to_json(); x.layout.title.text; x"),
        (AXES, "x.figure.savefig(io.BytesIO()); x.get_xlim()"),
        ("x = logging.getLogger('own')", "x.info('hello')"),
        ("x = threading.RLock()", "with x: pass"),
        ("import scipy.stats; x = scipy.stats.norm()", "x.cdf(0)"),
        ("x = pd.DataFrame({'b': [openpyxl.Workbook()]})", "x.reset_index()"),
    ],
)
def test_an_object_that_was_only_read_is_not_named(named, setup, code):
    assert named(setup, code) == []


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        ("x = sqlite3.connect(':memory:')", "df.to_sql('t', x); x.commit()"),
        ("x = sqlite3.connect(':memory:').cursor()", "x.execute('create table t (a)')"),
        ("x = duckdb.connect()", "x.execute('create table t (a int)')"),
        ("x = duckdb.connect().cursor()", "x.execute('create table t (a int)')"),
        ("x = sa.create_engine('sqlite://')", "df.to_sql('t', x)"),
        ("x = sa.create_engine('sqlite://').connect()", "x.execute(sa.text('create table t (a)'))"),
    ],
)
def test_a_local_database_is_left_to_the_journal_of_tables(named, setup, code):
    assert named(setup, code) == []


def test_watching_a_duckdb_connection_keeps_its_pending_result():
    notebook = Notebook(
        "import duckdb; con = duckdb.connect(); con.execute('from range(1e6::int)')"
    )
    notebook.step("first = con.fetchone()")
    notebook.step("rest = len(con.fetchall())")
    assert (notebook["first"], notebook["rest"]) == ((0,), 999_999)


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        ("x = df.style", "x.data.loc[0, 'v'] = 9"),
        ("x = df.groupby('k')", "x.obj['v'] = 9"),
        ("x = df.rolling(2)", "x.obj['v'] = 9"),
        ("x = df.loc", "x[0, 'v'] = 9"),
    ],
)
def test_the_table_behind_a_helper_is_restored(setup, code):
    notebook = Notebook(SETUP + setup)
    assert notebook.step(code).restore() == []
    assert notebook["df"].v.tolist() == [1, 2, 3]


def test_an_object_that_is_too_large_to_watch_is_named(named, monkeypatch):
    monkeypatch.setattr(interior, "MOST_OBJECTS", 1)
    assert named("x = np.poly1d([1, 2])", "x.deriv()") == [("x", False)]


def test_a_library_installed_outside_site_packages_is_not_the_users_code(tmp_path, monkeypatch):
    (tmp_path / "apart").mkdir()
    (tmp_path / "apart-1.0.dist-info").mkdir()
    (tmp_path / "apart/__init__.py").write_text("class Tool:\n    registry = []\n")
    monkeypatch.syspath_prepend(tmp_path)
    notebook = Notebook("import apart; tool = apart.Tool()")
    notebook.attempt("tool.registry.append(1)").restore()
    assert sys.modules.pop("apart").Tool.registry == [1]
