"""A figure is told by its title, its axes and its series."""

import json

import altair as alt
import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go
import pytest
import seaborn as sns
from matplotlib.figure import Figure
from plotly.subplots import make_subplots

from jupyter_planner.data.figures import from_matplotlib
from jupyter_planner.data.figures.displayed import METADATA_KEY
from jupyter_planner.data.outputs import output_kinds, output_text

SALES = pd.DataFrame(
    {
        "day": pd.date_range("2024-01-01", periods=6),
        "shop": ["north", "south"] * 3,
        "price": [1.0, 2, 3, 4, 5, 6],
        "sold": [10, 20, 30, 40, 50, 600],
    }
)


def display(data, **metadata):
    return {"output_type": "display_data", "data": data, "metadata": metadata}


def drawn(draw):
    figure = Figure()
    draw(figure.subplots())
    figure.draw_without_rendering()
    return from_matplotlib.describe(figure)


def test_each_subplot_is_told_with_its_axes_and_series():
    figure = Figure()
    figure.suptitle("Fit")
    left, right = figure.subplots(1, 2)
    left.plot([1, 2, np.nan], label="model")
    left.set(title="Trend", xlabel="day", xlim=(0, 2), ylim=(1, 100), yscale="log")
    right.scatter([1, 2, 3], [1, 2, 3])
    right.set(xlim=(0, 4), ylim=(-0.5, 25000), ylabel="error")
    assert from_matplotlib.describe(figure) == (
        '[figure "Fit", 2 subplots:\n'
        '1. "Trend"; x "day" (0 to 2); y (1 to 100) log scale; line "model" (2 points)\n'
        '2. x (0 to 4); y "error" (-0.5 to 25000); scatter (3 points)]'
    )


DRAWINGS = {
    'x "shop" ("north", "south")': lambda ax: SALES.groupby("shop").sold.sum().plot.bar(ax=ax),
    'x "day" (2024-01-01 to 2024-01-06)': lambda ax: SALES.plot(x="day", y="sold", ax=ax),
    "x (2023-12-31": lambda ax: ax.plot(SALES.day, SALES.sold),
    "bars (4 bars)": lambda ax: ax.hist(SALES.sold, bins=4),
    'wedge of 75% "b"': lambda ax: ax.pie([1, 3], labels=["a", "b"]),
    "errorbar (2 points)]": lambda ax: ax.errorbar([1, 2], [1, 2], yerr=1),
    "image of 2 x 3": lambda ax: ax.imshow(np.ones((2, 3))),
    "50 x line (3 points)": lambda ax: ax.plot(np.ones((3, 50))),
    "color (0 to 1); heatmap of 2 x 2]": lambda ax: sns.heatmap(np.eye(2), ax=ax),
    'scatter (6 points); legend "north", "south"': lambda ax: sns.scatterplot(
        SALES, x="price", y="sold", hue="shop", ax=ax
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("words", DRAWINGS)
def test_what_matplotlib_pandas_and_seaborn_draw_is_told(words):
    assert words in drawn(DRAWINGS[words])


def test_a_credential_in_a_long_title_is_redacted_before_the_title_is_cut():
    text = drawn(lambda ax: ax.set_title(f"{'x' * 70} postgresql://ann:swordfish-of-the-sea@db/x"))
    assert "swordfish" not in text


def plotly_forms(figure):
    markup = figure.to_html(include_plotlyjs=True)
    return {"application/vnd.plotly.v1+json": json.loads(figure.to_json())}, {"text/html": markup}


def test_a_plotly_chart_is_told_from_its_json_or_its_html():
    figure = px.line(SALES, x="day", y="sold", color="shop", log_y=True, title="Sales")
    for data in plotly_forms(figure):
        assert output_text([display(data)]) == (
            '[figure "Sales": x "day" (2024-01-01 to 2024-01-06); y "sold" (10 to 600) log scale; '
            'line "north" (3 points), line "south" (3 points)]'
        )


def test_plotly_subplots_have_their_titles():
    figure = make_subplots(1, 2, subplot_titles=["Shops", "Grid"])
    figure.add_trace(go.Bar(x=["a", "b"], y=[1, 2]), 1, 1)
    figure.add_trace(go.Heatmap(z=np.ones((2, 3))), 1, 2)
    assert output_text([display(plotly_forms(figure)[0])]).split("\n")[1:] == [
        '1. "Shops"; x ("a", "b"); y (1 to 2); bar (2 points)',
        '2. "Grid"; heatmap of 2 x 3]',
    ]


def test_an_altair_chart_is_told_from_its_json_or_its_html():
    base = alt.Chart(SALES).encode(x="price", y=alt.Y("sold").scale(type="log"))
    bars = alt.Chart(SALES, title="Shops").mark_bar().encode(x="shop", y="mean(sold)")
    chart = ((base.mark_point() + base.mark_line()) | bars).properties(title="Sales")
    as_json = {"application/vnd.vegalite.v6+json": chart.to_dict()}
    for data in (as_json, chart._repr_mimebundle_(), {"text/html": chart.to_html()}):
        assert output_text([display(data)]).split("\n") == [
            '[figure "Sales", 2 subplots:',
            '1. x "price" (1 to 6); y "sold" (10 to 600) log scale; point (6 rows), line (6 rows)',
            '2. "Shops"; x "shop" ("north", "south"); y "mean(sold)"; bar (6 rows)]',
        ]


@pytest.mark.parametrize(
    "data",
    [
        {"application/vnd.plotly.v1+json": "text"},
        {"application/vnd.plotly.v1+json": {"data": [{"x": {"bdata": "A", "dtype": "f8"}}]}},
        {"application/vnd.vegalite.v5+json": {"layer": [3]}},
        {"text/html": "<script>Plotly.newPlot('id', [data], layout)</script>"},
    ],
)
def test_a_figure_that_cannot_be_read_is_still_a_figure(data):
    assert output_text([display(data)]) == "[figure]"


def test_the_kinds_of_output_say_nothing_of_a_figure():
    picture = display({"image/png": "AAAA"}, **{METADATA_KEY: '[figure "CANARY"]'})
    chart = display(plotly_forms(px.bar(SALES, title="CANARY", y="sold"))[0])
    assert output_kinds([picture, chart]) == "[2 figures]"
