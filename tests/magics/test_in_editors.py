"""VS Code and Colab. `make test-oldest` runs these again on Colab's pins, with ipykernel 6."""

import json
from contextlib import ExitStack, closing

import pytest

from tests.harness import code, last_said, plan
from tests.magics.editors import IMPATIENT, MANAGER, WIDGET, Colab, VsCode
from tests.run.editing import edit_cell
from tests.scripted import call, error, say

pytestmark = pytest.mark.kernel

LATER = "ahead = True"


@pytest.fixture
def open_in(project):
    with ExitStack() as stack:

        def start(kind):
            editor = stack.enter_context(closing(kind(project)))
            assert editor.run(f"%load_ext jupyter_planner\n{IMPATIENT}").status == "ok"
            return editor

        yield start


def settle(editor, status):
    assert editor.value("run.wait().status") == status, editor.value("run.reason")


@pytest.mark.parametrize("kind", [VsCode, Colab])
def test_no_later_cell_runs_until_the_plan_has_finished(open_in, server, kind):
    editor = open_in(kind)

    def is_held_back(source, says):
        [ended] = editor.run_all(source, LATER)
        return ended.status == "error" and says in ended.text and "Traceback" not in ended.text

    server.add(call("ask_user", question="Which?", options=["A", "B"]), plan("One", "Two"))
    assert is_held_back("%%plan --out run\nWork", "no later cell runs before the plan")
    settle(editor, "waiting")
    assert is_held_back("%plan answer 1", "The plan is waiting for your review.")
    server.add(code("one = 1"), error(401))
    assert is_held_back("%plan approve", "The plan has stopped.")
    server.add(call("advance", status="failed", stop=True))
    assert is_held_back("%plan resume", "The plan has failed.")
    assert editor.value("'ahead' in globals()") is False

    server.add(code("two = 2"), say("Done."))
    assert [one.status for one in editor.run_all("%plan retry 2", LATER)] == ["ok", "ok"]
    replayed = editor.run_all("%%plan\nWork", "print(one + two, end='', flush=True); print()")
    assert replayed[-1].text == "3\n"


def test_a_saved_plan_that_fails_holds_back_a_run_all(open_in, server, project):
    (project / "n.txt").write_text("2")
    server.add(plan("Read"), code("n = int(open('n.txt').read())"), say("Done."))
    first = open_in(VsCode)
    first.run("%%plan --yes --out run\nWork")
    settle(first, "completed")
    first.run("run.close()")

    (project / "n.txt").write_text("two")
    [ended] = open_in(VsCode).run_all("%%plan\nWork", LATER)
    assert ended.status == "error"


def test_a_widget_that_appears_late_has_the_whole_plan_and_can_approve_it(open_in, server):
    editor = open_in(VsCode)
    server.add(plan("Count"), code("n = 3"), say("Done."))
    shown = editor.run("%%plan --out run\nWork")
    settle(editor, "review")

    editor.tell(shown, kind="hello", page="late", serial=0)
    assert "Count" in json.dumps(editor.hear("patch"))
    editor.hear("reply")
    editor.tell(shown, kind="commands", commands=[["Approve", {}]], page="late", serial=1)
    assert "error" not in editor.hear("reply")
    settle(editor, "completed")
    assert editor.value("n") == 3


def test_in_colab_a_plan_is_drafted_approved_repaired_undone_and_replayed(open_in, server, project):
    (project / "sales.csv").write_text("region,amount\nnorth,1\nnorth,2\nsouth,4\n")
    load = "import pandas as pd\nsales = pd.read_csv('sales.csv')"
    colab = open_in(Colab)
    colab.run(load)
    server.add(plan("Double", "Total"))
    drafted = colab.run("%%plan --out run\nTotal the doubled sales")
    settle(colab, "review")
    [about] = [o["metadata"][WIDGET] for o in drafted.outputs if WIDGET in o.get("data", {})]
    assert about["colab"]["custom_widget_manager"]["url"] == MANAGER

    server.add(
        code("sales['amount'] *= 2\nimport not_installed"),
        code("sales['amount'] *= 2"),
        code("total = int(sales.amount.sum())\ntotal"),
        say("The total is 14."),
    )
    approved = colab.run("%plan approve")
    assert approved.status == "ok" and "The total is 14." in approved.text
    assert "No module named 'not_installed'" in last_said(server.requests[2])
    assert colab.value("total") == 14

    colab.run("%plan undo 1")
    assert colab.value("[sales.amount.tolist(), 'total' in globals()]") == [[1, 2, 4], False]
    server.add(say("The total is 14."))
    assert colab.run("%plan resume").status == "ok"
    colab.run("run.close()")

    asked = len(server.requests)
    replayed = open_in(Colab).run_all(load, "%%plan\nTotal the doubled sales", "print(total)")
    assert (replayed[-1].text, len(server.requests)) == ("14\n", asked)


def test_colabs_cell_ids_tell_which_failed_cell_has_run_since(open_in, server):
    colab = open_in(Colab)
    colab.cell = "imports"
    assert colab.run("import not_installed").status == "error"
    server.add(edit_cell(3, "import json"), say("It is json."))
    colab.run("%plan fix --out run")
    settle(colab, "waiting")
    assert "No module named 'not_installed'" in last_said(server.requests[0])
    colab.run("%plan stop")

    colab.cell = "imports"
    colab.run("answer = sum(range(7)) * 2")
    assert "There is nothing to fix" in colab.run("%plan fix").text


def test_config_takes_a_client_that_the_user_built(open_in, server, project, monkeypatch):
    monkeypatch.delenv("JUPYTER_PLANNER_BASE_URL")
    editor = open_in(VsCode)
    editor.run(
        f"import openai\nmine = openai.OpenAI(base_url={server.url!r}, api_key='my-own-key')"
    )
    assert editor.run("%config Planner.client = mine\n%config Planner.max_repairs = 1").text == ""
    server.add(plan("Count"), code("n = 3"), say("Done."))
    editor.run("%%plan --yes --out run\nWork")
    settle(editor, "completed")
    assert server.headers[0]["authorization"] == "Bearer my-own-key"
    assert editor.value("__import__('jupyter_planner').Planner().client is mine")
    [file] = project.glob("plans/*.ipynb")
    assert "mine" not in file.read_text()
