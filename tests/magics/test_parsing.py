import pytest

from jupyter_planner.arguments import HelpShown
from jupyter_planner.magics.parsing import VERBS, line_options


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("flag", ["--help", "-h"])
def test_every_command_has_help(verb, flag, capsys):
    with pytest.raises(HelpShown):
        line_options(f"{verb} {flag}", lambda _: False)
    assert capsys.readouterr().out.startswith(f"usage: %plan {verb} [options] [PLAN]")


@pytest.mark.parametrize(
    ("words", "plan", "reason"),
    [
        ("", "", ""),
        ("it isn't the median", "", "it isn't the median"),
        ("a1b2c3", "a1b2c3", ""),
        ("tidy --out run", "tidy", ""),
        ("plans/gone.ipynb", "plans/gone.ipynb", ""),
        ("--id tidy too slow", "tidy", "too slow"),
    ],
)
def test_reject_takes_a_plan_or_a_reason(words, plan, reason):
    _, options = line_options(f"reject {words}", lambda name: name == "tidy")
    assert (options["id"], options["text"]) == (plan, reason)
