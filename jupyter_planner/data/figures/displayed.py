"""Find the figure in a display, and put it in words."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from . import from_plotly, from_vega_lite
from .words import UNDESCRIBED

METADATA_KEY = "jupyter_planner_figure"
"""Where a picture's description is kept, in the metadata of its display."""

_PLOTLY_CALL = re.compile(r"""Plotly\.newPlot\(\s*["'][^"']*["']\s*,\s*(?=\[)""")
_VEGA_SPECIFICATION = re.compile(r"""(?:\}\)\(|\bspec = )(?=\{\s*")""")
_COMMA = re.compile(r"\s*,\s*")


def figure_in_words(data: dict[str, Any], metadata: dict[str, Any], markup: str) -> str:
    """Text that starts with `[figure`. `markup` is the display's HTML."""
    described = metadata.get(METADATA_KEY)
    if isinstance(described, str) and described.startswith("[figure"):
        return described
    try:
        return "\n".join(list(_in_json(data)) or _in_html(markup)) or UNDESCRIBED
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        return UNDESCRIBED  # Code, or a notebook's file, can put any JSON in a display.


def _in_json(data: dict[str, Any]) -> Iterator[str]:
    for mime, value in data.items():
        if mime.startswith("application/vnd.plotly"):
            yield from_plotly.describe(value.get("data", []), value.get("layout", {}))
        elif mime.startswith("application/vnd.vegalite"):
            yield from_vega_lite.describe(value)


def _in_html(markup: str) -> Iterator[str]:
    read = json.JSONDecoder().raw_decode
    for call in _PLOTLY_CALL.finditer(markup):
        traces, end = read(markup, call.end())
        comma = _COMMA.match(markup, end)
        layout, _ = read(markup, comma.end() if comma else end)
        yield from_plotly.describe(traces, layout)
    for start in _VEGA_SPECIFICATION.finditer(markup):
        chart, _ = read(markup, start.end())
        if "vega-lite" in chart.get("$schema", ""):
            yield from_vega_lite.describe(chart)
