"""Installing it leaves Colab's pins alone, and outside the checkout it runs a plan."""

import ast
import json
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.environments import environment_without_the_project
from tests.harness import code, plan
from tests.scripted import call, say

CHECKOUT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))
THE_USERS = {"matplotlib", "numpy", "pandas", "polars", "pyarrow"}
"""Imported only to handle an object or a file of that library's, which the user has."""


def bounds(requirements):
    return {canonicalize_name(one.name): one.specifier for one in map(Requirement, requirements)}


OURS = bounds(PYPROJECT["project"]["dependencies"])
COLAB = bounds(PYPROJECT["dependency-groups"]["oldest"])


@pytest.mark.parametrize("name", sorted(OURS.keys() & COLAB.keys()))
def test_our_bounds_admit_what_colab_pins(name):
    [pin] = COLAB[name]
    assert pin.operator == "==" and pin.version in OURS[name]


def imports(statements):
    for node in statements:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, level=0):
                yield module


def test_nothing_is_imported_that_is_not_declared():
    optional = bounds(PYPROJECT["project"]["optional-dependencies"]["local"])
    providers = metadata.packages_distributions()

    def undeclared(modules):
        names = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
        given_by = {n: set(map(canonicalize_name, providers.get(n, [n]))) for n in names}
        return {name for name in names if given_by[name].isdisjoint(OURS | optional)}

    files = (CHECKOUT / "jupyter_planner").rglob("*.py")
    trees = [ast.parse(file.read_text(encoding="utf-8")) for file in files]
    assert not undeclared(name for tree in trees for name in imports(tree.body))
    anywhere = undeclared(name for tree in trees for name in imports(ast.walk(tree)))
    assert anywhere == THE_USERS


def pip(python, *arguments):
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([python, "-m", "pip", arguments[0], *options, *arguments[1:]], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.long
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
