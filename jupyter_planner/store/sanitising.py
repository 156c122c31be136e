"""Outputs and HTML that are safe to show, whoever wrote them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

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
_ATTRIBUTES = {
    "a": {"href"},
    "img": {"src", "alt", "width", "height"},
    "ol": {"start"},
    "span": {"style"},
    "table": {"class"},
    "td": {"colspan", "rowspan", "style"},
    "th": {"colspan", "rowspan", "style"},
}
_MATH_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mphantom"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mtable", "mtr", "mtd"),
}
_MATH_ATTRIBUTES = {
    "math": {"display", "alttext"},
    "mfrac": {"linethickness"},
    "mi": {"mathvariant"},
    "mo": {"stretchy", "fence", "form", "movablelimits"},
    "mover": {"accent"},
    "mspace": {"width"},
    "mstyle": {"displaystyle"},
    "mtd": {"columnalign"},
}
# Ours, but for those by which a checklist's frame is drawn, found or hidden.
_LOOKS = re.compile(r"dataframe|jpp-(?!static|saved|live|after-widget|link)[a-z_-]+")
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
    return _clean(foreign, _ATTRIBUTES, _harmless)


def clean_prose(foreign: str) -> str:
    """As `clean_html`, for an answer: formulas are kept too."""
    return _clean(foreign, _ATTRIBUTES | _MATH_ATTRIBUTES, _harmless, _MATH_TAGS)


def clean_checklist(foreign: str) -> str:
    """As `clean_html`, for a checklist saved in a notebook: its CSS classes are kept too."""
    attributes = _ATTRIBUTES | _MATH_ATTRIBUTES | {"*": {"class", "dir"}, "details": {"open"}}
    return _clean(foreign, attributes, _harmless_in_checklist, _MATH_TAGS)


def _clean(
    foreign: str,
    attributes: dict[str, set[str]],
    keep: Callable[[str, str, str], str | None],
    more_tags: Iterable[str] = (),
) -> str:
    import nh3

    return nh3.clean(
        foreign.encode(errors="replace").decode(),
        tags=(nh3.ALLOWED_TAGS | {"tfoot", *more_tags}) - {"area", "map"},
        attributes=attributes,
        attribute_filter=keep,
        filter_style_properties=_STYLES,
        set_tag_attribute_values={"a": {"target": "_blank"}},
        url_schemes={"http", "https", "mailto", "data"},
    )


def shows_something(cleaned: str) -> bool:
    """Whether cleaned HTML has anything left to show. It may have been all script."""
    return bool(re.search("<img[^<>]* src=", cleaned) or re.sub(r"<[^<>]*>", "", cleaned).strip())


def _harmless(_element: str, attribute: str, value: str) -> str | None:
    return value if re.match(_HARMLESS.get(attribute, ""), value) else None


def _harmless_in_checklist(element: str, attribute: str, value: str) -> str | None:
    if attribute == "class":
        return " ".join(filter(_LOOKS.fullmatch, value.split())) or None
    if attribute == "src" and value.startswith("data:image/svg+xml;base64,"):
        return value  # Inside <img>, an SVG runs no script and loads nothing.
    return _harmless(element, attribute, value)
