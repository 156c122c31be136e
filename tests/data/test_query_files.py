import pandas as pd
import pytest

from jupyter_planner.data.previews import preview_table
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.data.query import limits
from jupyter_planner.errors import PlannerError
from tests.data.querying import query, rows


@pytest.fixture
def folder(tmp_path):
    """The notebook's folder, which is not the process's."""
    folder = tmp_path / "shop"
    (folder / "data").mkdir(parents=True)
    (folder / ".git").mkdir()
    (folder / "data/north.csv").write_text("id,amount\n1,10\n2,20\n")
    (folder / "data/south.csv").write_text("amount;id\n30;3\n")
    pd.DataFrame({"id": [1, 2], "town": ["Ely", "Rye"], "size": [5, 6]}).to_parquet(
        folder / "towns.parquet"
    )
    return folder


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT sum(amount) FROM 'data/north.csv'", "30"),
        ('SELECT sum(amount) FROM "./data/north.csv"', "30"),
        ("SELECT sum(north.amount) FROM 'data/north.csv'", "30"),
        ("SELECT sum(n.amount) FROM read_csv('data/north.csv', header = true) n", "30"),
        ("SELECT sum(amount) FROM read_csv_auto(['data/north.csv', 'data/south.csv'])", "60"),
        ("SELECT sum(amount) FROM '**/*.csv'", "60"),
        ("SELECT max(filename) FROM read_csv('data/*.csv', filename := true)", "data/south.csv"),
        ("SELECT sum(size) FROM read_parquet('towns.parquet')", "11"),
        ("SELECT count(*) FROM towns.parquet", "2"),
        ("SELECT town FROM 'data/north.csv' JOIN 'towns.parquet' USING (id) WHERE id = 2", "Rye"),
        ("SELECT count(*) FROM 'data/north.csv' a, 'data/north.csv' b, live", "12"),
        ("SELECT count(*) FROM (DESCRIBE 'towns.parquet')", "3"),
    ],
)
def test_files_are_read_however_duckdb_would_name_them(sql, expected, folder):
    assert rows(sql, folder, live=pd.DataFrame({"a": [1, 2, 3]})) == [expected]


def test_a_mistaken_column_of_a_parquet_file_is_answered_with_all_of_them(folder):
    with pytest.raises(PlannerError, match="has: id, town, size"):
        query("SELECT id, width FROM 'towns.parquet'", folder)


def test_an_option_is_never_ignored_in_silence(folder):
    assert "Options not used: sep." in query("FROM read_csv('data/north.csv', sep=';')", folder)
    with pytest.raises(PlannerError, match="no all_varchar option"):
        query("FROM read_csv('data/north.csv', all_varchar=true)", folder)
    with pytest.raises(PlannerError, match="as plain text"):
        query("FROM read_csv('data/' || 'north.csv')", folder)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Stadt;Betrag\nKöln;1.234,5\nMünchen;2,25\n".encode("cp1252")),
        ("a.csv", b"# Exported today\n# By the till\nzip,n\n00123,1\n04567,NA\n"),
        ("a.csv", b"Report\n\nday,price\n31/01/2024,$5.50\n01/02/2024,$6\n13/02/2024,$1\n"),
        ("a.tsv", "name\tn\n é \t1\nb\t2\n".encode("utf-16")),
        ("a.jsonl", b'{"id": "007", "tags": ["x"]}\n{"id": "008", "tags": []}\n'),
        ("a.xlsx", None),
    ],
)
def test_a_file_is_what_its_load_line_gives(name, content, folder):
    path = folder / name
    if content is None:
        pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}).to_excel(path, startrow=2, index=False)
    else:
        path.write_bytes(content)
    loaded = eval(preview_table(path, str(path), Privacy.SAMPLES).load)
    assert query(f"FROM '{name}'", folder).endswith(query("FROM loaded", loaded=loaded))


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("../outside.csv", "outside the project"),
        ("link.csv", "outside the project"),
        ("../*.csv", "outside the project"),
        ("*/../../*.csv", r"no \.\."),
        ("lin*.csv", "No table file matches"),
        ("credentials.csv", "may hold credentials"),
        ("cred*", "No table file matches"),
        ("notes.txt", "only table files"),
        ("data/", "is a folder"),
        ("absent.csv", "There is no absent.csv"),
        ("s3://bucket/a.csv", "only the project's files"),
    ],
)
def test_only_what_read_file_may_read_as_a_table_is_read(path, reason, folder):
    for file in (folder.parent / "outside.csv", folder / "credentials.csv", folder / "notes.txt"):
        file.write_text("a,b\n1,2\n")
    (folder / "link.csv").symlink_to(folder.parent / "outside.csv")
    for sql in (f"FROM '{path}'", f"FROM read_csv('{path}')"):
        with pytest.raises(PlannerError, match=reason):
            query(sql, folder)


def test_a_file_that_is_too_large_is_refused_with_another_way(folder, monkeypatch):
    monkeypatch.setattr(limits, "MOST_MEMORY", 100 * 10**6)
    (folder / "big.csv").write_text("a,b\n" + f"1,{'x' * 997}\n" * 40_000)
    with pytest.raises(PlannerError, match=r"too large.*explore"):
        query("SELECT count(*) FROM 'big.csv'", folder)
