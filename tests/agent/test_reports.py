"""Numbers in a report that a step writes are traced to outputs."""

import pytest

from tests.harness import code, last_said, plan
from tests.scripted import call, say

MEAN = code("mean = 7401.32 / 2\nunprinted = 31 * 41\nprint(mean)")
TEXT = "The mean is 3,700.7 g, which is 12.5% more."


@pytest.mark.parametrize(
    ("name", "writing"),
    [
        ("report.md", f"%%writefile report.md\n# Report\n{TEXT}"),
        ("report.txt", f"text = {TEXT!r}\nopen('report.txt', 'w').write(text)\nprint(text)"),
        ("report.html", f"open('report.html', 'w').write('<p style=\"width: 640px\">{TEXT}</p>');"),
        ("report.md", f"TEXT = '''# Report\n{TEXT}\n'''\nopen('report.md', 'w').write(TEXT);"),
    ],
)
def test_an_invented_number_is_flagged_to_the_model_and_the_user(planner, server, name, writing):
    server.add(plan("a", "b"), MEAN, code(writing), call("read_file", path=name), say("Written."))
    run = planner.run("Work", yes=True)
    assert f"{name}: 12.5%\n" in last_said(server.requests[3])
    assert run.plan.ungrounded == [f"12.5% (in {name})"]


def test_following_the_advice_clears_the_flag(planner, server):
    computed = "open('report.md', 'w').write(f'Mean {mean:.1f}, and {unprinted} in all.');"
    server.add(plan("a", "b"), MEAN, code(f"%%writefile report.md\n{TEXT}"))
    server.add(call("advance", status="redo"), code(computed), say("Written."))
    run = planner.run("Work", yes=True)
    assert 'advance(status="redo")' in last_said(server.requests[3])
    assert (run.status, run.plan.ungrounded) == ("completed", [])


@pytest.mark.parametrize("name", ["rates.csv", "model.py"])
def test_data_and_code_files_are_not_reports(planner, server, name):
    server.add(plan("a"), code(f"%%writefile {name}\nrate\n12.5"), say("Written."))
    assert planner.run("Work", yes=True).plan.ungrounded == []


def test_the_answer_may_quote_what_code_computed_into_a_report(planner, server):
    server.add(plan("a"), code("open('report.md', 'w').write(f'{31 * 41} in all.');"))
    server.add(say("There are 1,271."))
    assert planner.run("Work", yes=True).answer == "There are 1,271."
