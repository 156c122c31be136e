import json
import random
import re
import string
from urllib.parse import quote

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_planner.data.credentials import find_secrets, hint_pattern
from jupyter_planner.errors import PlannerError
from tests.data.querying import query, rows

# Each secret holds Zq, and nothing else in these tables has a Z or a q.
KEY = "sk-proj-" + "Zq3dE6gH9jK2mN5pZq8sT1vW4"
KNOWN = "Zq7/horse stable+9"
TABLES = {
    "by name": {"user": ["ann", "bob"], "DB Password": ["Zqsimple", None]},
    "by a key's name": {"user": ["ann"], "apiKey": ["Zqsimple"]},
    "a random token": {"token": ["the", "Zq3dE6gH9jK2mN5p"]},
    "in one cell": {"note": ["fine", f"use {KEY} today", "fine"]},
    "known": {"note": ["fine", f"it is {KNOWN}"]},
    "in a URL": {"url": ["postgresql://ann:Zqsimple@db.invalid/shop"]},
    "in JSON text": {"body": [json.dumps({"password": "Zqsimple"})]},
    "beside its name": {"key": ["host", "password"], "n": [1, 2], "value": ["db", "Zqsimple"]},
    "in a row of its name": {"a": ["x", "API key"], "b": ["y", "y"], "c": ["db", "Zq12simple"]},
    "in a record": {"config": [{"host": "db", "auth": {"password": "Zqsimple"}}]},
    "in a named record": {"env": [[{"name": "password", "value": "Zqsimple"}]]},
    "in a list": {"keys": [["fine"], ["fine", KEY]]},
    "after a line break": {"keys": [[f"use\n{KEY}"]]},
    "in a field's name": {"seen": [{KEY: 1}]},
    "in a label": {KEY: [1]},
    "in bytes": {"blob": [b"\xff " + KEY.encode()]},
}


@pytest.fixture(autouse=True)
def known_secret(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KNOWN)


def everything_in(source, folder=None, **variables):
    """The table's rows and types, spaced out so that no redactor would know a secret."""
    sql = f"""SELECT array_to_string(string_split(t::TEXT || typeof(t), ''), ' ')
              FROM {source} AS t"""
    return "".join(rows(sql, folder, **variables)).replace(" ", "")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("case", TABLES)
def test_a_credential_in_a_variable_is_masked_before_sql_sees_it(case, make):
    text = everything_in("t", t=make(TABLES[case]))
    assert "REDACTED" in text
    assert "Zq" not in text


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
@pytest.mark.parametrize(
    "case", [case for case in TABLES if case not in ("in bytes", "after a line break")]
)
def test_a_credential_in_a_file_is_masked_before_sql_sees_it(case, name, tmp_path):
    frame = pd.DataFrame(TABLES[case])
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "t.parquet")
    assert "Zq" not in everything_in(f"'{name}'", tmp_path)


@pytest.mark.parametrize(
    "table",
    [
        pd.Series({"user": "ann", "password": "Zqsimple", "port": 5432}),
        pd.DataFrame({"dev": ["ann", "Zqone"], "live": ["bob", "Zqtwo"]}, ["user", "password"]),
        pd.DataFrame({"n": [1]}, index=[KEY]),
        pd.DataFrame({"v": pd.Categorical(["fine"], categories=["fine", KEY])}),
        pd.DataFrame({"v": [1, KEY, {"password": "Zqsimple"}]}),
        pd.DataFrame([["user", "ann"]], columns=["password", "Zq12simple"]),
        pl.DataFrame({"v": pl.Series(["fine"], dtype=pl.Enum(["fine", KEY]))}),
        pa.table({"v": pa.array([[("password", "Zqsimple")]], pa.map_(pa.utf8(), pa.utf8()))}),
        pa.table({"v": pa.array([KEY]).dictionary_encode()}),
    ],
)
def test_a_credential_in_an_index_a_type_or_a_mixed_column_is_masked(table):
    assert "Zq" not in everything_in("t", t=table)


def test_a_value_is_masked_even_if_the_query_leaves_out_its_name(tmp_path):
    settings = pd.DataFrame(TABLES["beside its name"])
    settings.to_parquet(tmp_path / "settings.parquet")
    for source in ("settings", "'settings.parquet'"):
        sql = f"SELECT value[:4] FROM {source}"
        assert rows(sql, tmp_path, settings=settings) == ["db", "[RED"]


def test_a_value_beside_its_name_is_masked_in_a_long_table_too():
    table = pl.DataFrame({"name": ["host"] * 150_000 + ["password"], "n": 1, "value": "Zqsimple"})
    assert rows("SELECT count(*) FROM t WHERE value LIKE '[%'", t=table) == ["1"]


def test_a_password_of_digits_is_masked():
    assert rows("FROM t", t=pd.DataFrame({"password": [480213]})) == ["[REDACTED]"]


def test_the_rest_of_a_table_is_left_as_it_is_and_the_masking_is_told():
    frame = pd.DataFrame(
        {
            "topic": ["password", "billing"],
            "status": ["open", "closed"],
            "token": ["the", "cat"],
            "has_password": ["yes", "no"],
            "note": [f"use {KEY} today", "a secret garden"],
        }
    )
    assert rows("FROM t", t=frame) == [
        "password | open | the | yes | use [REDACTED] today",
        "billing | closed | cat | no | a secret garden",
    ]
    assert "credentials are [REDACTED] in note." in query("FROM t", t=frame)


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('{path}')",
        "FROM read_blob('{path}')",
        "FROM sniff_csv('{path}')",
        "FROM read_csv('{path}', header = false, sep = '|')",
        "FROM read_csv('{path}', names = ['a', 'b'])",
        "FROM query('FROM read_text(''{path}'')')",
        "FROM query_table('{path}')",
        "FROM histogram('{path}', password)",
        'FROM users, "unmasked table"',
        "FROM users, duckdb_views()",
        "SELECT password::INT FROM users",
        "SELECT error(reverse(password)) FROM '{path}'",
    ],
)
def test_no_other_spelling_reaches_the_unmasked_table(sql, tmp_path):
    (path := tmp_path / "users.csv").write_text("user,password\nann,ZqZqZq\n")
    try:
        text = query(sql.format(path=path), tmp_path, users=pd.read_csv(path))
    except PlannerError as error:
        text = str(error)
    assert "Zq" not in text


@pytest.mark.parametrize("seed", range(3))
def test_a_key_is_masked_in_whichever_row_of_a_long_table_it_is(seed):
    chance = random.Random(seed)
    notes = [f"note {number}" for number in range(300_000)]
    places = sorted(chance.sample(range(len(notes)), 3))
    for place in places:
        notes[place] = f"{chance.choice(['', 'use ', '('])}{chance.choice([KEY, KNOWN])}"
    table = [pd.DataFrame, pl.DataFrame, pa.table][seed % 3]({"n": range(len(notes)), "v": notes})
    assert rows("SELECT n FROM t WHERE v LIKE '%Z%'", t=table) == []
    assert rows("SELECT n FROM t WHERE v LIKE '%RED%' ORDER BY n", t=table) == list(
        map(str, places)
    )


def test_the_hints_are_found_wherever_the_redactor_finds_a_secret(monkeypatch):
    chance = random.Random(0)
    material = "".join(chance.choices(string.ascii_letters + string.digits, k=40))
    monkeypatch.setenv("OTHER_KEY", material)
    other = "".join(chance.choices(string.ascii_letters + string.digits, k=40))
    starts = ["sk-", "ghp_", "hf_", "xoxb-", "AIza", "Bearer ", "Authorization: Basic ", "pwd='"]
    starts += ["?sig=", "X-Api-Key: ", "accountkey=", "a://b:", "-----BEGIN PRIVATE KEY-----\n"]
    secrets = [start + other for start in starts]
    secrets += [KNOWN, quote(KNOWN, safe=""), KNOWN[:12] + "...", material[7:19], material[25:]]
    hints, found = re.compile(hint_pattern()), set()
    for _ in range(2000):
        secret = chance.choice(secrets)
        text = chance.choice(["", "a ", "é", "_", ";"]) + secret + chance.choice(["", "'", "@c"])
        if find_secrets(text):
            found.add(secret)
            assert hints.search(text), text
    assert found == set(secrets)
