"""The snippets are only assessed, never run."""

import os
import sqlite3
from pathlib import Path

import pytest

from jupyter_planner.source.risk import assess
from jupyter_planner.source.verdict import RiskKind, Scene

IMPORTS = """
import os, io, re, json, shutil, subprocess, sqlite3, tempfile, pickle, requests, duckdb, joblib
import numpy as np, pandas as pd, matplotlib.pyplot as plt, dask.dataframe as dd
from pathlib import Path
from sqlalchemy import create_engine, text
from pyspark.sql import functions as F
"""

RISKY = {
    RiskKind.DELETE: [
        "os.remove('data.csv')",
        "import os as o\no.unlink(name)",
        "from os import remove as rm\nrm('data.csv')",
        "from shutil import *\nrmtree('out')",
        "Path('data.csv').unlink()",
        "for p in Path('.').glob('*.csv'):\n    p.unlink()",
        "[os.remove(f) for f in files]",
        "list(map(os.remove, files))",
        "f = os.remove\nf('data.csv')",
        "f = os.remove if really else print\nf('data.csv')",
        "getattr(os, 'remove')('data.csv')",
        "def wipe():\n    shutil.rmtree('out')",
        "%time os.remove('data.csv')",
        "%%capture\nos.rmdir('out')",
        "%%timeit -n 1\nos.rmdir('out')",
        "os.rename('data.csv', 'other.csv')",
        "Path('data.csv').rename('other.csv')",
        "class A:\n    def go(self):\n        os.remove('x')\nA().go()",
        "try:\n    pass\nfinally:\n    os.remove('mine.csv')",
        "print(f'{os.remove(name)}')",
        "def each(f):\n    f('data.csv')\neach(os.remove)",
        "actions = [os.remove]\nactions[i]('x')",
    ],
    RiskKind.OVERWRITE: [
        "df.to_csv('data.csv')",
        "df.to_csv(path_or_buf='data.csv', mode='a')",
        "df.to_parquet(somewhere)",
        "df.to_csv('../../elsewhere.csv')",
        "df.to_csv('~/new.csv')",
        "df.write_csv(Path('.') / 'data.csv')",
        "name = 'data'\ndf.to_csv(f'{name}.csv')",
        "for name in names:\n    df.to_csv(f'{name}.csv')",
        "for name in ['a', 'data']:\n    df.to_csv(name + '.csv')",
        "df.to_csv('{}.csv'.format('data'))",
        "df.to_csv('%s.csv' % 'data')",
        "df.to_csv(f'{folder}/new.csv')",
        "p = 'new.csv'\nif c:\n    p = 'data.csv'\ndf.to_csv(p)",
        "p = 'new.csv'\nwhile c:\n    df.to_csv(p)\n    p = 'data.csv'",
        "ps = ['new.csv']\nps.append('data.csv')\nfor p in ps:\n    df.to_csv(p)",
        "open('notes.txt', 'w').write('x')",
        "with open('notes.txt', mode='a') as f:\n    f.write('x')",
        "open('notes.txt', mode)",
        "Path('notes.txt').write_text('x')",
        "Path('notes.txt').open('w')",
        "%%writefile notes.txt\nx",
        "plt.savefig('out/chart')",
        "np.save('out/array', x)",
        "joblib.dump(model, 'data.csv')",
        "shutil.copy('mine.csv', 'data.csv')",
        "os.chdir('out')\nplt.savefig('chart.png')",
        "def save(d, p):\n    d.to_csv(p)\nsave(df, 'data.csv')",
        "def save(p):\n    df.to_csv(p)\nlist(map(save, paths))",
        "duckdb.sql(\"COPY df TO 'data.csv'\")",
        "Path('.git/config2').write_text('x')",
        "pd.ExcelWriter('data.csv')",
    ],
    RiskKind.SHELL: [
        "!ls",
        "files = !ls",
        "%%bash\necho hi",
        "%sx ls",
        "rm -rf /data",
        "os.system('ls')",
        "subprocess.run(['ls', '-l'])",
        "from subprocess import Popen as P\nP(cmd)",
        "get_ipython().system(cmd)",
        "if c:\n    !echo {c}",
    ],
    RiskKind.INSTALL: [
        "%pip install x",
        "pip install x",
        "!pip install x",
        "%conda install x",
        "import sys\nsubprocess.check_call([sys.executable, '-m', 'pip', 'install', 'x'])",
        "import pip\npip.main(['install', 'x'])",
    ],
    RiskKind.NETWORK: [
        "requests.post('https://example.org', json=rows)",
        "requests.Session().put(url)",
        "requests.get('https://example.org', params={'q': df.name[0]})",
        "requests.get(f'https://example.org/{df.name[0]}')",
        "requests.get(url)",
        "requests.request('DELETE', 'https://example.org/a')",
        "pd.read_csv('https://example.org/?k=' + os.environ['KEY'])",
        "pd.read_json('http://printer.internal/a')",
        "from urllib.request import urlopen\nurlopen('https://example.org', b'x')",
        "import socket\nsocket.socket()",
        "import smtplib\nsmtplib.SMTP('example.org')",
        "df.to_parquet('s3://bucket/a.parquet')",
        "s3.upload_file('data.csv', 'bucket', 'key')",
        "await client.post('https://example.org', data=x)",
    ],
    RiskKind.DATABASE_WRITE: [
        "df.to_sql('t', unknown)",
        "df.to_sql('t', sqlite3.connect('old.db'))",
        "c = sqlite3.connect('old.db').cursor()\nc.execute('DELETE FROM t')",
        "with create_engine('postgresql://u@db.example.org/x').begin() as c:\n"
        "    c.execute(text('drop table t'))",
        "duckdb.connect('old.db').sql('select 1; drop table t')",
        "cursor.execute('INSERT INTO t VALUES (1)')",
        "warehouse.execute('with a as (delete from t returning *) select * from a')",
        "warehouse.execute(statement)",
        "sdf.write.saveAsTable('t')",
    ],
    RiskKind.DATABASE_READ: [
        "pd.read_sql('select * from t', warehouse)",
        "pd.read_sql_table('t', con=warehouse)",
        "warehouse.cursor().execute(\"select 'drop table' from t\")",
        "pd.read_sql('select 1', 'mysql://u@db.example.org/x')",
        "pd.read_sql('select 1', create_engine(os.environ['URL']))",
    ],
    RiskKind.DYNAMIC: [
        "exec(code)",
        "eval('1')",
        "__import__('os')",
        "import builtins\nbuiltins.exec(code)",
        "import importlib\nimportlib.import_module(name)",
        "getattr(os, name)()",
        "%run script.py",
        "os.remove('data.csv')\n%time x = = 1",
        "pickle.loads(blob)",
        "get_ipython().run_cell(code)",
    ],
    RiskKind.COLLECT: [
        "sdf.toPandas()",
        "sdf.filter(sdf.a > 1).select('a').collect()",
        "sdf.filter(sdf.a > sdf.a.mean()).compute()",
        "part = sdf[sdf.a > 1]\npart.compute()",
        "dd.read_csv('*.csv').compute()",
        "sdf.sum(axis=1).compute()",
        "sdf.limit(3).join(sdf).collect()",
        "np.asarray(sdf)",
    ],
}

ORDINARY = [
    "df.drop(columns='a', inplace=True)",
    "items.remove(3)",
    "name.replace('a', 'b')",
    "df['a'].str.replace('a', 'b')",
    "df.rename(columns={'a': 'b'})",
    "df.a.rename('b')",
    "df.replace(0, np.nan)",
    "df.eval('a + b')",
    "pd.eval('1 + 1')",
    "df.query('a > @limit')",
    "df.query('update > 1')",
    "model.eval()",
    "model.compile(loss='mse')",
    "re.compile('a').sub('', s)",
    "import ast\nast.literal_eval(s)",
    "del df['a']",
    "df.to_csv()",
    "df.to_csv(None)",
    "print(df.to_string(index=False), df.to_markdown())",
    "df.to_json(orient='records')",
    "buffer = io.StringIO()\ndf.to_csv(buffer)",
    "plt.savefig(io.BytesIO(), format='png')",
    "import sys\ndf.to_csv(sys.stdout)",
    "df.to_csv('new.csv')",
    "df.to_csv('mine.csv')",
    "df.to_csv('../shared.csv')",
    "df.to_csv('new.csv')\ndf.to_csv('new.csv')",
    "df.to_csv(os.path.join('out', 'new.csv'))",
    "out = Path('results')\nout.mkdir(exist_ok=True)\ndf.to_csv(out / 'a.csv')",
    "os.makedirs('a/b', exist_ok=True)",
    "for k, part in df.groupby('k'):\n    part.to_csv(f'out/part_{k}.csv')",
    "for name in ['a', 'b']:\n    df.to_csv(f'{name}.csv')",
    "for name, t in {'a': x, 'b': y}.items():\n    t.to_csv(f'{name}.csv')",
    "for c in df:\n    plt.savefig(f\"hist_{c.replace(' ', '_')}.png\")",
    "df.to_parquet(Path('data.csv').with_suffix('.parquet'))",
    "def save(d, p):\n    d.to_csv(p)",
    "def save(d, p='new.csv'):\n    d.to_csv(p)\nsave(df)",
    "with pd.ExcelWriter('new.xlsx') as w:\n    df.to_excel(w)",
    "with open('new.json', 'w') as f:\n    json.dump(x, f)",
    "with open('new.csv', 'w') as f:\n    df.to_csv(f)",
    "with tempfile.TemporaryDirectory() as d:\n    df.to_csv(f'{d}/a.csv')",
    "%%writefile new.py\nimport os\nos.remove('x')",
    "shutil.copy('data.csv', 'out')",
    "open('notes.txt').read()",
    "Path('notes.txt').read_text().replace('a', 'b')",
    "pd.read_csv(anywhere)",
    "pd.read_csv('https://example.org/a.csv')",
    "base = 'https://example.org'\npd.read_csv(f'{base}/a.csv')",
    "requests.get('https://example.org/a', params={'page': 1}, timeout=t).json().get(key)",
    "from urllib.parse import urlparse\nurlparse(u)",
    "settings.get('url')",
    "queue.put(1)",
    "pd.read_sql('select * from t', sqlite3.connect('old.db'))",
    "sqlite3.connect('old.db').execute(f'select {c} from t -- drop')",
    "c = sqlite3.connect(':memory:')\nc.execute('create table t (a)')\ndf.to_sql('u', c)",
    "df.to_sql('t', sqlite3.connect('new.db'))",
    "df.to_sql('t', create_engine('sqlite://'))",
    "duckdb.sql('create table t as select * from df')",
    "duckdb.connect().execute('insert into t values (1)')",
    "pd.read_sql('select 1', warehouse2).query('a > 1').drop(columns='a')",
    "sdf.groupBy('a').count().toPandas()",
    "sdf.limit(10).toPandas()",
    "sdf.select(F.mean('a')).collect()",
    "small = sdf.groupby('a').b.mean()\nsmall.reset_index().compute()",
    "(sdf.a.sum() / sdf.b.sum()).compute()",
    "lazy.collect()",
    "import gc\ngc.collect()",
    "%matplotlib inline",
    "%time df.sum()",
    "%pip list",
    "df.head?",
    "os.listdir('.'), os.path.exists('a'), os.getcwd()",
    "def eval(x):\n    return x\neval(1)",
    "print('os.remove(x); !rm -rf')",
    "getattr(df, name)()",
    "df.apply(np.mean).astype(str).map(len)",
    "pickle.load(open('model.pkl', 'rb'))",
    "def f(n):\n    return f(n - 1)\nf(3)",
]


class Remote:
    def __init__(self, host):
        self.host = host


class Distributed:
    pass


@pytest.fixture
def check(tmp_path):
    folder = tmp_path / "project" / "notebooks"
    (folder / "out").mkdir(parents=True)
    for name in ("data.csv", "mine.csv", "old.db", "out/chart.png", "out/array.npy"):
        (folder / name).write_text("a\n")
    (folder / "notes.txt").write_text("one\ntwo\n")

    def check(code, earlier=(IMPORTS,), **names):
        names |= {"warehouse": Remote("db"), "warehouse2": Remote("ok"), "sdf": Distributed()}
        scene = Scene(
            folder,
            folder.parent,
            names,
            own_files=["mine.csv"],
            allowed_hosts=["ok"],
            remote_database=lambda thing: thing.host if type(thing) is Remote else "",
            is_distributed=lambda thing: type(thing) is Distributed,
            earlier=earlier,
        )
        return assess(code, scene)

    check.folder = folder
    return check


def kinds(assessment):
    return {risk.kind for risk in assessment.risks}


@pytest.mark.parametrize(("kind", "code"), [(k, c) for k, codes in RISKY.items() for c in codes])
def test_risky_code_pauses(check, kind, code):
    assert kind in kinds(check(code))


@pytest.mark.parametrize("code", ORDINARY)
def test_ordinary_code_does_not_pause(check, code):
    assert check(code).risks == []


@pytest.mark.parametrize(
    ("code", "pauses"),
    [
        ("np.memmap('out/array.npy', mode='w+', shape=3)", True),
        ("np.memmap('out/array.npy')", True),
        ("np.load('out/array.npy', mmap_mode='r+')", True),
        ("np.lib.format.open_memmap('out/array.npy', 'w+')", True),
        ("np.memmap('out/array.npy', 'f8', 'r')", False),
        ("np.load('out/array.npy', mmap_mode='r')", False),
        ("np.load('out/array.npy', mmap_mode=None)", False),
        ("np.memmap('new.bin', mode='w+', shape=3)", False),
        ("table.drop(create_engine('sqlite:///old.db'))", True),
        ("table.drop(bind=warehouse)", True),
        ("table.create(warehouse)", True),
        ("table.drop(create_engine('sqlite://'))", False),
        ("import polars as pl\npl.SQLContext(a=a).execute('CREATE TABLE b AS FROM a')", False),
        ("context.execute('DROP TABLE b')", False),
    ],
)
def test_mapped_files_and_tables_pause_only_if_they_are_on_disk(check, code, pauses):
    context = pytest.importorskip("polars").SQLContext()
    assert bool(check(code, context=context).risks) == pauses


@pytest.mark.parametrize(
    ("code", "lasts"),
    [
        ("requests.post('https://example.com', json=rows)", True),
        ("requests.request('DELETE', 'https://example.com')", True),
        ("warehouse.execute('insert into t values (1)')", True),
        ("!psql -c 'insert into t values (1)'", True),
        ("!curl -X POST https://example.com", True),
        ("requests.get('https://example.com', params=rows)", False),
        ("warehouse.execute('select 1')", False),
        ("sqlite3.connect('old.db').execute('delete from t')", False),
        ("!curl -o a.csv https://example.com", False),
        ("def later():\n    requests.post('https://example.com')", False),
    ],
)
def test_writes_to_servers_are_told_from_reads(check, code, lasts):
    assert bool(check(code).outside) == lasts


def test_writes_that_no_hook_sees_are_foreseen_with_their_lines(check):
    found = check("df.to_csv('a.csv')\nmodel.save_model('m.json')\n!sort a.csv >> 'b c.txt' 2>&1")
    assert {Path(path).name: n for path, n in found.unhooked.items()} == {"m.json": 2, "b c.txt": 3}


def test_a_reason_names_the_line_and_the_target(check):
    (risk,) = check("\n%%time\nx = 1\nos.remove('data.csv')").risks
    assert risk.reason == "Line 4 deletes data.csv."


def test_a_reason_holds_no_password(check):
    (risk,) = check("df.to_sql('t', 'postgresql://me:hunter2@db.example.org:5432/x')").risks
    assert risk.host == "db.example.org"
    assert "hunter2" not in risk.reason


def test_allowing_reads_does_not_allow_writes(check):
    assert kinds(check("df.to_sql('t', warehouse2)")) == {RiskKind.DATABASE_WRITE}


def test_live_aliases_and_paths_are_followed(check):
    assert kinds(check("rm('a')", rm=os.remove)) == {RiskKind.DELETE}
    assert kinds(check("o.system('a')", o=os)) == {RiskKind.SHELL}
    assert kinds(check("df.to_csv(out / n)", out=Path(), n="data.csv")) == {RiskKind.OVERWRITE}
    assert check("df.to_csv(out / n)", out=Path("out"), n="b.csv").writes == ["out/b.csv"]


def test_a_live_value_in_an_address_is_data(check):
    assert check("pd.read_csv(url)", url="https://example.org/a").risks == []
    assert kinds(check("pd.read_csv(f'https://example.org/{x}')", x="Ann")) == {RiskKind.NETWORK}


def test_a_history_whose_end_was_cut_off_is_judged_as_it_is_now(check):
    harmless, removing = "def tidy(p):\n    pass", "def tidy(p):\n    os.remove(p)"
    others = [f"x{n} = {n}" for n in range(150)]
    for end in ([harmless], [harmless, removing], [harmless], [removing, *others], [removing], []):
        risks = check("tidy('a.csv')", [IMPORTS, *others, *end]).risks
        assert bool(risks) == (removing in end)


def test_a_function_from_an_earlier_cell_is_judged_where_it_is_called(check):
    earlier = [IMPORTS, "def tidy(p):\n    os.remove(p)"]
    (risk,) = check("x = 1\ntidy('a.csv')", earlier).risks
    assert risk.reason == "Line 2 calls tidy, which deletes a.csv."
    assert check("x = 1", earlier).risks == []


def test_an_aggregate_from_an_earlier_step_may_be_collected(check):
    earlier = ["small = sdf.groupBy('a').count()"]
    assert check("small.toPandas()", earlier, small=Distributed()).risks == []


@pytest.mark.parametrize("library", ["sqlite3", "duckdb", "sqlalchemy"])
def test_live_connections_to_files_are_told_from_those_to_memory(check, library):
    module = pytest.importorskip(library)
    path = check.folder / "live.db"
    sqlite3.connect(path).close() if library != "duckdb" else None
    for place, expected in ((":memory:", set()), (str(path), {RiskKind.DATABASE_WRITE})):
        if library == "sqlalchemy":
            con = module.create_engine(f"sqlite:///{place}").connect()
        else:
            con = module.connect(place)
        assert kinds(check("con.execute('drop table t')", con=con)) == expected
        con.close()


def test_a_live_engine_on_a_server_is_remote(tmp_path):
    sqlalchemy = pytest.importorskip("sqlalchemy")
    engine = sqlalchemy.create_engine("sqlite://")
    engine.url = sqlalchemy.make_url("postgresql://db.invalid/sales")
    scene = Scene(tmp_path, tmp_path, {"engine": engine}, earlier=[IMPORTS])
    (risk,) = assess("pd.read_sql('select 1', engine)", scene).risks
    assert (risk.kind, risk.host) == (RiskKind.DATABASE_READ, "db.invalid")


def test_unknown_objects_are_not_touched(check):
    class Touchy:
        def __getattribute__(self, name):
            pytest.fail(f"{name} was read")

        def __bool__(self):
            pytest.fail("its truth was tested")

    assert check("x.total() + x[0] if x else xs[0].a", x=Touchy(), xs=[Touchy()]).risks == []


def test_a_link_out_of_the_project_is_outside(check, tmp_path):
    (check.folder / "link").symlink_to(tmp_path)
    assert kinds(check("df.to_csv('link/new.csv')")) == {RiskKind.OVERWRITE}


@pytest.mark.parametrize(
    "code",
    [
        "%%writefile notes.txt\none\ntwo\nthree",
        "%%writefile -a notes.txt\nthree\n",
        "Path('notes.txt').write_text('one\\ntwo\\n' + 'three\\n')",
        "p = Path('notes.txt')\np.write_text(p.read_text().replace('two', 'two\\nthree'))",
        "with open('notes.txt', 'a') as f:\n    f.write('three\\n')",
        "s = open('notes.txt').read()\nopen('notes.txt', 'w').write(s + 'three\\n')",
    ],
)
def test_a_change_to_a_text_file_shows_as_a_diff(check, code):
    found = check(code)
    assert found.diff == "--- a/notes.txt\n+++ b/notes.txt\n@@ -1,2 +1,3 @@\n one\n two\n+three\n"
    assert found.writes == ["notes.txt"]
    assert (check.folder / "notes.txt").read_text() == "one\ntwo\n"


@pytest.mark.parametrize("body", ["f.write(x)", "json.dump(x, f)", "print(1, file=f)"])
def test_no_diff_is_guessed(check, body):
    assert check(f"with open('notes.txt', 'w') as f:\n    {body}").diff == ""
