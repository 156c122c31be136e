"""A load line is held against its file: it gives the rows, header and types that are listed."""

import csv
import io
import json
import random
import re
import sys

import pandas as pd
import pytest

from jupyter_planner.data.files import Files
from jupyter_planner.data.previews import preview_table
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.data.tables import delimited, json_records
from jupyter_planner.data.tables.evaluating import evaluate


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def preview(folder, content, name="t.csv", budget=3500, privacy=Privacy.SAMPLES):
    (folder / name).write_bytes(content.encode())
    return preview_table(folder / name, name, privacy, budget)


def loaded(found):
    """What the line gives, having checked that the preview lists just that."""
    frame = eval(found.load, {"pd": pd})
    assert f"table, {len(frame)} row" in found.text
    columns = re.search(r"Columns: (.*)", found.text)[1]
    kinds = {"i": "number", "f": "number", "M": "date", "b": "boolean", "O": "text"}
    assert re.findall(r"\((\w+)\)", columns) == [kinds[dtype.kind] for dtype in frame.dtypes]
    assert all(name in columns for name in frame)
    assert "The load line" not in found.text
    return frame.to_dict("list")


QUOTED = {
    "bare marks": ('"big pipe\t1\nvalve\t2\npipe 3"\t3\n', ['"big pipe', "valve", 'pipe 3"']),
    "one bare mark": ('"big pipe\t1\nvalve\t2\ntap\t3\n', ['"big pipe', "valve", "tap"]),
    "inches": ('pipe 3"\t1\npipe 4"\t2\ntap\t3\n', ['pipe 3"', 'pipe 4"', "tap"]),
    "a quoted word": ('"Big" pipe\t1\nvalve\t2\ntap\t3\n', ['"Big" pipe', "valve", "tap"]),
    "doubled": ('"pipe 3"""\t1\n"a\tb"\t2\n"c\nd"\t3\n', ['pipe 3"', "a\tb", "c\nd"]),
    "escaped marks": ('"pipe 3\\""\t1\n"a \\"b\\""\t2\n"c"\t3\n', ['pipe 3"', 'a "b"', "c"]),
    "escaped separators": ("a\\\tb\t1\nc\\\nd\t2\ne\t3\n", ["a\tb", "c\nd", "e"]),
    "single quotes": ("'a\tb'\t1\n'it''s'\t2\n'c'\t3\n", ["a\tb", "it's", "c"]),
    "apostrophes": ("'tis\t1\n'quoted'\t2\ndogs'\t3\n", ["'tis", "'quoted'", "dogs'"]),
    "backslashes": ("C:\\new\\\t1\nD:\\\t2\n\\\\host\t3\n", ["C:\\new\\", "D:\\", "\\\\host"]),
}


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("name", QUOTED)
def test_every_row_is_loaded_whatever_the_quoting(folder, name, separator):
    rows, items = QUOTED[name]
    found = preview(folder, f"item\tn\n{rows}".replace("\t", separator))
    assert loaded(found) == {"item": [i.replace("\t", separator) for i in items], "n": [1, 2, 3]}


@pytest.mark.parametrize(
    "content",
    [
        "# made today\nitem,n\na,1\nb,2\n",
        "# by Ann, today\n#version 2\nitem,n\na,1\n# a gap, of days\nb,2\n#end\n",
        '# the 3" ones,"sold\n\nitem,n\na,1\n#,\nb,2\n',
        "# made today\nSales\n\nitem,n\n# first\na,1\nb,2\n",
        "item,n\n# first\na,1\nb,2\nTotal,3\n# end\n",
        "# a note\n" * 200 + "item,n\na,1\nb,2\n",
    ],
)
def test_lines_that_start_with_a_hash_are_comments(folder, content):
    found = preview(folder, content)
    assert "comment='#'" in found.load
    assert loaded(found) == {"item": ["a", "b"], "n": [1, 2]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("# made today\nflat,n\nApt #4,1\n# gap\nb,2\n", {"flat": ["Apt #4", "b"], "n": [1, 2]}),
        ("# made today\ncolor,n\n#f00,1\n#0f0,2\n", {"color": ["#f00", "#0f0"], "n": [1, 2]}),
        ("#,name\n1,a\n2,b\n", {"#": [1, 2], "name": ["a", "b"]}),
        ("##format 4\n#CHROM\tPOS\nx\t1\ny\t2\n", {"#CHROM": ["x", "y"], "POS": [1, 2]}),
        ("# x,y\n1,2\n3,4\n", {"# x": [1, 3], "y": [2, 4]}),
        ("what,n\n# of users,1\nsales,2\nfees,3\n", {"what": ["# of users", "sales", "fees"]}),
        ('note,n\n"a\n# b",1\nc,2\n', {"note": ["a\n# b", "c"], "n": [1, 2]}),
    ],
)
def test_a_hash_in_a_name_or_a_value_is_kept(folder, content, expected):
    assert expected.items() <= loaded(preview(folder, content)).items()


@pytest.mark.parametrize(
    "content",
    ['item,price\na,"$1,200"\nb,$30\n', "price\n$1,200\n$30\n", 'n, price\n1, "$1,200"\n2,$30\n'],
)
def test_dollars_are_loaded_as_the_numbers_that_they_are_listed_as(folder, content):
    assert loaded(preview(folder, content))["price"] == [1200, 30]


def test_many_columns_of_dollars_fit_one_line_or_are_not_listed_as_numbers(folder):
    content = ",".join(f"c{n}" for n in range(40)) + "\n" + ",".join(['"$1,200.50"'] * 40) + "\n"
    found = preview(folder, content)
    assert found.load in found.text and loaded(found)["c39"] == [1200.5]
    brief = preview(folder, content, budget=700).text
    assert "Load with: pd.read_csv('t.csv')\n" in brief and "(number)" not in brief


@pytest.mark.parametrize("budget", range(300, 1300, 100))
def test_a_brief_preview_keeps_the_whole_load_line(folder, budget):
    names = ";".join(f"measurement_{n}" for n in range(60))
    found = preview(folder, f"day;{names}\n" + f"01.02.2024{';1,5' * 60}\n" * 9, budget=budget)
    assert f"Load with: {found.load}\n" in found.text + "\n"
    assert len(found.text.encode()) <= budget


def test_a_line_that_cannot_be_made_right_says_so(folder):
    assert "The load line fails" in preview(folder, "a,b\nx,1\ny,2,3,4\nz,5\n").text


def test_a_conversion_that_fails_is_left_out_and_its_column_is_listed_as_text(folder):
    found = preview(folder, "self,n\n$1,1\n$2,2\n")  # `assign` has a `self` of its own.
    assert loaded(found)["self"] == ["$1", "$2"]
    assert "These need converting: 'self'" in found.text


def test_without_pandas_the_line_is_said_to_be_unchecked(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert "not checked" in preview(folder, "a,b\nx,1\n").text


def test_nothing_in_a_file_is_run_as_code(folder):
    names = ["'+open('made','w').name+'", "x=open('made','w')", "\\", "class", "d[c]", "__debug__"]
    content = "\t".join(names) + "\n" + "$1\t$2\t$3\t4%\t(5)\t6-\n" * 2
    assert list(eval(preview(folder, content).load, {"pd": pd})) == names
    assert not (folder / "made").exists()


def test_a_small_file_is_shown_whole_unless_the_preview_is_brief(folder):
    content = "name,what\n" + "".join(f"row{n},{'word ' * 20}end\n" for n in range(7))
    assert preview(folder, content).text.count(" end'") == 7
    assert preview(folder, content, budget=1200).text.count("'row") == 3


LONG = f"{'an item ' * 25}too,1\n" * 3000


@pytest.mark.parametrize(
    "odd",
    [
        "",
        "\n,\n",
        '"two\nlines",2\n',
        '"big pipe,2\nvalve,3\npipe 3",4\n',
        "# gap\n",
        'a,"$1,200"\n',
    ],
)
def test_a_large_file_is_counted_and_its_middle_is_allowed_for(folder, odd):
    data = loaded(preview(folder, f"Sales\n\nitem,n\n{LONG}{odd}{LONG}Total,9\n"))
    assert len(data["n"]) == 6000 + len(re.findall(r'\d"?\n', odd))


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.json"])
def test_the_rows_of_a_huge_file_are_estimated(folder, monkeypatch, name):
    for module in (delimited, json_records):
        monkeypatch.setattr(module, "MOST_READ", 1000)
    records = [{"item": "an item " * 25, "n": 1}] * 6000
    contents = {
        "t.csv": "item,n\n" + LONG * 2,
        "t.jsonl": "\n".join(map(json.dumps, records)),
        "t.json": json.dumps(records),
    }
    assert "about 6000 rows" in preview(folder, contents[name], name).text


@pytest.mark.parametrize(("count", "indent"), [(3, None), (3, 2), (3000, None), (3000, 2)])
def test_a_json_array_is_previewed_and_counted(folder, count, indent):
    records = [{"zip": f"0{n}", "n": n, "note": "x" * 200} for n in range(count)]
    (folder / "t.json").write_text(json.dumps(records, indent=indent))
    [(_, found)] = Files(folder, [], Privacy.SAMPLES).named_in("Sum t.json")
    assert loaded(found) == pd.DataFrame(records).to_dict("list")


@pytest.mark.parametrize("content", ['{\n"a": {"b": 1}\n}', "[1, 2]", '[{"a": 1}, oops]'])
def test_other_json_is_read_as_text(folder, content):
    (folder / "t.json").write_text(content)
    files = Files(folder, [], Privacy.SAMPLES)
    assert (files.read_file("t.json"), files.named_in("t.json")) == (content, [])


def test_the_text_of_nested_records_can_still_be_read(folder):
    (folder / "t.json").write_text(content := '[{"a": {"b": {"c": 1}}}]')
    files = Files(folder, [], Privacy.SAMPLES)
    assert "with a limit" in files.read_file("t.json")
    assert files.read_file("t.json", limit=10) == content


def test_nan_in_json_is_a_missing_number(folder):
    assert loaded(preview(folder, '[{"n": NaN}, {"n": 1}]', "t.json"))["n"][1] == 1


def test_the_index_of_a_parquet_file_is_not_listed_as_a_column(folder):
    pd.DataFrame({"key": ["a"], "n": [1]}).set_index("key").to_parquet("t.parquet")
    text = preview_table(folder / "t.parquet", "t.parquet", Privacy.SAMPLES).text
    assert "Columns: n (int64)\n" in text and "index of 'key'" in text


def random_table(chance):
    def text(row):
        marks = chance.choices(["", "", " ", ",", ";", '"', "'", "#", "\\", "\n", "é"], k=2)
        # With backslashes alone, a file does not show whether they are escapes.
        marks[0] = marks[0] if row else '"'
        return f"w{marks[0]}x{row}{marks[1]}z"

    makers = {
        "text": text,
        "count": lambda _: chance.randint(-999, 999),
        "share": lambda _: chance.randint(1, 99) / 4,
        "code": lambda row: f"0{row}",
    }
    names = ["count", *chance.sample(["text", "share", "code"], chance.randint(1, 3))]
    chance.shuffle(names)
    rows = chance.randint(4, 30)
    return {name: [makers[name](row) for row in range(rows)] for name in names}


DIALECTS = [
    {},
    {"quoting": csv.QUOTE_ALL},
    {"quoting": csv.QUOTE_NONNUMERIC, "doublequote": False, "escapechar": "\\"},
    {"quoting": csv.QUOTE_NONE, "escapechar": "\\"},
    {"quoting": csv.QUOTE_ALL, "quotechar": "'"},
]


@pytest.mark.parametrize("seed", range(150))
def test_a_random_table_in_a_random_dialect_loads_as_it_was_saved(folder, seed):
    chance = random.Random(seed)
    table, file = random_table(chance), io.StringIO()
    ending = chance.choice(["\n", "\r\n"])
    options = {"delimiter": chance.choice(",;\t|"), **chance.choice(DIALECTS)}
    writer = csv.writer(file, lineterminator=ending, **options)
    comments = chance.choice([0, 0.3])
    for row in [list(table), *zip(*table.values(), strict=True)]:
        if chance.random() < comments:
            file.write(f"# checked, it's {chance.random()}; fine{ending}")
        writer.writerow(row)
    assert loaded(preview(folder, file.getvalue())) == table


@pytest.mark.parametrize(
    "line",
    [
        "pd.read_csv(source).assign(a=open('made', 'w'))",
        "pd.read_csv(source).to_csv('made')",
        "pd.read_csv(source).assign(a=pd.read_csv('other.csv'))",
        "pd.read_csv(source).assign(a=str.__class__)",
    ],
)
def test_nothing_but_a_load_line_is_evaluated(line):
    with pytest.raises(ValueError, match="not a load line"):
        evaluate(line, pandas=None)
