import json
import os
import re

import pytest

from jupyter_planner.data import files as files_module
from jupyter_planner.data import places, search
from jupyter_planner.data.files import Files, project_root
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.errors import PlannerError

NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "source": "About CANARY"},
        {
            "cell_type": "code",
            "source": ["load(\n", "'CANARY')"],
            "outputs": [{"output_type": "stream", "name": "stdout", "text": ["CANARY out"]}],
        },
    ]
}
CONTENTS = {
    "project/pyproject.toml": "",
    "project/.env": "HIDDEN=1",
    "project/secrets.toml": "HIDDEN=1",
    "project/env/pyvenv.cfg": "",
    "project/env/lib.py": "HIDDEN",
    "project/data/sales 2024.csv": "who,n\nCANARY,1\n",
    "project/data/notes.txt": "CANARY",
    "project/src/load.py": "def load(who='CANARY'):  # CANARY\n    pass\n",
    "project/notebooks/old.ipynb": json.dumps(NOTEBOOK),
    "project-other/outside.csv": "HIDDEN,n\nx,1\n",
}


@pytest.fixture
def folder(tmp_path):
    for name, content in CONTENTS.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    return tmp_path / "project/notebooks"


@pytest.fixture
def files(folder):
    return Files(folder, [], Privacy.SAMPLES)


def test_the_project_is_never_the_home_folder(folder, monkeypatch):
    assert project_root(folder) == folder.parent
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder.parent))
    assert project_root(folder) == folder


def test_paths_are_shown_as_the_notebook_would_spell_them(files):
    assert files.ls().endswith("The project starts at ../")
    assert "../data/sales 2024.csv (" in files.ls("../data")
    for pattern in ("*.csv", "**/*.CSV", "../data/s*", "../**/*.csv", "data/*.csv"):
        assert files.glob(pattern).startswith("../data/sales 2024.csv"), pattern
    assert files.grep("def load(", "..").startswith("../src/load.py:1: def load(")
    assert "../src/load.py:1" in files.grep("def load")
    assert "pd.read_csv('../data/sales 2024.csv')" in files.read_file("../data/sales 2024.csv")
    assert "load(\n'CANARY')\n--- output\nCANARY out" in files.read_file("old.ipynb")


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("../../project-other/outside.csv", "outside the project"),
        ("../../project-other/absent.csv", "outside the project"),
        ("../.env", "credentials"),
        ("absent.txt", "There is no"),
        ("a\0b", "Cannot read"),
        ("x" * 5000, "Cannot read|There is no"),
    ],
    ids=["outside", "absent outside", "credentials", "absent", "nul", "long"],
)
def test_bad_paths_are_refused(files, path, reason):
    for tool in (files.ls, files.read_file, lambda path: files.grep("x", path)):
        with pytest.raises(PlannerError, match=reason):
            tool(path)


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_links_and_pipes_lead_nowhere(folder, files):
    (folder / "out").symlink_to(folder / "../../project-other")
    (folder / "plain.txt").symlink_to(folder / "../.env")
    (folder / "up").symlink_to(folder.parent)
    (folder / "loop").symlink_to(folder / "loop")
    os.mkfifo(folder / "pipe.csv")
    for path in ("out/outside.csv", "plain.txt", "loop", "pipe.csv"):
        with pytest.raises(PlannerError):
            files.read_file(path)
    assert files.grep("HIDDEN", "..") == "No match."
    assert not re.search("outside|plain|secrets|lib.py", files.glob("*") + files.ls())
    assert files.named_in("outside.csv, out/outside.csv and pipe.csv") == []


def test_read_paths_open_other_folders(folder):
    files = Files(folder, [folder / "../../project-other"], Privacy.SAMPLES)
    assert "HIDDEN" in files.read_file("../../project-other/outside.csv")
    assert len(files.named_in("outside.csv")) == 1


@pytest.mark.parametrize("privacy", [Privacy.SCHEMA, Privacy.STATS])
def test_no_value_is_given_or_confirmed_below_samples(folder, privacy):
    files = Files(folder, [], privacy)
    text = "".join(map(files.read_file, ("old.ipynb", "../src/load.py", "../data/sales 2024.csv")))
    assert "def load(who=" in text
    assert "CANARY" not in text
    assert files.grep("CANARY", "..") == files.grep("ABSENT", "..")
    assert files.grep("def load", "..").startswith("../src/load.py:1\n")
    for path, offset in (("../data/notes.txt", 0), ("../data/sales 2024.csv", 1)):
        with pytest.raises(PlannerError, match="privacy level"):
            files.read_file(path, offset)


def test_a_search_cannot_confirm_a_credential(folder, files):
    (folder / "db.py").write_text("password = 'hunter'\n")
    assert files.grep("'hunt") == "No match."
    assert "hunter" not in files.read_file("db.py")


def test_pages_cover_a_file_within_the_budget(folder, files):
    lines = [f"línea {n}" for n in range(1000)]
    (folder / "long.txt").write_text("\n".join(lines), encoding="utf-8")
    seen, more = [], True
    while more:
        page = files.read_file("long.txt", len(seen))
        assert len(page.encode()) <= 3500
        more = re.search(r"\n\[[\d,]+ more lines?: read_file with offset=(\d+)\]", page)
        seen += page[: more.start() if more else None].split("\n")
        assert not more or int(more[1]) == len(seen)
    assert seen == lines


def test_a_data_dictionary_is_whole_in_one_read(folder, files):
    text = "\n\n".join(f"## field {n}\n" + f"meaning {n} " * 310 for n in range(6))
    (folder / "dictionary.md").write_text(text)
    assert files.read_file("dictionary.md", budget=35_000) == text


def test_a_cut_says_how_many_lines_are_left_and_where_they_start(folder, files):
    (folder / "a.txt").write_text("".join(f"{n}\n" for n in range(10)))
    assert files.read_file("a.txt", 2, 3) == "2\n3\n4\n[5 more lines: read_file with offset=5]"
    assert files.read_file("a.txt", 8, 3) == "8\n9"


def test_a_line_that_is_longer_than_the_budget_is_given_whole(folder, files):
    line = " ".join(map(str, range(2000)))
    (folder / "a.txt").write_text(f"first\n{line}\nlast")
    assert files.read_file("a.txt", budget=100).startswith("first\n[2 more lines")
    assert files.read_file("a.txt", 1, budget=100).startswith(f"{line}\n[1 more line:")


def test_a_search_shows_the_part_of_a_long_line_that_matches(folder, files):
    (folder / "a.txt").write_text("hay " * 500 + "needle" + " hay" * 500)
    assert re.fullmatch(r"a.txt:1: ….*needle.*… \[of 4,006 characters\]", files.grep("needle"))


def test_long_listings_are_whole_or_count_what_is_left_out(folder, files, monkeypatch):
    (folder / "many").mkdir()
    for n in range(300):
        (folder / f"many/a_rather_long_name_{n}.txt").write_text("needle")

    def listings():
        return files.ls("many"), files.glob("many/*.txt"), files.grep("needle")

    assert [result.count("a_rather") for result in listings()] == [300] * 3
    monkeypatch.setattr(files_module, "WHOLE", 10_000)
    for result in listings():
        assert len(result.encode()) <= 10_000
        assert f"... {300 - result.count('a_rather')} more" in result
    monkeypatch.setattr(places, "_MOST_ENTRIES", 20)
    assert "Not every file" in files.glob("*.txt")


def test_braces_in_a_pattern_match_braces(folder, files):
    (folder / "a.txt").write_text("error\nerror {e}\n")
    assert files.grep("error {e}", "a.txt") == "a.txt:2: error {e}"


@pytest.mark.parametrize("pattern", ["(a|aa)+$", "(a{1000}){1000}"])
def test_a_catastrophic_pattern_is_stopped(folder, files, monkeypatch, pattern):
    monkeypatch.setattr(search, "_SECONDS", 0.5)
    (folder / "a.txt").write_text("a" * 60 + "!")
    with pytest.raises(PlannerError, match="simpler pattern"):
        files.grep(pattern, "a.txt")


@pytest.mark.parametrize(
    "goal", ["Sum sales 2024.csv.", "Use `../data/sales 2024.csv`", "读取data/Sales 2024.csv文件"]
)
def test_a_goal_names_a_table_by_path_or_by_name(files, goal):
    ((shown, preview),) = files.named_in(goal)
    assert shown == "../data/sales 2024.csv"
    assert "who (text)" in preview.text


def test_a_goal_may_name_a_file_that_is_yet_to_be_made(files):
    assert files.named_in("Write wholesales 2024.csv and result.parquet") == []
