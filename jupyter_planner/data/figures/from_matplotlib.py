"""Describe a matplotlib figure that has just been drawn."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from .words import Axis, Plot, Series, between, categories, figure_text

_COLOUR_BAR = "<colorbar>"
"""The label that matplotlib gives to a colour bar's axes."""


def describe(figure: Any) -> str:
    shown = [axes for axes in figure.axes if axes.get_visible()]
    plots = [_plot(axes) for axes in shown if axes.get_label() != _COLOUR_BAR]
    if plots:
        plots[-1].legend.extend(name for legend in figure.legends for name in _names(legend))
    # The figure's own texts are its title, and any label that its subplots share.
    title = " / ".join(text.get_text() for text in figure.texts if text.get_text())
    return figure_text(title, plots)


def _plot(axes: Any) -> Plot:
    titles = (axes.get_title(place) for place in ("left", "center", "right"))
    names = [name for name in "xyz" if hasattr(axes, f"{name}axis")]
    is_framed = axes.axison or "z" in names
    return Plot(
        title=" ".join(filter(None, titles)),
        axes=[*(_axis(axes, name) for name in names if is_framed), *_colour_scales(axes)],
        series=list(_series(axes)),
        legend=_names(axes.get_legend()),
    )


def _names(legend: Any) -> list[str]:
    return [text.get_text() for text in legend.get_texts()] if legend else []


def _axis(axes: Any, name: str) -> Axis:
    axis = getattr(axes, f"{name}axis")
    scale = "" if axis.get_scale() == "linear" else axis.get_scale()
    return Axis(name, axis.get_label_text(), _span(axis), scale)


def _span(axis: Any) -> str:
    """Describe an axis: by its range for numbers and dates, else by its tick labels."""
    import matplotlib.dates

    dates: Any = matplotlib.dates
    start, end = map(float, axis.get_view_interval())
    formatter = axis.get_major_formatter()
    if isinstance(axis.get_major_locator(), dates.DateLocator):
        return between(*(dates.num2date(day).replace(tzinfo=None) for day in (start, end)))
    if frequency := getattr(formatter, "freq", None):  # pandas counts periods from 1970.
        import pandas

        return between(*(pandas.Period(ordinal=round(n), freq=frequency) for n in (start, end)))
    if type(formatter).__name__.startswith(("Scalar", "Log", "Null")):
        return between(start, end)
    ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    labels = [label.get_text() for at, label in ticks if min(start, end) <= at <= max(start, end)]
    return categories(list(filter(None, labels)))


def _colour_scales(axes: Any) -> Iterator[Axis]:
    for artist in [*axes.images, *axes.collections]:
        if bar := getattr(artist, "colorbar", None):
            label = bar.ax.get_ylabel() or bar.ax.get_xlabel()
            yield Axis("color", label, between(*map(float, artist.get_clim())))


def _series(axes: Any) -> Iterator[Series]:
    grouped = set()
    for container in axes.containers:
        if not hasattr(container, "get_children"):  # That of a pie, whose wedges are patches.
            continue
        grouped |= set(map(id, container.get_children()))
        kind = type(container).__name__.removesuffix("Container").lower()
        if kind == "bar":
            yield Series("bars", _name(container), len(container), "bar")
        else:
            lines = [part for part in container if hasattr(part, "get_xydata")]
            yield Series(kind, _name(container), _points(lines[0]) if lines else None)
    for artist in [*axes.lines, *axes.collections, *axes.images, *axes.patches]:
        if id(artist) in grouped or not artist.get_visible():
            continue
        series = _drawn(artist)
        if series.count != 0:  # seaborn adds empty artists, to make its legends from.
            yield series


def _drawn(artist: Any) -> Series:
    kind, name = type(artist).__name__, _name(artist)
    if hasattr(artist, "get_xydata"):
        is_joined = artist.get_linestyle() != "None"
        return Series("line" if is_joined else "markers", name, _points(artist))
    if kind in ("PathCollection", "Path3DCollection"):
        return Series("scatter", name, len(artist.get_offsets()))
    if kind == "QuadMesh":
        rows, columns = artist.get_coordinates().shape[:2]
        return Series(f"heatmap of {rows - 1} x {columns - 1}", name)
    if kind == "AxesImage":
        rows, columns = artist.get_size()
        return Series(f"image of {rows} x {columns}", name)
    if kind == "Wedge":
        return Series(f"wedge of {(artist.theta2 - artist.theta1) / 360:.0%}", name)
    if kind == "Rectangle":
        is_empty = not (artist.get_width() or artist.get_height())
        return Series("rectangle", name, 0 if is_empty else None)
    if "Contour" in kind:
        return Series("contours", name)
    return Series("lines" if "Line" in kind else "area", name)


def _points(line: Any) -> int:
    """The number of points that a line draws. Missing values are not drawn."""
    data = line.get_xydata()
    return int((abs(data) < math.inf).all(axis=1).sum())


def _name(artist: Any) -> str:
    label = str(artist.get_label() or "")
    return "" if label.startswith("_") else label
