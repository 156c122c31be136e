"""Whatever in-place changes a step makes, undo brings back equal values in the same objects."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jupyter_planner.kernel.undo.journal import Journal
from tests.kernel.undo.notebook import PLENTY, Notebook

SETUP = """
from collections import deque, OrderedDict
from types import SimpleNamespace
df = pd.DataFrame({
    "a": [3, 1, 2, 4], "b": [1.5, None, 2.5, 0.5], "c": [9.0, 8.0, 7.0, 6.0], "s": list("wxyz"),
    "k": pd.Categorical(list("uvuv")), "n": pd.array([1, None, 3, 4], dtype="Int64"),
    "t": pd.date_range("2020", periods=4, tz="UTC"), "cells": [[1], [2], [3], [4]],
    "arrow": pd.array([1, 2, None, 4], dtype="int64[pyarrow]"),
})
alias, column, series = df, df["c"], pd.Series([1.0, None, 3.0], name="v")
labels = df.index
arr = np.arange(12.0).reshape(3, 4)
view, wrapped = arr[1:, ::2], pd.DataFrame(arr, copy=False)
masked = np.ma.array([1, 2, 3], mask=[0, 1, 0])
records = np.zeros(3, dtype=[("x", "i1"), ("y", "f8")])
pf, ps = pl.DataFrame({"a": [3, 1, 2], "s": ["x", None, "z"]}), pl.Series("p", [2.0, 1.0, None])
items, queue, seen, ordered = [3, 1, [2]], deque([1, 2]), {1, 2}, OrderedDict(a=1, b=2)
box = {"df": df, "pf": pf, "pair": (arr, items), "thing": SimpleNamespace(n=1, data=series)}
def tweak(i):
    df.loc[df.index[0], "a"] = i
    items.append(i)
"""
EDITS = """
df.loc[df.index[0], "b"] = {i}
alias.iloc[1, 0] = {i}
df["new"] = {i}
df["a"] = df["a"].astype(float) + {i}
df["c"] *= {i}
del df["s"]
df.dropna(inplace=True)
df.fillna({{"b": {i}, "n": {i}}}, inplace=True)
df.sort_values("a", inplace=True)
df.rename(columns={{"b": "B"}}, inplace=True)
df.set_index("t", inplace=True)
df.index.name = "i{i}"
df.columns.name = "c{i}"
df.attrs["x"] = {i}
df.loc[99] = df.iloc[0]
df.loc[df.index[0], "k"] = "v"
df.loc[df.index[0], "s"] = "q{i}"
df.loc[df.index[0], "arrow"] = {i}
df.loc[df.index[0], "t"] = pd.Timestamp("1999", tz="UTC")
df["c"].array[0] = {i}
df["n"].array[1] = {i}
df["s"].array[1] = "r{i}"
df["arrow"].array[1] = {i}
df["k"].values[0] = "v"
raw = df["b"].to_numpy(); raw.flags.writeable = True; raw[0] = {i}
df["cells"].iloc[0].append({i})
df["cells"].apply(lambda cell: cell.append({i}))
df.values
df = df.head(3)
column.iloc[0] = {i}
column += {i}
column.replace(9.0, "text", inplace=True)
series.name = "v{i}"
series[5] = {i}
box["thing"].data.fillna({i}, inplace=True)
box["thing"].n = {i}
box["df"].insert(0, "first{i}", {i})
box["pair"][0][0, 0] = {i}
box.pop("pf")
arr *= {i}
arr.shape = (4, 3)
arr.flags.writeable = False
np.negative(arr, out=arr)
view[0] = {i}
view.base[0] = {i}
wrapped.iloc[0, 0] = {i}
masked[0] = np.ma.masked
masked[1] = {i}
records["y"] += {i}
pf[0, "a"] = {i}
pf.extend(pf.clone())
pf.drop_in_place("s")
pf.insert_column(0, pl.Series("z{i}", range(pf.height)))
pf.columns = [name + "x" for name in pf.columns]
ps[0] = {i}
ps.sort(in_place=True)
ps.append(ps.clone())
items[2].append({i})
items.reverse()
queue.rotate()
seen.add({i})
ordered.move_to_end("a")
tweak({i})
made = [df, arr]
del series
globals()["it" + "ems"].clear()
""".strip().splitlines()


def tolerant(lines):
    """An earlier edit may have made a later one impossible."""
    return "\n".join(f"try:\n    {line}\nexcept Exception:\n    pass" for line in lines)


edits = st.builds(lambda e, i: e.format(i=i), st.sampled_from(EDITS), st.integers(5, 9))
steps = st.lists(edits, min_size=1, max_size=5).map(tolerant)


@pytest.mark.parametrize("edit", EDITS)
def test_each_edit_is_noticed_and_undone(edit):
    notebook = Notebook(SETUP)
    before = notebook.picture()
    snapshot = notebook.step(edit.format(i=7))
    after = notebook.picture()
    assert bool(snapshot.touched) == (after != before) == (edit != "df.values")
    assert snapshot.changed_since() == []
    assert snapshot.restore() == []
    assert notebook.picture() == before


@given(steps)
def test_a_failed_attempt_is_rolled_back(code):
    notebook = Notebook(SETUP)
    before = notebook.picture()
    assert notebook.attempt(code).restore() == []
    assert notebook.picture() == before


@given(st.lists(steps, min_size=1, max_size=4), st.integers(0, 3))
@example(["df.loc[99] = df.iloc[0]"] * 2 + ["df['k'].array[0] = 'v'"], 0)
def test_undo_goes_back_to_before_any_step(codes, back_to):
    notebook, journal, pictures = Notebook(SETUP), Journal(PLENTY), []
    for number, code in enumerate(codes):
        pictures.append(notebook.picture())
        snapshot = journal.take(notebook, code)
        notebook.run(code)
        journal.keep(str(number), snapshot)
    back_to %= len(codes)
    keys = [str(number) for number in range(back_to, len(codes))]
    assert journal.conflicts(keys) == []
    assert journal.undo(keys) == []
    assert notebook.picture() == pictures[back_to]
