import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.data.previews import preview_table
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.errors import PlannerError

HEADER = "name,day,amount\n"
BODY = "Zoë,2024-01-31,1234.5\nBob,2024-02-03,-7.25\nCy,2024-03-04,20\n"
CLEAN = {
    "name": ["Zoë", "Bob", "Cy"],
    "day": list(pd.to_datetime(["2024-01-31", "2024-02-03", "2024-03-04"])),
    "amount": [1234.5, -7.25, 20],
}


def table(days=("2024-01-31", "2024-02-03", "2024-03-04"), amounts=CLEAN["amount"], sep=","):
    rows = [list(CLEAN), *zip(CLEAN["name"], days, map(str, amounts), strict=True)]
    return "".join(sep.join(row) + "\n" for row in rows)


def preview(folder, content, name="t.csv", privacy=Privacy.SAMPLES):
    path = folder / name
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return preview_table(path, str(path), privacy)


def loaded(found):
    assert "\n" not in found.load
    return eval(found.load, {"pd": pd}).to_dict("list")


VARIANTS = {
    "clean": table(),
    "bom": table().encode("utf-8-sig"),
    "utf-16": table(sep="\t").encode("utf-16"),
    "utf-16 without a mark": table().encode("utf-16-le"),
    "windows": table().replace("\n", "\r\n").encode("cp1252"),
    "old mac": table().replace("\n", "\r"),
    "pipes": table(sep="|"),
    "spaced": table(sep=", "),
    "sep line": "sep=;\n" + table(sep=";"),
    "title": "Sales, by day\n\n" + table(),
    "padded title": "Sales,,\nExported,2024-05-01,\n,,\n" + table(),
    "groups": "Who,Sale,Sale\n" + table(),
    "units": HEADER + ",,EUR\n" + BODY,
    "blank rows": HEADER + "\n,,\n" + BODY + ",,\n\n",
    "footnote": table() + "\nSource: the shop\n",
    "trailing separator": table().replace("\n", ",\n"),
    "trailing separator in rows": HEADER + BODY.replace("\n", ",\n"),
    "padded names": "name , day,amount \n" + BODY.replace("Bob", "Bob "),
    "german": table(("31.01.2024", "03.02.2024", "04.03.2024"), ("1.234,5", "-7,25", "20"), ";"),
    "french": table(amounts=("1\u202f234,5", "−7,25", "20"), sep=";"),
    "american": table(("1/31/2024", "2/3/2024", "3/4/2024"), ('"1,234.5"', "-7.25", "20")),
    "accounts": table(amounts=('"$1,234.50"', "($7.25)", "$20.00")),
    "dollars": table(amounts=('"$1,234.50"', "-$7.25", "$20.00")),
    "euros": table(amounts=("1234,5 €", "7,25- €", "20 €"), sep=";"),
    "month names": table(("31 Jan 2024", "3 Feb 2024", "4 Mar 2024")),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_a_variant_loads_as_the_clean_file(tmp_path, content):
    found = preview(tmp_path, content)
    assert loaded(found) == CLEAN
    assert found.ambiguities == []


@pytest.mark.parametrize(
    ("content", "question"),
    [
        (table(("01/02/2024", "03/02/2024", "04/03/2024")), "day first or month first"),
        (table(amounts=("1,234", "7", "20"), sep=";"), "decimals or thousands"),
        (table(amounts=("1.234", "7", "20"), sep=";"), "decimals or thousands"),
        (table(("45322", "45325", "45355")), "serial dates"),
        (table() + "Total,,1247.25\n", "a total"),
        (table() + "Di,2024-05-06,about 3\n", "numbers but for a few"),
        (table() + "Di,Jr,2024-05-06,3\n", "more fields than the header"),
    ],
)
def test_an_ambiguity_is_asked_about(tmp_path, content, question):
    found = preview(tmp_path, content)
    ambiguity = next(each for each in found.ambiguities if question in each.question)
    assert len(ambiguity.options) == 2
    assert ambiguity.question in found.text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,2.5\n3,4.5\n", {"column_1": [1, 3], "column_2": [2.5, 4.5]}),
        ("land,2019,2020\nPeru,5,6\n", {"land": ["Peru"], "2019": [5], "2020": [6]}),
        ("zip,n\n01234,1\n99999,2\n", {"zip": ["01234", "99999"], "n": [1, 2]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("x   y\n1  2.5\n10 3.5\n", {"x": [1, 10], "y": [2.5, 3.5]}),
        ("full name\nAnn Lee\n", {"full name": ["Ann Lee"]}),
        ("a,b\n", {"a": [], "b": []}),
        ("v;n\n1.2.3;1.000,5\n", {"v": ["1.2.3"], "n": [1000.5]}),
        ("имя;n\nМосква столица;1\n".encode("cp1251"), {"имя": ["Москва столица"], "n": [1]}),
        (",a\n0,x\n1,y\n", {"Unnamed: 0": [0, 1], "a": ["x", "y"]}),
        ("it's,class\n5 kg,6 kg\n", {"it's": [5], "class": [6]}),
    ],
)
def test_awkward_tables_keep_their_values(tmp_path, content, expected):
    assert loaded(preview(tmp_path, content)) == expected


@pytest.mark.parametrize("value", ["x12°", "€1x", "✓"])
def test_utf_8_with_symbols_is_not_taken_for_a_code_page(tmp_path, value):
    found = preview(tmp_path, f"t\n{value}\n{value}\n")
    assert loaded(found) == {"t": [value, value]}
    assert "encoding" not in found.text


@pytest.mark.parametrize(
    ("value", "encoding"),
    [
        ("São Paulo", "cp1252"),
        ("山田さくら", "cp932"),
        ("東京", "cp932"),
        ("Łódź", "cp1250"),
        ("Gdańsk", "cp1250"),
        ("Иван", "cp1251"),
        ("Новосибирск", "cp1251"),
    ],
)
def test_a_guessed_code_page_is_reported_with_the_right_one(tmp_path, value, encoding):
    found = preview(tmp_path, f"name,n\n{value},1\n".encode(encoding))
    assert encoding in found.text
    assert "Which encoding" in found.text or "The encoding is a guess" in found.text


@pytest.mark.parametrize("names", [["José", "Müller"], ["Zürich", "£"], ["crème"], ["Zoë", "Peña"]])
def test_a_few_western_names_are_read_as_cp1252(tmp_path, names):
    rows = "".join(f"{name},1\n" for name in names)
    found = preview(tmp_path, f"name,n\n{rows}".encode("cp1252"))
    assert loaded(found)["name"] == names
    assert found.ambiguities == []


def test_a_large_file_is_judged_by_its_start_and_its_end(tmp_path):
    rows = "Ann,01/02/2024,1\n" * 40_000 + "Zoë,02/28/2024,#DIV/0!\nTotal,,40000\n"
    found = preview(tmp_path, (HEADER + rows).encode("cp1252"))
    data = loaded(found)
    assert (data["name"][-1], data["day"][0].month) == ("Zoë", 1)
    assert pd.isna(data["amount"][-1])


def test_a_workbook_is_read_from_its_data_sheet_below_the_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Sales")
    day = datetime.datetime
    for row in (
        *([], ["Report"], [], [None, *CLEAN], [None, "Zoë", day(2024, 1, 31), "1.234,5"], []),
        *([None, "Bob", day(2024, 2, 3), -7.25], [None, "Cy", "2024-03-04", 20]),
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    found = preview(tmp_path, None, "t.xlsx")
    assert loaded(found) == CLEAN
    assert [option.label for option in found.ambiguities[0].options] == ["Sales", "Sheet"]


def write_all(folder, frame):
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_excel(folder / "t.xlsx", index=False)
    frame.to_parquet(folder / "t.parquet")
    frame.to_json(folder / "t.jsonl", lines=True, orient="records", date_format="iso")
    return ["t.csv", "t.xlsx", "t.parquet", "t.jsonl"]


@pytest.mark.filterwarnings("error")
def test_every_format_loads(tmp_path):
    for name in write_all(tmp_path, pd.DataFrame(CLEAN)):
        found = preview(tmp_path, None, name)
        assert loaded(found) == CLEAN
        assert "3 rows x 3 columns" in found.text
        assert "'Zoë'" in found.text


@pytest.mark.parametrize("privacy", [Privacy.SCHEMA, Privacy.STATS])
def test_no_value_is_given_below_samples(tmp_path, privacy):
    frame = pd.DataFrame({"who": ["CANARY"] * 4, "day": ["07/07/1977"] * 4})
    frame["n"] = ["7777", "7777", "7777", "CANARY"]
    found = [preview(tmp_path, None, name, privacy) for name in write_all(tmp_path, frame)]
    assert all("who (" in each.text for each in found)
    assert all(("4 rows" in each.text) == (privacy == Privacy.STATS) for each in found)
    for content in (
        "CANARY report\n\nwho,n\nCANARY,7777\n",
        "CANARY,7777\nBob,1\n",
        "Ann,CANARY@example.org\nBob,bob@example.org\n",
        "CANARY,north\nBob,north\n",
        "CANARY,unknown\nBob,1\nCy,2\nDi,unknown\nEd,3\nFay,4\n",
    ):
        found.append(preview(tmp_path, content, privacy=privacy))
    text = repr(found).replace(str(tmp_path), "")
    assert not any(value in text for value in ("CANARY", "7777", "1977"))


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "t.jsonl"])
@pytest.mark.parametrize("content", [b"", b"CANARY" + bytes(range(256))])
def test_a_broken_file_gets_a_short_error(tmp_path, name, content):
    with pytest.raises(PlannerError, match="Cannot read") as caught:
        preview(tmp_path, content, name)
    assert "CANARY" not in str(caught.value)


@given(
    st.lists(st.tuples(st.text("ab ,;\"'é", min_size=1), st.integers(-(10**8), 10**8)), min_size=1),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_pandas_wrote_loads_again(tmp_path_factory, rows, marks, encoding):
    folder = tmp_path_factory.mktemp("table")
    frame = pd.DataFrame([(f"x{text}x", n / 4) for text, n in rows], columns=["text", "number"])
    frame.to_csv(folder / "t.csv", index=False, sep=marks[0], decimal=marks[1], encoding=encoding)
    assert loaded(preview(folder, None)) == frame.to_dict("list")
