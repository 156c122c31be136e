"""The model reads whole tables, whole streams and figures in words. The user's view stays."""

import json
import re

import pytest

from jupyter_planner.data.outputs import output_text
from tests.kernel.steps import NoKernel, start_kernel

pytestmark = pytest.mark.kernel

SETUP = """
import multiprocessing, sys, warnings
import matplotlib.pyplot as plt, numpy as np, pandas as pd, polars as pl
numbers = np.arange(19 * 37).reshape(19, 37) + 1000
wide = pd.DataFrame(numbers, columns=[f"column_{n}" for n in range(37)])
polar = pl.DataFrame(numbers, schema=list(wide.columns), orient="row")
sentence = " ".join(f"word{n}" for n in range(100))
def show_wide(_):
    print(wide, flush=True)
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with start_kernel(tmp_path_factory.mktemp("unabridged") / "work") as started:
        assert started.run(SETUP).status == "ok"
        yield started


def read(place, code):
    ran = place.step(code)
    assert ran.failure is None
    return output_text(ran.unabridged)


def has_rows(text, rows):
    """Whether each row is whole, on a line of its own."""
    lines = [re.findall(r"\b1\d{3}\b", line) for line in text.split("\n")]
    return all([str(1000 + 37 * row + n) for n in range(37)] in lines for row in range(rows))


@pytest.mark.parametrize(
    "code",
    [
        "wide",
        "display(wide)",
        "print(wide)",
        "print(f'Sales:\\n{wide}\\nThat is all.')",
        "wide, 'and more'",
        "with pd.option_context('display.max_columns', None, 'display.width', 60): print(wide)",
        "with pd.option_context('display.max_columns', 2, 'display.max_rows', 2): display(wide)",
        "with pd.option_context('display.large_repr', 'info'): print(wide)",
        "with multiprocessing.Pool(1) as _pool: _pool.map(show_wide, [1])",
        "polar",
        "print(polar)",
        "print(np.vstack([numbers, numbers]))",
        "np.vstack([numbers, numbers])",
    ],
)
def test_a_table_of_19_by_37_is_read_whole_and_shown_as_in_a_cell(kernel, code):
    ran = kernel.step(code)
    assert has_rows(output_text(ran.unabridged), 19)
    shown = output_text(ran.outputs)
    assert not has_rows(shown, 1)
    cell = kernel.cell(code, until=lambda outputs: output_text(outputs) == shown)
    assert output_text(cell.outputs) == shown


def test_a_table_of_1_by_24_has_all_its_columns_on_one_line(kernel):
    header = read(kernel, "wide.iloc[:1, :24]").split("\n")[0]
    assert header.split() == [f"column_{n}" for n in range(24)]


def test_a_regression_summary_of_24_terms_is_whole(kernel):
    code = """
import statsmodels.api as sm
x = pd.DataFrame(np.random.default_rng(0).random((99, 24))).add_prefix("term_")
sm.OLS(x.sum(axis=1) ** 2, x).fit().summary()"""
    assert re.findall(r"(?m)^term_(\d+) ", read(kernel, code)) == list(map(str, range(24)))


@pytest.mark.parametrize(
    "table",
    [
        "pd.DataFrame({'a': [%s]})",
        "pd.Series([%s])",
        "pl.DataFrame({'a': [%s]})",
        "pl.Series([%s])",
    ],
)
def test_a_long_cell_is_whole(kernel, table):
    assert kernel.value("sentence") in read(kernel, table % "sentence, 'short'")


def test_all_the_names_of_a_very_wide_table_are_read(kernel):
    assert "'c150'" in read(kernel, "pd.DataFrame(columns=range(300)).add_prefix('c').columns")


@pytest.mark.parametrize("library", ["pd.DataFrame", "pl.DataFrame", "pd.Series", "pl.Series"])
def test_a_long_table_gives_its_ends_and_counts_the_rest(kernel, library):
    text = read(kernel, f"{library}(np.arange(2_000_000) + 5_000_000)")
    ends = [*range(5_000_000, 5_000_010), *range(6_999_990, 7_000_000)]
    assert re.findall(r"\b[56]\d{6}\b", text) == list(map(str, ends))
    assert "1999980 rows in the middle are left out" in text


def test_the_model_gets_no_fewer_rows_than_the_user(kernel):
    code = "with pd.option_context('display.max_rows', None): print(pd.concat([wide] * 10))"
    assert read(kernel, code).count(" 1018 ") == 10


def test_tables_that_are_abridged_alike_are_not_mixed_up(kernel):
    other = "other = wide.assign(column_18=7777)\n"
    first, second = read(kernel, other + "print(wide, 'AND', other)").split("AND")
    assert "7777" not in first and "7777" in second
    assert "7777" not in read(kernel, other + "a, b = str(wide), str(other)\nprint(a)")


def test_the_display_options_are_left_as_they_were(kernel):
    options = "[pd.get_option('display.max_colwidth'), pl.Config.state(if_set=True), str(polar)]"
    before = kernel.value(options)
    kernel.step("print(wide, polar)")
    assert kernel.value(options) == before


@pytest.mark.parametrize(
    "table",
    [
        "logins",
        "logins.rename(columns={'column_1': 'a, b: c'}).rename_axis(columns='field')",
        "pd.concat({'group': logins}, axis=1)",
        "pd.concat([logins, wide], axis=1).T",
        "pd.concat([logins.iloc[0]] * 2)",
        "pl.DataFrame(logins.to_dict('list'))",
        "wide.assign(column_17='password', column_18='swordfish22!')",
        "wide.assign(column_18='x' * 60 + ' postgresql://ann:swordfish@db/x')",
    ],
)
def test_a_credential_in_a_column_that_the_user_is_not_shown_is_redacted(kernel, table):
    kernel.run("logins = wide.copy(); logins.insert(18, 'password', 'swordfish')")
    ran = kernel.step(f"print({table})")
    assert "swordfish" not in json.dumps(ran.unabridged)
    assert "[REDACTED]" in output_text(ran.unabridged)


def test_a_table_that_is_indexed_by_credentials_gets_no_more_rows(kernel):
    table = "pd.Series(range(99), pd.Index([f'fish{n}' for n in range(99)], name='password'))"
    assert "fish50" not in read(kernel, table)


def test_a_long_stream_is_whole_for_the_model_alone(kernel):
    ran = kernel.step("for n in range(40_000): print(n)")
    assert output_text(ran.unabridged).split() == list(map(str, range(40_000)))
    assert "left out" in ran.text


def test_results_between_hundreds_of_warnings_are_all_read(kernel):
    code = "for n in range(300):\n    warnings.warn(f'slow at {n}')\n    print('score', n)"
    results, warned = read(kernel, code).split("\n[stderr]\n")
    assert results.split("\n") == [f"score {n}" for n in range(300)]
    assert warned.count("UserWarning") == 1 and "299 more like it" in warned


def test_chinese_labels_do_not_push_out_the_result(kernel):
    code = """
plt.bar(['北京', '上海', '广州', '深圳'], [4, 3, 2, 1])
plt.title('各城市销售总额')
plt.show()
print('total', 12345)"""
    text = output_text(kernel.step(code).unabridged, 700)
    assert text.startswith('[figure: "各城市销售总额"; x ("北京", "上海", "广州", "深圳")')
    assert text.index("total 12345") < text.index("Glyph")
    assert text.count("Glyph") == 1 and "cut" not in text


def test_a_figure_keeps_its_picture_and_its_description_in_what_is_saved(kernel):
    ran = kernel.step("plt.plot([1, 2], label='sales');")
    for outputs in (ran.outputs, ran.unabridged):
        assert "image/png" in outputs[0]["data"]
        assert 'line "sales" (2 points)' in output_text(outputs)


def test_without_a_kernel_tables_and_figures_are_read_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = read(NoKernel(tmp_path), SETUP + "print(wide)\nplt.plot([1, 2], label='sales');")
    assert has_rows(text, 19)
    assert 'line "sales" (2 points)' in text
