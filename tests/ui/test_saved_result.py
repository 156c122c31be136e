"""A saved result that is shown again may come from anyone."""

import pytest

from jupyter_planner.store.user_notebook import SavedResult
from jupyter_planner.ui.saved_result import SAVED, saved_bundle

TEXT = "Sums\n\nIt is 6.\n\nPlan file: plans/sums-a1b2c3.ipynb"


def shown(html, text=TEXT):
    return saved_bundle(SavedResult("plans/sums-a1b2c3.ipynb", html, text))


@pytest.mark.parametrize(
    "markup",
    [
        "<script>evil()</script>",
        "<style>.evil { color: red }</style>",
        '<img src="x" onerror="evil()">',
        '<img src="https://evil.example/seen.png">',
        '<a href="javascript:evil()">link</a>',
        '<div class="evil jpp-saved-evil" style="position: fixed" id="evil">over</div>',
        "<!--jpp-result-->It is 6.</div><script>evil()</script><!--/jpp-result-->",
    ],
)
def test_nothing_in_it_runs_or_loads(markup):
    html = shown(f'<div class="jpp-answer">It is 6.</div>{markup}')["text/html"]
    assert "It is 6." in html and "evil" not in html and "position: fixed" not in html


def test_with_no_html_its_text_stays_text():
    assert "&lt;b&gt;6&lt;/b&gt;" in shown("", f"<b>6</b>\n{TEXT}")["text/html"]


def test_it_keeps_its_looks_and_figures_however_often_it_is_shown():
    kept = '<div class="jpp-answer">6 &lt; 7 <img src="data:image/png;base64,AAAA"></div>'
    once = shown(f'<div class="jpp jpp-static"><style>a {{}}</style>{kept}</div>')
    assert kept in once["text/html"] and once["text/plain"] == f"{SAVED}\n\n{TEXT}"
    assert shown(once["text/html"], once["text/plain"]) == once
