"""Reading a value as its parameter's type, and writing it into the parameters cell."""

import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner import PlannerError
from jupyter_planner.source.values import (
    as_text,
    checked,
    from_pairs,
    is_same,
    parameter_values,
    with_values,
)

CELL = """\
# What to report on
MONTH = "03"  # As in the file
TOP: int = 5
SHARE = 0.5
STRICT = True
REGIONS = ["north"]
YEARS = [2019, 2020]
OUT = f"report-{MONTH}.csv"
"""
numbers = st.floats(allow_nan=False, allow_infinity=False)
words = st.text(max_size=12)
values = st.fixed_dictionaries(
    {},
    optional={
        "MONTH": words,
        "TOP": st.integers(),
        "SHARE": numbers,
        "STRICT": st.booleans(),
        "REGIONS": st.lists(words, max_size=3),
        "YEARS": st.lists(st.integers(), max_size=3),
    },
)


@pytest.mark.parametrize(
    ("name", "given", "read"),
    [
        ("MONTH", "04", "04"),
        ("MONTH", "__import__('os')", "__import__('os')"),
        ("MONTH", datetime.date(2019, 4, 1), "2019-04-01"),
        ("MONTH", Path("a.csv"), "a.csv"),
        ("TOP", " 07 ", 7),
        ("TOP", np.int64(7), 7),
        ("SHARE", "1", 1.0),
        ("SHARE", 1, 1.0),
        ("STRICT", "False", False),
        ("STRICT", "no", False),
        ("REGIONS", "north, south", ["north", "south"]),
        ("REGIONS", "[north, south]", ["north", "south"]),
        ("REGIONS", '["a, b"]', ["a, b"]),
        ("YEARS", "2021", [2021]),
        ("YEARS", (2021, 2022), [2021, 2022]),
    ],
)
def test_a_value_is_read_as_its_parameters_type(name, given, read):
    assert is_same(checked(CELL, {name: given})[name], read)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("MONTH", 4),
        ("MONTH", None),
        ("TOP", True),
        ("TOP", ""),
        ("TOP", "1,000"),
        ("SHARE", "0,5"),
        ("SHARE", "nan"),
        ("STRICT", "maybe"),
        ("YEARS", "2021, soon"),
        ("YEARS", "[2021"),
        ("YEARS", "[[2021]]"),
        ("OUT", "other.csv"),
    ],
)
def test_a_wrong_one_gets_the_list_of_right_ones(name, given):
    with pytest.raises(PlannerError, match=r"MONTH \(text\), TOP \(a whole number\)"):
        checked(CELL, {name: given})


def test_a_pair_is_split_at_its_first_equals_sign():
    assert from_pairs(["WHERE=a=1", "EMPTY="]) == {"WHERE": "a=1", "EMPTY": ""}
    with pytest.raises(PlannerError, match="NAME=VALUE"):
        from_pairs(["MONTH"])


@given(values)
def test_the_cell_runs_to_the_new_values_and_keeps_its_other_lines(new):
    cell, names = with_values(CELL, new), {}
    exec(cell, names)
    wanted = parameter_values(CELL) | new
    assert all(is_same(names[name], value) for name, value in wanted.items())
    assert parameter_values(cell) == wanted and names["OUT"] == f"report-{wanted['MONTH']}.csv"
    assert cell.startswith("# What to report on\n") and "  # As in the file\n" in cell


@given(values)
def test_what_a_field_shows_is_read_back_as_it_was(new):
    read = checked(CELL, {name: as_text(value) for name, value in new.items()})
    assert all(is_same(read[name], value) for name, value in new.items())
