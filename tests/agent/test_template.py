import pytest

from jupyter_planner.agent.template import Template


@pytest.mark.parametrize(
    ("answer_format", "values", "filled"),
    [
        ("Format: Median price [median], in euros", {"price": "12"}, "Median price [12]"),
        ("Format: rows: <count>; gaps: <count>", {"rows": 3, "gaps": 0}, "rows: 3; gaps: 0"),
        ("Format: total[n], for example total[5]", {"total": "7"}, "total[7]"),
        ("Format: low [a] high [b]", {"low": "1"}, ""),
    ],
)
def test_blanks_are_filled_in(answer_format, values, filled):
    assert Template(answer_format).filled(values) == filled


def test_only_a_format_with_blanks_can_be_ignored():
    assert Template("Format: total [n]").is_ignored_by("The total is 7.")
    assert Template("Format: rows: <n>").is_ignored_by("There are 7 arrows.")
    assert not Template("Format: total [n]").is_ignored_by("total [7]")
    assert not Template("Answer in one sentence.").is_ignored_by("It is 7.")
