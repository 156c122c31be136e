"""Real models on llama-server: one that is offered tools and writes prose, and one that sees."""

import json
from pathlib import Path

import pytest

from jupyter_planner import Planner
from tests.harness import cell, code, plan, restarted, summaries
from tests.servers import from_source

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

PENGUINS = Path(__file__).resolve().parents[2] / "notebooks/data/penguins.csv"
GOAL = "Drop the penguins with no body mass, and report each species' mean body mass."
CHART = """\
import matplotlib.pyplot as plt
plt.figure(figsize=(5, 3.5))
plt.bar(["a", "b"], [1, 2])
plt.text(-0.3, 1.5, word, fontsize=40)
plt.show()"""


@pytest.fixture(autouse=True)
def installed():
    from_source.install()


def test_a_2b_model_finishes_the_penguin_job_with_no_setting_but_the_mode(tmp_path, monkeypatch):
    import pandas

    monkeypatch.chdir(tmp_path)
    with from_source.small_model() as root:
        planner = Planner(base_url=f"{root}/v1", namespace={"penguins": pandas.read_csv(PENGUINS)})
        run = planner.run(GOAL, mode="always", yes=True)

    print(run.live.notices, run.usage, [step.code for step in run.plan.steps], run.answer, sep="\n")
    assert run.status == "completed" and not run.plan.ungrounded
    printed = json.dumps([step.outputs for step in run.plan.steps])
    assert all(mean in printed for mean in ("3700.66", "3733.0", "5076.0"))
    assert all(mean in run.answer.replace(",", "") for mean in ("370", "3733", "5076"))


def test_a_vision_model_reads_a_word_that_is_only_in_the_pixels(planner, server):
    """The code is scripted, since a model of this size cannot write it."""
    cell(planner, "word = 'SURLAW'[::-1]")
    server.add(plan("Draw it"), code(CHART))
    goal = "What word is written in the image?"
    assert planner.run(goal, yes=True).status == "stopped"

    with from_source.vision_model() as root:
        run = restarted(planner, base_url=f"{root}/v1").run(goal, yes=True)

    print(run.live.notices, summaries(run, "reply"), run.answer, sep="\n")
    last = [event.data["body"] for event in run.events if event.kind == "request"][-1]
    assert "data:image/png" in json.dumps(last) and "WALRUS" not in json.dumps(last)
    assert "walrus" in run.answer.lower()
