import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.data.grounding import ungrounded_numbers

SOURCES = ["Adelie 3700.662252\nshare 0.4419 change -12.5", "n=1234567 p=2.89e-82 on 2024-03-07"]


@pytest.mark.parametrize(
    "answer",
    [
        "3700.66 g, 3,701 g, 3 700,7 g, 3.700,66 g or about 3,700g",
        "44% or 44.2 % or 44,19 percent",
        "1,234,567 or 1.2M or 1.23 million or 1235k",
        "p = 2.9e-82, or 2.9 × 10^-82, or 3×10⁻⁸² (p < 0.001)",
        "fell by 12.5, or −12.5",
        "1. First\n2) Then, as in step 4 and steps 5-6",
        "col_99, Q8, model9, GPT-8 and out/plot-55.png",
        "on 7 March 2024",
    ],
)
def test_other_spellings_of_an_output_are_grounded(answer):
    assert ungrounded_numbers(answer, SOURCES) == []


@pytest.mark.parametrize(
    "number", ["3700.9", "3,800", "45%", "1.3M", "2.9e-81", "4000", "88", "0.5"]
)
def test_invented_numbers_are_reported_once_as_written(number):
    assert ungrounded_numbers(f"It is {number}. Yes, {number}, so.", SOURCES) == [number]


def test_numbers_in_text_without_spaces_are_checked():
    assert ungrounded_numbers("平均是3701克，最大是9999克", SOURCES) == ["9999"]


@given(st.floats(-1e12, 1e12), st.integers(0, 4))
def test_any_rounding_is_grounded(value, places):
    assert ungrounded_numbers(f"It is {value:,.{places}f} g.", [f"mean {value!r}"]) == []


@given(st.text("0123456789.,e-% k'٣", max_size=30))
def test_a_text_grounds_itself(text):
    assert ungrounded_numbers(text, [text]) == []
