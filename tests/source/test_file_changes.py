"""The cell that changes a file does what was foreseen, whatever the text, and can run twice."""

import tempfile
from itertools import pairwise
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from IPython.core.inputtransformer2 import TransformerManager

from jupyter_planner.source.file_changes import (
    FileChange,
    change_in,
    changes_between,
    made_repeatable,
)

PIECES = ["a", "b", "a\n", "b\n", "\n", "\r\n", "\r", "'", "'''", '"', "\\", "é", "\t", "\x0c"]
PIECES += ["\u2028", "%ls\n", "!x?\n", ">>> a\n", "In [1]: a\n", "... b\n", "...", "...: ", " "]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def run(change, folder):
    code = change.code.replace("'a.txt'", repr(str(folder / "a.txt")), 1)
    exec(TransformerManager().transform_cell(code), {})
    return (folder / "a.txt").read_bytes().decode()


def between(before, after):
    return next(changes_between("a.txt", before, after))[0]


@settings(max_examples=400)
@given(texts, texts, texts, texts)
def test_it_gives_the_new_text_once_and_twice(head, old, new, tail):
    before, after = head + old + tail, head + new + tail
    change = between(before, after)
    assert change_in(change.code) == change
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.txt").write_bytes(before.encode())
        assert run(change, Path(folder)) == run(change, Path(folder)) == after


@settings(max_examples=200)
@given(st.lists(st.text("ab\n", max_size=8), min_size=2, max_size=5))
def test_a_series_of_changes_can_run_twice(versions):
    changes = []
    for before, after in pairwise(versions):
        changes = made_repeatable([*changes, between(before, after)], after)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.txt").write_text(versions[0])
        for _ in range(2):
            assert [run(change, Path(folder)) for change in changes][-1] == versions[-1]


def test_a_checkout_with_other_line_endings_takes_the_change_and_keeps_them(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"a\r\nb\r\n")
    assert run(between("a\nb\n", "a\nc\n"), tmp_path) == "a\r\nc\r\n"


def test_a_cell_that_does_anything_else_is_not_taken_for_one():
    code = FileChange("a.py", "a", "b", imports=("from a import b as c",)).code
    assert change_in(code)
    for other in (code + "\nimport os", code.replace("file.exists()", "file.unlink()"), code[:60]):
        assert change_in(other) is None
