"""Whatever a model, a table or a file says, it reaches the page as text."""

from dataclasses import replace
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.plan.events import Event, EventKind
from jupyter_planner.plan.model import (
    Cell,
    Change,
    Decision,
    Option,
    Plan,
    PlanStatus,
    Question,
    Remark,
    SetupCell,
    Step,
)
from jupyter_planner.run.display import Attempt, Live, Worker
from jupyter_planner.store.folder import Entry
from jupyter_planner.ui import markup
from jupyter_planner.ui.listings import events_bundle, list_bundle
from jupyter_planner.ui.outputs import output_html, rich_bundle
from jupyter_planner.ui.run_view import RunView
from jupyter_planner.ui.static_view import StaticOutput
from tests.ui.puppet import displayed, printed

MARKUP = "\"'><video src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    @property
    def is_inert(self):
        loads = [v for name, v in self.attributes if name == "src" and not v.startswith("data:")]
        runs = [v for name, v in self.attributes if name.startswith("on") or "script:" in f"{v}"]
        return not (loads or runs or self.tags & {"video", "script", "iframe", "svg", "form"})


def test_markup_in_every_field_stays_text(published):
    m = MARKUP
    error = {"output_type": "error", "ename": m, "evalue": m, "traceback": [m]}
    outputs = [printed(m), error, displayed({"image/png": m, "text/plain": m})]
    cell = Cell(m, [m], outputs, [Change(m, "made", m, warnings=(m,))], ran=True, worker=m)
    step = Step(m, m, [m], m, note=m, checks=[m + "2"], cells=[cell], mark=m)
    plan = Plan(m + "2", m, m, m, PlanStatus.FAILED, m, steps=[step], answer=m, ungrounded=[m])
    plan.decisions, plan.remarks = [Decision(m, m, m)], [Remark(m, m)]
    plan.parameters, plan.setup = m, [SetupCell(m)]
    live = Live(m, text=m, notices=(m,), untrusted=True, model=m, host=m, privacy=m)
    question = Question(m, (Option(m, m),), code=m, reasons=(m,), diff=m, error=m)
    failed, workers = (Attempt(step.id, m, error=m),), (Worker(m, step.id, m, note=m),)
    live = replace(live, question=question, failed=failed, workers=workers)

    for busy in (False, True):
        StaticOutput().draw(RunView(plan, live, file=m, busy=busy), commands=True)
        page = Page(published[-1].html)
        assert page.is_inert
        assert page.text.count(m) > 40


def test_markup_in_listings_stays_text(tmp_path):
    entries = [Entry(tmp_path / "a.ipynb", MARKUP, MARKUP, notebook=MARKUP, problem=MARKUP)]
    events = [Event(EventKind.REPLY, MARKUP, {"text": MARKUP})]
    for bundle in (list_bundle(entries, tmp_path), events_bundle(events, full=True)):
        page = Page(bundle["text/html"])
        assert page.is_inert
        assert MARKUP in page.text


@given(st.text(st.sampled_from(list("<>&\"'\\#$% \n\tab1(é"))))
def test_highlighting_keeps_code_exactly(code):
    assert Page(markup.highlight(code)).text == code


def test_characters_that_disguise_code_are_spelt_out():
    assert Page(markup.code("a = 1 # \u202e \x1b")).text == r"a = 1 # \u202e \x1b"


def test_an_answer_keeps_its_markdown_and_loads_nothing():
    page = Page(markup.markdown("**a** ![b](https://example.org/b.png)\n\n|c|\n|-|\n|d|"))
    assert {"strong", "table"} <= page.tags
    assert "img" not in page.tags


@pytest.mark.parametrize(
    "html",
    [
        "<script>alert(1)</script>kept",
        "<img src='https://example.org/a.png'>kept",
        "<img src='//example.org/a.png'>kept",
        "<a href='javascript:alert(1)'>kept</a>",
        "<svg onload=alert(1)></svg><iframe src=x></iframe>kept",
        "<table><tr><td style='background: url(script:x); position: fixed'>kept</table>",
    ],
)
def test_stored_html_is_sanitised_and_never_handed_to_the_front_end(html):
    output = displayed({"text/html": html})
    page = Page(output_html(output))
    assert page.is_inert
    assert page.text == "kept"
    assert rich_bundle(output, trusted=False) is None
    assert rich_bundle(output, trusted=True)["data"] == {"text/html": html}


def test_html_that_is_all_script_gives_way_to_its_text():
    output = displayed({"text/html": "<div></div><script>draw()</script>", "text/plain": "Chart"})
    assert Page(output_html(output)).text == "Chart"


def test_console_text_keeps_colours_and_the_last_state_of_a_progress_bar():
    html = output_html(printed("10%\r100%\n\x1b[0;31mbad\x1b[0m \x1b[38;5;31mfine\x1b[2K"))
    assert Page(html).text == "100%\nbad fine"
    assert html.count("jpp-red") == 1
