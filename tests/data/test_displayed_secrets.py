"""A credential is redacted however a display shortens, wraps or escapes it."""

import html
import json
import pprint
import random
import reprlib
import string
import textwrap
from urllib.parse import quote, quote_plus

import duckdb
import markupsafe
import pandas as pd
import polars as pl
import pytest

from jupyter_planner.data.credentials import MARK, redact
from jupyter_planner.data.outputs import clip
from jupyter_planner.kernel.outputs import STREAM_CHARS, Outputs
from tests.harness import code, plan, sent
from tests.scripted import call, say


def generated(size, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(size).choices(alphabet, k=size))


KNOWN = {
    "key": generated(72),
    "hex": generated(64, "0123456789abcdef"),
    "base64": f"{generated(21)}/{generated(22)}+{generated(23)}==",
    "phrase": "purple monkey dishwasher under the stairs at midnight sharp",
    "signs": 'Tr<ub>d&r\'s "h\\rse" é/100%+ and then some more of it',
}
SHAPED = {
    "openai": f"sk-proj-{generated(100)}",
    "github": f"ghp_{generated(36)}",
    "google": f"AIza{generated(35)}",
    "jwt": f"eyJ{generated(50)}.eyJ{generated(51)}.{generated(43)}",
}
DISPLAYS = {
    "pandas": lambda s: repr(pd.DataFrame({"n": [1], "value": [s]})),
    "pandas html": lambda s: pd.DataFrame({"value": [s]})._repr_html_(),
    "series": lambda s: repr(pd.Series([s])),
    "list in a cell": lambda s: repr(pd.Series([[s]])),
    "polars": lambda s: repr(pl.DataFrame({"n": [1], "value": [s]})),
    "polars html": lambda s: pl.DataFrame({"value": [s]})._repr_html_(),
    "polars series": lambda s: repr(pl.Series([s])),
    "reprlib": reprlib.repr,
    "fill": lambda s: textwrap.fill(f"The value is {s}", 40),
    "pprint": lambda s: pprint.pformat({"value": s}, width=30),
    "repr": lambda s: repr(repr(s)),
    "bytes": lambda s: repr(s.encode()),
    "json": lambda s: json.dumps(json.dumps({"value": s})).replace("/", "\\/"),
    "url": lambda s: f"{quote(s)} {quote_plus(s)} {quote(quote(s, ''))}",
    "html": lambda s: f"{html.escape(s)} {markupsafe.escape(s)}",
}


def leaked(secret, text, size=6):
    pieces = (secret[start : start + size] for start in range(len(secret) - size + 1))
    return [piece for piece in pieces if piece in text]


@pytest.mark.parametrize("display", DISPLAYS)
@pytest.mark.parametrize("name", KNOWN)
def test_a_value_of_the_environment_is_redacted_in_any_display(monkeypatch, name, display):
    monkeypatch.setenv("SHOP_TOKEN", KNOWN[name])
    result = redact(DISPLAYS[display](KNOWN[name]))
    assert MARK in result and not leaked(KNOWN[name], result)
    assert redact(result) == result


@pytest.mark.parametrize("display", DISPLAYS)
@pytest.mark.parametrize("name", SHAPED)
def test_a_key_with_a_makers_prefix_is_redacted_in_any_display(name, display):
    result = redact(DISPLAYS[display](SHAPED[name]))
    assert MARK in result and not leaked(SHAPED[name], result)
    assert redact(result) == result


def test_a_phrase_that_is_shortened_between_words_is_redacted(monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", KNOWN["phrase"])
    assert redact(textwrap.shorten(f"It is {KNOWN['phrase']}", 40)) == f"It is {MARK}"


LOGINS = {"user": ["ann", "bob"], "password": ["swordfish", "open sesame"], "age": [31, 42]}
SETTINGS = {"host": "db", "password": "hunter22!", "api_key": generated(72), "user": "ann"}
PAIRS = {"name": list(SETTINGS), "value": list(SETTINGS.values())}
TABLES = {
    "series": lambda: repr(pd.Series(SETTINGS)),
    "row": lambda: repr(pd.DataFrame(LOGINS).iloc[0]),
    "series html": lambda: pd.Series(SETTINGS).to_frame()._repr_html_(),
    "column": lambda: repr(pd.DataFrame(LOGINS)),
    "named index": lambda: repr(pd.DataFrame(LOGINS).set_index("user")),
    "column html": lambda: pd.DataFrame(LOGINS)._repr_html_(),
    "styler": lambda: pd.DataFrame(LOGINS).style.to_html(),
    "pairs": lambda: repr(pd.DataFrame(PAIRS)),
    "polars": lambda: repr(pl.DataFrame(LOGINS)),
    "polars html": lambda: pl.DataFrame(LOGINS)._repr_html_(),
    "polars pairs": lambda: repr(pl.DataFrame(PAIRS)),
    "duckdb": lambda: repr(duckdb.from_df(pd.DataFrame(LOGINS))),
    "markdown": lambda: "| user | password |\n|:--|:--|\n| ann | swordfish |",
    "cut address": lambda: repr(pd.Series([f"postgresql://ann:{generated(72)}@db/x"])),
    "cut dict": lambda: repr(pd.Series([{"user": "ann", "api_key": generated(72)}])),
}


@pytest.mark.parametrize("table", TABLES)
def test_a_value_that_a_table_labels_as_a_credential_is_redacted(table):
    result = redact(TABLES[table]())
    for secret in ("swordfish", "open sesame", "hunter22!", generated(72)):
        assert not leaked(secret, result)
    assert "ann" in result and redact(result) == result


def innocent_texts():
    logins = pd.DataFrame(LOGINS)
    words = pd.DataFrame({"token": ["the", "internationalisation"], "key": ["a1", "b2"]})
    for table in (logins.dtypes, logins.isna().sum(), logins.isna().mean(), logins.isna(), words):
        yield repr(table)
        yield pd.DataFrame(table)._repr_html_()
    yield repr(logins[:0])
    yield repr(pl.DataFrame(LOGINS).null_count())
    yield repr(pl.DataFrame(LOGINS).clear())
    with duckdb.connect() as connection:
        yield repr(connection.from_df(logins).query("t", "describe t"))
    yield "create table t (\n  name      text,\n  password  varchar(20)\n)"
    yield "password  # the user's own\nif password  and token2:\n    password  = read()"
    yield "| Setting | Meaning |\n|---|---|\n| password | What you log in with |"
    yield "purple monkeys and a purple monkey are not it; nor is the dishwasher"
    yield "Keys look like sk-proj-... or ghp_xxxxxxxxxxxx..., at http://localhost:8888..."
    yield "sk-learn-pipeline-for-ch...\nhf_hub_download\nResNet50v2Base"
    yield f"commit {generated(40, '0123456789abcdef')}"


@pytest.mark.parametrize("text", list(innocent_texts()), ids=lambda text: text[:20])
def test_innocent_text_is_left_alone(monkeypatch, text):
    for name, value in (KNOWN | SHAPED).items():
        monkeypatch.setenv(f"{name}_TOKEN", value)
    assert redact(text) == text


def test_the_line_after_a_key_is_left_alone():
    after = f"\nValueError\n{generated(40, '0123456789abcdef')}"
    assert redact(SHAPED["github"] + after) == MARK + after


@pytest.mark.parametrize("split", [3, 12, 40])
def test_a_key_that_is_shown_while_it_is_half_written_is_redacted_whole(split):
    outputs, key = Outputs(), SHAPED["openai"]
    outputs.write("stdout", key[:split])
    outputs.as_list()
    outputs.write("stdout", f"{key[split:]}\n")
    assert outputs.as_list()[0]["text"] == f"{MARK}\n"


def test_a_known_key_is_redacted_across_streams_and_colours(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key := KNOWN["key"])
    outputs = Outputs()
    for name, text in (("stdout", key[:30]), ("stderr", "warning"), ("stdout", key[30:])):
        outputs.write(name, text)
    outputs.write("stderr", "\x1b[1m".join(textwrap.wrap(key, 7)))
    outputs.error("KeyError", key[:50], ["\x1b[1m".join(textwrap.wrap(key, 7))])
    assert not leaked(key, json.dumps(outputs.as_list()))


@pytest.mark.parametrize("offset", range(-120, 20, 20))
def test_our_own_cuts_leave_no_part_of_a_key(offset):
    key, half, outputs = SHAPED["openai"], STREAM_CHARS // 2, Outputs()
    text = f"{'.' * (half + offset)} {key} {'.' * 30_000} {key} {'.' * (half + offset)}"
    outputs.write("stdout", text)
    assert not leaked(key, json.dumps(outputs.as_list()) + clip(text, 3 * half))


def test_no_displayed_secret_is_sent_or_saved(planner, server, project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KNOWN["key"])
    planner.namespace.update(keys=pd.DataFrame({"v": [KNOWN["key"]]}), mine=pd.Series(SETTINGS))
    server.add(plan("Show"), code("display(keys)\nprint(mine)\nmine"), say("Done."))
    assert planner.run("Show them", yes=True).status == "completed"
    saved = "".join(file.read_text() for file in (project / "plans").glob("a-plan*"))
    for text in (sent(server), saved):
        assert MARK in text and not leaked(KNOWN["key"], text) and "hunter22" not in text


def test_a_sparse_columns_fill_value_is_not_sent_with_the_schema(planner, server):
    sparse = pd.arrays.SparseArray([8675309, 1], fill_value=8675309)
    values = {"df": pd.DataFrame({"a": sparse}), "column": pd.Series(sparse), "array": sparse}
    planner.namespace.update(values, index=pd.Index(sparse))
    server.add(*(call("inspect", name=name) for name in (*values, "index")), plan("Copy"))
    server.add(code("made = df.a\ndf['a'] = df.a.sparse.to_dense()"), say("Done."))
    assert planner.run("Copy it", yes=True, privacy="schema").status == "completed"
    assert "Sparse[int64]" in sent(server) and "8675309" not in sent(server)
