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
        "on 7 March 2024, or 7.3.2024",
        "the row -12.5,0.4419",
    ],
)
def test_other_spellings_of_an_output_are_grounded(answer):
    assert ungrounded_numbers(answer, SOURCES) == []


@pytest.mark.parametrize(
    "number", ["3700.9", "3,800", "45%", "1.3M", "2.9e-81", "4000", "88", "0.5"]
)
def test_invented_numbers_are_reported_once_as_written(number):
    assert ungrounded_numbers(f"It is {number}. Yes, {number}, so.", SOURCES) == [number]


@pytest.mark.parametrize(
    ("answer", "flagged"),
    [
        ("The slope is 12.5.", "12.5"),
        ("It fell. The slope was **12.5**.", "12.5"),
        ("r = 12.5", "12.5"),
        ("| slope | 12.5 |", "12.5"),
        ("slope[12.5]", "12.5"),
        ("It moved by +12.5", "12.5"),
        ("The share is -44%.", "-44%"),
        ("It made −$3,701.", "-3,701"),
    ],
)
def test_a_lost_or_added_minus_sign_is_reported(answer, flagged):
    assert ungrounded_numbers(answer, SOURCES) == [flagged]


@pytest.mark.parametrize(
    "answer",
    [
        "A drop of 12.5, so it is 12.5 lower.",
        "It is 12.5 g lighter than before.",
        "The difference is 12.5.",
        "Es fiel um 12,5.",
        "- 44% of them\n- 3,701 g",
        "44%-3701, or 3701 +/-44%",
    ],
)
def test_a_sign_in_words_and_a_dash_that_is_no_sign_are_accepted(answer):
    assert ungrounded_numbers(answer, SOURCES) == []


@given(st.floats(1, 1e9), st.sampled_from([1, -1]))
def test_no_value_grounds_its_opposite(size, sign):
    claim = f"{-sign * size:.2f}"
    assert ungrounded_numbers(f"It is {claim}.", [f"mean {sign * size!r}"]) == [claim]


def test_numbers_in_text_without_spaces_are_checked():
    assert ungrounded_numbers("平均是3701克，最大是9999克", SOURCES) == ["9999"]


@given(st.floats(-1e12, 1e12), st.integers(0, 4))
def test_any_rounding_is_grounded(value, places):
    assert ungrounded_numbers(f"It is {value:,.{places}f} g.", [f"mean {value!r}"]) == []


@given(st.text("0123456789.,e-+=$% k'٣", max_size=30))
def test_a_text_grounds_itself(text):
    assert ungrounded_numbers(text, [text]) == []


@pytest.mark.parametrize(
    "spelling",
    [
        *("1,23 Mio.", "1,2 Millionen", "1.235 Tsd.", "0,0012 Mrd.", "1,23 millones", "1235 mil"),
        *("0,0012 milliards", "0,0012 mil millones", "1,2 milhões", "1,23 mln", "1,2 miljoen"),
        *("1,23 млн", "1235 тыс.", "1,2 миллиона", "12.35 lakh", "0.12 crore", "1.23m", "1,2 M€"),
        *(
            "123.5万",
            "123萬",
            "0.012億",
            "1.2百万",
            "123.5만",
            "123万4567",
            "123만 4,567",
            "123万5千",
        ),
    ],
)
def test_a_scale_in_any_language_is_read_and_a_wrong_number_is_still_reported(spelling):
    assert ungrounded_numbers(f"= {spelling}", ["total 1234567"]) == []
    for other in (1334567, 12345670):
        [flagged] = ungrounded_numbers(f"= {spelling}", [f"total {other}"])
        assert spelling.startswith(flagged)


@pytest.mark.parametrize(
    "spelling", ["1億2346万円", "1억 2천3백만 원", "1.2亿元", "0,12 Milliarden"]
)
def test_a_number_in_several_parts_is_one_number(spelling):
    assert ungrounded_numbers(spelling, ["123456789"]) == []
    assert len(ungrounded_numbers(spelling, ["223456789"])) == 1


def test_a_word_that_only_starts_like_a_scale_is_none():
    assert ungrounded_numbers("1.2 miles, 1.2 minutes", ["1200000 1200"]) == ["1.2"]


def test_a_list_of_scaled_numbers_is_not_one_number():
    assert ungrounded_numbers("12万 34万", ["120000 340000"]) == []
