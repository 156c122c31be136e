"""Describe an Altair chart, from the Vega-Lite specification that it is displayed with."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .words import Axis, Plot, Series, between, figure_text, span_of

Json = dict[str, Any]

_CHANNELS = ("x", "y", "theta", "color", "size", "shape", "row", "column", "facet")


def describe(chart: Json) -> str:
    plots = list(_plots(chart, chart.get("datasets", {})))
    is_titled_once = len(plots) == 1 and plots[0].title == _title(chart)
    return figure_text("" if is_titled_once else _title(chart), plots)


def _title(owner: Json) -> str:
    title = owner.get("title") or ""
    if isinstance(title, dict):
        title = title.get("text", "")
    return " ".join(title) if isinstance(title, list) else str(title)


def _inheriting(parent: Json, child: Json) -> Json:
    """The child, with the data and the encodings that it takes from its parent."""
    facet = parent.get("facet", {})
    facets = {"facet": facet} if "field" in facet else facet
    return {
        "data": parent.get("data", {}),
        **child,
        "encoding": {**facets, **parent.get("encoding", {}), **child.get("encoding", {})},
        "transform": [*parent.get("transform", []), *child.get("transform", [])],
    }


def _plots(chart: Json, datasets: Json) -> Iterator[Plot]:
    children = [child for key in ("hconcat", "vconcat", "concat") for child in chart.get(key, [])]
    if "spec" in chart:
        children.append(chart["spec"])
    for child in children:
        yield from _plots(_inheriting(chart, child), datasets)
    if children:
        return
    layers = list(_layers(chart))
    axes: dict[tuple[str, str], Axis] = {}
    series = []
    for layer in layers:
        rows = _rows(layer, datasets)
        for channel in _CHANNELS:
            if axis := _axis(channel, layer.get("encoding", {}).get(channel), rows or []):
                axes.setdefault((channel, axis.label), axis)
        mark = layer.get("mark", "")
        kind = mark.get("type", "") if isinstance(mark, dict) else mark
        series.append(Series(kind, count=None if rows is None else len(rows), unit="row"))
    title = next(filter(None, map(_title, [chart, *layers])), "")
    yield Plot(title, list(axes.values()), series)


def _layers(chart: Json) -> Iterator[Json]:
    if "layer" not in chart:
        yield chart
    for layer in chart.get("layer", []):
        yield from _layers(_inheriting(chart, layer))


def _rows(layer: Json, datasets: Json) -> list[Json] | None:
    """A layer's rows, or None if the browser fetches or transforms them."""
    data = layer.get("data") or {}
    rows = data.get("values", datasets.get(data.get("name", "")))
    return rows if isinstance(rows, list) and not layer.get("transform") else None


def _axis(channel: str, encoding: object, rows: list[Json]) -> Axis | None:
    if not isinstance(encoding, dict) or not {"field", "aggregate"} & encoding.keys():
        return None
    column = encoding.get("field", "")
    if isinstance(column, dict):
        column = "each repeated field"
    function = encoding.get("aggregate") or encoding.get("timeUnit")
    label = _title(encoding) or _title(encoding.get("axis") or {})
    label = label or (f"{function}({column})" if function else column)
    scale = encoding.get("scale") or {}
    domain = scale.get("domain")
    if isinstance(domain, list) and encoding.get("type") == "quantitative":
        span = between(domain[0], domain[-1])
    elif function:
        span = ""  # The browser computes these values.
    else:
        span = span_of([row.get(column) for row in rows], encoding.get("type") == "temporal")
    kind = scale.get("type", "linear")
    return Axis(channel, label, span, "" if kind == "linear" else kind)
