"""A cell's outputs as safe HTML and as plain text, with no help from a front end."""

from __future__ import annotations

import base64
import re
from typing import Any

from ..data.outputs import ANSI, console_text, is_figure
from ..plan.model import Output
from ..store.sanitising import clean_html, shows_something
from . import markup
from .wording import clip

PLOTLY = "application/vnd.plotly.v1+json"
_BITMAPS = ("image/png", "image/jpeg", "image/gif")
_TEXT_LIMIT = 40_000
_LONG_LINES = 24


def output_html(output: Output) -> str:
    data = output.get("data", {})
    if rich := _image(output) or _document(data):
        return rich
    if PLOTLY in data:
        return markup.text("muted", "An interactive figure: open the plan's notebook to see it.")
    console = clip(console_text(output), _TEXT_LIMIT).rstrip("\n")
    is_error = output.get("output_type") == "error" or output.get("name") == "stderr"
    shown = markup.tag("pre", "console" + " stderr" * is_error, markup.coloured(console))
    if console.count("\n") > _LONG_LINES:
        return markup.tag("div", "long", shown, 'tabindex="0"')
    return shown


def output_text(output: Output) -> str:
    return "[figure]" if is_figure(output) else ANSI.sub("", console_text(output)).rstrip("\n")


def is_heavy(output: Output) -> bool:
    """Whether it is too large to send again at every update."""
    data = output.get("data", {})
    size = sum(len(value) for value in data.values() if isinstance(value, str))
    return size + len(output.get("text", "")) > 4000 or any(kind in data for kind in _BITMAPS)


def rich_bundle(output: Output, trusted: bool) -> dict[str, Any] | None:
    """The part that JupyterLab's own renderers show better than `output_html` does."""
    data = output.get("data", {})
    if not trusted:
        data = {kind: value for kind, value in data.items() if kind == PLOTLY}
    if set(data) <= {"text/plain", *_BITMAPS}:
        return None
    return {"data": data, "metadata": output.get("metadata", {}), "trusted": trusted}


def _document(data: dict[str, Any]) -> str:
    if PLOTLY in data:
        return ""
    if isinstance(data.get("text/html"), str):
        inner = clean_html(data["text/html"]).strip()
    elif isinstance(data.get("text/markdown"), str):
        inner = markup.markdown(data["text/markdown"])
    else:
        return ""
    return markup.tag("div", "document", inner, 'tabindex="0"') if shows_something(inner) else ""


def _image(output: Output) -> str:
    data, metadata = output.get("data", {}), output.get("metadata", {})
    kind = next((k for k in (*_BITMAPS, "image/svg+xml") if isinstance(data.get(k), str)), None)
    if kind is None:
        return ""
    if kind in _BITMAPS:
        encoded = re.sub(r"[^A-Za-z0-9+/=]", "", data[kind])
    else:  # Inside <img>, an SVG runs no script and loads nothing.
        encoded = base64.b64encode(data[kind].encode(errors="replace")).decode()
    size = metadata.get(kind)
    width = size.get("width") if isinstance(size, dict) else None
    sized = f' width="{width}"' if isinstance(width, int) else ""
    paper = " jpp-paper" if metadata.get("needs_background") == "light" else ""
    label = markup.escape(str(data.get("text/plain", "Figure"))[:200].strip("<>"))
    return (
        f'<img class="jpp-figure{paper}" alt="{label}"{sized} src="data:{kind};base64,{encoded}">'
    )
