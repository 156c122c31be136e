"""Outputs and HTML that are safe to show, whoever wrote them."""

from __future__ import annotations

import re

from ..plan.model import Output

INERT = ("text/plain", "image/png", "image/jpeg", "image/gif", "image/webp")
"""The types that can neither run nor fetch anything."""
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]*")
_HARMLESS = {
    # A remote image tells its server who opened the plan.
    "src": r"data:image/(?:png|jpeg|gif|webp);base64,",
    "href": r"(?i)https?://|mailto:",
    "class": r"dataframe\Z",
}
_STYLES = {"color", "background-color", "font-weight", "font-style", "text-align"}
_LEFT_OUT = "[An output that could run code is hidden until the plan runs here.]"


def sanitise(outputs: list[Output]) -> list[Output]:
    """Copies that keep text, bitmaps and plain HTML such as tables."""
    return [_sanitise_bundle(output) if "data" in output else dict(output) for output in outputs]


def _sanitise_bundle(output: Output) -> Output:
    data = {}
    for mime, value in output["data"].items():
        if not isinstance(value, str):
            continue
        if mime == "text/html" and shows_something(html := clean_html(value)):
            data[mime] = html
        elif mime == "text/plain" or (mime in INERT and _BASE64.fullmatch(value)):
            data[mime] = value
    if "text/plain" not in data and isinstance(text := output["data"].get("text/markdown"), str):
        data["text/plain"] = text
    sizes = {
        mime: {k: v for k, v in about.items() if k in ("width", "height") and type(v) is int}
        for mime, about in output.get("metadata", {}).items()
        if mime in data and isinstance(about, dict)
    }
    return output | {"data": data or {"text/plain": _LEFT_OUT}, "metadata": sizes}


def clean_html(foreign: str) -> str:
    """Keep text, tables and inline images. Nothing that is left runs, or loads anything."""
    import nh3

    cells = {"colspan", "rowspan", "style"}
    return nh3.clean(
        foreign.encode(errors="replace").decode(),
        tags=(nh3.ALLOWED_TAGS | {"tfoot"}) - {"area", "map"},
        attributes={
            "a": {"href"},
            "img": {"src", "alt", "width", "height"},
            "ol": {"start"},
            "span": {"style"},
            "table": {"class"},
            "td": cells,
            "th": cells,
        },
        attribute_filter=_harmless,
        filter_style_properties=_STYLES,
        set_tag_attribute_values={"a": {"target": "_blank"}},
        url_schemes={"http", "https", "mailto", "data"},
    )


def shows_something(cleaned: str) -> bool:
    """False for HTML that was all script, or all remote images."""
    return bool(re.search("<img[^<>]* src=", cleaned) or re.sub(r"<[^<>]*>", "", cleaned).strip())


def _harmless(_element: str, attribute: str, value: str) -> str | None:
    return value if re.match(_HARMLESS.get(attribute, ""), value) else None
