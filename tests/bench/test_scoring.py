import pytest

from tests.bench import scoring

EXPECTED = [["r", "0.21"], ["kind", "significant"]]


@pytest.mark.parametrize(
    ("answer", "right", "stated"),
    [
        ("@r[0.210] @kind[significant]", True, True),
        ("@r[0.3] @r[0.21] @kind[significant]", True, True),
        ("It is significant, at 0.2051.", False, True),
        ("@r[0.21]", False, False),
        ("It is not significant, at 0.21.", False, False),
        ("It is significant, at -0.21.", False, False),
        ("", False, False),
    ],
)
def test_an_answer_needs_every_value_and_only_a_right_one_needs_the_format(answer, right, stated):
    assert scoring.is_right(answer, EXPECTED) == right
    assert scoring.states_the_values(answer, EXPECTED) == stated


def test_each_result_counts_in_one_of_the_four_outcomes():
    common = {"id": 1, "setup": {"mode": "off"}, "status": "completed", "requests": 2, "tokens": 9}
    results = [
        common | {"answer": "@r[0.21] @kind[significant]"},
        common | {"answer": "0.5"},
        common | {"answer": "0.6", "warnings": []},
        common | {"answer": "0.5", "warnings": ["Check it"]},
        common | {"answer": "", "status": "failed", "warnings": ["Not done"]},
    ]
    row = scoring.table(results, {1: EXPECTED}).splitlines()[-1]
    assert row == "| off | 1 of 5 | 1 | 2 | 1 | 1 | 2 | 9 |"
