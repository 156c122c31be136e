import json
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.errors import PlannerError
from jupyter_planner.store.files import NOTEBOOK_LIMIT, load_plan, slug
from jupyter_planner.store.replacing import write_atomically
from jupyter_planner.store.sanitising import sanitise
from tests.store.plans import PIXEL, printed, sample, shown, to_notebook

GOOD = json.dumps(to_notebook(sample()), indent=1)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ipynb", GOOD[:900], "truncated"),
        ("a.ipynb", "", "empty"),
        ("a.ipynb", "[1]", "not a notebook"),
        ("a.ipynb", "<html>", "not a notebook"),
        ("a.ipynb", '{"a":' * 5000, "damaged"),
        ("a.ipynb", "\0\1\2", "not UTF-8"),
        ("a.ipynb", GOOD.replace("\n", "\n<<<<<<< HEAD\n", 1), "merge conflict"),
        ("a.ipynb", GOOD.replace('"format": 1', '"format": 2'), "format 2.*Upgrade"),
        ("a.ipynb", GOOD.replace('"id": "abc123"', '"id": "../../x"'), "id should be"),
        ("a.ipynb", GOOD.replace('"approved": true', '"approved": 1'), "approved should be"),
        ("a.ipynb", '{"nbformat": 3, "worksheets": []}', "nbformat 4"),
        ("a.ipynb", '{"cells": [], "metadata": {"kernelspec": {"language": "R"}}}', "in R"),
        ("a.csv", "a,b\n- 1,2", "not a plan"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(PlannerError, match=f"{name}: .*{cause}"):
        load_plan(tmp_path / name)


def test_a_file_past_the_limit_a_folder_and_a_missing_file_are_refused(tmp_path):
    with open(tmp_path / "big.ipynb", "wb") as file:
        file.truncate(NOTEBOOK_LIMIT + 1)
    for name, cause in [("big.ipynb", "limit of 100 MB"), (".", "not a file"), ("no", "Cannot")]:
        with pytest.raises(PlannerError, match=cause):
            load_plan(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_checklist_saved_on_windows_opens(tmp_path, encoding):
    (tmp_path / "Chores.md").write_text("- Café — a\n- b\n", encoding, newline="\r\n")
    plan = load_plan(tmp_path / "Chores.md")
    assert (plan.title, [step.title for step in plan.steps]) == ("Chores", ["Café — a", "b"])


@given(st.text(st.characters(), max_size=300) | st.sampled_from(["CON", "com1", "../..", "😀"]))
def test_any_title_gives_a_name_that_is_valid_on_windows(title):
    name = slug(title)
    assert 0 < len(name.encode()) <= 130
    assert not re.search(r'[<>:"/\\|?*.\s\x00-\x1f]|^-|^(con|prn|aux|nul|com\d|lpt\d)$', name)


def test_a_slug_keeps_whole_words_in_any_script():
    assert slug("Compare: body/mass, 2024!") == "compare-body-mass-2024"
    assert slug("हिन्दी 企鹅 Größe") == "हिन्दी-企鹅-größe"
    assert slug("penguins " * 20) == "-".join(["penguins"] * 5)


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_replacing_a_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "a.md"
    path.touch(0o600)
    write_atomically(path, "é\n")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == ("é\n".encode(), 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_sanitising_keeps_tables_and_bitmaps_and_nothing_active():
    html = (
        '<style>p{}</style><script>go()</script><table class="dataframe" onclick="go()">'
        '<tr><td colspan="2">1</td></tr></table><img src="http://x/y"><a href="javascript:go()">a'
    )
    active = ["application/javascript", "image/svg+xml", "application/vnd.jupyter.widget-view+json"]
    table, figure, script, stream = sanitise(
        [
            shown({"text/html": html}),
            shown({"image/png": PIXEL, "image/gif": '" onload="go()'}),
            shown(dict.fromkeys(active, "go()") | {"text/html": "<div><script>go()</script>"}),
            printed("<b>"),
        ]
    )
    clean = table["data"]["text/html"]
    assert '<table class="dataframe">' in clean and '<td colspan="2">1' in clean
    assert not re.search("go|http|p{}", clean)
    assert figure["data"] == {"image/png": PIXEL}
    assert list(script["data"]) == ["text/plain"] and stream == printed("<b>")
