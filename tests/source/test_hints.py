import numpy as np
import pandas as pd
import polars as pl
import pytest

from jupyter_planner.source.hints import hint


def hint_for(code):
    birds = pd.DataFrame({"species": ["CANARY", "b"], "body_mass_g": [1.0, np.nan]})
    names = {
        "pd": pd,
        "birds": birds,
        "sites": pd.DataFrame({"island": ["CANARY"]}),
        "polar": pl.DataFrame({"height": [1]}),
        "counts": birds.species.value_counts(),
    }
    with pytest.raises(Exception) as caught:
        exec(code, names)
    return hint(code, caught.value, code.count("\n") + 1, names)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("birds['body_mass']", "birds has no column 'body_mass'. Did you mean 'body_mass_g'?"),
        ("birds.groupby('species')['mass'].mean()", "'body_mass_g'"),
        ("birds[['species', 'island']]", "It is in sites"),
        ("birds.query('Species == 1')", "Did you mean 'species'"),
        ("g = birds.set_index('species')\ng['species']", "reset_index"),
        ("polar.select('heigth')", "'height'"),
        ("birds.Species", "'species'"),
        ("birds.sort_value('a')", "sort_values"),
        ("birds.append(birds)", "pd.concat"),
        ("polar.groupby('height')", "group_by"),
        ("birds.species.dt.year", "to_datetime"),
        (
            "birds.merge(sites, left_on='body_mass_g', right_on='island')",
            "different types: birds['body_mass_g'] is float64, sites['island'] is ",
        ),
        ("polar.join(polar.cast(str), on='height')", "convert one key"),
        ("bird.head()", "Did you mean birds"),
        ("species", "birds['species']"),
        ("np.mean([1])", "import numpy as np"),
        ("train_test_split(birds)", "from sklearn.model_selection import train_test_split"),
        ("from collections import Countr", "Counter"),
        ("import not_a_package", "not_a_package is not installed"),
        ("pd.read_csv('no such file.csv')", "birds, sites"),
        ("birds.mean()", "hold text: 'species'"),
        ("birds.corr()", "hold text: 'species'"),
        (
            "from sklearn.linear_model import Ridge\nRidge().fit(birds[['body_mass_g']], [1, 2])",
            "missing values",
        ),
    ],
)
def test_a_hint_points_to_the_repair(code, expected):
    assert expected in hint_for(code)


@pytest.mark.parametrize(
    "code",
    [
        "birds[birds.species[0]]",
        "getattr(birds, birds.species[0])",
        "counts.CANARI",
        "eval(birds.species[0])",
        "__import__(birds.species[0])",
        "open(birds.species[0])",
        "birds.species.astype(float)",
    ],
)
def test_a_hint_holds_no_value(code):
    assert "CANARY" not in hint_for(code)


def test_other_errors_get_no_hint():
    assert hint_for("1 / 0") == ""
