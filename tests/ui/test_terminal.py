import io
import re

import pytest

from jupyter_planner.plan.model import Option, PlanStatus, Question, Step, StepStatus
from jupyter_planner.run.display import Live
from jupyter_planner.ui.static_view import plan_bundle
from jupyter_planner.ui.terminal import TerminalView
from tests.ui.puppet import printed, view_threads_end


class Tty(io.StringIO):
    def isatty(self):
        return True

    @property
    def screen(self):
        """The lines that are left once the cursor's moves have been applied."""
        lines = []
        text = re.sub(r"\x1b\[\d+m", "", self.getvalue())
        for up, line in re.findall(r"\x1b\[(\d+)F\x1b\[J|(.*)\n", text):
            lines = lines[: -int(up)] if up else [*lines, line]
        return lines


@pytest.fixture(autouse=True)
def small_terminal(monkeypatch):
    for name, value in {"TERM": "xterm", "WT_SESSION": "1", "COLUMNS": "40", "LINES": "12"}.items():
        monkeypatch.setenv(name, value)


def work_through(run, stream):
    run.busy, run.plan.status = True, PlanStatus.RUNNING
    view = TerminalView(run, stream, commands=False)
    view.show()
    for number, step in enumerate(run.plan.steps, 1):
        with run.changing():
            step.status, run.live = StepStatus.IN_PROGRESS, Live(activity="writing code")
        view.flush()
        run.complete(number, f"work({number})", printed(f"result {number}"))
        view.flush()
    with run.changing():
        run.busy, run.plan.status, run.plan.answer = False, PlanStatus.COMPLETED, "Gentoo"
    view.flush()
    view.close()


def test_on_a_tty_the_live_lines_go_and_each_result_stays_once(run):
    tty = Tty()
    work_through(run, tty)
    screen = "\n".join(tty.screen)
    assert "writing code" in tty.getvalue()
    assert "writing code" not in screen
    for words in ("work(1)", "result 1", "work(2)", "result 2", "Gentoo"):
        assert screen.count(words) == 1


def test_a_pipe_gets_plain_lines_in_order(run):
    pipe = io.StringIO()
    work_through(run, pipe)
    assert "\x1b" not in pipe.getvalue()
    assert re.search(r"(?s)→ 1\. Clean.*✓ 1\..*result 1.*→ 2\..*result 2.*Gentoo", pipe.getvalue())


def test_the_live_lines_fit_the_screen(run):
    run.busy, run.plan.steps = True, [Step("企鹅" * 40) for _ in range(50)]
    view = TerminalView(run, tty := Tty(), commands=False)
    view.show()
    view.close()
    assert 5 < len(tty.screen) < 12
    assert max(len(line.encode("gbk")) for line in tty.screen) <= 40


def test_a_waiting_run_is_drawn_only_when_asked(run):
    view = TerminalView(run, pipe := io.StringIO(), commands=True)
    view.show()
    with run.changing():
        options = Option("All"), Option("Some", "a few", True)
        run.live = Live(question=Question("Which?", options))
    assert view_threads_end()
    assert pipe.getvalue() == ""
    view.flush()
    view.close()
    assert pipe.getvalue().count("2) Some (recommended) — a few") == 1
    assert "%plan answer NUMBER" in pipe.getvalue()


def test_control_characters_never_reach_the_terminal(run):
    nasty = "a\x1b]0;title\x07\x1b[2J\x9b\x08b"
    run.plan.title = run.plan.steps[0].title = run.plan.context = nasty
    run.live = Live(text=nasty)
    run.complete(1, nasty, printed(nasty))
    work_through(run, tty := Tty())
    shown = plan_bundle(run.plan, None)["text/plain"]
    assert not re.search("[\x1b\x07\x9b\x08]", "".join(tty.screen) + shown)


def test_a_stream_that_is_ascii_or_closed_does_not_stop_the_plan(run):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    work_through(run, stream)
    assert b"? 1. Clean" in stream.buffer.getvalue()
    view = TerminalView(run, stream, commands=False)
    view.show()
    stream.close()
    view.close()
