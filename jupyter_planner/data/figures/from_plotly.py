"""Describe a Plotly figure, from the JSON that it is displayed with."""

from __future__ import annotations

import array
import base64
import re
from typing import Any

from .words import Axis, Plot, Series, between, figure_text, span_of

Json = dict[str, Any]

_TYPE_CODES = {
    "i1": "b",
    "u1": "B",
    "i2": "h",
    "u2": "H",
    "i4": "i",
    "u4": "I",
    "f4": "f",
    "f8": "d",
}
_DATA_KEYS = ("x", "y", "values", "labels", "r", "lat", "locations", "z")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def describe(traces: list[Json], layout: Json) -> str:
    subplots: dict[tuple[str, str], list[Json]] = {}
    for trace in traces:
        subplots.setdefault((trace.get("xaxis", "x"), trace.get("yaxis", "y")), []).append(trace)
    plots = [
        Plot(
            title=_heading(layout, *ids),
            axes=[_axis(axis_id, layout, drawn) for axis_id in ids],
            series=list(map(_series, drawn)),
        )
        for ids, drawn in subplots.items()
    ]
    return figure_text(_title(layout), plots)


def _title(owner: Json) -> str:
    title = owner.get("title") or ""
    return str(title.get("text") or "") if isinstance(title, dict) else str(title)


def _settings(layout: Json, axis_id: str) -> Json:
    """An axis's settings. Those of `x2`, for example, are under `xaxis2`."""
    return dict(layout.get(f"{axis_id[0]}axis{axis_id[1:]}", {}))


def _heading(layout: Json, x_id: str, y_id: str) -> str:
    """A subplot's title, which Plotly stores as an annotation on the middle of its top edge."""
    left, right = _settings(layout, x_id).get("domain", (0, 1))
    _, top = _settings(layout, y_id).get("domain", (0, 1))
    for note in layout.get("annotations", []):
        is_on_paper = note.get("xref") == note.get("yref") == "paper"
        place = note.get("x", -1), note.get("y", -1)
        if is_on_paper and abs(place[0] - (left + right) / 2) + abs(place[1] - top) < 0.01:
            return str(note.get("text", ""))
    return ""


def _axis(axis_id: str, layout: Json, traces: list[Json]) -> Axis:
    name, settings = axis_id[0], _settings(layout, axis_id)
    is_log = settings.get("type") == "log"
    limits = settings.get("range") or [None]
    if None not in limits:
        span = between(*(10.0**limit if is_log else limit for limit in limits))
    else:
        values = [value for trace in traces for value in _values(trace.get(name))]
        span = span_of(values, are_dates=bool(values and _ISO_DATE.match(str(values[0]))))
    return Axis(name, _title(settings), span, "log" if is_log else "")


def _series(trace: Json) -> Series:
    kind, name = str(trace.get("type", "scatter")), str(trace.get("name") or "")
    if kind in ("scatter", "scattergl") and "lines" in trace.get("mode", "lines"):
        kind = "line"
    grid = trace.get("z")
    if isinstance(grid, dict) and "shape" in grid:
        return Series(f"{kind} of {str(grid['shape']).replace(',', ' x')}", name)
    if isinstance(grid, list) and grid and isinstance(grid[0], list):
        return Series(f"{kind} of {len(grid)} x {len(grid[0])}", name)
    data = next((trace[key] for key in _DATA_KEYS if key in trace), None)
    return Series(kind, name, None if data is None else len(_values(data)))


def _values(data: object) -> list[Any]:
    """A trace's values as a list. From Plotly 6 on, an array of numbers is sent in base64."""
    if isinstance(data, dict) and "bdata" in data:
        return array.array(_TYPE_CODES[data["dtype"]], base64.b64decode(data["bdata"])).tolist()
    return data if isinstance(data, list) else []
