import json
import time
from html import unescape

import pytest

from jupyter_planner.plan.events import Event, EventKind, Usage
from jupyter_planner.plan.model import Cell, Change, PlanStatus, SetupCell
from jupyter_planner.store.folder import Entry
from jupyter_planner.ui.listings import events_bundle, list_bundle
from jupyter_planner.ui.outputs import PLOTLY
from jupyter_planner.ui.run_view import RunView
from jupyter_planner.ui.static_view import StaticView, plan_bundle
from tests.ui.puppet import displayed, printed


def shown_once(run, published):
    view = StaticView(run)
    view.show()
    view.close()
    return published[-1]


def test_one_output_is_updated_and_gets_its_figures_at_the_end(run, published):
    run.busy, run.plan.status = True, PlanStatus.RUNNING
    run.complete(1, "plot()", printed("342 rows"), displayed({"image/png": "AAAA"}))
    view = StaticView(run)
    view.show()
    assert "342 rows" in published[0].html
    assert "<img" not in published[0].html

    with run.changing():
        run.busy, run.plan.status, run.plan.answer = False, PlanStatus.COMPLETED, "Gentoo"
    view.close()
    assert [output.update for output in published] == [False, True]
    assert "base64,AAAA" in published[1].html
    assert "Gentoo" in published[1].data["text/plain"]


def test_a_check_that_is_on_both_a_step_and_its_undone_code_is_listed_once(run, published):
    step = run.plan.steps[0]
    step.checks, step.cells = ["n > 0"], [Cell("n = 1", checks=["n > 0"])]
    assert shown_once(run, published).data["text/plain"].count("Check: n > 0") == 1


def test_a_step_with_a_warning_has_no_green_tick_and_the_header_counts_it(run, published):
    change = Change("joined", "made", "9 × 2", warnings=("rows multiplied",))
    run.complete(1, "joined = a.merge(b)", changes=[change])
    page = shown_once(run, published).data["text/html"]
    assert 'aria-label="completed, with a warning"' in page and "1 warning" in page
    assert 'aria-label="completed"' not in page
    text = published[-1].data["text/plain"]
    assert "⚠ 1. " in text and "✓" not in text


@pytest.mark.parametrize(
    ("warnings", "ungrounded", "tone"),
    [((), [], "completed"), (("rows multiplied",), [], "warned"), ((), ["9"], "warned")],
)
def test_a_completed_plan_is_green_only_without_warnings(run, warnings, ungrounded, tone):
    change = Change("joined", "made", "9 × 2", warnings=warnings)
    run.complete(1, "joined = a.merge(b)", changes=[change])
    run.plan.steps[1:] = []
    run.plan.status, run.plan.answer, run.plan.ungrounded = PlanStatus.COMPLETED, "9", ungrounded
    assert RunView.of(run).tone == tone


def test_an_answer_with_no_code_behind_it_is_not_green(run):
    run.plan.status, run.plan.answer = PlanStatus.COMPLETED, "Gentoo"
    assert RunView.of(run).tone == "warned"


def test_a_plotly_figure_follows_as_its_own_output_once(run, published):
    run.complete(1, "figure", displayed({PLOTLY: {"data": []}}))
    view = StaticView(run)
    view.show()
    view.flush()
    view.close()
    assert [list(output.data) for output in published[1:]] == [[PLOTLY]]


def test_all_code_that_approval_would_run_is_in_view(run, published):
    run.plan.parameters, run.plan.setup = "limit", [SetupCell("prepare")]
    run.plan.steps[0].cells = [Cell("clean", checks=["verify"])]
    output = shown_once(run, published)
    assert output.html.count("<details") == output.html.count(" open>") == 3
    for word in ("limit", "prepare", "clean", "verify"):
        assert word in output.html
        assert word in output.data["text/plain"]


def test_the_values_that_were_lifted_out_of_the_code_can_be_seen(run, published):
    run.plan.status, run.plan.parameters = PlanStatus.COMPLETED, "LIMIT = 3\nsource = 'a.csv'"
    run.complete(1, "kept = read(source)[:LIMIT]")
    output = shown_once(run, published)
    assert " open>" not in output.html
    for text in (unescape(output.html), output.data["text/plain"]):
        assert "LIMIT = 3 · source = 'a.csv'" in text


@pytest.mark.parametrize(
    ("cost", "words"), [(None, "cost unknown"), (0.011, "$0.01"), (0.0004, "<$0.01")]
)
def test_the_header_says_what_was_spent(run, published, cost, words):
    run.usage = Usage(2, 3000, 0, 100, cost)
    assert f"3.1k tokens · {words}]" in shown_once(run, published).data["text/plain"]


def test_a_doubtful_answer_is_flagged(run):
    run.plan.answer, run.plan.stale, run.plan.ungrounded = "About 77.", True, ["77"]
    for text in plan_bundle(run.plan, None).values():
        assert "out of date" in text
        assert "check them: 77" in text


def test_the_list_links_each_plan_and_names_what_is_wrong_with_a_file(tmp_path):
    then = time.time() - 7300
    good = Entry(tmp_path / "plans/a b.ipynb", "a1", "Masses", done=2, total=3, modified=then)
    bad = Entry(tmp_path / "plans/c.ipynb", problem="It is cut short.", modified=then)
    bundle = list_bundle([good, bad], tmp_path)
    assert 'href="plans/a%20b.ipynb"' in bundle["text/html"]
    for text in bundle.values():
        assert all(words in text for words in ("2 of 3", "2 hours ago", "It is cut short."))


def test_events_are_bounded_unless_full():
    body = {"messages": ["é" * 50_000]}
    events = [Event(EventKind.REQUEST, f"Request {n}", {"body": body}) for n in range(300)]
    bounded = events_bundle(events, full=False)["text/html"]
    assert len(bounded) < 1_200_000
    assert "Request 299" in bounded
    assert "--full" in bounded

    full = events_bundle(events[:1], full=True)
    exact = json.dumps({"body": body}, indent=2, ensure_ascii=False)
    assert exact in full["text/plain"]
    assert exact in unescape(full["text/html"])
