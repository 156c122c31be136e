from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

GOAL = "Clean the penguins, compare body mass by species, and plot it."
PENGUINS = Path(__file__).resolve().parents[2] / "notebooks/data/penguins.csv"


def test_the_quickstart_finishes_with_only_the_model_and_the_url_set(
    real_server, tmp_path, monkeypatch
):
    import pandas

    from jupyter_planner import Planner

    monkeypatch.chdir(tmp_path)
    planner = Planner(
        model=real_server.model, base_url=real_server.url, yes=True, plans_dir=str(tmp_path)
    )
    run = planner.run(GOAL, namespace={"penguins": pandas.read_csv(PENGUINS)})

    assert run.status == "completed"
    assert all(step.code and step.title[0].isalpha() for step in run.plan.steps)
    outputs = [output for step in run.plan.steps for output in step.outputs]
    assert any(kind.startswith("image/") for output in outputs for kind in output.get("data", ()))
