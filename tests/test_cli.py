import json
import os
import subprocess
import sys

import pytest

from jupyter_planner.cli import main
from tests.harness import code, plan
from tests.scripted import call, error, say

LOAD = "import pandas as pd\nsales = pd.read_csv('sales.csv')\nprint(sales.units.sum())"


@pytest.fixture
def cli(project, capsys):
    def run(*arguments):
        status = main([*arguments, "--json"])
        return status, json.loads(capsys.readouterr().out or "null")

    (project / "sales.csv").write_text("units\n1\n2\n")
    return run


@pytest.fixture
def saved(cli, server):
    server.add(plan("Total"), code(LOAD, checks=["sales.units.gt(0).all()"]), say("It is 3."))
    status, result = cli("run", "--yes", "Total the sales")
    assert (status, result["answer"], result["usage"]["requests"]) == (0, "It is 3.", 3)
    return result


def test_exit_codes_tell_how_a_run_ended(cli, server):
    server.add(plan("a"), error(401), call("advance", stop=True))
    assert cli("run", "Work")[0] == 3
    assert [cli("resume", "--yes")[0] for _ in range(2)] == [4, 1]
    assert [cli(*words)[0] for words in (["run"], ["run", "--nope", "x"], ["replay", "none"])] == [
        2
    ] * 3


def test_replay_works_from_any_folder_and_needs_no_model(
    cli, saved, server, monkeypatch, tmp_path_factory
):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    status, result = cli("replay", saved["path"])
    assert (status, result["stale"], len(server.requests)) == (0, False, 3)


def test_someone_elses_plan_needs_trust(cli, saved, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("colleague")))
    assert [cli("replay", "--yes")[0], cli("verify")[0], cli("replay", "--trust")[0]] == [3, 3, 0]


@pytest.mark.kernel
@pytest.mark.parametrize(("rows", "status"), [("1\n2", 0), ("1\n5", 1), ("4\n-1", 1)])
def test_verify_compares_results_and_runs_checks(cli, saved, project, rows, status):
    (project / "sales.csv").write_text(f"units\n{rows}\n")
    assert cli("verify", saved["id"])[0] == status


def test_verify_asks_again_about_risky_code(cli, server, project):
    server.add(plan("Log"), code("import os\nos.system('echo 7 >> sales.csv')"), say("Done."))
    cli("run", "--yes", "--allow-risky", "Log")
    status, result = cli("verify")
    assert status == 3 and "--allow-risky" in result["error"]
    assert (project / "sales.csv").read_text().count("7") == 1


def test_verify_does_not_ask_about_a_write_that_goes_to_its_scratch_copy(cli, server, project):
    server.add(plan("Log"), code("open('sales.csv', 'a').write('7')"), say("Done."))
    cli("run", "--yes", "--allow-risky", "Log")
    assert cli("verify")[0] == 0
    assert (project / "sales.csv").read_text().count("7") == 1


def test_list_survives_a_broken_file(cli, saved, project):
    (project / "plans" / "broken.ipynb").write_text('{"cells": [')
    status, entries = cli("list")
    assert (status, sorted(bool(entry["problem"]) for entry in entries)) == (0, [False, True])


def test_user_scope_reaches_plans_in_other_folders(
    cli, saved, project, monkeypatch, tmp_path_factory
):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert cli("list")[1] == [] and cli("replay", saved["id"])[0] == 2
    monkeypatch.setenv("JUPYTER_PLANNER_SCOPE", "user")
    assert [entry["id"] for entry in cli("list")[1]] == [saved["id"]]
    assert cli("replay", saved["id"])[0] == 0


def test_doctor_gives_each_failure_its_fix(cli, server, project, monkeypatch):
    server.add(error(401, "Bad key"))
    monkeypatch.setenv("JUPYTER_PLANNER_PLANS_DIR", "sales.csv/plans")
    status, report = cli("doctor")
    failures = {f["subject"]: f["said"] for f in report["findings"] if f["ok"] is False}
    assert (
        status == 1 and "API_KEY" in failures["Model"] and "PLANS_DIR" in failures["Plans folder"]
    )


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
def test_in_a_terminal_it_asks(project, server):
    server.add(call("ask_user", question="Which?", options=["A", "B"]), plan("One"), plan("Two"))
    server.add(code("x = 1"), say("All done."))
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"2\nrename it\ny\n")
    command = [sys.executable, "-m", "jupyter_planner", "run", "Work"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    assert done.returncode == 0 and "Which? → B" in done.stdout and "✓ 1. Two" in done.stdout
