"""Installed outside the checkout, it runs a plan."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.environments import environment_without_the_project
from tests.harness import code, plan
from tests.scripted import call, say

CHECKOUT = Path(__file__).parents[1]


def pip(python, *arguments):
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([python, "-m", "pip", arguments[0], *options, *arguments[1:]], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_a_plan_once_installed(project, server, source):
    if source == "wheel":
        pip(sys.executable, "wheel", "--wheel-dir", project, CHECKOUT)
        [requirement] = project.glob("*.whl")
    elif (CHECKOUT / ".git").exists():
        requirement = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("This copy is not a git checkout.")
    python = environment_without_the_project(project / "env")
    pip(python, "install", "--ignore-installed", requirement)
    server.add(
        call("use_skill", name="profile-table"), plan("Count"), code("len(penguins)"), say("344.")
    )
    command = [python.with_name("jupyter-planner"), "demo", "--terminal"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0 and "✓ 1. Count" in done.stdout, done.stderr
    assert "duplicated rows" in json.dumps(server.requests[1])
    [package] = project.glob("env/**/site-packages/jupyter_planner")
    assert (package / "ui/static/checklist.js").exists() and (package / "py.typed").exists()
