"""The commands, flags, variables and choices in the manual that no other test uses by name."""

import io
import os
from contextlib import closing, redirect_stdout
from pathlib import Path

import psutil
import pytest

from jupyter_planner import Planner, __version__, cli, demo
from jupyter_planner.models.embedded import jobs
from jupyter_planner.models.server import ServerModel
from tests.docs.notebook import LOAD, command
from tests.docs.scripts import BY_REGION, BY_REGION_DRAFT, DROP_RETURNS, IN_MARCH, draft
from tests.harness import Kernel, code, sent, started, statuses, until
from tests.scripted import say, stall

GOAL = "Total the units"


@pytest.fixture
def loaded(notebook):
    notebook.cell(LOAD)
    return notebook


@pytest.fixture
def finished(loaded, server):
    server.add(*BY_REGION)
    loaded.cell(f"%%plan --yes\n{GOAL}")
    return loaded


def answer(notebook, label):
    assert label in [option.label for option in notebook.run.live.question.options]
    return notebook.cell(f"%plan answer {label}")


def test_a_draft_is_changed_with_add_remove_and_edit(loaded, server):
    server.add(BY_REGION_DRAFT)
    loaded.cell(f"%%plan\n{GOAL}")
    loaded.cell("%plan add Plot the totals")
    loaded.cell("%plan remove 1")
    loaded.cell('%plan edit 2 --details "As bars"')
    steps = [(step.title, step.details) for step in loaded.run.plan.steps]
    assert steps == [("Total the units by region", ""), ("Plot the totals", "As bars")]


def test_step_shows_code_before_it_runs_although_the_plan_is_approved(loaded, server):
    server.add(*BY_REGION)
    assert 'sales["units"] > 0' in loaded.cell(f"%%plan --yes --step\n{GOAL}")
    assert len(loaded.variables["sales"]) == 6
    loaded.cell("%plan approve")
    assert len(loaded.variables["sales"]) == 5 and "totals" not in loaded.variables


def test_skip_goes_on_without_the_step_that_failed(loaded, server):
    loaded.cell("%config Planner.max_repairs = 0")
    server.add(draft("Two", "Fail", "Drop"), code("1 / 0"), DROP_RETURNS, say("Done."))
    loaded.cell(f"%%plan --yes\n{GOAL}")
    assert statuses(loaded.run) == ["failed", "pending"]
    loaded.cell("%plan skip 1")
    assert statuses(loaded.run) == ["cancelled", "completed"]


def test_again_takes_the_plan_back_and_drafts_another(finished, server):
    server.add(draft("Second try", "Count the rows"), code("rows = len(sales)"), say("Done."))
    finished.cell("%plan again")
    assert finished.run.plan.title == "Second try" and finished.variables["rows"] == 6


def test_undo_can_be_cancelled_or_told_to_overwrite_the_users_change(finished):
    finished.cell("sales = sales.head(1)")
    finished.cell("%plan undo 1")
    answer(finished, "Cancel")
    assert statuses(finished.run) == ["completed"] * 2 and len(finished.variables["sales"]) == 1
    finished.cell("%plan undo 1 --overwrite")
    assert statuses(finished.run) == ["pending"] * 2 and len(finished.variables["sales"]) == 6


def test_a_replay_on_other_columns_can_have_the_step_rewritten(finished, server):
    finished.cell('sales = pd.read_csv("sales.csv").rename(columns={"region": "area"})')
    finished.cell(f"%%plan\n{GOAL}")
    server.add(code('totals = sales.groupby("area")["units"].sum()'), say("Done."))
    answer(finished, "Repair from step 2")
    assert finished.variables["totals"].index.name == "area"


def test_parameter_is_the_long_form_of_p(loaded, server):
    server.add(*IN_MARCH)
    loaded.cell(f"%%plan --yes\n{GOAL}")
    loaded.cell("%plan replay --parameter MONTH=April")
    assert loaded.run.plan.steps[1].outputs[0]["text"] == "23\n"


def test_without_planning_code_runs_and_no_plan_is_saved(project, server):
    server.add(code("one = 1"), say("Done."))
    run = Planner(namespace={}, planning=False).run(GOAL, yes=True)
    assert run.namespace["one"] == 1 and run.path is None
    assert "create_plan" not in sent(server)


def test_interrupt_stops_a_plan_that_waits_for_the_model(loaded, server):
    server.add(request := stall())
    run = started(Planner(namespace=loaded.variables), GOAL)
    run.workspace.main.block_until(request.started.is_set)
    loaded.cell("%plan interrupt")
    assert run.status == "stopped" and request.left.wait(60)


@pytest.mark.kernel
def test_interrupt_ends_code_that_awaits_and_rolls_it_back(project, server):
    waits = "import asyncio\nkept = 1\nopen('began', 'w').close()\nawait asyncio.sleep(600)"
    server.add(draft("Wait", "Wait"), code(waits))
    with closing(Kernel(project, attended=True)) as kernel:
        kernel.run("%load_ext jupyter_planner")
        kernel.run("%%plan --yes --background --out run\nWait")
        until((project / "began").exists)
        assert kernel.run("%plan interrupt").status == "ok"
        assert kernel.value("[run.status, 'kept' in globals()]") == ["stopped", False]


AMBIGUOUS_FILES = {
    ("Day first", "Month first"): "day,n\n03/04/2026,1\n05/06/2026,2\n",
    ("Thousands", "Decimals"): 'name,n\na,"1,234"\nb,"2,345"\n',
    ("Dates", "Numbers"): "name,date\na,45000\nb,45001\n",
    ("Keep the column as text, and repair them", "Treat them as missing"): (
        "name,n\n" + "".join(f"a,{n}\n" for n in range(40)) + "b,twelve\n"
    ),
    ("A total: leave it out", "Data: keep it"): "name,n\na,1\nb,2\nTotal,3\n",
    ("Find and repair those rows", "Leave those rows out"): "name,n\na,1\nb,2,3\nc,4\nd,5\n",
}


@pytest.mark.parametrize(("labels", "text"), AMBIGUOUS_FILES.items(), ids=lambda x: x[0])
def test_the_choice_about_an_ambiguous_file_reaches_a_small_model(project, server, labels, text):
    def take_the_last(question, options):
        assert tuple(option["label"] for option in options) == labels
        return labels[-1]

    Path("odd.csv").write_text(text)
    server.add(say('{"steps": ["Load odd.csv", "Count its rows"]}'))
    planner = Planner(namespace={}, ask_user=take_the_last, api="json", context_tokens=4096)
    run = planner.run("Load odd.csv", mode="always")
    assert [decision.choice for decision in run.plan.decisions] == [labels[-1]]
    assert labels[-1] in sent(server)


@pytest.mark.parametrize(("label", "agreed"), [("Yes", True), ("No", False)])
def test_the_answer_about_a_download_reaches_the_model(loaded, server, monkeypatch, label, agreed):
    heard = []
    monkeypatch.setattr(ServerModel, "prepare", lambda _, to: heard.append(to.confirm("Download?")))
    server.add(BY_REGION_DRAFT)
    loaded.cell(f"%%plan\n{GOAL}")
    answer(loaded, label)
    assert heard == [agreed]


def test_version_prints_the_version():
    assert command("jupyter-planner --version") == (f"{__version__}\n", True)


def test_demo_copies_the_quickstart_and_opens_it(project, monkeypatch):
    opened = []
    monkeypatch.setattr(demo, "has_display", lambda: True)
    monkeypatch.setattr(demo, "open_in_lab", lambda notebook, model: opened.append(notebook) or 0)
    assert command("jupyter-planner demo here") == ("", True)
    assert opened == [Path("here/quickstart.ipynb")] and Path("here/data/penguins.csv").exists()


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("value", "is_coloured"), [("", True), ("1", False)])
def test_no_color_turns_the_terminals_colours_off(project, server, monkeypatch, value, is_coloured):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", value)
    server.add(draft("One", "One"), code("one = 1"), say("Done."))
    with redirect_stdout(Terminal()) as terminal:
        assert cli.main(["run", "--yes", GOAL]) == 0
    assert ("\x1b[32m✓" in terminal.getvalue()) == is_coloured


def test_the_privacy_ceiling_overrides_a_cells_option(loaded, server, monkeypatch):
    monkeypatch.setenv("JUPYTER_PLANNER_MAX_PRIVACY", "schema")
    server.add(BY_REGION_DRAFT)
    loaded.cell(f"%%plan --privacy samples\n{GOAL}")
    assert "units (int64)" in sent(server) and "6 rows" not in sent(server)


def test_openais_organisation_and_project_go_with_a_request(project, server, monkeypatch):
    monkeypatch.delenv("JUPYTER_PLANNER_BASE_URL")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_ORG_ID", "our-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "our-project")
    server.add(say("Hello."))
    Planner(namespace={}).run("Hi")
    [headers] = server.headers
    assert (headers["openai-organization"], headers["openai-project"]) == ("our-org", "our-project")


@pytest.mark.parametrize(("kind", "host"), [("", "api.openai.com"), ("azure", "azure.example.com")])
def test_the_api_type_chooses_between_two_keys(monkeypatch, kind, host):
    monkeypatch.setenv("OPENAI_API_KEY", "YOUR_KEY")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "YOUR_KEY")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://azure.example.com")
    monkeypatch.setenv("OPENAI_API_TYPE", kind)
    planner = Planner(namespace={})
    assert planner.new_model(planner.options({})).host == host


@pytest.mark.parametrize(("given", "threads"), [({}, "1"), ({"RAYON_NUM_THREADS": "3"}, "3")])
def test_on_busy_cores_the_embedded_model_takes_one_thread_unless_told(monkeypatch, given, threads):
    monkeypatch.setattr(os, "environ", dict(given))
    monkeypatch.setattr(psutil, "cpu_percent", lambda *_, **__: [100.0] * 4)
    jobs._leave_busy_cores()
    assert os.environ["RAYON_NUM_THREADS"] == threads
