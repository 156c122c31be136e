"""TeX in an answer is typeset, and money is not."""

import pytest

from jupyter_planner.ui import markup
from tests.ui.test_markup import Page


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (r"$\bar{x}$", "x¯"),
        ("$p < 0.05$ and $n$", "p<0.05 and n"),
        ("$a_i * b_j * c$", "ai*bj*c"),
        ("$[0, 1]$", "[0,1]"),
        (r"\(R^2\)", "R2"),
        ("$$\n\\frac{a}{b}\n$$", "ab"),
        (r"\[ y = 2x \]", "y=2x"),
        ("It costs $5, where $k$ is 2", "It costs $5, where k is 2"),
    ],
)
def test_tex_is_typeset(answer, shown):
    page = Page(markup.markdown(answer))
    assert "math" in page.tags
    assert page.text.strip() == shown


@pytest.mark.parametrize(
    "answer",
    [
        "$120 and $450",
        "$5-$10, or $5/$6",
        "Price ($) and cost ($)",
        "Price ($) = cost ($) + tax",
        "From US$5 to US$ 9",
        "$1.2M (in k$)",
        "5$ or 10$",
        "Rated $$ or $$$",
        r"$\frac{1}{$",
        r"$\newcommand{\a}{b}\a$",
    ],
)
def test_money_and_tex_that_cannot_be_typeset_stay_as_written(answer):
    assert Page(markup.markdown(answer)).text.strip() == answer


def test_code_and_escapes_are_left_to_markdown():
    page = Page(markup.markdown(r"`$x$` \$y\$ \[1\]"))
    assert page.text.strip() == "$x$ $y$ [1]"


@pytest.mark.parametrize(
    "tex",
    [
        r"\text{<video src=x onerror=alert(1)>}",
        r"\text{&lt;video src=x&gt;}",
        r"\href{https://example.org}{x}",
        r"\style{background:url(https://example.org)}{x}",
        r'\text{"><video src=x>}',
    ],
)
def test_a_formula_cannot_run_link_or_load_anything(tex):
    page = Page(markup.with_tex_fallback(markup.markdown(f"${tex}$")))
    assert "math" in page.tags
    assert not page.tags & {"video", "a"}
    assert not {name for name, _ in page.attributes} & {"href", "src", "style", "onerror"}
