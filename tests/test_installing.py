"""Installing it leaves Colab's pins alone, and outside the checkout it runs a plan."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.environments import environment_without_the_project
from tests.harness import code, plan
from tests.scripted import call, say

CHECKOUT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))
COLAB_PINS = {
    "anywidget": "0.9.21",
    "duckdb": "1.3.2",
    "ipykernel": "6.17.1",
    "ipython": "7.34.0",
    "ipywidgets": "7.7.1",
    "jupyter-client": "7.4.9",
    "traitlets": "5.7.1",
}


def bounds(requirements):
    return {parsed.name: parsed.specifier for parsed in map(Requirement, requirements)}


@pytest.mark.parametrize(("name", "pin"), COLAB_PINS.items())
def test_our_bounds_admit_what_colab_pins(name, pin):
    assert pin in bounds(PYPROJECT["project"]["dependencies"])[name]


def test_the_oldest_environment_is_colabs_pins_and_pandas_2():
    oldest = bounds(PYPROJECT["dependency-groups"]["oldest"])
    bounded = {name: str(bound) for name, bound in oldest.items() if bound}
    assert bounded == {name: f"=={pin}" for name, pin in COLAB_PINS.items()} | {"pandas": "<3"}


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
