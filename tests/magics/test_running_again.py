"""Other values, a new answer and a killed kernel, through the magics."""

import pytest

from jupyter_planner import load_plan
from tests.harness import code, plan, until
from tests.run.rerunning import GOAL, MONTHLY, SALES, printed
from tests.scripted import say

pytestmark = pytest.mark.kernel

CELL = f"%%plan --yes\n{GOAL}"


def saved(project):
    [path] = (project / "plans").glob("*.ipynb")
    return load_plan(path)


@pytest.fixture
def march(start_kernel, server, project):
    (project / "sales.csv").write_text(SALES)
    server.add(plan(*"abcd"), *MONTHLY, say("The total is 6."))
    kernel = start_kernel()
    assert kernel.run(CELL).status == "ok"
    server.requests.clear()
    return kernel


def test_a_replay_takes_values_and_the_answer_is_written_anew(march, server, project):
    replayed = march.run("%plan replay -p MONTH=04 -p FACTOR=3")
    assert printed(saved(project)) == "04 90\n" and not server.requests
    assert "written for MONTH = '03', FACTOR = 2." in replayed.text
    server.add(say("The total is 90."))
    assert march.run("%plan rewrite").status == "ok"
    assert (saved(project).answer, saved(project).stale) == ("The total is 90.", False)


def test_a_wrong_name_is_one_line_and_no_checklist(march):
    refused = march.run("%plan replay -p MNTH=04")
    assert refused.status == "error" and len(refused.outputs) == 1
    assert "Did you mean MONTH?" in refused.text and march.value("MONTH") == "03"


def test_a_month_that_the_user_sets_is_the_one_that_is_replayed(march, project):
    march.run("MONTH = '04'")
    assert "MONTH was '03', and is now '04'" in march.run("%plan show").text
    assert "Run with MONTH = '04' (was '03')" in march.run("%plan replay").text
    assert printed(saved(project)) == "04 60\n" and march.value("MONTH") == "04"


def test_a_new_kernel_shows_that_a_file_has_changed(march, start_kernel, project):
    (project / "sales.csv").write_text(SALES + "03,4\n")
    shown = start_kernel().run("%plan show")
    assert "sales.csv has changed" in shown.text
    assert 'aria-label="out of date"' in shown.outputs[-1]["data"]["text/html"]


class TestAKillInStepThreeOfFive:
    NOTEBOOK = (
        "import pandas as pd\nsales = pd.read_csv('sales.csv')",
        "targets = pd.DataFrame({'goal': [40]})",
        "bonus = 7",
        "label = input_from_nowhere",
    )
    WAITS = "import time\nopen('began', 'w').close()\ntime.sleep(600)"

    @pytest.fixture
    def kernel(self, start_kernel, server, project):
        """A new one, after the first was killed."""
        (project / "sales.csv").write_text(SALES)
        first = start_kernel()
        first.run("get_ipython().push({'input_from_nowhere': 'x'})")
        for source in self.NOTEBOOK:
            first.run(source)
        titles = "Count", "Double", "Wait", "Hold it against the goal", "Add the bonus"
        server.add(plan(*titles), code("a = len(sales)"), code("b = a * 2"), code(self.WAITS))
        first.start(CELL)
        until((project / "began").exists)
        first.manager.provisioner.process.kill()
        server.requests.clear()
        server.add(code("c = b + 1"))
        return start_kernel()

    def test_what_only_the_last_steps_need_is_rebuilt(self, kernel, server, project):
        server.add(code("d = int(targets.goal[0]) - c"), code("print(d + bonus)"), say("Done."))
        resumed = kernel.run("%plan resume --yes")
        assert printed(saved(project)) == "36\n", resumed.text

    def test_what_is_not_rebuilt_is_named_before_the_model_writes_on(self, kernel, server):
        server.add(code("d = 1"), code("e = 1"), say("Done."))
        said = "This kernel does not have"
        shown = kernel.run("%plan resume --yes").text
        assert said in shown and "label" in shown.partition(said)[2].partition("\n")[0]
        assert said in str(server.requests[0])
